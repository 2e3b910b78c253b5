"""Noticing a column that alone gives the label away, as one filled in afterwards would."""

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import row_kinds
from planefold.data.dataset import Dataset
from planefold.geometry.folds import Folds

# Among fewer rows than this, a column can match the label by luck.
FEWEST_MATCHED, SAMPLED_ROWS = 40, 5000
# A column gives the label away if it leaves at most this share of a constant guess's error.
LEFT_OVER = 0.05


def giveaways(data: Dataset, columns: Array) -> dict[str, float]:
    """Those of `columns` that alone predict the label, each with its cross-validated score."""
    rows = sample(len(data), SAMPLED_ROWS)
    # A gap is one more value, beyond the rest.
    X = np.nan_to_num(data.X[rows], nan=np.finfo(float).max / 4)
    folds = Folds.of(data.subset(rows), data.target, row_kinds(X))
    if folds.distinct < FEWEST_MATCHED or not folds.are_enough:
        return {}
    if len(data.features) < 2 or folds.guess == 1:
        return {}
    scores = {data.features[c]: folds.score(_looked_up(X[:, c], folds)) for c in columns}
    return {name: s for name, s in scores.items() if 1 - s <= LEFT_OVER * (1 - folds.guess)}


def _looked_up(values: Array, folds: Folds) -> Array:
    """For each row, the usual label of the nearest value among the other folds' rows."""
    decisions, classes = np.empty_like(folds.y), len(folds.target.classes)
    for fitted in folds.fitted:
        known, groups = np.unique(values[fitted], return_inverse=True)
        if classes:
            cells = groups * classes + folds.y[fitted]
            counts = np.bincount(cells, minlength=len(known) * classes)
            usual = counts.reshape(len(known), -1).argmax(axis=1)
        else:
            usual = np.bincount(groups, folds.y[fitted]) / np.bincount(groups)
        decisions[~fitted] = usual[np.searchsorted(known[1:] / 2 + known[:-1] / 2, values[~fitted])]
    return decisions
