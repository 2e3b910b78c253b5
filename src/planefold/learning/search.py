"""Choosing the width, the start and the number of epochs, from the training rows alone."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import sample
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import STINT, Diverged, Trainer

LADDER = ((2,), (3,), (4, 2), (8, 3), (16, 16, 2), (32, 32))
# Losses here are shares of the loss of guessing. Past these, training only sharpens and saturates.
SOLVED = {"classification": 0.02, "regression": 0.0005}
# A smaller network may lose this much more than the best, and a twentieth again.
CLOSE = {"classification": 0.04, "regression": 0.003}
# What one start may spend when no epochs are given: steps, and rows times weights.
MOST_STEPS, MOST_WORK = 30_000, 30_000_000_000
# Rehearsals use a sample of about this many rows, and fewer of a very wide table.
REHEARSED_ROWS, REHEARSED_CELLS = 40_000, 4_000_000

Report = Callable[[float], None]


@dataclass(frozen=True)
class Rehearsal:
    """Where a network did best on validation rows: the epoch, and its losses there and on the rest."""

    settings: Settings
    epochs: float
    validation: float
    fit: float


class Race:
    """Several starts trained side by side. Threads only share out the work."""

    def __init__(self, first: Trainer, pool: ThreadPoolExecutor) -> None:
        self.trainers = [first.restarted(number) for number in range(restarts(first))]
        self.rows, self.guess, self._pool = int((~first.held_out).sum()), first.guess(), pool
        self.steps_an_epoch = math.ceil(self.rows / first.settings.batch_size)
        by_work = MOST_WORK / (self.rows * (first.size + 300))
        self.budget = max(1, int(min(MOST_STEPS / self.steps_an_epoch, by_work)))

    @property
    def leader(self) -> Trainer:
        return min(self.trainers, key=lambda trainer: trainer.fit)

    def run(self, epochs: int) -> Iterator[int]:
        """Train up to `epochs`, pausing ever less often to yield the epoch reached."""
        epoch, stint = 0, STINT / (self.rows * (self.leader.size + 300))
        least = 1 if self.leader.settings.perceptron else 50 / self.steps_an_epoch
        while epoch < epochs:
            goal = min(epochs, epoch + math.ceil(max(least, epoch / 5)))
            pieces = math.ceil((goal - epoch) / stint)
            for _ in range(pieces):
                self._advance((goal - epoch) / pieces)
            yield (epoch := goal)

    def _advance(self, epochs: float) -> None:
        def attempt(trainer: Trainer) -> Diverged | None:
            try:
                trainer.advance(epochs)
            except Diverged as failure:
                return failure
            return None

        brief = epochs * self.rows * (self.leader.size + 300) < STINT / 100
        failures = list((map if brief else self._pool.map)(attempt, self.trainers))
        if failures[0] and all(failures):
            raise failures[0]
        self.trainers = [t for t, failed in zip(self.trainers, failures, strict=True) if not failed]


def restarts(trainer: Trainer) -> int:
    """How many starts to try. The smaller the network, the more often one gets stuck."""
    settings = trainer.settings
    if settings.restarts:
        return int(settings.restarts)
    if not settings.hidden or trainer.size * len(trainer.data) > 1e9:
        return 1
    return 16 if settings.narrow else 6 if trainer.size < 100 else 2


def choose(data: Dataset, held_out: Array, settings: Settings, report: Report) -> Trainer:
    """A trainer at the best start, whose settings leave nothing open."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        plan = None
        if settings.hidden == "auto" or (settings.epochs is None and not settings.perceptron):
            plan = _climb(data, held_out, settings, pool, lambda share: report(0.6 * share))
            settings = plan.settings
        first = Trainer(data, held_out, settings)
        epochs, best = settings.epochs, first
        if epochs is None or restarts(first) > 1:
            race = Race(first, pool)
            last = epochs if epochs is not None else race.budget
            for reached in race.run(last):
                report(0.6 + 0.4 * reached / last)
                if settings.epochs is None:
                    epochs = reached
                    if _finished(race, reached, plan):
                        break
            best = first.restarted(race.leader.restart)
    best.settings = replace(best.settings, epochs=epochs, restarts=restarts(first))
    return best


def _finished(race: Race, epoch: int, plan: Rehearsal | None) -> bool:
    fit = race.leader.fit / race.guess
    if plan is None:
        return fit == 0
    if fit <= SOLVED[race.leader.data.task]:
        return True
    # A start that is slower than the rehearsal's gets time to catch up.
    return epoch >= plan.epochs and (fit <= 1.2 * plan.fit or epoch >= 4 * plan.epochs)


def _climb(
    data: Dataset, held_out: Array, settings: Settings, pool: ThreadPoolExecutor, report: Report
) -> Rehearsal:
    """The rehearsal of the smallest network that does about as well as any."""
    rows = np.flatnonzero(~held_out)
    most = min(REHEARSED_ROWS, max(2000, REHEARSED_CELLS // len(data.features)))
    rows = rows[sample(len(rows), most)]
    part = replace(data, X=data.X[rows], y=data.y[rows], row_numbers=data.row_numbers[rows])
    validation = hold_out(part, 0.25, settings.seed)
    rungs, close, done = _rungs(settings), CLOSE[data.task], []
    for hidden in rungs:
        done.append(_rehearse(part, validation, replace(settings, hidden=hidden), pool))
        report(len(done) / len(rungs))
        if done[-1].validation <= 2 * close:
            break
    best = min(rehearsal.validation for rehearsal in done)
    return next(r for r in done if r.validation <= 1.05 * best + close)


def _rungs(settings: Settings) -> list[tuple[int, ...]]:
    if settings.hidden != "auto":
        return [settings.hidden]
    if not isinstance(settings.activation, tuple):
        return list(LADDER)
    depth = len(settings.activation)
    if depth > max(map(len, LADDER)):
        raise PlanefoldError(f"Got {depth} activations. Give hidden too, with {depth} widths.")
    return [hidden for hidden in LADDER if len(hidden) == depth]


def _rehearse(
    data: Dataset, validation: Array, settings: Settings, pool: ThreadPoolExecutor
) -> Rehearsal:
    first = Trainer(data, validation, settings)
    race = Race(first, pool)
    judged = first.rows(np.flatnonzero(validation if validation.any() else ~validation))
    best = Rehearsal(settings, 1, math.inf, math.inf)
    for epoch in race.run(min(race.budget, settings.epochs or race.budget)):
        leader = race.leader
        now = Rehearsal(settings, epoch, leader.judge(judged) / race.guess, leader.fit / race.guess)
        if now.validation < 0.99 * best.validation:
            best = now
        if now.fit <= SOLVED[data.task]:
            break
        if epoch > 2 * best.epochs + 3000 / race.steps_an_epoch:
            break
    return best
