"""Penalised linear models, fitted to several subsets of the rows at the cost of about one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS
from planefold.geometry.folds import deal
from planefold.geometry.statistics import finite, inliers, sample
from planefold.network.activations import softmax

# A model is fitted to at most this many rows, and fewer if they hold more than this many values.
FITTED_ROWS, FITTED_VALUES = 20_000, 4_000_000
# Values that are both wider and longer than the first are decomposed in float32, at half the cost.
# Past the second, they are first projected at random.
LARGE, WIDEST = 256, 1024
# Penalties are tried at this ratio to one another, up to so many mean sums of squares.
RATIO, STRONGEST = 4, 256
# Models are compared, and calibrated, on about this many rows that they did not learn from.
JUDGED_ROWS = 600
# Logistic regression takes between so many steps, the more the fewer products a step costs.
# The softmax costs as much as so many more columns.
STEPS, STEP_WORK, SOFTMAX_WORK = (6, 30), 3e8, 64
# Up to this width, an outlier in any one column makes a row an outlier.
NARROW = 24
# From the components' penalised sums of squares to one fold's weights and bias.
Solver = Callable[[Array], tuple[Array, Array]]


@final
@dataclass(frozen=True, eq=False)
class Components:
    """The principal components of centred columns: `directions`, (columns, components).

    `squares` holds each one's sum of squares over the rows that it was found from, largest first.
    """

    directions: Array
    squares: Array

    @staticmethod
    def of(centred: Array) -> "Components":
        centred = centred.astype(np.float32 if min(centred.shape) > LARGE else float, copy=False)
        if min(centred.shape) <= WIDEST:
            return Components(*_principal(centred))
        mix = np.random.default_rng(0).normal(size=(centred.shape[1], WIDEST)) / np.sqrt(WIDEST)
        mix = mix.astype(centred.dtype)
        directions, squares = _principal(centred @ mix)
        return Components(mix @ directions, squares)

    def __call__(self, centred: Array) -> Array:
        return (centred.astype(self.directions.dtype, copy=False) @ self.directions).astype(float)


@final
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres columns and divides them by `scale`, which is infinite for a constant one."""

    centre: Array
    scale: Array

    @staticmethod
    def of(values: Array) -> "Scaler":
        """To a range of 1, which evens out units without inflating a rare category."""
        values = finite(values)
        low, high = values.min(axis=0), values.max(axis=0)
        centre, span = np.clip(values.mean(axis=0), low, high), high - low
        rounding = 8 * np.finfo(values.dtype).eps * np.abs(centre)
        return Scaler(centre, np.where(span > rounding, span, np.inf))

    def shared(self) -> "Scaler":
        """With one scale for all the columns that vary, so that the rows keep their shape."""
        varies = np.isfinite(self.scale)
        return Scaler(self.centre, np.where(varies, self.scale[varies].max(initial=0), np.inf))

    def __call__(self, values: Array) -> Array:
        return np.clip((finite(values) - self.centre) / self.scale, -1e6, 1e6)


def usual_rows(values: Array) -> Array:
    """Mark the rows that are no far outliers.

    Among many columns nearly every row is extreme in some, so there its whole size decides.
    """
    values = finite(values)
    return inliers(
        values if values.shape[1] <= NARROW else np.abs(values).sum(axis=1, keepdims=True)
    )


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
    return min(FITTED_ROWS, max(WIDEST, FITTED_VALUES // width))


def linear_scores(values: Array, y: Array, others: Array, *, classes: int) -> Array:
    """Fit a linear model of `y` to `values`, (rows, width), and give its scores for `others`.

    They are logits, (others, classes). With no classes they are predictions, (others, 1).
    """
    rows = sample(len(y), most_fitted(values.shape[1]))
    rows = rows[usual_rows(values[rows])]
    scaler = Scaler.of(values[rows])
    components = Components.of(scaled := scaler(values[rows]))
    fold = deal(np.arange(len(rows)))
    fitted = (fold != np.unique(fold)[:, None]) | (len(rows) < FEWEST_ROWS)
    models = cross_fit(components(scaled), y[rows], fitted, classes=classes)
    weights, bias = components.directions @ models.weights.mean(axis=0), models.bias.mean(axis=0)
    blocks = np.array_split(others, 1 + others.size // FITTED_VALUES)
    return np.concatenate([scaler(block) @ weights + bias for block in blocks])


@final
@dataclass(frozen=True, eq=False)
class Models:
    """A model for each fold: `weights`, (folds, width, outputs), and `bias`, (folds, outputs)."""

    weights: Array
    bias: Array

    def scores(self, components: Array, fold: Array) -> Array:
        """Each row's scores, (rows, outputs), by the model of its fold."""
        scores = np.empty((len(components), self.bias.shape[1]))
        for index, (weights, bias) in enumerate(zip(self.weights, self.bias, strict=True)):
            scores[fold == index] = components[fold == index] @ weights + bias
        return scores


@final
@dataclass(frozen=True, eq=False)
class Calibration:
    """Makes logits as sure as they are right, by scaling what they add to the classes' shares.

    `loss` is the mean cross-entropy that this leaves.
    """

    factor: float
    prior: Array
    loss: float

    @staticmethod
    def of(logits: Array, y: Array) -> "Calibration":
        prior = log_shares(np.bincount(y, minlength=logits.shape[1]))
        rows = sample(len(y), JUDGED_ROWS)
        evidence, own = logits[rows] - prior, (np.arange(len(rows)), y[rows])
        evidence = (evidence - evidence.mean(axis=1, keepdims=True)).astype(np.float32)
        low, high = -7.0, 6.0
        for _ in range(8):  # Bisection, on the logarithm of the factor.
            middle = (low + high) / 2
            chances = softmax(np.float32(np.exp(middle)) * evidence + np.float32(prior))
            is_timid = np.vdot(chances, evidence) < evidence[own].sum()
            low, high = (middle, high) if is_timid else (low, middle)
        return Calibration(np.exp(middle), prior, -np.log(chances[own] + 1e-9).mean())

    def __call__(self, logits: Array) -> Array:
        return self.factor * (logits - self.prior) + self.prior


def cross_fit(components: Array, y: Array, fitted: Array, *, classes: int) -> Models:
    """A model for each fold, which learns from the rows that `fitted`, (folds, rows), marks.

    `components` must have been found from these rows. A number gets ridge regression. Classes get
    discriminant analysis, or the logistic regression that starts from it. That choice and the
    penalty go by the loss on the rows left out, and if none are, there is hardly any penalty.
    """
    size = 1.0 if classes else np.abs(y).max() or 1.0
    targets = 1.0 * (y[:, None] == np.arange(classes)) if classes else y[:, None] / size
    squares = np.einsum("ij,ij->j", components, components)
    fold, is_judged = fitted.argmin(axis=0), not fitted.all()

    solvers = [(_discriminant if classes else _ridge)(components, targets, rows) for rows in fitted]

    def solved(penalty: float, folds: int) -> Models:
        weights, bias = zip(*(solve(squares + penalty) for solve in solvers[:folds]), strict=True)
        return Models(np.array(weights), np.array(bias))

    def judged(models: Models) -> tuple[Array, Array]:
        rows = fold < len(models.bias)
        return models.scores(components[rows], fold[rows]), y[rows]

    def loss(models: Models) -> float:
        scores, truth = judged(models)
        if classes:
            return Calibration.of(scores, truth).loss
        return float(np.mean((scores[:, 0] - truth / size) ** 2))

    penalty = 1e-6
    if is_judged and len(squares):
        enough = 1 + int(np.searchsorted(np.bincount(fold).cumsum(), JUDGED_ROWS))
        penalty = min(_penalties(squares, len(y)), key=lambda tried: loss(solved(tried, enough)))
    plain = solved(penalty, len(fitted))
    if not classes:
        return Models(plain.weights * size, plain.bias * size)
    calibration = Calibration.of(*judged(plain))
    plain = Models(plain.weights * calibration.factor, calibration(plain.bias))
    logistic = _logistic(components, targets, fitted, start=plain, penalty=penalty)
    return plain if is_judged and calibration.loss < loss(logistic) else logistic


def _penalties(squares: Array, rows: int) -> Array:
    """Those worth trying, the strongest first. The fewer rows for the width, the more is needed."""
    mean = squares.mean()
    weakest = max(squares.min() / 100, mean * (1e-6 + 1e-2 * (len(squares) / rows) ** 2))
    return mean * STRONGEST / RATIO ** np.arange(np.log(mean * STRONGEST / weakest) / np.log(RATIO))


def _without(removed: Array, right: Array) -> Callable[[Array], Array]:
    """Solves `(diag(squares) - removed.T @ removed) @ x = right`, for any penalised `squares`.

    All rows' components are orthogonal, so a fold's system is that diagonal less what it lacks.
    Of two equal systems, the smaller is solved.
    """
    count, width = removed.shape
    gram = removed.T @ removed if count >= width else None

    def solve(squares: Array) -> Array:
        stretch = 1 / np.sqrt(squares)[:, None]
        if gram is not None:
            return stretch * np.linalg.solve(
                np.eye(width) - stretch * gram * stretch.T, stretch * right
            )
        white, start = removed * stretch.T, stretch * right
        rest = np.linalg.solve(np.eye(count) - white @ white.T, white @ start)
        return stretch * (start + white.T @ rest)

    return solve


def _ridge(components: Array, targets: Array, fitted: Array) -> Solver:
    share = fitted / max(1, fitted.sum())
    centre, mean = share @ components, share @ targets
    removed = np.vstack([components[~fitted], np.sqrt(fitted.sum()) * centre])
    solve = _without(removed, components.T @ ((targets - mean) * fitted[:, None]))

    def solved(squares: Array) -> tuple[Array, Array]:
        weights = solve(squares)
        return weights, mean - centre @ weights

    return solved


def _discriminant(components: Array, targets: Array, fitted: Array) -> Solver:
    """Linear discriminant analysis, with the penalty added to the scatter within classes."""
    members = targets * fitted[:, None]
    counts = members.sum(axis=0)
    means = members.T @ components / np.maximum(counts, 1)[:, None]
    solve = _without(np.vstack([components[~fitted], np.sqrt(counts)[:, None] * means]), means.T)

    def solved(squares: Array) -> tuple[Array, Array]:
        weights = fitted.sum() * solve(squares)
        return weights, log_shares(counts) - np.sum(means.T * weights, axis=0) / 2

    return solved


def log_shares(counts: Array) -> Array:
    """The logarithm of each count's share along the last axis, finite even for a count of 0."""
    return np.log((counts + 0.01) / np.sum(counts + 0.01, axis=-1, keepdims=True))


def _logistic(
    components: Array, targets: Array, fitted: Array, *, start: Models, penalty: float
) -> Models:
    """Barzilai-Borwein steps on all folds at once, in units in which a few steps are enough."""
    count, classes = targets.shape
    squares, shape = np.einsum("ij,ij->j", components, components), (len(fitted), classes, -1)
    stretch = np.sqrt(count / (squares + penalty))
    inputs = np.vstack([np.float32(components * stretch).T, np.ones(count, np.float32)])
    truth, shares = targets.T.astype(np.float32, order="C"), np.float32(fitted[:, None] / count)
    # The loss curves less sharply than a sum of squares does, so the penalty does too.
    decay = np.float32(np.append(penalty / (squares + penalty), 0) * 0.3 / classes)
    weights = np.concatenate([start.weights.mT / stretch, start.bias[..., None]], axis=2)
    weights = np.float32(weights).reshape(-1, len(inputs))
    best, gradient, rate, least = weights, weights, float(classes), np.inf
    work = len(weights) * count * (len(inputs) + SOFTMAX_WORK)
    for step in range(int(np.clip(STEP_WORK / work, *STEPS))):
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
    return Models((found[..., :-1] * stretch).mT, found[..., -1])
