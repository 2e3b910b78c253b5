"""Where a model goes wrong, and on which rows."""

from dataclasses import replace

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.statistics import inliers
from planefold.numerals import amount
from planefold.run.scores import confusion
from planefold.scene import (
    Frame,
    Panel,
    Part,
    Paths,
    Points,
    Scene,
    join,
    keyed,
    take,
)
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
from planefold.views.spaces.mistakes.matrix import GIVEN, MOST_NAMED, TRUTH, ConfusionMatrix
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
    scene = _classes(context, answers, counts)
    if not (is_alone or cell):
        return scene
    label, answer = _opening(context, counts, cell)
    return replace(scene, settings={"label": np.array(label + 1), "answer": np.array(answer + 1)})


def _classes(context: ViewContext, answers: RowAnswers, counts: Array) -> Scene:
    state, (noun, note) = context.state, SPLITS[answers.split]
    threshold, names = state.threshold, class_names(context.run)
    live = threshold.counts(answers.scored) if threshold else counts
    matrix, scored = (
        ConfusionMatrix(live, state, context.data.label),
        counted(int(counts.sum()), noun),
    )
    by_class = [matrix.by_class()] if len(names) > MOST_NAMED or answers.layer else []
    is_right = np.equal(TRUTH, GIVEN)
    title = np.where(
        (TRUTH >= 0) & (GIVEN >= 0),
        np.where(
            is_right,
            join("Rightly called ", take(names, GIVEN)),
            join(take(names, TRUTH), " taken for ", take(names, GIVEN)),
        ),
        np.where(state.is_selecting, "The selected rows", "The rows, mistakes first"),
    )
    status = [_verdict(live, names, answers, scored)]
    return Scene(
        f"Where {answers.who} goes wrong"
        if len(answers.mistakes) or threshold
        else sentence(f"{answers.who} makes no mistake on these rows"),
        f"Each line of the matrix is a true class of the {scored}, split by the answer given.",
        [matrix.panel(), *([histogram(answers, threshold)] if threshold else [])],
        tables=[*by_class, row_table(context, title, wide=bool(threshold or by_class))],
        widgets=[*matrix.menus, *([threshold.slider] if threshold else []), state.clear_button],
        status=np.stack(status + ([_trade(live, threshold, answers)] if threshold else [])),
        notes=[note, *_unlisted(context, answers)],
        hint="Choose a cell to select its rows.",
    )


def _verdict(counts: Numeric, names: list[str], answers: RowAnswers, scored: str) -> Numeric:
    """How the selected cell, line or column fares; or with none, the commonest mistake."""
    size, flat, noun = len(names), counts.reshape(-1), SPLITS[answers.split][0]
    wrong = flat * (1 - np.eye(size).ravel())
    worst, most, total = np.argmax(wrong), np.max(wrong), np.sum(wrong)
    truth = np.floor(worst / size)
    commonest = join(
        np.where(most < total, join(" In ", count(most), " of them"), " Each time"),
        ", the truth is ",
        take(names, truth),
        " and it says ",
        take(names, worst - size * truth),
        ".",
    )
    overall = join(
        sentence(f"{answers.who} is wrong on "),
        np.where(total > 0, count(total), "none"),
        f" of the {scored}.",
        np.where(most > 1, commonest, ""),
    )
    truth, given = np.where(TRUTH >= 0, TRUTH, GIVEN), np.where(GIVEN >= 0, GIVEN, TRUTH)
    found, rows = take(flat, truth * size + given), take(np.sum(counts, axis=1), truth)
    of_class = join(
        take(names, truth),
        ": ",
        count(found),
        " of its ",
        count(rows),
        np.where(np.equal(rows, 1), f" {noun}", f" {noun}s"),
        np.where(np.equal(found, 1), " is ", " are "),
        np.where(np.equal(truth, given), "right.", join("taken for ", take(names, given), ".")),
    )
    called = join(count(take(np.sum(counts, axis=0), given)), " called ", take(names, given))
    of_answer = join("Of the ", called, ", it is right on ", count(found), ".")
    return np.where(TRUTH >= 0, of_class, np.where(GIVEN >= 0, of_answer, overall))


def _trade(counts: Numeric, threshold: Threshold, answers: RowAnswers) -> Numeric:
    """Precision and recall for the second class."""
    (right, false), (missed, found) = counts
    above = "a probability" if answers.are_logits else "a score"
    return join(
        f"Predicting {class_names(answers.run)[1]} above {above} of ",
        threshold.text,
        ": precision ",
        np.where(found + false > 0, percent(found / (found + false)), "undefined"),
        ", recall ",
        np.where(found + missed > 0, percent(found / (found + missed)), "undefined"),
        ", accuracy ",
        percent((found + right) / answers.scored.sum()),
        ".",
    )


def _unlisted(context: ViewContext, answers: RowAnswers) -> list[str]:
    assert context.held is not None
    held, scored = int(answers.scored[context.held].sum()), int(answers.scored.sum())
    note = f"The table holds {held:,} of the {scored:,} rows counted, mistakes first."
    return [note] if held < scored else []


def _opening(
    context: ViewContext, counts: Array, cell: tuple[Name, Name] | None
) -> tuple[int, int]:
    if cell is None:
        wrong = np.where(np.eye(len(counts)), 0, counts)
        return divmod(int((wrong if wrong.any() else counts).argmax()), len(counts))
    names = list(map(str, context.classes))
    for name in cell:
        check_choice("class", str(name), names)
    return names.index(str(cell[0])), names.index(str(cell[1]))


def _values(context: ViewContext, answers: RowAnswers) -> Scene:
    assert context.held is not None
    data, (noun, note), scored = context.data, SPLITS[answers.split], np.flatnonzero(answers.scored)
    # Where some scored rows are not held, those that are have more than their share of errors.
    is_whole = np.isin(scored, context.held).all() and len(scored) <= MOST_SHOWN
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
    typical, worst = np.quantile(answers.strength[scored], [0.5, 0.95], method="inverted_cdf")
    return Scene(
        f"Where {answers.who} goes wrong",
        f"Of the {counted(len(scored), noun)}, one above the line is predicted too high, and one "
        "below it too low.",
        [Panel(Frame((low, high, low, high)), parts, "Predicted against true", labels)],
        tables=[row_table(context, f"The rows, from the {noun} that is furthest off", wide=False)],
        widgets=[state.clear_button],
        status=f"Half of the errors are within {amount(typical)}, and 95% within {amount(worst)}.",
        notes=[note, *_unlisted(context, answers)],
    )
