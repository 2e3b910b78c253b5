"""How well predictions match the truth."""

import numpy as np

from planefold.arrays import Array


def confusion(decisions: Array, y: Array, classes: int) -> Array:
    """Counts of rows, (true class, predicted class)."""
    return np.bincount(y * classes + decisions, minlength=classes**2).reshape(classes, classes)
