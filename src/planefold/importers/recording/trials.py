"""Judging a model's outputs against a few rows' labels, to choose among ways to run or read it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import final

import numpy as np
from scipy.special import softmax

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.importers.answers import read_outputs
from planefold.importers.chance import CLEAR_LEAD
from planefold.importers.outputs import Asked, Outputs, form_of

# An untrained model can get many rows right by luck. It seldom also gives them probabilities that
# take this share off a guess's loss, and finds the classes of this share of the rows.
LEAST_SKILL, LEAST_COVERED = 0.1, 0.8
# A squared error counts as at most this many variances, so that one row cannot decide a trial.
LARGEST_MISS = 4
# Training stops raising a logit about here, where its probability rounds to 1. Inputs that give
# larger leads are too large.
LARGEST_LEAD = 20


@final
@dataclass(frozen=True, eq=False)
class Performance:
    """`misses`, (rows,), is 1 for a wrong class, or a squared error in variances.

    `merit` ranks results that miss about as much. It is R², or else the true class's mean lead in
    standard deviations, which mere confidence does not raise. `skill` is the share of a guess's
    squared error that is saved. `is_trained` tells that it beats guessing, and not by luck.
    """

    misses: Array
    merit: float = -np.inf
    skill: float = 0.0
    is_trained: bool = False
    score: str = "no score"  # As in "93% right".

    def beats(self, other: "Performance") -> bool:
        """Whether it clearly misses less, on the rows that both have."""
        shared = min(len(self.misses), len(other.misses))
        return _is_clear(other.misses[:shared] - self.misses[:shared])


@final
@dataclass(frozen=True)
class Judge:
    """Reads outputs as the recording will: by what the model `stated` and the user `asked`."""

    stated: Outputs
    asked: Asked

    def __call__(self, values: Array, data: Dataset) -> Performance:
        """How well `values`, (rows, width), answer the labels of `data`."""
        misses = np.full(len(data), 1.0 if data.classes else LARGEST_MISS)
        if not values.size or not np.isfinite(values).all():
            return Performance(misses)
        outputs = replace(self.stated, width=values.shape[1], values=values, form=form_of(values))
        try:
            answers = read_outputs(outputs, data, self.asked)
        except PlanefoldError:  # These outputs are not what the user describes.
            return Performance(misses)
        if not answers.answers or not answers.data:
            return Performance(misses)
        known, y = np.isin(data.row_numbers, answers.data.row_numbers), answers.data.y
        target, scores = answers.data.target, answers.scores(values[known])
        decisions = target.decide(scores)
        if target.classes:
            truths = np.eye(len(target.classes))[y]
            loss = np.mean((softmax(scores, axis=1) - truths) ** 2)
            skill = 1 - loss / max(truths.var(axis=0).mean(), 1e-12)
            misses[known], guessed = decisions != y, y != target.guess(y)
            leads = scores[truths == 1] - np.where(truths, -np.inf, scores).max(axis=1)
            excess = np.log(max(1, leads.mean() / LARGEST_LEAD))
            merit = leads.mean() / (leads.std() or 1) - excess
            covers = np.isin(y, y[decisions == y]).mean() >= LEAST_COVERED
        else:
            errors = np.stack([decisions - y, target.guess(y) - y]) ** 2 / (y.var() or 1)
            misses[known], guessed = errors.clip(max=LARGEST_MISS)
            skill = merit = target.score(decisions, y)
            covers = True
        is_trained = covers and skill >= LEAST_SKILL and _is_clear(guessed - misses[known])
        return Performance(
            misses, merit, skill, is_trained, target.say_score(target.score(decisions, y))
        )


def _is_clear(gains: Array) -> bool:
    """A sign test: whether more rows gain than lose, and not by luck."""
    return bool(np.sign(gains).sum() > CLEAR_LEAD * np.sqrt(np.count_nonzero(gains)))


def named_output(wanted: str | int, names: list[str]) -> str:
    """The output that `output=` gives by its name, or by its position from 1."""
    by_position = {str(place): name for place, name in enumerate(names, 1)}
    if (name := str(wanted) if str(wanted) in names else by_position.get(str(wanted))) is None:
        raise PlanefoldError(
            f"The model has no output {wanted!r}. In output= (--output), give a position from 1 "
            f"to {len(names)}, or choose from: {listed(names, 30)}."
        )
    return name


def answering_output(outputs: Mapping[str, Array], data: Dataset, judge: Judge) -> tuple[str, str]:
    """Of several outputs for the rows of `data`, the one that answers the label, and a note."""
    widths = {name: x.shape[1] for name, x in outputs.items() if 0 < x.shape[1] <= limits.CLASSES}
    name, reason = next(iter(outputs)), "it is the first"
    if not data.label and widths:
        name, reason = min(widths, key=widths.__getitem__), "it is the narrowest"
    elif widths:
        results = {name: judge(outputs[name], data) for name in widths}
        count = len(judge.asked.classes or data.classes)
        fitting = [
            n for n, width in widths.items() if width == count or (width == 1 and count <= 2)
        ]
        rivals = [n for n in widths if results[n].is_trained] or fitting
        best = min(rivals, key=lambda n: results[n].misses.sum(), default=name)
        # Logits and their probabilities are one answer.
        level = [n for n in rivals if not results[best].beats(results[n])]
        if any(not np.allclose(results[n].misses, results[best].misses) for n in level):
            raise PlanefoldError(
                f"The model has several outputs that may answer {data.label}, and none is clearly "
                f"best: {listed(f'{n!r} gets {results[n].score}' for n in level)}. "
                "Choose one with output= (--output)."
            )
        name, reason = best, f"it answers {data.label} best" if rivals else reason
    return name, (
        f"Of the model's outputs ({listed(outputs)}), {name!r} is read, as {reason}.\n"
        "Choose another with output= (--output)."
    )
