"""A table's columns as features: matched to a model's names, and read as numbers and codes."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN, Label, read_categories
from planefold.cells.column import FEW_VALUES, Column
from planefold.cells.quantities import numbers_in, own_unit
from planefold.data.dummies import with_dummies
from planefold.data.notes import numbered_rows
from planefold.data.table import RawTable, check_size
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature

MOST_CATEGORIES = 1000
_MOST_NOTES = 12  # A wide table can have thousands.
# Columns become rows this many at a time, so that both stay in the processor's cache.
_CACHED_ROWS = 16_384


class ReadColumn(NamedTuple):
    """A column's numbers or codes, with NaN for a gap, and notes on cells not read as written."""

    feature: Feature
    values: Array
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
) -> tuple[tuple[Feature, ...], Array, list[str]]:
    """Each column as its `given` feature or, where that is None, as its own cells suggest.

    Gives the features, their values as (rows, features), and notes.
    """
    check_size(rows, len(columns))
    pairs = zip(columns, given, strict=True)
    read = [_as_own(column) if known is None else _as(column, known) for column, known in pairs]
    X = np.empty((rows, len(columns)))

    def fill(start: int) -> None:
        block = slice(start, start + _CACHED_ROWS)
        X[block] = np.transpose([each.values[block] for each in read])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, rows if read else 0, _CACHED_ROWS)))
    notes = [note for each in read for note in each.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more such notes."]
    return tuple(each.feature for each in read), X, notes


def as_amounts(column: Column, feature: Feature | None = None) -> ReadColumn:
    """A column as numbers, in the `feature`'s unit or else in its own."""
    unit = feature.unit if feature else own_unit(column)
    values, notes = feature.read(column) if feature else numbers_in(column, unit), []
    if len(rows := column.words[np.isnan(values[column.words])]):
        notes.append(f"In {column.name}, text is read as a gap in {numbered_rows(rows + 1)}.")
    if len(rows := column.bounds):
        notes.append(
            f"In {column.name}, a bound is read as its limit in {numbered_rows(rows + 1)}."
        )
    if others := listed(written for written in column.units if written != unit):
        notes.append(f"In {column.name}, {others} was converted to {unit or 'plain numbers'}.")
    return ReadColumn(feature or Feature(column.name, unit=unit), values, notes)


def as_categories(column: Column, known: Sequence[Label] = ()) -> ReadColumn:
    """A column as codes of its own categories. A cell that spells one of `known` is that one."""
    names, codes, respelt = read_categories(column, known)
    pairs = listed((f"{old} was read as {new}" for old, new in respelt.items()), 5)
    notes = [f"In {column.name}, {pairs}."] if pairs else []
    return ReadColumn(Feature(column.name, names), codes, notes)


def _as(column: Column, feature: Feature) -> ReadColumn:
    if not feature.categories:
        return as_amounts(column, feature)
    values, notes = feature.read(column), []
    if len(rows := np.flatnonzero(values == UNSEEN)):
        names = listed(dict.fromkeys(map(column.cell, rows[:1000])), 3)
        notes = [f"In {column.name}, the network has not seen {names}: {numbered_rows(rows + 1)}."]
    return ReadColumn(feature, values, notes)


def _as_own(column: Column) -> ReadColumn:
    mostly_numbers = column.filled >= len(column.words) > 0 and len(column.values) > FEW_VALUES
    if column.numeric or column.empty or (mostly_numbers and not column.categorical):
        return as_amounts(column)
    feature, codes, notes = read = as_categories(column)
    if (count := len(feature.categories)) <= MOST_CATEGORIES:
        return read
    present = ~np.isnan(codes)
    places = codes[present].astype(int)
    kept = np.sort(np.argsort(-np.bincount(places), kind="stable")[:MOST_CATEGORIES])
    codes[present] = np.where(np.isin(places, kept), kept.searchsorted(places), UNSEEN)
    note = f"all but the {MOST_CATEGORIES:,} commonest of {count:,} values count as one"
    feature = Feature(column.name, tuple(feature.categories[i] for i in kept))
    return ReadColumn(feature, codes, [*notes, f"In {column.name}, {note}."])
