"""The quick way through a long, regular text file: Polars reads it straight to numbers."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from planefold.arrays import Array
from planefold.cells.column import Levels
from planefold.data.formats.layout import Layout
from planefold.data.formats.stored import Cells, StoredColumn, count_in, plain_column, text_column
from planefold.data.writing import frame_lines

# Nothing is lost in reading these as floats, as the zeros of 007 or the end of a long id would be.
_PLAIN = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?)?")

# A file's bytes under its header, in blocks of whole lines.
Blocks = Callable[[], Iterator[bytes]]


class _Uneven(Exception):
    """A line is not one whole row."""


def clean_cells(blocks: Blocks, most_rows: int, layout: Layout, first: Cells) -> Cells | None:
    """A UTF-8 file's cells, or None unless each line is a row. `first` holds its first rows."""
    likely = {
        j
        for j, column in enumerate(first.columns)
        if column.mark == "." and all(map(_PLAIN.fullmatch, column.read_levels().cells))
    }
    # Reading as text takes twice as long, so it waits for a word to turn up among the numbers.
    for numeric in (likely, set()):
        try:
            return _cells(blocks, most_rows, layout, first, numeric)
        except pl.exceptions.PolarsError:
            continue
        except _Uneven:
            break
    return None


def _cells(
    blocks: Blocks, most_rows: int, layout: Layout, first: Cells, numeric: set[int]
) -> Cells:
    """Numbers go to their place a block at a time, since fresh memory costs as much as parsing."""
    numbers = np.empty((len(numeric), most_rows))
    sizes, texts, rows = [], [], 0
    for block in blocks():
        frame = _frame(block, layout, numeric)
        sizes.append(_sizes(frame, block, layout))
        texts.append(frame.select(pl.col(pl.String)))
        if numeric:
            numbers[:, rows : rows + frame.height] = _finite(frame.select(pl.col(pl.Float64))).T
        rows += frame.height
    words, plain, columns = pl.concat(texts), iter(numbers), []
    for j, start in enumerate(first.columns):
        if j in numeric:
            values = next(plain)[:rows]
            columns.append(plain_column(values, start.mark, partial(_number_levels, values)))
        elif np.isnan(start.numbers).all():
            columns.append(text_column(_text_levels(words[str(j)]), start.mark))
        else:
            columns.append(_mixed_column(words[str(j)], start.mark))

    def lines() -> Iterator[list[str]]:
        bare = set(map(str, numeric))
        return (frame_lines(_frame(block, layout, set()), bare) for block in blocks())

    return Cells(first.name, columns, np.concatenate(sizes), lines)


def _frame(block: bytes, layout: Layout, numeric: set[int]) -> pl.DataFrame:
    schema = {str(j): pl.Float64 if j in numeric else pl.String for j in range(layout.width)}
    delimiter = layout.dialect.delimiter
    # Polars takes the width from the first line, so that is a row of empty cells.
    lines = (delimiter * (layout.width - 1) + "\n").encode() + block.removeprefix(BOM_UTF8)
    return pl.read_csv(lines, schema=schema, has_header=False, separator=delimiter)[1:]


def _sizes(frame: pl.DataFrame, block: bytes, layout: Layout) -> Array:
    """How many cells each row has. Polars fills a short row with gaps, as it does a blank line."""
    sizes, delimiter = np.full(frame.height, layout.width), layout.dialect.delimiter
    if frame.height != count_in(block, "\n") + (not block.endswith(b"\n")):
        raise _Uneven  # A stray quotation mark may have taken in rows.
    if frame.to_series(-1).has_nulls():
        sizes[frame.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()] = 0
        inside = frame.select(pl.col(pl.String).str.count_matches(delimiter, literal=True).sum())
        between = count_in(block, delimiter) - sum(count.sum() for count in inside)
        if between != np.count_nonzero(sizes) * (layout.width - 1):
            raise _Uneven
    return sizes


def _mixed_column(cells: pl.Series, mark: str) -> StoredColumn:
    """Like `text_column`, for numbers that are too many to read one at a time."""
    points = cells.str.strip_chars()
    if mark != ".":  # A point is then no decimal mark, and must fail the cast.
        points = points.str.replace_many([".", ","], ["?", "." if mark else "?"])
    numbers = _finite(points.cast(pl.Float64, strict=False))
    others = cells.zip_with(pl.Series(np.isnan(numbers)), pl.Series([""]))
    return StoredColumn(numbers, _text_levels(others), mark, partial(_text_levels, cells))


def _finite(numbers: pl.Series | pl.DataFrame) -> Array:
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
