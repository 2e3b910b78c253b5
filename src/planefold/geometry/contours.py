"""Level curves of a field sampled on a grid, as vertices with NaN rows between the curves."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
from contourpy import contour_generator

from planefold.arrays import Array

# On a grid of no more points a side, thinning a curve takes longer than drawing all of it.
FEW_POINTS = 50


@final
@dataclass(frozen=True, eq=False)
class Grid:
    """`side` by `side` points over a window, (x0, x1, y0, y1), reaching one cell past it."""

    window: Array
    side: int

    @cached_property
    def points(self) -> Array:
        """(side², 2), row by row from the bottom."""
        across, up = self._placed(np.arange(self.side, dtype=float)[:, None]).T
        return np.column_stack([np.tile(across, self.side), up.repeat(self.side)])

    @property
    def extent(self) -> Array:
        """The edges of an image with one pixel on each point."""
        return self._placed(np.array([[-0.5], [self.side - 0.5]])).T.ravel()

    def curves(self, field: Array, levels: list[float]) -> list[Array]:
        """Where the field crosses each level. The higher side is on a curve's left."""
        values = field.reshape(self.side, self.side)
        generator = contour_generator(z=values, line_type="ChunkCombinedNan")
        highest = values.max()  # Each level costs a pass over the grid, even one that is never met.
        found = (None if level >= highest else generator.lines(level)[0][0] for level in levels)
        thinned = _thinned if self.side > FEW_POINTS else np.asarray
        return [np.zeros((0, 2)) if xy is None else self._placed(thinned(xy)) for xy in found]

    def areas(self, field: Array, levels: list[float]) -> list[Array]:
        """Rings around where the field is above each level, to fill by the nonzero rule."""
        walled = field.reshape(self.side, self.side).copy()
        # The outermost points lie outside the window, so rings close there unseen.
        for edge in (walled[0], walled[-1], walled[:, 0], walled[:, -1]):
            np.minimum(edge, min(levels), out=edge)
        return self.curves(walled, levels)

    def _placed(self, cells: Array) -> Array:
        low, high = self.window[::2], self.window[1::2]
        return low + (cells - 1.2) / (self.side - 3.4) * (high - low)


def _thinned(xy: Array) -> Array:
    """Fewer vertices where the curve is straight, straying by a few hundredths of a cell."""
    step = np.diff(xy, axis=0)
    along = step[:, 0] + 1j * step[:, 1]
    turn = np.abs(np.angle(along[1:] * along[:-1].conj()))
    # A chord's error is about its length times its turn over 8, so this spreads the error evenly.
    cost = np.sqrt(turn * np.abs(along[1:]) / (8 * 0.02)) + np.abs(along[1:]) / 12
    total = np.floor(np.cumsum(np.nan_to_num(cost + 1.0 * (turn > 0.2), nan=1)))
    return xy[np.concatenate([[True], np.diff(total, prepend=0) > 0, [True]])]
