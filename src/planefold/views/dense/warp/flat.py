"""The flat picture of `warp`: on numbered axes, or from edge to edge of a film."""

from dataclasses import replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.slices import Plane, Slice
from planefold.network import Layer, Network
from planefold.scene import Mark, Panel, Part, Paths
from planefold.scene.shapes import QUARTER_TURN, segments
from planefold.scene.theme import ACCENT, FAINT, MUTED
from planefold.scene.words import shorten
from planefold.views.dense.warp.camera import Camera, free_shots, upright_shots
from planefold.views.dense.warp.grid_lines import LINES
from planefold.views.dense.warp.journey import Journey
from planefold.views.dense.warp.stages import Stage
from planefold.views.parts.charts import rule
from planefold.views.parts.maps.background import COARSE, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import dot_size, dots
from planefold.views.talk import film_frame, reach

# In full frame, how many faint lines there are on each side of the middle.
RULINGS = 12


@final
class Flat(Journey):
    @cached_property
    def _camera(self) -> Camera:
        context, stages, uv = self.context, self.stages, self.grid.reshape(-1, 2)
        if not (aspect := context.talk.full_frame):
            return Camera(stages, upright_shots(stages, self.framed), self.framed, self.clock)
        inside = ((uv >= context.window[::2]) & (uv <= context.window[1::2])).all(axis=1)
        subject = np.append(context.near, inside & (not len(context.X)))
        # The grid runs off the frame, except where an activation gathers the plane into a box.
        framed = [self.framed if self._is_boxed(stage) else subject for stage in stages]
        shots = free_shots(stages, framed, reach(aspect) / 1.02)
        return Camera(stages, shots, framed[0], self.clock, reach(aspect))

    def _is_boxed(self, stage: Stage) -> bool:
        layers = self.context.network.layers
        return stage.kind == "activate" and np.isfinite(layers[stage.depth - 1].function.span[1])

    @property
    def travel(self) -> Array:
        return self._camera.travel

    def panel(self) -> Panel:
        context, camera, rows = self.context, self._camera, len(self.context.X)
        # The axes fade as the cuts appear, lest they be taken for one.
        uncut = 1 - sum(self.clock.nearness(stage) for stage in self._deciders)
        if aspect := context.talk.full_frame:
            frame, xy = film_frame(aspect, np.zeros(2), camera.backing * np.ones(2)), camera.points
            parts: Part = [
                [self._cuts(), _rulings(camera, uncut)],
                Paths(xy[rows:].reshape(self.grid.shape), ACCENT, 1.3, alpha=0.85, name="grid"),
                dots(context, xy[:rows], size=1.3 * dot_size(context)),
            ]
            return self.dressed(frame, parts, xy[:rows], camera.shots[-1].see)
        frame, xy = camera.upright()
        # The grid's border is stronger, so that the eye can follow a turn.
        strong = np.arange(len(self.grid)) % LINES % (LINES - 1) == 0
        weight = {"width": np.where(strong, 1.1, 0.6), "alpha": np.where(strong, 0.75, 0.45)}
        parts = [
            self._cuts(),
            [rule(frame, FAINT, 1, alpha=uncut, name="zero", **{axis: 0}) for axis in "xy"],
            Paths(xy[rows:].reshape(self.grid.shape), MUTED, **weight, name="grid"),
            dots(context, xy[:rows]),
        ]
        names = [[shorten(label, 340, 12) for label in stage.labels] for stage in self.stages]
        x, y = (self.clock.of_stage(axis) for axis in zip(*names, strict=True))
        return self.dressed(frame, parts, xy[:rows], np.asarray, (x, y))

    @cached_property
    def _deciders(self) -> dict[int, tuple[Network, Plane]]:
        """The stages at which straight cuts part the classes: what decides there, and where."""
        network, chart = self.context.network, Chart(self.context, self.stages[self.ending].depth)
        found = {}
        if network.classes and chart.rest and chart.has_background:
            found[self.ending] = chart.rest, chart.plane
        if network.targets is not None and network.sizes[-1] == 2:
            layers = [Layer(np.eye(2), np.zeros(2))]
            nearest = Network(layers, classes=network.classes, targets=network.targets)
            found[self.clock.moves] = nearest, self.context.planes[-1]
        return found

    def _cuts(self) -> Part:
        """The classes' areas and straight borders, which appear as the points come to rest."""
        context, aspect, marks = self.context, self.context.talk.full_frame, list[Mark]()
        for stage, (network, plane) in self._deciders.items():
            shot, shown = self._camera.shots[stage], self.clock.nearness(stage)
            half = 2 * max(aspect or 1, 1) * np.abs(np.linalg.inv(shot.lens)).sum(axis=0)
            window = np.stack([shot.centre - half, shot.centre + half], axis=1).reshape(-1)
            areas = background(context, network, plane, window, COARSE, exact=True, graded=False)
            areas = areas.at(context.state.threshold, Slice(network, plane), window)
            own = [replace(mark, alpha=0.55 * mark.alpha * shown) for mark in areas.shade]
            own += [replace(line, width=1.8, alpha=2 * line.alpha * shown) for line in areas.lines]
            marks += [
                replace(m, xy=shot.see(m.xy)) if aspect and isinstance(m, Paths) else m for m in own
            ]
        return marks


def _rulings(camera: Camera, shown: Numeric) -> list[Paths]:
    """The space's own axes and square grid, which show how the camera zooms and stretches it."""
    lens, marks = camera.lens, []
    shown = shown * np.clip(
        camera.clock.place, 0, 1
    )  # At the start the bright grid is the space's own.
    area = lens[0, 0] * lens[1, 1] - lens[0, 1] * lens[1, 0]
    for axis in (0, 1):
        length = np.hypot(lens[1 - axis, 0], lens[1 - axis, 1])
        along = lens[1 - axis] / length
        normal = along @ QUARTER_TURN
        # Lines are a power of two apart, and every other one fades out as they crowd together.
        unit = np.abs(area) / length
        level = np.log(0.4 / unit) / np.log(2)
        gap, zero = unit * 2 ** np.ceil(level), np.sum(camera.zero * normal)
        numbers = np.arange(-RULINGS, RULINGS + 1) - np.floor(zero / gap)
        middles = (zero + numbers * gap)[:, None] * normal
        is_odd = numbers - 2 * np.floor(numbers / 2)
        fading = 1 - is_odd * (1 + level - np.ceil(level))
        marks.append(
            Paths(
                segments(middles - 8 * along, middles + 8 * along),
                FAINT,
                width=np.where(numbers == 0, 1.3, 0.8),
                alpha=np.where(numbers == 0, 1, 0.4 * fading) * shown,
                name="rulings",
            )
        )
    return marks
