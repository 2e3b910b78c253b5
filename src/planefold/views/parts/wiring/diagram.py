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
    Paths,
    Points,
    Text,
    join,
    number,
    significant,
    take,
)
from planefold.scene.panel import SQUARE
from planefold.scene.shapes import pair, plated
from planefold.scene.theme import INK, MUTED, PAPER
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext
from planefold.views.parts.wiring.numerals import figures, sign_colour

# A longer column is abridged. Outputs may be packed closer, as their words can stand beside them.
MOST_NODES, MOST_OUTPUTS = 8, 15
# Up to this many edges between two layers, each carries its weight in figures.
MOST_NUMBERED = 6


@final
@dataclass(frozen=True, eq=False)
class Diagram:
    """Column 0 is the input. With `split`, a neuron is two circles: its sum, then its output.

    A `roomy` diagram stands beside no square panel, so it takes the shape that suits it.
    """

    context: DenseContext
    split: bool = False
    roomy: bool = False

    @cached_property
    def units(self) -> list[Array]:
        """The units drawn in each column: all, or those that matter most."""
        widths = list(map(len, self.context.names))
        limits = [MOST_NODES] * (len(widths) - 1) + [MOST_OUTPUTS]
        return [
            self.context.prominent(depth, n if n <= most else most - 2)
            for depth, (n, most) in enumerate(zip(widths, limits, strict=True))
        ]

    @cached_property
    def frame(self) -> Frame:
        columns, rows = len(self.units), max(map(len, self.units))
        wide = max(SQUARE[0], columns * (150 if self.split else 104))
        if not self.roomy:
            return Frame.pixels((wide, SQUARE[1]))
        wide = max(wide, min(columns * 175, 530) + 70 * self.split)
        return Frame.pixels((wide, min(SQUARE[1], 60 + 105 * rows)))

    @cached_property
    def size(self) -> float:
        """The diameter of a circle."""
        return 37 if max(map(len, self.units)) <= 5 else 24 + 3 * (len(self.units[-1]) < 14)

    @cached_property
    def centres(self) -> list[Array]:
        edge = min(self.frame.size[0] / len(self.units) / 2, 75)
        right = 85 + self.size * self.split / 2 if len(self.units[-1]) > MOST_NODES else edge
        columns = np.linspace(edge, self.frame.size[0] - right, len(self.units))
        places, tall = [], self.frame.size[1] - 56
        for x, units, names in zip(columns, self.units, self.context.names, strict=True):
            rows = len(units) + 0.6 * (len(units) < len(names))
            places.append(
                pair(
                    x,
                    18
                    + tall / 2
                    - (np.arange(len(units)) - (rows - 1) / 2) * min(tall / rows, 120),
                )
            )
        return places

    def side(self, depth: int, way: int) -> Array:
        """Where edges arrive at a column (`way` −1) or leave it (1)."""
        return self.centres[depth] + [way * self.size * 0.53 * (self.split and depth > 0), 0]

    def along(self, depth: int, share: Numeric) -> Numeric:
        """Places, (edges, shares, 2), on the edges into column `depth`, input by input."""
        start, end = self.side(depth - 1, 1), self.side(depth, -1)
        start, end = start.repeat(len(end), axis=0), np.tile(end, (len(start), 1))
        return start[:, None] + (end - start)[:, None] * share[:, None]

    def drawn(self, depth: int, weights: Numeric) -> Numeric:
        """Of a layer's (inputs, outputs), the entries that have edges, in the order of `along`."""
        return take(take(weights, self.units[depth - 1]), self.units[depth], 1).reshape(-1)

    def strengths(self, depth: int, weights: Numeric) -> Numeric:
        """Each edge's size from 0 to 1. Inputs differ in units, so each counts by its spread."""
        spread = standardiser(self.context.values[0])[1][:, None] if depth == 1 else 1
        largest = np.abs(
            self.drawn(depth, self.context.network.layers[depth - 1].weights * spread)
        ).max()
        return np.minimum(np.abs(self.drawn(depth, weights * spread)) / (largest or 1), 1.5)

    def edges(self, depth: int, weights: Numeric) -> list[Mark]:
        shown, strength = self.drawn(depth, weights), self.strengths(depth, weights)
        heaviest, darkest = (4.5, 0.7) if len(shown) <= 20 else (2.4, 0.55)
        lines = self.along(depth, np.array([0.0, 1.0]))
        colour = sign_colour(shown)
        style = 0.4 + heaviest * strength, darkest - 0.4 * (1 - strength)
        marks: list[Mark] = [Paths(lines, colour, *style, name=f"edges {depth}")]
        if len(shown) > MOST_NUMBERED or np.ptp(lines[0, :, 0]) < 70 + 16 * len(shown):
            return marks
        # Each figure takes the first place on its edge that is clear of other words and edges.
        choices = self.along(depth, np.array([0.5, 0.42, 0.58, 0.35, 0.65, 0.29, 0.71]))
        circles = np.concatenate(self.centres[depth - 1 : depth + 1])
        words = pair(np.array([[-12], [12]]), np.array([-1, 1]) * (self.size / 2 + 7))
        taken, reach = (circles[:, None, None] + words).reshape(-1, 2), np.array([40, 13])
        heights = np.sort(np.abs(choices[:, None, :, 1] - choices[:, :, 1]), axis=1)[:, 1:]
        for spots, gaps in zip(choices, heights.min(axis=1, initial=11) / 11, strict=True):
            room = np.minimum(
                np.abs((spots[:, None] - taken) / reach).max(axis=2).min(axis=1), gaps
            )
            taken = np.vstack([taken, spots[room.argmax()]])
        return [
            *marks,
            *plated(
                Text(taken[-len(shown) :], significant(shown), colour, 9.5, name=f"weights {depth}")
            ),
        ]

    def circles(
        self, places: Array, values: Numeric, fullness: Numeric, name: str, usual: Numeric = None
    ) -> list[Mark]:
        """Circles that fill, up to a `fullness` of 1, with the values written in them.

        Given the `usual` size of such values, a far smaller one is written as 0.00.
        """
        texts = figures(values)
        if usual is not None:
            texts = np.where((usual >= 0.1) * (np.abs(values) < 0.1), number(values, 2), texts)
        tint = 0.5 * np.minimum(np.abs(fullness), 1)
        return [
            Points(places, PAPER, self.size),
            Points(places, sign_colour(fullness), self.size, 0, MUTED, 1.1, tint=tint),
            Text(places, texts, INK, self.size * 0.15 + 4.4, name=name),
        ]

    def nodes(self, depth: int, outputs: Numeric, sums: Numeric = None) -> list[Mark]:
        """A column's circles for one row's outputs, (width,), and when split its sums."""
        units, typical = self.units[depth], self.context.values[depth][:, self.units[depth]]
        # A layer's neurons share one scale, but each input has its own units.
        scale = np.maximum(np.abs(typical).max(axis=None if depth else 0), 1e-300)
        values = take(outputs, units)
        marks = self.circles(self.side(depth, 1), values, values / scale, f"values {depth}", scale)
        if self.split and depth:
            marks += self.circles(
                self.side(depth, -1), take(sums, units), np.zeros(1), f"sums {depth}"
            )
        return marks

    def captions(self, depth: int, bias: Numeric = None) -> list[Mark]:
        """A column's heading, its names above the circles and its biases below."""
        names, centres = self.context.names[depth], self.centres[depth]
        size, reach = (10.5, self.size / 2 + 8) if self.size > 30 else (9, self.size / 2 + 5)
        room = min(b[0, 0] - a[0, 0] for a, b in pairwise(self.centres)) - 6
        room = min(room, 2 * self.centres[0][0, 0] - 2)
        above, below, align = centres + pair(0, reach), centres - pair(0, reach), 0.5
        if len(centres) > MOST_NODES:
            above, below = (self.side(depth, 1) + pair(reach, dy) for dy in (5, -5))
            room, align = 66, 0
        shown = [shorten(names[i], room, size) for i in self.units[depth]]
        heading = self.context.network.layers[depth - 1].function.label if depth else "input"
        heading = f"sum, {heading}" if self.split and depth else heading
        marks = plated(Text(above, shown, INK, size, align))
        marks.append(Text(pair(centres[:1, 0], self.frame.size[1] - 29), heading, MUTED, 10.5))
        if depth:
            text = join("bias ", figures(take(bias, self.units[depth])))
            marks += plated(Text(below, text, MUTED, size - 0.5, align, name=f"biases {depth}"))
        if rest := len(names) - len(shown):
            at = centres[-1:] - pair(0, reach + (18 if align else 4))
            marks.append(Text(at, f"+ {rest:,} more", MUTED, 10.5, bold=1))
        return marks

    def panel(self, marks: list[Mark], title: str = "The network") -> Panel:
        return Panel(self.frame, marks, title)

    @property
    def notes(self) -> list[str]:
        notes = [
            "An input's edges are as wide as the weight times that input's standard deviation."
        ]
        if any(len(u) < len(n) for u, n in zip(self.units, self.context.names, strict=True)):
            notes.append("Of a wide layer, the graph shows the units that matter most to the next.")
        return notes
