"""Finding the table in a text: what separates its cells, and where its header and data begin."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple, final

from planefold import limits
from planefold.cells.spelling import is_gap, number
from planefold.data.formats.header import TEXT_HEADING, FirstRows, Row
from planefold.data.formats.stored import Request

# Enough to tell the layout by.
SAMPLE_LINES, SAMPLE_CELLS, SAMPLE_LETTERS = 400, 50_000, 2_000_000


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
    is_guess: bool = False  # The header may be data, so a line that repeats it is kept.


def _single_blanks(text: str) -> str:
    text = text.replace("\t", " ")
    while "  " in text:
        text = text.replace("  ", " ")
    return text.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _wide_blanks(text: str) -> str:
    return "\n".join(re.sub(r"\s{2,}", "\t", line.strip()) for line in text.split("\n"))


def _with_bare_quotes(quoted: str, text: str) -> str:
    """Tab-separated text in which a cell that opens a quotation mark, and does not match `quoted`
    from end to end, is quoted again, so that its own marks stay text."""
    cell = rf'(?<![^\t\n])(?:{quoted})(?![^\t\n])|(?<![^\t\n])("[^\t\n]*)'

    def requoted(found: re.Match[str]) -> str:
        return '"' + found[1].replace('"', '""') + '"' if found[1] else found[0]

    return re.sub(cell, requoted, text) if '"' in text else text


# Between tabs, a quoted cell may hold tabs or line breaks. One with both has taken in rows.
_ON_ONE_LINE, _WITHOUT_TABS = r'"(?:[^"\n]|"")*+" *', r'"(?:[^"\t]|"")*+" *'
COMMAS = Dialect(",")
TABS = Dialect("\t", partial(_with_bare_quotes, f"{_ON_ONE_LINE}|{_WITHOUT_TABS}"))
# One cell a line.
LINES = Dialect("\t", lambda text: _with_bare_quotes(_ON_ONE_LINE, text.replace("\t", " ")))
# A tie goes to the first: a comma may be a decimal mark, and a blank part of a name.
DIALECTS = (
    TABS,
    *map(Dialect, ";|"),
    COMMAS,
    Dialect(" ", _single_blanks),
    Dialect("\t", _wide_blanks),
)

# What stands between cells, and never between the words of a sentence.
_SEPARATOR = re.compile(r'[\t|]|[,;][^ \d"]|\D[,;]\d|",|,"\w|"[; ]"|\S  +\S.*\S  +\S')
_WORD = re.compile(r"[^\W\d_eE]|[\U0001f300-\U0001faff]")  # Emoji too. An e may be that of 1e-5.
_QUOTED_COMMA = re.compile(r'(?m)^"[^,\n]*,.*"$')
# A table has at least this share of its rows at one width.
_EVEN = 0.9


def lines_of(text: str, dialect: Dialect) -> Iterator[str]:
    """The text's lines as `csv` can read them, without the marks that editors leave."""
    text = dialect.regular(text.replace("\ufeff", "").replace("\0", "").replace("\x1a", ""))
    return map(re.Match.group, re.finditer(".*\n|.+", text))


def first_lines(lines: Iterator[str]) -> str:
    """As many lines as a layout is told from. No more are taken."""
    head = ""
    for line in islice(lines, SAMPLE_LINES):
        if len(head := head + line) > SAMPLE_LETTERS:
            break
    return head


def find_layout(text: str, request: Request, dialect: Dialect | None = None) -> Layout:
    """The layout of a text, from its first lines."""
    head = first_lines(lines_of(text, COMMAS))
    dialect = dialect or _dialect(head, request)
    rows, ends = _rows(head, dialect)
    width = _usual_width(rows)
    limits.check(width, limits.COLUMNS, "columns")
    if not rows:
        return Layout(dialect, 1, [], 0)
    first_rows = FirstRows(rows, width, request)
    top, first = first_rows.header_and_data()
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
    if is_guess := first_rows.is_guess(header):
        notes.append(f"The first line, {header[0]!r}, was taken as the column's name.")
    header += [""] * (width - len(header)) if header else []
    padded = dialect.delimiter == " " or bool(re.search(f'[{dialect.delimiter}] +"', head))
    skip = ends[first - 1] if first else 0
    return Layout(dialect, width, header, skip, tuple(notes), padded=padded, is_guess=is_guess)


def _dialect(head: str, request: Request) -> Dialect:
    first, *rest = [line.strip() for line in head[:50_000].split("\n") if line.strip()] or [""]
    # The only commas may be decimal marks, as in "dose / 1,25 / 2,5".
    headed = not re.search("[,;|\t]", first) and not number(first)
    numbers = all(number(line) or is_gap(line) for line in rest) and "," in "".join(rest)
    if numbers and (headed or (request.mark == "," and number(first))):
        return LINES
    best = _best_dialect(head)
    is_heading = headed and (TEXT_HEADING.fullmatch(first) or first in request.names)
    is_prose = 2 * sum(map(_is_prose, rest)) > len(rest) and "\t" not in first
    if not (is_heading or is_prose):
        return best
    rows = _rows(head, best)[0]
    width = _usual_width(rows)
    even = [row for row in rows[1:] if len(row) == width]
    is_even = width > 1 and len(even) >= _EVEN * (len(rows) - 1)
    if is_heading:  # It may yet be a table's title.
        is_table = is_even and not is_prose and (best.delimiter != " " or width > 2)
    else:
        # Between titles and footnotes, a table is unbroken, with a column of numbers.
        places = [place for place, row in enumerate(rows) if len(row) == width] or [0]
        is_unbroken = len(even) >= _EVEN * (places[-1] - places[0])
        has_numbers = any(all(map(number, column)) for column in zip(*even[1:], strict=True))
        is_table = width > 1 and has_numbers and is_unbroken and 2 * len(even) > len(rows)
        is_table = is_table or (is_even and len(rows[0]) == width) or _is_named(rows[0], best)
    if is_table:
        return best
    # Sentences. A program that wrote them as CSV has quoted every one that holds a comma.
    is_csv = _QUOTED_COMMA.search(head) and all(len(row) == 1 for row in _rows(head, COMMAS)[0])
    return COMMAS if is_csv else LINES


def _is_prose(line: str) -> bool:
    words, start = line.split()[:50], line[:500]
    is_text = bool(_WORD.search(start)) and not _SEPARATOR.search(start)
    return is_text and 2 * sum(map(bool, map(number, words))) < len(words)


def _is_named(row: Row, dialect: Dialect) -> bool:
    """Whether a first row is several short names, with a sign between them."""
    return dialect.delimiter != " " and len(row) > 1 and all(c.count(" ") < 2 for c in row)


def _rows(head: str, dialect: Dialect) -> tuple[list[Row], list[int]]:
    """The first rows that hold anything, and the line on which each ends."""
    lines = lines_of(head, dialect)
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
