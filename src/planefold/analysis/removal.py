"""Contributions for any model, from forward passes alone, and the rows that a page explains."""

import time
from itertools import zip_longest

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.analysis.caching import once
from planefold.analysis.doubts import doubts_of
from planefold.analysis.row_parts import RowCells, RowParts, RowPatches, RowWords
from planefold.analysis.shapley import BACKGROUND_ROWS, default_background, logit
from planefold.arrays import Array
from planefold.data.selection import PAIR_MARK
from planefold.errors import PlanefoldError, listed
from planefold.progress import progress
from planefold.run.recording import InputKind, Recording
from planefold.run.run import Run
from planefold.run.shares import RowShares

# The numbers in the inputs that are made at once.
BLOCK = 8_000_000
# A wide table gets fewer background rows, so that a row costs about this many scores.
TABLE_SCORES, FEWEST_BACKGROUND = 8000, 4
# Rounding may change a score by this share from one batch to another, in half precision.
DRIFT = 0.02
# A page explains at most this many of the surest mistakes, doubtful labels and typical rows.
MISTAKES, DOUBTS, TYPICAL = 200, 10, 160
# It stops within this many seconds, unless the recording took more passes than it has made.
SECONDS = 18

REMOVED = {
    "table": "A removed column takes its value from each of the background rows.",
    "text": "A removed word is deleted from the text. A long text's words go in runs.",
    "image": "A removed patch is painted in the median colour of the images.",
}
LACKING = (
    "the model itself, on a table, text or images. Give those to from_model or with --model: a "
    "saved run keeps only the rows that were explained, and a loader's rows cannot be fetched again"
)


def check_explained(run: object, who: str) -> InputKind:
    """What the run's rows are made of, once it is known that their answers can be explained."""
    if not isinstance(run, Run) or not run.data or not run.answers:
        raise PlanefoldError(f"{who} needs a run with data, and a model that answers the label.")
    if not (kind := parts_kind(run)):
        raise PlanefoldError(f"{who} needs {LACKING}.")
    return kind


def parts_kind(run: Run) -> InputKind | None:
    """What the rows are made of. None if they have no parts, or no model or shares are here."""
    if not isinstance(model := run.model, Recording):
        return "table"
    if model.live:
        return None if model.live.kind == "other" else model.live.kind
    return next((shares.kind for shares in model.shares.values()), None)


def shares_of(run: Run, position: int, background: Array | None = None) -> RowShares:
    """A row's shares. They are kept with the recording, unless they have their own `background`."""
    kept = run.recording.shares
    if background is None and position in kept:
        return kept[position]
    shares = swept(run, _parts(run, position, background), run.scores[position])
    return kept.setdefault(position, shares) if background is None else shares


@once
def table_background(run: Run) -> Array:
    """The positions of the rows that stand for a removed column, fewer if columns are many."""
    assert run.data
    most = max(FEWEST_BACKGROUND, TABLE_SCORES // 2 // len(run.data.features))
    return default_background(run, min(most, BACKGROUND_ROWS))


def _parts(run: Run, position: int, background: Array | None) -> RowParts:
    data, model = run.data, run.recording
    assert data
    if not model.live:
        kept = listed(sorted(data.row_numbers[list(model.shares)]), 12)
        raise PlanefoldError(
            f"Row {data.row_numbers[position]} cannot be explained without the model, which this "
            f"run does not hold. {f'It keeps the shares of rows {kept}. ' if model.shares else ''}"
            "Give the model and its data again, to planefold.from_model or with --model."
        )
    if model.live.kind == "table":
        usual = table_background(run) if background is None else background
        return RowCells(run, data.X[position], usual)
    if background is not None:
        raise PlanefoldError("background is for a table. Leave it out for text and images.")
    if model.live.kind == "image":
        return RowPatches(run, position)
    assert data.examples is not None
    return RowWords(model, data.examples[position].split(PAIR_MARK, 1))


def swept(run: Run, parts: RowParts, own: Array) -> RowShares:
    """Each part's mean gain in score as they are added along each order, up to the row's `own`."""
    (paths, count), outputs = parts.orders.shape, len(own)
    ranks, scores = np.argsort(parts.orders, axis=1), np.zeros((paths, count + 1, outputs))
    steps, at_once = np.arange(paths * (count + 1)), max(1, BLOCK // max(parts.size, count, 1))
    for first in range(0, len(steps), at_once):
        path, step = np.divmod(steps[first : first + at_once], count + 1)
        kept, starts = ranks[path] < step[:, None], parts.starts[path]
        keys = np.column_stack([starts * (step < count), np.packbits(kept, axis=1)])
        _, distinct, places = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        scores[path, step] = parts.scores(kept[distinct], starts[distinct])[places.ravel()]
    if not np.allclose(scores[:, -1], own, atol=DRIFT * (1 + np.abs(own).max())):
        raise PlanefoldError(
            "The model no longer gives the scores that were recorded, so it cannot explain them. "
            "If it has been changed or trained since, record it again."
        )
    scores[:, -1] = own  # So that the shares add up to the recorded scores exactly.
    by_class = np.moveaxis(scores, 2, 0)
    logits = np.array([logit(by_class, each, run.model.cut) for each in range(outputs)])
    values = np.zeros((outputs, np.prod(parts.shape)))
    values[:, :count] = np.take_along_axis(np.diff(logits), ranks[None], axis=2).mean(axis=1)
    base, values = logits[..., 0].mean(axis=1), values.reshape(outputs, *parts.shape)
    return RowShares(base, values, parts.words, parts.picture)


def typical_rows(run: Run) -> Array:
    """A fair sample of a table's rows. Of text and images, each answer's rows take turns."""
    assert run.data
    rows = np.random.default_rng(0).permutation(run.space_rows)
    if run.classes and parts_kind(run) != "table":
        answers = run.decisions[rows]
        rows = rows[answers == run.data.y[rows]]
        by_class = [rows[run.decisions[rows] == each] for each in range(len(run.classes))]
        rows = _in_turn(*by_class)
    return rows[:TYPICAL]


@once
def explained_rows(run: Run) -> Array:
    """The positions of the rows that a reader will open first, as many as there is time for."""
    model, typical, doubts = run.recording, typical_rows(run), doubts_of(run)
    doubtful = doubts.ranked[:DOUBTS] if doubts else typical[:0]
    answers = RowAnswers.of(run)
    mistakes = answers.mistakes[:MISTAKES] if answers else typical[:0]
    rows = _in_turn(mistakes[::2], mistakes[1::2], typical[::2], doubtful, typical[1::2])
    start, passes, longest = time.perf_counter(), 0, 0.0
    with progress("Finding what each answer rests on") as advance:
        for count, row in enumerate(rows.tolist() if model.live else (), 1):
            begun = time.perf_counter()
            if begun - start + longest > SECONDS and passes >= len(run.scores):
                break
            passes += 2 * shares_of(run, row).values[0].size
            longest = max(longest, time.perf_counter() - begun)
            waited = min((time.perf_counter() - start) / SECONDS, passes / len(run.scores))
            advance(max(count / len(rows), waited))
    rows = _in_turn(np.concatenate([rows, list(model.shares)]).astype(int))
    return rows[np.isin(rows, list(model.shares))]


def _in_turn(*queues: Array) -> Array:
    """The first of each queue, then the second of each, and so on, with no row twice."""
    rows = (row for turn in zip_longest(*queues) for row in turn if row is not None)
    return np.array(list(dict.fromkeys(rows)), int)
