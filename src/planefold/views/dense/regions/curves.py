"""A network of one feature, as curves over that feature."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Slice
from planefold.numerals import amount
from planefold.scene import Panel, Part
from planefold.scene.shapes import labels, pair
from planefold.scene.theme import MUTED, class_colour, ramp
from planefold.views.parts.charts import frame_around, line_chart, rule
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import MOST_NAMED
from planefold.views.wording import joined, units_note

# The places along a curve, of its 400, at which its name may stand, the best first.
NAMES_AT = [340, 60, 200, 270, 130]


def curve_panels(chart: Chart) -> list[Panel]:
    """The first hidden neurons and the outputs, with the places where the class changes."""
    context, network = chart.context, chart.context.network
    x = np.linspace(chart.frame.window[0], chart.frame.window[1], 400)
    steps, cuts = chart.slice.trace(pair(x, 0)), _cut_points(chart.slice, x)
    said = joined([amount(cut, 4) for cut in cuts])

    def panel(depth: int, title: str) -> Panel:
        units = context.prominent(depth, MOST_NAMED)
        heights = steps[depth - 1][1][:, units].T
        # A bounded activation keeps its whole span, so that a flat curve looks flat.
        span = network.layers[depth - 1].function.span
        frame = frame_around(x, span if np.isfinite(span).all() else heights, 0.1)
        colour = ramp(np.linspace(0.2, 0.8, len(units)))
        if depth == len(steps) and network.targets is None:
            colour = class_colour(units + (network.sizes[-1] == 1))
        curves, names = pair(x, heights), [context.names[depth][i] for i in units]
        places = curves[:, NAMES_AT * 2] + frame.unit * np.repeat([[0, 12], [0, -12]], 5, 0)
        parts: Part = [
            rule(frame, MUTED, 1, x=cuts, dash=3, name="cuts"),
            line_chart(x, heights, colour, 2, name="curves"),
            labels(frame, places, names, curves[:, ::4].reshape(-1, 2), [], colour=colour, bold=1),
            said and f"The predicted class changes at {said}.",
        ]
        note = units_note(len(units), network.sizes[depth])
        return Panel(frame, parts, title, (chart.names[0], "output"), note=note)

    panels = [panel(1, "Layer 1's neurons")] if len(steps) > 1 else []
    return [*panels, panel(len(steps), "The network's output")] if network.classes else panels


def _cut_points(sliced: Slice, x: Array) -> Array:
    if not sliced.network.classes:
        return np.zeros(0)

    def decide(x: Array) -> Array:
        return sliced.decide(pair(x, 0))

    before = np.flatnonzero(np.diff(decide(x)))
    low, high = x[before], x[before + 1]
    for _ in range(24):
        middle = (low + high) / 2
        same = decide(middle) == decide(low)
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    return high
