"""Penalised linear models, fitted to several subsets of the rows at the cost of about one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import final

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import FEWEST_ROWS
from planefold.geometry.folds import deal
from planefold.geometry.statistics import bisected, blocks, finite, inliers

# A model is fitted to at most this many rows, and fewer if they hold more than this many values.
FITTED_ROWS, FITTED_VALUES = 20_000, 4_000_000
# Values that are both wider and longer than the first are multiplied in float32, at half the cost.
# Past the second, they are first projected at random.
LARGE, WIDEST = 256, 1024
# Penalties are tried at this ratio to one another, up to so many mean sums of squares.
RATIO, STRONGEST = 4, 256
# Models are compared, and calibrated, on about this many rows that they did not learn from.
JUDGED_ROWS = 600
# Logistic regression takes between so many steps, the more the fewer products a step costs.
# The softmax costs as much as so many more columns.
STEPS, STEP_WORK, SOFTMAX_WORK = (6, 30), 3e8, 64
# It has settled once a fold's squared gradient is below this.
SETTLED = 1e-6
# Up to this width, an outlier in any one column makes a row an outlier.
NARROW = 24
# From penalties, (...), to the models that they give.
Solver = Callable[[Array], "Models"]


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
    return np.concatenate([scaler(some) @ weights + bias for some in blocks(others, len(weights))])


@final
@dataclass(frozen=True, eq=False)
class Models:
    """`weights`, (..., folds, width, outputs), and `bias`, (..., folds, 1, outputs)."""

    weights: Array
    bias: Array

    def scores(self, components: Array, fold: Array) -> Array:
        """Each row's scores, (..., rows, outputs), by the models of its fold."""
        *cases, folds, _, outputs = self.bias.shape
        scores = np.empty((*cases, len(components), outputs))
        for index in range(folds):
            rows, own = np.flatnonzero(fold == index), np.s_[..., index, :, :]
            scores[..., rows, :] = components[rows] @ self.weights[own] + self.bias[own]
        return scores


@final
@dataclass(frozen=True, eq=False)
class Calibration:
    """Makes logits as sure as they are right, by scaling what they add to the classes' shares.

    `loss` is the mean cross-entropy that this leaves.
    """

    factor: Array
    prior: Array
    loss: Array

    @staticmethod
    def of(logits: Array, y: Array) -> "Calibration":
        """Logits, (..., rows, classes), give a factor and a loss of shape (...)."""
        prior = log_shares(np.bincount(y, minlength=logits.shape[-1]))
        rows = sample(len(y), JUDGED_ROWS)
        # Rows come last, since NumPy is slow to sum along a short axis.
        evidence = np.ascontiguousarray(logits[..., rows, :].mT) - prior[:, None]
        evidence = (evidence - evidence.max(axis=-2, keepdims=True)).astype(np.float32)
        own, shares = (
            np.s_[..., y[rows], np.arange(len(rows))],
            np.exp(prior, dtype=np.float32)[:, None],
        )
        leads = evidence - evidence[own][..., None, :]

        def chances(factor: Array) -> Array:
            odds = np.exp(np.maximum(factor[..., None, None] * evidence, -50)) * shares
            return odds / odds.sum(axis=-2, keepdims=True)

        def is_timid(factor: Array) -> Array:
            slope = np.einsum("...ij,...ij", chances(factor), leads) / len(rows)
            return factor * slope < -1e-7  # A flawless model is made no surer than rounding shows.

        factor = bisected(is_timid, np.exp(-7), np.exp(6), 7)
        return Calibration(factor, prior, -np.log(chances(factor)[own] + 1e-9).mean(axis=-1))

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

    @cache
    def solver(folds: int) -> Solver:
        return (_discriminant if classes else _ridge)(components, targets, squares, fitted[:folds])

    def judged(models: Models) -> tuple[Array, Array]:
        rows = fold < models.bias.shape[-3]
        return models.scores(components[rows], fold[rows]), y[rows]

    def loss(models: Models) -> Array:
        scores, truth = judged(models)
        if classes:
            return Calibration.of(scores, truth).loss
        return np.mean((scores[..., 0] - truth / size) ** 2, axis=-1)

    penalty = np.array(1e-6)
    if is_judged and len(squares):
        enough = 1 + int(np.searchsorted(np.bincount(fold).cumsum()[:-1], JUDGED_ROWS))
        tried, each = _penalties(squares, len(y)), enough * len(squares) ** 2 + targets.size
        losses = [loss(solver(enough)(some)) for some in blocks(tried, each)]
        penalty = tried[np.concatenate(losses).argmin()]
    plain = solver(len(fitted))(penalty)
    if not classes:
        return Models(plain.weights * size, plain.bias * size)
    calibration = Calibration.of(*judged(plain))
    plain = Models(plain.weights * calibration.factor, calibration(plain.bias))
    logistic = _logistic(components, targets, fitted, start=plain, penalty=float(penalty))
    return plain if is_judged and calibration.loss < loss(logistic) else logistic


def _penalties(squares: Array, rows: int) -> Array:
    """Those worth trying, the strongest first. The fewer rows for the width, the more is needed."""
    mean = squares.mean()
    weakest = max(squares.min() / 100, mean * (1e-6 + 1e-2 * (len(squares) / rows) ** 2))
    return mean * STRONGEST / RATIO ** np.arange(np.log(mean * STRONGEST / weakest) / np.log(RATIO))


def _solve_without(
    components: Array, squares: Array, fitted: Array, *, means: Array, right: Array
) -> Callable[[Array], Array]:
    """Solves `(scatter + penalty) @ x = right` for each fold, with any penalties, (...).

    All rows' components are orthogonal, so a fold's scatter is their diagonal of `squares` less
    the products of the rows that it lacks, and of its `means`, each times the root of its count.
    Of two equal systems, the smaller is solved.
    """
    places = np.argsort(fitted, axis=1, kind="stable")[:, : np.sum(~fitted, axis=1).max()]
    lacking = components[places]
    lacking[np.take_along_axis(fitted, places, axis=1)] = 0  # Pads the smaller folds.
    removed = np.concatenate([lacking, means], axis=1)
    _, count, width = removed.shape
    scatter = np.diag(squares) - removed.mT @ removed if count >= width else None

    def solve(penalties: Array) -> Array:
        penalties = penalties[..., None, None, None]
        if scatter is not None:
            return np.linalg.solve(scatter + penalties * np.eye(width), right)
        stretch = 1 / np.sqrt(squares[:, None] + penalties)
        white, start = removed * stretch.mT, stretch * right
        rest = np.linalg.solve(np.eye(count) - white @ white.mT, white @ start)
        return stretch * (start + white.mT @ rest)

    return solve


def _ridge(components: Array, targets: Array, squares: Array, fitted: Array) -> Solver:
    counts = np.maximum(fitted.sum(axis=1), 1)[:, None, None]
    centre, mean = ((fitted @ values)[:, None] / counts for values in (components, targets))
    right = components.T @ ((targets - mean) * fitted[..., None])
    solve = _solve_without(components, squares, fitted, means=np.sqrt(counts) * centre, right=right)
    return lambda penalties: Models(weights := solve(penalties), mean - centre @ weights)


def _discriminant(components: Array, targets: Array, squares: Array, fitted: Array) -> Solver:
    """Linear discriminant analysis, with the penalty added to the scatter within classes."""
    members = targets.T * fitted[:, None]
    counts = members.sum(axis=2, keepdims=True)
    means = members @ components / np.maximum(counts, 1)
    solve = _solve_without(components, squares, fitted, means=counts**0.5 * means, right=means.mT)

    def solved(penalties: Array) -> Models:
        weights = counts.sum(axis=1, keepdims=True) * solve(penalties)
        offsets = np.sum(means.mT * weights, axis=-2, keepdims=True) / 2
        return Models(weights, log_shares(counts.mT) - offsets)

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
    shares = np.float32(fitted[:, None] / count)
    truth = shares * targets.T.astype(np.float32, order="C")
    # The loss curves less sharply than a sum of squares does, so the penalty does too.
    decay = np.float32(np.append(penalty / (squares + penalty), 0) * 0.3 / classes)
    weights = np.concatenate([start.weights.mT / stretch, start.bias.mT], axis=2)
    weights = np.float32(weights).reshape(-1, len(inputs))
    best, gradient, rate, least = weights, weights, float(classes), np.inf
    work = len(weights) * count * (len(inputs) + SOFTMAX_WORK)
    for step in range(int(np.clip(STEP_WORK / work, *STEPS))):
        scores = (weights @ inputs).reshape(shape)
        scores -= scores.max(axis=1, keepdims=True)
        loss = np.vdot(decay * weights, weights) / 2 - np.vdot(scores, truth)
        odds = np.exp(np.maximum(scores, -50, out=scores), out=scores)
        total = odds.sum(axis=1, keepdims=True)
        # The steps sometimes overshoot, so the best fit on the way is kept.
        if (loss := loss + np.vdot(np.log(total), shares)) < least:
            best, least = weights, loss
        errors = (odds * (shares / total) - truth).reshape(len(weights), -1)
        before, gradient = gradient, errors @ inputs.T + decay * weights
        if np.vdot(gradient, gradient) < SETTLED * len(fitted):
            break
        if step:
            change = before - gradient
            rate *= abs(float(np.vdot(before, change))) / (float(np.vdot(change, change)) + 1e-30)
        weights = weights - rate * gradient
    found = best.reshape(shape).astype(float)
    return Models((found[..., :-1] * stretch).mT, found[..., -1:].mT)
