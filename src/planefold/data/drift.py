"""Whether rows that are near in time are so alike that a random split would leak their labels."""

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import row_kinds
from planefold.data.dataset import Dataset
from planefold.data.likeness import distances, standardised

# The rows and columns that are looked at, the rows that ask for a neighbour, and the fewest needed.
SAMPLED_ROWS, SAMPLED_COLUMNS, ASKING_ROWS, FEWEST_PAIRS = 2000, 100, 400, 40
# The likeness of one row's label to the next at which labels drift: clearly, and somewhat.
CLEAR, SOME = 0.75, 0.25
# A column wanders if it is this like itself a row later, and twice as far off after so many rows.
SMOOTH, LATER = 0.9, 10
# It must also rise and fall at this share of its steps, as a counter or a grid does not.
EACH_WAY = 0.2
# Neighbours leak if they lose this share of the labels' variance when barred from a tenth of the
# time on either side. Public tables that are only sorted or batched lose up to a third, so an
# order that may not be time must lose more.
DATED_LEAK, UNDATED_LEAK, BARRED = 0.1, 0.4, 0.1
# A column with this correlation to the order is what the rows are sorted by, or a near copy of it.
SORTED_BY = 0.98


def drifts(data: Dataset, times: Array, *, dated: bool) -> bool:
    """Whether to test on the latest rows. `dated` says that `times` are surely times.

    Other orders need more evidence, since a file may be sorted by anything.
    """
    rows = sample(len(data), SAMPLED_ROWS)
    if data.features:
        rows = rows[np.unique(row_kinds(data.X[rows]), return_index=True)[1]]
    # Rows of one moment go in a random order, or the file's own would be taken for time's.
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(times[rows], kind="stable")]
    subjects = rows if data.groups is None else data.groups[rows]
    # What one subject's rows share is dealt with by keeping them together.
    steps = np.flatnonzero(subjects[1:] != subjects[:-1])
    if len(steps) < FEWEST_PAIRS or _is_sorted(data, data.y[rows], dated=dated):
        return False
    labels = standardised(data.y[rows], categorical=bool(data.classes))
    likeness = 1 - distances(labels, steps, steps + 1).mean()
    if dated and likeness >= CLEAR:
        return True
    if not dated and likeness < SOME:
        return False
    columns = [
        standardised(data.X[rows, c], categorical=bool(data.schema[c].categories))
        for c in sample(len(data.features), SAMPLED_COLUMNS)
    ]
    if likeness >= SOME and any(map(_wanders, columns)):
        return True
    if not dated:
        order = standardised(np.arange(len(rows)), categorical=False)
        columns = [c for c in columns if np.abs(order.T @ c).max() < SORTED_BY * len(rows)]
    return bool(columns) and _leak(labels, columns, subjects) > (
        DATED_LEAK if dated else UNDATED_LEAK
    )


def is_monotonic(values: Array) -> bool:
    """Whether values never rise, or never fall. Gaps are skipped."""
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _is_sorted(data: Dataset, y: Array, *, dated: bool) -> bool:
    """Whether the rows are in order of their label, perhaps in a few files laid end to end."""
    if data.classes:
        return int(np.count_nonzero(np.diff(y))) < 3 * max(1, len(data.classes) - 1)
    return not np.ptp(y) or (not dated and is_monotonic(y))


def _wanders(column: Array) -> bool:
    """Whether a column moves smoothly up and down about its trend."""
    order, steps = np.arange(len(column)), np.diff(column[:, 0])
    rest = column[:, 0] - np.polyval(np.polyfit(order, column[:, 0], 1), order)
    next_off, later_off = (np.mean((rest[lag:] - rest[:-lag]) ** 2) for lag in (1, LATER))
    is_smooth = next_off < min(2 * (1 - SMOOTH) * rest.var(), later_off / 2)
    return bool(is_smooth and min(np.mean(steps > 0), np.mean(steps < 0)) >= EACH_WAY)


def _leak(labels: Array, columns: list[Array], subjects: Array) -> float:
    """How much worse the most similar row predicts if it must be far in time. 0 if within luck."""
    points, asking = np.hstack(columns), sample(len(labels), ASKING_ROWS)
    # Without the jitter, the earliest of equally near rows would always win.
    lengths = np.sum(points**2, axis=1) + np.random.default_rng(0).uniform(0, 1e-6, len(points))
    apart = lengths - 2 * points[asking] @ points.T
    apart[subjects[asking, None] == subjects] = np.inf
    nearest = apart.argmin(axis=1)
    apart[np.abs(asking[:, None] - np.arange(len(points))) < BARRED * len(points)] = np.inf
    losses = distances(labels, asking, apart.argmin(axis=1)) - distances(labels, asking, nearest)
    return float(losses.mean() * (losses.mean() > 3 * losses.std() / np.sqrt(len(losses))))
