"""The quick way through a long, regular text file: Polars reads it straight to numbers."""

import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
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

# Blocks in hand, so that some are copied while Polars parses another on its own threads.
_AT_ONCE = 3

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

    def read(block: bytes, rows: slice) -> tuple[Array, pl.DataFrame]:
        frame = _frame(block, layout, numeric)
        if frame.height != rows.stop - rows.start:
            raise _Uneven  # A stray quotation mark may have taken in rows.
        if numeric:
            numbers[:, rows] = _finite(frame.select(pl.col(pl.Float64))).T
        return _sizes(frame, block, layout), frame.select(pl.col(pl.String))

    jobs, rows = [], 0
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        for block in blocks():
            count = count_in(block, "\n") + (not block.endswith(b"\n"))
            jobs.append(pool.submit(read, block, slice(rows, rows := rows + count)))
            if len(jobs) > _AT_ONCE:
                jobs[-_AT_ONCE - 1].result()  # Reading ahead would hold the whole file.
    sizes, texts = zip(*(job.result() for job in jobs), strict=True)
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
    return pl.read_csv(block, schema=schema, has_header=False, separator=layout.dialect.delimiter)


def _sizes(frame: pl.DataFrame, block: bytes, layout: Layout) -> Array:
    """How many cells each row has. Polars fills a short row with gaps, as it does a blank line."""
    sizes, delimiter = np.full(frame.height, layout.width), layout.dialect.delimiter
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
