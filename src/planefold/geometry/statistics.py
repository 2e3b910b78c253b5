"""Summaries of rows, which neither overflow nor defer to one outlier."""

from collections.abc import Callable

import numpy as np

from planefold.arrays import Array

# Fewer rows than this, far out, may be typing errors even if they are all that a class has.
FEWEST_MEMBERS = 3
# Larger values are cut to this, so that their squares are finite.
HUGE = 1e150
# Work on many cases at once holds about this many numbers.
BLOCK_NUMBERS = 2_000_000


def finite(values: Array) -> Array:
    """The values with no NaN, and none whose square overflows. Sound float32 stays as it is."""
    if values.dtype == np.float32 and -1e15 < values.min() <= values.max() < 1e15:
        return values
    return np.fmax(np.fmin(values, HUGE, dtype=float), -HUGE)


def standardiser(X: Array) -> tuple[Array, Array]:
    """Each column's mean and standard deviation. A constant column gets a scale of its size."""
    size = np.abs(X).max(axis=0)
    size = np.where(size > 0, size, 1.0)
    unit = X / size  # Squares of 1e300 overflow.
    spread = unit.std(axis=0)
    return unit.mean(axis=0) * size, np.where(spread > 1e-14, spread, 1.0) * size


def inliers(X: Array, classes: Array | None = None) -> Array:
    """Mark the rows that are not so far out that a picture of all would shrink to a dot.

    Given each row's class, a class that lies far out as a whole is kept: it is no stray value.
    """
    if len(X) < 10:
        return np.ones(len(X), bool)
    low, high = np.quantile(X, [0.02, 0.98], axis=0, method="nearest")
    reach = np.where(high > low, 3 * (high - low), np.inf)
    near = ((low - reach <= X) & (high + reach >= X)).all(axis=1)
    if classes is not None:
        for index in np.unique(classes[~near]):
            members = classes == index
            if members.sum() >= FEWEST_MEMBERS and near[members].mean() < 0.5:
                near[members] = inliers(X[members])
    return near if near.mean() > 0.8 else np.ones(len(X), bool)


def evenly(count: int, most: int) -> Array:
    """At most `most` positions out of `count`, evenly spaced, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def blocks(cases: Array, numbers_each: int) -> list[Array]:
    """The cases in order, in as few blocks as keep memory low. Only no cases give an empty one."""
    return np.array_split(cases, min(len(cases), len(cases) * numbers_each // BLOCK_NUMBERS) or 1)


def bisected(is_too_low: Callable[[Array], Array], low: float, high: float, steps: int) -> Array:
    """Positive float32 numbers between two ends, found together by halving their ratio."""
    middle, ratio = np.array(np.sqrt(low * high), np.float32), np.float32(np.sqrt(high / low))
    for _ in range(steps):
        ratio = np.sqrt(ratio)
        middle = middle * np.where(is_too_low(middle), ratio, 1 / ratio)
    return middle


def missed_classes(y: Array, rows: Array) -> Array:
    """The first position in `y` of each class that none of `rows` has."""
    present, first = np.unique(y, return_index=True)
    return first[~np.isin(present, y[rows])]
