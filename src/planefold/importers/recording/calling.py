"""Calling a model so that each row gets the results that it would get alone.

Nothing is taken from names or shapes. A few rows are run alone and then among others, which shows
how the model takes its rows, which axis of each result holds them, and whether they affect one
another.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import prod
from typing import TypeVar, final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, Tensor, arrays, mapped, rows_in, take
from planefold.importers.recording.blocks import ModelBlock
from planefold.importers.recording.runner import Key, MixesRows, Runner

# Positions in a trial of two rows. The first is run with only itself, and then between others.
ALONE, AMONG = np.array([0, 0]), np.array([1, 0, 1])
# Rows that affect one another by less than this share do so through rounding, as when a quantised
# model sets one range for its whole batch. They are run one at a time.
SLIGHT = 0.05
# Differences are measured against the values' size plus this, so that zeros can be compared.
SMALLEST_SIZE = 0.01

Found = TypeVar("Found")


@final
@dataclass(frozen=True)
class Caller:
    """One way to give rows to a model, and to find them again in its results.

    The first `steps_first` of its inputs hold the rows on their second axis. `size` is the count
    of rows in every call, if the model takes no other. `axes` has the rows' axis in each result,
    or None in one that is a single row, and `shapes` their shapes in the trial with the rows first.
    """

    runner: Runner
    steps_first: int = 0
    size: int | None = None
    axes: Mapping[Key, int | None] = field(default_factory=dict)
    shapes: Mapping[Key, tuple[int, ...]] = field(default_factory=dict)

    def __call__(
        self,
        inputs: Inputs,
        blocks: Sequence[ModelBlock],
        receive: Callable[[Key, Tensor, Array], None],
    ) -> None:
        """`receive` gets each block and output, rows first, with those rows' positions."""
        positions = np.arange(rows_in(inputs))

        def pass_on(key: Key, x: Tensor) -> None:
            if key in self.axes and len(x := rows_first(x, self.axes[key])) == self.sent(rows):
                receive(key, x[: len(rows)], rows)

        for start in range(0, len(positions), step := self.sent(positions)):
            rows = positions[start : start + step]
            self.runner.forward(self.arranged(inputs, rows), blocks, pass_on)

    def results(self, inputs: Inputs, blocks: Sequence[ModelBlock] = ()) -> dict[Key, Array]:
        """A copy of the blocks and the outputs, whole and with the rows first."""
        parts: dict[Key, list[Array]] = {}
        self(inputs, blocks, lambda key, x, _: parts.setdefault(key, []).append(copied(x)))
        alike = (key for key, each in parts.items() if len({x.shape[1:] for x in each}) == 1)
        return {key: np.concatenate(parts[key]) for key in alike}

    def raw(self, inputs: Inputs, rows: Array, blocks: Sequence[ModelBlock]) -> dict[Key, Array]:
        """A copy of the blocks and the outputs of one call, with their axes as they come."""
        found: dict[Key, Array] = {}
        batch = self.arranged(inputs, rows)
        self.runner.forward(batch, blocks, lambda key, x: found.update({key: copied(x)}))
        return found

    def sent(self, rows: Array) -> int:
        """How many rows a call gets. A lone one is doubled, as a `squeeze` would drop its axis."""
        return self.size or max(2, len(rows))

    def arranged(self, inputs: Inputs, rows: Array) -> Inputs:
        """A copy of some rows as the model takes them, repeated to fill the call."""
        batch = take(inputs, np.resize(rows, self.sent(rows)))
        self.runner.stated_rows(batch, self.row_axes(batch))
        axes = iter(self.row_axes(batch))
        return mapped(lambda x: to_numpy(x).swapaxes(0, 1).copy() if next(axes) else x, batch)

    def row_axes(self, inputs: Inputs) -> list[int]:
        """The axis on which the model takes the rows of each input."""
        return [int(n < self.steps_first and x.ndim > 1) for n, x in enumerate(arrays(inputs))]

    def checked(self, trial: Inputs, blocks: Sequence[ModelBlock], output: str | None) -> "Caller":
        """With the axes found, once the blocks and `output` are the same alone as in a batch."""
        alone = self.raw(trial, ALONE, blocks)
        among = self.raw(trial, AMONG if self.size != 1 else ALONE, blocks)
        found = {key: self._row_axis(alone[key], among[key]) for key in alone if key in among}
        sound = {key: axis for key, (axis, gap) in found.items() if gap <= self.runner.rounding}
        needed: list[Key] = [b for b in blocks if b in found and np.isfinite(found[b][1])]
        needed += [] if output is None else [output]
        for key in needed or ([] if sound else list(alone)):
            if key not in sound:
                again = self.raw(trial, ALONE, blocks).get(key)
                raise self._fault(key, found.get(key, (None, np.inf))[1], alone.get(key), again)
        shapes = {key: rows_first(among[key], axis).shape for key, axis in sound.items()}
        return replace(self, axes=sound, shapes=shapes)

    def _row_axis(self, alone: Array, among: Array) -> tuple[int | None, float]:
        """The axis along which one row is most alike in both runs, and how far it differs."""
        if self.size == 1:
            return alone.shape.index(1) if 1 in alone.shape else None, difference(alone, among)
        gaps = {
            axis: max(difference(alone.take(row, axis), among.take(1, axis)) for row in (0, 1))
            for axis in range(alone.ndim if alone.ndim == among.ndim else 0)
            if (alone.shape[axis], among.shape[axis]) == (self.sent(ALONE), self.sent(AMONG))
        }
        return min(gaps.items(), key=lambda pair: pair[1], default=(None, np.inf))

    def _fault(self, key: Key, gap: float, alone: Array | None, again: Array | None) -> MixesRows:
        source = self.runner.source
        place = f"layer {key.name!r}" if isinstance(key, ModelBlock) else f"output {key!r}"
        if alone is None or not np.isfinite(gap):
            shape = "" if alone is None else f" For {len(ALONE)} rows its shape is {alone.shape}."
            return MixesRows(
                f"The {source}'s {place} does not hold one result for each row.{shape} Check that "
                "the inputs have the shape that it takes, and that it keeps their axis of rows."
            )
        if again is not None and difference(alone, again) > self.runner.rounding:
            return MixesRows(
                f"The {source} gives a row different values each time it runs, from {place} on. "
                "Turn off its dropout, sampling or state outside training, as with "
                "F.dropout(x, training=self.training), or record the layers before that, with "
                "layers= and task='embedding'."
            )
        return MixesRows(
            f"In the {source}, a row's values depend on the other rows in its batch: {place} "
            f"differs by {gap:.0%} from the row alone. Look there for a norm with no running "
            "statistics, a softmax or mean over the rows, or a wrong batch_first.",
            gap,
        )


def first_sound(runner: Runner, trial: Inputs, check: Callable[[Caller], Found]) -> Found:
    """What `check` makes of the first way of calling a model that passes it, or the first fault.

    Batches of any size are tried first, as they are fastest.
    """
    inputs, faults = arrays(trial), []
    swaps = dict.fromkeys([0, 1, len(inputs)] if 1 < inputs[0].ndim < 4 else [0])
    ways = [Caller(runner, steps_first) for steps_first in swaps]
    while ways:
        try:
            return check(caller := ways.pop(0))
        except PlanefoldError as fault:
            faults.append(fault)
            # One row at a time would hide a model's mixing of its rows, and not mend it.
            mixes = isinstance(fault, MixesRows) and fault.share >= SLIGHT
        with suppress(PlanefoldError):
            stated = runner.stated_rows(trial, caller.row_axes(trial))
            if not caller.size and (stated or not mixes):
                ways.append(replace(caller, size=stated or 1))
    raise faults[0]


def output_caller(runner: Runner, inputs: Inputs) -> Caller:
    """A caller that has been checked on the model's outputs alone."""
    pair = take(inputs, two_rows(inputs))
    return first_sound(runner, pair, lambda caller: caller.checked(pair, (), None))


def plain_outputs(runner: Runner, inputs: Inputs) -> dict[Key, Array]:
    """The outputs, unchecked, for these rows as one batch. Empty if the model refuses it."""
    with suppress(PlanefoldError):
        return Caller(runner).raw(inputs, np.arange(rows_in(inputs)), ())
    return {}


def outputs_of(runner: Runner, inputs: Inputs) -> dict[str, Array]:
    """Every output by its name, as (rows, width). One that is not flat has a width of 0."""
    rows, found = rows_in(inputs), plain_outputs(runner, inputs)
    # Where the outputs plainly start with the rows, the check is left to the recording.
    if {x.shape[:1] for x in found.values()} != {(max(2, rows),)}:
        found = output_caller(runner, inputs).results(inputs)
    return {str(name): flat(x[:rows]) for name, x in found.items()}


def two_rows(inputs: Inputs) -> Array:
    """The positions of two rows that differ. A large row is likeliest to affect a small one."""
    parts = [to_numpy(x).reshape(len(x), -1) for x in arrays(inputs)]
    sizes = np.abs(parts[0]).max(axis=1) if parts[0].dtype.kind == "f" else np.zeros(len(parts[0]))
    first, *rest = np.argsort(sizes, kind="stable")
    others = (row for row in reversed(rest) if any(np.any(x[row] != x[first]) for x in parts))
    return np.array([first, next(others, first)])


def flat(x: Tensor) -> Array:
    """An output, rows first, as (rows, width). The width is 0 if a row has several axes."""
    sizes = x.shape[1:]
    if prod(sizes) != max(sizes, default=1):
        return np.zeros((len(x), 0))
    return np.array(to_numpy(x), float).reshape(len(x), -1)


def rows_first(x: Tensor, axis: int | None) -> Tensor:
    if axis is None:
        return x[None]
    return np.moveaxis(x, axis, 0) if isinstance(x, np.ndarray) else x.movedim(axis, 0)


def copied(x: Tensor) -> Array:
    """A copy, since the model may go on to change its tensor in place."""
    return np.array(to_numpy(x), np.float32)


def difference(a: Array, b: Array) -> float:
    """How far two arrays differ, as a share of their size, over the places that both have.

    A model may cut a batch to its longest row. What is not finite is refused elsewhere.
    """
    if a.ndim != b.ndim:
        return np.inf
    shared = tuple(slice(min(sizes)) for sizes in zip(a.shape, b.shape, strict=True))
    a, b = np.ravel(a[shared]), np.ravel(b[shared])
    if not (finite := np.isfinite(a) & np.isfinite(b)).all():
        a, b = a[finite], b[finite]
    floor = SMALLEST_SIZE * np.sqrt(max(1, a.size))
    return float(np.linalg.norm(a - b) / (np.linalg.norm(a) + floor))
