"""How good answers are, how sure that is, and what guessing and a linear model reach."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.linear import linear_scores, most_fitted
from planefold.geometry.statistics import sample, score, standardiser
from planefold.network import Network

FOLDS = 3
# The linear model is fitted to at most this many numbers, and scored on as many.
LINEAR_CELLS = 8_000_000
RESAMPLES = 400


class Baseline(NamedTuple):
    """A rival's accuracy or R², and its AUC where there are two classes.

    `sample` is how many rows it learnt from, if not all.
    """

    score: float
    auc: float | None = None
    sample: int = 0


def auc(scores: Array, y: Array) -> float | None:
    """The chance that a row of the second class outranks one of the first. A tie counts half."""
    if scores.shape[1] != 2 or len(np.unique(y)) != 2:
        return None
    leads = scores[:, 1] - scores[:, 0]
    first, second = np.sort(leads[y == 0]), leads[y == 1]
    below = np.searchsorted(first, second, "left") + np.searchsorted(first, second, "right")
    return float(below.mean() / 2 / len(first))


def outranks(scores: Array, y: Array, position: int) -> float:
    """How many standard errors above chance one class's rows are ranked against the rest."""
    is_own = (y == position).astype(int)
    rivals = np.delete(scores, position, axis=1).max(axis=1)
    if (area := auc(np.column_stack([rivals, scores[:, position]]), is_own)) is None:
        return 0.0
    return float((area - 0.5) / np.sqrt((len(y) + 1) / 12 / np.bincount(is_own).prod()))


def interval(decisions: Array, y: Array, *, classifies: bool, rows: int) -> tuple[float, float]:
    """A 95% interval for a score on so many distinct rows: Wilson's, or for R² a bootstrap."""
    if classifies:
        share, z2 = np.mean(decisions == y), 1.96**2
        half = np.sqrt(z2 * share * (1 - share) / rows + z2**2 / 4 / rows**2)
        low, high = (share + z2 / 2 / rows + np.array([-half, half])) / (1 + z2 / rows)
    else:
        draws = np.random.default_rng(0).integers(len(y), size=(RESAMPLES, rows))
        low, high = np.quantile([score(decisions[d], y[d], False) for d in draws], [0.025, 0.975])
    return float(low), float(high)


def constant_guess(data: Dataset, known: Array) -> float:
    """The commonest class of the rows marked `known`, or their mean."""
    y = data.y[known]
    return int(np.bincount(y).argmax()) if data.classes else float(standardiser(y)[0])


def plain_inputs(network: Network) -> Callable[[Array], Array]:
    """The network's coding of categories and gaps, with every number and no derived feature."""
    if not (encoder := network.input_map):
        return network.encode
    numbers = [("x", (i,)) for i, feature in enumerate(network.schema) if not feature.categories]
    flags = [term for term in encoder.terms if term[0] in ("one_hot", "missing")]
    return replace(encoder, terms=(*numbers, *flags))


def linear_baseline(
    data: Dataset, encode: Callable[[Array], Array], known: Array | None, scored: Array
) -> Baseline:
    """A linear model's score on the rows marked `scored`, having learnt from those `known`.

    With none known, as for an imported model, it is cross-validated.
    """
    width = encode(data.X[:1]).shape[1]
    most = max(2000, LINEAR_CELLS // width)

    def some(mask: Array) -> Array:
        return np.flatnonzero(mask)[sample(int(mask.sum()), most)]

    rows = some(scored)
    if known is None:
        folds = np.random.default_rng(0).permutation(len(rows)) % FOLDS
        parts = [(rows[folds != k], rows[folds == k]) for k in range(FOLDS)]
    else:
        parts = [(some(known), rows)]
    fit = partial(linear_scores, classes=len(data.classes))
    scores = np.vstack([fit(encode(data.X[a]), data.y[a], encode(data.X[b])) for a, b in parts])
    y = data.y[np.concatenate([b for _, b in parts])]
    learnt = min(len(parts[0][0]), most_fitted(width))
    offered = len(parts[0][0]) * scored.sum() / len(rows) if known is None else known.sum()
    size = learnt if learnt < offered else 0
    if not data.classes:
        return Baseline(score(scores[:, 0], y, False), sample=size)
    return Baseline(score(scores.argmax(axis=1), y, True), auc(scores, y), size)
