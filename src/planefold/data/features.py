"""A table's columns as features: matched to a model's names, and read as numbers and codes."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN, read_categories
from planefold.cells.column import FEW_VALUES, Column
from planefold.cells.quantities import numbers_in, own_unit
from planefold.data.dummies import with_dummies
from planefold.data.notes import abridged, numbered_rows, on_numbers, on_spellings
from planefold.data.table import RawTable, check_size
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature

MOST_CATEGORIES = 1000
# Columns become rows this many at a time, so that both stay in the processor's cache.
_CACHED_ROWS = 16_384


class Features(NamedTuple):
    schema: tuple[Feature, ...]
    X: Array  # (rows, features), with every row in its place.
    notes: list[str]


def matched_columns(
    table: RawTable,
    names: Sequence[str],
    taken: Collection[Column] = (),
    *,
    by_position: bool = False,
) -> list[Column]:
    """The columns that a network takes, which must all be in the table, apart from `taken`.

    With `by_position`, a file with no header gives its columns in order, as an array does.
    """
    whole = with_dummies(table, names)
    found = [whole.named(name) for name in names]
    if not table.headed and not all(found):
        # An array has no names to match, and nor has a network that was trained on one.
        numbered = all(name == f"x{j}" for j, name in enumerate(names, 1))
        array = table.columns[0].name == "x1"
        rest = [c for c in table.columns if c not in taken and (array or not c.empty)]
        if len(rest) == len(names) and (array or numbered or by_position):
            return rest
    if missing := [name for name, column in zip(names, found, strict=True) if column is None]:
        has = listed((column.name for column in table.columns), 30)
        raise PlanefoldError(
            f"{table.name} lacks {listed(missing)}. The network takes: {listed(names, 30)}. "
            f"The table has{'' if table.headed else ' no header'}: {has}. "
            "Give its columns the network's names."
        )
    return [column for column in found if column is not None]


def read_features(
    columns: Sequence[Column], given: Sequence[Feature | None], rows: int
) -> Features:
    """Each column as its `given` feature or, where that is None, as its own cells suggest."""
    check_size(rows, len(columns))
    pairs = zip(columns, given, strict=True)
    read = [_as_own(column) if known is None else _as(column, known) for column, known in pairs]
    X = np.empty((rows, len(columns)))

    def fill(start: int) -> None:
        block = slice(start, start + _CACHED_ROWS)
        X[block] = np.transpose([values[block] for _, values, _ in read])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, rows if read else 0, _CACHED_ROWS)))
    schema = [feature for feature, _, _ in read]
    notes = [note for _, _, remarks in read for note in remarks]
    return Features(tuple(schema), X, abridged(notes))


def _as(column: Column, feature: Feature) -> tuple[Feature, Array, list[str]]:
    values = feature.read(column)
    if not feature.categories:
        return feature, values, list(on_numbers(column, values, feature.unit))
    notes = []
    if len(rows := np.flatnonzero(values == UNSEEN)):
        names = dict.fromkeys(map(column.cell, rows[:1000]))
        notes.append(
            f"In {column.name}, the network has not seen {listed(names, 3)}: "
            f"{numbered_rows(rows + 1)}."
        )
    return feature, values, notes


def _as_own(column: Column) -> tuple[Feature, Array, list[str]]:
    mostly_numbers = column.filled >= len(column.words) > 0 and len(column.values) > FEW_VALUES
    if column.numeric or column.empty or (mostly_numbers and not column.categorical):
        unit = own_unit(column)
        values = numbers_in(column, unit)
        return Feature(column.name, unit=unit), values, [*on_numbers(column, values, unit)]
    names, codes, respelt = read_categories(column)
    notes = list(on_spellings(column, respelt))
    if len(names) > MOST_CATEGORIES:
        notes.append(
            f"In {column.name}, all but the {MOST_CATEGORIES:,} commonest of {len(names):,} "
            "values count as one."
        )
        present = ~np.isnan(codes)
        places = codes[present].astype(int)
        kept = np.sort(np.argsort(-np.bincount(places), kind="stable")[:MOST_CATEGORIES])
        recoded = np.full(len(names), UNSEEN)
        recoded[kept] = np.arange(len(kept))
        names, codes[present] = tuple(names[i] for i in kept), recoded[places]
    return Feature(column.name, names), codes, notes
