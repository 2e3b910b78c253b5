"""One sheet of an XLSX workbook, written out as CSV so that one reader serves both."""

import csv
import io
import re
import zipfile
import zlib
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from planefold import limits
from planefold.cells.column import Column
from planefold.cells.quantities import numbers_in
from planefold.cells.spelling import folded, number
from planefold.cells.units import FRACTION
from planefold.data.formats.percentages import column_number, percent_cells
from planefold.errors import PlanefoldError, listed

# Lower than for other tables, because a whole sheet is unpacked in memory.
SHEET_CELLS = 30_000_000
UNPACKED_BYTES = 1_500_000_000

# The start of a cell that holds something. Empty ones close themselves, and cost nothing.
_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Za-z]+)(\d{1,18})["'][^<>]*(?<!/)>""")
_STRINGS = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,18})""")


class Worksheet(NamedTuple):
    text: str
    percent_columns: set[int]
    notes: tuple[str, ...]  # On the choice of sheet.


def sheet_text(path: Path, sheet: str | int | None, mark: str) -> Worksheet:
    """The chosen sheet as CSV, with `mark`, or else a point, in its numbers."""
    out, percent_columns = io.StringIO(), set()
    writer = csv.writer(out, lineterminator="\n")
    try:
        _check_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name, notes = _likeliest(book) if sheet is None else (_named(book, sheet), ())
            with zipfile.ZipFile(path) as archive:
                percentages = percent_cells(archive, name)
            cells = book.get_sheet_by_name(name, load_merged_cells=False)
            margin = (cells.start or (0, 0))[1]
            for i, row in enumerate(cells.iter_rows() if cells.height else ()):
                texts = [_text(cell, mark) for cell in row]
                for j in (column - margin for column in percentages.get(i, ())):
                    if 0 <= j < len(row) and type(row[j]) in (float, int):
                        texts[j] = _text(float(Decimal(repr(row[j])) * 100), mark) + "%"
                        percent_columns.add(j)
                writer.writerow(texts)
    except PlanefoldError:
        raise
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ParseError,
        RuntimeError,
        ValueError,
    ) as error:
        raise PlanefoldError(
            f"{path.name} is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV."
        ) from error
    return Worksheet(out.getvalue(), percent_columns, notes)


def as_fractions(column: Column) -> Column:
    """A column that shows 12%, as the 0.12 that the workbook holds."""
    if column.units.keys() != {"%"} or column.doubt:
        return column
    return replace(
        column, numbers=numbers_in(column, FRACTION), units={FRACTION: column.units["%"]}
    )


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so two far-apart cells can claim endless memory."""
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        unpacked = sum(part.file_size for part in parts)
        limits.check(unpacked, UNPACKED_BYTES, "bytes in the unpacked workbook")
        if not any(part.filename.lower().endswith("workbook.xml") for part in parts):
            raise zipfile.BadZipFile
        for part in parts:
            rows, columns, tail = 0, 0, b""
            with archive.open(part) as file:  # Its checksum fails if it holds more than it claims.
                while block := file.read(1 << 22):
                    block, tail = tail + block, block[-500:]
                    for claimed in _STRINGS.findall(block):
                        limits.check(int(claimed), SHEET_CELLS, "texts in the workbook")
                    if found := _CELL.findall(block):
                        letters, digits = map(set, zip(*found, strict=True))
                        rows = max(rows, *map(int, digits))
                        columns = max(columns, *map(column_number, letters))
                        limits.check(rows * columns, SHEET_CELLS, "cells in a sheet")


def _rows(book: CalamineWorkbook, name: str) -> Any:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    return sheet.iter_rows() if sheet.height else iter(())


def _named(book: CalamineWorkbook, wanted: str | int) -> str:
    names = book.sheet_names
    known = {str(i): name for i, name in enumerate(names, 1)} | {folded(n): n for n in names}
    if folded(str(wanted)) not in known:
        raise PlanefoldError(f"There is no sheet {wanted!r}. Choose from: {listed(names)}.")
    return known[folded(str(wanted))]


def _likeliest(book: CalamineWorkbook) -> tuple[str, tuple[str, ...]]:
    """The first visible sheet with a fair share of numbers, which passes over notes and covers."""
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if not names:
        raise PlanefoldError(f"No sheet is visible. Name one of: {listed(book.sheet_names)}.")
    if len(names) == 1:
        return names[0], ()
    counts = {
        name: sum(bool(number(str(c))) for row in islice(_rows(book, name), 50) for c in row[:30])
        for name in names
    }
    tables = [name for name, count in counts.items() if 5 * count >= max(counts.values())]
    notes = (
        (f"Only the sheet {tables[0]} was read.",) if sum(map(bool, counts.values())) > 1 else ()
    )
    return tables[0], notes


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A fourth decimal keeps a true 1.234 from being taken for a thousand.
    text += "0" if text[-4:-3] == "." and "e" not in text else ""
    return text.replace(".", mark or ".")
