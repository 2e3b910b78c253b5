"""Delimited text, however it was saved: every cell is kept, and read a column at a time."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TextIO

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Levels, distinct
from planefold.data.formats.layout import Layout
from planefold.data.formats.stored import (
    Block,
    StoredColumn,
    plain_column,
    text_column,
    with_points,
)
from planefold.data.table import check_size
from planefold.errors import PlanefoldError

BLOCK = 1 << 22
LONGEST_LINE = 2_000_000


def text_blocks(file: TextIO) -> Iterator[str]:
    """A file's text in whole lines, without the marks that editors leave in it."""
    for block in iter(lambda: file.read(BLOCK) + file.readline(LONGEST_LINE), ""):
        yield block.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")


class Grid:
    """The cells under the header. A column's are joined into a few strings, to spare memory."""

    def __init__(self, blocks: Iterator[str], layout: Layout, name: str) -> None:
        self.layout, self.name = layout, name
        self.parts: list[list[str]] = [[] for _ in range(layout.width)]
        lines = chain.from_iterable(io.StringIO(layout.dialect.regular(block)) for block in blocks)
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        reader = csv.reader(
            islice(lines, layout.skip, None),
            delimiter=layout.dialect.delimiter,
            skipinitialspace=layout.padded,
        )
        self._sizes: list[int] = []
        try:
            while rows := list(islice(reader, max(200, 40_000 // layout.width))):
                self._add(rows)
        except csv.Error as error:
            raise PlanefoldError(
                f"A cell of {name} is over {LONGEST_LINE:,} characters long. Look for a quotation "
                'mark (") that is never closed.'
            ) from error
        self.sizes = np.array(self._sizes, int)  # How many cells each row has.

    def _add(self, rows: list[list[str]]) -> None:
        width, start = self.layout.width, len(self._sizes)
        check_size(start + len(rows), width)
        sizes = list(map(len, rows))
        if set(sizes) != {width}:
            for i, row in enumerate(rows):
                sizes[i] = len(row) if "".join(row[width:]).strip() else min(len(row), width)
                rows[i] = (row + [""] * width)[:width]
        self._sizes += sizes
        for parts, cells in zip(self.parts, zip(*rows, strict=True), strict=True):
            parts.append("\0".join(cells))
            if "\n" in parts[-1]:
                self._check_quotes(cells, start)

    def _check_quotes(self, cells: Sequence[str], start: int) -> None:
        """Refuse a cell whose further lines each look like a row of the table."""
        delimiter, width = self.layout.dialect.delimiter, self.layout.width
        for row, cell in enumerate(cells, start + 1):
            lines = cell.rstrip("\n").split("\n")[1:]
            like_rows = sum(line.count(delimiter) == width - 1 for line in lines)
            if width > 1 and like_rows >= max(1 if width > 3 else 3, 0.9 * len(lines)):
                raise PlanefoldError(
                    f'Row {row} of {self.name} opens a quotation mark (") that takes in the rows '
                    "after it. Close it or remove it."
                )

    def blocks(self) -> Iterator[Block]:
        """Every row, but for blank lines at the end."""
        left = np.flatnonzero(self.sizes).max(initial=-1) + 1
        for parts in zip(*self.parts, strict=True):
            if left > 0:
                yield (block := [part.split("\0")[:left] for part in parts])
                left -= len(block[0])

    def samples(self) -> list[list[str]]:
        """Some cells of each column, from all through the file."""
        step = max(1, len(self.sizes) // max(20, min(1000, 20_000 // self.layout.width)))
        return [
            [cell for part in parts[:: 1 + len(parts) // 50] for cell in part.split("\0")[::step]]
            for parts in self.parts
        ]

    def column(self, j: int, mark: str) -> StoredColumn:
        def levels() -> Levels:
            return distinct("\0".join(self.parts[j]).split("\0"))

        try:
            numbers = np.concatenate([_floats(with_points(part, mark)) for part in self.parts[j]])
        except ValueError:
            return text_column(levels(), mark)
        return plain_column(numbers, mark, levels)

    def broken(self, is_data: Array) -> Array:
        """Rows with too many cells, and those with too few unless the file makes a habit of it."""
        header, width = self.layout.header, self.layout.width
        named = max((j + 1 for j, name in enumerate(header) if name), default=width)
        long, short = is_data & (self.sizes > width), is_data & (self.sizes < named)
        habit = short.sum() > max(2, is_data.sum() / 10) and self.layout.dialect.delimiter != " "
        return long if habit else long | short


def _floats(text: str) -> Array:
    numbers = np.array(text.split("\0"), float)
    if not np.isfinite(numbers).all():
        raise ValueError(text[:20])
    return numbers
