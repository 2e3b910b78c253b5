"""Finding the table in a text: what separates its cells, and where its header and data begin."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, final

from planefold import limits
from planefold.cells.spelling import is_gap, number
from planefold.data.formats.header import FirstRows, Row
from planefold.data.table import Reading

# Enough to tell the layout by.
SAMPLE_LINES, SAMPLE_CELLS = 400, 50_000


class Dialect(NamedTuple):
    """`regular` rewrites whole lines so that one `delimiter` stands between two cells."""

    delimiter: str
    regular: Callable[[str], str] = str


@final
@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    width: int
    header: Row  # Empty if there is none.
    skip: int  # The lines before the first data row.
    notes: tuple[str, ...] = ()
    padded: bool = False  # Blanks come before the quotation mark that opens a cell.

    @property
    def is_regular(self) -> bool:
        """Whether any CSV reader would find the same cells."""
        return self.skip <= 1 and self.dialect.regular is str and not self.padded


def _single_blanks(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _wide_blanks(text: str) -> str:
    return "\n".join(re.sub(r"\s{2,}", "\t", line.strip()) for line in text.split("\n"))


COMMAS, TABS = Dialect(","), Dialect("\t")
# A tie goes to the first: a comma may be a decimal mark, and a blank part of a name.
DIALECTS = (
    *map(Dialect, "\t;|"),
    COMMAS,
    Dialect(" ", _single_blanks),
    Dialect("\t", _wide_blanks),
)


def find_layout(head: str, reading: Reading, dialect: Dialect | None = None) -> Layout:
    """The layout of a text that begins with `head`, which is whole lines."""
    head = "".join(islice(io.StringIO(head), SAMPLE_LINES))
    dialect = dialect or (TABS if _is_one_column(head, reading) else _best_dialect(head))
    rows, ends = _rows(head, dialect)
    width = _usual_width(rows)
    limits.check(width, limits.COLUMNS, "columns")
    if not rows:
        return Layout(dialect, 1, [], 0)
    top, first = FirstRows(rows, width, reading).header_and_data()
    header = [] if top is None else rows[top]
    if header and header[0].startswith("# "):
        header[0] = header[0][2:]
    if header and len(header) == width - 1 and any(row[width - 1 :] > [""] for row in rows):
        header = ["", *header]  # R gives its column of row names no heading.
    width = max(width, len(header))
    above = first if top is None else top
    notes = ["The text above the table was skipped."] if above else []
    if top is not None and first > top + 1:
        notes.append("The row under the header holds no numbers, and was skipped as units.")
    header += [""] * (width - len(header)) if header else []
    padded = dialect.delimiter == " " or f'{dialect.delimiter} "' in re.sub(
        " +", " ", head[:50_000]
    )
    skip = ends[first - 1] if first else 0
    return Layout(dialect, width, header, skip, notes=tuple(notes), padded=padded)


def _is_one_column(head: str, reading: Reading) -> bool:
    """Whether the only commas are decimal marks, as in "dose / 1,25 / 2,5"."""
    first, *rest = [line for line in head[:20_000].split("\n")[:200] if line.strip()] or [""]
    headed = not re.search("[,;|\t]", first) and not number(first)
    numbers = all(number(line) or is_gap(line) for line in rest) and "," in "".join(rest)
    return numbers and (headed or (reading.mark == "," and bool(number(first))))


def _rows(head: str, dialect: Dialect) -> tuple[list[Row], list[int]]:
    """The first rows that hold anything, and the line on which each ends."""
    lines = map(dialect.regular, io.StringIO(head))
    reader = csv.reader(lines, delimiter=dialect.delimiter, skipinitialspace=True)
    rows, ends, cells = [], [], 0
    try:
        for row in reader:
            if row[:1] == ["#"] and dialect.delimiter == " ":
                row = row[1:]  # NumPy writes its header as a comment.
            if "".join(row).strip():
                rows.append([cell.strip() for cell in row])
                ends.append(reader.line_num)
                cells += len(row)
            if cells > SAMPLE_CELLS:
                break
    except csv.Error:  # An endless cell. The rows before it will do, and loading names the cause.
        pass
    return rows, ends


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if not row[0].startswith("#"))
    return max(widths, key=lambda width: (widths[width] * min(width, 2), width), default=1)


def _best_dialect(head: str) -> Dialect:
    """The one that gives rows of equal width, and leaves the fewest separators inside cells."""

    def merit(dialect: Dialect) -> float:
        rows = [row for row in _rows(head, dialect)[0] if not row[0].startswith("#")]
        width = _usual_width(rows)
        even = [row for row in rows if len(row) == width]
        if width == 1 or (dialect.delimiter == " " and len(even) == 1 < len(rows)):
            return 0
        cells = list(islice((cell for row in reversed(even) for cell in row), 500))
        joined = sum(bool(re.search(r"[,;|\t]|\d +-?\d", c)) and not number(c) for c in cells)
        return len(even) / len(rows) + 1 - joined / len(cells)

    if not re.search(r"[\t;| ]", head) and "," in head:
        return COMMAS
    return max(DIALECTS, key=merit)
