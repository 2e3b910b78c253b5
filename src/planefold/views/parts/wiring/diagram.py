"""The network as circles and edges."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import standardiser
from planefold.scene import (
    Frame,
    Mark,
    Panel,
    Part,
    Paths,
    Points,
    Text,
    default_value,
    join,
    number,
    take,
)
from planefold.scene.numerals import compact
from planefold.scene.panel import SQUARE
from planefold.scene.shapes import UNIT_SQUARE, pair, plated
from planefold.scene.theme import FAINT, INK, MUTED, PAPER
from planefold.scene.words import shorten, width
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.cells import cells
from planefold.views.parts.wiring.edge_labels import MOST_NUMBERED, edge_labels
from planefold.views.parts.wiring.inputs import Inputs
from planefold.views.parts.wiring.signs import sign_colour, sign_keys

# A longer column is abridged. Outputs may be packed closer, as their words can stand beside them.
MOST_NODES, MOST_OUTPUTS = 8, 15
TEXT, LINE = 11, 14
# A circle's largest diameter, and the least that holds a number.
LARGEST, READABLE = 40, 30
# Any wider, and a diagram must scroll on a phone, and its text is too small in a column of print.
# It is so only if its columns would otherwise be closer than this, alone or split.
WIDEST, CLOSEST = 430, (70, 160)
WIDEST_NAME, BIAS_ROOM = 122, 80
# A category stands in a box, as its name is too long for a circle.
BOX = (UNIT_SQUARE - 0.5) * [80, 22]


@final
@dataclass(frozen=True, eq=False)
class Diagram:
    """The network at work on the row `x`. Column 0 is the input.

    With `split`, a neuron is two circles: its sum, then its output. A `roomy` diagram stands beside
    no square panel, so it takes the shape that suits it.
    """

    context: DenseContext
    x: Numeric
    split: bool = False
    roomy: bool = False

    @cached_property
    def inputs(self) -> Inputs:
        every = Inputs(self.context, MOST_NODES)
        return every if every.count <= MOST_NODES else Inputs(self.context, MOST_NODES - 2)

    @cached_property
    def counts(self) -> list[int]:
        """How many units each column has, drawn or not."""
        return [self.inputs.count, *self.context.network.sizes[1:]]

    @cached_property
    def units(self) -> list[Array]:
        """The units drawn in each column: all, or those that matter most."""
        limits = [MOST_NODES] * (len(self.counts) - 2) + [MOST_OUTPUTS]
        layers = enumerate(zip(self.counts[1:], limits, strict=True), 1)
        neurons = [
            self.context.prominent(d, n if n <= most else most - 2) for d, (n, most) in layers
        ]
        return [self.inputs.shown, *neurons]

    @cached_property
    def _rows(self) -> list[float]:
        """How many places each column fills, with that for the count of the units left out."""
        return [len(u) + 0.6 * (len(u) < n) for u, n in zip(self.units, self.counts, strict=True)]

    @cached_property
    def frame(self) -> Frame:
        wide = max(WIDEST if self.roomy else SQUARE[0], len(self.units) * CLOSEST[self.split])
        if not self.roomy:
            return Frame.pixels((wide, SQUARE[1]))
        needed = max(n * (LARGEST + 2 * LINE + 8 if n <= MOST_NODES else 36) for n in self._rows)
        return Frame.pixels((wide, max(min(SQUARE[1], 60 + 105 * max(self._rows)), 56 + needed)))

    def _pitch(self, depth: int) -> float:
        return min((self.frame.size[1] - 56) / self._rows[depth], 120)

    def _is_packed(self, depth: int) -> bool:
        """Whether a column's words stand beside its circles."""
        return len(self.units[depth]) > MOST_NODES

    def size(self, depth: int) -> float:
        """The diameter of a column's circles."""
        return min(LARGEST, self._pitch(depth) - (3 if self._is_packed(depth) else LINE))

    @cached_property
    def centres(self) -> list[Array]:
        # The inputs have the longest names, so they get the wider edge.
        share = self.frame.size[0] / len(self.units) / 2
        left, right = (
            min(1.15 * share, WIDEST_NAME / 2 + 2),
            np.clip(share - 12, 36, 56) + 12 * self.split,
        )
        right = 100 + LARGEST * self.split / 2 if self._is_packed(-1) else right
        # Edges that are few enough to carry their numbers get more room.
        gaps = [1 + 0.25 * (len(a) * len(b) <= MOST_NUMBERED) for a, b in pairwise(self.units)]
        columns = left + (self.frame.size[0] - left - right) * np.cumsum([0, *gaps]) / sum(gaps)
        middle = 13 + (self.frame.size[1] - 56) / 2
        return [
            pair(x, middle - (np.arange(len(units)) - (self._rows[d] - 1) / 2) * self._pitch(d))
            for d, (x, units) in enumerate(zip(columns, self.units, strict=True))
        ]

    def side(self, depth: int, way: int) -> Array:
        """Where edges arrive at a column (`way` −1) or leave it (1)."""
        return self.centres[depth] + [way * self.size(depth) * 0.53 * (self.split and depth > 0), 0]

    def lines(self, depth: int) -> Array:
        """The edges into a column, (edges, 2, 2), input by input."""
        start, end = self.side(depth - 1, 1), self.side(depth, -1)
        if depth == 1:
            start = start + pair(BOX.max() * self.inputs.categorical, 0)
        return np.stack([start.repeat(len(end), axis=0), np.tile(end, (len(start), 1))], axis=1)

    @cached_property
    def _read(self) -> Numeric:
        return self.context.network.encode(self.x[None])[0]

    def drawn(self, depth: int, weights: Numeric) -> Numeric:
        """Of a layer's (inputs, outputs), the entries that have edges, in the order of `lines`."""
        weights = take(weights, self.units[depth], 1)
        if depth == 1:
            return self.inputs.weights(self._read, weights).reshape(-1)
        return take(weights, self.units[depth - 1]).reshape(-1)

    def edges(self, depth: int, weights: Numeric, strength: Numeric = None) -> list[Mark]:
        """Edges as wide as their `strength`, from 0 to 1: by default, that of the weights."""
        shown, lines = self.drawn(depth, weights), self.lines(depth)
        strength = self._strengths(depth, weights) if strength is None else strength
        heaviest, darkest = (4.5, 0.7) if len(lines) <= 20 else (2.4, 0.55)
        width, alpha = 0.4 + heaviest * strength, darkest - 0.4 * (1 - strength)
        marks: list[Mark] = [
            Paths(lines, sign_colour(shown), width, alpha=alpha, name=f"edges {depth}")
        ]
        taken = np.vstack([self._words(depth - 1), self._words(depth)])
        return marks + edge_labels(lines, shown, taken, f"weights {depth}")

    def _words(self, depth: int) -> Array:
        """Points along the words over, in and under each of a column's circles."""
        halves = np.array([[width(name, TEXT) / 2 - 6] for name in self._names(depth)])
        along, reach = np.linspace(-1, 1, 7), LARGEST / 2 + 8
        over, under = pair(halves * along, reach), pair(32 * along, -reach)
        centres = self.centres[depth][:, None]
        rows = [centres + offsets for offsets in (over, pair(12 * along, 0), under)]
        return np.vstack(rows).reshape(-1, 2)

    @property
    def _gap(self) -> float:
        """The least distance from one column to the next."""
        return float(np.diff([centres[0, 0] for centres in self.centres]).min())

    def _names(self, depth: int) -> list[str]:
        """A column's names, each cut to its room."""
        names = [self.context.names[depth][i] for i in self.units[depth]]
        edge = min(self.centres[depth][0, 0], self.frame.size[0] - self.centres[depth][0, 0])
        # An input's name may take the room that the next column's names leave.
        beside = self._gap if depth else max(width(name, TEXT) for name in self._names(1))
        room = min(2 * self._gap - beside - 4, 2 * edge - 2, WIDEST_NAME)
        room = 74 if self._is_packed(depth) else room
        return [shorten(name, room, TEXT) for name in (names if depth else self.inputs.names)]

    def _strengths(self, depth: int, weights: Numeric) -> Numeric:
        """Numbers differ in units, so each counts by its spread."""
        spread = np.ones((1, 1))
        if depth == 1:
            flags = self.context.network.input_flags
            spread = np.where(flags, 1, standardiser(self.context.values[0])[1])[:, None]
        own = self.context.network.layers[depth - 1].weights
        largest = np.abs(default_value(self.drawn(depth, own * spread))).max()
        return np.minimum(np.abs(self.drawn(depth, weights * spread)) / (largest or 1), 1.5)

    def discs(self, depth: int, fullness: Numeric, way: int = 1) -> list[Mark]:
        """A column's circles, which fill up to a `fullness` of 1."""
        places, size = self.side(depth, way), self.size(depth)
        tint, round_ = 0.5 * np.minimum(np.abs(fullness), 1), ~self._boxed(depth)
        look = {"stroke": MUTED, "width": 1.1, "alpha": round_, "tint": tint}
        marks: list[Mark] = [Points(places, PAPER, size, alpha=round_)]
        marks.append(Points(places, sign_colour(fullness), size, **look))
        if not round_.all():
            marks.append(Paths(places[~round_, None] + BOX, MUTED, 1.1, fill=PAPER))
        return marks

    def blanks(self) -> list[Mark]:
        """Every neuron, before anything has reached it."""
        return [
            Points(c, PAPER, self.size(d), shape=0, stroke=FAINT)
            for d, c in enumerate(self.centres)
            if d
        ]

    def _boxed(self, depth: int) -> Array:
        return np.zeros(len(self.units[depth]), bool) if depth else self.inputs.categorical

    def nodes(self, depth: int, outputs: Numeric, sums: Numeric = None) -> list[Mark]:
        """A column's circles for one row's outputs, (width,), and when split its sums."""
        units, typical = self.units[depth], self.context.values[depth][:, self.units[depth]]
        # A layer's neurons share one scale, but each input has its own units.
        scale = np.maximum(np.abs(typical).max(axis=None if depth else 0), 1e-300)
        values = take(outputs, units)
        # A value far below the usual size is written as 0.00.
        texts = np.where(
            (scale >= 0.1) * (np.abs(values) < 0.1), number(values, 2), compact(values)
        )
        if not depth:
            texts = self._as_cells(values, texts)
        marks = self.discs(depth, values / scale)
        if self.size(depth) < READABLE:
            return marks + self._beneath(depth, texts, INK, f"values {depth}")
        marks.append(Text(self.side(depth, 1), texts, INK, TEXT, name=f"values {depth}"))
        if self.split and depth:
            marks += self.discs(depth, np.zeros(1), -1)
            texts = compact(take(sums, units))
            marks.append(Text(self.side(depth, -1), texts, INK, TEXT, name=f"sums {depth}"))
        return marks

    def _as_cells(self, values: Numeric, texts: Numeric) -> Numeric:
        """The inputs' texts, with whole numbers, categories and gaps as the table has them."""
        inputs = self.inputs
        whole = self.context.domain.whole[inputs.features] & np.equal(values, np.floor(values))
        words = cells(self.context, self.x, inputs.features, 2 * BOX.max() - 4)
        texts = np.where(whole, number(values, 0), texts)
        return np.where(inputs.worded(self.x), np.where(inputs.categorical, words, "gap"), texts)

    def captions(self, depth: int) -> list[Mark]:
        """A column's heading, and its units' names."""
        centres, reach = self.centres[depth], self.size(depth) / 2 + LINE / 2
        above = centres + pair(0, np.where(self._boxed(depth), BOX[2, 1] + 8, reach))
        align = 0.5
        if self._is_packed(depth):
            above, align = self.side(depth, 1) + pair(reach, 6), 0
        shown = self._names(depth)
        heading = self.context.network.layers[depth - 1].function.label if depth else "input"
        heading = f"sum, {heading}" if self.split and depth else heading
        marks = plated(Text(above, shown, INK, TEXT, align=align, name=f"names {depth}"))
        marks.append(Text(pair(centres[:1, 0], self.frame.size[1] - 26), heading, MUTED, TEXT))
        if rest := self.counts[depth] - len(shown):
            at = centres[-1:] - pair(0, min(0.8 * self._pitch(depth) + 2, reach + 20))
            marks.append(Text(at, f"+ {rest:,} more", MUTED, TEXT, bold=1))
        return marks

    def subscripts(self, depth: int, texts: Numeric, colour: Numeric, name: str) -> list[Mark]:
        """A line under each circle, where there is room for one."""
        spare = self._pitch(depth) - self.size(depth) >= 2 * LINE
        fits = self.size(depth) >= READABLE if self._is_packed(depth) else spare
        return self._beneath(depth, texts, colour, name) if fits else []

    def biases(self, depth: int, bias: Numeric) -> list[Mark]:
        texts = join(
            "bias " if self._gap > BIAS_ROOM else "b ", compact(take(bias, self.units[depth]))
        )
        return self.subscripts(depth, texts, MUTED, f"biases {depth}")

    def _beneath(self, depth: int, texts: Numeric, colour: Numeric, name: str) -> list[Mark]:
        reach, packed = self.size(depth) / 2 + LINE / 2, self._is_packed(depth)
        at = self.side(depth, 1) + pair(reach, -6) if packed else self.centres[depth] - [0, reach]
        return plated(Text(at, texts, colour, TEXT, align=0 if packed else 0.5, name=name))

    def panel(self, parts: Part, title: str, signed: str = "weight") -> Panel:
        """`signed` is what the colours of the edges show the sign of."""
        is_abridged = any(len(u) < n for u, n in zip(self.units, self.counts, strict=True))
        notes: Part = [
            self.inputs.categorical.any()
            and "A category's edges carry the weights of the value that X has.",
            is_abridged and "Of a wide layer, the graph shows the units that matter most.",
        ]
        return Panel(self.frame, [parts, sign_keys(signed), notes], title)
