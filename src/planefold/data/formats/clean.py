"""The quick way through a long, regular text file: Polars reads it straight to numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from planefold.arrays import Array
from planefold.cells.column import Levels
from planefold.data.formats.layout import Layout
from planefold.data.formats.stored import Cells, StoredColumn, plain_column
from planefold.data.writing import frame_lines

# Nothing is lost in reading these as floats, as the zeros of 007 or the end of a long id would be.
_PLAIN = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?)?")


def clean_cells(
    path: Path, layout: Layout, first: Cells, count: Callable[[str], int]
) -> Cells | None:
    """A UTF-8 file's cells, or None if its rows are uneven or its quotation marks astray.

    `first` holds its first rows, and `count` counts a character in the lines under the header.
    """
    marks, delimiter = [column.mark for column in first.columns], layout.dialect.delimiter
    likely = {
        str(j)
        for j, column in enumerate(first.columns)
        if column.mark == "." and all(map(_PLAIN.fullmatch, column.read_levels().cells))
    }

    def scan(numeric: set[str]) -> pl.LazyFrame:
        names = map(str, range(layout.width))
        return pl.scan_csv(
            path.absolute(),
            schema={name: pl.Float64 if name in numeric else pl.String for name in names},
            has_header=False,
            skip_lines=layout.skip,
            separator=delimiter,
            glob=False,
        )

    # Reading as text takes twice as long, so it waits for a word to turn up among the numbers.
    for numeric in (likely, set()):
        with suppress(pl.exceptions.PolarsError):
            frame = scan(numeric).collect().rechunk()
            break
    else:
        return None
    texts = [column for column in frame if column.dtype == pl.String]
    if any(column.str.contains("\n", literal=True).any() for column in texts):
        return None  # A stray quotation mark may have taken in rows.
    sizes = np.full(frame.height, layout.width)
    if frame.to_series(-1).has_nulls():  # Polars fills a short row or a blank line with gaps.
        sizes[frame.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()] = 0
        inside = sum(column.str.count_matches(delimiter, literal=True).sum() for column in texts)
        if count(delimiter) - inside != np.count_nonzero(sizes) * (layout.width - 1):
            return None

    def lines() -> Iterator[list[str]]:
        return frame_lines(scan(set()), bare=numeric)

    return Cells(first.name, list(map(_stored, frame, marks)), sizes, lines)


def _stored(cells: pl.Series, mark: str) -> StoredColumn:
    if cells.dtype == pl.Float64:
        numbers = _finite(cells)
        return plain_column(numbers, mark, partial(_number_levels, numbers))
    points = cells.str.strip_chars()
    if mark != ".":  # A point is then no decimal mark, and must fail the cast.
        points = points.str.replace_many([".", ","], ["?", "." if mark else "?"])
    numbers = _finite(points.cast(pl.Float64, strict=False))
    others = cells.zip_with(pl.Series(np.isnan(numbers)), pl.Series([""]))
    return StoredColumn(numbers, _text_levels(others), mark, partial(_text_levels, cells))


def _finite(numbers: pl.Series) -> Array:
    values = numbers.to_numpy()
    return np.where(infinite, np.nan, values) if (infinite := np.isinf(values)).any() else values


def _text_levels(cells: pl.Series) -> Levels:
    cells = cells.fill_null("")
    different = cells.unique(maintain_order=True)
    places = cells.cast(pl.Enum(different)).to_physical().to_numpy()
    return Levels(different.to_list(), places.astype(np.intp))


def _number_levels(numbers: Array) -> Levels:
    values, places = np.unique(numbers, return_inverse=True)
    return Levels(["" if v != v else repr(v).removesuffix(".0") for v in values.tolist()], places)
