"""A contest between two or three classes, as marks and words."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.contest import Contest, contest
from planefold.geometry.statistics import inliers
from planefold.scene import Frame, Mark, Paths
from planefold.scene.panel import around
from planefold.scene.shapes import arrows, labels, padded
from planefold.scene.theme import INK, NONE, area_colour, class_colour
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.wording import joined

SIZE = (446, 440)
# The longest arrow, in pixels.
ARROW = 80


@final
@dataclass(frozen=True, eq=False)
class Match:
    """The classes at the positions `group`. The rows shown score `values @ weights + bias`."""

    context: ViewContext
    group: Array
    values: Array
    weights: Array
    bias: Array

    @cached_property
    def _members(self) -> Array:
        return np.isin(self.context.y, self.group)

    @cached_property
    def _contest(self) -> Contest:
        # A sample may hold no row of two rare classes.
        values = self.values[self._members] if self._members.any() else self.values
        return contest(values, self.weights[:, self.group], self.bias[self.group])

    @cached_property
    def _names(self) -> list[str]:
        names = class_names(self.context.run)
        return [names[index] for index in self.group]

    @property
    def _is_line(self) -> bool:
        return not self._contest.vectors[1].any()

    @cached_property
    def xy(self) -> Array:
        """Where the rows shown are. Those of other classes are at NaN, and so not drawn."""
        xy = np.full((len(self.values), 2), np.nan)
        xy[self._members] = self._contest.xy[: self._members.sum()]
        return xy

    @cached_property
    def frame(self) -> Frame:
        xy = self._contest.xy
        xy = xy[inliers(xy)]
        window = around(np.vstack([xy, [0, xy[0, 1] if self._is_line else 0]]))
        if not self._is_line:
            return Frame(window, SIZE).equal()
        # The arrows get a strip of their own above the rows, and room on both sides.
        reach = 0.36 * (window[1] - window[0])
        across = min(window[0], -reach), max(window[1], reach)
        return Frame((*across, window[2], window[3] + 0.1 * (window[3] - window[2])), SIZE)

    def _is_beaten(self, rows: Array) -> Array:
        """Whether another of these classes beats each row's own, by the model's own scores."""
        winners = self.context.run.scores[rows][:, self.group].argmax(axis=1)
        return self.group[winners] != self.context.data.y[rows]

    @property
    def wrong(self) -> Array:
        """Marks the rows shown that the model gets wrong, whichever class it gives them."""
        return self._members & (self.context.run.decisions[self.context.shown] != self.context.y)

    @property
    def marks(self) -> list[Mark]:
        """The areas and their boundaries, which go under the rows, and then the rest."""
        frame, colours = self.frame, class_colour(self.group)
        beyond = frame.window + np.repeat(frame.span, 2) * [-0.1, 0.1, -0.1, 0.1]
        areas = [self._contest.area(index, beyond) for index in range(len(self.group))]
        rings = padded([np.vstack([corners, corners[:1]]) for corners in areas])
        ways = self._contest.vectors.T / frame.unit
        ways = ways / (np.hypot(*ways.T).max() or 1)
        start = np.array([0, frame.window[3] - 20 * frame.unit[1] if self._is_line else 0])
        ends = start + ARROW * ways * frame.unit
        past_tips = ways[:, None] / (np.hypot(*ways.T)[:, None, None] + 1e-9) * [[18], [45]]
        beside = np.broadcast_to([[0, 16], [0, -16]], past_tips.shape)
        spots = ends[:, None] + np.concatenate([past_tips, beside], axis=1) * frame.unit
        avoid = np.vstack([self._contest.xy, *np.linspace(start + 0 * ends, ends, 60)])
        return [
            Paths(rings, NONE, fill=area_colour(self.group), tint=0.12, name="areas"),
            Paths(rings, INK, 1, alpha=0.45, name="boundary"),
            arrows(frame, start, ends, colours, head=10, width=2.6, name="vectors"),
            labels(frame, spots, self._names, avoid, [], 13, bold=1),
        ]

    @property
    def title(self) -> str:
        return " against ".join(shorten(name, 290 / len(self.group), 15) for name in self._names)

    @property
    def labels(self) -> tuple[str, str]:
        if self._is_line:
            return (
                "distance along the class vectors",
                "the main direction that leaves the contest alone",
            )
        return "first direction of the contest", "second direction of the contest"

    @property
    def verdict(self) -> str:
        run, y = self.context.run, self.context.data.y
        rows = np.flatnonzero(np.isin(y, self.group))
        wrong = self._is_beaten(rows).sum()
        lost = np.sum(run.decisions[rows] != y[rows]) - wrong
        count = f"{wrong:,} {'is' if wrong == 1 else 'are'}" if wrong else "none is"
        said = f"Of the {len(rows):,} rows of {joined(self._names)}, {count} on the wrong side."
        more = f" The model gives {lost:,} on the right side to a class not shown."
        return said + more * bool(lost)
