"""Setting rows aside, so that a score on them is honest."""

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS, row_groups
from planefold.data.dataset import Dataset
from planefold.data.outliers import wild_targets
from planefold.errors import PlanefoldError, listed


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


def training_rows(data: Dataset, held_out: Array) -> tuple[Array, Array]:
    """The positions of the rows to learn from, and of those left out for their wild targets."""
    if not data.label:
        raise PlanefoldError("These rows have no labels to learn. Name the label's column.")
    rows = np.flatnonzero(~held_out)
    if len(rows) < 2:
        raise PlanefoldError(f"Training needs at least 2 rows, but has {len(rows)}.")
    if len(data.classes) == 1:
        raise PlanefoldError(
            f"{data.label} has only one class, {listed(data.classes)}. Training needs two or more."
        )
    if data.classes:
        return rows, rows[:0]
    if (data.y[rows] == data.y[rows[0]]).all():
        raise PlanefoldError(
            f"{data.label} is {data.y[rows[0]]:g} in every training row, so there is nothing to "
            "learn. Choose another label."
        )
    wild = wild_targets(data.y[rows])
    return rows[~wild], rows[wild]


def folds(data: Dataset, count: int, seed: int) -> Array:
    """Deal the rows into `count` folds, each class evenly and with copies together, (rows,)."""
    groups = row_groups(data)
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
