"""Fitting a network's encoder to the training rows."""

from itertools import combinations
from math import comb

import numpy as np

from planefold import limits
from planefold.arrays import Array, sample
from planefold.data.copies import FEWEST_ROWS
from planefold.data.dataset import Dataset
from planefold.data.drift import is_monotonic
from planefold.data.likeness import standardised
from planefold.errors import PlanefoldError
from planefold.geometry.linear import linear_scores
from planefold.geometry.statistics import inliers, standardiser
from planefold.network import DERIVED, UNSEEN, Encoder
from planefold.network.encoder import Term, features_of
from planefold.network.features import categorical_mask

# Statistics are measured on a sample of about this many numbers.
MEASURED_CELLS = 1_000_000
# The training rows have about this many one-hot cells at most, which bounds their memory.
ONE_HOT_CELLS = 100_000_000
# Gaps get an input if their rows' labels differ from the rest by this many standard errors.
GAP_ERRORS = 2.0
# A column that is time itself gets an input if it cuts a linear model's error to this share.
TREND_ERROR = 0.8


def measured_rows(rows: Array, width: int) -> Array:
    """The sample of `rows` that statistics of `width` columns are measured on."""
    return rows[sample(len(rows), max(1000, MEASURED_CELLS // width))]


def without_outliers(X: Array) -> Array:
    return X[inliers(X / 8)]  # Differences of the largest floats overflow.


def fit_fill(data: Dataset, rows: Array) -> Array:
    """What a gap stands for in each feature: the median number, or an unseen category."""
    X = np.sort(data.X[measured_rows(rows, len(data.features))], axis=0)  # Gaps sort last.
    middle = np.maximum((X == X).sum(axis=0) - 1, 0) // 2
    medians = np.nan_to_num(X[middle, np.arange(X.shape[1])])
    return np.where(categorical_mask(data.schema), UNSEEN, medians)


def fit_encoder(data: Dataset, rows: Array, derived: tuple, fill: Array) -> Encoder | None:
    """The encoder for these training rows, or None where the columns can go in as they are.

    `derived` is as in `Settings`. A term that names a categorical feature stands for its one-hot
    inputs. Of the other rows, all that counts is whether any has a gap.
    """
    numeric = ~categorical_mask(data.schema)
    has_gaps = np.isnan(data.X.min(axis=0))
    stale = stale_columns(data, rows)
    if numeric.all() and not has_gaps.any() and not derived and not stale:
        return None
    asked = [term for term in _asked_terms(numeric, derived) if stale.isdisjoint(features_of(term))]
    most = _most_categories(data, len(rows))
    terms: list[Term] = []
    read: set[int] = set()
    for term in asked:
        features = features_of(term)
        if term[0] in DERIVED and numeric[list(features)].all():
            terms.append(term)
        for feature in sorted(set(features) - read):
            read.add(feature)
            if not numeric[feature]:
                terms += _category_terms(feature, data.X[rows, feature], most)
            elif has_gaps[feature] and _gaps_matter(data, rows, feature):
                terms.append(("missing", (feature,)))
    if not terms:
        raise PlanefoldError("No feature has a value in the training rows.")
    limits.check(len(terms) * len(data), limits.CELLS, "derived values")
    centre, scale = np.zeros(len(fill)), np.ones(len(fill))
    if derived:
        X = data.X[measured_rows(rows, len(fill))]
        X = np.where(np.isnan(X), fill, X)[:, numeric]
        centre[numeric], scale[numeric] = standardiser(without_outliers(X))
    return Encoder(tuple(terms), centre, scale, fill)


def stale_columns(data: Dataset, rows: Array) -> set[int]:
    """The features that are time itself, such as a year, unless they follow a trend in the label.

    Every later row lies beyond the values trained on, where a network's answer is arbitrary.
    A linear model shows a trend by predicting the last quarter of `rows` better with them.
    """
    if data.times is None or len(rows) < FEWEST_ROWS:
        return set()
    rows = measured_rows(rows, len(data.features))
    rows = rows[np.argsort(data.times[rows], kind="stable")]
    X, y, early = data.X[rows], data.y[rows], 3 * len(rows) // 4
    is_clock = np.array([is_monotonic(column) and column[0] != column[-1] for column in X.T])
    if is_clock.all() or not is_clock.any():
        return set()

    def error(inputs: Array) -> float:
        scores = linear_scores(inputs[:early], y[:early], inputs[early:], classes=len(data.classes))
        return 1 - data.target.score(data.target.decide(scores), y[early:])

    X = np.where(np.isnan(X), fit_fill(data, rows), X)
    has_trend = error(X) < TREND_ERROR * error(X[:, ~is_clock])
    return set() if has_trend else set(np.flatnonzero(is_clock).tolist())


def _asked_terms(numeric: Array, derived: tuple) -> list[Term]:
    count = len(numeric)
    if derived and not isinstance(derived[0], str):
        return list(Encoder(derived, np.zeros(count), np.ones(count)).terms)  # Checks them.
    numbers = np.flatnonzero(numeric).tolist()
    total = count + sum(comb(len(numbers), DERIVED[kind]) for kind in derived)
    limits.check(total, limits.COLUMNS, "derived features")
    made = [(kind, used) for kind in derived for used in combinations(numbers, DERIVED[kind])]
    return [*(("x", (feature,)) for feature in range(count)), *made]


def _most_categories(data: Dataset, rows: int) -> int:
    """The most inputs that a column can have. Those with few categories leave room for the rest."""
    counts = np.array([len(feature.categories) for feature in data.schema if feature.categories])
    caps = np.arange(8, counts.max(initial=8) + 1)
    fits = np.minimum(counts, caps[:, None]).sum(axis=1) * rows <= ONE_HOT_CELLS
    return int(caps[fits].max(initial=8))


def _category_terms(feature: int, codes: Array, most: int) -> list[Term]:
    """An input for each common category, one for the rare ones together, and one for gaps."""
    counts = np.bincount(codes[codes >= 0].astype(int))
    least = 1 if len(codes) < 50 else 2 + len(codes) // 2000
    ranked = np.argsort(-counts, kind="stable")[:most]
    common = np.sort(ranked[counts[ranked] >= least])
    rare = np.setdiff1d(np.flatnonzero(counts), common)
    terms: list[Term] = [("one_hot", (feature, code)) for code in common.tolist()]
    if counts[rare].sum() >= least:
        terms.append(("one_hot", (feature, *rare.tolist())))
    if np.isnan(codes).sum() >= least:
        terms.append(("missing", (feature,)))
    return terms


def _gaps_matter(data: Dataset, rows: Array, feature: int) -> bool:
    """Whether the rows with a gap in this feature have other labels than the rest."""
    rows = rows[sample(len(rows), MEASURED_CELLS // 10)]
    gaps, y = np.isnan(data.X[rows, feature]), data.y[rows]
    if not 3 <= gaps.sum() < len(rows):
        return False
    labels = standardised(y, categorical=bool(data.classes))
    luck = labels.var(axis=0) * (1 / gaps.sum() - 1 / len(y))
    return bool(np.any(labels[gaps].mean(axis=0) ** 2 > GAP_ERRORS**2 * luck))
