"""One sheet of an XLSX workbook, written out as CSV so that one reader serves both."""

import csv
import io
import zlib
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from planefold.cells.quantities import numbers_in
from planefold.cells.spelling import folded, number
from planefold.cells.units import FRACTION
from planefold.data.formats.asides import table_file
from planefold.data.formats.layout import COMMAS, find_layout
from planefold.data.formats.stored import Request, TableFile
from planefold.data.formats.text import text_cells
from planefold.data.formats.workbook_xml import check_claims, percent_cells
from planefold.errors import PlanefoldError, listed

_DAMAGE = (CalamineError, BadZipFile, zlib.error, EOFError, KeyError, ParseError, RuntimeError)


def read_workbook(path: Path, request: Request) -> TableFile:
    try:
        with path.open("rb") as raw, ZipFile(path) as archive:
            check_claims(archive)
            if not any(part.lower().endswith("workbook.xml") for part in archive.namelist()):
                raise BadZipFile
            book = CalamineWorkbook.from_filelike(raw)
            sheet, notes = _chosen_sheet(book, request.sheet)
            text, percent_columns = _as_csv(
                book, sheet, percent_cells(archive, sheet), request.mark
            )
    except PlanefoldError:
        raise
    except (*_DAMAGE, ValueError) as error:
        raise PlanefoldError(
            f"{path.name} is damaged, or is not an XLSX workbook. Save it again as XLSX or CSV."
        ) from error
    layout = find_layout(text, request, COMMAS)
    layout = replace(layout, notes=(*notes, *layout.notes))
    file = table_file(path.name, text_cells(text, layout, path.name, request.mark), layout, request)
    columns = list(file.table.columns)
    for j, column in enumerate(columns):
        # A column that shows 12% is the 0.12 that the workbook holds.
        if j in percent_columns and column.units.keys() == {"%"} and not column.doubt:
            units = {FRACTION: column.units["%"]}
            columns[j] = replace(column, numbers=numbers_in(column, FRACTION), units=units)
    return file._replace(table=replace(file.table, columns=columns))


def _chosen_sheet(book: CalamineWorkbook, wanted: str | int | None) -> tuple[str, list[str]]:
    """A sheet's name, and notes on the choice.

    By default it is the first visible one with a fair share of numbers, so not a cover or notes.
    """
    names = book.sheet_names
    if wanted is not None:
        known = {str(i): name for i, name in enumerate(names, 1)} | {folded(n): n for n in names}
        if folded(str(wanted)) not in known:
            raise PlanefoldError(f"There is no sheet {wanted!r}. Choose from: {listed(names)}.")
        return known[folded(str(wanted))], []
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if not visible:
        raise PlanefoldError(f"No sheet is visible. Name one of: {listed(names)}.")
    if len(visible) == 1:
        return visible[0], []
    counts = {}
    for name in visible:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = islice(sheet.iter_rows(), 50) if sheet.height else ()
        counts[name] = sum(bool(number(str(cell))) for row in rows for cell in row[:30])
    name = next(name for name, count in counts.items() if 5 * count >= max(counts.values()))
    has_rivals = sum(map(bool, counts.values())) > 1
    return name, [f"Only the sheet {name} was read."] if has_rivals else []


def _as_csv(
    book: CalamineWorkbook, name: str, percentages: set[tuple[int, int]], mark: str
) -> tuple[str, set[int]]:
    """A sheet as CSV, with `mark` or else a point in its numbers, and its columns that show a %."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    out, percent_columns, margin = io.StringIO(), set(), (sheet.start or (0, 0))[1]
    writer = csv.writer(out, lineterminator="\n")
    for i, row in enumerate(sheet.iter_rows() if sheet.height else ()):
        texts = [_text(cell, mark) for cell in row]
        for j, cell in enumerate(row if percentages else ()):
            if (i, j + margin) in percentages and type(cell) in (float, int):
                texts[j] = _text(float(Decimal(repr(cell)) * 100), mark) + "%"
                percent_columns.add(j)
        writer.writerow(texts)
    return out.getvalue(), percent_columns


def _text(cell: object, mark: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if not isinstance(cell, float):
        return str(cell)
    text = repr(cell).removesuffix(".0")
    # A fourth decimal keeps a true 1.234 from being taken for a thousand.
    text += "0" if text[-4:-3] == "." and "e" not in text else ""
    return text.replace(".", mark or ".")
