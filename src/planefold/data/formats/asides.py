"""Rows among a table's data that are not data: fillers, footnotes and summaries."""

import re
from collections.abc import Callable, Iterable, Sequence
from operator import not_

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import folded, number
from planefold.data.formats.layout import LINES, Layout
from planefold.data.formats.stored import Cells, Request, StoredColumn, TableFile
from planefold.data.notes import numbered_rows
from planefold.data.table import RawTable, unique_names
from planefold.errors import PlanefoldError

_FOOTNOTE = re.compile(r"(data )?(sources?|notes?|quelle|fuente|credits?) ?:|[*†©]+ ?\w", re.I)
_TOTAL = re.compile(r"(.* )?(sub-?)?totals?( .*)?|(zwischen|gesamt)?summe|gesamt")
_NOBODYS_NAME = re.compile(r"((grand |sub-?)?totals?|mean|average|median):?")
_STATISTICS: dict[str, Callable[[Array], float]] = {
    "sum": np.sum,
    **dict.fromkeys(("mean", "average", "avg", "mittelwert"), np.mean),
    "median": np.median,
    **dict.fromkeys(("min", "minimum"), np.min),
    **dict.fromkeys(("max", "maximum"), np.max),
    **dict.fromkeys(("sd", "std", "stdev", "std dev"), lambda values: values.std(ddof=1)),
    "count": len,
}
_MOST_SUMMARIES, _LONGEST_WORDING = 10_000, 40
# The first columns are enough to tell a summary or a repeated header by.
_COLUMNS_TRIED = 40
# Fewer rows than the first add up by chance. Nobody adds an unnamed total to more than the second.
_FEWEST_SUMMED, _MOST_SUMMED = 6, 100_000
_ROUNDING = 0.005  # The share by which a statistic with three digits may be off.


def table_file(name: str, cells: Cells, layout: Layout, request: Request) -> TableFile:
    """The table that the cells hold, less the rows that are not data, with notes on those."""
    is_data = ~_fillers(cells.columns, layout)
    rows, notes = np.flatnonzero(is_data), list(layout.notes)
    if not len(rows):
        raise PlanefoldError(f"{name} has no rows of data.")
    if not request.every_row:
        if count := _footnotes(cells.columns, rows):
            rows = rows[:-count]
            notes.append("The text below the table was skipped.")
        if (summary := _summaries(cells.columns, rows)).any():
            lines = rows[summary] + layout.skip + 1
            notes.append(f"Skipped {numbered_rows(lines, 'line')}: totals or other summaries.")
            rows = rows[~summary]
    broken = _broken(cells.sizes, is_data, layout)[rows]
    names = unique_names(layout.header or [""] * layout.width)
    columns = [c.column(own, rows, broken) for c, own in zip(cells.columns, names, strict=True)]
    table = RawTable(name, columns, broken, headed=bool(layout.header), notes=tuple(notes))
    return TableFile(table, layout.header, rows, cells.sizes, cells.lines)


def _broken(sizes: Array, is_data: Array, layout: Layout) -> Array:
    """Rows with too many cells, and those with too few unless the file makes a habit of it."""
    named = max((j + 1 for j, name in enumerate(layout.header) if name), default=layout.width)
    long, short = is_data & (sizes > layout.width), is_data & (sizes < named)
    habit = short.sum() > max(2, is_data.sum() / 10) and layout.dialect.delimiter != " "
    return long if habit else long | short


def _fillers(columns: Sequence[StoredColumn], layout: Layout) -> Array:
    """A mask of the rows that are empty, a comment, or the header again."""
    first, header = columns[0], [] if layout.is_guess else layout.header
    lone = _lone(first, columns)
    found = lone & first.where(lambda text: not text or text.startswith("```"))
    comments = first.where(lambda text: text == "#" or text.startswith("# "))
    if layout.dialect is not LINES:
        found |= comments if layout.dialect.delimiter == " " else comments & lone
    named = [(columns[j], name) for j, name in enumerate(header) if name and not number(name)]
    return found | _holding(named[:_COLUMNS_TRIED], len(found)) if named else found


def _lone(first: StoredColumn, columns: Sequence[StoredColumn]) -> Array:
    """A mask of the rows that are empty in every column but `first`."""
    return _holding(((c, "") for c in columns if c is not first), len(first.numbers))


def _holding(texts: Iterable[tuple[StoredColumn, str]], rows: int) -> Array:
    """A mask of the rows in which each of these columns holds its text, in any case."""
    found = np.ones(rows, bool)
    for column, text in texts:
        found &= column.where(re.compile(re.escape(text), re.I).fullmatch)
        if not found.any():
            break
    return found


def _footnotes(columns: Sequence[StoredColumn], rows: Array) -> int:
    """How many of the last `rows` are notes: "Source: …", or a sentence in a row of its own.

    Where most rows start with several words, such a sentence is a row that lacks its label.
    """
    if len(columns) < 2:
        return 0
    first = next((c for c in columns if not c.where(not_)[rows].all()), columns[0])
    lone = _lone(first, columns)[rows]
    wordy = first.where(lambda text: " " in text and not number(text))[rows]
    marked = first.where(_FOOTNOTE.match)[rows]
    is_usual = 2 * wordy[~lone].sum() > (~lone).sum()
    is_note = marked & lone if is_usual else marked | (wordy & lone)
    return int(is_note[::-1].argmin())


def _summaries(stored: Sequence[StoredColumn], rows: Array) -> Array:
    """A mask of the `rows` that sum up others."""
    stored, found = stored[:_COLUMNS_TRIED], np.zeros(len(rows), bool)
    if len(rows) > _MOST_SUMMED and not any(cells.where(_summary_word).any() for cells in stored):
        return found
    columns = [cells.column("", rows, np.zeros(len(rows), bool)) for cells in stored]
    numbers = [column.numbers for column in columns if 2 * column.filled > len(rows)]
    for cells, column in zip(stored, columns, strict=True):
        named = np.flatnonzero(cells.where(_summary_word)[rows])
        if 0 < len(named) <= min(_MOST_SUMMARIES, len(rows) - 2):
            found[_named_summaries(column, named, numbers)] = True
    # With no name, a total shows by adding up in every column.
    summed = [x for x in numbers if abs(x[-1]) > 0 and np.count_nonzero(x) >= _FEWEST_SUMMED]
    with np.errstate(all="ignore"):
        adds_up = sum(np.isclose(np.nansum(x[:-1][~found[:-1]]), x[-1], atol=0) for x in summed)
    found[-1] |= adds_up >= max(2, len(summed) - 1)
    return found


def _summary_word(text: str) -> str:
    """The statistic that a cell names, if any. Every kind of total is "total" here."""
    if len(text) > _LONGEST_WORDING:
        return ""
    word = text.lower().rstrip(":.")
    return word if word in _STATISTICS else "total" if _TOTAL.fullmatch(word) else ""


def _named_summaries(column: Column, named: Array, numbers: Sequence[Array]) -> list[int]:
    """Those of the `named` rows that bear their name out. Max is a name, and "mean" a class."""
    plain = np.delete(np.arange(column.rows), named)
    counts = np.bincount(column.levels.places[plain])
    # Among a person's or a town's names, a word that comes once is nothing odd.
    holds_names = not column.holds_numbers and 2 * (counts == 1).sum() > len(plain)
    by_word: dict[str, list[int]] = {}
    for row in named.tolist():
        by_word.setdefault(_summary_word(column.cell(row)), []).append(row)
    starts = np.flatnonzero(np.diff(plain, prepend=-2) > 1)  # Of each run of plain rows.

    def is_proven(word: str, row: int) -> bool:
        """Whether a row sums up the run of plain rows above it or, at the foot, all of them."""
        end = np.searchsorted(plain, row)
        run = plain[starts[starts < end].max(initial=0) : end]
        groups = [run, plain] if end == len(plain) else [run]
        return any(_matches(_STATISTICS.get(word, np.sum), numbers, g, row) for g in groups)

    found = []
    for word, rows in by_word.items():
        at_foot = rows[0] > plain[-1]
        no_name = _NOBODYS_NAME.fullmatch(folded(column.cell(rows[0])))
        odd = at_foot and len(rows) == 1 and (no_name or not holds_names)
        trusted = at_foot or word in ("total", "sum", "mean", "average")
        if odd or (trusted and 2 * sum(is_proven(word, row) for row in rows) > len(rows)):
            found += rows
        else:
            found += [row for row in rows if re.match("sub-?total", folded(column.cell(row)))]
    return found


def _matches(
    statistic: Callable[[Array], float], numbers: Sequence[Array], group: Array, row: int
) -> bool:
    """Whether at least half of a row's numbers are the group's statistic, allowing for rounding."""
    agree = []
    for x in numbers:
        values = x[group][np.isfinite(x[group])]
        if np.isfinite(x[row]) and len(values) > 1:
            with np.errstate(all="ignore"):
                value = statistic(values)
                rounded = any(round(value, digits) == x[row] for digits in (1, 2))
                agree.append(rounded or abs(value - x[row]) <= _ROUNDING * abs(x[row]))
    return 2 * sum(agree) >= max(1, len(agree))
