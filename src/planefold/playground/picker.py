"""The tile diagram of a session's network, in which a neuron can be chosen."""

from itertools import pairwise
from math import ceil
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.contours import Grid
from planefold.geometry.embedding import is_curved
from planefold.geometry.slices import Slice
from planefold.geometry.statistics import standardiser
from planefold.scene import Frame, Nearest, Panel, Part, Paths, Points, Text, control, join, take
from planefold.scene.numerals import compact
from planefold.scene.panel import Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.wiring.inputs import Inputs
from planefold.views.parts.wiring.signs import sign_colour, sign_keys
from planefold.views.parts.wiring.tiles import (
    CORNERS,
    MOST_EDGES,
    TileColumn,
    TileDiagram,
    TileLayer,
    heat,
    output_heat,
)

TILE_CELLS = 28  # A heat map's cells a side.
LINE = 15  # The pixels that an input needs for its name.
MOST_NUMBERED = 8
# The vertices of an edge at which it can be pointed at.
ON_EDGE = [3, 5, 7]
POINTER, EDGE = control("pointer", -1), control("edge", -1)


@final
class NeuronPicker:
    """Heat maps show the plane of `chart`. `chosen` is a neuron's layer, from 1, and place."""

    def __init__(
        self, context: DenseContext, chart: Chart, size: Size, chosen: tuple[int, int]
    ) -> None:
        self.context, self.size, self.chosen = context, size, chosen
        self.inputs, network = Inputs(context, int(size[1] // LINE)), context.network
        sliced, uv = Slice(network, chart.plane), Grid(chart.frame.window, TILE_CELLS).points
        stands, first_magnitudes = self._first()
        read = sliced.inputs(uv)[:, stands]
        read = read if is_curved(network) else read - read.mean(axis=0)
        layers = [TileLayer(heat(read), len(stands), names=self.inputs.names)]
        for layer, (_, outputs) in zip(network.layers, sliced.trace(uv), strict=True):
            depth, weights, magnitudes = len(layers), layer.weights, np.abs(layer.weights)
            shades = heat(outputs, bounded=np.isfinite(layer.function.span[1]))
            # The user's units can be any size, so the weights at both ends count by their spread.
            if depth == 1:
                weights, magnitudes = weights[stands], first_magnitudes
            if depth == len(network.layers):
                shades = output_heat(context, network, outputs)
                magnitudes = magnitudes / (1 if network.classes else standardiser(context.y)[1])
            links = {"weights": weights, "magnitudes": magnitudes, "bias": layer.bias}
            layers.append(TileLayer(shades, layer.width, names=context.names[depth], **links))
        self.tiles = TileDiagram(layers, size, size[0] / len(layers) / 2)

        # The places to click, and for each the (layer, place) of the neuron that it chooses.
        columns = enumerate(self.tiles.columns[1:], 1)
        spots = [(d, _spots(column), np.arange(len(column.centres))) for d, column in columns]
        spots += [(d, e.curves[:, ON_EDGE], e.ends) for d, e in enumerate(self.tiles.edges, 1)]
        self.targets = np.concatenate([xy.reshape(-1, 2) for _, xy, _ in spots])
        self.neurons = np.concatenate([pair(d, ends.repeat(xy.shape[1])) for d, xy, ends in spots])

    @property
    def part(self) -> Part:
        column = self.tiles.columns[self.chosen[0]]
        ring = column.centres[self.chosen[1]] + CORNERS * (column.size + 1)
        chosen = Paths(ring[None], ACCENT, 2.5, name="chosen")
        return [self.tiles.marks, chosen, self._numbers(), sign_keys("weight or output")]

    @property
    def panel(self) -> Panel:
        """Pointing at an edge shows its weight, and a click sets `POINTER` among `targets`."""
        edges = self.tiles.edges
        spots = np.concatenate([each.curves[:, ON_EDGE] for each in edges]).reshape(-1, 2)
        weight = take(np.concatenate([each.weights for each in edges]), EDGE / len(ON_EDGE))
        label, at = join("weight ", compact(weight)), take(spots, EDGE)[None]
        tip: Part = [
            Points(at, INK, 6, alpha=EDGE >= 0),
            Text(at, label, offset=(0, 13), bold=1, halo=1, alpha=EDGE >= 0),
        ]
        # With something to follow it, a click is heard even when it repeats the last.
        click = Nearest(POINTER, self.targets, click=True, then={EDGE: -1})
        return Panel(Frame.pixels(self.size), [self.part, tip, Nearest(EDGE, spots), click])

    @property
    def caption(self) -> str:
        inputs, layers = self.inputs, self.context.network.layers
        where = "" if self.context.plane.kind == "whole" else " on the large picture's plane"
        said = [f"Each square maps a neuron's output{where}."]
        if inputs.count > (shown := len(inputs.shown)):
            said.append(f"Of {inputs.count:,} inputs, the {shown} that matter most are drawn.")
        if inputs.categorical.any():
            said.append("A text column is drawn for its commonest value.")
        if not all(column.lines for column in self.tiles.columns[1:]):
            said.append("A dot has the colour of its bias.")
        if any(a * b > MOST_EDGES for a, b in pairwise([shown, *(c.width for c in layers)])):
            said.append(f"The strongest {MOST_EDGES} weights of a layer are drawn.")
        return " ".join(said)

    def _first(self) -> tuple[Array, Array]:
        """The input that stands for each tile, and how far its column moves each first sum."""
        network, inputs = self.context.network, self.inputs
        means, spreads = self.context.once(_input_sizes)
        weights, stands = network.layers[0].weights, inputs.shown.copy()
        magnitudes = np.abs(weights[stands]) * spreads[stands, None]
        for unit in np.flatnonzero(inputs.categorical):
            assert network.input_map
            own = np.flatnonzero(network.input_map.owners == inputs.features[unit])
            stands[unit] = own[means[own].argmax()]
            # At most one of a column's inputs is set, so their means give the variance.
            variance = means[own] @ weights[own] ** 2 - (means[own] @ weights[own]) ** 2
            magnitudes[unit] = np.sqrt(np.maximum(variance, 0))
        return stands, magnitudes

    def _numbers(self) -> Part:
        """The chosen neuron's weights in figures, where there is room."""
        curves, weights, _, ends = self.tiles.edges[self.chosen[0] - 1]
        own = ends == self.chosen[1]
        crowded = not self.tiles.columns[self.chosen[0] - 1].lines or np.ptp(curves[0, :, 0]) < 60
        if crowded or own.sum() > MOST_NUMBERED:
            return None
        colour = sign_colour(weights[own])
        return Text(curves[own, 4], compact(weights[own]), colour, 11, bold=1, halo=1)


def _input_sizes(context: DenseContext) -> tuple[Array, Array]:
    """The mean and spread of each of the first layer's inputs."""
    return standardiser(context.network.encode(context.typical))


def _spots(column: TileColumn) -> Array:
    """Places, (tiles, spots, 2), so close together that a click on a tile is near one."""
    count = ceil(column.size / 12)
    steps = ((np.arange(count) + 0.5) / count - 0.5) * column.size
    return column.centres[:, None] + pair(steps[:, None], steps).reshape(-1, 2)
