"""Columns that are one thing: a category as columns of 0 and 1, or numbers that move as one.

To change one of them alone would make a row that could not exist.
"""

import re
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from planefold.analysis.caching import once
from planefold.arrays import Array, Numeric, sample
from planefold.data.dataset import Dataset
from planefold.errors import listed
from planefold.geometry.statistics import inliers, standardiser
from planefold.network import Feature
from planefold.network.features import categorical_mask

# Numbers are near copies above this correlation, as minutes and the charge for them are.
CORRELATION = 0.98
# Each search takes the square of the columns that it tries.
MOST_NUMBERS, MOST_DUMMIES = 500, 1000
# Columns agree by luck on fewer rows than the first. Correlations are measured on the second.
FEWEST_SHARED, SAMPLED_ROWS = 30, 2000
# Columns that are never set together exclude each other if chance would set them so this often.
EXPECTED_CLASHES = 10


class ColumnGroup(NamedTuple):
    """Features that act as the one `feature`: a plain one, the first of near copies, or dummies.

    `codes` gives the category that each dummy stands for. Where none is set, the code is 0.
    """

    name: str
    columns: tuple[int, ...]
    feature: Feature
    codes: tuple[int, ...] = ()

    def parts(self, schema: Sequence[Feature]) -> list["ColumnGroup"]:
        """What a reader sets one by one: each near copy, but a category as a whole."""
        return [self] if self.codes else [alone(schema, column) for column in self.columns]


def alone(schema: Sequence[Feature], column: int) -> ColumnGroup:
    return ColumnGroup(schema[column].name, (column,), schema[column])


def group_values(groups: Sequence[ColumnGroup], x: Numeric) -> Numeric:
    """Each group's number or code, (..., groups), from rows of features, (..., features)."""
    values = x[..., np.array([group.columns[0] for group in groups])]
    for place, group in enumerate(groups):
        if group.codes:
            code = np.sum(x[..., np.array(group.columns)] * group.codes, axis=-1, keepdims=True)
            values = np.where(np.arange(len(groups)) == place, code, values)
    return values


@once
def categories_of(data: Dataset) -> list[ColumnGroup]:
    """Every feature in order, each alone but for dummies."""
    groups = list(_dummies(data))
    taken = {column for group in groups for column in group.columns}
    groups += [alone(data.schema, c) for c in range(len(data.schema)) if c not in taken]
    return sorted(groups, key=lambda group: group.columns)


@once
def column_groups(data: Dataset) -> list[ColumnGroup]:
    """Like `categories_of`, with each near copy joined to the first column that it follows."""
    if len(data.features) > MOST_NUMBERS:
        return categories_of(data)
    is_copy, families = _are_copies(data), list[list[ColumnGroup]]()
    for group in categories_of(data):
        plain = (family for family in families if not (family[0].codes or group.codes))
        if home := next((f for f in plain if is_copy[f[0].columns[0], group.columns[0]]), None):
            home.append(group)
        else:
            families.append([group])
    return [
        first._replace(
            name=f"{first.name} (with {listed((copy.name for copy in copies), 3)})",
            columns=first.columns + tuple(copy.columns[0] for copy in copies),
        )
        if copies
        else first
        for first, *copies in families
    ]


class Ties(NamedTuple):
    """How near copies follow the `first` column of their group. Each is (features,).

    In every row, a column is `offset + slope * (its first ± slack)`.
    """

    first: Array
    offset: Array
    slope: Array
    slack: Array


@once
def ties_of(data: Dataset) -> Ties:
    count = len(data.features)
    ties = Ties(np.arange(count), np.zeros(count), np.ones(count), np.zeros(count))
    for first, *copies in (group.columns for group in column_groups(data) if not group.codes):
        for copy in copies:
            both = data.X[:, [first, copy]]
            both = both[~np.isnan(both).any(axis=1)]
            x, y = both[inliers(both)].T
            slope = np.cov(x, y)[0, 1] / x.var(ddof=1)
            offset = y.mean() - slope * x.mean()
            ties.first[copy], ties.offset[copy], ties.slope[copy] = first, offset, slope
            ties.slack[copy] = np.abs((y - offset) / slope - x).max()
    return ties


def _dummies(data: Dataset) -> Iterator[ColumnGroup]:
    """Columns of 0 and 1 of which exactly one is set or, if they share a name, at most one."""
    hopeful = np.isin(data.X[:SAMPLED_ROWS], (0, 1)).all(axis=0) & ~categorical_mask(data.schema)
    if len(data) < FEWEST_SHARED or not 1 < hopeful.sum() <= MOST_DUMMIES:
        return
    binary = (c for c in np.flatnonzero(hopeful).tolist() if np.isin(data.X[:, c], (0, 1)).all())
    # Each column's rows are the bits of one integer.
    bits = {c: int.from_bytes(np.packbits(data.X[:, c] == 1)) for c in binary}
    names, bits = data.features, {c: rows for c, rows in bits.items() if rows}
    while bits:
        first = next(iter(bits))
        # A rare dummy may miss a stranger's rows by chance, so those of a like name go first.
        others = [c for c in bits if not bits[c] & bits[first]]
        others.sort(key=lambda c: -len(_stem([names[first], names[c]])))
        members, covered = [first], bits[first]
        for column in others:
            if not bits[column] & covered:
                members, covered = [*members, column], covered | bits[column]
        if not (is_whole := covered.bit_count() == len(data)):
            members = [c for c in members if _stem([names[first], names[c]])]
        counts = np.array([bits[c].bit_count() for c in members])
        clashes = (counts.sum() ** 2 - counts @ counts) / 2 / len(data)
        if len(members) > 1 and (is_whole or clashes >= EXPECTED_CLASHES):
            yield _category(names, sorted(members), is_whole=is_whole)
        else:
            members = [first]
        for column in members:
            del bits[column]


def _stem(names: Sequence[str]) -> str:
    """What names share up to a separator: "colour_" for colour_red and colour_rose."""
    return re.sub(r"[^_=:. ]*$", "", commonprefix(names))  # noqa: RUF071 (these are no paths)


def _category(features: Sequence[str], columns: list[int], *, is_whole: bool) -> ColumnGroup:
    names = [features[column] for column in columns]
    stem = _stem(names)
    values = [name.removeprefix(stem) or name for name in names]
    name = stem.rstrip("_=:. ") or f"which of {listed(names, 3)}"
    feature = Feature(name, tuple(values if is_whole else ["none of these", *values]))
    codes = range(len(feature.categories))[-len(columns) :]
    return ColumnGroup(name, tuple(columns), feature, tuple(codes))


def _are_copies(data: Dataset) -> Array:
    """Mark the pairs of features that are near copies on the rows that have both."""
    X = data.X[sample(len(data), SAMPLED_ROWS)]
    known = ~np.isnan(X) & ~categorical_mask(data.schema)
    X = np.where(known, X, np.ma.median(np.ma.array(X, mask=~known), axis=0).filled(0))
    near = inliers(X)  # One far row would make any two columns agree.
    centre, scale = standardiser(X[near])
    present = 1.0 * known[near]
    values = (X[near] - centre) / scale * present
    squares = (values**2).T @ present
    is_close = (values.T @ values) ** 2 > CORRELATION**2 * squares * squares.T
    return is_close & (present.T @ present >= FEWEST_SHARED)
