"""Telling a table's header from the titles above it and the data below."""

import re
from collections import Counter
from itertools import pairwise

from planefold.cells.spelling import folded, is_gap, number
from planefold.data.formats.stored import Request
from planefold.data.table import LABEL_NAMES

Row = list[str]

# A header is looked for in so many rows, and columns are judged by the last so many.
_LATEST_HEADER, _BODY_ROWS = 120, 30
# So many rows of data end the search. One or two could be export details, such as a date.
_DATA_ROWS = 3
# So many numbers rise or fall in turn by design; and fewer do, if beside a word that comes once.
_ORDERED, _ORDERED_BY_A_WORD = 6, 3

# A first row that holds one of these, as no other row does, is a header.
_HEADINGS = {*LABEL_NAMES, "type", "kind", "species", "category", "group", "name", "id"} - {"y"}
TEXT_HEADING = re.compile(
    r'(?i)"?(\w+[ _])?(text|sentence|review|comment|prompt|question|message|tweet|document)s?"?'
)


class FirstRows:
    """The first rows, and what their lower half says each column holds."""

    def __init__(self, rows: list[Row], width: int, request: Request) -> None:
        self.expected = {folded(name) for name in request.names if not number(name)}
        self.every_row = request.every_row
        self.rows = [(row + [""] * width)[:width] for row in rows]
        self.sizes = [len(row) for row in rows]
        self.body = self.rows[len(rows) // 2 :][-_BODY_ROWS:]
        self.numeric, self.textual = [], []
        for j in range(width):
            cells = [row[j] for row in self.body if not is_gap(row[j])]
            if cells and 2 * sum(bool(number(cell)) for cell in cells) >= len(cells):
                self.numeric.append(j)
            elif cells:
                self.textual.append(j)
        # Different rows only, so that a repeated header does not pass for a class.
        different = set(map(tuple, self.rows))
        self.seen = {j: Counter(row[j] for row in different) for j in self.textual}
        used = len(self.numeric) + len(self.textual)
        self.least = max(min(2, used), (used + 1) // 2)

    def header_and_data(self) -> tuple[int | None, int]:
        """The position of the header, if there is one, and of the first data row."""
        headers: list[int] = []
        data: list[int] = []
        run = 0
        for i, row in enumerate(self.rows[:_LATEST_HEADER]):
            if not self._is_full(i):
                continue
            if self._is_header(row, first=not headers and not data):
                if not any(row == self.rows[j] for j in headers):
                    headers.append(i)
                run = 0
            else:
                data.append(i)
                if (run := run + 1) == _DATA_ROWS:
                    break
        if not headers:
            return None, self._first_data(data)
        breadth = [(self._expected(self.rows[i]), len(set(self.rows[i]) - {""})) for i in headers]
        broadest = [i for i, own in zip(headers, breadth, strict=True) if own == max(breadth)]
        top = broadest[-1]
        while top - 1 in broadest and (len(self.rows[top]) > 2 or self._is_units(top)):
            top -= 1
        units = not self.every_row and top + 1 < len(self.rows) - 1 and self._is_units(top + 1)
        return top, top + 1 + units

    def is_guess(self, row: Row) -> bool:
        """Whether a header could as well be the first of a file's sentences."""
        if len(row) != 1 or self.numeric or self._expected(row):
            return False
        return not (TEXT_HEADING.fullmatch(row[0]) or folded(row[0]) in _HEADINGS)

    def _expected(self, row: Row) -> int:
        """How many of the names that the user gave are in this row."""
        return len(self.expected.intersection(map(folded, row))) if self.expected else 0

    def _first_data(self, full: list[int]) -> int:
        """With no header, a row above the first full one is data if it has a number or a class."""
        start = full[0] if full else 0
        while start and self.sizes[start - 1] == self.sizes[start]:
            above = self.rows[start - 1]
            if not self._split(above)[0] and not self._recurs(above):
                break
            start -= 1
        return start

    def _is_full(self, i: int) -> bool:
        """Not a title, a comment or a "key:, value" line."""
        row = self.rows[i]
        cells = [cell for cell in row if cell]
        fits = len(row) - 1 <= self.sizes[i] <= len(row) + 1 or not row[0].startswith("#")
        detail = len(cells) == 2 and cells[0].endswith(":")
        return fits and not detail and len(cells) >= self.least and not row[0].startswith("```")

    def _split(self, row: Row) -> tuple[list[float], int]:
        """A row's numbers, and its count of words, in the numeric columns."""
        read = [number(row[j]) for j in self.numeric if not is_gap(row[j])]
        numbers = [n.value(".") for n in read if n]
        return numbers, len(read) - len(numbers)

    def _recurs(self, row: Row) -> bool:
        return any(row[j] and self.seen[j][row[j]] > 1 for j in self.textual)

    def _is_units(self, i: int) -> bool:
        numbers, words = self._split(self.rows[i])
        dashes = set(self.rows[i]) == {"-"}
        return (words > 0 or dashes) and not numbers and not self._recurs(self.rows[i])

    def _is_header(self, row: Row, first: bool) -> bool:
        """Whether a row is a header. That takes less evidence of the `first` full row."""
        numbers, words = self._split(row)
        if words > max(1, len(numbers)):
            return True
        if self._recurs(row) or (self.is_guess(row) and self.rows.count(row) > 1):
            return False
        if self._expected(row) and (first or words):
            return True
        if not first:
            return words > len(numbers) and (words > 1 or bool(self.textual))
        if len(row) == 1 and not self.numeric:  # A sentence is data.
            return row[0].count(" ") < 3 and not (" " in row[0] and row[0][-1] in ".!?")
        if not self.numeric or words > len(numbers) or _HEADINGS.intersection(map(folded, row)):
            return True
        return self._is_numbered_header(row, numbers, words)

    def _is_numbered_header(self, row: Row, numbers: list[float], words: int) -> bool:
        """Columns may be named by numbers: years, wavelengths, or a data frame's 0, 1, 2."""
        steps = [b - a for a, b in pairwise(numbers)]
        if len(numbers) > 2 and row[-len(numbers) :] == list(map(str, range(len(numbers)))):
            return len(numbers) > 4 or any(value % 1 for value in self._split(self.rows[-1])[0])
        lone = any(list(seen.values()).count(1) == 1 and row[j] for j, seen in self.seen.items())
        is_likely = lone and not any(value % 1 for value in numbers) and len(self.rows) > 9
        least = _ORDERED_BY_A_WORD if is_likely else _ORDERED
        ordered = len(numbers) >= least and (min(steps) > 0 or max(steps) < 0)
        even = set(steps) == {1} or (len(numbers) > 2 and len(set(steps)) == 1 and steps[0] != 0)
        worded = lone or (len(numbers) > 1 and any(row[j] for j in self.textual))
        return ((ordered or even) and (words > 0 or lone)) or (worded and self._unlike_data(row))

    def _unlike_data(self, row: Row) -> bool:
        """Whether each number is far from its column's, or whole among fractions."""
        for j in self.numeric:
            below = [n.value(".") for cells in self.body if (n := number(cells[j]))]
            if not (read := number(row[j])) or len(below) < 2:
                return False
            value, reach = read.value("."), 2 * (max(below) - min(below))
            far = not min(below) - reach <= value <= max(below) + reach
            if value % 1 or not (far or (len(self.numeric) > 1 and all(x % 1 for x in below))):
                return False
        return True
