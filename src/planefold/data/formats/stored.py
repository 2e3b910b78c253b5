"""A file's rows as they are stored, before those that are not data are set aside."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column, Levels, distinct, read_column
from planefold.data.options import Reading
from planefold.data.table import RawTable


@final
@dataclass(frozen=True)
class Request(Reading):
    """How to read a file, and what is wanted of it."""

    names: tuple[str, ...] = ()  # Columns that the user expects, which show where the header is.
    every_row: bool = False  # Keep what looks like a row of units, a total or a footnote.


class TableFile(NamedTuple):
    """A table, and the rows around its data, for writing them out again."""

    table: RawTable
    header: list[str]  # As written; empty if there is none, or if it is the columns' names.
    data_rows: Array  # The place of each of the table's rows among the file's.
    sizes: Array  # How many cells each of the file's rows has. A blank line has none.
    lines: Callable[[], Iterator[list[str]]]  # The file's rows as lines of CSV, in batches.


@final
@dataclass(frozen=True, eq=False)
class StoredColumn:
    """A column whose plain numbers are read. `texts` holds its other cells, and "" for those."""

    numbers: Array
    texts: Levels
    mark: str  # The decimal mark, or "" if nothing shows it.
    read_levels: Callable[[], Levels]

    def where(self, test: Callable[[str], object]) -> Array:
        """A mask of the cells that are not plain numbers, and whose bare text passes `test`."""
        passed = np.fromiter(map(bool, map(test, map(str.strip, self.texts.cells))), bool)
        if not passed.any():
            return np.zeros(len(self.numbers), bool)
        return passed[self.texts.places] & np.isnan(self.numbers)

    def column(self, name: str, rows: Array, broken: Array) -> Column:
        """The `rows` that are data, of which the `broken` ones are left blank."""
        numbers = self.numbers if len(rows) == len(self.numbers) else self.numbers[rows]
        if broken.any():
            numbers = np.where(broken, np.nan, numbers)

        def among(levels: Levels, wanted: Array | slice) -> Levels:
            cells = levels.cells if "" in levels.cells else [*levels.cells, ""]
            places = np.where(broken[wanted], cells.index(""), levels.places[rows[wanted]])
            used = np.bincount(places, minlength=len(cells)) > 0
            kept = [cell for cell, is_used in zip(cells, used, strict=True) if is_used]
            return Levels(kept, (used.cumsum() - 1)[places])

        column = Column(name, numbers, lambda: among(self.read_levels(), slice(None)))
        if not (unread := np.isnan(numbers)).any():
            return column
        return read_column(
            replace(column, numbers=numbers.copy()), among(self.texts, unread), self.mark
        )


class Cells(NamedTuple):
    """Every row under a text file's header. `sizes` and `lines` are as in a TableFile."""

    name: str
    columns: list[StoredColumn]
    sizes: Array
    lines: Callable[[], Iterator[list[str]]]


def plain_column(numbers: Array, mark: str, read_levels: Callable[[], Levels]) -> StoredColumn:
    """A column that holds nothing but plain numbers and gaps."""
    return StoredColumn(numbers, Levels([""], np.broadcast_to(0, len(numbers))), mark, read_levels)


def text_column(levels: Levels, mark: str) -> StoredColumn:
    """A column from its different cells, each of which is read once."""
    values = _plain_numbers(levels.cells, mark)
    others = distinct([c if v != v else "" for c, v in zip(levels.cells, values, strict=True)])
    texts = Levels(others.cells, others.places[levels.places])
    return StoredColumn(values[levels.places], texts, mark, lambda: levels)


def with_points(text: str, mark: str) -> str:
    """Text in which `float` finds only the numbers that are plain under this decimal mark."""
    text = text.replace("_", "?")  # Python would read 4_75 as 475.
    text = text if mark == "." else text.replace(".", "?")
    return text.replace(",", ".") if mark == "," else text


def _plain_numbers(cells: Sequence[str], mark: str) -> Array:
    """Each cell's value, or NaN where it is not a plain, finite number."""
    values = np.full(len(cells), np.nan)
    for place, cell in enumerate(with_points("\0".join(cells), mark).split("\0")):
        if not cell[:1].isalpha():  # Failing is slow, and a column may hold a million names.
            try:
                values[place] = float(cell)
            except ValueError:
                continue
    return np.where(np.isinf(values), np.nan, values)


def count_in(block: bytes, character: str) -> int:
    """How often a character comes. NumPy counts several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
