"""From a path to a table. What the file holds decides how it is read, whatever its suffix."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from planefold import limits
from planefold.data.formats import values
from planefold.data.formats.asides import table_file
from planefold.data.formats.layout import COMMAS, SAMPLE_LINES, TABS, find_layout, first_lines
from planefold.data.formats.stored import Request, TableFile, count_in
from planefold.data.formats.text import LONGEST_LINE, text_cells
from planefold.data.table import check_bytes, check_size
from planefold.errors import NeedsOption, PlanefoldError
from planefold.files import PathLike, check_input

# Importing Polars takes as long as Python takes to read a file of this size.
QUICK_BYTES = 3_000_000
# Polars spends more on each column than it saves, in a file that is wider than this.
QUICK_COLUMNS = 1000

# What spreadsheets save in. A table has too few words to tell more encodings apart.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
_GARBLED = 0.2  # The library's own limit on how messy a right reading looks.

_BLOCK, _QUICK_BLOCK = 1 << 18, 1 << 23
_GZIP, _ZIP, _PARQUET, _NUMPY = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, and not by gzip",
    rb"(?s).{257}ustar[ \0]": "a tar archive",
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"\x80[\x04\x05]": "a pickle",
    rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\s": "an ARFF file",
}
_JSON = re.compile(r'(?:[\ufeff\s]|(?:#|//|```).*\n)*+(\{\s*["}]|\[\s*[\[{\]])')


def read_file(path: PathLike, request: Request) -> TableFile:
    path = check_input(path, "a table")
    file = _read_any(path, request)
    return file._replace(table=replace(file.table, folder=path.parent))


def _read_any(path: Path, request: Request) -> TableFile:
    try:
        with _open(path) as file:
            start, is_packed = file.read(_BLOCK), isinstance(file, gzip.GzipFile)
        for pattern, what in _OTHER_FORMATS.items():
            if re.match(pattern, start):
                raise PlanefoldError(f"{path.name} is {what}. {values.SAVE_AS}")
        is_text = not start.startswith((_ZIP, _PARQUET, _NUMPY))
        is_numpy = start.startswith(_NUMPY) or (
            start.startswith(_ZIP) and bool(values.packed_arrays(path))
        )
        if is_packed and not is_text:
            raise PlanefoldError(f"{path.name} is compressed, and is not text. Unpack it first.")
        if request.sheet is not None and (is_numpy or not start.startswith(_ZIP)):
            raise PlanefoldError(
                f"{path.name} is not a workbook, and has no sheet {request.sheet!r}."
            )
        if is_text:
            return _read_text(path, request)
        if request.encoding is not None:
            raise PlanefoldError(f"{path.name} is not a text file, and needs no encoding.")
        if start.startswith(_PARQUET):
            return values.read_parquet(path, request.mark)
        return values.read_arrays(path, request.mark) if is_numpy else _read_workbook(path, request)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise PlanefoldError(f"{path.name} is compressed, but damaged or cut short.") from error
    except OSError as error:
        raise PlanefoldError(f"Cannot read {path}: {error.strerror or error}.") from error


def _open(path: Path) -> BinaryIO:
    """The file's bytes, unpacked if it is gzipped."""
    with path.open("rb") as file:
        is_packed = file.read(2) == _GZIP
    return cast(BinaryIO, gzip.open(path)) if is_packed else path.open("rb")


def _read_workbook(path: Path, request: Request) -> TableFile:
    from planefold.data.formats.workbook import as_fractions, sheet_text

    sheet = sheet_text(path, request.sheet, request.mark)
    layout = find_layout(sheet.text, request, COMMAS)
    file = table_file(text_cells(sheet.text, layout, path.name, request.mark), layout, request)
    columns = [
        as_fractions(column) if j in sheet.percent_columns else column
        for j, column in enumerate(file.table.columns)
    ]
    notes = (*sheet.notes, *file.table.notes)
    return file._replace(table=replace(file.table, columns=columns, notes=notes))


def _read_text(path: Path, request: Request) -> TableFile:
    survey = _survey(path)
    encoding = request.encoding or (_encoding(survey.sample) if survey.sample else "utf-8")
    try:
        "".encode(encoding)
    except LookupError as error:
        raise PlanefoldError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1250.") from error
    try:
        with _open(path) as raw, io.TextIOWrapper(raw, encoding) as file:
            head = first_lines(iter(partial(file.readline, LONGEST_LINE), ""))
            if _JSON.match(head):
                lines = chain(io.StringIO(head + file.readline()), file)
                return values.read_json_lines(lines, path.name, request.mark)
            layout = find_layout(head, request)
            check_size(survey.lines - layout.skip - 1, layout.width)
            cells = None
            is_long = survey.size > QUICK_BYTES and 1 < layout.width <= QUICK_COLUMNS
            is_regular = not (survey.has_controls or layout.padded) and (
                not survey.has_quotes if layout.dialect is TABS else layout.dialect.regular is str
            )
            if is_long and is_regular and codecs.lookup(encoding).name.startswith("utf-8"):
                from planefold.data.formats.clean import clean_cells

                first = text_cells(head, layout, path.name, request.mark)
                blocks = partial(_blocks, path, _QUICK_BLOCK, layout.skip)
                cells = clean_cells(blocks, survey.lines + 1, layout, first)
            cells = cells or text_cells(head + file.read(), layout, path.name, request.mark)
    except UnicodeError as error:
        raise NeedsOption(
            f"{path.name} is not text in {encoding}.",
            "encoding",
            "Name its encoding, such as cp1250, with --encoding (encoding= in Python), or save it "
            "as CSV (UTF-8) or XLSX.",
        ) from error
    if encoding.startswith("cp") and not request.encoding:  # Any bytes are text in a code page.
        layout = replace(layout, notes=(*layout.notes, f"The text was taken to be in {encoding}."))
    return table_file(cells, layout, request)


class _Survey(NamedTuple):
    size: int
    lines: int
    sample: bytes  # The first block that is not plain ASCII, if any, in whole characters.
    has_quotes: bool
    has_controls: bool  # Marks that editors leave, or lines that end in a bare carriage return.


def _blocks(path: Path, size: int, skip: int = 0) -> Iterator[bytes]:
    with _open(path) as file:
        next(islice(file, skip, skip), None)
        while block := file.read(size) + file.readline(size):
            yield block


def _survey(path: Path) -> _Survey:
    """One pass that keeps nothing, so that a file past the limits is refused before it is held."""
    size, lines, sample, quotes, controls = 0, 0, b"", False, False
    for block in _blocks(path, _BLOCK):
        size, lines = size + len(block), lines + (ends := count_in(block, "\n"))
        check_bytes(size)
        limits.check(lines - SAMPLE_LINES, limits.ROWS, "rows")
        sample = sample or (b"" if block.isascii() else block[:_BLOCK] if b"\0" in block else block)
        quotes = quotes or b'"' in block
        returns = b"\r" in block and count_in(block, "\r") > ends
        controls = controls or returns or b"\0" in block or b"\x1a" in block
    return _Survey(size, lines, sample, quotes, controls)


def _encoding(sample: bytes) -> str:
    """The best of the library's matches. Bytes are not valid UTF-8 by chance, however odd."""
    from charset_normalizer import from_bytes

    ranked = [
        (name != "utf_8", match.chaos > _GARBLED, ENCODINGS.index(name))
        for match in from_bytes(sample, cp_isolation=ENCODINGS, threshold=math.inf)
        for name in match.could_be_from_charset
    ]
    return ENCODINGS[min(ranked, default=[0])[-1]]
