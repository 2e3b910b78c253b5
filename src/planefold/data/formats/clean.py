"""The quick way through a large, regular text file: DuckDB reads it straight to numbers."""

import re
from functools import partial
from pathlib import Path

import duckdb
import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Levels, distinct
from planefold.cells.spelling import ABSENT
from planefold.data.formats.database import connect, file_literal, quoted
from planefold.data.formats.layout import Layout
from planefold.data.formats.stored import StoredColumn, plain_column, text_column

# Nothing is lost in reading these as floats, as the zeros of 007 or the end of a long id would be.
_PLAIN = r"-?(0|[1-9]\d{{0,14}})([{}]\d+)?([eE][-+]?\d+)?"


def clean_columns(
    path: Path, layout: Layout, *, samples: list[list[str]], marks: list[str]
) -> list[StoredColumn] | None:
    """A UTF-8 file's columns, or None if a row is uneven or a column of numbers holds a word."""
    mark = "," if "," in marks else "."
    plain = re.compile(_PLAIN.format(mark))
    typed = [
        marks[j] == mark and all(cell in ABSENT or plain.fullmatch(cell) for cell in set(sample))
        for j, sample in enumerate(samples)
    ]
    types = ", ".join(f"c{j}: '{'DOUBLE' if t else 'VARCHAR'}'" for j, t in enumerate(typed))
    texts = [f"c{j}" for j, is_typed in enumerate(typed) if not is_typed]
    gaps = {cell for j, sample in enumerate(samples) if typed[j] for cell in sample} & ABSENT
    options = (
        f"columns = {{{types}}}, skip = {layout.skip}, delim = {quoted(layout.dialect.delimiter)}, "
        f"decimal_separator = '{mark}', nullstr = [{', '.join(map(quoted, sorted(gaps | {''})))}], "
        "quote = '\"', escape = '\"', header = false, auto_detect = false, compression = 'none', "
        "hive_partitioning = false"
    )
    if texts:
        options += f", force_not_null = [{', '.join(map(quoted, texts))}]"
    try:
        with connect() as database:
            found = database.execute(f"FROM read_csv({file_literal(path)}, {options})").fetchnumpy()
    except duckdb.Error:
        return None
    columns = []
    for j, is_typed in enumerate(typed):
        values = np.ma.filled(found.pop(f"c{j}"), np.nan if is_typed else "")
        if is_typed:
            values[np.isinf(values)] = np.nan
            columns.append(plain_column(values, mark, partial(_levels, values)))
        else:
            levels = distinct(values.tolist())
            if any("\n" in cell for cell in levels.cells):
                return None  # A stray quotation mark may have taken in rows.
            columns.append(text_column(levels, marks[j]))
    return columns


def _levels(numbers: Array) -> Levels:
    values, places = np.unique(numbers, return_inverse=True)
    return Levels(["" if v != v else repr(v).removesuffix(".0") for v in values.tolist()], places)
