"""The cells that a workbook shows as percentages, which calamine does not tell."""

import re
import zipfile
from posixpath import join, normpath
from xml.etree import ElementTree

_CELL = re.compile(rb"[<:]c\s[^<>]*(?<!/)>")
_PLACE = re.compile(rb"""\sr=["']([A-Z]+)(\d{1,9})["']""")
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})["']""")


def column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[:-9:-1]))


def percent_cells(archive: zipfile.ZipFile, sheet: str) -> dict[int, list[int]]:
    """For each row of the sheet that has any, the columns of such cells. Both count from 0."""
    styles = _percent_styles(archive)
    found: dict[int, list[int]] = {}
    if not styles:
        return found
    with archive.open(_sheet_part(archive, sheet)) as file:
        rest = b""
        while block := file.read(1 << 22):
            whole, end, rest = (rest + block).rpartition(b">")
            for tag in _CELL.findall(whole + end):
                style = _STYLE.search(tag)
                if style and int(style[1]) in styles and (place := _PLACE.search(tag)):
                    found.setdefault(int(place[2]) - 1, []).append(column_number(place[1]) - 1)
    return found


def _percent_styles(archive: zipfile.ZipFile) -> set[int]:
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


def _sheet_part(archive: zipfile.ZipFile, name: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    sheets = {sheet.get("name"): sheet.attrib for sheet in book.iterfind("{*}sheets/{*}sheet")}
    [link] = [value for key, value in sheets[name].items() if key.endswith("}id")]
    return normpath(join("xl", targets[link])).lstrip("/")
