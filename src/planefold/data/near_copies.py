"""Rows that are very nearly the same, and so must not vouch for one another."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import FEWEST_ROWS, components, row_kinds
from planefold.data.dataset import Dataset
from planefold.data.neighbours import nearest
from planefold.data.structure import most_categories

NEAR_COPIES = "the near-copy group"
# Rows are compared for being copies in this many random directions, to this many decimals.
SKETCH, DECIMALS = 32, 4
# Up to `MOST_COPIES` rows are near copies of one if all other rows are `GAP` times as far from it.
MOST_COPIES, GAP = 30, 3
# Rows are repeated measurements if this share of those asked have near copies. Chance gives one to
# four rows in ten along a curve, and to one in 25 in three dimensions.
REPEATED, ASKED_ROWS, FEWEST_NUMBERS = 0.6, 64, 3
# Every pair of rows is compared, which takes too long past so many rows or cells.
COMPARED_ROWS, COMPARED_CELLS = 50_000, 10_000_000


def with_near_copies(data: Dataset) -> Dataset:
    """`data`, grouped by near copies if most rows have some, as replicates with no id do."""
    is_split = any(given is not None for given in (data.groups, data.times, data.held_out))
    if is_split or not data.label or len(data) > COMPARED_ROWS or data.X.size > COMPARED_CELLS:
        return data
    some = np.sort(data.X[sample(len(data), 1000)], axis=0)  # Gaps sort last.
    # With fewer columns of numbers, rows lie in clumps for no such reason.
    if np.sum(np.sum(some[1:] > some[:-1], axis=0) >= FEWEST_ROWS) < FEWEST_NUMBERS:
        return data
    _, first, kinds = np.unique(row_kinds(data.X), return_index=True, return_inverse=True)
    places = np.outer([0.02, 0.5, 0.98], np.sum(some == some, axis=0)).astype(int)
    low, middle, high = np.take_along_axis(some, places, axis=0)
    with np.errstate(all="ignore"):  # A gap, or a column that hardly varies, ends up in the middle.
        scaled = np.nan_to_num(np.clip((data.X[first] - middle) / (high - low), -3, 3))
    strata, asked = data.target.strata(data.y[first]), sample(len(first), ASKED_ROWS)
    if np.isin(asked, _links(_sketch([scaled]), strata, asked)[0]).mean() < REPEATED:
        return data
    groups = near_copies([scaled], strata)
    if np.sum(np.bincount(groups) > 1) <= most_categories(len(data.classes)):
        return data
    return replace(data, groups=groups[kinds], group_by=NEAR_COPIES)


def near_copies(layers: Iterable[Array], strata: Array | None) -> Array:
    """A number for each row, shared by rows that are equal in every layer, or very nearly so.

    Each layer, (rows, width), is centred and has columns of about one size. A few rows that are
    most of one of the classes in `strata` are that class, however alike, and are left apart.
    """
    sketch = _sketch(layers)
    kinds = row_kinds(sketch.round(DECIMALS))
    first = np.unique(kinds, return_index=True)[1]
    links = _links(sketch[first], None if strata is None else strata[first], np.arange(len(first)))
    return components(*links, len(first))[kinds]


def _sketch(layers: Iterable[Array]) -> Array:
    random, sketch = np.random.default_rng(0), np.zeros((1, SKETCH))
    for values in layers:
        mixed = values @ random.normal(size=(values.shape[1], SKETCH)).astype(values.dtype)
        sketch = sketch + mixed / (np.median(np.abs(mixed[sample(len(mixed), 200)])) or 1)
    return sketch


def _links(sketch: Array, strata: Array | None, asked: Array) -> tuple[Array, Array]:
    """The positions of each pair of an asked row and a near copy of it."""
    neighbours, distances = nearest(sketch, MOST_COPIES + 1, asked=asked)
    sizes = np.arange(2, distances.shape[1] + 1)
    largest = len(sketch) if strata is None else np.bincount(strata)[strata[asked], None]
    is_gap = (distances[:, 1:] > GAP * distances[:, :-1]) & (2 * sizes <= largest)
    # Every neighbour up to the last gap is a copy.
    rows, ranks = np.nonzero(np.logical_or.accumulate(is_gap[:, ::-1], axis=1)[:, ::-1])
    return asked[rows], neighbours[rows, ranks]
