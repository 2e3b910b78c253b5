"""Which places of a batch of sequences are padding, and whether the model minds them."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain
from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import evenly
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import (
    Batch,
    Inputs,
    Tensor,
    arrays,
    is_real,
    mapped,
    replaced,
    rows_in,
    take,
)
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.calling import Caller, difference

# A value is filler if this share of its places lie in runs at one end of the rows. The rest allow
# for a vocabulary that gives unknown words the same number.
FILLER_SHARE = 0.9
PROBED_ROWS = 6  # In one row, an input that is no mask may fall on the padding by chance.
READS_PADDING = (
    "The model's answers depend on the padding of its inputs, and no mask marks it, so the rows "
    "were run with the padding that they came with."
)
RAN_UNPADDED = "Padding changes the model's answers, so each row was run without it."


class Padding:
    """Learns a model's padding from the first batch that has any."""

    def __init__(self, caller: Caller, blocks: Sequence[ModelBlock], output: str) -> None:
        self._caller, self._blocks, self._output = caller, blocks, output
        self._reading: Hashable = None  # How an input marks the padding, once that is known.
        self._ruled_out: set[Hashable] = set()
        self._filler: Array | None = None
        self._cuts: bool | None = None
        self.notes: list[str] = []

    def marked(self, batch: Batch) -> Batch:
        """The batch with its `real` places, if it has padding."""
        real, stated = self._found(batch.inputs) if batch.real is None else (batch.real, True)
        if real is not None and self._cuts is None and _can_cut(real):
            self._cuts = self._must_cut(batch.inputs, real, stated=stated)
        return batch._replace(real=real)

    def groups(self, batch: Batch) -> Iterator[Batch]:
        """A marked batch or, where padding would change the results, its rows of each length.

        The positions are those within the batch.
        """
        inputs, real = batch.inputs, batch.real
        if real is None or not self._cuts or not _can_cut(real):
            yield Batch(np.arange(rows_in(inputs)), inputs, real=real)
            return
        lengths = real.sum(axis=1)
        for length in np.unique(lengths):
            rows = np.flatnonzero(lengths == length)
            if length:
                yield Batch(rows, _cut(inputs, real, rows), real=np.ones((len(rows), length), bool))
            else:  # No model runs on nothing.
                yield Batch(rows, take(inputs, rows), real=real[rows])

    def _found(self, inputs: Inputs) -> tuple[Array | None, bool]:
        """The real places, and whether a mask or lengths state them, and not just a filler."""
        if (tokens := sequence_in(inputs)) is None:
            return None, False
        readings = dict(_readings(inputs, tokens))
        if self._reading is None:
            padded = (key for key, real in readings.items() if _partly(real).any())
            untried = [key for key in padded if key not in self._ruled_out]
            # The data may settle it, which spares running the model.
            fitting = (key for key in untried if _marks_filler(tokens, readings[key]))
            ignored = (key for key in untried if self._ignores(inputs, tokens, readings[key]))
            self._reading = next(chain(fitting, ignored), None)
            self._ruled_out.update(untried)
        if self._reading in readings:
            return readings[self._reading], True
        if self._filler is None:
            self._filler = _filler(to_numpy(tokens))
        if self._filler is None or self._filler.shape != tuple(tokens.shape[2:]):
            return None, False
        return ~_holds(to_numpy(tokens), self._filler), False

    def _ignores(self, inputs: Inputs, tokens: Tensor, real: Array) -> bool:
        """Whether the answers stay when the other places change, and move when the real ones do."""
        rows = np.flatnonzero(_partly(real))
        rows = rows[evenly(len(rows), PROBED_ROWS)]
        axis = _steps_axis(tokens, real.shape[1])
        others = [other for other in range(1, tokens.ndim) if other != axis]

        def answers(places: Array) -> Array:
            changed = replaced(inputs, tokens, rows, np.expand_dims(places, others))
            found = self._caller.results(changed)[self._output]
            at_each_step = found.ndim > 2 and found.shape[1] == real.shape[1]
            return found[real[rows]] if at_each_step else found

        same, rounding = answers(np.zeros_like(real[rows])), self._caller.runner.rounding
        stays = difference(same, answers(~real[rows])) <= rounding
        return stays and difference(same, answers(real[rows])) > rounding

    def _must_cut(self, inputs: Inputs, real: Array, *, stated: bool) -> bool:
        """Whether rows must run unpadded, as two short ones show when they are run both ways."""
        lengths, short = real.sum(axis=1), np.flatnonzero(_partly(real))
        rows = np.unique(short[np.argsort(lengths[short])][[0, len(short) // 2]])
        padded = self._caller.results(take(inputs, np.append(rows, lengths.argmax())), self._blocks)
        differing = set()
        for place, row in enumerate(rows):
            try:
                alone = self._caller.results(_cut(inputs, real, row[None]), self._blocks)
            except PlanefoldError:  # It takes no shorter row, so the padding is part of each.
                return False
            for key in alone.keys() & padded.keys() & {*self._blocks, self._output}:
                gap = _unpadded_difference(padded[key][place], alone[key][0], real[row])
                if gap > self._caller.runner.rounding:
                    differing.add(key)
        if self._output in differing and not self._caller.runner.tokenizer:
            self.notes.append(RAN_UNPADDED if stated else READS_PADDING)
        # With no mask, the model was trained on this padding, so its answers are those with it.
        return stated and bool(differing)


def sequence_in(inputs: Inputs) -> Tensor | None:
    """The input that holds tokens or steps, (rows, steps, …): the first that is no mere mask."""
    parts = arrays(inputs)
    # With four axes, a lone input is images. A film would come with its lengths.
    found = [x for x in parts if (2 if is_real(x) else 1) < x.ndim and (x.ndim < 4 or parts[1:])]
    return next((x for x in found if not _is_binary(to_numpy(x))), found[0] if found else None)


def _readings(inputs: Inputs, tokens: Tensor) -> Iterator[tuple[Hashable, Array]]:
    """Each way in which another input might mark the real tokens."""
    counts = tokens.shape[1 : 3 if tokens.ndim == 3 else 2]
    for place, part in enumerate(arrays(inputs)):
        if part is tokens or prod(part.shape[1:]) not in (1, *counts):
            continue
        values = to_numpy(part).reshape(len(part), -1)
        if values.shape[1] in counts and _is_binary(values):
            yield (place, "zero is padding"), values != 0
            yield (place, "zero is real"), values == 0
        elif values.shape[1] == 1 and not (values % 1).any():
            for axis, steps in enumerate(counts):
                yield (place, "lengths", axis), np.arange(steps) < values


def _marks_filler(tokens: Tensor, real: Array) -> bool:
    """Whether the places that are not `real` hold one value, which the real ones seldom do."""
    values = np.moveaxis(to_numpy(tokens), _steps_axis(tokens, real.shape[1]) or 1, 1)
    filled = _holds(values, values[~real][0])
    return bool(filled[~real].all() and filled[real].mean() < 1 - FILLER_SHARE)


def _filler(values: Array) -> Array | None:
    """The token or step that only fills the rows out at one end, if there is one."""
    for ordered in (values[:, ::-1], values):
        ends, counts = np.unique(ordered[:, 0], axis=0, return_counts=True)
        # The commonest may be a mark that ends the rows which are full.
        for filler in map(np.asarray, ends[np.argsort(-counts)[:2]]):
            filled = _holds(ordered, filler)
            runs = np.cumprod(filled, axis=1).sum(axis=1)
            fills = runs.max() > 1 or not (runs.all() or filler.any())
            if fills and runs.sum() >= FILLER_SHARE * filled.sum() and _partly(filled).any():
                return filler
    return None


def _holds(values: Array, step: Array) -> Array:
    """Mark the steps, (rows, steps), that hold just this."""
    return np.all((values == step).reshape(*values.shape[:2], -1), axis=2)


def _is_binary(values: Array) -> bool:
    return len(np.unique(values[values != 0])) <= 1


def _partly(marks: Array) -> Array:
    """The rows that are marked at some steps, and not at all."""
    return np.asarray(marks.any(axis=1) & ~marks.all(axis=1))


def _can_cut(real: Array) -> bool:
    """Whether some rows have padding, and none has it between real places."""
    runs = (np.diff(real.astype(int), axis=1, prepend=0) == 1).sum(axis=1)
    return bool(_partly(real).any() and runs.max() <= 1)


def _steps_axis(x: Tensor, steps: int) -> int | None:
    return next((axis for axis in (1, x.ndim - 1) if x.ndim > 1 and x.shape[axis] == steps), None)


def _cut(inputs: Inputs, real: Array, rows: Array) -> Inputs:
    """Rows of one length, without their padding."""

    def cut(x: Tensor) -> Tensor:
        if (axis := _steps_axis(x, real.shape[1])) is None:
            return x[rows]
        return np.stack([to_numpy(x[row]).compress(real[row], axis - 1) for row in rows])

    return mapped(cut, inputs)


def _unpadded_difference(padded: Array, alone: Array, real: Array) -> float:
    """How far a row's padded and unpadded results differ. Infinite if they cannot be lined up."""
    if padded.ndim < 2 and padded.shape == alone.shape:
        return difference(alone, padded)
    for axis in range(padded.ndim):
        if padded.shape[axis] == len(real) and padded.compress(real, axis).shape == alone.shape:
            return difference(alone, padded.compress(real, axis))
    return np.inf
