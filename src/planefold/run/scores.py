"""How good answers are, how sure that is, and what guessing and a linear model reach."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import FEWEST_ROWS, row_groups
from planefold.data.dataset import Dataset
from planefold.data.likeness import design_effect, standardised, within
from planefold.geometry.folds import deal
from planefold.geometry.linear import linear_scores, most_fitted
from planefold.network import UNSEEN, Encoder
from planefold.network.encoder import Term
from planefold.network.features import categorical_mask

FOLDS = 3
# The linear model is fitted to at most this many numbers, and scored on as many.
LINEAR_CELLS = 8_000_000
# It has an input for so many of a column's commonest categories.
MOST_ONE_HOT = 100
RESAMPLES = 400
# On more rows than this, a lead of LEAST_LEAD over guessing is no luck.
SURE_ROWS, LEAST_LEAD = 10_000, 0.002
# The standard errors that luck reaches once in 100 times, for one class and for the best of ten.
ONE_RANKING, TEN_RANKINGS = 2.33, 3.0


class Baseline(NamedTuple):
    """A rival's accuracy or R², and its AUC where there are two classes.

    `sample` is how many rows it learnt from, if not all.
    """

    score: float
    auc: float | None = None
    sample: int = 0


@final
@dataclass(frozen=True, eq=False)
class Evaluation:
    """A model's `scores`, (scored rows, outputs), on the `rows` of `data` that a mask marks.

    `split` is their name in `Run.splits`, and `trained` marks the training rows, if those are
    known, on which the model has `train_score`.
    """

    data: Dataset
    split: str
    rows: Array
    scores: Array
    trained: Array | None = None
    train_score: float = np.nan

    @cached_property
    def y(self) -> Array:
        return self.data.y[self.rows]

    @cached_property
    def decisions(self) -> Array:
        return self.data.target.decide(self.scores)

    @cached_property
    def score(self) -> float:
        return self.data.target.score(self.decisions, self.y)

    @cached_property
    def auc(self) -> float | None:
        return auc(self.scores, self.y)

    @cached_property
    def evidence(self) -> float:
        """How many independent rows these are worth, by the likeness of labels or errors."""
        groups, is_coded = row_groups(self.data), bool(self.data.classes)
        if groups.max() + 1 == len(groups):
            return len(self.y)
        errors = self.decisions != self.y if is_coded else self.decisions - self.y
        likeness = within(standardised(self.data.y, categorical=is_coded), groups)
        return len(self.y) / design_effect(groups[self.rows], errors, likeness)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """A 95% interval for the score: Wilson's, or for R² a bootstrap."""
        if self.data.classes:
            return wilson(self.score, self.evidence)
        size = RESAMPLES, max(2, round(self.evidence))
        draws = np.random.default_rng(0).integers(len(self.y), size=size)
        scores = [self.data.target.score(self.decisions[d], self.y[d]) for d in draws]
        return float(np.quantile(scores, 0.025)), float(np.quantile(scores, 0.975))

    @property
    def overfit(self) -> float:
        """How much better the training rows score than these, beyond luck. NaN if unknown."""
        luck = 2 * np.sqrt(max(0, self.score * (1 - self.score)) / self.evidence)
        return float(self.train_score - max(self.score, 0) - luck)

    @cached_property
    def guess(self) -> float:
        """The commonest class or the mean of the training rows, or else of these."""
        return self.data.target.guess(self.y if self.trained is None else self.data.y[self.trained])

    @cached_property
    def beats_guessing(self) -> bool:
        """Whether the answers tell more than any one answer for all rows, by more than luck."""
        is_sure = self.split == "train_score" or self.evidence > SURE_ROWS
        least = self.score - LEAST_LEAD if is_sure else self.interval[0]
        if least > self.data.target.chance(self.y):
            return True
        if not self.data.classes:
            return False
        # Accuracy hides what is known of a rare class, which the ranking of its rows shows.
        counts, repeats = np.bincount(self.y), np.sqrt(len(self.y) / self.evidence)
        if len(self.data.classes) == 2:
            return outranks(self.scores, self.y, 1) > ONE_RANKING * repeats
        rare = np.flatnonzero(counts < counts.max() / 2)[:10]
        return any(outranks(self.scores, self.y, c) > TEN_RANKINGS * repeats for c in rare)

    @cached_property
    def baselines(self) -> dict[str, Baseline]:
        """What the guess and, given columns, a linear model score on the same rows."""
        data, guesses = self.data, np.full(len(self.y), self.guess)
        found = {"guess": Baseline(data.target.score(guesses, self.y))}
        if data.features and len(data) >= (FEWEST_ROWS if self.trained is None else 2):
            found["linear"] = self._linear()
        return found

    def _linear(self) -> Baseline:
        """A linear model learns from the training rows or, with none known, is cross-validated."""
        data, trained = self.data, self.trained
        encode = _plain_inputs(data, np.flatnonzero(self.rows if trained is None else trained))
        width = encode(data.X[:1]).shape[1]
        most = max(2000, LINEAR_CELLS // width)

        def some(mask: Array) -> Array:
            return np.flatnonzero(mask)[sample(int(mask.sum()), most)]

        rows = some(self.rows)
        if trained is None:
            groups = np.unique(row_groups(data)[rows], return_inverse=True)[1]
            folds = deal(groups if groups.max() >= FOLDS else np.arange(len(rows)), FOLDS)
            parts = [(rows[folds != k], rows[folds == k]) for k in range(FOLDS)]
        else:
            parts = [(some(trained), rows)]
        fit = partial(linear_scores, classes=len(data.classes))
        scores = np.vstack([fit(encode(data.X[a]), data.y[a], encode(data.X[b])) for a, b in parts])
        y = data.y[np.concatenate([b for _, b in parts])]
        learnt = min(len(parts[0][0]), most_fitted(width))
        offered = len(parts[0][0]) * len(self.y) / len(rows) if trained is None else trained.sum()
        score = data.target.score(data.target.decide(scores), y)
        return Baseline(score, auc(scores, y), learnt if learnt < offered else 0)


def confusion(decisions: Array, y: Array, classes: int) -> Array:
    """Counts of rows, (true class, predicted class)."""
    return np.bincount(y * classes + decisions, minlength=classes**2).reshape(classes, classes)


def mean_recall(decisions: Array, y: Array) -> float:
    """Accuracy with each class counting alike. Rows whose `y` is -1 are left out."""
    return float(np.mean([np.mean(decisions[y == c] == c) for c in np.unique(y[y >= 0])]))


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of so many independent rows."""
    z2 = 1.96**2
    half = np.sqrt(z2 * share * (1 - share) / rows + z2**2 / 4 / rows**2)
    low, high = (share + z2 / 2 / rows + np.array([-half, half])) / (1 + z2 / rows)
    return float(min(low, share)), float(max(high, share))  # Rounding could leave the share out.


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


def _plain_inputs(data: Dataset, known: Array) -> Callable[[Array], Array]:
    """A linear model's inputs, learnt from the `known` rows: numbers, categories and gaps."""
    X = data.X[known[sample(len(known), max(2000, LINEAR_CELLS // 8 // len(data.features)))]]
    has_gaps, is_category = np.isnan(X).any(axis=0), categorical_mask(data.schema)
    if not (has_gaps | is_category).any():
        return np.nan_to_num
    terms: list[Term] = [("x", (c,)) for c in np.flatnonzero(~is_category).tolist()]
    terms += [("missing", (c,)) for c in np.flatnonzero(has_gaps).tolist()]
    for c in np.flatnonzero(is_category).tolist():
        counts = np.bincount(X[X[:, c] >= 0, c].astype(int), minlength=1)
        terms += [("one_hot", (c, code)) for code in np.argsort(-counts)[:MOST_ONE_HOT].tolist()]
    fill = np.where(is_category, UNSEEN, np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0))
    return Encoder(tuple(terms), np.zeros(len(fill)), np.ones(len(fill)), fill)
