"""Rows that count as one piece of evidence: copies, a subject's rows, or a stretch of time."""

from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.network.network import BLOCK

# Fewer different rows than this, such as a truth table's, have none to spare for a score.
FEWEST_ROWS = 20
# Rows that drift are cut into this many stretches of time, of which a fifth leaves ten to test on.
STRETCHES = 50


def row_groups(data: Dataset) -> Array:
    """A number for each row, from 0, shared by the rows that a split must keep together.

    If the rows have `times`, the numbers rise with time.
    """
    if data.times is not None and data.groups is None:
        stretches = _ranks(data.times) * min(STRETCHES, len(data))
        return stretches // len(data)
    kinds = row_kinds(data.X)
    kinds = np.arange(len(data)) if few_are_possible(data.X, kinds) else kinds
    if data.groups is None:
        return kinds
    groups = joined(np.unique(data.groups, return_inverse=True)[1], kinds)
    if data.times is None:
        return groups
    return _ranks(np.bincount(groups, data.times) / np.bincount(groups))[groups]


def _ranks(values: Array) -> Array:
    return np.argsort(np.argsort(values, kind="stable"))


def joined(subjects: Array, kinds: Array) -> Array:
    """Subjects who share a copy of a row, as one group, unless that chains most of them up."""
    count, size = subjects.max() + 1, subjects.max() + kinds.max() + 2
    if kinds.max() + 1 == len(np.unique(kinds * count + subjects)):
        return subjects
    joined = components(subjects, count + kinds, size)[:count]
    return joined[subjects] if 2 * (joined.max() + 1) > count else subjects


def components(starts: Array, ends: Array, count: int) -> Array:
    """A number for each of `count` things, shared by those that a chain of links joins.

    SciPy's would take longer to load than a small table takes to train.
    """
    roots, links = np.arange(count), np.stack([starts, ends])
    while np.ptp(linked := roots[links], axis=0).any():
        np.minimum.at(roots, linked.max(axis=0), linked.min(axis=0))
        roots = roots[roots]
    return np.unique(roots, return_inverse=True)[1]


def row_kinds(X: Array) -> Array:
    """A number for each row, shared by equal rows, and counted in order of first appearance."""
    factors = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(X), np.uint64)
    for start in range(0, len(X), BLOCK):
        bits = np.add(X[start : start + BLOCK], 0.0, dtype=float).view(np.uint64)  # No -0.0.
        hashes[start : start + BLOCK] = (bits ^ bits >> 31) @ factors
    if np.diff(np.sort(hashes)).all():
        return np.arange(len(X))
    _, first, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return _ranks(first)[kinds]


def few_are_possible(X: Array, kinds: Array) -> bool:
    """Whether rows repeat because their columns allow few, so that new rows would repeat them."""
    distinct = kinds.max() + 1
    if distinct == len(X):
        return False
    counts: list[int] = []
    for column in X.T:
        counts.append(len(np.unique(column)))
        if prod(counts) > len(X):
            return False
    # One column's values are always all that it allows, so that is no evidence.
    most_occur = 2 * distinct >= prod(counts) > max(counts, default=1)
    return bool(distinct < FEWEST_ROWS or most_occur)
