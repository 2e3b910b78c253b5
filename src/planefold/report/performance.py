"""How well a run does, in plain sentences, for the page and the terminal."""

from typing import NamedTuple

import numpy as np

from planefold.analysis.scores import confusion, mean_recall
from planefold.analysis.vitals import written_score
from planefold.arrays import Array
from planefold.numerals import amount, percent
from planefold.run.run import Run
from planefold.run.scores import constant_guess, interval, outranks
from planefold.views.context import RARE
from planefold.views.naming import class_names
from planefold.views.wording import counted, joined

# A score on more rows than this is sure enough to stand alone.
MANY_ROWS = 2000
# Training rows that score this much better than test rows show overfitting.
OVERFIT = 0.1


class Evaluation(NamedTuple):
    """The fairest rows to score on: a mask, their labels and the model's answers.

    `distinct` counts those that are no copy of another, which is how much evidence they are.
    """

    split: str
    rows: Array
    y: Array
    said: Array
    distinct: int


def evaluation(run: Run) -> Evaluation | None:
    if not run.data or not (fairest := run.fairest_split()):
        return None
    split, rows = fairest
    return Evaluation(
        split, rows, run.data.y[rows], said=run.decisions[rows], distinct=run.distinct_rows
    )


def subject(run: Run) -> str:
    return "the network" if run.is_dense else "the model"


def shown(run: Run, score: float) -> str:
    """Accuracy as a share, or R² as a number."""
    return written_score(score, classifies=bool(run.classes)).removeprefix("R² ")


def _interval(run: Run, on: Evaluation) -> tuple[float, float]:
    return interval(on.said, on.y, classifies=bool(run.classes), rows=on.distinct)


def beats_guessing(run: Run) -> bool:
    """Whether its answers tell more than a constant guess, by more than luck."""
    if not (on := evaluation(run)):
        return True
    guess = run.baselines["guess"].score
    if on.split == "train_score" or on.distinct > 5 * MANY_ROWS:
        is_ahead = run.score_on(on.rows) > max(guess, 0) + 0.002
    else:
        is_ahead = _interval(run, on)[0] > max(guess, 0)
    if is_ahead or not run.classes:
        return is_ahead
    # Accuracy hides what is known of a rare class, which the ranking of its rows shows.
    scores, counts = run.scores[on.rows], np.bincount(on.y)
    repeats = np.sqrt(len(on.y) / on.distinct)
    if len(run.classes) == 2:
        return outranks(scores, on.y, 1) > 2.33 * repeats
    rare = np.flatnonzero(counts < counts.max() / 2)
    return any(outranks(scores, on.y, position) > 3 * repeats for position in rare[:10])


def headline(run: Run) -> list[str]:
    """The score, how sure it is, and what guessing and a linear model reach."""
    if not run.data or not (on := evaluation(run)):
        return []
    which = {
        "test_score": "{} that it never saw in training",
        "train_score": "the {} that it was trained on",
        "score": "these {}, which it may have seen in training",
    }[on.split].format(counted(len(on.y), "row"))
    own, rivals = run.score_on(on.rows), run.baselines
    guess = constant_guess(run.data, run.splits().get("train_score", on.rows))
    if run.classes:
        right = (on.said == on.y).sum()
        first = f"On {which}, {subject(run)} gets {right:,} right: {percent(own)}."
        name = class_names(run)[int(guess)]
        always = f"the commonest class, {name}," if np.ptp(run.data.counts) else name
        rival = f"Always guessing {always} gets {percent(rivals['guess'].score)}"
    else:
        first = (
            f"On {which}, {subject(run)} is off by {amount(np.abs(on.said - on.y).mean())} on "
            f"average, and R² is {shown(run, own)}."
        )
        rival = f"Always guessing the mean is off by {amount(np.abs(guess - on.y).mean())}"
    if linear := rivals.get("linear"):
        kind = "a cross-validated linear model" if on.split == "score" else "a linear model"
        if linear.sample:
            kind += f" fitted to a sample of {linear.sample:,} rows"
        rival += f", and {kind} gets {'' if run.classes else 'an R² of '}{shown(run, linear.score)}"
    said = [first, f"{rival}."]
    if on.split != "train_score" and on.distinct <= MANY_ROWS:
        low, high = (shown(run, end) for end in _interval(run, on))
        if low != high:
            said.insert(1, f"Allowing for chance, that is {low} to {high} (a 95% interval).")
    return said


def cautions(run: Run) -> list[str]:
    """What the headline hides: rare classes, a model that only guesses, and overfitting."""
    if not run.data or not (on := evaluation(run)):
        return []
    said = _rare_classes(run, on) if run.classes else []
    if run.held_out is not None and not beats_guessing(run):
        said.append("These rows do not show that it has learnt more than a plain guess knows.")
    if wild := _wild_miss(run, on):
        said.append(wild)
    elif (seen := on_training_rows(run)) and (
        run.score_on(run.splits()["train_score"]) - run.score_on(on.rows) > OVERFIT
    ):
        said.append(f"{seen[0][:-1]}, so part of what it learnt fits only those rows.")
    return said


def on_training_rows(run: Run) -> list[str]:
    """The score on the rows that it learnt from, where there are test rows to set it beside."""
    splits = run.splits()
    if len(splits) < 2:
        return []
    trained = shown(run, run.score_on(splits["train_score"]))
    return [f"On its training rows it gets {'' if run.classes else 'an R² of '}{trained}."]


def _wild_miss(run: Run, on: Evaluation) -> str:
    """A sentence on the one row, if there is one, that makes most of a regression's error."""
    assert run.data
    misses = np.abs(on.said - on.y)
    if run.classes or len(misses) < 20 or not misses.max():
        return ""
    worst, others = misses.argmax(), on.rows.copy()
    if np.sum((misses / misses[worst]) ** 2) > 1.5:
        return ""
    place = np.flatnonzero(on.rows)[worst]
    others[place] = False
    if run.score_on(others) - run.score_on(on.rows) < 0.02:
        return ""
    return (
        f"Most of the squared error is from row {run.data.row_numbers[place]}, whose "
        f"{run.data.label} is {on.y[worst]:g}. "
        f"Without it, R² is {shown(run, run.score_on(others))}."
    )


def _rare_classes(run: Run, on: Evaluation) -> list[str]:
    assert run.data
    names, counts, said = class_names(run), run.data.counts, []
    rarest = int(counts.argmin())
    if (area := run.auc_on(on.rows)) is not None and counts[rarest] < counts.max() / 2:
        is_rare, flagged = on.y == rarest, on.said == rarest
        hits, linear = int((is_rare & flagged).sum()), run.baselines.get("linear")
        found = f"it finds {hits:,} (recall {percent(hits / is_rare.sum())})"
        if flagged.any():
            found += f", with {counted(int(flagged.sum()) - hits, 'false alarm')}"
        rivals = f" and the linear model {linear.auc:.2f}" if linear and linear.auc else ""
        said += [
            f"Only {percent(counts[rarest] / counts.sum())} of rows are {names[rarest]}. "
            f"Of the {is_rare.sum():,} such rows scored, {found}.",
            f"Its AUC, the chance that it ranks such a row above another, is {area:.2f}, where "
            f"guessing gets 0.50{rivals}.",
        ]
    elif len(counts) > 2 and counts[rarest] < counts.max() / RARE:
        recall, present = mean_recall(on.said, on.y), len(np.unique(on.y))
        said.append(
            f"Some classes are rare. Counting each class alike, it finds "
            f"{percent(recall)} of a class's rows (mean recall), where guessing "
            f"finds {percent(1 / present)}."
        )
    if never := [names[c] for c in np.setdiff1d(run.data.y, run.decisions)]:
        said.append(f"It predicts {joined(never)} for no row at all.")
    return said


def by_class(run: Run) -> list[list[str]]:
    """A table, headings first, of how each class fares. Each line's counts add up."""
    if not run.data or not run.classes or not (on := evaluation(run)):
        return []
    counts = confusion(on.said, on.y, len(run.classes))
    table = [[run.data.label, "rows", "right", "taken for"]]
    for index, (name, row) in enumerate(zip(run.classes, counts, strict=True)):
        wrong = np.where(np.arange(len(row)) == index, 0, row)
        right = f"{row[index]:,} ({percent(row[index] / row.sum())})" if row.sum() else "–"
        order = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)]
        taken = [f"{run.classes[c]} ({wrong[c]:,})" for c in order[:4]]
        if len(order) > 4:
            taken.append(f"others ({wrong[order[4:]].sum():,})")
        table.append([str(name), f"{row.sum():,}", right, ", ".join(taken) or "–"])
    return table
