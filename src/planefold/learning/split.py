"""Setting rows aside, so that a score on them is honest."""

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS, row_groups
from planefold.data.dataset import Dataset
from planefold.data.outliers import outlier_rows
from planefold.data.structure import FEWEST_GROUPS
from planefold.errors import PlanefoldError, listed


def hold_out(data: Dataset, share: float, seed: int) -> Array:
    """Mark the test rows: the data's own, the latest `share`, or else `share` of each class.

    The rows of a subject and copies of a row stay together, and no outlying target is held out.
    """
    if data.held_out is not None:
        if data.held_out.all():
            raise PlanefoldError("Every row is marked as held out, so none is left to train on.")
        return data.held_out
    groups = row_groups(data)
    # Subjects may be few, so long as their rows are not.
    if not share or (groups.max() + 1 if data.groups is None else len(data)) < FEWEST_ROWS:
        return np.zeros(len(data), bool)
    times = groups if data.times is not None and data.groups is not None else data.times
    if times is not None and np.ptp(times):
        return _latest(times, share) & ~outlier_rows(data)
    sizes, classes = np.bincount(groups), _shuffled_classes(data, groups, seed)
    held = np.zeros(len(sizes), bool)
    for members in classes:
        wanted, spare = round(share * sizes[members].sum()), members[:-1]
        spare = spare[sizes[spare] <= wanted]
        held[spare[np.cumsum(sizes[spare]) - sizes[spare] / 2 < wanted]] = True
    if data.groups is not None:  # One subject would not show how subjects differ.
        spare = np.concatenate([members[:-1] for members in classes])
        least = 1 if len(sizes) < FEWEST_GROUPS else 2
        held[spare[~held[spare]][: max(0, least - held.sum())]] = True
    return held[groups] & ~outlier_rows(data)


def _latest(times: Array, share: float) -> Array:
    """Mark the latest rows, as near to `share` of all as rows of one moment allow."""
    moments, earlier = np.unique(np.sort(times), return_index=True)
    return times >= moments[1:][np.abs(earlier[1:] - (1 - share) * len(times)).argmin()]


def training_rows(data: Dataset, held_out: Array) -> tuple[Array, Array]:
    """The positions of the rows to learn from, and of those left out for outlying targets."""
    if not data.label:
        raise PlanefoldError("These rows have no labels to learn. Name the label's column.")
    rows = np.flatnonzero(~held_out)
    if len(rows) < 2:
        raise PlanefoldError(f"Training needs at least 2 rows, but has {len(rows)}.")
    if len(data.classes) == 1:
        raise PlanefoldError(
            f"{data.label} has only one class, {listed(data.classes)}. Training needs two or more."
        )
    if not data.classes and (data.y[rows] == data.y[rows[0]]).all():
        raise PlanefoldError(
            f"{data.label} is {data.y[rows[0]]:g} in every training row, so there is nothing to "
            "learn. Choose another label."
        )
    is_outlier = outlier_rows(data)[rows]
    return rows[~is_outlier], rows[is_outlier]


def folds(data: Dataset, count: int, seed: int) -> Array:
    """Each row's fold: a stretch of time, the latest first, or else a part of each class."""
    groups = row_groups(data)
    if data.times is not None:
        return count - 1 - groups * count // (groups.max() + 1)
    dealt = np.empty(groups.max() + 1, int)
    dealt[np.concatenate(_shuffled_classes(data, groups, seed))] = np.arange(len(dealt)) % count
    return dealt[groups]


def _shuffled_classes(data: Dataset, groups: Array, seed: int) -> list[Array]:
    """Each class's groups in a random order. A group has the class of one of its rows."""
    classes = np.zeros(groups.max() + 1, int)
    if data.classes:
        classes[groups] = data.y
    order = np.random.default_rng([seed, len(classes)]).permutation(len(classes))
    shuffled = classes[order]
    return [order[shuffled == c] for c in np.flatnonzero(np.bincount(classes))]
