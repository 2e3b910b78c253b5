"""A table: HTML that can be searched, sorted and downloaded in a page, and text in a still."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.numerals import percent, write_number
from planefold.scene.controls import Then
from planefold.scene.formula import Evaluator
from planefold.scene.marks import Mark, Paths, Text, Thumbnails
from planefold.scene.operations import is_text
from planefold.scene.panel import BARE, SQUARE, TICK_SIZE, Frame, Panel
from planefold.scene.theme import GRID, MUTED
from planefold.scene.words import BOLD, shorten, width

# In a still, in pixels: a line of text, a line with a picture, and the gap between columns.
LINE, PICTURE_LINE, GAP = 24, 38, 14
# A column of long texts is cut to no less than this, so that a few words can be read.
NARROWEST_TEXT = 170


@final
@dataclass(frozen=True, eq=False)
class TableColumn:
    """`values`, (rows,), are texts, numbers, or positions in `labels`. NaN is an empty cell.

    Numbers are shown to `decimals`, or as shares in `percent`, or else to six digits. They are
    sorted and downloaded in full. Values that `are_classes` get their class's marker, as on a map.
    """

    name: str
    values: Numeric
    _: KW_ONLY
    labels: Sequence[str] = ()
    decimals: int | None = None
    percent: bool = False
    are_classes: bool = False

    def written(self, values: Array) -> list[str]:
        """Some of its values as text. `render/web/cells.js` does the same."""
        if is_text(values):
            return list(values.tolist())
        return ["" if np.isnan(value) else self._number(value) for value in values.tolist()]

    def _number(self, value: float) -> str:
        if self.labels:
            return self.labels[int(value)]
        if self.percent:
            return percent(value)
        if self.decimals is not None:
            return write_number(value, self.decimals)
        return (f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}").replace(
            "-", "−", value < 0
        )


@final
@dataclass(frozen=True, eq=False)
class Table:
    """Lists the rows that `listed`, (rows,), marks, from the lowest `rank`, (rows,), up.

    Choosing a row sets `control` to its one of `keys`, (rows,), and the row whose key the control
    holds is marked. `pictures` are uint8 images, as for `Thumbnails`, and each row's place among
    them. `lines` rows are in sight at once. A long table can be searched, and says `missing`
    of a key or text that it does not hold. `download` names the file that the rows listed are saved
    as. A search sets the control `found`, (rows,), to 1 for the rows that match and 0 for the rest.
    A table that is not `wide` stands beside the panels. Values and titles may be formulas.
    """

    title: Numeric
    columns: Sequence[TableColumn]
    _: KW_ONLY
    note: Numeric = ""
    listed: Numeric = 1
    rank: Numeric = 0
    control: Numeric = None
    found: Numeric = None
    keys: Numeric = 0
    then: Then = field(default_factory=dict)
    pictures: tuple[Array, Numeric] | None = None
    lines: int = 9
    download: str = ""
    missing: str = ""
    wide: bool = False
    printed: Numeric = 1  # Whether a still has it too.

    def properties(self) -> Iterator[Numeric]:
        yield from (self.title, self.note, self.listed, self.rank, self.keys)
        yield from (self.control, self.found, *(column.values for column in self.columns))

    def order(self, values: Evaluator) -> Array:
        """The positions of the rows listed, in their order."""
        every = np.zeros(len(values(self.columns[0].values)))
        order = np.argsort(values(self.rank) + every, kind="stable")
        return order[(values(self.listed) + every)[order] > 0]

    def cells(self, values: Evaluator, rows: Array | None = None) -> dict[str, list[str]]:
        """Each column's texts for some rows: by default, those listed."""
        rows = self.order(values) if rows is None else rows
        return {c.name: c.written(values(c.values)[rows]) for c in self.columns}

    def panel(self, values: Evaluator) -> Panel:
        """The first rows and columns as text, as many as fit, and no taller than those."""
        room, tall = SQUARE[0] - 8, SQUARE[1] - BARE[1] - BARE[3]
        pitch, order = PICTURE_LINE if self.pictures else LINE, self.order(values)
        rows = order[: int((tall - 2 * LINE) // pitch)]
        heights = tall - LINE - pitch * (np.arange(len(rows)) + 0.5)
        rules = np.append(tall - LINE, heights - pitch / 2)
        marks: list[Mark] = [Paths(np.array([[[0, y], [room, y]] for y in rules]), GRID)]
        left = 0.0
        if self.pictures:
            images, places = self.pictures
            xy, left = np.stack([0 * heights + pitch / 2, heights], axis=1), pitch + GAP / 2
            marks.append(Thumbnails(xy, images, values(places)[rows], pitch - 4, name="pictures"))
        cells = self.cells(values, rows)
        for (name, texts), wide in zip(cells.items(), _widths(cells, room - left), strict=False):
            heading = shorten(name, wide, TICK_SIZE * (1 + BOLD))
            short = np.array([shorten(text, wide, TICK_SIZE) for text in texts], str)
            xy, top = np.stack([0 * heights + left, heights], axis=1), [[left, tall - LINE / 2]]
            marks.append(Text(np.array(top), heading, MUTED, TICK_SIZE, align=0, bold=1))
            marks.append(Text(xy, short, size=TICK_SIZE, align=0, name=name))
            left += wide + GAP
        more = len(order) - len(rows)
        last = f"and {more:,} more" if more else "" if len(rows) else "None"
        marks.append(Text(np.array([[0, rules[-1] - LINE / 2]]), last, MUTED, TICK_SIZE, align=0))
        unused = max(0, rules[-1] - LINE)
        frame = Frame((0, room, unused, tall), (room + 8, SQUARE[1] - unused), BARE)
        return Panel(frame, marks, str(values(self.title)), note=str(values(self.note)))


def _widths(cells: dict[str, list[str]], room: float) -> list[float]:
    """The widths of the first columns, as many as fit. The longest gets any room that is left."""
    wanted = np.array(
        [
            max([width(name, TICK_SIZE * (1 + BOLD)), *(width(text, TICK_SIZE) for text in texts)])
            for name, texts in cells.items()
        ]
    )
    widths = np.minimum(wanted + 1, NARROWEST_TEXT)
    widths = widths[np.cumsum(widths + GAP) <= room + GAP]
    longest = wanted[: len(widths)].argmax()
    spare = room + GAP - (widths + GAP).sum()
    widths[longest] = min(wanted[longest] + 1, widths[longest] + spare)
    return list(widths.tolist())
