"""A table as its source holds it, before a label and features are chosen."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.spelling import Number, folded, is_gap, number, proven_mark, tidy
from planefold.errors import PlanefoldError, listed

LABEL_NAMES = ("label", "class", "target", "y")
_TRUTH = {"true": Number(1, 1), "false": Number(0, 0)}


@final
@dataclass(frozen=True, eq=False)
class Column:
    """One column, read as numbers. `cells` gives it as written, "" for a gap, at more cost."""

    name: str
    numbers: Array  # NaN where a cell is not a finite number.
    cells: Callable[[], Sequence[Any]]
    words: int = 0  # How many cells are neither numbers nor gaps.
    doubt: str = ""  # Why the numbers cannot be trusted. It matters only if they are used.
    categorical: bool = False  # Its source says that the cells are names, even if they are digits.

    @cached_property
    def filled(self) -> int:
        """How many cells are numbers."""
        return int(np.isfinite(self.numbers).sum())

    @property
    def numeric(self) -> bool:
        """Numbers, but for gaps and a few typos."""
        return self.filled > 0 and self.words <= min(self.filled, max(2, self.filled / 9))

    def trusted(self) -> Array:
        if self.doubt:
            raise PlanefoldError(self.doubt)
        return self.numbers


@final
@dataclass(frozen=True, eq=False)
class Table:
    """Columns of equal length, with one entry for each data row."""

    name: str
    columns: Sequence[Column]
    broken: Array  # Marks the rows left blank because their cells may be in the wrong columns.
    headed: bool = True
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.broken)

    @cached_property
    def _by_name(self) -> list[tuple[Callable[[str], str], dict[str, list[Column]]]]:
        indexes: list[Any] = []
        for key in (tidy, folded, _letters):
            index: dict[str, list[Column]] = {}
            for column in self.columns:
                index.setdefault(key(column.name), []).append(column)
            indexes.append((key, index))
        return indexes

    def named(self, name: object) -> Column | None:
        """The one column of this name: as spelt, or else ignoring case, spaces and underscores."""
        for key, index in self._by_name:
            if len(found := index.get(key(str(name)), [])) == 1:
                return found[0]
        return None

    def find(self, wanted: object) -> Column:
        """A column by its name or, failing that, its position from 1."""
        if column := self.named(wanted):
            return column
        text, names = str(wanted).strip(), [column.name for column in self.columns]
        if re.fullmatch(r"\d{1,9}", text) and 1 <= int(text) <= len(names):
            return self.columns[int(text) - 1]
        spelt = {folded(name): name for name in names}
        near = [repr(spelt[name]) for name in get_close_matches(folded(text), spelt, cutoff=0.7)]
        raise PlanefoldError(
            f"{self.name} has no column {text!r}. "
            + (f"Did you mean {' or '.join(near)}? " if near else "")
            + (
                f"Its columns are: {listed(names, 30)}. Give"
                if self.headed
                else "It has no header. Give"
            )
            + f" {'a name or ' * self.headed}a position from 1 to {len(names)}."
        )


def _letters(name: str) -> str:
    return re.sub(r"[\s_]", "", folded(name))


def check_size(rows: int, columns: int) -> None:
    limits.check(rows, limits.ROWS, "rows")
    limits.check(columns, limits.COLUMNS, "columns")
    limits.check(rows * columns, limits.CELLS, "cells")


def unique_names(header: Sequence[object]) -> list[str]:
    """A name for each column: "column 3" for a blank one, and "size (2)" for a second "size"."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = base = tidy(str(cell)) or f"column {position}"
        copy = 1
        while name in names:
            name = f"{base} ({(copy := copy + 1)})"
        names[name] = None
    return list(names)


def distinct(cells: Sequence[Any]) -> tuple[list[Any], Array]:
    """The different cells, in order of appearance, and each cell's position among them."""
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))


def read_column(
    name: str, numbers: Array, rest: Sequence[str], mark: str, cells: Callable[[], Sequence[Any]]
) -> Column:
    """Finish a column whose plain numbers are read. `rest` is the text of each other cell."""
    rows = np.flatnonzero(~np.isfinite(numbers))
    if not len(rows):
        return Column(name, numbers, cells)
    texts, codes = distinct(rest)
    counts = np.bincount(codes)
    gaps = np.array([is_gap(text) for text in texts])
    read = _read_texts(texts, counts, len(numbers) - counts[gaps].sum())
    mark = mark or proven_mark(read)
    values = np.array([n.value(mark) if n else np.nan for n in read])
    unsure = np.array([bool(n and n.ambiguous) for n in read])
    numbers[rows] = np.where(unsure, np.nan, values)[codes]
    doubt = ""
    if unsure.any() and not mark:
        first = int(unsure.argmax())
        point, comma, _ = read[first] or Number(0, 0)
        doubt = (
            f"Row {rows[codes == first][0] + 1} of column {name!r} holds {texts[first].strip()}, "
            f"which could be {point:g} or {comma:g}: nothing shows which mark is the decimal one. "
            "Save the table as XLSX, or comma-separated with decimal points and no thousands marks."
        )
    elif 0 < counts[unsure].sum() <= 2 and np.isfinite(numbers).sum() > 4:
        # A stray 1,234 among numbers like 1.235 is a slip of the finger, not a thousand.
        values[unsure & (abs(values) / 50 > np.nanmax(abs(numbers)))] = np.nan
    numbers[rows] = values[codes]
    return Column(name, numbers, cells, int(counts[np.isnan(values) & ~gaps].sum()), doubt)


def _read_texts(texts: list[str], counts: Array, filled: int) -> list[Number | None]:
    if len(texts) > 5000 and not any(map(number, texts[:: len(texts) // 1000])):
        return [None] * len(texts)  # Names or dates: trying every one would take seconds.
    read = [number(text) or _TRUTH.get(text.strip().lower()) for text in texts]
    units: Counter[str] = Counter()
    for n, count in zip(read, counts, strict=True):
        if n and n.unit:
            units[n.unit] += count
    # A unit counts only if most cells share it: "5 kg" among grams, or "12k", is not 5 or 12.
    allowed = {"", *(unit for unit, count in units.items() if 2 * count > filled)}
    return [n if n and n.unit in allowed else None for n in read]
