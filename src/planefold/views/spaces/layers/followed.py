"""One row, followed through the layers: its trail, and its neighbours in each."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import (
    Formula,
    Frame,
    Mark,
    Nearest,
    Panel,
    Paths,
    Points,
    Slider,
    Text,
    control,
    join,
    number,
    significant,
    take,
)
from planefold.scene.controls import Then
from planefold.scene.panel import BARE, Size
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, FAINT, INK, NONE, PAPER, class_shape
from planefold.scene.words import shorten
from planefold.views.naming import class_names
from planefold.views.parts.layers.layered import Layered
from planefold.views.parts.rows.dots import colour_of

NEIGHBOURS = 4
# The height, in pixels, of the heading over the neighbours.
HEADING = 30


@final
@dataclass(frozen=True, eq=False)
class Followed:
    """The row that the reader chose. `depth` is the layer whose neighbours are shown."""

    layered: Layered
    depth: Numeric

    @cached_property
    def _in_order(self) -> Array:
        """The places of the rows shown, by row number: the stops of the slider."""
        return self.layered.context.shown.argsort()

    @cached_property
    def _rank(self) -> Formula:
        context = self.layered.context
        chosen = np.flatnonzero(context.shown == context.row)
        start = chosen[0] if len(chosen) else self._most_helped()
        return control("followed", self._in_order.argsort()[start])

    def _most_helped(self) -> int:
        """The place of a row with a story: few neighbours of its kind at first, and many later."""
        y = self.layered.context.y
        first, last = y[self._neighbours[[0, -1]]] - y[:, None]
        if self.layered.context.classes:
            first, last = first != 0, last != 0
        return int(np.argmax(np.abs(first).sum(axis=1) - 2 * np.abs(last).sum(axis=1)))

    @cached_property
    def place(self) -> Numeric:
        """Its place among the rows shown."""
        return take(self._in_order, self._rank)

    @cached_property
    def _neighbours(self) -> Array:
        """For each layer and row shown, the places of the nearest other rows shown."""
        places = self.layered.places
        found = [space.cloud.neighbours[places] for space in self.layered.drawn]
        own = np.repeat(places[:, None], NEIGHBOURS, axis=1)
        return places.argsort()[np.array([np.hstack([f, own])[:, :NEIGHBOURS] for f in found])]

    @cached_property
    def neighbours(self) -> Numeric:
        layers, rows, count = self._neighbours.shape
        return take(self._neighbours.reshape(layers * rows, count), self.depth * rows + self.place)

    @property
    def _then(self) -> Then:
        return self.layered.context.become(self.place)

    def gesture(self, xy: Numeric) -> Nearest:
        return Nearest(self._rank, take(xy, self._in_order), click=True, then=self._then)

    @property
    def slider(self) -> Slider:
        context = self.layered.context
        text = number(take(context.data.row_numbers[context.shown], self.place), 0)
        last = max(1, len(context.shown) - 1)
        return Slider(self._rank, "Row", 0, last, 1, text=text, then=self._then, typed=False)

    def marks(self, xy: Numeric, trail: Numeric, linked: Numeric) -> list[Mark]:
        """The row among `xy`, after its `trail`, and joined to its neighbours if `linked`."""
        at, near = take(xy, self.place)[None], take(xy, self.neighbours)
        return [
            Paths(segments(at, near), INK, 1, alpha=0.6 * linked, name="links"),
            Points(near, NONE, 11, stroke=INK, width=1.5, alpha=linked, name="neighbours"),
            Paths(trail[None], ACCENT, 1.6, dash=3, name="trail"),
            Points(trail, ACCENT, 5, stroke=PAPER),
            Points(at, NONE, 17, stroke=PAPER, width=5.5),
            Points(at, NONE, 17, stroke=ACCENT, width=3, name="followed"),
        ]

    def panel(self, size: Size, heading: Numeric) -> Panel:
        """The row and its neighbours, each as itself."""
        context = self.layered.context
        frame = Frame((0, size[0] - 8, 0, size[1] - 40), size, BARE)
        places = np.concatenate([self.place[None], self.neighbours])
        (wide, tall), cards = frame.span, np.arange(places.shape[0])
        pitch = (tall - HEADING) / (1 + NEIGHBOURS)
        corners = pair(20, tall - 2 - pitch * cards - np.where(cards > 0, HEADING, 0))
        examples, y = self.layered.examples, take(context.y, places)
        names = [shorten(name, 0.55 * wide, 12) for name in class_names(context.run)]
        label = take(names, y) if names else significant(y, 4)
        # A table's values are cut short, since a page stores them for every row.
        high = 68 if examples.has_pictures or examples.has_text else 46
        card, rule = (wide - 22, high), tall - pitch + 4
        dots = corners - [11, card[1] / 2 if examples.has_pictures else 7.5]
        marks: list[Mark] = [
            Points(
                dots, colour_of(context, y), 11, shape=class_shape(y) if names else 0, stroke=PAPER
            ),
            *examples.cards(corners, places, card, label),
            Paths(np.array([[[4, rule], [wide, rule]]]), FAINT),
            Text(np.array([[4, rule - 16]]), heading, INK, 12, align=0, bold=1),
        ]
        return Panel(frame, marks, "The row followed", note=self._answer)

    @property
    def _answer(self) -> Numeric:
        context = self.layered.context
        if not context.run.answers:
            return ""
        answer = take(context.run.decisions[context.shown], self.place)
        names = [shorten(name, 190, 12) for name in class_names(context.run)]
        return join("The model says ", take(names, answer) if names else significant(answer, 4))
