"""Simple readers of a layer's values. Each answers for a row without its group's labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.neighbours import nearest
from planefold.geometry.folds import Folds
from planefold.geometry.linear import Calibration, cross_fit, log_shares
from planefold.geometry.planes import leading_directions, unit_norm
from planefold.network.activations import softmax

# Neighbours are scored on a sample of this many rows.
ASKED_ROWS = 1000
# A gain in log-likelihood over guessing that noise reaches about once in a hundred times.
EVIDENCE = 6
# A score lies within this many standard errors of the truth 95 times in 100.
CONFIDENCE = 1.96


@final
@dataclass(frozen=True, eq=False)
class Probe:
    """Each row's logits, (rows, classes), or prediction, (rows, 1), from the other folds' model."""

    scores: Array
    folds: Folds

    @cached_property
    def decisions(self) -> Array:
        return self.folds.target.decide(self.scores)

    @cached_property
    def probabilities(self) -> Array:
        return softmax(self.scores)

    @cached_property
    def score(self) -> float:
        """Accuracy or R². Guessing is a linear model too, so none scores less."""
        return max(self.folds.guess, self.folds.score(self.decisions))

    @cached_property
    def interval(self) -> tuple[float, float]:
        """Where the score would lie on many more rows, 95 times in 100."""
        margin = CONFIDENCE * self.folds.error(self.decisions)
        return max(0.0, self.score - margin), min(1.0, self.score + margin)

    def beats(self, rival: "Probe") -> bool:
        """Whether it scores more than a probe of the same rows, by more than luck."""
        lead = self.score - rival.score
        luck = CONFIDENCE * self.folds.error(self.decisions, rival.decisions)
        return self.folds.are_enough and lead > luck

    @cached_property
    def beats_chance(self) -> bool:
        """Whether it reads more than luck would. Unlike accuracy, this notices a rare class."""
        folds = self.folds
        if not folds.are_enough:
            return False
        rows, gain = np.flatnonzero(folds.scored), self.score / 2
        if folds.target.classes:
            y = folds.y[rows]
            own = self.probabilities[rows, y]
            gain = np.mean(np.log(own + 1e-9) - log_shares(np.bincount(y))[y])
        return bool(gain * len(np.unique(folds.groups[rows])) > EVIDENCE)


def linear_probe(components: Array, folds: Folds, usual: Array) -> Probe:
    """Cross-fit a linear model. All rows are scored, but only those marked `usual` are fitted."""
    classes = len(folds.target.classes)
    models = cross_fit(components[usual], folds.y[usual], folds.fitted[:, usual], classes=classes)
    scores = models.scores(components, folds.fold)
    if classes:
        judged = usual & folds.scored if folds.are_enough else usual
        scores = Calibration.of(scores[judged], folds.y[judged])(scores)
    return Probe(scores, folds)


def probe_plane(scores: Array, points: Array, classes: list[int]) -> Array:
    """Places, (rows, 2), by a probe's scores for two or three `classes`, or by its prediction.

    Each class lies its own way from zero, where their scores tie. A lone difference in scores runs
    across, and the main direction that remains in the rows' `points` runs up.
    """
    if len(classes) == 3:
        angles = np.radians([210, 330, 90])
        return scores[:, classes] @ np.column_stack([np.cos(angles), np.sin(angles)])
    middle = np.quantile(scores, [0.01, 0.99]).mean()
    across = scores[:, classes] @ [-1, 1] if classes else scores[:, 0] - middle
    along = unit_norm(across - across.mean())[:, None].astype(points.dtype)
    rest = points - points.mean(axis=0)
    rest = np.pad(rest - along @ (along.T @ rest), ((0, 0), (0, 1)))
    return np.column_stack([across, rest @ leading_directions(rest)[:, 0]])


def neighbour_score(points: Array, folds: Folds) -> float:
    """The score of asking each row's ten neighbours, which no bend in the data defeats."""
    if not folds.are_enough:
        return 0.0
    asked = np.flatnonzero(folds.scored)[sample(folds.scored.sum(), ASKED_ROWS)]
    found = nearest(points - np.median(points, axis=0), asked=asked, groups=folds.groups)[0]
    if folds.target.classes:
        votes = np.sum(folds.y[found, None] == np.arange(len(folds.target.classes)), axis=1)
        return folds.score(votes.argmax(axis=1), asked)
    tame = np.where(folds.usual, folds.y, np.median(folds.y))
    return folds.score(tame[found].mean(axis=1), asked)
