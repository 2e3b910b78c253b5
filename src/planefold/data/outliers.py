"""Values to predict that are too far from the rest to be believed."""

import numpy as np

from planefold.arrays import Array

# A wild value is this many times as far from the median as any other. A long tail has no such gap.
GAP = 10


def wild_targets(y: Array) -> Array:
    """Mark the few values, one in a hundred at most, that stand far apart from all the rest."""
    if len(y) < 20:
        return np.zeros(len(y), bool)
    distances = np.abs(y / 2 - np.median(y / 2))  # Differences of the largest floats overflow.
    farthest = np.sort(distances)[-2 - len(y) // 100 :]
    gaps = (farthest[:-1] > 0) & (farthest[1:] / GAP > farthest[:-1])
    return distances > (farthest[gaps.argmax()] if gaps.any() else np.inf)
