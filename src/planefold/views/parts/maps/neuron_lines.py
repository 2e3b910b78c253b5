"""Neurons as the lines, or curves, on which their sums are zero."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.contours import Grid
from planefold.geometry.slices import Slice
from planefold.network import Network
from planefold.scene import Frame, Panel, Part, Paths, default_value, take
from planefold.scene.shapes import (
    QUARTER_TURN,
    arrows,
    covered,
    label_width,
    labels,
    length,
    padded,
)
from planefold.scene.theme import ACCENT, INK, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

MOST_LINES, MOST_NAMED = 12, 8
ARROW = 13
# Shares of a line's length at which its arrows, and the choices for its name, may stand.
ARROWS_AT = np.array([0.08, 0.36, 0.64, 0.92])
SLIDES = np.array([0, 0.03, -0.03, 0.06, -0.06])
NAMES_AT = np.array([0.12, 0.88, 0.2, 0.8, 0.05, 0.95, 0.3, 0.7, 0.4, 0.6, 0.5])
# The neuron that stands out: its layer, from 1, and its place there.
Chosen = tuple[Numeric, Numeric] | None


def drawn_neurons(context: DenseContext, layer: int, most: int = MOST_LINES) -> Array:
    """The neurons of a layer whose lines mean something and are few enough to read.

    Adding the same to all of softmax's sums changes nothing, so a class has no line of its own.
    """
    network = context.network
    if layer == len(network.layers):
        last = network.layers[-1]
        if not network.classes or (last.width > 1 and last.activation in ("softmax", "identity")):
            return np.zeros(0, int)
    return context.prominent(layer, most)


def left_out(context: DenseContext, layer: int, most: int = MOST_LINES) -> Part:
    """A note, if only some of a layer's neurons are drawn."""
    count, drawn = context.network.sizes[layer], len(drawn_neurons(context, layer, most))
    return 0 < drawn < count and (
        f"Of layer {layer}'s {count} neurons, the {drawn} that matter most to the next are drawn."
    )


def colours(context: DenseContext, layer: int, neurons: Array) -> Array:
    """Each neuron's colour: its class's if it stands for one class, and otherwise ink."""
    return class_colour(neurons) if _are_classes(context, layer) else np.full(len(neurons), INK)


def _are_classes(context: DenseContext, layer: int) -> bool:
    network = context.network
    return layer == len(network.layers) and network.sizes[-1] > 1 and network.targets is None


def firing(context: DenseContext, layer: int, neurons: Array) -> Numeric:
    """How strongly each neuron answers X, from 0 to 1."""
    low, high = context.network.layers[layer - 1].function.span
    if not np.isfinite(high):
        low, high = 0, np.maximum(np.abs(context.values[layer][:, neurons]).max(axis=0), 1e-300)
    return np.clip((take(context.x_values[layer][0], neurons) - low) / (high - low), 0, 1)


def courses(chart: Chart, rest: Network, layer: int, neurons: Array, window: Array) -> list[Array]:
    """Each neuron's course across the window, with its positive side on the left."""
    sliced = Slice(rest, chart.plane)
    if layer == chart.depth + 1 and sliced.first:
        return chart.crossings(sliced, neurons, window)
    grid = Grid(window, 110)
    sums = sliced.trace(grid.points)[layer - chart.depth - 1][0]
    return [grid.curves(sums[:, i], [0])[0] for i in neurons]


def lines_panel(
    chart: Chart, layer: int | None, *, with_x: bool, areas: bool = True, chosen: Chosen = None
) -> Panel:
    """The chart with any `layer`'s lines, which take the place of the boundary among `areas`."""
    lines = _lines(chart, chart.rest, layer, chosen, fire=with_x) if layer and chart.rest else []
    drawn = chart.background() if areas else None
    return chart.panel([drawn.shade, lines or drawn.lines] if drawn else lines, with_x=with_x)


def _lines(chart: Chart, rest: Network, layer: int, chosen: Chosen, *, fire: bool) -> Part:
    """Named lines with arrows, which `fire` thickens for X."""
    context, frame = chart.context, chart.frame
    if not len(neurons := drawn_neurons(context, layer)):
        return []
    paths = courses(chart, rest, layer, neurons, frame.window)
    colour: Numeric = colours(context, layer, neurons)
    if chosen:
        colour = np.where((chosen[0] == layer) * (chosen[1] == neurons), ACCENT, colour)
    strength = firing(context, layer, neurons) if fire else np.full(len(neurons), 0.25)
    crowd = 1 if len(neurons) <= 4 else 0.65
    alpha = (0.65 + 0.25 * strength) * crowd
    shares = ARROWS_AT if len(neurons) <= 4 else ARROWS_AT[[0, 3]]
    feet, tips = np.concatenate([_arrows_on(chart, path, shares) for path in paths], axis=1)
    owner = np.arange(len(neurons)).repeat(len(shares))
    marks: Part = [
        left_out(context, layer),
        Paths(padded(paths), colour, (1.25 + 2 * strength) * crowd, alpha=alpha, name="lines"),
        arrows(frame, feet, tips, take(colour, owner), 5.5, alpha=alpha[owner], name="facing"),
    ]
    if len(neurons) > MOST_NAMED:
        return marks
    names = [context.names[layer][i] for i in neurons]
    # A name stands by its line, on the side where the neuron fires.
    halves = np.array([[label_width(name, 12.5) / 2 + 3, 11] for name in names])[:, None]
    places, facing = np.stack([_stations(frame, path, NAMES_AT) for path in paths], axis=1)
    places += facing * (np.abs(facing) * halves).sum(axis=2, keepdims=True) * frame.unit
    if _are_classes(context, layer):
        said = chart.slice.decide(np.nan_to_num(places).reshape(-1, 2)).reshape(len(neurons), -1)
        lost = said != neurons[:, None]
        places[lost & ~lost.all(axis=1, keepdims=True)] = np.nan
    x = default_value(chart.x_place)[None]
    on_lines = [_stations(frame, path, np.linspace(0, 1, 40))[0] for path in paths]
    avoid = np.concatenate([chart.xy, *on_lines, tips.repeat(5, axis=0), x.repeat(50, axis=0)])
    return [marks, labels(frame, places, names, avoid, chart.taken, colour=colour, bold=1)]


def _arrows_on(chart: Chart, path: Array, shares: Array) -> Array:
    """Feet and tips near these shares of a path, where the fewest rows would cover them."""
    unit = chart.frame.unit
    feet, facing = _stations(chart.frame, path, (shares[:, None] + SLIDES).ravel())
    tips = feet + facing * ARROW * unit
    crowds = covered((feet + 2 * tips) / 3, chart.xy[:600], 9 * unit)
    best = crowds.reshape(len(shares), -1).argmin(axis=1)
    return np.stack([feet, tips])[:, np.arange(len(shares)) * len(SLIDES) + best]


def _stations(frame: Frame, path: Array, shares: Array) -> tuple[Array, Array]:
    """Places along a path, and the direction on the screen of its left side at each."""
    steps = np.diff(path, axis=0) / frame.unit
    lengths = np.nan_to_num(length(steps)[:, 0])
    if lengths.sum() < 20:
        return np.full((len(shares), 2), np.nan), np.zeros((len(shares), 2))
    ends = lengths.cumsum()
    step = np.searchsorted(ends, shares * ends[-1])
    way = steps[step] / lengths[step, None]
    back = (ends[step] - shares * ends[-1])[:, None]
    return path[step + 1] - way * back * frame.unit, way @ QUARTER_TURN
