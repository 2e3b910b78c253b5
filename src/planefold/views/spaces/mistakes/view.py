"""Where a model goes wrong, and on which rows."""

from typing import Any

import numpy as np

from planefold.analysis.scores import confusion
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.statistics import inliers, sample
from planefold.numerals import amount, percent
from planefold.options import items
from planefold.run.recording import Recording
from planefold.run.run import Run
from planefold.scene import (
    Choice,
    Frame,
    Key,
    Mark,
    Nearest,
    Panel,
    Paths,
    Points,
    Scene,
    control,
    join,
    number,
    take,
)
from planefold.scene.panel import TITLE_SIZE, around
from planefold.scene.theme import ACCENT, INK, MUTED, NONE, PAPER, POSITIVE
from planefold.scene.words import BOLD, shorten, width
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.needs import Need
from planefold.views.parts.rows.examples import pictured_rows
from planefold.views.spaces.mistakes.listing import (
    CHOSEN,
    FROM_THE_TOP,
    WIDTH,
    Listing,
    most_rows,
    shared_out,
)
from planefold.views.spaces.mistakes.matrix import Matrix, keys
from planefold.views.spaces.mistakes.threshold import Threshold
from planefold.views.view import view
from planefold.views.wording import counted, fair_score, outliers_note

SPLIT_NOTES = {
    "test_score": "Only the test rows are counted: training never saw them.",
    "train_score": "These are the training rows, so new rows may fare worse.",
    "score": "Every row is counted. If the model was trained on some, new rows may fare worse.",
}
ERRORS = ("Largest errors", "Predicted too high", "Predicted too low", "Smallest errors")


@view(Need.DATA, Need.LABELS, Need.ANSWERS)
def mistakes(context: ViewContext, *, cell: Any = None) -> Scene:
    """The confusion matrix, or predicted against true, with the rows behind a chosen part of it.

    `cell` is the (true, predicted) pair of classes to open on: by default, the commonest mistake.
    """
    on = context.run.evaluation
    assert on
    rows, notes = np.flatnonzero(on.rows), [SPLIT_NOTES[on.split]]
    listable, pictured = rows, pictured_rows(context.run)
    if pictured is not None and 0 < len(both := np.intersect1d(rows, pictured)) < len(rows):
        listable = both
        notes.append(f"The rows listed are from the {len(both):,} whose pictures were kept.")
    if context.classes:
        return _classes(context, rows, listable, cell=cell, notes=notes)
    if cell is not None:
        raise PlanefoldError("cell is a pair of classes, and this model predicts a number.")
    return _values(context, rows, listable, notes)


def _classes(
    context: ViewContext, rows: Array, listable: Array, *, cell: Any, notes: list[str]
) -> Scene:
    run, data, size = context.run, context.data, len(context.classes)
    names, counts = class_names(run), confusion(run.decisions[rows], data.y[rows], size)
    graded, probabilities = _confidence(run)
    threshold = Threshold(run, rows, probabilities=probabilities) if size == 2 and graded else None
    start = _opening(run, counts, cell)
    live = threshold.counts(rows) if threshold else counts
    matrix = Matrix(live, list(map(str, run.classes)), start)

    def remark(group: int, found: Array) -> list[str]:
        if not graded:
            return [""] * len(found)
        answer, scores = group % size, run.scores[found]
        if threshold:
            scores = np.outer(threshold.leads[found], [0, 1] if probabilities else [-1, 1])
        if probabilities:
            scores = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        sure = scores[:, answer]
        return [f"{percent(p)} sure" if probabilities else f"score {amount(p)}" for p in sure]

    if threshold:
        groups = _both_ends(threshold.leads, listable, data.y, most_rows(context) // 4)
        available = take(threshold.counts(listable).reshape(-1), matrix.cell)
    else:
        groups, available = _by_cell(run, listable, data.y, most_rows(context)), np.inf
    listing = Listing(context, groups, matrix.cell, remark=remark, available=available)
    total, right = take(live.reshape(-1), matrix.cell), np.equal(matrix.truth, matrix.answer)
    truth, answer = (take(names, chosen) for chosen in (matrix.truth, matrix.answer))
    sizes = take([counted(n, "row") for n in counts.sum(axis=1).tolist()], matrix.truth)
    fate = np.where(right, "right.", join("taken for ", answer, "."))
    verb = np.where(np.equal(total, 1), " is ", " are ")
    verdict = join(truth, ": ", number(total, 0), " of its ", sizes, verb, fate)
    title = _list_title(names, matrix)
    notes += listing.notes(np.repeat(counts.sum(axis=1), 2) if threshold else counts.ravel())
    wrong = int(counts.sum() - np.trace(counts))
    return Scene(
        "Where the model goes wrong" if wrong else "The model makes no mistake on these rows",
        f"{fair_score(run)}. Each line of the matrix is a true class, split by the model's answer.",
        [
            *matrix.panels(data.label, "Shaded by share of the true class"),
            *([threshold.panel(names)] if threshold else []),
            listing.panel(
                title, "the most confident first" if graded else "in the data's order", total
            ),
        ],
        legend=keys(),
        widgets=[*matrix.menus(), *([threshold.slider()] if threshold else []), *listing.sliders()],
        status=np.stack(
            [verdict, *([threshold.sentence(names[1])] if threshold else []), listing.chosen()]
        ),
        notes=notes,
        hint=f"Choose a cell to see its rows. {listing.hint}".strip(),
    )


def _list_title(names: list[str], matrix: Matrix) -> Numeric:
    """As in "cat taken for dog", or with long names "Taken for dog"."""
    size, right = TITLE_SIZE * (1 + BOLD), np.equal(matrix.truth, matrix.answer)
    answer = take([shorten(name, WIDTH - 110, size) for name in names], matrix.answer)
    both_fit = 2 * max(width(name, size) for name in names) < WIDTH - 100
    taken = join(take(names, matrix.truth), " taken for ") if both_fit else "Taken for "
    return join(np.where(right, "Rightly called ", taken), answer)


def _confidence(run: Run) -> tuple[bool, bool]:
    """Whether the scores say how confident the model is, and whether they are logits."""
    if isinstance(run.model, Recording):
        return run.model.graded, run.model.graded
    return True, run.model.gives_probabilities


def _opening(run: Run, counts: Array, cell: Any) -> tuple[int, int]:
    if cell is None:
        wrong = np.where(np.eye(len(counts)), 0, counts)
        return divmod(int((wrong if wrong.any() else counts).argmax()), len(counts))
    pair, names = list(map(str, items(cell))), list(map(str, run.classes))
    if len(pair) != 2:
        raise PlanefoldError(f"cell is two classes, the true and the predicted, not {cell!r}.")
    for name in pair:
        check_choice("class", name, names)
    return names.index(pair[0]), names.index(pair[1])


def _by_cell(run: Run, rows: Array, y: Array, room: int) -> list[Array]:
    """Each cell's rows, the most confident first. Mistakes get most of the room."""
    size, scores = len(run.classes), run.scores[rows]
    cells = y[rows] * size + run.decisions[rows]
    if _confidence(run)[1]:  # The odds against the answer, which do not round to 0 as 1 - p does.
        doubt = np.exp(np.sort(scores - scores.max(axis=1, keepdims=True))[:, :-1]).sum(axis=1)
    else:
        doubt = -scores.max(axis=1)
    counts, right = np.bincount(cells, minlength=size**2), np.eye(size, dtype=bool).ravel()
    kept = shared_out(counts * ~right, room * 3 // 4)
    kept += shared_out(counts * right, max(room // 4, room - kept.sum()))
    groups = np.split(rows[np.lexsort([doubt, cells])], np.cumsum(counts)[:-1])
    return [group[:most] for group, most in zip(groups, kept, strict=True)]


def _both_ends(leads: Array, rows: Array, y: Array, most: int) -> list[Array]:
    """For each true class, its lowest scores and its highest, which head the cells at any cut."""
    ordered = rows[np.argsort(leads[rows], kind="stable")]
    return [ordered[y[ordered] == truth][::way][:most] for truth in (0, 1) for way in (1, -1)]


def _values(context: ViewContext, rows: Array, listable: Array, notes: list[str]) -> Scene:
    run, data, room = context.run, context.data, most_rows(context)
    errors = run.decisions - data.y
    by_size = listable[np.argsort(-np.abs(errors[listable]), kind="stable")]
    whole = [by_size, by_size[errors[by_size] > 0], by_size[errors[by_size] < 0], by_size[::-1]]
    drawn, group = rows[sample(len(rows), room)], control("errors", 0)
    if len(drawn) < len(rows):
        notes.append(f"The points are a sample of {len(drawn):,}. The list is from all the rows.")

    def remark(group: int, found: Array) -> list[str]:
        pairs = zip(run.decisions[found], data.y[found], strict=True)
        return [f"{amount(said)}, truly {amount(truth)}" for said, truth in pairs]

    listing = Listing(
        context, [part[: room // 8] for part in whole], group, remark=remark, others=drawn
    )
    notes += listing.notes(np.array([len(part) for part in whole]))
    xy = np.stack([data.y, run.decisions], axis=1)[listing.rows]
    places = np.searchsorted(listing.rows, drawn)
    usual = xy[places][inliers(xy[places])]
    notes += outliers_note(len(drawn) - len(usual))
    low, high = around(usual.reshape(-1, 1))
    marks: list[Mark] = [
        Paths(np.array([[[low, low], [high, high]]]), MUTED, dash=4),
        Points(xy[places], POSITIVE, 6, stroke=PAPER, width=0.4, alpha=0.75, name="rows"),
        _rings(xy, listing.places, INK, 1.2),
        _rings(xy, CHOSEN + np.zeros(1), ACCENT, 2.5),
    ]
    point = control("mistakes point", 0)
    scatter = Panel(
        Frame((low, high, low, high)),
        marks,
        "Predicted against true",
        labels=(f"true {data.label}", f"predicted {data.label}"),
        gestures=[
            Nearest(point, xy[places], click=True, then=listing.choosing(take(places, point)))
        ],
    )
    typical, worst = np.quantile(np.abs(errors[rows]), [0.5, 0.95], method="inverted_cdf")
    verdict = f"Half of the errors are within {amount(typical)}, and 95% within {amount(worst)}."
    return Scene(
        "Where the model goes wrong",
        f"{fair_score(run)}. A row above the line is predicted too high, and one below it too low.",
        [
            scatter,
            listing.panel(
                take(ERRORS, group),
                "each with its prediction",
                take([len(p) for p in whole], group),
            ),
        ],
        legend=[
            Key.line("exactly right", MUTED, 1, dash=4),
            Key.point("listed", fill=NONE, stroke=INK, size=11),
        ],
        widgets=[Choice(group, "List", ERRORS, then=FROM_THE_TOP), *listing.sliders()],
        status=np.stack([np.array(verdict), listing.chosen()]),
        notes=notes,
        hint=listing.hint,
    )


def _rings(xy: Array, places: Numeric, colour: int, width: float) -> Points:
    return Points(take(xy, places), NONE, 12, stroke=colour, width=width, alpha=places >= 0)
