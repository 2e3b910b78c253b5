"""From a path to a table. What the file holds decides how it is read, whatever its suffix."""

import codecs
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.spelling import decimal_marks
from planefold.data.formats.asides import fillers, footnotes, summaries
from planefold.data.formats.layout import COMMAS, Layout, find_layout
from planefold.data.formats.stored import StoredColumn, TableFile
from planefold.data.formats.text import Grid, text_blocks
from planefold.data.notes import numbered_rows
from planefold.data.table import Reading, Table, check_size, unique_names
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_input

# DuckDB repays its start only on a long file, and it is slow on a very wide one.
QUICK_BYTES, QUICK_COLUMNS = 2_000_000, 1000

# What spreadsheets save in, besides UTF-8. A table has too few words to tell more of them apart.
ENCODINGS = ["utf_16", "utf_32", "cp1252", "cp1251"]

_BLOCK = 1 << 18
_DIGIT_GROUPS = re.compile(rb"_(?<=\d_)\d")  # DuckDB would read 4_75 as 475.
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    rb"\x1f\x8b": "compressed",
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"\x93NUM": "a NumPy array",
    rb"\x80[\x04\x05]": "a pickle",
    rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s": "an ARFF file",
}


def read_file(path: PathLike, reading: Reading) -> TableFile:
    path = check_input(path, "a table")
    try:
        with path.open("rb") as file:
            start = file.read(1 << 17)
        for pattern, what in _OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise PlanefoldError(f"{path.name} is {what}. Save it as CSV, XLSX or Parquet.")
        is_workbook, is_parquet = start.startswith(b"PK\x03\x04"), start.startswith(b"PAR1")
        if reading.sheet is not None and not is_workbook:
            raise PlanefoldError(
                f"{path.name} is not a workbook, and has no sheet {reading.sheet!r}."
            )
        if reading.encoding is not None and (is_workbook or is_parquet):
            raise PlanefoldError(f"{path.name} is not a text file, and needs no encoding.")
        if is_parquet:
            from planefold.data.formats.parquet import read_parquet

            return read_parquet(path, reading)
        return _read_workbook(path, reading) if is_workbook else _read_text(path, reading)
    except OSError as error:
        raise PlanefoldError(f"Cannot read {path}: {error.strerror}.") from error


def _read_workbook(path: Path, reading: Reading) -> TableFile:
    from planefold.data.formats.workbook import as_fractions, sheet_text

    sheet = sheet_text(path, reading.sheet, reading.mark)
    blocks = text_blocks(io.StringIO(sheet.text, newline=None))
    head = next(blocks, "")
    layout = find_layout(head, reading, COMMAS)
    file = _from_grid(Grid(chain([head], blocks), layout, path.name), reading)
    columns = [
        as_fractions(column) if j in sheet.percent_columns else column
        for j, column in enumerate(file.table.columns)
    ]
    notes = (*sheet.notes, *file.table.notes)
    return file._replace(table=replace(file.table, columns=columns, notes=notes))


def _read_text(path: Path, reading: Reading) -> TableFile:
    survey = _survey(path)
    encoding = reading.encoding or _encoding(survey.telling)
    try:
        file = path.open(encoding=encoding)
    except LookupError as error:
        raise PlanefoldError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1250.") from error
    try:
        with file:
            blocks = text_blocks(file)
            head = next(blocks, "")
            layout = find_layout(head, reading)
            check_size(survey.lines - layout.skip - 1, layout.width)
            large = path.stat().st_size > QUICK_BYTES and layout.width <= QUICK_COLUMNS
            clean = survey.regular and layout.is_regular and encoding == "utf-8"
            quick = large and clean and _read_quickly(path, layout, head=head, reading=reading)
            return quick or _from_grid(Grid(chain([head], blocks), layout, path.name), reading)
    except UnicodeError as error:
        raise PlanefoldError(
            f"{path.name} is not text in {encoding}. Name its encoding, such as cp1250, with "
            "--encoding (encoding= in Python), or save it as CSV (UTF-8) or XLSX."
        ) from error


class _Survey(NamedTuple):
    lines: int
    telling: bytes  # The first block that is not plain ASCII, if any.
    regular: bool  # Whether it is free of what DuckDB would read otherwise than Python does.


def _survey(path: Path) -> _Survey:
    lines, telling, regular = 0, b"", True
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            telling = telling or (b"" if block.isascii() else block)
            odd = b"\0" in block or b"\x1a" in block
            first = block.find(b"\n") if file.tell() == len(block) else 0  # Past the header.
            underscore = b"_" in block and _DIGIT_GROUPS.search(block, first)
            regular = regular and not odd and not underscore
    return _Survey(lines, telling, regular)


def _encoding(sample: bytes) -> str:
    with suppress(UnicodeError):
        codecs.getincrementaldecoder("utf-8")().decode(sample)
        return "utf-8"  # Bytes are not valid UTF-8 by chance.
    from charset_normalizer import from_bytes

    matches = from_bytes(sample[:_BLOCK], cp_isolation=ENCODINGS)
    plausible = {name for match in matches for name in match.could_be_from_charset}
    return next((name for name in ENCODINGS if name in plausible), "cp1252")


def _read_quickly(path: Path, layout: Layout, *, head: str, reading: Reading) -> TableFile | None:
    """The file by way of DuckDB, if it is as clean as its first lines."""
    if reading.every_row:
        return None  # Writing rows out again takes the text of every cell.
    from planefold.data.formats.clean import clean_columns

    start = head[: head.find("\n", 200_000) + 1 or None]
    samples = Grid(iter([start]), layout, path.name).samples()
    stored = clean_columns(path, layout, samples=samples, marks=_marks(samples, layout, reading))
    if stored is None or (filler := fillers(stored, layout)).any():
        return None
    table, rows = _table(stored, layout, name=path.name, is_data=~filler, broken=filler)
    return TableFile(table, layout.header, rows, lambda: iter(()))


def _from_grid(grid: Grid, reading: Reading) -> TableFile:
    layout = grid.layout
    if not len(grid.sizes):
        raise PlanefoldError(f"{grid.name} has no rows of data.")
    marks = _marks(grid.samples(), layout, reading)
    stored = [grid.column(j, mark) for j, mark in enumerate(marks)]
    is_data = ~fillers(stored, layout)
    table, rows = _table(
        stored,
        layout,
        name=grid.name,
        is_data=is_data,
        broken=grid.broken(is_data),
        every_row=reading.every_row,
    )
    blank = np.flatnonzero(grid.sizes == 0)
    return TableFile(table, layout.header, rows, blocks=grid.blocks, blank_lines=blank)


def _marks(samples: list[list[str]], layout: Layout, reading: Reading) -> list[str]:
    if reading.mark:
        return [reading.mark] * len(samples)
    return decimal_marks(samples, layout.dialect.delimiter)


def _table(
    stored: Sequence[StoredColumn],
    layout: Layout,
    *,
    name: str,
    is_data: Array,
    broken: Array,
    every_row: bool = False,
) -> tuple[Table, Array]:
    """The table, less its footnotes and summaries, and the place of each row in `stored`."""
    names = unique_names(layout.header or [""] * layout.width)
    rows, notes = np.flatnonzero(is_data), list(layout.notes)
    if not len(rows):
        raise PlanefoldError(f"{name} has no rows of data.")
    if not every_row:
        if count := len(footnotes(stored, rows)):
            rows = rows[:-count]
            notes.append("The text below the table was skipped.")
        if (summary := summaries(stored, rows)).any():
            lines = rows[summary] + layout.skip + 1
            notes.append(f"Skipped {numbered_rows(lines, 'line')}: totals or other summaries.")
            rows = rows[~summary]
    blank = broken[rows]
    columns = [c.column(n, rows, blank) for c, n in zip(stored, names, strict=True)]
    return Table(name, columns, blank, headed=bool(layout.header), notes=tuple(notes)), rows
