"""How well a run does, in plain sentences, for the page and the terminal."""

import numpy as np

from planefold.data.copies import FEWEST_ROWS
from planefold.numerals import amount, percent
from planefold.run.run import Run
from planefold.run.scores import Evaluation, confusion, mean_recall
from planefold.views.context import RARE
from planefold.views.naming import class_names
from planefold.views.wording import counted, joined

# A score on more rows than this is sure enough to stand alone.
MANY_ROWS = 2000
# Training rows that score this much better than test rows, beyond luck, show overfitting.
OVERFIT = 0.05
# On rows that it may have seen, so high a score, so far over a linear model's, may be memory.
PERFECT, SUSPECT_LEAD = 0.99, 0.2
# A row is named if it has this share of the squared error, and costs this much of R².
SWAMPING, NOTICEABLE = 2 / 3, 0.02


def beats_guessing(run: Run) -> bool:
    """Whether the run has shown more skill than a guess, or has no score to say otherwise."""
    return not run.evaluation or run.evaluation.beats_guessing


def headline(run: Run) -> list[str]:
    """The score, how sure it is, and what guessing and a linear model reach."""
    if not (on := run.evaluation):
        return []
    target, first = run.target, f"On {_scored_rows(on)}, the {run.model.noun}"
    if run.classes:
        first += f" gets {(on.decisions == on.y).sum():,} right: {percent(on.score)}."
        name = class_names(run)[int(on.guess)]
        always = f"the commonest class, {name}," if np.ptp(on.data.counts) else name
        rival = f"Always guessing {always} gets {percent(on.baselines['guess'].score)}"
    else:
        miss = amount(np.abs(on.decisions - on.y).mean())
        first += f" is off by {miss} on average, and R² is {target.write_score(on.score)}."
        rival = f"Always guessing the mean is off by {amount(np.abs(on.guess - on.y).mean())}"
    if linear := on.baselines.get("linear"):
        kind = "a cross-validated linear model" if on.split == "score" else "a linear model"
        if linear.sample:
            kind += f" fitted to a sample of {linear.sample:,} rows"
        rival += f", and {kind} gets {target.say_score(linear.score)}"
    is_unsure = on.split != "train_score" and on.evidence <= MANY_ROWS
    if is_unsure and len(set(ends := target.write_interval(on.interval))) > 1:
        luck = f"Allowing for chance, that is {' to '.join(ends)} (a 95% interval)."
        return [first, luck, f"{rival}."]
    return [first, f"{rival}."]


def _scored_rows(on: Evaluation) -> str:
    data, rows = on.data, counted(len(on.y), "row")
    if on.split != "test_score":
        seen = f"these {rows}, which it may have seen in training"
        return seen if on.split == "score" else f"the {rows} that it was trained on"
    if data.held_out is None and data.times is not None and data.groups is None:
        return f"the latest {rows}, which it never saw in training"
    if data.groups is not None and not np.isin(data.groups[on.rows], data.groups[on.trained]).any():
        values = counted(len(np.unique(data.groups[on.rows])), "value")
        return f"{rows}, from {values} of {data.group_by or 'the group'} that it never saw"
    return f"{rows} that it never saw in training"


def cautions(run: Run) -> list[str]:
    """What the headline hides: rare classes, a model that only guesses, and overfitting."""
    if not (on := run.evaluation):
        return []
    said = _rare_classes(run, on) if run.classes else _outlying_miss(on)
    is_swamped = bool(said) and not run.classes
    if run.held_out is not None and not on.beats_guessing:
        said.append("These rows do not show that it has learnt more than a plain guess knows.")
    if on.overfit > OVERFIT and not is_swamped:
        said.append(f"{on_training_rows(run)}, so part of what it learnt fits only those rows.")
    linear = on.baselines.get("linear") if on.split == "score" and on.score > PERFECT else None
    if linear and on.score - linear.score > SUSPECT_LEAD:
        said.append("It may only have memorised these rows: new ones would tell.")
    return said


def on_training_rows(run: Run) -> str:
    """A clause on the score of the rows that it learnt from, or "" if there are no test rows."""
    if not (on := run.evaluation) or on.split != "test_score" or on.trained is None:
        return ""
    return f"On its training rows it gets {run.target.say_score(on.train_score)}"


def _outlying_miss(on: Evaluation) -> list[str]:
    """A sentence on the one row, if there is one, that makes most of a regression's error."""
    misses, target = np.abs(on.decisions - on.y), on.data.target
    if len(misses) < FEWEST_ROWS or not misses.max():
        return []
    worst = misses.argmax()
    without = target.score(np.delete(on.decisions, worst), np.delete(on.y, worst))
    if 1 / np.sum((misses / misses[worst]) ** 2) < SWAMPING or without - on.score < NOTICEABLE:
        return []
    return [
        f"Most of the squared error is from row {on.data.row_numbers[on.rows][worst]}, whose "
        f"{on.data.label} is {on.y[worst]:g}. Without it, R² is {target.write_score(without)}."
    ]


def _rare_classes(run: Run, on: Evaluation) -> list[str]:
    names, counts, said = class_names(run), on.data.counts, []
    rarest = int(counts.argmin())
    if on.auc is not None and counts[rarest] < counts.max() / 2:
        is_rare, flagged = on.y == rarest, on.decisions == rarest
        hits, linear = int((is_rare & flagged).sum()), on.baselines.get("linear")
        found = f"it finds {hits:,} (recall {percent(hits / is_rare.sum())})"
        if flagged.any():
            found += f", with {counted(int(flagged.sum()) - hits, 'false alarm')}"
        rivals = f" and the linear model {linear.auc:.2f}" if linear and linear.auc else ""
        said += [
            f"Only {percent(counts[rarest] / counts.sum())} of rows are {names[rarest]}. "
            f"Of the {is_rare.sum():,} such rows scored, {found}.",
            f"Its AUC, the chance that it ranks such a row above another, is {on.auc:.2f}, where "
            f"guessing gets 0.50{rivals}.",
        ]
    elif len(counts) > 2 and counts[rarest] < counts.max() / RARE:
        recall, present = mean_recall(on.decisions, on.y), len(np.unique(on.y))
        said.append(
            f"Some classes are rare. Counting each class alike, it finds "
            f"{percent(recall)} of a class's rows (mean recall), where guessing "
            f"finds {percent(1 / present)}."
        )
    if never := [names[c] for c in np.setdiff1d(on.data.y, run.decisions)]:
        said.append(f"It predicts {joined(never)} for no row at all.")
    return said


def by_class(run: Run) -> list[list[str]]:
    """A table, headings first, of how each class fares. Each line's counts add up."""
    if not run.classes or not (on := run.evaluation):
        return []
    counts = confusion(on.decisions, on.y, len(run.classes))
    table = [[on.data.label, "rows", "right", "taken for"]]
    for index, (name, row) in enumerate(zip(run.classes, counts, strict=True)):
        wrong = np.where(np.arange(len(row)) == index, 0, row)
        right = f"{row[index]:,} ({percent(row[index] / row.sum())})" if row.sum() else "–"
        order = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)]
        taken = [f"{run.classes[c]} ({wrong[c]:,})" for c in order[:4]]
        if len(order) > 4:
            taken.append(f"others ({wrong[order[4:]].sum():,})")
        table.append([str(name), f"{row.sum():,}", right, ", ".join(taken) or "–"])
    return table
