"""The kinds of array that the package passes around, and the one way to sample their rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# An array, a number, or anything that follows NumPy's protocols, such as a scene's formula.
Numeric = Any


def sample(count: int, most: int) -> Array:
    """At most `most` positions out of `count`, in order: random, but always the same."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
