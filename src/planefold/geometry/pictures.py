"""A layer's own shape: its rows as points, their neighbours, and a flat picture of them.

Nothing here is given a label.
"""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import row_kinds
from planefold.data.neighbours import NEIGHBOURS, nearest
from planefold.geometry.planes import leading_directions
from planefold.geometry.projection import best_alignment

# How many of each point's neighbours are found. A map that follows fewer invents clumps.
FOLLOWED = 30
# Principal components keep true distances, so they are drawn if they keep this share of the
# neighbours that a neighbour map does. The two are compared on a sample of this many points.
ABOUT_AS_MANY, COMPARED = 0.85, 300
# A map starts from the picture before, unless neighbours lie this many times as far apart there
# as in a fresh start. It would then come out torn.
STRAINED = 3
# A point starts where those so many links from it were. From its own old place, it would bring
# along groups that this layer does not have.
BLUR = 4


class Kind(Enum):
    """The ways to draw a layer, from the plainest."""

    WHOLE = "the whole space"
    COMPONENTS = "principal components"
    NEIGHBOUR_MAP = "a neighbour map"


@final
@dataclass(frozen=True, eq=False)
class Picture:
    """Rows at `xy`, (rows, 2)."""

    xy: Array
    kind: Kind


@final
@dataclass(frozen=True, eq=False)
class Cloud:
    """Centred `points`, (rows, width). `usual` marks those that are no far outliers.

    Rows that are equal count as one point: they share a place, and are not neighbours.
    """

    points: Array
    usual: Array

    @cached_property
    def _distinct(self) -> tuple[Array, Array]:
        """A row for each different point, and each row's point."""
        point_of = row_kinds(self.points)
        return np.unique(point_of, return_index=True)[1], point_of

    @cached_property
    def _nearest(self) -> tuple[Array, Array]:
        return nearest(self.points[self._distinct[0]], FOLLOWED)

    @property
    def is_one_point(self) -> bool:
        return len(self._distinct[0]) == 1

    @property
    def has_copy(self) -> Array:
        """Marks the rows that equal another."""
        point_of = self._distinct[1]
        return np.bincount(point_of)[point_of] > 1

    @property
    def neighbours(self) -> Array:
        """The positions of each row's nearest rows, (rows, up to 30), nearest first."""
        rows, point_of = self._distinct
        return rows[self._nearest[0]][point_of]

    @property
    def distances(self) -> Array:
        """The distance to each of those neighbours."""
        return self._nearest[1][self._distinct[1]]

    def kept(self, xy: Array) -> float:
        """The share of each row's ten nearest that stay so at `xy`, (rows, 2)."""
        return share_kept(self._nearest[0], xy[self._distinct[0]])

    def picture(self, previous: Array | None) -> Picture:
        """The rows centred and of size 1, lying as much as they can as at `previous`, (rows, 2)."""
        drawn = self._whole() if self.points.shape[1] <= 2 else self._flattened(previous)
        xy = drawn.xy - drawn.xy[self.usual].mean(axis=0)
        xy /= np.sqrt(np.sum(xy[self.usual] ** 2) / self.usual.sum()) or 1
        if previous is not None:
            xy = xy @ best_alignment(xy[self.usual], previous[self.usual])
        return Picture(xy, drawn.kind)

    def _whole(self) -> Picture:
        """One or two columns as they are. Along one, rows are spread upwards at random."""
        (count, width), reach = self.points.shape, 0.15 * np.ptp(self.points[self.usual])
        heights = np.random.default_rng(0).uniform(-reach, reach, (count, 2 - width))
        return Picture(np.hstack([self.points, heights]), Kind.WHOLE)

    def _flattened(self, previous: Array | None) -> Picture:
        (rows, point_of), neighbours = self._distinct, self._nearest[0]
        usual = self.points[self.usual]
        directions = leading_directions(usual[sample(len(usual), 1000)])
        flat = (self.points[rows] @ directions).astype(float)
        components, asked = Picture(flat[point_of], Kind.COMPONENTS), sample(len(rows), COMPARED)
        kept = share_kept(neighbours, flat, asked)
        if kept >= ABOUT_AS_MANY:
            return components
        # Numba takes a while to import, and many runs never need it.
        from planefold.geometry.neighbour_map import neighbour_map, unrolled, walked

        start = unrolled(neighbours)
        start = walked(flat, neighbours, BLUR) if start is None else start
        if previous is not None:
            before = walked(previous[rows], neighbours, BLUR)
            is_strained = _strain(before, neighbours) > STRAINED * _strain(start, neighbours)
            start = start if is_strained else before
        xy = neighbour_map(neighbours, start)
        if kept >= ABOUT_AS_MANY * share_kept(neighbours, xy, asked):
            return components
        return Picture(xy[point_of], Kind.NEIGHBOUR_MAP)


def share_kept(neighbours: Array, xy: Array, asked: Array | None = None) -> float:
    """The share of each point's ten nearest `neighbours` that are so at `xy`, (points, 2), too."""
    true = (neighbours if asked is None else neighbours[asked])[:, :NEIGHBOURS]
    drawn = nearest(xy - np.median(xy, axis=0), asked=asked)[0]
    return float(np.mean((true[:, :, None] == drawn[:, None]).any(axis=2))) if true.size else 1.0


def _strain(xy: Array, neighbours: Array) -> float:
    """How far apart neighbours lie, as a share of the picture's size."""
    size = np.std(xy - xy.mean(axis=0))
    return float(np.std(xy[neighbours[:, ::3]] - xy[:, None]) / size) if size else np.inf
