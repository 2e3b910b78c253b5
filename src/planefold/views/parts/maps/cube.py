"""A space of three dimensions as a cube that turns, with the next layer's neurons as planes."""

from itertools import combinations

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Panel, Part, Paths, Text, default_value
from planefold.scene.panel import around
from planefold.scene.solid import Solid, angles
from planefold.scene.theme import ACCENT, MUTED
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import (
    MOST_NAMED,
    colours,
    drawn_neurons,
    firing,
    left_out,
)
from planefold.views.parts.rows import pointer
from planefold.views.parts.rows.dots import dots, hovering, legend

# More walls between classes, or names of planes, than these would hide the rows.
MOST_WALLED_CLASSES, MOST_NAMED_PLANES = 6, 4


def fits_cube(chart: Chart) -> bool:
    """Whether the space has three dimensions, and the reader asked for no plane through it."""
    context = chart.context
    flat = not chart.depth and (context.choices.plane or context.network.input_map)
    return len(chart.names) == 3 and not flat


def cube(chart: Chart, *, with_x: bool = False) -> Panel:
    context, depth = chart.context, chart.depth
    bounds = context.ranges
    if depth:
        span = context.network.layers[depth - 1].function.span
        bounds = around(context.values[depth], 0.03).reshape(3, 2)
        if np.ptp(bounds, axis=1).min() > 0.25 * (span[1] - span[0]):
            bounds = np.tile(np.array(span, float), (3, 1))
    solid = Solid(bounds, chart.names, angles())
    rows_at = solid.project(chart.values)
    parts: Part = [
        legend(context),
        _planes(chart, solid, fire=with_x),
        solid.show(dots(context, chart.values)),
        with_x and _x_marks(context.x_values[depth][0], solid),
        hovering(context, solid.frame, rows_at),
        with_x and pointer.click(context, rows_at),
    ]
    return solid.panel(parts, chart.title)


def _x_marks(x: Numeric, solid: Solid) -> Part:
    """X, with a line down to the cube's floor."""
    floor = x * [1, 1, 0] + [0, 0, solid.bounds[2, 0]]
    drop = Paths(solid.project(np.stack([x, floor]))[None], ACCENT, dash=2)
    return [drop, pointer.marker(solid.project(x), solid.frame)]


def _planes(chart: Chart, solid: Solid, *, fire: bool) -> Part:
    if not chart.rest:
        return []
    context, layer, first = chart.context, chart.depth + 1, chart.rest.layers[0]
    planes = np.vstack([first.weights, first.bias]).T
    neurons = drawn_neurons(context, layer, MOST_NAMED)
    if not len(neurons):
        return 1 < len(context.classes) <= MOST_WALLED_CLASSES and _walls(solid, planes)
    outlines = np.array([solid.cut(planes[i]) for i in neurons])
    seen = np.ptp(outlines, axis=1).any(axis=1) * 1.0
    colour = colours(context, layer, neurons)
    strength: Numeric = firing(context, layer, neurons) if fire else 0.25
    look = {"alpha": 0.7 * seen, "fill": colour, "tint": 0.2 / len(neurons) ** 0.6}
    sheets = Paths(outlines, colour, 0.6 + 1.6 * strength, name="planes", **look)
    # An arrow from the middle of each plane shows the side that it faces.
    half = np.ptp(solid.bounds, axis=1) / 2
    normals = planes[neurons, :3] * half
    feet = np.array([np.unique(outline, axis=0).mean(axis=0) for outline in outlines])
    steps = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300) * half
    names = [context.names[layer][i] for i in neurons]
    # Each name goes on the corner of its plane that starts furthest from the other names.
    corners = np.zeros((0, 3))
    for outline in outlines:
        places = default_value(solid.project(outline))
        apart = (places[:, None] - default_value(solid.project(corners))) / [3, 1]
        clearance = np.linalg.norm(apart, axis=2).min(axis=1, initial=0.2)
        corners = np.vstack([corners, outline[(clearance * 99 + places[:, 1]).argmax()]])
    words = Text(
        solid.project(corners), names, colour, 11, offset=(0, 9), bold=1, halo=1, alpha=seen
    )
    return [
        solid.show(sheets),
        solid.arrows(feet, feet + 0.3 * steps, colour, alpha=seen),
        len(neurons) <= MOST_NAMED_PLANES and words,
        left_out(context, layer, MOST_NAMED),
    ]


def walls(solid: Solid, scores: Array) -> Array:
    """Between each two classes, the outline of the plane where they tie for the lead.

    `scores` has each class's as a plane, (classes, 4). A wall outside the box is a point.
    """
    pairs = combinations(range(len(scores)), 2)
    return np.array(
        [
            solid.cut(scores[a] - scores[b], scores[a] - np.delete(scores, [a, b], 0))
            for a, b in pairs
        ]
    )


def _walls(solid: Solid, scores: Array) -> Part:
    outlines = walls(solid, scores)
    seen = np.ptp(outlines, axis=1).any(axis=1) * 0.8
    return solid.show(Paths(outlines, MUTED, 1, alpha=seen, fill=MUTED, tint=0.22, name="walls"))
