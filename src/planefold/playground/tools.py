"""What the reader has in hand: a tool for the large picture, a brush and a neuron."""

from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.options import real
from planefold.playground.lines import Grip, can_drag
from planefold.playground.painting import can_paint, paint
from planefold.playground.session import Session
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

# Each tool's label, and the group that hides it.
TOOLS = {
    "look": ("Look", ""),
    "paint": ("Paint points", "paint"),
    "line": ("Move a line", "weights"),
}
SPACING = 7  # The pixels between a stroke's points.


@final
class Tools:
    """`chosen` is a neuron's layer, from 1, and its place there.

    `brush` is a class's position, "new" for a new class, "rubber", or in regression a value.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.tool, self.brush, self.chosen = "look", "0", (1, 0)
        self.grip: Grip | None = None
        self._last_place: Array | None = None

    def follow(self) -> None:
        """Drop whatever no longer suits the session's data, network or hidden controls."""
        experiment = self.session.experiment
        layers, classes = experiment.network.layers, experiment.data.classes
        depth = min(self.chosen[0], len(layers))
        self.chosen = depth, min(self.chosen[1], layers[depth - 1].width - 1)
        is_usable = self.tool != "paint" or can_paint(experiment)
        if not (is_usable and self.session.shows(TOOLS[self.tool][1])):
            self.tool = "look"
        for_classes = ("new", "rubber", *map(str, range(len(classes))))
        if self.brush not in for_classes if classes else self.brush == "new":
            self.brush = "0"

    def take(self, tool: str) -> None:
        self.tool = tool
        if tool == "line" and self.chosen[0] > 1:
            self.chosen = 1, 0

    def set_weight(self, source: int | None, value: str) -> None:
        """Set the chosen neuron's weight from that source, or with None its bias."""
        network, (depth, place) = self.session.experiment.network, self.chosen
        parameters = network.parameters
        weights, bias = network.split(parameters)[depth - 1]
        (bias if source is None else weights[source])[place] = real("A weight", value)
        self.session.revise("the typed weight", lambda e: e.edit(parameters))

    def press(self, context: DenseContext, chart: Chart, place: Array) -> None:
        """The pointer is down at a place in the large picture."""
        last, network = self._last_place, context.network
        if self.tool == "paint":
            if last is None or np.hypot(*(place - last) / chart.frame.unit) >= SPACING:
                self._last_place = place
                paint(self.session, chart, self.brush, place)
                self.brush = str(len(network.classes)) if self.brush == "new" else self.brush
        elif self.tool == "line" and can_drag(chart, network, self.chosen[0]):
            self._last_place = place
            if last is None:
                self.grip = Grip.at(context, chart, place, chosen=self.chosen[1])
            if self.grip:
                self.chosen = 1, self.grip.neuron
                if (place != self.grip.start).any():
                    parameters = self.grip.pulled(chart, network, place)
                    self.session.revise("moving the line", lambda e: e.edit(parameters))

    def release(self) -> None:
        """A gesture is over, be it with the pointer or with any other control."""
        self.grip = self._last_place = None
        self.session.steps.in_gesture = False
