"""A flat map of one of the network's spaces: the input, or the outputs of a layer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.slices import Plane, Slice
from planefold.network import Network
from planefold.numerals import percent
from planefold.scene import Frame, Mark, Panel, Part, Points, Text
from planefold.scene.compass import compass
from planefold.scene.panel import MARGINS, around
from planefold.scene.part import items_of, marks_of
from planefold.scene.shapes import crossing, pair
from planefold.scene.words import width
from planefold.views import wording
from planefold.views.dense_context import DenseContext
from planefold.views.naming import mixes
from planefold.views.parts.charts import rule
from planefold.views.parts.maps.background import FINE, PREVIEW, Background, background
from planefold.views.parts.maps.pulls import axis_names, feature_pulls
from planefold.views.parts.rows import pointer
from planefold.views.parts.rows.dots import hovering, keyed_dots


@final
@dataclass(frozen=True, eq=False)
class Chart:
    """The space after `depth` layers. With one dimension, height is the class or the target."""

    context: DenseContext
    depth: int = 0

    @property
    def names(self) -> tuple[str, ...]:
        return self.context.names[self.depth] if self.depth else self.context.embedding.names

    @cached_property
    def rest(self) -> Network | None:
        """The network from here on, if any of it is left."""
        network = self.context.network
        return network.after(self.depth) if self.depth < len(network.layers) else None

    @cached_property
    def values(self) -> Array:
        """The rows shown, in this space."""
        return self.reach(self.context.X)

    @cached_property
    def plane(self) -> Plane:
        plane = self.context.planes[self.depth] if self.depth else self.context.plane
        if self.depth and self.rest:
            return plane.measured(self.rest, self.context.values[self.depth])
        return plane

    @cached_property
    def xy(self) -> Array:
        return self.place(self.values)

    @cached_property
    def frame(self) -> Frame:
        context, window, room = self.context, self._window, 0.0
        if len(self.names) == 1 and (classes := context.classes):
            room = min(max(width(str(name), 11) for name in classes) + 10, 130)
            window = np.append(window[:2], [-0.6, len(classes) - 0.4])
        elif len(self.names) == 1:
            fitted = np.append(context.network.decide(context.typical), context.y[context.near])
            window = np.append(window[:2], around(fitted[:, None]))
        frame = Frame(window, margins=(max(room, MARGINS[0]), *MARGINS[1:]))
        return context.talk.filled(frame.equal() if self.plane.kind == "projection" else frame)

    @property
    def _window(self) -> Array:
        """A window on the rows, or on an activation's whole span if they use much of it."""
        if not self.depth:
            return self.context.window
        window = around(self.plane.project(self.context.values[self.depth]))
        low, high = self.context.network.layers[self.depth - 1].function.span
        used = np.diff(window)[::2][: len(self.names)].min() / (high - low)
        whole = len(self.names) <= 2 and used > 0.25
        return around(np.array([[low, low], [high, high]], float)) if whole else window

    def reach(self, x: Numeric, parameters: Numeric = None) -> Numeric:
        """Inputs, (rows, features), as they arrive in this space."""
        return self.context.network.trace(x, parameters)[self.depth - 1][1] if self.depth else x

    def place(self, values: Numeric) -> Numeric:
        """Where the rows shown are drawn, given their values in this space."""
        xy, y = self.plane.project(values), self.context.y
        if len(self.names) > 1:
            return xy
        scatter = np.random.default_rng(0).uniform(-0.27, 0.27, len(y))
        return pair(xy[:, 0], y + scatter if self.context.classes else y)

    @property
    def fits_cube(self) -> bool:
        """Whether the space has three dimensions, and the reader asked for no plane through it."""
        flat = not self.depth and (self.context.choices.plane or self.context.network.input_map)
        return len(self.names) == 3 and not flat

    @property
    def has_background(self) -> bool:
        asked_for = not self.depth and self.plane is not self.context.run.plane
        return self.rest is not None and (self.plane.is_true or asked_for)

    def background(self, side: int | None = None) -> Background:
        """The background from a grid of `side` points a side; by default, the finest."""
        if not self.has_background or not self.rest:
            return Background([], [], np.ones(len(self.context.network.classes), bool))
        context, finest = self.context, side is None and not self.context.preview
        side, window = side or (FINE if finest else PREVIEW), self.frame.window
        return background(context, self.rest, self.plane, window, side, exact=finest, follows=True)

    def crossings(self, sliced: Slice, neurons: Array, window: Array) -> list[Array]:
        """The ends of each of the next layer's lines; none where it misses the window."""
        assert sliced.first
        weights, bias = sliced.first
        ends, crosses = crossing(window, weights[:, neurons], bias[neurons])
        return [line[: 2 * int(seen)] for line, seen in zip(ends, crosses, strict=True)]

    @cached_property
    def slice(self) -> Slice:
        """The rest of the network on this chart's plane."""
        assert self.rest
        return Slice(self.rest, self.plane)

    @cached_property
    def labels(self) -> tuple[str, str]:
        network, names = self.context.network, self.names
        if len(names) == 1 and network.classes:
            return names[0] if self.rest else f"output for {names[0]}", ""
        if len(names) == 1:
            label = self.context.names[-1][0]
            return (names[0], label) if self.rest else (f"predicted {label}", f"true {label}")
        if self.plane.axes:
            return names[self.plane.axes[0]], names[self.plane.axes[1]]
        if self.depth:
            return mixes(len(names), "neuron")
        return axis_names(self.context)

    @property
    def short_labels(self) -> tuple[str, str]:
        return self.labels if self.plane.axes else ("first mix", "second mix")

    @property
    def note(self) -> str:
        """How much a slice or projection keeps."""
        context, plane = self.context, self.plane
        if self.depth:
            is_slice = self.has_background and plane.kind != "whole"
            kept = wording.projection_note(plane, context.values[self.depth], brief=is_slice)
            return f"{kept}; agreement {percent(plane.agreement)}" if is_slice else kept
        true = f" that {wording.agreement(context, plane.agreement)}" if len(context.X) else ""
        return "" if plane.kind == "whole" else f"A slice{true}"

    @property
    def title(self) -> str:
        network = self.context.network
        return f"After {wording.layer_name(network, self.depth)}" if self.depth else "The input"

    @property
    def notes(self) -> Part:
        """What the input's plane is, and how far to trust it."""
        context = self.context
        return not self.depth and [wording.plane_note(context), wording.crowding_note(context)]

    def panel(
        self,
        under: Part = (),
        over: Part = (),
        *,
        with_x: bool = False,
        rows: Part = None,
        **changes: Any,
    ) -> Panel:
        """The rows between other parts. The rows' keys lead, and words are lifted above them."""
        context, frame = self.context, changes.pop("frame", self.frame)
        rows = rows or [keyed_dots(context, self.xy), self.notes]
        under = list(items_of([under, self._compass[0]]))
        xy = next(mark.xy for mark in marks_of(rows) if isinstance(mark, Points))
        drawn: Part = [
            [item for item in items_of(rows) if not isinstance(item, Mark)],
            [item for item in under if not isinstance(item, Text)],
            marks_of(rows),
            over,
            [item for item in under if isinstance(item, Text)],
            with_x and self._x_part(),
            hovering(context, frame, xy),
        ]
        classes = context.classes if len(self.names) == 1 else ()
        strips = (np.arange(len(classes)), list(map(str, classes))) if classes else None
        own: dict[str, Any] = {"title": self.title, "labels": self.labels, "note": self.note}
        return Panel(frame, drawn, ticks=(None, strips), **own | changes)

    @cached_property
    def x_place(self) -> Numeric:
        """Where X is drawn, (2,)."""
        return self.place_of(self.context.x)

    def place_of(self, row: Numeric) -> Numeric:
        """Where a row with no label, (features,), is drawn, (2,)."""
        context, network = self.context, self.context.network
        trace = context.x_trace if row is context.x else network.trace(row[None])
        at = self.plane.project(trace[self.depth - 1][1][0] if self.depth else row)
        if len(self.names) > 1:
            return at
        between = len(network.classes) // 2 - 0.5
        return pair(at[0], between if network.classes else trace[-1][1][0, 0])

    def _x_part(self) -> Part:
        """X, with a drag on the input's plane, and a click on a row where a drag is not enough."""
        context, at = self.context, self.x_place
        is_plain = not self.depth and self.plane.kind == "whole" and context.held is None
        return [
            len(self.names) == 1 and rule(self.frame, x=at[0]),
            pointer.marker(at, self.frame),
            not self.depth and pointer.drag(context, at),
            not is_plain and pointer.click(context, self.xy),
        ]

    @property
    def taken(self) -> list[Array]:
        """The boxes of the labels so far, which later ones keep clear of and add to."""
        return self._compass[1]

    @cached_property
    def _compass(self) -> tuple[list[Mark], list[Array]]:
        """On a slanted plane, the way that each feature moves a row; and the room that takes."""
        taken: list[Array] = []
        if self.depth or self.plane.axes:
            return [], taken
        avoid = self.xy
        if self.has_background and self.slice.first:
            ends = self.crossings(self.slice, self.context.prominent(1, 6), self.frame.window)
            on_lines = [np.linspace(line[0], line[1], 30) for line in ends if len(line)]
            avoid = np.concatenate([avoid, *on_lines])
        return compass(self.frame, *feature_pulls(self.context), avoid, taken), taken
