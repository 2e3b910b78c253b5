"""Noticing that a model does worse on the data than it should, and finding why by trying."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from planefold.analysis.health import health_of
from planefold.analysis.origins import has_stalled
from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import standardiser
from planefold.importers.answers import RERUN_ROWS, Answers, usual_scalings
from planefold.importers.outputs import Outputs
from planefold.network.features import categorical_mask
from planefold.run.run import Run
from planefold.run.scores import confusion, outranks

# Standard errors by which the best of many tries must lead, not to be luck.
CLEAR_LEAD = 3
# Shares of a guess's mistakes. A model that mends the first is not called chance, even on rows too
# few to rule out luck. A repair must mend the second, since it is the best of many.
SOME_SKILL, REPAIRED = 1 / 10, 1 / 3
# With fewer rows than this for each class, some order of the classes would do well by luck.
LEAST_ROWS_A_CLASS = 10
# A simpler repair is preferred unless it scores this much less.
NEARLY_AS_GOOD = 0.02


class Repair(NamedTuple):
    """The model's `score` when it is run `how`, and `advice` on the options that do that."""

    score: float
    how: str
    advice: str


def chance_note(run: Run, data: Dataset, answers: Answers) -> str:
    """A warning, if the model only guesses at the labels, or its classes are out of order."""
    if not np.ptp(data.y):  # With one label for all rows, chance has no meaning.
        return ""
    reached, chance = data.target.score(run.decisions, data.y), data.target.chance(data.y)
    luck = 2 * np.sqrt(chance * (1 - chance) / len(data))
    if reached > chance + min(luck, SOME_SKILL * (1 - chance)):
        return _order_note(run.decisions, data)
    if data.classes:
        fact = f"it gets {reached:.0%} of the rows right, and a constant guess gets {chance:.0%}"
    else:
        fact = f"its R² is {reached:.3g}, and always guessing the mean gives 0"
    cause = _cause(run, data, answers)
    return cause and f"The model does no better than chance on this data: {fact}. {cause}"


def _order_note(decisions: Array, data: Dataset) -> str:
    """Names another order of the classes, if it clearly helps and no class loses by it."""
    count = len(data.classes)
    if count < 3:  # Of two classes, the other order is worse than chance.
        return ""
    best, truths = _best_order(decisions, data.y, count)
    counts = confusion(decisions, data.y, count)
    moved = np.flatnonzero(truths != np.arange(count))
    gained, lost = counts[truths[moved], moved], counts[truths[moved], truths[moved]]
    is_clear = gained.sum() - lost.sum() > CLEAR_LEAD * np.sqrt(gained.sum() + lost.sum())
    if not is_clear or (gained < lost).any():
        return ""
    return (
        f"The model gets {np.mean(decisions == data.y):.0%} of the rows right, but would get "
        f"{best:.0%} with its classes in another order.\nIf that is their true order, give it as "
        f"classes= (--classes): {listed((data.classes[truth] for truth in truths), count)}."
    )


def _cause(run: Run, data: Dataset, answers: Answers) -> str:
    """Why a model scores no better than a guess, or "" if it is sound all the same."""
    chance, repairs = data.target.chance(data.y), list(_repairs(run, data, answers))
    good = max((repair.score for repair in repairs), default=chance) - NEARLY_AS_GOOD
    repair = next((repair for repair in repairs if repair.score >= good), Repair(chance, "", ""))
    # A model whose loss never moved has learnt nothing, so a repair could help only by luck.
    if repair.score > chance + REPAIRED * (1 - chance) and not has_stalled(run.history):
        shown = f"{repair.score:.0%}" if data.classes else f"an R² of {repair.score:.2f}"
        return f"It reaches {shown} {repair.how}.\n{repair.advice}".strip()
    if len(data.classes) == 2 and outranks(run.scores, data.y, 1) > CLEAR_LEAD:
        if data.counts.min() < data.counts.max() / 2:
            return ""  # A rare class may be ranked well, and yet seldom win.
        return (
            "Yet it ranks the rows better than luck would.\nTry another threshold= (--threshold)."
        )
    if (run.history or _is_constant(run, answers.outputs)) and health_of(run).findings:
        return str(health_of(run).findings[0])
    if answers.outputs.rerun:
        return "Rescaling does not help. Check its training, and the columns' order and units."
    return "Check that it is trained, and that its inputs are prepared as they were then."


def _is_constant(run: Run, outputs: Outputs) -> bool:
    """Whether all rows get the same scores, and not because probabilities round to 0 and 1."""
    assert outputs.values is not None
    is_saturated = outputs.form == "probabilities" and np.isin(outputs.values, (0, 1)).any()
    return not is_saturated and not np.ptp(run.scores, axis=0).any()


def _repairs(run: Run, data: Dataset, answers: Answers) -> Iterator[Repair]:
    """Every repair that may help, the simplest first."""
    rows, outputs, target = sample(len(data), RERUN_ROWS), answers.outputs, data.target
    y, classes, guesses = data.y[rows], data.classes, [(run.decisions[rows], "", "")]
    if outputs.rerun:
        for X, how, advice in _rescalings(data.subset(rows), outputs):
            try:
                guess = target.decide(answers.scores(outputs.rerun(X)))
            except PlanefoldError:  # An estimator may refuse numbers that it has never seen.
                continue
            guesses.append((guess, f", and {how}", advice))
            yield Repair(target.score(guess, y), how, advice)
    for guess, also, advice in guesses:
        if not classes:
            (guess_mean, guess_spread), (mean, spread) = standardiser(guess), standardiser(y)
            score = target.score((guess - guess_mean) / guess_spread * spread + mean, y)
            how = "with its output rescaled, as if it was trained on a scaled target"
            yield Repair(score, how + also, advice)
        elif len(y) >= LEAST_ROWS_A_CLASS * len(classes):
            score, truths = _best_order(guess, y, len(classes))
            order = listed((classes[truth] for truth in truths), len(classes))
            how = f"with its classes in the order {order}"
            yield Repair(score, how + also, f"Give that order as classes= (--classes). {advice}")


def _rescalings(data: Dataset, outputs: Outputs) -> Iterator[tuple[Array, str, str]]:
    """Other ways in which the model may want its features, each with a Repair's words."""
    X = np.where(np.isnan(data.X), np.ma.masked_invalid(data.X).mean(axis=0).filled(0), data.X)
    is_category, option = categorical_mask(data.schema), "preprocess= (--means, --scales)"
    if outputs.prepare and not is_category.any():
        at_zero, at_one = outputs.prepare(np.outer([0, 1], np.ones(X.shape[1])))
        if at_zero.shape == X.shape[1:] and (at_one != at_zero).all():
            how = "without the scaling that was given, so the data may be scaled already"
            yield (X - at_zero) / (at_one - at_zero), how, f"Leave out {option}."
    for name, scaled in usual_scalings(X).items():
        how = f"on {name}, which it was probably trained on"
        yield np.where(is_category, data.X, scaled), how, f"Give that scaling as {option}."


def _best_order(decisions: Array, y: Array, classes: int) -> tuple[float, Array]:
    """The best accuracy under any order of the outputs, and the class that each then stands for."""
    from scipy.optimize import linear_sum_assignment

    agreements = confusion(decisions, y, classes).T
    outputs, truths = linear_sum_assignment(agreements, maximize=True)
    return agreements[outputs, truths].sum() / len(y), truths
