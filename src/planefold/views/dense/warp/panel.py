"""The picture in `warp`: on numbered axes, or from edge to edge of a film."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.slices import Plane, Slice
from planefold.network import Layer, Network
from planefold.scene import Mark, Panel, Part, Paths, Points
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
        marks: Part = [
            self._cuts(camera, 1),
            Paths(zero, FAINT, alpha=self._uncut, name="zero"),
            Paths(xy[rows:].reshape(self.grid.shape), MUTED, **weight, name="grid"),
            dots(context, xy[:rows]),
            *self._targets(),
            hovering(context, frame, xy[:rows]),
        ]
        x, y = (clock.of_stage([shorten(s.labels[a], 340, 12) for s in stages]) for a in (0, 1))
        return camera, Panel(frame, marks, labels=(x, y), note=self._note)

    def full_frame(self, aspect: float) -> tuple[Camera, Panel]:
        context, rows, uv = self.context, len(self.context.X), self.grid.reshape(-1, 2)
        inside = ((uv >= context.window[::2]) & (uv <= context.window[1::2])).all(axis=1)
        subject = np.append(context.near, np.zeros_like(inside) if rows else inside)
        # The grid runs off the frame, except where an activation gathers the plane into a box.
        framed = [self._all if self._is_boxed(stage) else subject for stage in self.stages]
        camera, frame = film_camera(self.stages, framed, self.clock.place, aspect=aspect)
        xy = camera.points
        marks: Part = [
            self._cuts(camera, aspect, as_seen=True),
            rulings(camera, self._uncut),
            Paths(xy[rows:].reshape(self.grid.shape), ACCENT, width=1.3, alpha=0.85, name="grid"),
            dots(context, xy[:rows], size=1.3 * dot_size(context)),
            *self._targets(camera.shots[-1].see),
            hovering(context, frame, xy[:rows]),
        ]
        return camera, Panel(frame, marks, note=self._note)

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

    @cached_property
    def _deciders(self) -> dict[int, tuple[Network, Plane]]:
        """The stages at which straight cuts part the classes: what decides there, and where."""
        network, chart = self.context.network, Chart(self.context, self.stages[self.ending].depth)
        found = {}
        if network.classes and chart.rest and chart.has_background:
            found[self.ending] = chart.rest, chart.plane
        if network.targets is not None and network.sizes[-1] == 2:
            nearest = Network(
                [Layer(np.eye(2), np.zeros(2))], classes=network.classes, targets=network.targets
            )
            found[self.clock.moves] = nearest, self.context.planes[-1]
        return found

    @property
    def _uncut(self) -> Numeric:
        """The axes fade as the cuts appear, lest they be taken for one."""
        return 1 - sum(self.clock.nearness(stage) for stage in self._deciders)

    def _cuts(self, camera: Camera, aspect: float, *, as_seen: bool = False) -> Part:
        """The classes' areas and straight borders, which appear as the points come to rest."""
        marks: list[Mark] = []
        for stage, (network, plane) in self._deciders.items():
            shot = camera.shots[stage]
            window = window_seen(shot, aspect)
            areas = background(
                self.context, network, plane, window, COARSE, exact=True, graded=False
            )
            areas = areas.at(self.context.state.threshold, Slice(network, plane), window)
            borders = [replace(line, width=1.8) for line in areas.lines]
            for strength, own in ((0.55, areas.shade), (2, borders)):
                for mark in own:
                    seen = (
                        replace(mark, xy=shot.see(mark.xy))
                        if as_seen and isinstance(mark, Paths)
                        else mark
                    )
                    marks.append(
                        replace(seen, alpha=mark.alpha * strength * self.clock.nearness(stage))
                    )
        return marks
