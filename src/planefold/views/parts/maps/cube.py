"""A space of three dimensions as a cube that turns, with the next layer's neurons as planes."""

from itertools import combinations

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Mark, Panel, Paths, Text, default_value
from planefold.scene.panel import around
from planefold.scene.solid import Solid, angles
from planefold.scene.theme import ACCENT, MUTED
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import MOST_NAMED, colours, drawn_neurons, firing
from planefold.views.parts.rows import pointer
from planefold.views.parts.rows.dots import dots, hovering

MOST_WALLED_CLASSES = 6


def fits_cube(chart: Chart) -> bool:
    """Whether the space has three dimensions, and the reader asked for no plane through it."""
    context = chart.context
    flat = not chart.depth and (context.choices.plane or context.network.input_map)
    return len(chart.names) == 3 and not flat


def cube(chart: Chart, with_x: bool = False) -> Panel:
    context, depth = chart.context, chart.depth
    bounds = context.ranges
    if depth:
        span = context.network.layers[depth - 1].function.span
        bounds = around(context.values[depth], 0.03).reshape(3, 2)
        if np.ptp(bounds, axis=1).min() > 0.25 * (span[1] - span[0]):
            bounds = np.tile(np.array(span, float), (3, 1))
    solid = Solid(bounds, chart.names, angles())
    marks = [*_planes(chart, solid, with_x), solid.show(dots(context, chart.values))]
    if with_x:
        x = context.x_values[depth][0]
        floor = x * [1, 1, 0] + [0, 0, bounds[2, 0]]
        marks.append(Paths(solid.project(np.stack([x, floor]))[None], ACCENT, dash=2))
        marks += pointer.marker(solid.project(x), solid.frame)
    rows_at = solid.project(chart.values)
    ring, gestures = hovering(context, solid.frame, rows_at)
    if with_x:
        gestures += pointer.click(context, rows_at)
    return solid.panel([*marks, *ring], chart.title, gestures=gestures)


def _planes(chart: Chart, solid: Solid, fire: bool) -> list[Mark]:
    if not chart.rest:
        return []
    context, layer, first = chart.context, chart.depth + 1, chart.rest.layers[0]
    planes = np.vstack([first.weights, first.bias]).T
    neurons = drawn_neurons(context, layer)[:MOST_NAMED]
    if not len(neurons):
        return (
            _walls(solid, planes) if 1 < len(context.network.classes) <= MOST_WALLED_CLASSES else []
        )
    outlines = np.array([solid.cut(planes[i]) for i in neurons])
    seen = np.ptp(outlines, axis=1).any(axis=1) * 1.0
    colour = colours(context, layer, neurons)
    strength: Numeric = firing(context, layer, neurons) if fire else 0.25
    tint = 0.2 / len(neurons) ** 0.6
    sheets = Paths(
        outlines,
        colour,
        0.6 + 1.6 * strength,
        alpha=0.7 * seen,
        fill=colour,
        tint=tint,
        name="planes",
    )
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
        gaps = np.linalg.norm(
            (places[:, None] - default_value(solid.project(corners))) / [3, 1], axis=2
        )
        corners = np.vstack(
            [corners, outline[(gaps.min(axis=1, initial=0.2) * 99 + places[:, 1]).argmax()]]
        )
    marks: list[Mark] = [
        solid.show(sheets),
        solid.arrows(feet, feet + 0.3 * steps, colour, alpha=seen),
    ]
    if len(neurons) > 4:
        return marks
    return [
        *marks,
        Text(solid.project(corners), names, colour, 11, offset=(0, 9), bold=1, halo=1, alpha=seen),
    ]


def _walls(solid: Solid, scores: Array) -> list[Mark]:
    """Between each two classes, the plane where they tie for the lead."""
    pairs = combinations(range(len(scores)), 2)
    walls = [
        solid.cut(scores[a] - scores[b], scores[a] - np.delete(scores, [a, b], 0)) for a, b in pairs
    ]
    seen = np.ptp(walls, axis=1).any(axis=1) * 0.8
    return [
        solid.show(
            Paths(np.array(walls), MUTED, 1, alpha=seen, fill=MUTED, tint=0.22, name="walls")
        )
    ]
