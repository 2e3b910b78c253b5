"""The rows as the input or one layer holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.near_copies import near_copies
from planefold.data.target import NoTarget, Target
from planefold.data.thumbnails import square_images
from planefold.errors import PlanefoldError
from planefold.geometry.folds import Folds
from planefold.geometry.linear import Components, Scaler, usual_rows
from planefold.geometry.pictures import Cloud, Picture
from planefold.geometry.probes import Probe, linear_probe, neighbour_score
from planefold.network import RecordedLayer

# Up to this width, distances are measured in float64, since a saturated layer's are tiny.
NARROW = 32


@final
@dataclass(eq=False)
class _Stack:
    """What the spaces of one model share, so that their scores compare."""

    data: Dataset
    target: Target
    held_out: Array | None
    spaces: list["Space"] = field(default_factory=list)

    @cached_property
    def folds(self) -> Folds:
        rows = self.spaces[0].rows
        data, held_out = self.data.subset(rows), self.held_out
        if not self.target:
            raise PlanefoldError("A probe needs labels, and these rows have none.")
        copies = near_copies((s.scaled for s in self.spaces), self.target.strata(data.y))
        held_out = None if held_out is None else held_out[rows]
        return Folds.of(data, self.target, copies, held_out)


@final
@dataclass(frozen=True, eq=False, repr=False)
class Space:
    """`values`, (rows, width), belong to the positions `rows` in the data.

    A row may be a part of one in the source, such as a token, whose group is then its sentence.
    The picture starts from that of the space `follows`. Labels are needed only for the probe and
    the scores. Nothing is computed until it is asked for.
    """

    name: str
    rows: Array
    values: Array
    pooling: str
    follows: "Space | None"
    has_units: bool  # Whether each column has a unit of its own, as a table's do.
    _stack: _Stack

    def __repr__(self) -> str:
        return f"<Space {self.name}: {len(self.rows)} rows, {self.width} wide>"

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @cached_property
    def usual(self) -> Array:
        """Marks the rows that are not far outliers. Only these are fitted."""
        return usual_rows(self.values)

    @cached_property
    def _scaler(self) -> Scaler:
        return Scaler.of(self.values[self.usual])

    @property
    def scaled(self) -> Array:
        """The values, with each column centred and scaled to a range of 1."""
        return self._scaler(self.values)

    @property
    def varying_share(self) -> float:
        """The share of the columns that differ from row to row."""
        return float(np.isfinite(self._scaler.scale).mean())

    @cached_property
    def dimensions(self) -> int:
        """How many principal components hold nine tenths of the scaled columns' variance."""
        squares = Components.of(self.scaled[self.usual]).squares
        return int(np.sum(squares.cumsum() - squares < 0.9 * squares.sum()))

    @cached_property
    def cloud(self) -> Cloud:
        """The rows as points, with their neighbours. Only a table's columns are scaled apart."""
        points = self.scaled if self.has_units else self._scaler.shared()(self.values)
        precision = float if self.width <= NARROW else np.float32
        return Cloud(points.astype(precision, copy=False), self.usual)

    @cached_property
    def picture(self) -> Picture:
        return self.cloud.picture(self.follows.xy if self.follows else None)

    @property
    def xy(self) -> Array:
        """Where each row is drawn, (rows, 2), whatever the labels are."""
        return self.picture.xy

    @cached_property
    def neighbours_kept(self) -> float:
        """The share of each row's ten nearest that stay so in the picture."""
        return self.cloud.kept(self.xy)

    @property
    def folds(self) -> Folds:
        return self._stack.folds

    @cached_property
    def probe(self) -> Probe:
        usual, scaled = self.usual & self.folds.usual, self.scaled
        scaled = scaled - scaled[usual].mean(axis=0)
        return linear_probe(Components.of(scaled[usual])(scaled), self.folds, usual)

    @property
    def probe_score(self) -> float:
        """The cross-validated accuracy or R² of a linear probe on every dimension."""
        return self.probe.score

    @cached_property
    def neighbour_score(self) -> float:
        """The score of asking each row's ten neighbours, with every dimension counted."""
        return neighbour_score(self.cloud.points, self.folds)

    @cached_property
    def picture_score(self) -> float:
        """The score of asking each row's ten neighbours in the picture."""
        return neighbour_score(self.xy, self.folds)

    def earlier(self, values: Array) -> "Space":
        """This space with the values that its rows had at a checkpoint, drawn to match."""
        is_same = np.array_equal(values, self.values)
        return self if is_same else replace(self, values=values, follows=self)


def spaces_of(
    layers: Sequence[RecordedLayer],
    rows: Array,
    data: Dataset,
    *,
    target: Target,
    held_out: Array | None,
) -> tuple[Space, ...]:
    """A space for each layer. `held_out` marks the test rows among all those of the data."""
    stack, last = _Stack(data, target, held_out), None
    for layer in layers:
        is_table = layer.name == "input" and bool(data.features)
        has_units = is_table and square_images(layer.values) is None
        last = Space(layer.name, rows, layer.values, layer.pooling, last, has_units, stack)
        stack.spaces.append(last)
    return tuple(stack.spaces)


def of_rows(spaces: tuple[Space, ...], kept: Array) -> tuple[Space, ...]:
    """The spaces of the rows marked `kept` alone, each following the last. They have no probes."""
    if kept.all() and spaces == tuple(spaces[0]._stack.spaces):
        return spaces
    stack, last = _Stack(spaces[0]._stack.data, NoTarget(), None), None
    for space in spaces:
        rows, values = space.rows[kept], space.values[kept]
        last = replace(space, rows=rows, values=values, follows=last, _stack=stack)
        stack.spaces.append(last)
    return tuple(stack.spaces)
