"""The network, with a heat map in each neuron."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.contours import Grid
from planefold.geometry.statistics import standardiser
from planefold.scene import (
    Frame,
    Image,
    Mark,
    Nearest,
    Panel,
    Paths,
    Points,
    Scene,
    Text,
    control,
    join,
    take,
)
from planefold.scene.panel import Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER, class_colour, signed
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext, layer_values
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import colour_of
from planefold.views.parts.wiring.numerals import figures, sign_colour

SIDE, LARGEST = 28, 62  # A heat map's cells a side, and its pixels at most.
MOST_TILES, MOST_EDGES, MOST_NUMBERED = 100, 100, 8
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2
ALONG = np.linspace(0, 1, 11)
POINTER, EDGE = control("pointer", -1), control("edge", -1)


@final
@dataclass(frozen=True, eq=False)
class Column:
    """A layer's tiles, in `across` files. `lines` of text fit between one and the next."""

    centres: Array
    size: float
    across: int
    cells: int
    gap: int  # In cells.
    lines: int

    @staticmethod
    def fit(count: int, x: float, wide: float, tall: float) -> "Column":
        lines = 2 if tall / count >= 70 else 1 if tall / count >= 30 else 0
        options = [
            (min(tall / ceil(count / n) - (3, 14, 32)[lines], 0.66 * wide / n - 3, LARGEST), -n)
            for n in range(1, 2 if lines else 7)
        ]
        size, across = max(max(options)[0], 3), -max(options)[1]
        cells, down = SIDE if size > 22 else SIDE // 2, ceil(count / across)
        gap = int(min(tall / down - size, 44 if lines else 3) / size * cells)
        pitch, (row, file) = size * (1 + gap / cells), np.divmod(np.arange(count), across)
        middle = tall / 2 + 6 * (lines == 1)
        centres = pair(
            x + (file - (across - 1) / 2) * pitch, middle - (row - (down - 1) / 2) * pitch
        )
        return Column(centres, size, across, cells, gap, lines)

    def sheet(self, maps: Array) -> Array:
        """Heat maps, (SIDE², tiles), laid out as one image, which is far quicker than many."""
        every, pitch = SIDE // self.cells, self.cells + self.gap
        down = ceil(len(self.centres) / self.across)
        tiles = np.zeros((down * self.across, pitch, pitch))
        maps = maps.T.reshape(-1, SIDE, SIDE)[:, ::every, ::every]
        tiles[: len(maps), : self.cells, : self.cells] = maps
        rows = tiles.reshape(down, self.across, pitch, pitch)[::-1].transpose(0, 2, 1, 3)
        return rows.reshape(down * pitch, -1)

    @property
    def extent(self) -> Array:
        low, high = self.centres.min(axis=0), self.centres.max(axis=0)
        return pair(low - self.size / 2, high + self.size * (0.5 + self.gap / self.cells)).ravel()

    @property
    def spots(self) -> Array:
        """Places, (tiles, spots, 2), so close together that a click on a tile is near one."""
        count = ceil(self.size / 12)
        steps = ((np.arange(count) + 0.5) / count - 0.5) * self.size
        return self.centres[:, None] + pair(steps[:, None], steps).reshape(-1, 2)


@final
@dataclass(frozen=True, eq=False)
class NetworkPanel:
    """Heat maps show the plane of `chart`. `chosen` is a neuron's layer, from 1, and place."""

    context: DenseContext
    chart: Chart
    size: Size
    chosen: tuple[int, int]

    @cached_property
    def columns(self) -> list[Column]:
        wide = self.size[0] / len(self.context.names)
        return [
            Column.fit(min(len(names), MOST_TILES), (depth + 0.5) * wide, wide, self.size[1])
            for depth, names in enumerate(self.context.names)
        ]

    @cached_property
    def edges(self) -> list[tuple[Array, Array, Array, Array]]:
        """For each layer, the edges drawn: their curves, weights, strengths and neurons."""
        context, found = self.context, []
        for depth, layer in enumerate(context.network.layers, 1):
            start, end = self.columns[depth - 1 : depth + 1]
            weights = layer.weights[:MOST_TILES]
            # The user's units can be any size, so those ends count by their spread.
            sway = np.abs(weights)
            if depth == 1:
                sway = sway * standardiser(context.values[0][:, :MOST_TILES])[1][:, None]
            if depth == len(context.network.layers) and not context.network.classes:
                sway = sway / standardiser(context.y)[1]
            i, j = np.divmod(np.argsort(sway, axis=None)[-MOST_EDGES:], layer.width)
            x = start.centres[:, 0].max() + start.size / 2, end.centres[0, 0] - end.size / 2
            y, rise = start.centres[i, 1:], end.centres[j, 1:] - start.centres[i, 1:]
            curves = pair(x[0] + ALONG * (x[1] - x[0]), y + rise * ALONG**2 * (3 - 2 * ALONG))
            found.append((curves, weights[i, j], np.tanh(sway[i, j] / 3), j))
        return found

    @cached_property
    def targets(self) -> tuple[Array, Array]:
        """Places to click, and for each the (layer, place) of the neuron that it chooses."""
        spots = [(d, c.spots, np.arange(len(c.centres))) for d, c in enumerate(self.columns) if d]
        spots += [(d, edges[0][:, 3:8:2], edges[3]) for d, edges in enumerate(self.edges, 1)]
        neurons = [pair(depth, places.repeat(xy.shape[1])) for depth, xy, places in spots]
        return np.concatenate([xy.reshape(-1, 2) for _, xy, _ in spots]), np.concatenate(neurons)

    @property
    def scene(self) -> Scene:
        network, column = self.context.network, self.columns[self.chosen[0]]
        x = self.chart.plane.lift(Grid(self.chart.frame.window, SIDE).points)
        marks: list[Mark] = [
            Paths(curves, sign_colour(w), 0.5 + 5 * s / max(1, len(w) / 20) ** 0.5, 0.25 + 0.5 * s)
            for curves, w, s, _ in self.edges
        ]
        for depth, outputs in enumerate(layer_values(network, x)):
            marks += self._tiles(depth, outputs[:, :MOST_TILES])
        ring = column.centres[self.chosen[1]] + CORNERS * (column.size + 1)
        spots = np.concatenate([edges[0][:, 3:8:2] for edges in self.edges]).reshape(-1, 2)
        weight = take(np.concatenate([edges[1] for edges in self.edges]), EDGE / 3)
        label, at = join("weight ", figures(weight)), take(spots, EDGE)[None]
        marks += [
            Paths(ring[None], ACCENT, 2.5, name="chosen"),
            *self._numbers(),
            Points(at, INK, 6, alpha=EDGE >= 0),
            Text(at, label, offset=(0, 13), bold=1, halo=1, alpha=EDGE >= 0),
        ]
        # With something to follow it, a click is heard even when it repeats the last.
        click = Nearest(POINTER, self.targets[0], click=True, then={EDGE: -1})
        panel = Panel(Frame.pixels(self.size), marks, gestures=[Nearest(EDGE, spots), click])
        return Scene("The network, with each neuron's output as a map", "", [panel])

    @property
    def caption(self) -> str:
        layers = self.context.network.layers
        where = " on the large picture's slice" * (self.chart.plane.kind != "whole")
        said = f"Each square maps a neuron's output{where}. Slate is positive, red negative."
        if any(layer.weights.size > MOST_EDGES for layer in layers):
            said += f" The strongest {MOST_EDGES} weights of a layer are drawn."
        return said + f" The first {MOST_TILES} inputs are drawn." * (layers[0].inputs > MOST_TILES)

    def _tiles(self, depth: int, values: Array) -> list[Mark]:
        context, column = self.context, self.columns[depth]
        centres, reach = column.centres, np.array([0, column.size / 2 + 5.5 + 1.5 * column.lines])
        colours, alpha = self._colours(depth, values)
        alpha = column.sheet(alpha) if isinstance(alpha, np.ndarray) else alpha
        marks: list[Mark] = [
            Image(column.sheet(colours), column.extent, alpha, name=f"maps {depth}"),
            Paths(centres[:, None] + CORNERS * column.size, MUTED, 1.2 if column.lines else 0.6),
        ]
        room = self.size[0] / len(self.columns) - 2
        if column.lines > bool(depth):
            names = [shorten(name, room * 1.1, 11) for name in context.names[depth]]
            above = 1 if column.lines == 2 else -1
            marks.append(Text(centres + above * reach, names, INK, 11, halo=1))
        if depth:
            bias = context.network.layers[depth - 1].bias
            if column.lines:
                text = join("bias ", figures(bias))
                marks.append(Text(centres - reach, text, MUTED, 10, halo=1, name=f"biases {depth}"))
            else:
                corners = centres - column.size / 2 + 2
                marks.append(Points(corners, sign_colour(bias), 4.5, stroke=PAPER, width=0.7))
        return marks

    def _colours(self, depth: int, values: Array) -> tuple[Array, Array | float]:
        """Each cell's colour and opacity. An output that stands for a class has its colour."""
        network = self.context.network
        if not depth:
            centred = values if network.input_map else values - values.mean(axis=0)
            return signed(centred / np.maximum(np.abs(centred).max(axis=0), 1e-300)), 0.75
        if depth == len(network.layers) and not network.classes:
            return colour_of(self.context, values), 0.8
        if depth == len(network.layers) and network.targets is None:
            if values.shape[1] == 1:
                return class_colour(values > 0.5), np.abs(2 * values - 1) * 0.8
            return class_colour(np.arange(values.shape[1])) + 0 * values, values * 0.8
        bounded = np.isfinite(network.layers[depth - 1].function.span[1])
        return signed(
            values / (1 if bounded else np.maximum(np.abs(values).max(axis=0), 1e-9))
        ), 0.75

    def _numbers(self) -> list[Mark]:
        """The chosen neuron's weights in figures, where there is room."""
        curves, weights, _, neurons = self.edges[self.chosen[0] - 1]
        own = neurons == self.chosen[1]
        crowded = not self.columns[self.chosen[0] - 1].lines or np.ptp(curves[0, :, 0]) < 60
        if crowded or own.sum() > MOST_NUMBERED:
            return []
        colour = sign_colour(weights[own])
        return [Text(curves[own, 4], figures(weights[own]), colour, 11, bold=1, halo=1)]
