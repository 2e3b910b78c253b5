"""Setting rows aside."""

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset

# A smaller table needs every row, and a score on a handful would mean nothing.
FEWEST_ROWS = 20


def hold_out(data: Dataset, share: float, seed: int, among: Array | None = None) -> Array:
    """Mark `share` of each class, leaving it at least one row. Only rows `among` are drawn."""
    rows = np.arange(len(data)) if among is None else np.flatnonzero(among)
    held = np.zeros(len(data), bool)
    if len(rows) < FEWEST_ROWS:
        return held
    rows = np.random.default_rng([seed, len(rows)]).permutation(rows)
    groups = data.y[rows] if data.classes else np.zeros(len(rows), int)
    for group in np.flatnonzero(np.bincount(groups)):
        members = rows[groups == group]
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held
