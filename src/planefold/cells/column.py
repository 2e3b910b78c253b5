"""A column of cells, read as numbers as far as they go."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.spelling import Number, decimal_marks, is_gap, number, proven_mark
from planefold.cells.units import is_known
from planefold.errors import NeedsOption

# Up to this many different whole numbers may be codes, and more are amounts.
FEW_VALUES = 20
# Odd cells are typos if the usual ones outnumber them so many times over.
_OUTNUMBERED = 9
# A number that is this many times the largest of the rest has had its decimal mark mistyped.
_SLIPPED = 50
_TRUTH = {"true": Number(1, 1), "false": Number(0, 0)}


class Levels(NamedTuple):
    """The different cells of a column, with "" for an empty one, and each row's place in them."""

    cells: list[Any]
    places: Array

    @property
    def counts(self) -> Array:
        return np.bincount(self.places, minlength=len(self.cells))

    def used(self) -> "Levels":
        """Without the cells that no row holds."""
        is_used = self.counts > 0
        return Levels(list(compress(self.cells, is_used)), (is_used.cumsum() - 1)[self.places])


def _no_rows() -> Array:
    return np.zeros(0, np.intp)


@final
@dataclass(frozen=True, eq=False)
class Column:
    """`numbers` are as written, whatever their units. `levels` gives the cells, at more cost."""

    name: str
    numbers: Array  # NaN where a cell is not a finite number.
    read_levels: Callable[[], Levels]
    words: Array = field(default_factory=_no_rows)  # The rows that hold neither number nor gap.
    bounds: Array = field(default_factory=_no_rows)  # The rows that hold a bound, as >100 is.
    units: Mapping[str, Array] = field(default_factory=dict)  # The rows that carry each unit.
    doubt: str = ""  # Why the numbers cannot be trusted. It matters only if they are used.
    literal: bool = False  # The cells are a program's values, so no spelling is second-guessed.
    categorical: bool = False  # The cells are names, even if they are digits.
    wanted: bool = False  # It is a feature even if it looks like a constant or an id.

    def __getstate__(self) -> dict[str, Any]:
        """A copy has its cells read, since the function that reads them cannot be pickled."""
        return vars(self) | {"read_levels": partial(Levels, *self.levels)}

    @property
    def rows(self) -> int:
        return len(self.numbers)

    @cached_property
    def levels(self) -> Levels:
        return self.read_levels()

    @cached_property
    def filled(self) -> int:
        """How many cells are numbers."""
        return int(np.isfinite(self.numbers).sum())

    @cached_property
    def values(self) -> Array:
        """The different numbers, sorted."""
        return np.unique(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def whole(self) -> bool:
        # The first few rows settle most columns.
        parts = (self.numbers[:100], self.numbers)
        return not any((np.floor(part) < part).any() for part in parts)

    @property
    def empty(self) -> bool:
        return not self.filled and not len(self.words)

    @cached_property
    def numeric(self) -> bool:
        """Whether to read the column as amounts rather than as categories."""
        return self.holds_numbers and not self.categorical

    @cached_property
    def holds_numbers(self) -> bool:
        """Numbers, but for gaps, a few typos, or a few words that stand in for a number."""
        if not self.filled:
            return False
        if len(self.bounds):
            exact = np.delete(self.numbers, self.bounds)
            if len(np.unique(exact[np.isfinite(exact)])) < 2:
                return False  # Bands, such as <=50K and >50K.
        if len(self.words) <= min(self.filled, max(2, self.filled / _OUTNUMBERED)):
            return True
        kinds = np.unique(self.levels.places[self.words])
        return len(self.values) > FEW_VALUES >= 2 * len(kinds)

    def check_mark(self) -> None:
        """Refuse to use numbers whose decimal mark is in doubt."""
        if self.doubt:
            how = "--decimal point or --decimal comma (decimal= in Python)"
            raise NeedsOption(self.doubt, "decimal", f"Name the decimal mark with {how}.")

    def cell(self, row: int) -> str:
        return str(self.levels.cells[self.levels.places[row]]).strip()

    def texts(self) -> Array:
        """Each cell as text, without its padding."""
        cells, places = self.levels
        return np.array([str(cell).strip() for cell in cells], object)[places]


def distinct(cells: Sequence[Any]) -> Levels:
    places = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    return Levels(list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)))


def column_of(name: str, cells: Any, decimal: str = "") -> Column:
    """A column from values in memory: a list, an array or a data frame's series."""
    values = _array(cells)
    if values.dtype.kind in "iufb":
        numbers = values.astype(float)
        numbers[np.isinf(numbers)] = np.nan
        return Column(name, numbers, lambda: _levels(values), literal=True)
    levels = _levels(values)
    texts = [cell if isinstance(cell, str) else "" for cell in levels.cells]
    known = np.array([np.nan if isinstance(cell, str) else cell for cell in levels.cells], float)
    column = Column(name, known[levels.places], lambda: levels, literal=True)
    mark = decimal or decimal_marks([texts[:: 1 + len(texts) // 1000]])[0]
    return read_column(column, Levels(texts, levels.places), mark)


def _array(cells: Any) -> Array:
    """Cells as numbers, text or objects, with None for a gap that is not NaN."""
    if isinstance(cells, list | tuple):  # NumPy would turn numbers into text if one item were text.
        is_plain = set(map(type, cells)) in ({float}, {int}, {int, float})
        return np.array(cells) if is_plain else np.fromiter(cells, object, len(cells))
    values = np.atleast_1d(cells)
    if values.ndim > 1 and hasattr(cells, "to_list"):  # Each cell is a record or a list.
        return _array(cells.to_list())
    if values.dtype.kind in "mM":
        texts = np.datetime_as_string(values, "auto") if values.dtype.kind == "M" else values
        return np.where(np.isnat(values), "", texts.astype(str))
    if values.dtype.kind not in "iufb" and hasattr(cells, "isna"):
        values = np.array(cells, object)
        values[np.asarray(cells.isna())] = None  # pandas has several kinds of gap.
    return np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values


def _levels(values: Array) -> Levels:
    def cell(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        value = float(value) if isinstance(value, Decimal) else value
        if isinstance(value, str):
            return value
        if isinstance(value, int | float):
            return value if abs(value) <= sys.float_info.max else ""  # NaN fails this too.
        return "" if value is None else str(value)

    if values.dtype.kind in "iufb":
        unique, places = np.unique(values, return_inverse=True)
        levels = distinct(list(map(cell, unique.tolist())))
        return Levels(levels.cells, levels.places[places])
    cells = values.tolist()
    return distinct(cells if set(map(type, cells)) <= {str} else list(map(cell, cells)))


def read_column(column: Column, cells: Levels, mark: str) -> Column:
    """Finish a column whose plain numbers are read, from the text of its other `cells`."""
    numbers, rows = column.numbers.copy(), np.flatnonzero(np.isnan(column.numbers))
    texts, places = rest = Levels(cells.cells, cells.places[rows]).used()
    counts = rest.counts
    gaps = np.array([is_gap(text) for text in texts], bool)
    read = _read_texts(texts, counts, len(numbers) - counts[gaps].sum())
    mark = mark or proven_mark(read)
    values = np.array([n.value(mark) if n else np.nan for n in read])
    unsure = np.array([bool(n and n.ambiguous) for n in read], bool)
    numbers[rows] = np.where(unsure, np.nan, values)[places]
    doubt = ""
    if unsure.any() and not mark:
        first = int(unsure[places].argmax())
        point, comma, *_ = read[places[first]] or Number(0, 0)
        doubt = (
            f"Row {rows[first] + 1} of column {column.name!r} holds "
            f"{texts[places[first]].strip()}, which could be {point:g} or {comma:g}."
        )
    elif (
        0 < counts[unsure].sum() <= 2 and np.isfinite(numbers).sum() > 4 and (numbers % 1 > 0).any()
    ):
        # A stray 1,234 among numbers like 1.235 is a slip of the finger, not a thousand.
        values[unsure & (abs(values) / _SLIPPED > np.nanmax(abs(numbers)))] = np.nan
    numbers[rows] = values[places]
    units = np.array([n.unit if n else "" for n in read], object)
    return replace(
        column,
        numbers=numbers,
        words=rows[(np.isnan(values) & ~gaps)[places]],
        bounds=rows[np.array([bool(n and n.bound) for n in read], bool)[places]],
        units={unit: rows[(units == unit)[places]] for unit in dict.fromkeys(units) if unit},
        doubt=doubt,
    )


def _read_texts(texts: list[str], counts: Array, filled: int) -> list[Number | None]:
    if len(texts) > 5000 and not any(map(number, texts[:: len(texts) // 1000])):
        return [None] * len(texts)  # Names or dates: trying every one would take seconds.
    read = [number(text) or _TRUTH.get(text.strip().lower()) for text in texts]
    units: Counter[str] = Counter()
    for n, count in zip(read, counts, strict=True):
        if n and n.unit:
            units[n.unit] += count
    # Unknown letters are a unit where nearly all cells share one. Otherwise 12a is a typo, and
    # 2A beside 3C is a name.
    unknown = {unit for unit in units if not is_known(unit)}
    usual = max(units.values(), default=0)
    odd = sum(units[unit] for unit in unknown if units[unit] < usual)
    if 2 * usual > filled and _OUTNUMBERED * odd <= usual:
        return read
    common = {unit for unit in unknown if 2 * units[unit] > filled}
    return [None if n and n.unit in unknown - common else n for n in read]
