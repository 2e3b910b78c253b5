"""The rows as the input or one layer holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.class_map import class_places
from planefold.geometry.folds import Folds, copies
from planefold.geometry.linear import Components, usual_rows
from planefold.geometry.pictures import Picture, aligned, plainest, whole
from planefold.geometry.probes import Probe, linear_probe, neighbour_score
from planefold.run.recording import RecordedLayer


@final
@dataclass(eq=False)
class _Stack:
    """What the spaces of one model share, so that their scores and pictures compare."""

    y: Array
    classes: int
    spaces: list["Space"] = field(default_factory=list)

    @cached_property
    def folds(self) -> Folds:
        return Folds(self.y, self.classes, copies(space.values for space in self.spaces))

    @cached_property
    def places(self) -> Array:
        return class_places(space.probe.probabilities for space in self.spaces)


@final
@dataclass(frozen=True, eq=False, repr=False)
class Space:
    """`values`, (rows, width), belong to the positions `rows` in the data.

    Its picture is turned to match that of the space `follows`. Nothing is computed until needed.
    """

    name: str
    rows: Array
    values: Array
    pooling: str
    follows: "Space | None"
    _stack: _Stack

    def __repr__(self) -> str:
        return f"<Space {self.name}: {len(self.rows)} rows, {self.width} wide>"

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def xy(self) -> Array:
        """Where each row is drawn, (rows, 2)."""
        return self.picture.xy

    @property
    def probe_score(self) -> float:
        """The cross-validated accuracy or R² of a linear probe on every dimension."""
        return self.probe.score

    @property
    def folds(self) -> Folds:
        return self._stack.folds

    @cached_property
    def usual(self) -> Array:
        """Marks the rows that are not far outliers. Only these are fitted."""
        return usual_rows(self.values) & self.folds.counted

    @cached_property
    def _components(self) -> Components:
        return Components.of(self.values[self.usual])

    @cached_property
    def points(self) -> Array:
        """The rows in all their principal components, where distances are measured."""
        return self._components(self.values)

    @property
    def varying_share(self) -> float:
        """The share of the columns that differ from row to row."""
        return float(np.isfinite(self._components.scale).mean())

    @property
    def dimensions(self) -> int:
        """How many principal components hold nine tenths of the variance."""
        squares = self._components.squares
        return int(np.sum(squares.cumsum() - squares < 0.9 * squares.sum()))

    @cached_property
    def probe(self) -> Probe:
        return linear_probe(self.points, self.folds, self.usual)

    @cached_property
    def neighbour_score(self) -> float:
        """The score of asking each row's ten neighbours, with every dimension counted."""
        return neighbour_score(self.points, self.folds)

    @cached_property
    def picture(self) -> Picture:
        if self.width <= 2:
            drawn = whole(self._components.scaled(self.values))
        else:
            drawn = plainest(
                self.points,
                self.probe,
                neighbours=self.neighbour_score,
                places=lambda: self._stack.places,
            )
        return aligned(drawn, self.follows.xy if self.follows else None, self.usual)

    @cached_property
    def picture_score(self) -> float:
        """The score of asking each row's ten neighbours in the picture."""
        return neighbour_score(self.xy, self.folds)

    def earlier(self, values: Array) -> "Space":
        """This space with the values that its rows had at a checkpoint, drawn to match."""
        if np.array_equal(values, self.values):
            return self
        return Space(self.name, self.rows, values, self.pooling, follows=self, _stack=self._stack)


def spaces_of(layers: Sequence[RecordedLayer], rows: Array, data: Dataset) -> tuple[Space, ...]:
    stack, last = _Stack(data.y[rows], len(data.classes)), None
    for layer in layers:
        last = Space(layer.name, rows, layer.values, layer.pooling, follows=last, _stack=stack)
        stack.spaces.append(last)
    return tuple(stack.spaces)
