"""What the axes of a model's blocks hold, and which of their tokens it reads.

Both are found by changing part of a row, and watching where the change shows.
"""

from functools import cached_property
from itertools import product

import numpy as np

from planefold.arrays import Array
from planefold.importers.recording.batches import Batch, Tensor, arrays, replaced
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.calling import Caller, copied, difference
from planefold.importers.recording.padding import sequence_in
from planefold.importers.recording.pooling import ENDS, TokenPooling, place_of, seems_channels_first
from planefold.importers.recording.runner import Key, Plan

# A change moves with its cause along an axis of places, and stays put along the channels. One axis
# is of places if the change moves further along it than along the other, by this share of them.
CLEAR_SHIFT = 0.15

# In a causal model a change travels back only by rounding: less than this share of its way onward.
ONE_WAY = 1e-3


class Axes:
    """`trial` is a batch whose padding is marked."""

    def __init__(self, caller: Caller, plan: Plan, trial: Batch) -> None:
        self._caller, self._plan, self._inputs, self._real = caller, plan, trial.inputs, trial.real
        self._sequence = tokens = sequence_in(trial.inputs)
        self._row = 0 if trial.real is None else int(trial.real.sum(axis=1).argmax())
        # The count of tokens in each row, if the input is known to be tokens.
        self._steps = tokens.shape[1] if tokens is not None and tokens.ndim == 2 else None
        if trial.real is not None:
            self._steps = trial.real.shape[1]
        # The count of classes, in the last block, would only be taken for that of channels.
        steps = (step for block in plan.path[:-1] or plan.path for step in block.steps)
        self._widths = {size for step in steps for w in step.weights for size in w.shape}

    def channels_first(self, block: ModelBlock) -> bool:
        """Whether a block's channels or features come right after its rows, and not last."""
        shape = self._caller.shapes[block]
        if len(shape) == 3 and shape[1:].count(self._steps) == 1:
            return shape[2] == self._steps
        # The count of channels is a size of some weights, so a size that is none rules an axis out.
        if (shape[1] in self._widths) != (shape[-1] in self._widths):
            return shape[1] in self._widths
        same, start, end = self._corners[block]
        first, last = (abs(_centre(end - same, a) - _centre(start - same, a)) for a in (0, -1))
        return last > first if abs(last - first) > CLEAR_SHIFT else seems_channels_first(shape)

    def as_read(self, block: ModelBlock, traced: Array) -> TokenPooling:
        """The token that the model's head takes, or a causal model's last. Otherwise all of them.

        `block` is the last that holds tokens, and `traced` are the trial's rows in the plan.
        """
        sizes = len(traced), self._caller.shapes[block][1]
        cuts = [cut for part in self._plan.path for cut in part.cuts]
        cuts = cuts[cuts.index(block.tensor) :] if block.tensor in cuts else cuts
        tensors = self._plan.peek(cuts) if cuts else []
        holding = [n for n, x in enumerate(tensors) if x.ndim == 3 and {*x.shape[:2]} == {*sizes}]
        if not holding:
            return "mean"
        tokens, *after = map(copied, tensors[holding[-1] :])
        if not after:
            return "last" if self.is_causal(block) else "mean"
        layouts = [x for x in (tokens, tokens.swapaxes(0, 1)) if x.shape[:2] == sizes]
        # A head may take the end of what is real, or of the whole row with its padding.
        spans = [np.ones(sizes, bool)]
        if self._real is not None and self._steps == sizes[1]:
            spans.append(self._real[traced])
        for layout, real, end in product(layouts, spans, ENDS):
            taken = layout[np.arange(len(layout)), place_of(end, real)].ravel()
            if any(np.array_equal(x.ravel(), taken) for x in after):
                return end
        return "mean"

    def is_causal(self, block: ModelBlock) -> bool:
        """Whether the last token depends on the first, and no earlier one on the last."""
        steps = self._caller.shapes[block][1]
        if self._sequence is None or self._sequence.shape[1] != steps:
            return False
        real = np.ones(steps, bool) if self._real is None else self._real[self._row]
        at = np.flatnonzero(real)
        places = np.zeros((3, steps, *[1] * (self._sequence.ndim - 2)), bool)
        places[1, at[:1]] = places[2, at[-1:]] = True
        same, start, end = self._changed(self._sequence, places)[block][:, at]
        onward, back = difference(same[-1:], start[-1:]), difference(same[:-1], end[:-1])
        return len(at) > 1 and back < ONE_WAY * onward

    @cached_property
    def _corners(self) -> dict[Key, Array]:
        """Each block for one row: as it is, and with the start and the end of its input changed."""
        changed = arrays(self._inputs)[0] if self._sequence is None else self._sequence
        places = np.zeros((3, *changed.shape[1:]), bool)
        thirds = [max(1, size // 3) for size in changed.shape[1:]]
        places[1][tuple(slice(third) for third in thirds)] = True
        places[2][tuple(slice(-third, None) for third in thirds)] = True
        return self._changed(changed, places)

    def _changed(self, changed: Tensor, places: Array) -> dict[Key, Array]:
        """The blocks for copies of the longest row, each with other values at its `places`."""
        inputs = replaced(self._inputs, changed, np.full(len(places), self._row), places)
        return self._caller.results(inputs, self._plan.blocks)


def _centre(change: Array, axis: int) -> float:
    """Where along an axis most of a change lies, from 0 to 1."""
    amounts = np.moveaxis(np.nan_to_num(np.abs(change)), axis, 0).reshape(change.shape[axis], -1)
    profile = amounts.sum(axis=1)
    return np.average(np.linspace(0, 1, len(profile)), weights=profile) if profile.any() else 0.5
