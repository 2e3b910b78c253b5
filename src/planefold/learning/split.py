"""Setting rows aside."""

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset

# A smaller table needs every row, and a score on a handful would mean nothing.
FEWEST_ROWS = 20


def hold_out(data: Dataset, share: float, seed: int) -> Array:
    """Mark `share` of each class, leaving it at least one row."""
    held = np.zeros(len(data), bool)
    if len(data) < FEWEST_ROWS:
        return held
    rows = np.random.default_rng([seed, len(data)]).permutation(len(data))
    groups = data.y[rows] if data.classes else np.zeros(len(rows), int)
    for group in np.flatnonzero(np.bincount(groups)):
        members = rows[groups == group]
        held[members[: min(round(share * len(members)), len(members) - 1)]] = True
    return held
