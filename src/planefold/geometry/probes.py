"""Simple readers of a layer's values. Each answers for a row without that row's label."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.folds import FOLDS, Folds
from planefold.geometry.linear import fit, log_shares
from planefold.geometry.statistics import sample
from planefold.network.activations import softmax

NEIGHBOURS = 10
# Neighbours are scored, and a probe is calibrated, on a sample of this many rows.
ASKED_ROWS = 1000
# A gain in log-likelihood over guessing that noise reaches about once in a hundred times.
EVIDENCE = 6


@final
@dataclass(frozen=True, eq=False)
class Probe:
    """Each row's logits, (rows, classes), or prediction, (rows, 1), from the other folds' model."""

    scores: Array
    folds: Folds

    @cached_property
    def decisions(self) -> Array:
        return self.scores.argmax(axis=1) if self.folds.classes else self.scores[:, 0]

    @cached_property
    def probabilities(self) -> Array:
        return softmax(self.scores)

    @cached_property
    def score(self) -> float:
        """Accuracy or R². Guessing is a linear model too, so none scores less."""
        return max(self.folds.guess, self.folds.score(self.decisions))

    @cached_property
    def beats_chance(self) -> bool:
        """Whether it reads more than luck would. Unlike accuracy, this notices a rare class."""
        y, count = self.folds.y, len(self.folds.originals)
        if self.folds.classes:
            own = self.probabilities[np.arange(len(y)), y]
            gain = np.mean(np.log(own + 1e-9) - log_shares(np.bincount(y))[y])
        else:
            gain = self.score / 2
        return self.folds.is_cross_validated and bool(gain * count > EVIDENCE)


def linear_probe(components: Array, folds: Folds, usual: Array) -> Probe:
    """Cross-fit a linear model. All rows are scored, but only those marked `usual` are fitted."""
    weights, bias = fit(
        components[usual],
        folds.y[usual],
        folds.fitted[:, usual],
        classes=folds.classes,
        distinct=len(np.unique(folds.groups[usual])),
    )
    scores = np.empty((len(components), bias.shape[1]))
    for fold in range(FOLDS):
        rows = folds.fold == fold
        scores[rows] = components[rows] @ weights[fold] + bias[fold]
    return Probe(_calibrated(scores, folds.y, usual) if folds.classes else scores, folds)


def _calibrated(logits: Array, y: Array, usual: Array) -> Array:
    """Logits at the one temperature that makes them as sure as they are right."""
    prior = log_shares(np.bincount(y, minlength=logits.shape[1]))
    rows = np.flatnonzero(usual)[sample(usual.sum(), ASKED_ROWS)]
    evidence = logits - prior
    evidence -= evidence.mean(axis=1, keepdims=True)
    asked = evidence[rows]
    own, low, high = asked[np.arange(len(rows)), y[rows]].sum(), -6.0, 3.0
    for _ in range(8):
        middle = (low + high) / 2
        is_timid = np.vdot(softmax(np.exp(middle) * asked + prior), asked) < own
        low, high = (middle, high) if is_timid else (low, middle)
    return np.exp((low + high) / 2) * evidence + prior


def nearest(points: Array, folds: Folds, asked: Array, count: int = NEIGHBOURS) -> Array:
    """The rows nearest to each of those `asked`, (asked, count), nearest first, copies left out."""
    pool = points[folds.originals].astype(np.float32)
    count = min(count, len(pool) - 1)
    distances = (-2 * pool[folds.groups[asked]]) @ pool.T
    distances += np.einsum("ij,ij->i", pool, pool)
    distances[np.arange(len(asked)), folds.groups[asked]] = np.inf
    found = distances.argpartition(count, axis=1)[:, :count]
    order = np.take_along_axis(distances, found, axis=1).argsort(axis=1)
    return folds.originals[np.take_along_axis(found, order, axis=1)]


def votes(neighbours: Array, folds: Folds) -> Array:
    """Each class's share of each row's neighbours, (rows, classes)."""
    shares = np.zeros((len(neighbours), folds.classes))
    np.add.at(shares, (np.arange(len(shares))[:, None], folds.y[neighbours]), 1)
    return shares / neighbours.shape[1]


def neighbour_score(points: Array, folds: Folds) -> float:
    """The score of asking each row's ten neighbours, which no bend in the data defeats."""
    if not folds.is_cross_validated:
        return 0.0
    asked = sample(len(points), ASKED_ROWS)
    found = nearest(points, folds, asked)
    if folds.classes:
        return folds.score(votes(found, folds).argmax(axis=1), asked)
    tame = np.where(folds.counted, folds.y, np.median(folds.y))
    return folds.score(tame[found].mean(axis=1), asked)
