"""Rows as lines of CSV, in which a user's text stays text."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, TextIO

import numpy as np

from planefold.arrays import Array
from planefold.files import PathLike, whole_file

if TYPE_CHECKING:
    import polars as pl

# A spreadsheet runs a cell that starts like a formula, unless it is only a number; and where it
# splits at semicolons or tabs, those must be inside quotes.
_FORMULA = re.compile(r"^([ \t\r\n]*[-=+@－＝＋＠]|[\t\r])")
_NUMBER = re.compile(r" *[-+](?:[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)?%?)? *")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

# Lines are made and written this many at a time, to bound memory.
BATCH = 50_000


@contextmanager
def text_output(out: PathLike | TextIO) -> Iterator[TextIO]:
    """A stream as it is, or a path as a UTF-8 file that is written whole or not at all."""
    if isinstance(out, str | os.PathLike):
        with whole_file(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            yield file
    else:
        yield out


def write_csv(columns: Mapping[str, Array], out: PathLike | TextIO) -> None:
    """Write equal columns of values under their names."""
    with text_output(out) as file:
        file.write(",".join(map(csv_cell, columns)) + "\n")
        for start in range(0, max(map(len, columns.values())), BATCH):
            lines = value_lines([values[start : start + BATCH] for values in columns.values()])
            file.write("\n".join(lines) + "\n")


def csv_cell(value: object) -> str:
    text = str(value)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_lines(columns: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row of these columns of text, with no line end."""
    escaped = []
    for cells in columns:
        # Columns of bare numbers need no escaping, and looking at each cell would be slow.
        joined = ("\0" + "\0".join(cells)).replace("\0-", "").encode(errors="replace")
        is_bare = not joined.translate(None, b"\0.0123456789")
        escaped.append(cells if is_bare else list(map(csv_cell, cells)))
    return list(map(",".join, zip(*escaped, strict=True)))


def value_lines(columns: Sequence[Array]) -> list[str]:
    """A line for each row of these columns of values. None and NaN are empty cells."""
    forms, cells = [], []
    for values in columns:
        if values.dtype.kind in "iuf" and not np.isnan(values).any():
            forms.append("%.7g" if values.dtype == np.float32 else "%r")
            cells.append(values.tolist())
        else:
            text = cache(lambda value: "" if value is None or value != value else csv_cell(value))
            forms.append("%s")
            cells.append(list(map(text, values.tolist())))
    return list(map(",".join(forms).__mod__, zip(*cells, strict=True)))


def frame_lines(frame: "pl.DataFrame", bare: Collection[str] = ()) -> list[str]:
    """`csv_lines` for a Polars frame. The `bare` columns are numbers, though held as text."""
    import polars as pl

    def cell(name: str) -> pl.Expr:
        text = pl.col(name).cast(pl.String).fill_null("")
        if name in bare or frame[name].dtype.is_numeric():
            return text
        runs = text.str.contains(_FORMULA.pattern) & ~text.str.contains(f"^{_NUMBER.pattern}$")
        text = pl.when(runs).then("'" + text).otherwise(text)
        quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        return pl.when(text.str.contains(_NEEDS_QUOTES.pattern)).then(quoted).otherwise(text)

    lines = frame.select(pl.concat_str(map(cell, frame.columns), separator=","))
    return lines.to_series().to_list()
