"""Where a model goes wrong, and on which rows."""

from dataclasses import replace

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.analysis.effects import class_position
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import inliers
from planefold.numerals import amount
from planefold.run.scores import confusion
from planefold.scene import (
    Choice,
    Frame,
    Panel,
    Part,
    Paths,
    Points,
    Scene,
    formatted,
    join,
    keyed,
    take,
)
from planefold.scene.controls import Widget
from planefold.scene.numerals import count, percent
from planefold.scene.panel import around
from planefold.scene.shapes import pair
from planefold.scene.theme import MUTED, PAPER, POSITIVE
from planefold.views.context import MOST_SHOWN, ViewContext
from planefold.views.held_rows import MaxRows, linked
from planefold.views.naming import class_names
from planefold.views.needs import Need
from planefold.views.options import Name
from planefold.views.parts.rows.dots import choosing
from planefold.views.parts.rows.row_table import row_table
from planefold.views.spaces.mistakes.histogram import histogram
from planefold.views.spaces.mistakes.matrix import GIVEN, NAMED_CLASSES, TRUTH, by_class, matrix
from planefold.views.state import ANSWER, LABEL
from planefold.views.threshold import Threshold
from planefold.views.view import view
from planefold.views.wording import counted, outliers_note, sample_note, sentence

# For each split: what its rows are called, and what the reader should know of them.
SPLITS = {
    "test_score": ("test row", "Only the test rows are counted: training never saw them."),
    "train_score": ("training row", "These are the training rows, so new rows may fare worse."),
    "score": ("row", "If the model was trained on some of these rows, new rows may fare worse."),
    "probe": (
        "row",
        "The model gives no answers, so these are a linear probe's, from its best layer. Each row "
        "is answered by a probe that never saw it.",
    ),
}


@view(Need.DATA, Need.LABELS)
def mistakes(
    context: ViewContext, *, cell: tuple[Name, Name] | None = None, max_rows: MaxRows = MOST_SHOWN
) -> Scene:
    """The confusion matrix, or predicted against true, with the rows behind a chosen part of it.

    `cell` is the (true, predicted) pair of classes to open on: by default, the commonest mistake.
    A model that gives no answers is judged by its best linear probe.
    """
    is_alone, context = context.held is None, linked(context, max_rows)
    if not (answers := context.state.answers):
        raise PlanefoldError(
            "mistakes needs answers, and neither this model nor a probe gives any that are fair. "
            "Try layers."
        )
    if cell and not context.classes:
        raise PlanefoldError("cell is a pair of classes, and this model predicts a number.")
    if not context.classes:
        return _values(context, answers)
    y, decisions = context.data.y[answers.scored], answers.decisions[answers.scored].astype(int)
    counts = confusion(decisions, y, len(context.classes))
    scene, wrong = _classes(context, answers, counts), np.where(np.eye(len(counts)), 0, counts)
    label, answer = divmod(int((wrong if wrong.any() else counts).argmax()), len(counts))
    if cell:
        label, answer = (class_position(context.run, str(name)) for name in cell)
    settings = {"label": np.array(label + 1), "answer": np.array(answer + 1)}
    return replace(scene, settings=settings) if is_alone or cell else scene


def _classes(context: ViewContext, answers: RowAnswers, counts: Array) -> Scene:
    state, threshold, names = context.state, context.state.threshold, class_names(context.run)
    live = threshold.counts(answers.scored) if threshold else counts
    truth, given = take(names, TRUTH), take(names, GIVEN)
    cell = formatted("{} taken for {}", truth, given)
    cell = np.where(np.equal(TRUTH, GIVEN), formatted("Rightly called {}", given), cell)
    title = np.where(state.is_selecting, "The selected rows", "The rows, mistakes first")
    cell = join(cell, ", among the test rows" * (answers.split == "test_score"))
    title = np.where((TRUTH >= 0) & (GIVEN >= 0), cell, title)
    options, then = ["all", *map(str, context.classes)], state.selecting_classes(TRUTH, GIVEN)
    menus = {"True": LABEL, "Predicted": ANSWER}
    widgets: list[Widget] = [Choice(menus[name], name, options, then=then) for name in menus]
    panels, status = [matrix(context, live)], [_verdict(live, names, answers)]
    if threshold:
        panels.append(histogram(answers, threshold))
        widgets.append(threshold.slider)
        status.append(_trade(live, threshold, answers))
    tables = [by_class(context, counts)] if len(names) > NAMED_CLASSES or answers.layer else []
    return Scene(
        f"Where {answers.who} goes wrong"
        if len(answers.mistakes) or threshold
        else sentence(f"{answers.who} makes no mistake on these rows"),
        f"Each line of the matrix is a true class of the {_scored(answers)}, split by answer.",
        panels,
        tables=[*tables, row_table(context, title, wide=bool(threshold or tables))],
        widgets=[*widgets, state.clear_button],
        status=np.stack(status),
        notes=_notes(context, answers),
        hint="Choose a cell to select its rows.",
    )


def _verdict(counts: Numeric, names: list[str], answers: RowAnswers) -> Numeric:
    """How the selected cell, line or column fares; or with none, the commonest mistake."""
    size, flat, noun = len(names), counts.reshape(-1), SPLITS[answers.split][0]
    wrong = flat * (1 - np.eye(size).ravel())
    worst, most, total = np.argmax(wrong), np.max(wrong), np.sum(wrong)
    often = np.where(most < total, formatted("In {} of them", count(most)), "Each time")
    mixed = take(names, worst / size), take(names, worst - size * np.floor(worst / size))
    overall = formatted(
        "{} is wrong on {} of the {}.{}",
        sentence(answers.who),
        np.where(total > 0, count(total), "none"),
        _scored(answers),
        np.where(most > 1, formatted(" {}, the truth is {} and it says {}.", often, *mixed), ""),
    )
    truth, given = np.where(TRUTH >= 0, TRUTH, GIVEN), np.where(GIVEN >= 0, GIVEN, TRUTH)
    found, rows = take(flat, truth * size + given), take(np.sum(counts, axis=1), truth)
    fate = np.where(np.equal(truth, given), "right", formatted("taken for {}", take(names, given)))
    nouns, verb = take([noun, f"{noun}s"], rows != 1), take(["is", "are"], found != 1)
    among = formatted("{} of its {} {}", count(found), count(rows), nouns)
    of_class = formatted("{}: {} {} {}.", take(names, truth), among, verb, fate)
    total = take(np.sum(counts, axis=0), given)
    called = count(total), take([noun, f"{noun}s"], total != 1), take(names, given)
    of_answer = formatted("Of the {} {} called {}, it is right on {}.", *called, count(found))
    return np.where(TRUTH >= 0, of_class, np.where(GIVEN >= 0, of_answer, overall))


def _trade(counts: Numeric, threshold: Threshold, answers: RowAnswers) -> Numeric:
    """Precision and recall for the second class."""
    (right, false), (missed, found) = counts
    return formatted(
        "Predicting {} above a {} of {}: precision {}, recall {}, accuracy {}.",
        class_names(answers.run)[1],
        "probability" if answers.are_logits else "score",
        threshold.text,
        np.where(found + false > 0, percent(found / (found + false)), "undefined"),
        np.where(found + missed > 0, percent(found / (found + missed)), "undefined"),
        percent((found + right) / answers.scored.sum()),
    )


def _scored(answers: RowAnswers) -> str:
    return counted(int(answers.scored.sum()), SPLITS[answers.split][0])


def _notes(context: ViewContext, answers: RowAnswers) -> list[str]:
    """Which rows are counted, and whether the table holds them all."""
    held, scored = int(answers.scored[context.held].sum()), int(answers.scored.sum())
    unlisted = f"The table holds {held:,} of the {scored:,} rows counted, mistakes first."
    return [SPLITS[answers.split][1], unlisted * (held < scored)]


def _values(context: ViewContext, answers: RowAnswers) -> Scene:
    data, noun, scored = context.data, SPLITS[answers.split][0], np.flatnonzero(answers.scored)
    # Where some scored rows are not held, those that are have more than their share of errors.
    is_whole = np.isin(scored, context.whole.shown).all() and len(scored) <= MOST_SHOWN
    drawn = replace(context, shown=scored if is_whole else np.intersect1d(scored, context.shown))
    xy, state = pair(drawn.y, answers.decisions[drawn.shown]), drawn.state
    usual = xy[inliers(xy)]
    low, high = around(usual.reshape(-1, 1))
    parts: Part = [
        keyed(Paths(np.array([[[low, low], [high, high]]]), MUTED, dash=4), "exactly right"),
        Points(xy, POSITIVE, 6, stroke=PAPER, width=0.4, alpha=0.75 * state.opacity, name="rows"),
        choosing(drawn, xy),
        sample_note(len(xy), len(scored)),
        outliers_note(len(xy) - len(usual)),
    ]
    labels = f"true {data.label}", f"predicted {data.label}"
    errors = np.quantile(answers.strength[scored], [0.5, 0.95], method="inverted_cdf")
    typical, worst = map(amount, errors)
    return Scene(
        f"Where {answers.who} goes wrong",
        f"Each point is a {noun}. Those above the line are predicted too high.",
        [Panel(Frame((low, high, low, high)), parts, "Predicted against true", labels)],
        tables=[row_table(context, f"The rows, from the {noun} that is furthest off", wide=False)],
        widgets=[state.clear_button],
        status=f"Of the {_scored(answers)}, half miss by up to {typical}, 95% by up to {worst}.",
        notes=_notes(context, answers),
    )
