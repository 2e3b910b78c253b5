"""Delimited text, however it was saved: every cell is kept, and read a column at a time."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from planefold.cells.column import Levels, distinct
from planefold.cells.spelling import decimal_marks
from planefold.data.formats.layout import Layout, lines_of
from planefold.data.formats.stored import (
    Cells,
    StoredColumn,
    plain_column,
    text_column,
    with_points,
)
from planefold.data.table import check_size
from planefold.data.writing import csv_lines
from planefold.errors import PlanefoldError

LONGEST_LINE = 2_000_000

# A column's cells, joined by NUL into a few strings, which spares memory.
Parts = list[str]


def text_cells(text: str, layout: Layout, name: str, mark: str) -> Cells:
    """The cells under the header. Without a decimal `mark`, the cells themselves show it."""
    columns: list[Parts] = [[] for _ in range(layout.width)]
    sizes: list[int] = []
    for rows in _batches(text, layout, name):
        check_size(len(sizes) + len(rows), layout.width)
        start = len(sizes)
        sizes += _evened(rows, layout.width)
        for parts, cells in zip(columns, zip(*rows, strict=True), strict=True):
            parts.append("\0".join(cells))
            if "\n" in parts[-1]:
                _check_quotes(cells, start, layout, name)
    if not sizes:
        raise PlanefoldError(f"{name} has no rows of data.")
    # Some cells of each column, from all through the file.
    step = max(1, len(sizes) // max(20, min(1000, 20_000 // layout.width)))
    samples = [
        [cell for part in parts[:: 1 + len(parts) // 50] for cell in part.split("\0")[::step]]
        for parts in columns
    ]
    marks = [mark] * layout.width if mark else decimal_marks(samples, layout.dialect.delimiter)

    def lines() -> Iterator[list[str]]:
        for parts in zip(*columns, strict=True):
            yield csv_lines([part.split("\0") for part in parts])

    return Cells(list(map(_stored, columns, marks)), np.array(sizes), lines)


def _batches(text: str, layout: Layout, name: str) -> Iterator[list[list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    lines = islice(lines_of(text, layout.dialect), layout.skip, None)
    reader = csv.reader(lines, delimiter=layout.dialect.delimiter, skipinitialspace=layout.padded)
    try:
        while rows := list(islice(reader, max(200, 40_000 // layout.width))):
            yield rows
    except csv.Error as error:
        raise PlanefoldError(
            f"A cell of {name} is over {LONGEST_LINE:,} characters long. Look for a quotation "
            'mark (") that is never closed.'
        ) from error


def _evened(rows: list[list[str]], width: int) -> list[int]:
    """Cut or pad each row to `width`, and give how many cells it had, less blank ones past that."""
    sizes = list(map(len, rows))
    if set(sizes) != {width}:
        for i, row in enumerate(rows):
            sizes[i] = len(row) if "".join(row[width:]).strip() else min(len(row), width)
            rows[i] = (row + [""] * width)[:width]
    return sizes


def _check_quotes(cells: Sequence[str], start: int, layout: Layout, name: str) -> None:
    """Refuse a cell whose further lines each look like a row of the table."""
    delimiter, width = layout.dialect.delimiter, layout.width
    for row, cell in enumerate(cells, start + 1):
        lines = cell.rstrip("\n").split("\n")[1:]
        like_rows = sum(line.count(delimiter) == width - 1 for line in lines)
        if width > 1 and like_rows >= max(1 if width > 3 else 3, 0.9 * len(lines)):
            raise PlanefoldError(
                f'Row {row} of {name} opens a quotation mark (") that takes in the rows '
                "after it. Close it or remove it."
            )


def _stored(parts: Parts, mark: str) -> StoredColumn:
    def read_levels() -> Levels:
        return distinct("\0".join(parts).split("\0"))

    with suppress(ValueError):  # Then each different cell is read on its own.
        numbers = np.concatenate([np.array(with_points(p, mark), float) for p in parts])
        if np.isfinite(numbers).all():
            return plain_column(numbers, mark, read_levels)
    return text_column(read_levels(), mark)
