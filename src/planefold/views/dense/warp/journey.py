"""What the flat picture of `warp` and the solid one share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Frame, Key, Panel, Part, Points
from planefold.scene.theme import MUTED, NONE, class_colour
from planefold.views.dense.warp.stages import Stage
from planefold.views.dense_context import DenseContext
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.rows.dots import hovering, legend
from planefold.views.wording import agreement, counted

NO_GRID = "No plane through the input is true to this network, so there is no grid to carry."


@dataclass(frozen=True, eq=False)
class Journey:
    """Each of `stages` holds the rows, then `grid`, then any more places on the input's plane.

    The output layer's cuts show at the stage `ending`.
    """

    context: DenseContext
    stages: list[Stage]
    grid: Array
    clock: StageClock
    ending: int

    @cached_property
    def framed(self) -> Array:
        """Marks all the points but the rows that are far outliers."""
        places = len(self.stages[0].xy) - len(self.context.X)
        return np.append(self.context.near, np.ones(places, bool))

    def dressed(
        self,
        frame: Frame,
        parts: Part,
        rows: Numeric,
        see: Callable[[Array], Numeric],
        labels: tuple[Numeric, Numeric] = (None, None),
    ) -> Panel:
        """A panel of parts whose rows lie at `rows`. `see` places points of the last stage."""
        context, clock = self.context, self.clock
        around: Part = [
            len(context.X) > 0 and legend(context),
            parts,
            self._targets(see),
            hovering(context, frame, rows),
            self._grid_note,
        ]
        title = "" if context.talk.captions else clock.of_stage([s.title for s in self.stages])
        return Panel(
            frame, around, title, labels, note=clock.of_stage([s.note for s in self.stages])
        )

    @property
    def _grid_note(self) -> Part:
        context, plane = self.context, self.context.plane
        if not len(self.grid):
            return NO_GRID
        true = f", which {agreement(context, plane.agreement)}" if len(context.X) else ""
        features = counted(len(context.network.features), "feature")
        return plane.kind != "whole" and f"The grid is a slice through {features}{true}."

    def _targets(self, see: Callable[[Array], Numeric]) -> Part:
        """The point that each class is trained to reach, once the last move is made."""
        if (targets := self.context.network.targets) is None:
            return []
        xy = see(targets if self.stages[-1].is_solid else self.context.planes[-1].project(targets))
        colours, shown = class_colour(np.arange(len(targets))), self.clock.done(self.clock.moves)
        key = Key.point("a class's target", fill=NONE, stroke=MUTED, width=2, size=13)
        rings = Points(xy, NONE, 22, stroke=colours, width=2, alpha=shown, name="targets")
        return [rings, Key(key.label, key.mark, shown > 0)]
