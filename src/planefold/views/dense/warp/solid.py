"""The picture in `warp` where a layer is three wide: a sheet in a cube that turns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import (
    Film,
    Frame,
    Panel,
    Part,
    Paths,
    Turn,
    control,
    default_value,
    keyed,
    take,
)
from planefold.scene.controls import eased
from planefold.scene.panel import around
from planefold.scene.part import Hint
from planefold.scene.shapes import pair
from planefold.scene.solid import CORNERS, USUAL_ANGLES, Solid, by_depth, rotation
from planefold.scene.theme import ACCENT, INK, NONE
from planefold.scene.words import shorten
from planefold.views.dense.warp.journey import Journey
from planefold.views.dense.warp.orbit import FROM_ABOVE, Box, boxes, standing, widest_view
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import MOST_WALLED_CLASSES, walls
from planefold.views.parts.rows.dots import dot_size, dots
from planefold.views.talk import film_frame, reach

# What the reader's drag, or the film, adds to the camera's own angles.
TURNED = control("angles", [0, 0])
# Half the sides of a flat stage's box, which is seen from above and so has more room, and of a
# cube, which must fit the panel on any corner.
FLAT, CUBE = np.array([1.4, 1.4, 0]), np.full(3, 0.93)
# The cuts are seen this many radians from edge on: they show as planes, and hide no gap.
GLANCE = 0.1
# The cuts are drawn inside this box, whose third axis is upright once the cube stands.
PANES = np.array([[-1.25, 1.25], [-1.25, 1.25], [-1.7, 1.7]])
# In full frame, a solid is made up to this many times as wide, to fill it.
MOST_WIDENED = 1.6
# A film ends with a turn of this many seconds, and then a rest.
ORBIT, LAST_REST = 7, 2
# The way to the light, as the camera sees it: across, up and nearer.
LIGHT = np.array([-0.35, 0.55, 0.76])
# A tile of less area than this is too small to see, or to face any way.
SPECK = 1e-5
# It gives each coordinate the next one's value, for cross products.
ROLL = np.roll(np.eye(3), 1, axis=0)
# A grid line is drawn in pieces of this many steps, each as faint as it is far.
PIECE = 10


@final
@dataclass(frozen=True, eq=False)
class Sheet(Journey):
    """The last places of each stage are the corners of `tiles`."""

    tiles: Array

    @cached_property
    def _boxes(self) -> list[Box]:
        return boxes(self.stages, self.framed)

    @cached_property
    def _held(self) -> Numeric:
        """The points in each stage's cube, (stages, points, 3)."""
        return np.stack([box.hold(s.xy) for s, box in zip(self.stages, self._boxes, strict=True)])

    @cached_property
    def _scores(self) -> Array | None:
        """Each class's score as a plane in the last cube, (classes, 4), if they are planes."""
        stage, box = self.stages[self.ending], self._boxes[self.ending]
        chart = Chart(self.context, stage.depth)
        is_cut = chart.rest and 1 < len(self.context.classes) <= MOST_WALLED_CLASSES
        if not (chart.rest and is_cut and (stage.is_solid or chart.has_background)):
            return None
        places = box.release(CORNERS)
        scores = chart.rest.scores(places) if stage.is_solid else chart.slice.scores(places[:, :2])
        corners = np.column_stack([CORNERS, np.ones(len(CORNERS))])
        planes = np.linalg.lstsq(corners, scores)[0]
        is_flat = np.abs(corners @ planes - scores).max() <= 1e-6 * np.ptp(scores)
        return planes.T if is_flat else None

    @cached_property
    def _stance(self) -> tuple[Array, float] | None:
        """The way in the last cube that comes to point up, and the tilt that then shows the gaps.

        One cut lies level, with the smaller part of the cube over it. Several stand upright, and
        are seen from above. Either way they stay edge on as the cube turns.
        """
        if self._scores is None or not self.stages[self.ending].is_solid:
            return None
        lead = self._scores[1] - self._scores[0]
        if len(self._scores) == 2 and lead[:3].any():
            return lead[:3] / np.linalg.norm(lead[:3]) * (-1 if lead[3] > 0 else 1), GLANCE
        up = np.linalg.svd(self._scores[:, :3] - self._scores[:, :3].mean(axis=0))[2][-1]
        return up * (-1 if up[2] < 0 else 1), np.pi / 2 - GLANCE

    def _pose(self, blend: Callable[[Array], Numeric]) -> Numeric:
        """How the cube is stretched and stood, (3, 3). `blend` picks among values by stage."""
        sides = np.array([CUBE if stage.is_solid else FLAT for stage in self.stages])
        if not self._stance:
            return blend(sides) * np.eye(3)
        share = blend(1.0 * (np.arange(len(sides)) == self.ending))
        return blend(sides)[:, None] * standing(self._stance[0], share)

    def _posed(self, stage: int) -> Array:
        """The framed points as they lie at a stage, (points, 3)."""
        return default_value(self._held)[stage, self.framed] @ self._pose(itemgetter(stage))

    @cached_property
    def _angles(self) -> Array:
        """The camera's own angles at each stage, (stages, 2). It rests while b is added."""
        angles, rows = [FROM_ABOVE], int(self.context.near.sum()) or None
        for i, stage in enumerate(self.stages):
            turn, tilt = angles[-1]
            if not stage.is_solid:
                angles.append(FROM_ABOVE + np.array([2 * np.pi * np.round(turn / 2 / np.pi), 0]))
            elif i == self.ending and self._stance:
                angles.append(widest_view(self._posed(i)[:rows], turn, np.array(self._stance[1:])))
            elif stage.kind == "add":
                angles.append(angles[-1])
            else:
                turn += USUAL_ANGLES[0] * (tilt == FROM_ABOVE[1])
                angles.append(widest_view(self._posed(i)[:rows], turn))
        return np.array(angles[1:])

    @cached_property
    def _solid(self) -> Solid:
        """The present box. Its numbers and names are those of the nearest stage."""
        nearest = np.floor(self.clock.place + 0.5)
        ends = np.vectorize(lambda end: float(f"{end:.2g}"))([box.ends for box in self._boxes])
        names = [
            [
                shorten((*stage.labels, "")[axis], 170, 12)
                for axis in np.abs(box.laying).argmax(axis=0)
            ]
            for stage, box in zip(self.stages, self._boxes, strict=True)
        ]
        turn = self.clock.blend(self._angles) + TURNED
        return Solid(take(ends, nearest), take(names, nearest), turn, self._pose(self.clock.blend))

    def panel(self) -> Panel:
        context, clock, solid = self.context, self.clock, self._solid
        seen = clock.blend(self._held) @ solid.matrix
        rows, lines = len(context.X), self.grid[..., 0].size
        aspect = context.talk.full_frame
        frame = self._full_frame(seen, aspect) if aspect else solid.frame
        parts: Part = [
            solid.walls(),
            self._sheet(seen[rows + lines :]),
            self._grid(seen[rows : rows + lines]),
            self._cuts(),
            self._rows(seen[:rows]),
            not aspect and solid.axes(),
            [Turn(TURNED), Hint("Drag the picture to turn it.")],
        ]
        flat = solid.matrix[:, :2]
        return self.dressed(frame, parts, seen[:rows, :2], lambda x: self._boxes[-1].hold(x) @ flat)

    def _full_frame(self, seen: Numeric, aspect: float) -> Frame:
        """It holds each stage's points, the last as they turn, and backs away if they swing out."""
        shots = []
        for i, stage in enumerate(self.stages):
            turns = np.linspace(0, 2 * np.pi, 24 if i == self.ending and stage.is_solid else 1)
            views = rotation((self._angles[i] + pair(turns, 0)).T)[..., :2]
            window = around((self._posed(i) @ views).reshape(-1, 2), 0.005)
            half = np.diff(window)[::2] / 2 / reach(aspect)
            across = max(half[0], half.max() / (MOST_WIDENED if stage.is_solid else 1))
            shots.append([window.reshape(2, 2).mean(axis=1), [across, half.max()]])
        centre, unit = self.clock.blend(np.array(shots))
        out = np.abs(seen[:, :2] - centre) / unit / reach(aspect) * self.framed[:, None]
        return film_frame(aspect, centre, unit * np.maximum(1, np.max(out)))

    def _sheet(self, seen: Numeric) -> Part:
        """It is see-through, so that it hides no row, and deepens as it turns from the light."""
        if not len(self.tiles):
            return []
        a, b, c, d = (take(seen, corner) for corner in self.tiles.T[::2])
        one, other = c - a, d - b
        normals = (one @ ROLL) * (other @ ROLL.T) - (one @ ROLL.T) * (other @ ROLL)
        lit = np.abs(normals @ LIGHT) / np.sqrt((normals * normals) @ np.ones(3) + SPECK**2)
        tint = (0.07 + 0.22 * (1 - lit)) * (0.6 + 0.6 * _nearness((a + c)[:, 2] / 2))
        return Paths(take(seen[:, :2], self.tiles), NONE, fill=ACCENT, tint=tint, name="sheet")

    def _grid(self, seen: Numeric) -> Part:
        lines, count = self.grid.shape[:2]
        steps = np.minimum(
            np.arange(0, count - 1, PIECE)[:, None] + np.arange(PIECE + 1), count - 1
        )
        pieces = (count * np.arange(lines)[:, None, None] + steps).reshape(-1, PIECE + 1)
        xy, near = take(seen[:, :2], pieces), _nearness(take(seen[:, 2], pieces[:, PIECE // 2]))
        return Paths(xy, ACCENT, 0.4 + 0.7 * near, alpha=0.2 + 0.6 * near, name="grid")

    def _rows(self, seen: Numeric) -> Part:
        """Nearer rows are larger and bolder, and lie on top."""
        near, size = (
            _nearness(seen[:, 2]),
            dot_size(self.context) * (1.35 if self.context.talk.full_frame else 1.1),
        )
        rows = dots(
            self.context,
            seen[:, :2],
            size=size * (0.7 + 0.6 * near),
            alpha=np.minimum(0.65 + 0.7 * near, 1),
        )
        return by_depth(rows, seen[:, 2])

    def _cuts(self) -> Part:
        """The planes at which the answer changes, which appear as the points come to rest."""
        if self._scores is None:
            return []
        stand = standing(self._stance[0]) if self._stance else np.eye(3)
        box = Solid(PANES if self._stance else np.tile([-1.0, 1.0], (3, 1)), "", TURNED)
        panes = walls(box, np.column_stack([self._scores[:, :3] @ stand, self._scores[:, 3]]))
        shown = self.clock.nearness(self.ending)
        look = {"alpha": shown * np.ptp(panes, axis=1).any(axis=1), "fill": INK, "tint": 0.14}
        panes, lead = panes @ stand.T, self._scores[1, :3] - self._scores[0, :3]
        if self.context.state.threshold and lead.any():
            first, second = self.context.state.shifted(np.zeros(2))
            panes = panes + (first - second) * lead / (lead @ lead)
        cuts = Paths(panes @ self._solid.matrix[:, :2], INK, 1.4, name="cuts", **look)
        return keyed(cuts, "where the answer changes")

    @property
    def travel(self) -> Array:
        """How far each move takes the points on average, in half-heights of the picture."""
        seen = [self._posed(i) @ rotation(angles) for i, angles in enumerate(self._angles)]
        return np.linalg.norm(np.diff(seen, axis=0), axis=2).mean(axis=1) / 1.5

    def ended(self, film: Film, last: int) -> Film:
        """The film, ending with a turn round the stage `last` that leaves its cuts near edge on."""
        times = np.linspace(-film.seconds, 0, int(30 * film.seconds))
        share = eased(np.clip((times + LAST_REST) / ORBIT + 1, 0, 1), 0)
        tilt = self._angles[last, 1]
        edge_on = (
            np.round(tilt / np.pi * 2) * np.pi / 2 if last == self.ending and self._stance else tilt
        )
        # On the way round it tilts further, which shows the sheet and the cuts from another side.
        swing = np.sin(np.pi * share) ** 2 * (0.3 if tilt < np.pi / 4 else -0.5)
        angles = pair(2 * np.pi * share, 0.85 * (edge_on - tilt) * share + swing)
        return replace(film, keys={**film.keys, TURNED: angles})


def _nearness(depths: Numeric) -> Numeric:
    """From 0 at the back of the cube to 1 at its front."""
    return np.clip(0.5 + depths / 3, 0, 1)
