"""Numeric columns that rise and fall as one, such as minutes and the charge for them."""

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.statistics import inliers, sample, standardiser
from planefold.network.features import categorical_mask

CORRELATION = 0.98
# The search takes the square of the columns, and fewer rows than this agree by luck.
MOST_COLUMNS, FEWEST_ROWS, MOST_ROWS = 500, 30, 2000


def near_copies(data: Dataset) -> list[list[int]]:
    """Every feature, in groups. Most stand alone, and the rest follow the first of their group."""
    count = len(data.features)
    if count > MOST_COLUMNS:
        return [[column] for column in range(count)]
    is_copy = _are_copies(data)
    groups: list[list[int]] = []
    for column in range(count):
        if home := next((group for group in groups if is_copy[group[0], column]), None):
            home.append(column)
        else:
            groups.append([column])
    return groups


def _are_copies(data: Dataset) -> Array:
    """For each pair of features, judged on the rows that have both."""
    X = data.X[sample(len(data), MOST_ROWS)]
    known = ~np.isnan(X) & ~categorical_mask(data.schema)
    X = np.where(known, X, np.ma.median(np.ma.array(X, mask=~known), axis=0).filled(0))
    near = inliers(X)  # One far row would make any two columns agree.
    centre, scale = standardiser(X[near])
    present = 1.0 * known[near]
    values = (X[near] - centre) / scale * present
    squares = (values**2).T @ present
    is_close = (values.T @ values) ** 2 > CORRELATION**2 * squares * squares.T
    return is_close & (present.T @ present >= FEWEST_ROWS)
