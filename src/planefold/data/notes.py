"""Sentences on what was left out of a table, and on cells that were not read as written."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.errors import listed, plural


def numbered_rows(numbers: Array, noun: str = "row") -> str:
    """As in "rows 3, 8"."""
    if len(numbers) > 8:
        return f"{len(numbers):,} {noun}s ({listed(numbers[:6])}, …)"
    return f"{plural(noun, len(numbers))} {listed(numbers)}"


def named_columns(names: Sequence[str]) -> str:
    """As in "columns age, 3"."""
    short = (re.sub(r"^column (?=\d+$)", "", name) for name in names)
    return f"{plural('column', len(names))} {listed(short)}"


def on_gaps(features: Sequence[str], X: Array) -> Iterator[str]:
    """Which columns have gaps, and in how many rows."""
    if np.isnan(X.min(initial=0)):  # One pass, and no mask, where there are none.
        gaps = np.isnan(X)
        counts = zip(features, gaps.sum(axis=0).tolist(), strict=True)
        columns = named_columns([f"{name} ({count:,})" for name, count in counts if count])
        rows = int(gaps.any(axis=1).sum())
        columns = re.sub(r"(?<=[s,n] )column (?=\d+ \()", "", columns)
        yield f"Kept {rows:,} {plural('row', rows)} with gaps, in {columns}."


def on_numbers(column: Column, values: Array, unit: str) -> Iterator[str]:
    """Which of a numeric column's cells were words, bounds or not in its `values`' unit."""
    if len(rows := column.words[np.isnan(values[column.words])]):
        yield f"In {column.name}, text is read as a gap in {numbered_rows(rows + 1)}."
    if len(rows := column.bounds):
        yield f"In {column.name}, a bound is read as its limit in {numbered_rows(rows + 1)}."
    if others := [written for written in column.units if written != unit]:
        yield f"In {column.name}, {listed(others)} was converted to {unit or 'plain numbers'}."


def on_spellings(column: Column, respelt: Sequence[tuple[str, str]]) -> Iterator[str]:
    if respelt:
        pairs = (f"{old} was read as {new}" for old, new in respelt)
        yield f"In {column.name}, {listed(pairs, 5)}."


def abridged(notes: Sequence[str], most: int = 12) -> list[str]:
    """The first of many notes on columns. A wide table can have thousands."""
    if len(notes) <= most:
        return list(notes)
    return [*notes[:most], f"There are {len(notes) - most:,} more such notes."]
