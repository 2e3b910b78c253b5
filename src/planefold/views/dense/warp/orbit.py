"""How the cube of `warp` stands at each stage, and the side from which it is seen."""

from dataclasses import replace
from itertools import product
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Film, Frame, control, default_value, take
from planefold.scene.controls import eased
from planefold.scene.panel import around
from planefold.scene.shapes import pair
from planefold.scene.solid import CORNERS, USUAL_ANGLES, Solid, rotation
from planefold.scene.words import shorten
from planefold.views.dense.warp.journey import LAST_REST, Journey
from planefold.views.dense.warp.shots import Shot, cube_shots
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import MOST_WALLED_CLASSES
from planefold.views.talk import film_frame, reach

# What the reader's drag, or the film, adds to the camera's own angles.
TURNED = control("angles", [0, 0])
# Half the sides of a flat stage's box, which is seen from above and so has more room, and of a
# cube, which must fit the panel on any corner.
FLAT, CUBE = np.array([1.4, 1.4, 0]), np.full(3, 0.93)
# The tilt from straight above. Cuts are seen a glance from edge on: as planes that hide no gap.
ABOVE, GLANCE = np.pi / 2, 0.1
# The turns and tilts that are tried, in radians.
TURNS, TILTS = np.radians(np.arange(-180, 180, 5)), np.radians([15, 20, 25, 30, 35, 40])
# What the camera gives up, of a view's worth from 0 to 1, to turn by a radian less.
TURN_COST = 0.12
# In full frame, a solid is made up to this many times as wide, to fill it.
MOST_WIDENED = 1.6
# The seconds of the turn with which a film ends.
ORBIT = 7


@final
class Orbit:
    """`solid` is the present cube, and `seen`, (points, 3), each point's across, up and near.

    `scores`, (classes, 4), are planes in the cube of the journey's ending, or None if they are
    not flat. If they cut a solid, `up` is the way in that cube that comes to point up.
    """

    def __init__(self, journey: Journey) -> None:
        stages, clock, ending = journey.stages, journey.clock, journey.ending
        self.journey, self.shots = journey, cube_shots(stages, journey.framed)
        self.scores, self.up = _scores(journey, self.shots[ending]), None
        held = np.stack([shot.see(s.xy) for s, shot in zip(stages, self.shots, strict=True)])
        sides = np.array([CUBE if stage.is_solid else FLAT for stage in stages])
        # The framed points as they lie at each stage, (stages, points, 3).
        self._posed = default_value(held)[:, journey.framed] * sides[:, None]
        pose, last_tilts = clock.blend(sides) * np.eye(3), TILTS
        if self.scores is not None and stages[ending].is_solid:
            self.up, last_tilts = _stance(self.scores)
            self._posed[ending] @= standing(self.up)
            pose = pose @ standing(self.up, clock.blend(1.0 * (np.arange(len(stages)) == ending)))
        self._angles = self._sides_seen(last_tilts)
        # The cube's numbers and names are those of the nearest stage.
        ends, names, nearest = [], [], np.floor(clock.place + 0.5)
        for stage, shot in zip(stages, self.shots, strict=True):
            axes = np.abs(shot.lens).argmax(axis=0)
            ends.append(shot.source(CORNERS[[0, -1]]).T[axes])
            names.append([shorten((*stage.labels, "")[axis], 170, 12) for axis in axes])
        bounds = np.vectorize(lambda end: float(f"{end:.2g}"))(ends)
        turn = clock.blend(self._angles) + TURNED
        self.solid = Solid(take(bounds, nearest), take(names, nearest), turn, pose)
        self.seen = clock.blend(held) @ self.solid.matrix

    def _sides_seen(self, last_tilts: Array) -> Array:
        """The camera's own angles at each stage, (stages, 2). It rests while b is added."""
        journey, angles = self.journey, [np.array([0, ABOVE])]
        for i, stage in enumerate(journey.stages):
            (turn, tilt), rows = angles[-1], self._posed[i, : journey.context.near.sum() or None]
            if not stage.is_solid:
                angles.append(np.array([2 * np.pi * np.round(turn / 2 / np.pi), ABOVE]))
            elif i == journey.ending and self.up is not None:
                angles.append(_widest_view(rows, turn, last_tilts))
            elif stage.kind == "add":
                angles.append(angles[-1])
            else:
                angles.append(_widest_view(rows, turn + USUAL_ANGLES[0] * (tilt == ABOVE), TILTS))
        return np.array(angles[1:])

    def full_frame(self, aspect: float) -> Frame:
        """A frame on each stage's points, the last as they turn. It widens if they swing out."""
        journey, windows = self.journey, []
        for i, stage in enumerate(journey.stages):
            turns = np.linspace(0, 2 * np.pi, 24 if i == journey.ending and stage.is_solid else 1)
            views = rotation((self._angles[i] + pair(turns, 0)).T)[..., :2]
            window = around((self._posed[i] @ views).reshape(-1, 2), 0.005)
            half = np.diff(window)[::2] / 2 / reach(aspect)
            across = max(half[0], half.max() / (MOST_WIDENED if stage.is_solid else 1))
            windows.append([window.reshape(2, 2).mean(axis=1), [across, half.max()]])
        centre, unit = journey.clock.blend(np.array(windows))
        out = np.abs(self.seen[:, :2] - centre) / unit / reach(aspect) * journey.framed[:, None]
        return film_frame(aspect, centre, unit * np.maximum(1, np.max(out)))

    def film(self) -> Film:
        """The moves, and then a turn round any solid that leaves its cuts near edge on."""
        journey, tilt = self.journey, self._angles[self.journey.until, 1]
        steps = np.diff(self._posed @ rotation(self._angles.T), axis=0)
        travel = np.linalg.norm(steps, axis=2).mean(axis=1) / 1.5
        if not journey.stages[journey.until].is_solid:
            return journey.film(travel)
        film = journey.film(travel, 1 + ORBIT + LAST_REST)
        times = np.linspace(-film.seconds, 0, int(30 * film.seconds))
        share = eased(np.clip((times + LAST_REST) / ORBIT + 1, 0, 1), 0)
        stands = journey.until == journey.ending and self.up is not None
        to_edge_on = (np.round(tilt / ABOVE) * ABOVE - tilt) * stands
        # On the way round it tilts further, which shows the sheet and the cuts from another side.
        swing = np.sin(np.pi * share) ** 2 * (0.3 if tilt < ABOVE / 2 else -0.5)
        angles = pair(2 * np.pi * share, 0.85 * to_edge_on * share + swing)
        return replace(film, keys={**film.keys, TURNED: angles})


def _scores(journey: Journey, shot: Shot) -> Array | None:
    stage = journey.stages[journey.ending]
    chart = Chart(journey.context, stage.depth)
    is_cut = 1 < len(journey.context.classes) <= MOST_WALLED_CLASSES
    if not (chart.rest and is_cut and (stage.is_solid or chart.has_background)):
        return None
    places = shot.source(CORNERS)
    scores = chart.rest.scores(places) if stage.is_solid else chart.slice.scores(places[:, :2])
    corners = np.column_stack([CORNERS, np.ones(len(CORNERS))])
    planes = np.linalg.lstsq(corners, scores)[0]
    return planes.T if np.abs(corners @ planes - scores).max() <= 1e-6 * np.ptp(scores) else None


def _stance(scores: Array) -> tuple[Array, Array]:
    """The way in the cube that should point up, and the one tilt that then shows the gaps.

    One cut lies level, with the smaller part of the cube over it. Several stand upright, and
    are seen from above. Either way they stay edge on as the cube turns.
    """
    lead = scores[1] - scores[0]
    if len(scores) == 2 and lead[:3].any():
        return lead[:3] / np.linalg.norm(lead[:3]) * (-1 if lead[3] > 0 else 1), np.array([GLANCE])
    up = np.linalg.svd(scores[:, :3] - scores[:, :3].mean(axis=0))[2][-1]
    return up * (-1 if up[2] < 0 else 1), np.array([ABOVE - GLANCE])


def _widest_view(points: Array, turn: float, tilts: Array) -> Array:
    """A turn near this one, and a tilt, from which points, (points, 3), cover the most."""
    angles = np.array(list(product(TURNS + turn, tilts)))
    across = rotation(angles.T)[..., :2]
    spread = np.linalg.det(across.transpose(0, 2, 1) @ np.cov(points.T, bias=True) @ across)
    worth = np.sqrt(np.maximum(spread, 0) / max(spread.max(), 1e-12))
    return angles[np.argmax(worth - TURN_COST * np.abs(angles[:, 0] - turn))]


def standing(up: Array, share: Numeric = 1) -> Numeric:
    """That share of the least rotation, (3, 3), which makes the unit vector `up` point up."""
    level = np.hypot(up[0], up[1])
    x, y = up[:2] / level if level > 1e-9 else (1, 0)
    angle = share * np.arctan2(level, up[2])
    spin = np.array([[0, 0, x], [0, 0, y], [-x, -y, 0]])
    return np.eye(3) + np.sin(angle) * spin + (1 - np.cos(angle)) * (spin @ spin)
