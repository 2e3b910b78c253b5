"""The network as circles and edges."""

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
class Diagram:
    """The network at work on the row `x`. Column 0 is the input.

    `units` are those drawn in each column: all, or those that matter most. With `split`, a neuron
    is two circles: its sum, then its output. A `roomy` diagram stands beside no square panel, so
    it takes the shape that suits it.
    """

    def __init__(
        self, context: DenseContext, x: Numeric, *, split: bool = False, roomy: bool = False
    ) -> None:
        self.context, self.x, self.split = context, x, split
        self.inputs, sizes = Inputs(context, MOST_NODES - 2, spare=2), context.network.sizes
        self.units, self._read = [self.inputs.shown], context.network.encode(x[None])[0]
        for depth, count in enumerate(sizes[1:], 1):
            most = MOST_OUTPUTS if depth == len(sizes) - 1 else MOST_NODES
            self.units.append(context.prominent(depth, count if count <= most else most - 2))
        drawn = np.array([len(units) for units in self.units])
        # In a packed column, words stand beside the circles.
        self._left_out, self._packed = [self.inputs.count, *sizes[1:]] - drawn, drawn > MOST_NODES
        rows = drawn + 0.6 * (self._left_out > 0)  # The count of those left out takes room too.
        wide, tall = max(WIDEST if roomy else SQUARE[0], len(sizes) * CLOSEST[split]), SQUARE[1]
        if roomy:
            needed = rows * np.where(rows <= MOST_NODES, LARGEST + 2 * LINE + 8, 36)
            tall = max(min(tall, 60 + 105 * rows.max()), 56 + needed.max())
        self.frame, self._pitches = Frame.pixels((wide, tall)), np.minimum((tall - 56) / rows, 120)
        self.diameters = np.minimum(LARGEST, self._pitches - np.where(self._packed, 3, LINE))
        self._across = self._columns(drawn)
        self._gap = np.diff(self._across).min()
        self.centres = [
            pair(across, tall / 2 - 15 - (np.arange(n) - (rows[d] - 1) / 2) * self._pitches[d])
            for d, (across, n) in enumerate(zip(self._across, drawn, strict=True))
        ]

    def _columns(self, drawn: Array) -> Array:
        """How far across each column stands, given how many units each has."""
        wide, share = self.frame.size[0], self.frame.size[0] / len(drawn) / 2
        # The inputs have the longest names, so they get the wider edge.
        left, right = min(1.15 * share, WIDEST_NAME / 2 + 2), np.clip(share - 12, 36, 56)
        right = 100 + LARGEST / 2 * self.split if self._packed[-1] else right + 12 * self.split
        # Edges that are few enough to carry their numbers get more room.
        gaps = 1 + 0.25 * (drawn[:-1] * drawn[1:] <= MOST_NUMBERED)
        return left + (wide - left - right) * np.cumsum([0, *gaps]) / sum(gaps)

    def side(self, depth: int, way: int) -> Array:
        """Where edges arrive at a column (`way` −1) or leave it (1)."""
        shift = way * self.diameters[depth] * 0.53 if self.split and depth else 0
        return self.centres[depth] + [shift, 0]

    def lines(self, depth: int) -> Array:
        """The edges into a column, (edges, 2, 2), input by input."""
        start, end = self.side(depth - 1, 1), self.side(depth, -1)
        if depth == 1:
            start = start + pair(BOX.max() * self.inputs.categorical, 0)
        return np.stack([start.repeat(len(end), axis=0), np.tile(end, (len(start), 1))], axis=1)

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
        edges = Paths(lines, sign_colour(shown), width, alpha=alpha, name=f"edges {depth}")
        taken = np.vstack([self._words(depth - 1), self._words(depth)])
        return [edges, *edge_labels(lines, shown, taken, f"weights {depth}")]

    def _words(self, depth: int) -> Array:
        """Points along the words over, in and under each of a column's circles."""
        halves = np.array([[width(name, TEXT) / 2 - 6] for name in self._names(depth)])
        along, reach = np.linspace(-1, 1, 7), LARGEST / 2 + 8
        over, under = pair(halves * along, reach), pair(32 * along, -reach)
        centres = self.centres[depth][:, None]
        rows = [centres + offsets for offsets in (over, pair(12 * along, 0), under)]
        return np.vstack(rows).reshape(-1, 2)

    def _names(self, depth: int) -> list[str]:
        """A column's names, each cut to its room."""
        names = [self.context.names[depth][i] for i in self.units[depth]]
        edge = min(self._across[depth], self.frame.size[0] - self._across[depth])
        # An input's name may take the room that the next column's names leave.
        beside = self._gap if depth else max(width(name, TEXT) for name in self._names(1))
        room = min(2 * self._gap - beside - 4, 2 * edge - 2, WIDEST_NAME)
        room = 74 if self._packed[depth] else room
        return [shorten(name, room, TEXT) for name in (names if depth else self.inputs.names)]

    def _strengths(self, depth: int, weights: Numeric) -> Numeric:
        """Each edge's weight as a share of the largest. An input counts by its spread."""
        spread = np.ones((1, 1))
        if depth == 1:
            flags = self.context.network.input_flags
            spread = np.where(flags, 1, standardiser(self.context.values[0])[1])[:, None]
        own = self.context.network.layers[depth - 1].weights
        largest = np.abs(default_value(self.drawn(depth, own * spread))).max()
        return np.minimum(np.abs(self.drawn(depth, weights * spread)) / (largest or 1), 1.5)

    def discs(self, depth: int, fullness: Numeric, way: int = 1) -> list[Mark]:
        """A column's circles, which fill up to a `fullness` of 1."""
        places, size = self.side(depth, way), self.diameters[depth]
        tint, round_ = 0.5 * np.minimum(np.abs(fullness), 1), ~self._boxed(depth)
        look = {"stroke": MUTED, "width": 1.1, "alpha": round_, "tint": tint}
        marks: list[Mark] = [Points(places, PAPER, size, alpha=round_)]
        marks.append(Points(places, sign_colour(fullness), size, **look))
        if not round_.all():
            marks.append(Paths(places[~round_, None] + BOX, MUTED, 1.1, fill=PAPER))
        return marks

    def blanks(self) -> list[Mark]:
        """Every neuron, before anything has reached it."""
        columns = zip(self.centres[1:], self.diameters[1:], strict=True)
        return [Points(centres, PAPER, size, stroke=FAINT) for centres, size in columns]

    def _boxed(self, depth: int) -> Array:
        return np.zeros(len(self.units[depth]), bool) if depth else self.inputs.categorical

    def nodes(self, depth: int, outputs: Numeric, sums: Numeric = None) -> list[Mark]:
        """A column's circles for one row's outputs, (width,), and when split its sums."""
        units, typical = self.units[depth], self.context.values[depth][:, self.units[depth]]
        # A layer's neurons share one scale, but each input has its own units.
        scale = np.maximum(np.abs(typical).max(axis=None if depth else 0), 1e-300)
        values = take(outputs, units)
        # A value far below the usual size is written as 0.00.
        is_slight = (scale >= 0.1) * (np.abs(values) < 0.1)
        texts = np.where(is_slight, number(values, 2), compact(values))
        if not depth:
            texts = self._as_cells(values, texts)
        marks = self.discs(depth, values / scale)
        if self.diameters[depth] < READABLE:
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
        centres, reach = self.centres[depth], self.diameters[depth] / 2 + LINE / 2
        above = centres + pair(0, np.where(self._boxed(depth), BOX[2, 1] + 8, reach))
        align = 0.5
        if self._packed[depth]:
            above, align = self.side(depth, 1) + pair(reach, 6), 0
        heading = self.context.network.layers[depth - 1].function.label if depth else "input"
        heading = f"sum, {heading}" if self.split and depth else heading
        names = Text(above, self._names(depth), INK, TEXT, align=align, name=f"names {depth}")
        top = pair(centres[:1, 0], self.frame.size[1] - 26)
        marks = [*plated(names), Text(top, heading, MUTED, TEXT)]
        if rest := self._left_out[depth]:
            at = centres[-1:] - pair(0, min(0.8 * self._pitches[depth] + 2, reach + 20))
            marks.append(Text(at, f"+ {rest:,} more", MUTED, TEXT, bold=1))
        return marks

    def subscripts(self, depth: int, texts: Numeric, colour: Numeric, name: str) -> list[Mark]:
        """A line under each circle, where there is room for one."""
        spare = self._pitches[depth] - self.diameters[depth] >= 2 * LINE
        fits = self.diameters[depth] >= READABLE if self._packed[depth] else spare
        return self._beneath(depth, texts, colour, name) if fits else []

    def biases(self, depth: int, bias: Numeric) -> list[Mark]:
        word = "bias " if self._gap > BIAS_ROOM else "b "
        texts = join(word, compact(take(bias, self.units[depth])))
        return self.subscripts(depth, texts, MUTED, f"biases {depth}")

    def _beneath(self, depth: int, texts: Numeric, colour: Numeric, name: str) -> list[Mark]:
        reach, packed = self.diameters[depth] / 2 + LINE / 2, self._packed[depth]
        at = self.side(depth, 1) + pair(reach, -6) if packed else self.centres[depth] - [0, reach]
        return plated(Text(at, texts, colour, TEXT, align=0 if packed else 0.5, name=name))

    def panel(self, parts: Part, title: str, signed: str = "weight") -> Panel:
        """The parts with the diagram's notes. The edges' colours show the sign of a `signed`."""
        notes: Part = [
            self.inputs.categorical.any()
            and "A category's edges carry the weights of the value that X has.",
            self._left_out.any() and "Of a wide layer, the graph shows the units that matter most.",
        ]
        return Panel(self.frame, [parts, sign_keys(signed), notes], title)
