"""Sentences on what was left out of a table."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from planefold.arrays import Array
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
