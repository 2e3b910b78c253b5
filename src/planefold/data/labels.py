"""Turning a column into classes, or into values to predict."""

import re
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.spelling import ABSENT, folded, number, tidy
from planefold.data.table import LABEL_NAMES, Column, Table, distinct
from planefold.errors import PlanefoldError, listed
from planefold.network import Label

MOST_NUMBERED_CLASSES = 20


class NoLabel(PlanefoldError):
    """No label column was named, and none could be told from the table."""


@final
@dataclass(frozen=True)
class Target:
    """`y` is a position in `classes`, or a value if there are none; NaN where it is missing."""

    y: Array
    classes: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()


def default_label(table: Table) -> Column:
    """The column with a label's name or, where there is no header, the last."""
    filled = [column for column in table.columns if column.filled or column.words]
    if not table.headed and len(filled) > 1:
        return filled[-1]
    found = [column for column in filled if folded(column.name) in LABEL_NAMES]
    if len(found) > 1:  # Beside "label", "y" is a coordinate.
        found = [column for column in found if folded(column.name) != "y"] or found
    elif found and folded(found[0].name) == "y" and table.named("x"):
        # In "x, y, colour" too, and fitting y to x would be a quiet wrong answer.
        others = [c for c in likely_labels(table) if folded(c.name) not in ("x", "y")]
        found = [] if others and not has_few_values(found[0]) else found
    if len(found) == 1:
        return found[0]
    likely = [column.name for column in found or likely_labels(table)]
    raise NoLabel(
        f"Which column of {table.name} is the label? Name it with --label (label= in Python). "
        + (f"Likely: {listed(likely)}." if likely else "")
        + ("" if likely else f"The columns are: {listed(c.name for c in table.columns)}.")
    )


def likely_labels(table: Table) -> list[Column]:
    """Columns that could be a label, the likeliest first: by name, then words, then numbers."""
    named = [c for c in table.columns if folded(c.name) in LABEL_NAMES]
    few = [c for c in table.columns if c not in named and has_few_values(c)]
    words, numbers = [c for c in few if not c.numeric], [c for c in few if c.numeric][::-1]
    return named + (words + numbers if table.headed else few[::-1])


def count_values(column: Column) -> int:
    """How many different values a column holds."""
    if column.numeric:
        return len(np.unique(column.numbers[np.isfinite(column.numbers)]))
    return len({str(cell).strip() for cell in set(column.cells())} - ABSENT)


def has_few_values(column: Column) -> bool:
    if column.numeric and not is_whole(column.numbers):
        return False
    most = MOST_NUMBERED_CLASSES if column.numeric else limits.CLASSES
    filled = column.filled + column.words
    return 2 * filled > len(column.numbers) and 1 < count_values(column) <= min(most, filled / 2)


def is_whole(numbers: Array) -> bool:
    # The first few rows settle most columns.
    return not any((np.nan_to_num(part) % 1).any() for part in (numbers[:100], numbers))


def read_target(column: Column, task: str | None) -> Target:
    """Words, or a few whole numbers, are classes. Other numbers are values to predict."""
    numeric = column.filled >= max(1, column.words)
    if task == "regression" and not numeric:
        raise PlanefoldError(
            f"Regression needs numbers, but the label {column.name!r} holds text. "
            "Choose another label, or classification."
        )
    if not numeric:
        return _named_classes(column)
    numbers = column.trusted()
    values = np.unique(numbers[np.isfinite(numbers)])
    few = len(values) <= MOST_NUMBERED_CLASSES
    if task == "regression" or (task is None and not few):
        return Target(numbers)
    if task is None and not is_whole(values):
        return Target(numbers)
    _check_count(len(values), column)
    if column.categorical or _spelt_as_names(column):
        return _named_classes(column)
    classes = tuple(int(v) if v % 1 == 0 and abs(v) < 2**63 else v for v in values.tolist())
    return Target(np.where(np.isnan(numbers), np.nan, np.searchsorted(values, numbers)), classes)


def _spelt_as_names(column: Column) -> bool:
    """As 007, 10 mg and TRUE are, or 1, 2 and 3+. A word that comes once is a typo."""
    cells, codes = distinct(column.cells())
    readable = np.bincount(codes, np.isfinite(column.numbers)) > 0
    for cell, count, is_number in zip(cells, np.bincount(codes), readable, strict=True):
        text = str(cell).strip()
        if is_number:
            read = number(text)
            if not read or read.unit or re.match(r"0\d", text):
                return True
        elif count > 1 and column.words > 1 and text not in ABSENT:
            return True
    return False


def _check_count(count: int, column: Column) -> None:
    if count > limits.CLASSES:
        repair = "regression" if column.numeric else "another column"
        raise PlanefoldError(
            f"Too many classes: {column.name!r} has {count:,} different values. "
            f"The limit is {limits.CLASSES}. Choose {repair}."
        )


def spelling_key(text: str) -> str:
    """The same for "Yes", "yes" and "yes."."""
    return folded(text).rstrip(".")


def _named_classes(column: Column) -> Target:
    names, y, merged = categories(column)
    notes = tuple(f"In {column.name}, {old} was read as {new}." for old, new in merged[:5])
    return Target(y, names, notes + (f"So were {len(merged) - 5} more.",) * (len(merged) > 5))


def categories(column: Column) -> tuple[tuple[Label, ...], Array, list[tuple[str, str]]]:
    """The sorted names in a column, each row's position among them, and the spellings merged."""
    cells, codes = distinct(column.cells())
    if len(cells) > 20 * limits.CLASSES:
        _check_count(len(cells), column)
    cells = [tidy(cell) if isinstance(cell, str) else cell for cell in cells]
    if len({type(cell) for cell in cells if cell not in ABSENT}) > 1:
        cells = list(map(str, cells))
    counts: dict[Any, int] = {}
    for cell, count in zip(cells, np.bincount(codes), strict=True):
        if cell not in ABSENT:
            counts[cell] = counts.get(cell, 0) + count
    usual: dict[str, Any] = {}
    names = {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], str(cell))):
        key = spelling_key(str(cell))
        main = usual.setdefault(key, cell)
        # Case tells "a" from "A" and "Aa" from "AA", unless one of them is a rare slip.
        same = len(key) > 2 or key in ("no", "ok") or 10 * counts[cell] <= counts[main]
        names[cell] = main if same else cell
    classes = sorted(set(names.values()), key=_natural)
    _check_count(len(classes), column)
    places = np.array([classes.index(names[c]) if c in names else np.nan for c in cells], float)
    return tuple(classes), places[codes], [pair for pair in names.items() if pair[0] != pair[1]]


def _natural(label: Label) -> tuple[int, Any, str]:
    """An order in which numbers come by value, and "size 2" before "size 10"."""
    text = str(label)
    if read := number(text):
        return 0, read.value("."), text
    parts = re.split(r"(\d{1,18})", folded(text))
    return 1, [int(part) if i % 2 else part for i, part in enumerate(parts)], text
