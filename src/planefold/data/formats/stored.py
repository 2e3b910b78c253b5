"""A file's rows as they are stored, before those that are not data are set aside."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column, Levels, distinct, read_column
from planefold.data.options import Reading
from planefold.data.table import RawTable

# Gives a file's rows as lines of CSV, in batches.
Lines = Callable[[], Iterator[list[str]]]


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
    lines: Lines


class StoredColumn(NamedTuple):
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
        is_whole = len(rows) == len(self.numbers) and not broken.any()
        numbers = self.numbers if is_whole else np.where(broken, np.nan, self.numbers[rows])

        def among(levels: Levels) -> Levels:
            if is_whole:
                return levels
            cells = levels.cells if "" in levels.cells else [*levels.cells, ""]
            return Levels(cells, np.where(broken, cells.index(""), levels.places[rows])).used()

        column = Column(name, numbers, lambda: among(self.read_levels()))
        if not np.isnan(numbers).any():
            return column
        return read_column(column, among(self.texts), self.mark)


class Cells(NamedTuple):
    """Every row under a text file's header. `sizes` and `lines` are as in a TableFile."""

    columns: list[StoredColumn]
    sizes: Array
    lines: Lines


def plain_column(numbers: Array, mark: str, read_levels: Callable[[], Levels]) -> StoredColumn:
    """A column that holds nothing but plain numbers and gaps."""
    return StoredColumn(numbers, Levels([""], np.broadcast_to(0, len(numbers))), mark, read_levels)


def text_column(levels: Levels, mark: str) -> StoredColumn:
    """A column from its different cells, each of which is read once."""
    values = np.full(len(levels.cells), np.nan)
    for place, cell in enumerate(with_points("\0".join(levels.cells), mark)):
        if not cell[:1].isalpha():  # Failing is slow, and a column may hold a million names.
            try:
                values[place] = float(cell)
            except ValueError:
                continue
    values[np.isinf(values)] = np.nan
    others = distinct([c if v != v else "" for c, v in zip(levels.cells, values, strict=True)])
    texts = Levels(others.cells, others.places[levels.places])
    return StoredColumn(values[levels.places], texts, mark, lambda: levels)


def with_points(joined: str, mark: str) -> list[str]:
    """The cells between NULs, so that `float` reads just those that are plain under this mark."""
    joined = joined.replace("_", "?")  # Python would read 4_75 as 475.
    joined = joined if mark == "." else joined.replace(".", "?")
    return (joined.replace(",", ".") if mark == "," else joined).split("\0")
