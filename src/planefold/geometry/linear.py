"""Penalised linear models, fitted to several subsets of the rows at the cost of about one."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS
from planefold.geometry.statistics import inliers, sample

# A model is fitted to at most this many rows, and fewer if they hold more than this many values.
MOST_ROWS = 20_000
MOST_VALUES = 4_000_000
# Values that are both wider and longer than the first are decomposed in float32, at half the cost.
# Past the second, they are first projected at random.
LARGE = 256
WIDEST = 1024
# Larger values are cut to this, so that their squares are finite.
HUGE = 1e150
STEPS = 30


@final
@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of columns that are scaled to a range of 1, the largest first.

    Scaling by range evens out units without inflating a rare category or a seldom lit pixel.
    `squares` holds each component's sum of squares over the rows that it was found from.
    """

    centre: Array
    scale: Array
    directions: Array
    squares: Array

    @staticmethod
    def of(values: Array) -> "Components":
        values = finite(values)
        centre, span = values.mean(axis=0), np.ptp(values, axis=0)
        scale = np.where(span > 1e-14 * np.abs(centre), span, np.inf)
        unit = (values - centre) / scale
        if min(unit.shape) > LARGE:
            unit = unit.astype(np.float32)
        if min(unit.shape) > WIDEST:
            mix = np.random.default_rng(0).normal(size=(unit.shape[1], WIDEST)) / np.sqrt(WIDEST)
            mix = mix.astype(unit.dtype)
            directions, squares = _principal(unit @ mix)
            return Components(centre, scale, mix @ directions, squares)
        return Components(centre, scale, *_principal(unit))

    def scaled(self, values: Array) -> Array:
        return np.clip((finite(values) - self.centre) / self.scale, -1e6, 1e6)

    def __call__(self, values: Array) -> Array:
        return (self.scaled(values).astype(self.directions.dtype) @ self.directions).astype(float)


def finite(values: Array) -> Array:
    return np.fmax(np.fmin(values, HUGE, dtype=float), -HUGE)


def usual_rows(values: Array) -> Array:
    """Mark the rows that are no far outliers.

    Among many columns nearly every row is extreme in some, so there its whole size decides.
    """
    values = finite(values)
    return inliers(values if values.shape[1] <= 24 else np.abs(values).sum(axis=1, keepdims=True))


def _principal(centred: Array) -> tuple[Array, Array]:
    """Directions, (columns, components), and sums of squares, from the smaller Gram matrix."""
    is_wide = len(centred) < centred.shape[1]
    gram = centred @ centred.T if is_wide else centred.T @ centred
    if gram.dtype == np.float32:
        from scipy.linalg import eigh  # NumPy's own would work in float64.

        squares, vectors = eigh(gram, driver="evd", check_finite=False)
    else:
        squares, vectors = np.linalg.eigh(gram)
    kept = np.flatnonzero(squares > 10 * np.finfo(gram.dtype).eps * squares[-1])[::-1]
    squares, vectors = squares[kept], vectors[:, kept]
    return centred.T @ (vectors / np.sqrt(squares)) if is_wide else vectors, squares


def most_fitted(width: int) -> int:
    """How many rows of this width `linear_scores` learns from."""
    return min(MOST_ROWS, max(WIDEST, MOST_VALUES // width))


def linear_scores(values: Array, y: Array, others: Array, *, classes: int) -> Array:
    """Fit a linear model of `y` to `values`, (rows, width), and give its scores for `others`.

    They are logits, (others, classes). With no classes they are predictions, (others, 1).
    """
    rows = sample(len(y), most_fitted(values.shape[1]))
    rows = rows[usual_rows(values[rows])]
    components, fitted = Components.of(values[rows]), np.ones((1, len(rows)), bool)
    weights, bias = fit(components(values[rows]), y[rows], fitted, classes=classes)
    blocks = np.array_split(others, 1 + others.size // MOST_VALUES)
    return np.concatenate([components(block) @ weights[0] + bias[0] for block in blocks])


def fit(
    components: Array, y: Array, fitted: Array, *, classes: int, distinct: int | None = None
) -> tuple[Array, Array]:
    """A model for each subset of the rows that `fitted`, (subsets, rows), marks.

    Gives weights, (subsets, width, outputs), and biases, (subsets, outputs). `components` must
    have been found from these rows, of which `distinct` are no copies.
    """
    size = 1.0 if classes else np.abs(y).max() or 1.0
    targets = 1.0 * (y[:, None] == np.arange(classes)) if classes else y[:, None] / size
    squares = np.einsum("ij,ij->j", components, components)
    distinct = distinct or len(y)
    is_tiny = distinct < FEWEST_ROWS or not len(squares)
    penalty = 1e-6 if is_tiny else _penalty(components.T @ targets, squares, targets, distinct)
    # In these units the penalised Gram matrix is the identity.
    stretch = 1 / np.sqrt(squares + penalty)
    white = components * stretch
    # Logistic regression wins where rows are plenty, and discriminant analysis where they are few.
    if classes and (is_tiny or 2 * classes * len(squares) <= distinct):
        weights, bias = _logistic(white, targets, fitted, penalty * stretch**2)
    else:
        solve = _discriminant if classes else _ridge
        weights, bias = map(
            np.array, zip(*(solve(white, targets, rows) for rows in fitted), strict=True)
        )
    return weights * stretch[:, None] * size, bias * size


def _penalty(products: Array, squares: Array, targets: Array, distinct: int) -> float:
    """The ridge penalty that generalised cross-validation prefers."""
    least = 1e-6 + 1e-2 * (len(squares) / distinct) ** 2
    tried = squares.mean() * np.geomspace(least, 300, 24)
    shrunk = squares / (squares + tried[:, None])
    explained = (2 * shrunk - shrunk**2) @ (np.sum(products**2, axis=1) / squares)
    missed = np.sum((targets - targets.mean(axis=0)) ** 2) - explained
    spare = np.maximum(distinct - 1 - shrunk.sum(axis=1), 1e-9)
    return float(tried[np.argmin(missed / spare**2)])


def _solve_without(removed: Array, right: Array) -> Array:
    """Solve `(I - removed.T @ removed) @ x = right`, by the smaller of two equal systems."""
    count, width = removed.shape
    if count >= width:
        return np.linalg.solve(np.eye(width) - removed.T @ removed, right)
    return right + removed.T @ np.linalg.solve(np.eye(count) - removed @ removed.T, removed @ right)


def _ridge(white: Array, targets: Array, fitted: Array) -> tuple[Array, Array]:
    share = fitted / max(1, fitted.sum())
    centre, mean = share @ white, share @ targets
    removed = np.vstack([white[~fitted], np.sqrt(fitted.sum()) * centre])
    weights = _solve_without(removed, white.T @ ((targets - mean) * fitted[:, None]))
    return weights, mean - centre @ weights


def _discriminant(white: Array, targets: Array, fitted: Array) -> tuple[Array, Array]:
    """Linear discriminant analysis, with the penalty added to the scatter within classes."""
    members = targets * fitted[:, None]
    counts = members.sum(axis=0)
    means = members.T @ white / np.maximum(counts, 1)[:, None]
    removed = np.vstack([white[~fitted], np.sqrt(counts)[:, None] * means])
    weights = fitted.sum() * _solve_without(removed, means.T)
    return weights, log_shares(counts) - np.sum(means.T * weights, axis=0) / 2


def log_shares(counts: Array) -> Array:
    """The logarithm of each count's share along the last axis, finite even for a count of 0."""
    return np.log((counts + 0.01) / np.sum(counts + 0.01, axis=-1, keepdims=True))


def _logistic(white: Array, targets: Array, fitted: Array, penalty: Array) -> tuple[Array, Array]:
    """Barzilai-Borwein steps on all subsets at once."""
    count, shape = len(white), (len(fitted), targets.shape[1], -1)
    inputs = np.vstack([white.T * np.sqrt(count), np.ones(count)]).astype(np.float32)
    truth, shares = targets.T.astype(np.float32, order="C"), np.float32(fitted[:, None] / count)
    # The loss curves about a fifth as sharply as ridge regression's, so the penalty does too.
    decay = np.append(penalty / 5, 0).astype(np.float32)
    weights = np.zeros((len(fitted) * len(truth), len(inputs)), np.float32)
    weights[:, -1] = log_shares(fitted @ targets).ravel()
    best, gradient, rate, least = weights, weights, 2.0, np.inf
    for step in range(STEPS):
        scores = (weights @ inputs).reshape(shape)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(scores, -50))
        total = odds.sum(axis=1, keepdims=True)
        loss = np.vdot(np.log(total) - np.sum(scores * truth, axis=1, keepdims=True), shares)
        # The steps sometimes overshoot, so the best fit on the way is kept.
        if (loss := loss + np.sum(decay * weights**2) / 2) < least:
            best, least = weights, loss
        errors = ((odds / total - truth) * shares).reshape(len(weights), -1)
        before, gradient = gradient, errors @ inputs.T + decay * weights
        if step:
            change = before - gradient
            rate *= abs(float(np.vdot(before, change))) / (float(np.vdot(change, change)) + 1e-30)
        weights = weights - rate * gradient
    found = best.reshape(shape).astype(float)
    return found[..., :-1].transpose(0, 2, 1) * np.sqrt(count), found[..., -1]
