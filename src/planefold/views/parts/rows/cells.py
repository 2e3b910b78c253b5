"""A row's values as text, in the user's terms."""

from collections.abc import Sequence

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, group_values
from planefold.arrays import Array, Numeric
from planefold.network import Feature
from planefold.scene import number, take
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext

MISSING, OTHER = "missing", "other"
# A value with more significant digits than this was computed, not typed.
EXACT_DIGITS = 7


def decimals(context: DenseContext) -> Array:
    """For each feature, enough decimals to show a thousandth of its range, or none if whole."""
    whole = context.domain.whole & ~(context.start % 1 > 0)
    return np.where(whole, 0, np.ceil(2.5 - np.log10(np.ptp(context.ranges, axis=1))))


def exact_decimals(values: Numeric, usual: Numeric) -> Numeric:
    """The fewest decimals, from `usual` up, that write each value exactly.

    A value with more than `EXACT_DIGITS` is to be rounded, but never to fewer than two digits.
    """
    size = np.abs(np.where(np.isnan(values) | (values == 0), 1, values))
    first = -np.floor(np.log10(size))  # The place of the first digit.
    scaled = (size * 10**first)[..., None] * 10.0 ** np.arange(EXACT_DIGITS)
    is_exact = 1.0 * (np.abs(scaled - np.floor(scaled + 0.5)) < 1e-7)
    digits = np.where(np.max(is_exact, axis=-1), np.argmax(is_exact, axis=-1), 1)
    return np.maximum(usual, first + digits)


def cells(
    context: DenseContext, row: Numeric = None, features: Array | None = None, room: float = 240
) -> Numeric:
    """Such as "yes", "40" or "missing", for each of `features`: by default, all of X's."""
    features = np.arange(len(context.network.features)) if features is None else features
    values = take(context.x if row is None else row, features)
    schema = [context.network.schema[i] for i in features]
    return as_text(values, schema, decimals(context)[features], room)


def group_cells(
    context: DenseContext, groups: Sequence[ColumnGroup], row: Numeric, room: float = 240
) -> Numeric:
    """Each group's value in a row, with all the digits needed to type it in again."""
    values, usual = group_values(groups, row), decimals(context)[[g.columns[0] for g in groups]]
    return as_text(values, [g.feature for g in groups], exact_decimals(values, usual), room)


def as_text(values: Numeric, schema: Sequence[Feature], places: Numeric, room: float) -> Numeric:
    """Numbers to so many decimal `places`, and categories cut to `room` pixels at a size of 11."""
    texts, gaps = number(values, places), np.isnan(values)
    lists = [feature.categories for feature in schema]
    if any(lists):
        # One table holds every feature's words, each led by that for the code −1.
        words = [shorten(str(word), room, 11) for own in lists for word in (OTHER, *own)]
        counts = np.array([len(own) for own in lists])
        starts = np.cumsum(counts + 1) - counts
        own = take(words, starts + np.where(gaps, 0, values) * (counts > 0))
        texts = np.where(counts > 0, own, texts)
    return np.where(gaps, MISSING, texts)
