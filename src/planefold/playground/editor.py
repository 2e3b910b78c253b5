"""Changing a session by hand: typing a weight, dragging a line and painting points."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.embedding import Embedding
from planefold.options import choice, real, whole
from planefold.playground import editing
from planefold.playground.session import Session
from planefold.playground.state import OwnSet, State
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import drawn_neurons

# Each tool, with the group that hides it.
TOOLS = {"look": "", "paint": "paint", "line": "weights"}
UNPAINTABLE = "Painting needs one or two columns of numbers, without gaps."


@final
class Editor:
    """`chosen` is a neuron's layer, from 1, and its place there.

    `brush` is a class's position, "new", "rubber", or in regression a value.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool, self.brush, self.chosen = "look", "0", (1, 0)
        self._grip: editing.Grip | None = None
        self._last_place: Array | None = None

    def follow(self) -> None:
        """Drop whatever no longer suits the session's data, network or hidden controls."""
        layers = self.session.experiment.network.layers
        depth = min(self.chosen[0], len(layers))
        self.chosen = depth, min(self.chosen[1], layers[depth - 1].width - 1)
        self.tool = self.tool if self.tool in self.tools else "look"
        try:
            self.set_brush(self.brush)
        except PlanefoldError:
            self.brush = "0"

    @property
    def tools(self) -> list[str]:
        """The tools that can be used now."""
        shown = [tool for tool, group in TOOLS.items() if group not in self.session.options["hide"]]
        return [tool for tool in shown if tool != "paint" or self.can_paint]

    @property
    def can_paint(self) -> bool:
        """Whether every place in the large picture is a row."""
        experiment = self.session.experiment
        numeric = not Embedding.of(experiment.network).flags
        few = len(experiment.data) <= editing.MOST_PAINTED
        return numeric and few and len(experiment.data.features) <= 2

    def choose(self, depth: object, place: object) -> None:
        layers = self.session.experiment.network.layers
        depth = whole("The layer", depth, 1, len(layers))
        self.chosen = depth, whole("The neuron", place, 0, layers[depth - 1].width - 1)

    def set_tool(self, value: object) -> None:
        self.tool = choice("tool", value, TOOLS)
        if value == "line" and self.chosen[0] > 1:
            self.choose(1, 0)

    def set_brush(self, value: object) -> None:
        if classes := self.session.experiment.data.classes:
            check_choice("brush", value, [*map(str, range(len(classes))), "new", "rubber"])
        elif value != "rubber":
            real("The value to paint", value, -1e100, 1e100)
        self.brush = str(value)

    def set_weight(self, source: object, value: object) -> None:
        """Set one weight of the chosen neuron, or with `source` "bias" its bias."""
        network, (depth, place) = self.session.experiment.network, self.chosen
        parameters, value = network.parameters, real("A weight", value)
        weights, bias = network.split(parameters)[depth - 1]
        if source == "bias":
            bias[place] = value
        else:
            weights[whole("The input", source, 0, len(weights) - 1), place] = value
        self.session.revise("the typed weight", lambda e: e.edit(parameters))

    def press(self, chart: Chart, place: Array) -> None:
        """The pointer is down at a place in the large picture."""
        last, network = self._last_place, self.session.experiment.network
        if self.tool == "paint":
            if last is None or np.hypot(*(place - last) / chart.frame.unit) >= editing.SPACING:
                self._last_place = place
                self._paint(chart, place)
        elif self.tool == "line" and editing.can_drag(chart, network) and self.chosen[0] == 1:
            self._last_place = place
            if last is None and len(neurons := drawn_neurons(self._context(), 1)):
                neurons = np.append(self.chosen[1], neurons)
                self._grip = editing.Grip.at(chart, network, place, neurons=neurons)
            if self._grip:
                self.chosen = 1, self._grip.neuron
                if (place != self._grip.start).any():
                    parameters = self._grip.pulled(chart, network, place)
                    self.session.revise("moving the line", lambda e: e.edit(parameters))

    def release(self) -> None:
        """A gesture is over, be it with the pointer or with any other control."""
        self._grip = self._last_place = None
        self.session.steps.in_gesture = False

    def clear(self, chart: Chart) -> None:
        self._paint(chart, None)

    def _context(self) -> DenseContext:
        return DenseContext.of(self.session.experiment.run)

    def _paint(self, chart: Chart, place: Array | None) -> None:
        """Use the brush at a place, or with None rub out everything."""
        if not self.can_paint:
            raise PlanefoldError(UNPAINTABLE)
        state, data = self.session.state, self.session.experiment.data
        is_painted = state.options["data"].startswith("painted")
        stubs = state.own[state.options["data"]].stubs if is_painted else None
        is_new_class = place is not None and self.brush == "new"
        brush = str(len(data.classes)) if is_new_class else self.brush
        data = editing.with_new_class(data) if is_new_class else data
        rows = data, state.experiment.trainer.held_out
        if place is None or brush == "rubber":
            rows = editing.rubbed(rows, chart, place)
            stubs = rows[0] if place is None else stubs
        else:
            rows = editing.painted(rows, chart.plane.lift(place), float(brush), height=place[1])
            rows = editing.less_stub(rows, stubs, int(brush)) if stubs and data.classes else rows
        data = replace(rows[0], name=data.name if is_painted else f"{data.name}, painted")
        own = OwnSet(data, bounds=chart.frame.window[: 2 * len(data.features)], stubs=stubs)
        name = state.options["data"] if is_painted else state.free_name("painted")
        what = "clearing the points" if place is None else "the painting"
        options, sets = state.options.changed({"data": name}), {**state.own, name: own}
        if is_new_class:
            options = options.for_other_classes()
            grown = state.experiment.with_class(data, rows[1], options.settings(data.schema))
            self.session.commit(what, State(options, grown, sets))
            self.brush = brush
        else:
            self.session.revise(
                what, lambda e: e.take_rows(data, rows[1]), options=options, own=sets
            )
