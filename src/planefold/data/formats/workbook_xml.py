"""What calamine does not tell of a workbook: its size, and the cells shown as percentages."""

import re
from collections.abc import Iterator
from posixpath import join, normpath
from xml.etree import ElementTree
from zipfile import ZipFile

from planefold import limits

# Lower than for other tables, because a whole sheet is unpacked in memory.
SHEET_CELLS = 30_000_000
UNPACKED_BYTES = 1_500_000_000

# The start of a cell that holds something. Empty ones close themselves, and cost nothing.
_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r\s*=\s*["']([A-Za-z]+)(\d{1,18})["'][^<>]*(?<!/)>""")
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})["']""")
_STRINGS = re.compile(rb"""uniqueCount\s*=\s*["'](\d{1,18})""")


def check_claims(archive: ZipFile) -> None:
    """A sheet is held as a full rectangle, so two far-apart cells can claim endless memory."""
    unpacked = sum(part.file_size for part in archive.infolist())
    limits.check(unpacked, UNPACKED_BYTES, "bytes in the unpacked workbook")
    for part in archive.namelist():
        rows, columns = 0, 0
        for block in _blocks(archive, part):
            for claimed in _STRINGS.findall(block):
                limits.check(int(claimed), SHEET_CELLS, "texts in the workbook")
            if found := _CELL.findall(block):
                letters, digits = map(set, zip(*found, strict=True))
                rows = max(rows, *map(int, digits))
                columns = max(columns, *map(_column_number, letters))
                limits.check(rows * columns, SHEET_CELLS, "cells in a sheet")


def percent_cells(archive: ZipFile, sheet: str) -> set[tuple[int, int]]:
    """The row and column, both from 0, of each of the sheet's cells in a percent format."""
    if not (styles := _percent_styles(archive)):
        return set()
    return {
        (int(cell[2]) - 1, _column_number(cell[1]) - 1)
        for block in _blocks(archive, _sheet_part(archive, sheet))
        for cell in _CELL.finditer(block)
        if (style := _STYLE.search(cell[0])) and int(style[1]) in styles
    }


def _blocks(archive: ZipFile, part: str) -> Iterator[bytes]:
    """A part's XML, in blocks that overlap so that each tag is whole in one."""
    with archive.open(part) as file:  # Its checksum fails if it holds more than it claims.
        tail = b""
        while block := file.read(1 << 22):
            yield tail + block
            tail = block[-500:]


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[:-9:-1]))


def _percent_styles(archive: ZipFile) -> set[int]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"}  # The built-in 0% and 0.00%.
    for form in root.iterfind("{*}numFmts/{*}numFmt"):
        # A quoted or escaped sign is only shown, and does not multiply by 100.
        if "%" in re.sub(r'"[^"]*"|[\\_].', "", form.get("formatCode", "")):
            formats.add(form.get("numFmtId", ""))
    styles = root.iterfind("{*}cellXfs/{*}xf")
    return {i for i, style in enumerate(styles) if style.get("numFmtId") in formats}


def _sheet_part(archive: ZipFile, name: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = {sheet.get("name"): sheet.attrib for sheet in book.iterfind("{*}sheets/{*}sheet")}
    [link] = [value for key, value in sheets[name].items() if key.endswith("}id")]
    return normpath(join("xl", targets[link])).lstrip("/")
