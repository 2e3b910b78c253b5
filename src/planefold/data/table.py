"""A table as its source holds it, before a label and features are chosen."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import final

from planefold import limits
from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import folded, tidy
from planefold.errors import PlanefoldError, listed

LABEL_NAMES = ("label", "class", "target", "y")
UNPACKED_BYTES = 20 * limits.CELLS  # A number at full precision takes 20, with its separator.


@final
@dataclass(frozen=True, eq=False)
class RawTable:
    """Columns of equal length, with one entry for each data row."""

    name: str
    columns: Sequence[Column]
    broken: Array  # Marks the rows left blank because their cells may be in the wrong columns.
    headed: bool = True
    notes: tuple[str, ...] = ()
    is_input: bool = False  # It is a model's X, so every numeric column is a feature.
    folder: Path | None = None  # That of its file, from which the paths in its cells start.

    def __len__(self) -> int:
        return len(self.broken)

    @cached_property
    def _by_letters(self) -> dict[str, list[Column]]:
        index: dict[str, list[Column]] = {}
        for column in self.columns:
            index.setdefault(_letters(column.name), []).append(column)
        return index

    def named(self, name: object) -> Column | None:
        """The one column of this name: as spelt, or else ignoring case, spaces and underscores."""
        alike = self._by_letters.get(_letters(str(name)), [])
        for key in (tidy, folded, _letters):
            if len(found := [c for c in alike if key(c.name) == key(str(name))]) == 1:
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
        hint = f"Did you mean {' or '.join(near)}? " if near else ""
        if self.headed:
            hint += f"Its columns are: {listed(names, 30)}. Give a name or"
        else:
            hint += "It has no header. Give"
        raise PlanefoldError(
            f"{self.name} has no column {text!r}. {hint} a position from 1 to {len(names)}."
        )

    def names_in(self, given: object) -> list[object]:
        """An option that names columns, as a list. It may also be one name, or "a,b"."""
        if given is None:
            return []
        if isinstance(given, str):
            return [given] if self.named(given) else [n for n in given.split(",") if n.strip()]
        return list(given) if isinstance(given, Iterable) else [given]

    def find_all(self, given: object) -> list[Column]:
        return [self.find(name) for name in self.names_in(given)]


def _letters(name: str) -> str:
    return re.sub(r"[\s_]", "", folded(name))


def check_size(rows: int, columns: int) -> None:
    limits.check(rows, limits.ROWS, "rows")
    limits.check(columns, limits.COLUMNS, "columns")
    limits.check(rows * columns, limits.CELLS, "cells")


def check_bytes(unpacked: float) -> None:
    limits.check(unpacked, UNPACKED_BYTES, "bytes in the unpacked file")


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
