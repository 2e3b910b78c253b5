"""What a live network answers over a grid: shades, and the boundaries between classes."""

from math import isqrt
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.geometry.contours import Grid
from planefold.scene import Frame, Image, Mark, Paths, arange, deferred, take
from planefold.scene.shapes import segments
from planefold.scene.theme import INK
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.task import Task
from planefold.views.parts.rows.dots import colour_of
from planefold.views.parts.wiring.tiles import count

UNIT_WINDOW = np.array([0.0, 1.0, 0.0, 1.0])
# The boundary's cells are counted in lots, so that a page reuses the loops that it has compiled.
LOT = 256


def grid_points(frame: Frame, side: int) -> Numeric:
    """`Grid.points`, for a window that may be a formula."""
    return frame.low + deferred(Grid(UNIT_WINDOW, side).points) * frame.span


@final
class Field:
    """`sums` are the last layer's, at `points`, the frame's `grid_points`."""

    def __init__(self, knobs: Knobs, frame: Frame, points: Numeric, sums: Numeric) -> None:
        self.knobs, self.frame, self.points, self.side = knobs, frame, points, isqrt(len(points))
        scores = knobs.by_outputs(Task.scores, sums)
        self.decisions = knobs.by_task(lambda task: task.target.decide(scores))
        # The winner's lead over the runner-up is infinite in regression.
        self.winner = np.argmax(scores, axis=1)
        won = arange(count(scores[0])) == self.winner[:, None]
        self.lead = np.max(scores, axis=1) - np.max(np.where(won, -np.inf, scores), axis=1)

    def decisions_at(self, xy: Numeric) -> Numeric:
        """The class, or the value, at the grid's point nearest to each place."""
        shares = (xy - self.frame.low) / self.frame.span
        x0, x1 = Grid(UNIT_WINDOW, self.side).extent[:2]
        cells = np.clip(np.floor((shares - x0) / (x1 - x0) * self.side), 0, self.side - 1)
        return take(self.decisions, cells @ np.array([1, self.side]))

    def marks(self, alpha: Numeric) -> list[Mark]:
        side, extent = self.side, Grid(UNIT_WINDOW, self.side).extent.reshape(2, 2)
        colours = self.knobs.by_task(lambda task: colour_of(task.context, self.decisions))
        shade = alpha * (0.09 + 0.21 * np.tanh(self.lead / 4))
        extent = (self.frame.low[:, None] + extent * self.frame.span[:, None]).reshape(-1)
        return [
            Image(colours.reshape(side, side), extent, shade.reshape(side, side), name="areas"),
            Paths(self._boundary()[None], INK, 1.2, alpha=0.55 * alpha, name="boundary"),
        ]

    def _boundary(self) -> Numeric:
        """In each cell, a line from where the winner changes on an edge to the middle of those."""
        side = self.side
        winners = self.winner.reshape(side, side)
        first, *others = winners[:-1, :-1], winners[:-1, 1:], winners[1:, :-1], winners[1:, 1:]
        mixed = ((first != others[0]) | (first != others[1]) | (first != others[2])).reshape(-1)
        cells = take(np.argsort(~mixed), arange(np.ceil((np.sum(mixed) + 1) / LOT) * LOT))
        corner = (cells + np.floor(cells / (side - 1)))[:, None]
        start = corner + np.array([0, 1, side + 1, side])
        end = start[:, [1, 2, 3, 0]]
        crossed = (take(self.winner, start) != take(self.winner, end))[..., None]
        before, after = (take(self.lead, ends)[..., None] + 1e-12 for ends in (start, end))
        at = (take(self.points, start) * after + take(self.points, end) * before) / (before + after)
        at = np.where(crossed, at, 0)
        middle = np.sum(at, axis=1, keepdims=True) / np.sum(crossed, axis=1, keepdims=True)
        spokes = take(segments(np.where(crossed, at, np.nan), middle), [0, 1, 1], 2)
        return (spokes * np.array([[1], [1], [np.nan]])).reshape(-1, 2)
