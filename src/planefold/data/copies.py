"""Rows that repeat one another, and so count as one piece of evidence."""

from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.network.network import BLOCK

# Fewer different rows than this, such as a truth table's, have none to spare for a score.
FEWEST_ROWS = 20


def row_groups(data: Dataset) -> Array:
    """A number for each row, shared by the rows that a split must keep together."""
    kinds = row_kinds(data.X)
    return np.arange(len(data)) if few_are_possible(data.X, kinds) else kinds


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
    return np.argsort(np.argsort(first))[kinds]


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
