"""A panel that lists the rows of a chosen group, a page at a time, and lets one be chosen."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Drag, Frame, Panel, Paths, Slider, Text, control, join, number, take
from planefold.scene.controls import Then
from planefold.scene.theme import ACCENT, GRID, MUTED
from planefold.views.context import ViewContext
from planefold.views.parts.rows.examples import LINE, Examples

WIDTH, HEIGHT, TOP, PAD = 370, 428, 40, 5
# A page stores this many rows, or fewer if each brings many numbers for X.
MOST_ROWS, FEWEST_ROWS, STORED_NUMBERS = 800, 150, 64_000
# The letters of a chosen row's text that are shown.
LONGEST = 600

# How far through the group's pages the reader is, and the place among the rows of the chosen one.
SCROLL, CHOSEN = control("mistakes scroll", 0), control("mistake", -1)
FROM_THE_TOP: Then = {SCROLL: 0}


def most_rows(context: ViewContext) -> int:
    room = STORED_NUMBERS // max(1, len(context.data.features))
    return int(np.clip(room, FEWEST_ROWS, MOST_ROWS))


def shared_out(counts: Array, room: int) -> Array:
    """How many to keep of each group, so that small ones stay whole and all fit in `room`."""
    limits = np.arange(1, max(2, min(room, counts.max(initial=0)) + 1))
    totals = np.minimum(counts[counts > 0], limits[:, None]).sum(axis=1)
    return np.minimum(counts, limits[max(0, int((totals <= room).sum()) - 1)])


@final
class Listing:
    """`groups` hold positions in the data, in the order of listing, and `group` chooses one.

    `remark` gives a few words for each row of a group. Only the first `available` rows of the
    chosen group belong to it now. `others` are further rows that can be chosen elsewhere.
    """

    def __init__(
        self,
        context: ViewContext,
        groups: Sequence[Array],
        group: Numeric,
        *,
        remark: Callable[[int, Array], list[str]],
        available: Numeric = np.inf,
        others: Sequence[int] | Array = (),
    ) -> None:
        entries, sizes = np.concatenate(groups), np.array([len(rows) for rows in groups])
        self.rows = np.union1d(entries, others).astype(int)
        self._context = replace(context, shown=self.rows)
        self._examples = examples = Examples(context.run, self.rows)
        if examples.has_pictures:
            self._across, self._down = 4, 4
        else:
            lines = 1 + min(examples.lines_needed(WIDTH), 3 if examples.has_text else 2)
            self._across, self._down = 1, (HEIGHT - TOP) // (lines * LINE + 2 * PAD)
        slots = self._across * self._down
        self._sizes = sizes
        self._most_pages = -(-sizes.max() // slots)
        self.count = np.minimum(take(sizes, group), available)
        self._pages = np.maximum(np.ceil(self.count / slots), 1)
        self._first = slots * np.floor(SCROLL * (self._pages - 1) + 0.5)
        self._last = np.minimum(self._first + slots, self.count)
        rank = self._first + np.arange(slots)
        entry = take(np.cumsum(sizes) - sizes, group) + rank
        # The place among `rows` of the row in each slot, or -1.
        self.places = np.where(
            rank < self.count, take(np.searchsorted(self.rows, entries), entry), -1
        )
        remarks = [text for g, rows in enumerate(groups) if len(rows) for text in remark(g, rows)]
        self._remarks = take(np.array(remarks, str), entry)

    def choosing(self, place: Numeric) -> Then:
        """What to set when the row at this place among `rows` is chosen. -1 changes nothing."""
        changes = {CHOSEN: place, **self._context.become(place)}
        return {target: np.where(place >= 0, value, target) for target, value in changes.items()}

    @property
    def hint(self) -> str:
        return "Click a row to make it X." if self._context.become(0) else ""

    def chosen(self) -> Numeric:
        """The chosen row, with its text if it has one, or nothing."""
        name = self._examples.name(CHOSEN, WIDTH)
        end: Numeric = "."
        if self._examples.has_text:
            texts = [t if len(t) <= LONGEST else f"{t[:LONGEST]}…" for t in self._examples.texts]
            end = join(": ", take(texts, CHOSEN))
        return np.where(CHOSEN >= 0, join("You chose ", name, end), "")

    def notes(self, totals: Array) -> list[str]:
        """Says so if any group, of the true sizes `totals`, is not listed to its end."""
        if (self._sizes >= totals).all():
            return []
        return [f"A long list ends early: the longest has {self._sizes.max():,} rows."]

    def sliders(self) -> list[Slider]:
        if self._most_pages < 2:
            return []
        return [
            Slider(
                SCROLL,
                "Rows",
                0,
                1,
                1 / (self._most_pages - 1),
                text=self._span(),
                when=self._pages > 1,
                typed=False,
            )
        ]

    def panel(self, title: Numeric, order: str, total: Numeric) -> Panel:
        """`order` says what comes first, and `total` is the size of the whole group."""
        cell = np.array([WIDTH / self._across, (HEIGHT - TOP) / self._down])
        down, across = np.divmod(np.arange(self._across * self._down), self._across)
        corners = np.stack([across * cell[0], HEIGHT - TOP - down * cell[1]], axis=1)
        square = np.array([[0, 0], [1, 0], [1, -1], [0, -1], [0, 0]]) * (cell - 2) + [1, -1]
        boxes, filled = corners[:, None] + square, (self.places >= 0) * 1.0
        pad = np.array([PAD + 3, PAD] if self._across == 1 else [2, 1])
        marks = [
            Paths(boxes[:, :2], GRID, alpha=filled * (self._across == 1)),
            Paths(
                boxes,
                ACCENT,
                1.5,
                alpha=filled * np.equal(self.places, CHOSEN),
                fill=ACCENT,
                tint=0.08,
                name="chosen",
            ),
            *self._examples.cards(
                corners + pad * [1, -1], self.places, tuple(cell - 2 * pad), self._remarks
            ),
            Text(np.array([[WIDTH / 2, HEIGHT / 2]]), "No rows", MUTED, alpha=np.equal(total, 0)),
        ]
        pointer = control("mistakes pointer", [cell[0] / 2, HEIGHT - TOP - 1])
        column = np.clip(np.floor(pointer[0] / cell[0]), 0, self._across - 1)
        line = np.clip(np.floor((HEIGHT - TOP - pointer[1]) / cell[1]), 0, self._down - 1)
        at = np.clip(pointer, 0, np.array([WIDTH, HEIGHT - TOP]))
        click = Drag(pointer, at, self.choosing(take(self.places, line * self._across + column)))
        note = np.where(
            self.count > 0, join(self._span(), " of ", number(total, 0), f", {order}"), ""
        )
        frame = Frame((0, WIDTH, 0, HEIGHT - TOP), (WIDTH, HEIGHT), (0, 0, 0, TOP))
        return Panel(frame, marks, title, note=note, gestures=[click])

    def _span(self) -> Numeric:
        return np.where(
            self.count > 0, join(number(self._first + 1, 0), "–", number(self._last, 0)), ""
        )
