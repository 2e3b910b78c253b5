"""Values to predict that are too far from the rest to be believed, such as 9999 for "unknown"."""

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS
from planefold.data.dataset import Dataset
from planefold.data.likeness import standardised, within

# An outlier is this many times as far from the median as any other value. A long tail has no gap.
GAP = 10
# One value counts for at most this share of the rows, so that a code is far however common it is.
MOST_WEIGHT = 0.05
# Far values are real if there are so many, and one column explains this share of where they occur.
FEWEST_REAL, EXPLAINED = 10, 0.25
# That column's numbers are cut into so many bins, and so many columns are tried.
BINS, MOST_TRIED = 20, 200


def outlier_rows(data: Dataset) -> Array:
    """Mark the rows whose value to predict is far from the rest, for no reason in their columns."""
    far = np.zeros(len(data), bool) if data.classes else _far_values(data.y)
    if far.sum() < FEWEST_REAL:
        return far
    marks = standardised(far, categorical=False)
    for feature, values in zip(data.schema[:MOST_TRIED], data.X.T, strict=False):
        cuts = np.sort(values)[:: 1 + len(values) // BINS]
        if within(marks, values if feature.categories else cuts.searchsorted(values)) > EXPLAINED:
            return np.zeros(len(data), bool)
    return far


def _far_values(y: Array) -> Array:
    """Mark the values that a wide, empty gap parts from all the rest."""
    if len(y) < FEWEST_ROWS:
        return np.zeros(len(y), bool)
    values, counts = np.unique(y / 2, return_counts=True)  # The largest floats' gaps overflow.
    values = values.repeat(np.minimum(counts, max(1, int(MOST_WEIGHT * len(y)))))
    middle = values[len(values) // 2]
    outer = np.sort(np.abs(values - middle))[len(values) // 2 :]
    gaps = (outer[:-1] > 0) & (outer[1:] / GAP > outer[:-1])
    far = np.abs(y / 2 - middle) > (outer[gaps.argmax()] if gaps.any() else np.inf)
    # Many zeros are no code: they are the claims never made, and the days without rain.
    return far & (y != 0) if np.mean(y == 0) > MOST_WEIGHT else far
