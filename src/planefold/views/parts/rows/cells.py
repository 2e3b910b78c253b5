"""A row's values as text, in the user's terms."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import number, take
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext

MISSING, OTHER = "missing", "other"


def decimals(context: DenseContext) -> Array:
    """For each feature, enough decimals to show a thousandth of its range, or none if whole."""
    whole = context.domain.whole & ~(context.start % 1 > 0)
    return np.where(whole, 0, np.ceil(2.5 - np.log10(np.ptp(context.ranges, axis=1))))


def cells(
    context: DenseContext, row: Numeric = None, features: Array | None = None, room: float = 240
) -> Numeric:
    """Such as "yes", "40" or "missing", for each of `features`: by default, all of X's.

    A category is cut to `room` pixels, at a size of 11.
    """
    features = np.arange(len(context.network.features)) if features is None else features
    values = take(context.x if row is None else row, features)
    texts, gaps = number(values, decimals(context)[features]), np.isnan(values)
    lists = [context.network.schema[i].categories for i in features]
    if any(lists):
        # One table holds every feature's words, each led by that for the code −1.
        words = [shorten(str(word), room, 11) for own in lists for word in (OTHER, *own)]
        counts = np.array([len(own) for own in lists])
        places = np.cumsum(counts + 1) - counts + np.where(gaps, 0, values) * (counts > 0)
        texts = np.where(counts > 0, take(words, places), texts)
    return np.where(gaps, MISSING, texts) if context.network.input_map else texts
