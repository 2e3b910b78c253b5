"""What the flat pictures of `warp` and the solid one share."""

from collections.abc import Callable
from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Film, Frame, Key, Panel, Part, Points
from planefold.scene.theme import MUTED, NONE, class_colour
from planefold.views.dense.warp.mesh import NO_TILES, grid_lines, tiling
from planefold.views.dense.warp.stages import moves_of, stages
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.dots import hovering, legend
from planefold.views.wording import agreement, counted

NO_GRID = "No plane through the input is true to this network, so there is no grid to carry."
# The seconds for a move across half of the picture, and those of a film's last rest.
PACE, LAST_REST = 2.2, 2


@final
class Journey:
    """Each of `stages` holds the rows, then the vertices of `grid`, then the corners of `tiles`.

    It `is_solid` if a stage in the first `depth` layers has three dimensions. The output layer's
    cuts show at the stage `ending`, and a film ends at `until`. `framed` marks all the points but
    the rows that are far outliers.
    """

    def __init__(
        self, context: DenseContext, clock: StageClock, *, depth: int, ending: int, until: int
    ) -> None:
        self.context, self.clock, self.ending, self.until = context, clock, ending, until
        chart = Chart(context)
        widths = [len(context.names[d]) for _, d in moves_of(context.network) if d <= depth]
        self.is_solid = 3 in widths or chart.fits_cube
        self.grid = grid_lines(chart, None if self.is_solid else context.talk.full_frame)
        corners, self.tiles = tiling(chart, depth) if self.is_solid else NO_TILES
        places = np.vstack([self.grid.reshape(-1, 2), corners])
        self.stages = stages(chart, places, solid=self.is_solid)
        self.framed = np.append(context.near, np.ones(len(places), bool))

    def film(self, travel: Array, last_rest: float = LAST_REST) -> Film:
        """A film whose moves take time by their `travel`: the points' mean, in half-heights."""
        moving = PACE * np.sqrt(np.clip(travel[: self.until], 0.003, 1.3))
        return self.clock.paced(moving, np.concatenate([[1], 0.2 * moving[:-1], [last_rest]]))

    def panel(
        self,
        frame: Frame,
        parts: Part,
        rows: Numeric,
        see: Callable[[Array], Numeric],
        labels: tuple[Numeric, Numeric] = (None, None),
    ) -> Panel:
        """A panel of parts whose rows lie at `rows`. `see` places points of the last stage."""
        context, clock, plane = self.context, self.clock, self.context.plane
        true = f", which {agreement(context, plane.agreement)}" if len(context.X) else ""
        features = counted(len(context.network.features), "feature")
        sliced = plane.kind != "whole" and f"The grid is a slice through {features}{true}."
        parts = [
            len(context.X) > 0 and legend(context),
            [parts, self._targets(see), hovering(context, frame, rows)],
            sliced if len(self.grid) else NO_GRID,
        ]
        title = "" if context.talk.captions else clock.of_stage([s.title for s in self.stages])
        note = clock.of_stage([s.note for s in self.stages])
        return Panel(frame, parts, title, labels, note=note)

    def _targets(self, see: Callable[[Array], Numeric]) -> Part:
        """The point that each class is trained to reach, once the last move is made."""
        if (targets := self.context.network.targets) is None:
            return []
        xy = see(targets if self.stages[-1].is_solid else self.context.planes[-1].project(targets))
        colours, shown = class_colour(np.arange(len(targets))), self.clock.done(self.clock.moves)
        key = Key.point("a class's target", fill=NONE, stroke=MUTED, width=2, size=13)
        rings = Points(xy, NONE, 22, stroke=colours, width=2, alpha=shown, name="targets")
        return [rings, replace(key, when=shown > 0)]
