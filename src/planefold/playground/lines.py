"""The neurons' lines on the large picture, and how a hand moves one of the first layer's."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Slice
from planefold.network import Network
from planefold.scene import Part, Paths
from planefold.scene.shapes import QUARTER_TURN, arrows, crossing, length, padded
from planefold.scene.theme import ACCENT, INK
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import courses, drawn_neurons

REACH = 16  # How near counts as on a line, in pixels.
# The shares of a line's length at which its two handles stand.
HANDLES = np.array([[0.2], [0.8]])


def can_drag(chart: Chart, network: Network, depth: int) -> bool:
    """Whether a layer's lines are straight, and its weights can give them any course."""
    reading = chart.plane.embedding.reading(network)
    return depth == 1 and reading is not None and len(reading[0]) == len(chart.plane.origin)


def layer_lines(
    context: DenseContext, chart: Chart, depth: int, place: int
) -> tuple[Part, Array | None]:
    """A layer's lines, with that of the neuron at `place` picked out; and its handles, if any."""
    network, frame = context.network, chart.frame
    if not len(neurons := drawn_neurons(context, depth)):
        return [], None
    *others, own = courses(chart, network, depth, np.append(neurons, place), frame.window)
    lines = [
        Paths(padded(others), INK, 1, alpha=0.45, name="lines"),
        Paths(padded([own]), ACCENT, 2.6, name="chosen line"),
    ]
    if not (can_drag(chart, network, depth) and len(own)):
        return lines, None
    ends = _handles(chart, network)[place]
    middle, left = ends.mean(axis=0)[None], (ends[1:] - ends[:1]) / frame.unit @ QUARTER_TURN
    tip = middle + 20 * left / length(left) * frame.unit
    return [lines, arrows(frame, middle, tip, ACCENT, width=2)], ends


def _handles(chart: Chart, network: Network) -> Array:
    """Two places on each first-layer neuron's line, (neurons, 2, 2); NaN if it is out of sight."""
    first = Slice(network, chart.plane).first
    assert first
    ends, seen = crossing(chart.frame.window, *first)
    places = ends[:, :1] + HANDLES * (ends[:, 1:] - ends[:, :1])
    return np.where(seen[:, None, None], places, np.nan)


@final
@dataclass(frozen=True, eq=False)
class Grip:
    """A hold on a line, taken at `start`. `moved` marks the handles that follow the pointer."""

    neuron: int
    start: Array
    ends: Array
    moved: Array

    @staticmethod
    def at(context: DenseContext, chart: Chart, place: Array, *, chosen: int) -> "Grip | None":
        """A handle of the `chosen` neuron turns its line; elsewhere, any line that shows slides."""
        if not len(drawn := drawn_neurons(context, 1)):
            return None
        neurons = np.append(chosen, drawn)
        ends = _handles(chart, context.network)[neurons]
        apart = (ends - place) / chart.frame.unit
        on_handle = np.hypot(*apart[0].T) < REACH
        if on_handle.any() and len(chart.names) > 1:
            moved = np.arange(2) == on_handle.argmax()
            return Grip(chosen, ends[0][moved][0], ends[0], moved)
        along = apart[:, 1] - apart[:, 0]
        off = np.abs((apart[:, 0] * (along @ QUARTER_TURN)).sum(axis=1)) / np.hypot(*along.T)
        best = int(np.nan_to_num(off, nan=np.inf).argmin())
        grip = Grip(int(neurons[best]), place, ends[best], np.ones(2))
        return grip if off[best] < REACH else None

    def pulled(self, chart: Chart, network: Network, place: Array) -> Array:
        """Parameters that put the line through its handles, as steep as it was."""
        plane, unit, parameters = chart.plane, chart.frame.unit, network.parameters
        first, second = self.ends + self.moved[:, None] * (place - self.start)
        left = (second - first) / unit @ QUARTER_TURN
        if np.hypot(*left) < 1:
            return parameters
        weights, bias = network.split(parameters)[0]
        sliced, reading = Slice(network, plane), plane.embedding.reading(network)
        assert sliced.first and reading
        before, (axes, _, scale) = sliced.first[0][:, self.neuron], reading
        after = left / np.hypot(*left) * np.hypot(*(before * unit)) / unit
        weights[:, self.neuron] += (plane.projector @ (after - before))[axes] * scale
        bias[self.neuron] = -sliced.inputs(first[None])[0] @ weights[:, self.neuron]
        return parameters
