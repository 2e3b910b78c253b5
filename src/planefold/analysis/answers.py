"""What is said of each row: by the model or, if it answers nothing, by its best linear probe."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.layers import best_layer
from planefold.arrays import Array
from planefold.network.activations import softmax
from planefold.run.run import Run


@final
@dataclass(frozen=True, eq=False)
class RowAnswers:
    """`scores`, (rows of the data, outputs), are NaN for a row that has no answer.

    `scored` marks the rows whose answers are fair to count, and `split` says which those are, as
    in `Run.splits`. `layer` names the layer that a probe read, if the answers are a probe's.
    """

    run: Run
    scores: Array
    scored: Array
    split: str = ""
    layer: str = ""

    @staticmethod
    def of(run: Run) -> "RowAnswers | None":
        if not (data := run.data):
            return None
        if on := run.evaluation:
            return RowAnswers(run, run.scores, on.rows, on.split)
        if run.answers:
            return RowAnswers(run, run.scores, np.zeros(len(data), bool))
        if not data.target or not run.spaces:
            return None
        space = run.spaces[best_layer(run)]
        if not space.folds.are_enough:
            return None
        scores = np.full((len(data), run.target.outputs), np.nan)
        scores[space.rows] = space.probe.scores
        scored = np.isin(np.arange(len(data)), space.rows[space.folds.scored])
        return RowAnswers(run, scores, scored, "probe", space.name)

    @property
    def who(self) -> str:
        return "the probe" if self.layer else f"the {self.run.model.noun}"

    @property
    def graded(self) -> bool:
        """Whether the scores of classes say how sure an answer is."""
        return bool(self.run.classes) and (bool(self.layer) or self.run.model.graded)

    @property
    def are_logits(self) -> bool:
        return self.graded and (bool(self.layer) or self.run.model.gives_probabilities)

    @cached_property
    def decisions(self) -> Array:
        return np.where(np.isnan(self.scores[:, 0]), np.nan, self.run.target.decide(self.scores))

    @cached_property
    def leads(self) -> Array:
        """Of two classes, how far the second's score leads the first's, before any threshold."""
        return self.scores[:, 1] - self.scores[:, 0] + (0 if self.layer else self.run.model.cut)

    @cached_property
    def confidence(self) -> Array:
        """The probability of each row's answer, or its score where there are no probabilities."""
        return (softmax(self.scores) if self.are_logits else self.scores).max(axis=1)

    @cached_property
    def strength(self) -> Array:
        """What rows are ranked by: how sure the answer is or, for values, how far off."""
        if not self.run.classes:
            assert self.run.data
            return np.abs(self.decisions - self.run.data.y)
        if not self.are_logits:
            return self.confidence
        # The odds on the answer, which do not round to 1 as its probability does.
        ordered = np.sort(self.scores)
        return ordered[:, -1] - np.logaddexp.reduce(ordered[:, :-1], axis=1)

    @cached_property
    def mistakes(self) -> Array:
        """The positions of the scored rows that are wrong, the surest or furthest off first."""
        assert self.run.data
        rows = np.flatnonzero(self.scored & (self.decisions != self.run.data.y))
        return rows[np.argsort(-self.strength[rows], kind="stable")]
