"""A layer's neurons as a sheet of small heat maps over the input."""

import numpy as np

from planefold.arrays import Array
from planefold.scene import Frame, Image, Key, Panel, Part, Paths, Points, Text
from planefold.scene.panel import SQUARE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import FAINT, INK, signed
from planefold.scene.words import shorten
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import keyed_dots
from planefold.views.wording import layer_name, sentence, units_note

MOST_TILES, SIDE = 16, 44
# Up to this many tiles are large enough to carry the rows as well.
ROOMY = 9
DEEPEST = 0.75


def heat_sheet(chart: Chart, depth: int) -> Panel:
    """A tile for each neuron. Where no plane is true, it holds the rows, coloured by output."""
    context, network = chart.context, chart.context.network
    units = context.prominent(depth, MOST_TILES)
    across = int(np.ceil(np.sqrt(len(units))))
    pitch = pair(404 / across, 387 / across)
    size, places = pitch - [8, 19], np.arange(len(units))
    lows = pair(8 + places % across * pitch[0], 389 - (1 + places // across) * pitch[1])
    shares = (chart.xy - chart.frame.low) / chart.frame.span
    inside = (np.abs(shares - 0.5) <= 0.5).all(axis=1)
    rows = lows[:, None] + np.where(inside[:, None], shares, np.nan) * size
    marks: list[Part] = []
    if chart.has_background:
        steps = (np.arange(SIDE) + 0.5) / SIDE
        points = chart.frame.low + chart.frame.span * pair(steps, steps[:, None]).reshape(-1, 2)
        heat = _shares(chart.slice.trace(points)[depth - 1][1][:, units])
        for low, values, unit in zip(lows, heat, units, strict=True):
            colours = signed(DEEPEST * values).reshape(SIDE, SIDE)
            marks.append(Image(colours, pair(low, low + size).ravel(), name=f"heat {unit + 1}"))
        if network.sizes[depth] <= ROOMY:
            marks += [keyed_dots(context, xy, size=min(6, 9 / across)) for xy in rows]
    else:
        heat = _shares(network.trace(context.X)[depth - 1][1][:, units])
        xy, colours = rows.reshape(-1, 2), signed(heat).ravel()
        marks.append(Points(xy, colours, 3.4, stroke=FAINT, width=0.3, name="outputs"))
    names = [shorten(context.names[depth][unit], size[0], 11) for unit in units]
    marks += [
        Paths(lows[:, None] + UNIT_SQUARE * size, FAINT),
        Text(lows + size * [0, 1], names, INK, 11, align=0, offset=(0, 8)),
        network.layers[depth - 1].function.span[0] < 0
        and Key.area("negative output", signed(-DEEPEST)),
        Key.area("positive output", signed(DEEPEST)),
        chart.notes,
        "In every tile, across is {} and up is {}.".format(*chart.labels),
        "Each tile's colours are scaled to its own largest output.",
    ]
    note = units_note(len(units), network.sizes[depth])
    return Panel(Frame.pixels(SQUARE), marks, sentence(layer_name(network, depth)), note=note)


def _shares(outputs: Array) -> Array:
    """(neurons, places), each as a share of that neuron's largest."""
    return (outputs / np.maximum(np.abs(outputs).max(axis=0), 1e-300)).T
