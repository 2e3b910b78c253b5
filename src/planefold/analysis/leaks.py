"""Noticing a column that alone gives the label away, as one filled in afterwards would."""

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.folds import Folds, copies
from planefold.geometry.statistics import sample

# Among fewer rows than this, a column can match the label by luck.
FEWEST_MATCHED, SAMPLED_ROWS = 40, 5000
# A column gives the label away if it leaves at most this share of a constant guess's error.
LEFT_OVER = 0.05


def giveaways(data: Dataset, columns: Array) -> dict[str, float]:
    """Those of `columns` that alone predict the label, each with its cross-validated score."""
    rows = sample(len(data), SAMPLED_ROWS)
    # A gap is one more value, beyond the rest.
    X = np.nan_to_num(data.X[rows], nan=np.finfo(float).max / 4)
    folds = Folds(data.y[rows], len(data.classes), copies([np.nan_to_num(data.X[rows])]))
    if len(folds.originals) < FEWEST_MATCHED or len(data.features) < 2 or folds.guess == 1:
        return {}
    scores = {data.features[c]: folds.score(_looked_up(X[:, c], folds)) for c in columns}
    return {name: s for name, s in scores.items() if 1 - s <= LEFT_OVER * (1 - folds.guess)}


def _looked_up(values: Array, folds: Folds) -> Array:
    """For each row, the usual label of the nearest value among the other folds' rows."""
    decisions = np.empty_like(folds.y)
    for fitted in folds.fitted:
        known, groups = np.unique(values[fitted], return_inverse=True)
        if folds.classes:
            cells = groups * folds.classes + folds.y[fitted]
            counts = np.bincount(cells, minlength=len(known) * folds.classes)
            usual = counts.reshape(len(known), -1).argmax(axis=1)
        else:
            usual = np.bincount(groups, folds.y[fitted]) / np.bincount(groups)
        decisions[~fitted] = usual[np.searchsorted(known[1:] / 2 + known[:-1] / 2, values[~fitted])]
    return decisions
