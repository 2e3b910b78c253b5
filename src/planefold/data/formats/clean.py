"""The quick way through a long, regular text file: Polars reads it straight to numbers."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import not_
from pathlib import Path

import numpy as np
import polars as pl

from planefold.arrays import Array
from planefold.cells.column import Levels
from planefold.data.formats.layout import Layout
from planefold.data.formats.stored import Cells, StoredColumn, plain_column, text_column
from planefold.data.formats.survey import blocks, count_in
from planefold.data.writing import frame_lines

# Blocks of so many bytes reuse their memory, and so many are parsed while one is copied.
_BLOCK, _AHEAD = 1 << 22, 2
# Nothing is lost in reading these as floats, as the zeros of 007 or the end of a long id would be.
_PLAIN = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?)?")


def clean_cells(path: Path, rows: int, layout: Layout, first: Cells) -> Cells | None:
    """A UTF-8 file's cells, or None unless its lines are just `rows` rows. `first` is its start."""
    likely = [
        j
        for j, column in enumerate(first.columns)
        if column.mark == "." and all(map(_PLAIN.fullmatch, column.read_levels().cells))
    ]
    # Reading as text takes twice as long, so it waits for a word to turn up among the numbers.
    for numeric in (likely, []):
        with suppress(pl.exceptions.PolarsError, OSError):
            return _cells(path, rows, layout, first, numeric)
    return None


def _cells(path: Path, rows: int, layout: Layout, first: Cells, numeric: list[int]) -> Cells | None:
    """Numbers go to their place a batch at a time, since fresh memory costs as much as parsing."""
    numbers = dict(zip(numeric, np.empty((len(numeric), rows)), strict=True))
    texts, end = [], 0
    for batch in _batches(path, layout, numeric):
        own = slice(end, end := end + batch.height)
        for j, values in numbers.items():
            values[own] = batch.to_series(j).to_numpy()
            values[own][np.isinf(values[own])] = np.nan
        texts.append(batch.drop(map(str, numeric)))
    if end != rows:  # A stray quotation mark has taken in rows.
        return None
    words, sizes = pl.concat(texts), np.full(rows, layout.width)
    columns = [
        plain_column(numbers[j], start.mark, partial(_number_levels, numbers[j]))
        if j in numbers
        else _text_column(words[str(j)], start)
        for j, start in enumerate(first.columns)
    ]
    # Polars fills a short row with gaps, as it does a blank line, which alone may lack separators.
    if columns[-1].where(not_).any() and (
        lacking := _lacking_separators(path, rows, layout, words)
    ):
        sizes[np.all([column.where(not_) for column in columns], axis=0)] = 0
        if lacking != np.count_nonzero(sizes == 0) * (layout.width - 1):
            return None
    lines = partial(frame_lines, bare=set(map(str, numeric)))
    return Cells(columns, sizes, lambda: map(lines, _batches(path, layout)))


def _batches(path: Path, layout: Layout, numeric: Collection[int] = ()) -> Iterator[pl.DataFrame]:
    """The rows in order. The next blocks are parsed meanwhile, but never the whole file."""
    schema = {str(j): pl.Float64 if j in numeric else pl.String for j in range(layout.width)}
    read = partial(pl.read_csv, schema=schema, has_header=False, separator=layout.dialect.delimiter)
    with ThreadPoolExecutor(_AHEAD) as pool:
        jobs = (pool.submit(read, block) for block in blocks(path, _BLOCK, layout.skip))
        ahead = deque(islice(jobs, _AHEAD))
        while ahead:
            ahead.extend(islice(jobs, 1))
            yield ahead.popleft().result()


def _lacking_separators(path: Path, rows: int, layout: Layout, words: pl.DataFrame) -> int:
    """How many more separators whole rows would have. Those inside `words` do not count."""
    delimiter = layout.dialect.delimiter
    inside = sum(int(cells.str.count_matches(delimiter, literal=True).sum()) for cells in words)
    counts = (count_in(block, delimiter) for block in blocks(path, _BLOCK, layout.skip))
    return rows * (layout.width - 1) - (sum(counts) - inside)


def _text_column(cells: pl.Series, start: StoredColumn) -> StoredColumn:
    """Like `text_column`, but numbers are read by Polars, as they may be millions."""
    if np.isnan(start.numbers).all():
        return text_column(_text_levels(cells), start.mark)
    points = cells.str.strip_chars()
    if start.mark != ".":  # A point is then no decimal mark, and must fail the cast.
        points = points.str.replace_many([".", ","], ["?", "." if start.mark else "?"])
    numbers = points.cast(pl.Float64, strict=False).to_numpy(writable=True)
    numbers[np.isinf(numbers)] = np.nan
    others = cells.zip_with(pl.Series(np.isnan(numbers)), pl.Series([""]))
    return StoredColumn(numbers, _text_levels(others), start.mark, partial(_text_levels, cells))


def _text_levels(cells: pl.Series) -> Levels:
    cells = cells.fill_null("")
    different = cells.unique(maintain_order=True)
    places = cells.cast(pl.Enum(different)).to_physical().to_numpy()
    return Levels(different.to_list(), places.astype(np.intp))


def _number_levels(numbers: Array) -> Levels:
    values, places = np.unique(numbers, return_inverse=True)
    return Levels(["" if v != v else repr(v).removesuffix(".0") for v in values.tolist()], places)
