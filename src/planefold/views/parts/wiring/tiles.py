"""The diagram of a network that has a heat map in each neuron.

Anything may be a formula, and the number of neurons may change in the page, so none is counted.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import accumulate
from math import ceil, isqrt
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.network import Network
from planefold.scene import Formula, Image, Mark, Paths, Points, Text, arange, choose, join, take
from planefold.scene.marks import map_columns
from planefold.scene.numerals import compact
from planefold.scene.panel import Size
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import INK, MUTED, PAPER, class_colour, signed
from planefold.scene.words import shorten, width
from planefold.views.context import ViewContext
from planefold.views.parts.rows.dots import colour_of
from planefold.views.parts.wiring.signs import sign_colour

CORNERS = UNIT_SQUARE - 0.5
ALONG = np.linspace(0, 1, 11)
OPACITY, MOST_EDGES = 0.75, 100
# A tile's side in pixels: the largest, and that below which half the cells will do.
LARGEST, SMALL = 62, 22
# The colour and the opacity of each cell, (cells, tiles). The opacity may be one number.
Heat = tuple[Numeric, Numeric]


def heat(values: Numeric, *, bounded: Numeric = False) -> Heat:
    """The heat of outputs, (cells, neurons). Unless `bounded`, each has its own scale."""
    largest = np.maximum(np.max(np.abs(values), axis=0), 1e-300)
    return signed(values / np.where(bounded, 1, largest)), OPACITY


def output_heat(context: ViewContext, network: Network, outputs: Numeric) -> Heat:
    """The last layer's heat, in the colours of the classes or values that it stands for."""
    if not network.classes:
        return colour_of(context, outputs), OPACITY
    if network.targets is not None:
        return heat(outputs)
    if outputs.shape[1] == 1:
        return class_colour(1.0 * (outputs > 0.5)), np.abs(2 * outputs - 1) * OPACITY
    return class_colour(np.arange(outputs.shape[1])) + 0 * outputs, outputs * OPACITY


def count(items: Numeric) -> Numeric:
    """The length of a vector, which may change in the page."""
    return np.sum(np.where(items, 1, 1))


@final
@dataclass(frozen=True, eq=False)
class TileLayer:
    """The inputs or a layer. Its cells are in the order of `Grid.points`.

    It has room for `most` tiles, and is drawn while `used`. `weights` lead to it from the tiles
    before, (those, its own), and `magnitudes` are their sizes in standard units. `named` holds
    each tile's place among `names`, unless they are in order.
    """

    heat: Heat
    most: int
    _: KW_ONLY
    weights: Numeric = None
    magnitudes: Numeric = None
    bias: Numeric = None
    names: Sequence[str] = ()
    named: Numeric = None
    used: Numeric = 1


class TileColumn(NamedTuple):
    """Where a layer's tiles lie, in `files` side by side, with `lines` of text between two."""

    centres: Numeric
    size: float
    pitch: float
    files: int
    lines: int


class Edges(NamedTuple):
    """The strongest of a layer. `ends` holds the tile that each leads to."""

    curves: Numeric
    weights: Numeric
    magnitudes: Numeric
    ends: Numeric


@final
class TileDiagram:
    """`margin` is the distance in pixels from each side to the middle of the nearest column."""

    def __init__(self, layers: Sequence[TileLayer], size: Size, margin: float) -> None:
        self.layers, self.size, self.margin = layers, size, margin
        self._room = size[0] / len(layers)  # A column's width when every layer is used.
        places = list(accumulate((layer.used for layer in layers[1:]), initial=0))
        gap = (size[0] - 2 * margin) / places[-1]
        self.columns = [self._column(d, margin + gap * place) for d, place in enumerate(places)]
        self.edges, starts = list[Edges](), _sides(self.columns[0])[1]
        for layer, column in zip(layers[1:], self.columns[1:], strict=True):
            weights, magnitudes = layer.weights.reshape(-1), layer.magnitudes.reshape(-1)
            kept, tiles = np.argsort(magnitudes)[-MOST_EDGES:], count(column.centres[:, 0])
            rows, (left, right) = np.floor(kept / tiles), _sides(column)
            ends = kept - rows * tiles
            start, end = take(starts, rows)[:, None], take(left, ends)[:, None]
            # Each leaves and arrives level.
            curves = start + (end - start) * pair(ALONG, ALONG**2 * (3 - 2 * ALONG))
            self.edges.append(Edges(curves, take(weights, kept), take(magnitudes, kept), ends))
            starts = choose(layer.used, [starts, right])

    @property
    def marks(self) -> list[Mark]:
        parts = [(layer, [_edges(e)]) for layer, e in zip(self.layers[1:], self.edges, strict=True)]
        parts += [(layer, self._tiles(d) + self._words(d)) for d, layer in enumerate(self.layers)]
        return [if_used(mark, layer.used) for layer, marks in parts for mark in marks]

    def _step(self, size: float) -> tuple[int, int]:
        """A heat map's cells a side, and one in how many is drawn on a tile of that size."""
        return isqrt(len(self.layers[0].heat[0])), 1 if size > SMALL else 2

    def _column(self, depth: int, x: Numeric) -> TileColumn:
        layer, tall = self.layers[depth], self.size[1]
        lines = 2 if tall / layer.most >= 70 else 1 if tall / layer.most >= 38 else 0
        sizes = {
            n: min(tall / ceil(layer.most / n) - (3, 17, 32)[lines], 0.66 * self._room / n - 3)
            for n in range(1, 2 if lines or not depth else 7)
        }
        files = max(sizes, key=sizes.__getitem__)
        size = float(np.clip(sizes[files], 3, LARGEST))
        # One image holds a whole file, so the gap between two tiles is a whole number of cells.
        side, every = self._step(size)
        cell = size / ceil(side / every)
        apart = min(tall / ceil(layer.most / files), size + (44 if lines else 3))
        pitch = max(int(apart / cell + 1e-9) * cell, size)
        places = arange(count(layer.heat[0][0]))
        row = np.floor(places / files)
        # A single line is a bias below the tile, or else a name above it.
        shift = 0 if lines != 1 else -6 if layer.bias is None else 6
        y = tall / 2 + shift - (row - np.max(row) / 2) * pitch
        x = x + (places - row * files - (files - 1) / 2) * pitch
        # Without a line for them, the inputs' names go beside them.
        x = x if lines or depth else x + self.margin - 10
        return TileColumn(pair(x, y), size, pitch, files, lines)

    def _tiles(self, depth: int) -> list[Mark]:
        """A layer's heat maps and outlines. A file is one image, which paints faster than many."""
        centres, size, pitch, files, _ = self.columns[depth]
        colours, alpha = self.layers[depth].heat
        side, every = self._step(size)
        cells = ceil(side / every)
        rows = np.arange(round(pitch / size * cells))

        def stacked(values: Numeric, file: int) -> Numeric:
            """From the lowest tile up, each with blank rows above it."""
            tiles = values.T.reshape(-1, side, side)[file::files][::-1, ::every, ::every]
            return (take(tiles, rows % cells, 1) * (rows < cells)[:, None]).reshape(-1, cells)

        images: list[Mark] = []
        for file in range(files):
            low, high = np.min(centres[file::files], axis=0), np.max(centres[file::files], axis=0)
            extent = pair(low - size / 2, high + np.array([size, 2 * pitch - size]) / 2).reshape(-1)
            opacity = stacked(alpha, file) if np.shape(alpha) else alpha
            images.append(Image(stacked(colours, file), extent, opacity, name="maps"))
        outlines = centres[:, None] + CORNERS * size
        return [*images, Paths(outlines, MUTED, 1.2 if size > SMALL else 0.6)]

    def _words(self, depth: int) -> list[Mark]:
        """A layer's names and biases, as far as there is room."""
        layer, (centres, size, _, _, lines) = self.layers[depth], self.columns[depth]
        reach, marks = np.array([0, size / 2 + 5.5 + 1.5 * lines]), list[Mark]()
        if not depth and not lines:
            texts = [shorten(name, 2 * self.margin - size - 8, 11) for name in layer.names]
            return [Text(centres - np.array([size / 2 + 4, 0]), texts, INK, 11, align=1)]
        if layer.names and lines > (layer.bias is not None):
            texts, align = self._names(depth)
            named = arange(len(texts)) if layer.named is None else layer.named
            look = {"align": take(align, named), "halo": 1}
            marks.append(Text(centres + reach, take(texts, named), INK, 11, **look))
        if layer.bias is not None and lines:
            text = join("bias ", compact(layer.bias))
            marks.append(Text(centres - reach, text, MUTED, 11, halo=1, name=f"biases {depth}"))
        elif layer.bias is not None:
            corners = centres - size / 2 + 2
            marks.append(Points(corners, sign_colour(layer.bias), 4.5, stroke=PAPER, width=0.7))
        return marks

    def _names(self, depth: int) -> tuple[list[str], Array]:
        """A layer's names cut to fit, and the `align` that keeps each inside the picture."""
        is_outer = depth in (0, len(self.layers) - 1)
        room = 2.5 * self.margin if is_outer else self._room - 2
        texts = [shorten(name, room, 11) for name in self.layers[depth].names]
        outside = np.array([min(0.5, (self.margin - 1) / (width(text, 11) or 1)) for text in texts])
        return texts, 1 - outside if depth else outside


def _sides(column: TileColumn) -> tuple[Numeric, Numeric]:
    """Where each tile's edges arrive, and where they leave: on either side of all the files."""
    x, y = column.centres[:, 0], column.centres[:, 1]
    return pair(np.min(x) - column.size / 2, y), pair(np.max(x) + column.size / 2, y)


def _edges(edges: Edges) -> Mark:
    """Curves in the colour of each weight's sign, and as wide as its magnitude."""
    strength = np.tanh(edges.magnitudes / 3)
    thickness = 0.5 + 5 * strength / np.sqrt(np.maximum(1, count(strength) / 20))
    colour, alpha = sign_colour(edges.weights), 0.25 + 0.5 * strength
    return Paths(edges.curves, colour, thickness, alpha=alpha, name="edges")


def if_used(mark: Mark, used: Numeric) -> Mark:
    """The mark, or else one with no items, for which a page computes nothing."""

    def column(value: Numeric) -> Numeric:
        if not isinstance(value, Formula):
            return value
        # An image's extent keeps its four numbers.
        is_list = value is not getattr(mark, "extent", None) and value.ndim
        return choose(used, [value.value[:0] if is_list else value.value, value])

    return map_columns(mark, column) if isinstance(used, Formula) else mark
