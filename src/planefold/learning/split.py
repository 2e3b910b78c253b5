"""Setting rows aside, so that a score on them is honest."""

from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.outliers import wild_targets
from planefold.errors import PlanefoldError
from planefold.network.network import BLOCK

# A smaller table needs every row, and a score on a handful would mean nothing.
FEWEST_ROWS = 20


def hold_out(data: Dataset, share: float, seed: int) -> Array:
    """Mark the test rows: the data's own, or else `share` of each class.

    Copies of a row stay together, each class keeps a row, and no wild target is held out.
    """
    if data.held_out is not None:
        if data.held_out.all():
            raise PlanefoldError("Every row is marked as held out, so none is left to train on.")
        return data.held_out
    groups = row_groups(data)
    sizes = np.bincount(groups)
    held = np.zeros(len(sizes), bool)
    if len(sizes) < FEWEST_ROWS:
        return held[groups]
    for members in _shuffled_classes(data, groups, seed):
        wanted = min(round(share * sizes[members].sum()), sizes[members].sum() - 1)
        members = members[sizes[members] <= wanted]
        held[members[np.cumsum(sizes[members]) <= wanted]] = True
    if not data.classes:
        held[groups[wild_targets(data.y)]] = False
    return held[groups]


def folds(data: Dataset, count: int, seed: int) -> Array:
    """Deal the rows into `count` folds, each class evenly and with copies together, (rows,)."""
    groups = row_groups(data)
    dealt = np.empty(groups.max() + 1, int)
    dealt[np.concatenate(_shuffled_classes(data, groups, seed))] = np.arange(len(dealt)) % count
    return dealt[groups]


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


def _shuffled_classes(data: Dataset, groups: Array, seed: int) -> list[Array]:
    """Each class's groups in a random order. A group has the class of one of its rows."""
    classes = np.zeros(groups.max() + 1, int)
    if data.classes:
        classes[groups] = data.y
    order = np.random.default_rng([seed, len(classes)]).permutation(len(classes))
    shuffled = classes[order]
    return [order[shuffled == c] for c in np.flatnonzero(np.bincount(classes))]
