"""A file's rows as they are stored, before those that are not data are set aside."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column, Levels, distinct, read_column
from planefold.data.table import Table

# Some rows of a file, as the text of each column's cells.
Block = Sequence[Sequence[str]]


class TableFile(NamedTuple):
    """A table, and the rows around its data, for writing them out again."""

    table: Table
    header: list[str]  # As written; empty if there is none.
    data_rows: Array  # The place of each of the table's rows among those of `blocks`.
    blocks: Callable[[], Iterator[Block]]
    blank_lines: Array = np.zeros(0, int)  # Their places too. They have no cells at all.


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


def plain_column(numbers: Array, mark: str, read_levels: Callable[[], Levels]) -> StoredColumn:
    """A column that holds nothing but plain numbers and gaps."""
    return StoredColumn(numbers, Levels([""], np.broadcast_to(0, len(numbers))), mark, read_levels)


def text_column(levels: Levels, mark: str) -> StoredColumn:
    """A column from its different cells, each of which is read once."""
    values = np.array([plain_number(cell, mark) for cell in levels.cells])
    others = distinct(
        [c if v != v else "" for c, v in zip(levels.cells, values.tolist(), strict=True)]
    )
    texts = Levels(others.cells, others.places[levels.places])
    return StoredColumn(values[levels.places], texts, mark, lambda: levels)


def with_points(text: str, mark: str) -> str:
    """Text in which `float` finds only the numbers that are plain under this decimal mark."""
    text = text.replace("_", "?")  # Python would read 4_75 as 475.
    text = text if mark == "." else text.replace(".", "?")
    return text.replace(",", ".") if mark == "," else text


def plain_number(cell: str, mark: str) -> float:
    if cell[:1].isalpha():  # Failing is slow, and a column may hold a million names.
        return math.nan
    try:
        value = float(with_points(cell, mark))
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan
