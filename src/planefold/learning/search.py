"""Choosing the penalty, the width, the start and the epochs, from the training rows alone."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.learning.race import Race, restarts, solved
from planefold.learning.settings import PENALTIES, Settings
from planefold.learning.trainer import Trainer
from planefold.learning.trials import Trial, Validation, penalties

# The hidden layers that "auto" tries. A last layer of two or three can be drawn as it is.
LADDER = ((2,), (3,), (4, 2), (8, 3), (16, 16, 2), (32, 32))
# A network with room for most tables, on which the penalty is chosen.
ROOMY = (16, 8)
# The penalty's strengths, in the order tried, and one to try if the first is the best of them.
STRENGTHS, STRONGEST = (0.6, 0.25, 0.08, 0.02, 0.0), 1.3
# Past this many rows times weights, no more widths are tried.
SEARCH_WORK = 20_000_000_000
# With fewer rows than this, a network wider than ROOMY only overfits.
PLENTY_OF_ROWS = 500
# A trial whose loss is above this share of guessing's has learnt nothing.
UNLEARNT = 0.9

Report = Callable[[float], None]


def choose(data: Dataset, held_out: Array, settings: Settings, report: Report) -> Trainer:
    """A trainer at the best start, whose settings leave nothing open."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if settings.hidden != "auto" and (settings.epochs is not None or settings.perceptron):
            return _final(Trainer(data, held_out, settings), None, pool, report=report)[1]
        if settings.average is None:  # Whoever sets the steps wants to see them.
            steps = settings.epochs, settings.optimizer, settings.learning_rate
            settings = replace(settings, average=steps == (None, None, None))
        validation, tried = Validation(data, held_out, settings, pool), []
        for plan in _plans(validation, lambda share: report(0.7 * share)):
            chosen = penalties(plan.strength, data, np.flatnonzero(~held_out))
            first = Trainer(data, held_out, replace(settings, hidden=plan.hidden, **chosen))
            tried.append(_final(first, plan, pool, report=lambda share: report(0.7 + 0.3 * share)))
            # A network barely big enough can pass its trial by luck, and then fail.
            if plan.matched_by(tried[-1][0]) or len(tried) == 2:
                break
    return min(tried, key=lambda attempt: attempt[0])[1]


def _final(
    first: Trainer, plan: Trial | None, pool: ThreadPoolExecutor, report: Report
) -> tuple[float, Trainer]:
    """Race the starts on all the training rows. Gives the winner's loss, and it at epoch 0."""
    race, epochs = Race(first, restarts(first), pool), first.settings.epochs
    if epochs is None:
        for epochs in race.run(race.budget):
            report(epochs / race.budget)
            if race.train_loss <= solved(first) or (plan and _enough(race, epochs, plan)):
                break
    elif len(race.trainers) > 1:
        for reached in race.run(epochs):
            report(reached / epochs)
    best = first.restarted(race.leader.restart)
    best.settings = replace(best.settings, epochs=epochs, restarts=restarts(first))
    return race.train_loss, best


def _enough(race: Race, epoch: int, plan: Trial) -> bool:
    """Whether the trial's epochs are done. A slower start gets time to catch up."""
    overdue = epoch >= 3 * plan.epochs + race.patience
    return epoch >= plan.epochs and (plan.matched_by(race.train_loss) or overdue)


def _plans(validation: Validation, report: Report) -> Iterator[Trial]:
    """Trials of the networks that do about as well as any, smallest first."""
    widths = _widths(validation.settings)
    if not _chooses_penalty(validation):
        yield from _climb(validation, widths, report)
        return
    roomy = best = _choose_penalty(validation, ROOMY if len(widths) > 1 else widths[0])
    report(0.5)
    if len(widths) > 1:
        if _wants_room(roomy, len(validation.data)) and validation.work_done < SEARCH_WORK:
            widest = validation.trial(widths[-1], roomy.strength)
            best = roomy if _as_good(roomy, widest) else widest
        for number, hidden in enumerate(widths[:-1], 1):
            if validation.work_done > SEARCH_WORK or sum(hidden) > sum(best.hidden):
                break
            if _as_good(trial := validation.trial(hidden, roomy.strength), best):
                yield trial
            report(0.5 + 0.5 * number / len(widths))
    yield best


def _chooses_penalty(validation: Validation) -> bool:
    """Whether to search for a penalty. One or two numeric columns need only early stopping."""
    settings, schema = validation.settings, validation.data.schema
    given = any(getattr(settings, name) is not None for name in PENALTIES)
    spare = len(schema) > 2 or any(feature.categories for feature in schema)
    return validation.possible and spare and not given


def _choose_penalty(validation: Validation, hidden: tuple[int, ...]) -> Trial:
    """The best trial, found by weakening the penalty for as long as that clearly helps."""
    best = validation.trial(hidden, STRENGTHS[0])
    for strength in STRENGTHS[1:]:
        trial = validation.trial(hidden, strength)
        if trial.validation_loss < 0.99 * best.validation_loss - trial.noise:
            best = trial
        elif best.validation_loss < UNLEARNT:  # Otherwise the penalty may still hide everything.
            break
    if best.strength == STRENGTHS[0]:
        strongest = validation.trial(hidden, STRONGEST)
        best = strongest if strongest.validation_loss < best.validation_loss else best
    return best


def _wants_room(roomy: Trial, rows: int) -> bool:
    """Whether a wider network might do better: rows are plenty, and need little penalty."""
    return (
        rows >= PLENTY_OF_ROWS
        and not _nearly_perfect(roomy)
        and (roomy.strength or 0) < STRENGTHS[0]
    )


def _climb(
    validation: Validation, widths: list[tuple[int, ...]], report: Report
) -> Iterator[Trial]:
    """Try ever larger networks, with the penalties as given, until one is nearly perfect."""
    waiting: list[Trial] = []
    for number, hidden in enumerate(widths, 1):
        # A classifier that is slow to fit is straining, and draws jagged borders.
        short = bool(validation.data.classes) and number < len(widths)
        waiting.append(validation.trial(hidden, None, short=short))
        report(number / len(widths))
        if _nearly_perfect(waiting[-1]) or number == len(widths):
            best = min(waiting, key=lambda trial: trial.loss)
            yield from (trial for trial in waiting if _as_good(trial, best))
            waiting = []


def _as_good(trial: Trial, best: Trial) -> bool:
    return trial.loss <= (1.05 if best.strength is None else 1.02) * best.loss + trial.margin


def _nearly_perfect(trial: Trial) -> bool:
    return trial.loss <= 2 * trial.margin


def _widths(settings: Settings) -> list[tuple[int, ...]]:
    if settings.hidden != "auto":
        return [settings.hidden]
    if not isinstance(settings.activation, tuple):
        return list(LADDER)
    depth = len(settings.activation)
    if depth > max(map(len, LADDER)):
        raise PlanefoldError(f"Got {depth} activations. Give hidden too, with {depth} widths.")
    return [hidden for hidden in LADDER if len(hidden) == depth]
