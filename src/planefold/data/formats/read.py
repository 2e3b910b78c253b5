"""From a path to a table. What the file holds decides how it is read, whatever its suffix."""

import codecs
import gzip
import io
import re
import zlib
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from planefold.data.formats import values
from planefold.data.formats.asides import table_file
from planefold.data.formats.layout import TABS, Layout, find_layout, first_lines
from planefold.data.formats.stored import Request, TableFile
from planefold.data.formats.survey import BLOCK, Survey, encoding_of, survey, unpacked
from planefold.data.formats.text import LONGEST_LINE, text_cells
from planefold.data.table import check_size
from planefold.errors import NeedsOption, PlanefoldError
from planefold.files import PathLike, check_input

# Importing Polars takes as long as Python takes to read a file of this size.
QUICK_BYTES = 3_000_000
# Polars spends more on each column than it saves, in a file that is wider than this.
QUICK_COLUMNS = 1000

_ZIP, _PARQUET, _NUMPY = b"PK\x03\x04", b"PAR1", b"\x93NUMPY"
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
    try:
        file = _read_any(path, request)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise PlanefoldError(f"{path.name} is compressed, but damaged or cut short.") from error
    except OSError as error:
        raise PlanefoldError(f"Cannot read {path}: {error.strerror or error}.") from error
    return file._replace(table=replace(file.table, folder=path.parent))


def _read_any(path: Path, request: Request) -> TableFile:
    with unpacked(path) as file:
        start, is_packed = file.read(BLOCK), isinstance(file, gzip.GzipFile)
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise PlanefoldError(f"{path.name} is {what}. {values.SAVE_AS}")
    is_text = not start.startswith((_ZIP, _PARQUET, _NUMPY))
    is_workbook = start.startswith(_ZIP) and not values.packed_arrays(path)
    if is_packed and not is_text:
        raise PlanefoldError(f"{path.name} is compressed, and is not text. Unpack it first.")
    if request.sheet is not None and not is_workbook:
        raise PlanefoldError(f"{path.name} is not a workbook, and has no sheet {request.sheet!r}.")
    if is_text:
        return _read_text(path, request)
    if request.encoding is not None:
        raise PlanefoldError(f"{path.name} is not a text file, and needs no encoding.")
    if is_workbook:
        from planefold.data.formats.workbook import read_workbook

        return read_workbook(path, request)
    read = values.read_parquet if start.startswith(_PARQUET) else values.read_arrays
    return read(path, request.mark)


def _read_text(path: Path, request: Request) -> TableFile:
    found, name, mark = survey(path), path.name, request.mark
    encoding = request.encoding or (encoding_of(found.sample) if found.sample else "utf-8")
    try:
        with unpacked(path) as raw, io.TextIOWrapper(raw, encoding) as file:
            head = first_lines(iter(partial(file.readline, LONGEST_LINE), ""))
            if _JSON.match(head):
                lines = chain(io.StringIO(head + file.readline()), file)
                return values.read_json_lines(lines, name, mark)
            layout, cells = find_layout(head, request), None
            check_size(rows := found.lines - layout.skip, layout.width)
            if _suits_polars(found, layout, encoding):
                from planefold.data.formats.clean import clean_cells

                cells = clean_cells(path, rows, layout, text_cells(head, layout, name, mark))
            cells = cells or text_cells(head + file.read(), layout, name, mark)
    except UnicodeError as error:
        raise NeedsOption(
            f"{name} is not text in {encoding}.",
            "encoding",
            "Name its encoding, such as cp1250, with --encoding (encoding= in Python), or save it "
            "as CSV (UTF-8) or XLSX.",
        ) from error
    if encoding.startswith("cp") and not request.encoding:  # Any bytes are text in a code page.
        layout = replace(layout, notes=(*layout.notes, f"The text was taken to be in {encoding}."))
    return table_file(name, cells, layout, request)


def _suits_polars(found: Survey, layout: Layout, encoding: str) -> bool:
    """Whether a file is long enough to gain by Polars, and needs no rewriting first."""
    is_long = found.size > QUICK_BYTES and 1 < layout.width <= QUICK_COLUMNS
    is_regular = not found.has_quotes if layout.dialect is TABS else layout.dialect.regular is str
    is_utf_8 = codecs.lookup(encoding).name.startswith("utf-8")
    return is_long and is_regular and is_utf_8 and not (found.has_controls or layout.padded)
