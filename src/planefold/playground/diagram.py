"""Lays out the diagram of heat maps for the room in the page, and lets a neuron be chosen."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from math import ceil
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.contours import Grid
from planefold.geometry.embedding import is_curved
from planefold.geometry.slices import Slice
from planefold.geometry.statistics import standardiser
from planefold.scene import Frame, Mark, Nearest, Panel, Paths, Points, Text, control, join, take
from planefold.scene.numerals import compact
from planefold.scene.panel import Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import colour_of
from planefold.views.parts.wiring import heat_maps
from planefold.views.parts.wiring.inputs import Inputs
from planefold.views.parts.wiring.signs import sign_colour

SIDE, LARGEST = 28, 62  # A heat map's cells a side, and its pixels at most.
LINE = 15  # The pixels that an input needs for its name.
MOST_EDGES, MOST_NUMBERED = 100, 8
POINTER, EDGE = control("pointer", -1), control("edge", -1)


@final
@dataclass(frozen=True, eq=False)
class Column:
    """A layer's tiles, in `files` side by side. `lines` of text fit between one and the next."""

    centres: Array
    size: float
    pitch: float
    files: int
    lines: int

    @staticmethod
    def fit(count: int, x: float, room: Size, *, most_files: int) -> "Column":
        wide, tall = room
        lines = 2 if tall / count >= 70 else 1 if tall / count >= 38 else 0
        sizes = {
            n: min(tall / ceil(count / n) - (3, 17, 32)[lines], 0.66 * wide / n - 3, LARGEST)
            for n in range(1, 1 + (1 if lines else most_files))
        }
        files = max(sizes, key=sizes.__getitem__)
        size, down = max(sizes[files], 3), ceil(count / files)
        apart = min(tall / down, size + (44 if lines else 3))
        pitch = heat_maps.tile_pitch(size, apart, _cells(size))
        row, file = np.divmod(np.arange(count), files)
        y = tall / 2 + (6 if lines == 1 else 0) - (row - (down - 1) / 2) * pitch
        return Column(pair(x + (file - (files - 1) / 2) * pitch, y), size, pitch, files, lines)

    def tiles(self, colours: Array, alpha: Numeric) -> list[Mark]:
        """From each tile's colours, (SIDE², tiles), and one opacity or as many."""
        every = SIDE // _cells(self.size)

        def of_file(values: Numeric, file: int) -> Numeric:
            if not np.ndim(values):
                return values
            return heat_maps.as_tiles(values, SIDE)[file :: self.files, ::every, ::every]

        return [
            mark
            for file in range(self.files)
            for mark in heat_maps.tile_marks(
                self.centres[file :: self.files],
                of_file(colours, file),
                size=self.size,
                pitch=self.pitch,
                alpha=of_file(alpha, file),
            )
        ]

    @property
    def spots(self) -> Array:
        """Places, (tiles, spots, 2), so close together that a click on a tile is near one."""
        count = ceil(self.size / 12)
        steps = ((np.arange(count) + 0.5) / count - 0.5) * self.size
        return self.centres[:, None] + pair(steps[:, None], steps).reshape(-1, 2)


def _cells(size: float) -> int:
    return SIDE if size > 22 else SIDE // 2


class Edges(NamedTuple):
    """Those of a layer that are drawn. `sway` is in standard units, and `ends` are neurons."""

    curves: Array
    weights: Array
    sway: Array
    ends: Array

    @property
    def spots(self) -> Array:
        return self.curves[:, 3:8:2]


@final
@dataclass(frozen=True, eq=False)
class Diagram:
    """Heat maps show the plane of `chart`. `chosen` is a neuron's layer, from 1, and place."""

    context: DenseContext
    chart: Chart
    size: Size
    chosen: tuple[int, int]

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.context, int(self.size[1] // LINE))

    @cached_property
    def columns(self) -> list[Column]:
        counts = [len(self.inputs.shown), *self.context.network.sizes[1:]]
        room = wide, _ = self.size[0] / len(counts), self.size[1]
        columns = [
            Column.fit(count, (depth + 0.5) * wide, room, most_files=6 if depth else 1)
            for depth, count in enumerate(counts)
        ]
        if not columns[0].lines:  # The inputs' names go beside them.
            columns[0] = Column.fit(counts[0], wide - 10, room, most_files=1)
        elif columns[0].lines == 1:  # Their line is a name above, and not a bias below.
            columns[0] = replace(columns[0], centres=columns[0].centres - [0, 12])
        return columns

    @cached_property
    def edges(self) -> list[Edges]:
        network, found = self.context.network, []
        for depth, layer in enumerate(network.layers, 1):
            start, end = self.columns[depth - 1 : depth + 1]
            weights, sway = layer.weights, np.abs(layer.weights)
            # The user's units can be any size, so those ends count by their spread.
            if depth == 1:
                weights, sway = weights[self._first[0]], self._first[1]
            if depth == len(network.layers) and not network.classes:
                sway = sway / standardiser(self.context.y)[1]
            i, j = np.divmod(np.argsort(sway, axis=None)[-MOST_EDGES:], layer.width)
            curves = heat_maps.edge_curves(
                pair(start.centres[:, 0].max() + start.size / 2, start.centres[i, 1]),
                pair(end.centres[0, 0] - end.size / 2, end.centres[j, 1]),
            )
            found.append(Edges(curves, weights[i, j], sway[i, j], j))
        return found

    @cached_property
    def targets(self) -> tuple[Array, Array]:
        """Places to click, and for each the (layer, place) of the neuron that it chooses."""
        spots = [(d, c.spots, np.arange(len(c.centres))) for d, c in enumerate(self.columns) if d]
        spots += [(d, edges.spots, edges.ends) for d, edges in enumerate(self.edges, 1)]
        neurons = [pair(depth, places.repeat(xy.shape[1])) for depth, xy, places in spots]
        return np.concatenate([xy.reshape(-1, 2) for _, xy, _ in spots]), np.concatenate(neurons)

    @property
    def marks(self) -> list[Mark]:
        sliced = Slice(self.context.network, self.chart.plane)
        uv = Grid(self.chart.frame.window, SIDE).points
        values = [sliced.inputs(uv)[:, self._first[0]], *(out for _, out in sliced.trace(uv))]
        marks = [m for e in self.edges for m in heat_maps.edge_marks(e.curves, e.weights, e.sway)]
        for depth, column in enumerate(self.columns):
            marks += [*column.tiles(*self._heat(depth, values[depth])), *self._labels(depth)]
        column = self.columns[self.chosen[0]]
        ring = column.centres[self.chosen[1]] + heat_maps.CORNERS * (column.size + 1)
        return [*marks, Paths(ring[None], ACCENT, 2.5, name="chosen"), *self._numbers()]

    @property
    def panel(self) -> Panel:
        """Pointing at an edge shows its weight, and a click sets `POINTER` among `targets`."""
        spots = np.concatenate([edges.spots for edges in self.edges]).reshape(-1, 2)
        weight = take(np.concatenate([edges.weights for edges in self.edges]), EDGE / 3)
        label, at = join("weight ", compact(weight)), take(spots, EDGE)[None]
        tip: list[Mark] = [
            Points(at, INK, 6, alpha=EDGE >= 0),
            Text(at, label, offset=(0, 13), bold=1, halo=1, alpha=EDGE >= 0),
        ]
        # With something to follow it, a click is heard even when it repeats the last.
        click = Nearest(POINTER, self.targets[0], click=True, then={EDGE: -1})
        gestures = [Nearest(EDGE, spots), click]
        return Panel(Frame.pixels(self.size), [*self.marks, *tip], gestures=gestures)

    @property
    def caption(self) -> str:
        inputs, layers = self.inputs, self.context.network.layers
        where = "" if self.chart.plane.kind == "whole" else " on the large picture's plane"
        said = [f"Each square maps a neuron's output{where}."]
        if inputs.count > (shown := len(inputs.shown)):
            said.append(f"Of {inputs.count:,} inputs, the {shown} that matter most are drawn.")
        if inputs.categorical.any():
            said.append("A text column is drawn for its commonest value.")
        if not all(column.lines for column in self.columns[1:]):
            said.append("A dot has the colour of its bias.")
        if any(a * b > MOST_EDGES for a, b in pairwise([shown, *(c.width for c in layers)])):
            said.append(f"The strongest {MOST_EDGES} weights of a layer are drawn.")
        return " ".join(said)

    @cached_property
    def _first(self) -> tuple[Array, Array]:
        """The input that stands for each tile, and how far its column moves each first sum."""
        network, read, inputs = self.context.network, self.context.values[0], self.inputs
        weights, stands = network.layers[0].weights, inputs.shown.copy()
        sway = np.abs(weights[stands]) * standardiser(read[:, stands])[1][:, None]
        for unit in np.flatnonzero(inputs.categorical):
            assert network.input_map
            own = np.flatnonzero(network.input_map.owners == inputs.features[unit])
            stands[unit] = own[read[:, own].mean(axis=0).argmax()]
            sway[unit] = (read[:, own] @ weights[own]).std(axis=0)
        return stands, sway

    def _heat(self, depth: int, values: Array) -> tuple[Numeric, Numeric]:
        """Each cell's colour and opacity. An output that stands for a class has its colour."""
        network, is_last = self.context.network, depth == len(self.columns) - 1
        if not depth:
            centred = values if is_curved(network) else values - values.mean(axis=0)
            return heat_maps.heat(centred), heat_maps.OPACITY
        if is_last and not network.classes:
            return colour_of(self.context, values), heat_maps.OPACITY
        if is_last and network.targets is None:
            return heat_maps.class_heat(values)
        bounded = np.isfinite(network.layers[depth - 1].function.span[1])
        return heat_maps.heat(values, bounded), heat_maps.OPACITY

    def _labels(self, depth: int) -> list[Mark]:
        """A layer's names and biases, as far as there is room."""
        column, room = self.columns[depth], self.size[0] / len(self.columns) - 2
        centres, reach = column.centres, np.array([0, column.size / 2 + 5.5 + 1.5 * column.lines])
        names = self.context.names[depth] if depth else self.inputs.names
        if not depth and not column.lines:
            texts = [shorten(name, room - column.size - 6, 11) for name in names]
            return [Text(centres - [column.size / 2 + 4, 0], texts, INK, 11, align=1)]
        marks: list[Mark] = []
        if column.lines == 2 or not depth:
            texts = [shorten(name, room, 11) for name in names]
            marks.append(Text(centres + reach, texts, INK, 11, halo=1))
        if not depth:
            return marks
        bias = self.context.network.layers[depth - 1].bias
        if not column.lines:
            corners = centres - column.size / 2 + 2
            return [Points(corners, sign_colour(bias), 4.5, stroke=PAPER, width=0.7)]
        text = join("bias ", compact(bias))
        return [*marks, Text(centres - reach, text, MUTED, 11, halo=1, name=f"biases {depth}")]

    def _numbers(self) -> list[Mark]:
        """The chosen neuron's weights in figures, where there is room."""
        curves, weights, _, ends = self.edges[self.chosen[0] - 1]
        own = ends == self.chosen[1]
        crowded = not self.columns[self.chosen[0] - 1].lines or np.ptp(curves[0, :, 0]) < 60
        if crowded or own.sum() > MOST_NUMBERED:
            return []
        colour = sign_colour(weights[own])
        return [Text(curves[own, 4], compact(weights[own]), colour, 11, bold=1, halo=1)]
