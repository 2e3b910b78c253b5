"""Simple rivals to a network, each scored on rows that it was not fitted to."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import sample, score, standardiser

FOLDS = 3
# Fewer rows than this, such as a truth table, have none to spare: they are fitted and scored.
FEWEST_ROWS = 20
STEPS = 25
# Wider values are first projected at random. A straight cut there is still a straight cut.
WIDEST = 1024
NEIGHBOURS = 5
ASKED_ROWS = 500


def linear_probe(values: Array, y: Array, classifies: bool, usual: Array) -> float:
    """The cross-validated accuracy of logistic regression on `values`, or R² of a linear fit.

    All rows are scored, but only those marked `usual` are fitted.
    """
    rows, fold = np.arange(len(y)), np.empty(len(y), int)
    fold[y.argsort(kind="stable")] = rows % FOLDS
    fitted = ((fold != np.arange(FOLDS)[:, None]) | (len(y) < FEWEST_ROWS)) & usual
    shares = fitted / np.maximum(1, fitted.sum(axis=1, keepdims=True))
    inputs = _whitened(values, usual)
    if classifies:
        guesses = _logistic(inputs, y, shares).argmax(axis=1)
    else:
        guesses = np.array([_least_squares(inputs, y, share) for share in shares])
    return score(guesses[fold, rows], y, classifies)


def nearest_neighbours(X: Array, y: Array, classifies: bool, usual: Array) -> float:
    """The score of asking each row's neighbours, which no bend in the data defeats."""
    if len(y) < FEWEST_ROWS:
        return 0.0
    points, asked = _standardised(X, usual), sample(len(y), ASKED_ROWS)
    distances = (points**2).sum(axis=1) - 2 * points[asked] @ points.T
    distances[np.arange(len(asked)), asked] = np.inf
    votes = y[distances.argpartition(NEIGHBOURS - 1, axis=1)[:, :NEIGHBOURS]]
    if classifies:
        support = (votes[:, :, None] == votes[:, None]).sum(axis=2)
        return score(votes[np.arange(len(asked)), support.argmax(axis=1)], y[asked], True)
    return score(votes.mean(axis=1), y[asked], False)


def _standardised(values: Array, usual: Array) -> Array:
    centre, scale = standardiser(values[usual])
    return np.clip(values / scale - centre / scale, -1e6, 1e6)


def _whitened(values: Array, usual: Array) -> Array:
    """Uncorrelated columns and then ones, so that a few gradient steps are enough."""
    standard = _standardised(values, usual)
    if standard.shape[1] > WIDEST:
        mix = np.random.default_rng(0).normal(size=(standard.shape[1], WIDEST))
        standard = standard @ mix / np.sqrt(len(mix))
    known = standard[usual]
    variances, directions = np.linalg.eigh(known.T @ known / len(known))
    # With few rows for the width, faint directions are mostly noise, so they are left faint.
    damping = 1e-6 + (standard.shape[1] / len(known)) ** 2
    white = standard @ (directions / np.sqrt(variances + damping))
    return np.column_stack([white, np.ones(len(white))])


def _least_squares(inputs: Array, y: Array, share: Array) -> Array:
    weighted, mean = inputs.T * share, share @ y
    gram = weighted @ inputs + 1e-4 * np.eye(inputs.shape[1])
    return mean + inputs @ np.linalg.solve(gram, weighted @ (y - mean))


def _logistic(inputs: Array, y: Array, shares: Array) -> Array:
    """Scores, (folds, classes, rows), after Barzilai-Borwein steps on all folds at once."""
    truth = y == np.arange(y.max() + 1)[:, None]
    weights = np.zeros((FOLDS * len(truth), inputs.shape[1]))
    gradient, rate, least = weights, 2.0, np.inf
    for step in range(STEPS):
        scores = (weights @ inputs.T).reshape(FOLDS, len(truth), -1)
        chances = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -50))
        errors = chances / chances.sum(axis=1, keepdims=True) - truth
        weighted = errors * shares[:, None]
        # The steps sometimes overshoot, so the best fit on the way is kept.
        if (misfit := float(np.vdot(weighted, errors))) < least:
            best, least = scores, misfit
        before, gradient = gradient, weighted.reshape(len(weights), -1) @ inputs + 1e-5 * weights
        if step:
            change = before - gradient
            rate *= abs(float(np.vdot(before, change))) / (float(np.vdot(change, change)) + 1e-30)
        weights = weights - rate * gradient
    return best
