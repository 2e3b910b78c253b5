"""The picture in `warp`: on numbered axes, or from edge to edge of a film."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Image, Mark, Panel, Paths, Points
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, FAINT, MUTED, NONE, class_colour
from planefold.scene.words import shorten
from planefold.views.dense.warp.camera import Camera, upright_shots
from planefold.views.dense.warp.full_frame import film_camera, rulings, window_seen
from planefold.views.dense.warp.grid_lines import LINES
from planefold.views.dense.warp.stages import Stage
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.background import COARSE, background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.dots import dot_size, dots, hovering


@final
@dataclass(frozen=True, eq=False)
class WarpPanel:
    """Each of `stages` holds the rows and then `grid`. The classes' areas show at `ending`."""

    context: DenseContext
    stages: Sequence[Stage]
    _: KW_ONLY
    grid: Array
    clock: StageClock
    ending: int

    def with_axes(self) -> tuple[Camera, Panel]:
        context, stages, clock, rows = self.context, self.stages, self.clock, len(self.context.X)
        camera = Camera(stages, upright_shots(stages, self._all), self._all, clock.place)
        frame, xy = camera.upright()
        ends = frame.window.reshape(2, 2)
        zero = segments(*(np.stack([pair(ends[0, i], 0), pair(0, ends[1, i])]) for i in (0, 1)))
        # The grid's border is stronger, so that the eye can follow a turn.
        strong = np.arange(len(self.grid)) % LINES % (LINES - 1) == 0
        weight = {"width": np.where(strong, 1.1, 0.6), "alpha": np.where(strong, 0.75, 0.45)}
        ring, gestures = hovering(context, frame, xy[:rows])
        marks = [
            *self._areas(window_seen(camera.shots[self.ending], 1)),
            Paths(zero, FAINT, name="zero"),
            Paths(xy[rows:].reshape(self.grid.shape), MUTED, **weight, name="grid"),
            dots(context, xy[:rows]),
            *self._targets(),
            *ring,
        ]
        x, y = (clock.of_stage([shorten(s.labels[a], 340, 12) for s in stages]) for a in (0, 1))
        return camera, Panel(frame, marks, labels=(x, y), note=self._note, gestures=gestures)

    def full_frame(self, aspect: float) -> tuple[Camera, Panel]:
        context, rows, uv = self.context, len(self.context.X), self.grid.reshape(-1, 2)
        inside = ((uv >= context.window[::2]) & (uv <= context.window[1::2])).all(axis=1)
        subject = np.append(context.near, np.zeros_like(inside) if rows else inside)
        # The grid runs off the frame, except where an activation gathers the plane into a box.
        framed = [self._all if self._is_boxed(stage) else subject for stage in self.stages]
        camera, frame = film_camera(self.stages, framed, self.clock.place, aspect=aspect)
        xy, shot = camera.points, camera.shots[self.ending]
        ring, gestures = hovering(context, frame, xy[:rows])
        marks = [
            *self._areas(window_seen(shot, aspect), shot.see),
            *rulings(camera),
            Paths(xy[rows:].reshape(self.grid.shape), ACCENT, width=1.3, alpha=0.85, name="grid"),
            dots(context, xy[:rows], size=1.3 * dot_size(context)),
            *self._targets(camera.shots[-1].see),
            *ring,
        ]
        return camera, Panel(frame, marks, note=self._note, gestures=gestures, fills=True)

    @property
    def _all(self) -> Array:
        """Marks the whole grid, and the rows that are not far outliers."""
        return np.append(self.context.near, np.ones(self.grid[..., 0].size, bool))

    @property
    def _note(self) -> Numeric:
        return self.clock.of_stage([stage.note for stage in self.stages])

    def _is_boxed(self, stage: Stage) -> bool:
        layers = self.context.network.layers
        return stage.kind == "activate" and np.isfinite(layers[stage.depth - 1].function.span[1])

    def _targets(self, see: Callable[[Array], Array] = np.asarray) -> list[Mark]:
        """The point that each class is trained to reach, once the last move is made."""
        targets, last = self.context.network.targets, len(self.stages) - 1
        if targets is None:
            return []
        xy, shown = see(self.context.planes[-1].project(targets)), self.clock.done(last)
        colours = class_colour(np.arange(len(targets)))
        return [Points(xy, NONE, 22, stroke=colours, width=2, alpha=shown, name="targets")]

    def _areas(self, window: Array, see: Callable[[Array], Array] = np.asarray) -> list[Mark]:
        """The output layer's straight cuts, which appear as the points come to rest."""
        chart = Chart(self.context, self.stages[self.ending].depth)
        if not (self.context.classes and chart.rest and chart.has_background):
            return []
        areas = background(
            self.context, chart.rest, chart.plane, window, COARSE, exact=True, graded=False
        )
        areas = areas.at(self.context.state.threshold, chart.slice, window)
        shown = np.clip(1 - 8 * np.abs(self.clock.control - self.ending), 0, 1)
        strength = [0.55] * len(areas.shade) + [2] * len(areas.lines)
        marks: Any = [*areas.shade, *areas.lines]
        each = zip(marks, strength, strict=True)
        faded = (replace(mark, alpha=mark.alpha * k * shown) for mark, k in each)
        return [m if isinstance(m, Image) else replace(m, xy=see(m.xy)) for m in faded]
