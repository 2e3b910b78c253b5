"""A space of three dimensions as a cube that turns, with the next layer's neurons as planes."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.polygons import clipped
from planefold.scene import Panel, Part, Paths, Text, default_value, take
from planefold.scene.panel import around
from planefold.scene.solid import CORNERS, EDGES, Solid, angles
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
# Seen this way, no plane that a reader will meet is quite edge on.
ASKEW = np.array([[1, 0], [0, 1], [np.e, np.pi]])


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
    neurons = drawn_neurons(context, layer, MOST_NAMED)
    if not len(neurons):
        if not 1 < len(context.classes) <= MOST_WALLED_CLASSES:
            return []
        ties = walls(solid.bounds, first.weights, first.bias)
        look = {"alpha": 0.8 * np.ptp(ties, axis=1).any(axis=1), "fill": MUTED, "tint": 0.22}
        return solid.show(Paths(ties, MUTED, 1, name="walls", **look))
    cuts = [section(solid.bounds, first.weights[:, i], first.bias[i]) for i in neurons]
    outlines, feet, ways = map(np.array, zip(*cuts, strict=True))
    seen = np.ptp(outlines, axis=1).any(axis=1) * 1.0
    colour = colours(context, layer, neurons)
    strength: Numeric = firing(context, layer, neurons) if fire else 0.25
    look = {"alpha": 0.7 * seen, "fill": colour, "tint": 0.2 / len(neurons) ** 0.6}
    sheets = Paths(outlines, colour, 0.6 + 1.6 * strength, name="planes", **look)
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
        solid.arrows(feet, feet + 0.3 * ways, colour, alpha=seen),
        len(neurons) <= MOST_NAMED_PLANES and words,
        left_out(context, layer, MOST_NAMED),
    ]


def section(bounds: Array, normal: Numeric, offset: Numeric) -> tuple[Numeric, Numeric, Numeric]:
    """Where the plane `xyz @ normal + offset = 0`, which may be a formula, cuts a box, (3, 2).

    Gives the closed outline, (7, 3), which is one point if the plane misses, its middle, and a
    step of half the box towards the positive side.
    """
    centre, half = bounds.mean(axis=1), np.ptp(bounds, axis=1) / 2
    heights = np.sum((centre + half * CORNERS) * normal, axis=1) + offset
    first, last = (take(heights, ends) for ends in EDGES.T)
    meets = np.not_equal(first > 0, last > 0)
    share = np.where(meets, first / np.where(meets, first - last, 1), 0)[:, None]
    corners, count = CORNERS[EDGES[:, 0]] * (1 - share) + CORNERS[EDGES[:, 1]] * share, meets.sum()
    middle = np.sum(corners * meets[:, None], axis=0) / np.maximum(count, 1)
    x, y = ((corners - middle) @ ASKEW).T
    order = np.argsort(np.where(meets, np.arctan2(y, x), 2 * np.pi))
    outline = take(corners, take(order, np.where(np.arange(7) < count, np.arange(7), 0)))
    way = normal * half / np.sqrt(np.sum((normal * half) ** 2) + 1e-300)
    return centre + half * outline, centre + half * middle, half * way


def walls(bounds: Array, weights: Array, bias: Array) -> Array:
    """For each two classes, the outline in a box of where they tie for the lead, (pairs, 12, 3).

    Scores are `xyz @ weights + bias`. A wall outside the box is a point.
    """
    outlines = []
    for a, b in combinations(range(len(bias)), 2):
        leads, start = weights[:, a, None] - weights, bias[a] - bias
        wall = section(bounds, leads[:, b], start[b])[0]
        for rival in np.delete(np.arange(len(bias)), [a, b]):
            wall = clipped(wall, wall @ leads[:, rival] + start[rival])
        wall = wall if len(wall) else bounds.T[:1]
        outlines.append(np.concatenate([wall, wall[:1].repeat(12 - len(wall), axis=0)]))
    return np.array(outlines)


def relief(xyz: Array, colour: Callable[[Array], Array], tint: float) -> Paths:
    """A surface: a tile for each cell of a grid, (rows, columns, 3), in its height's `colour`."""
    corners = [xyz[:-1, :-1], xyz[:-1, 1:], xyz[1:, 1:], xyz[1:, :-1]]
    tiles = np.stack(corners, axis=2).reshape(-1, 4, 3)
    shade = colour(tiles[..., 2].mean(axis=1))
    return Paths(tiles, shade, 0.5, alpha=0.8, fill=shade, tint=tint, name="surface")
