"""Choosing the width, the start and the number of epochs, from the training rows alone.

Losses here are shares of the loss of guessing, so that one threshold suits every table.
"""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import sample
from planefold.learning.settings import Settings, default_batch
from planefold.learning.split import hold_out
from planefold.learning.trainer import CHUNK_WORK, Diverged, Trainer, check_learnable

LADDER = ((2,), (3,), (4, 2), (8, 3), (16, 16, 2), (32, 32))
# What one start may spend when no epochs are given: steps, and rows times weights.
MOST_STEPS, MOST_WORK = 30_000, 30_000_000_000
# How long a plateau is waited out.
PLATEAU_STEPS = 3000
# Rehearsals use a sample of about this many rows, and fewer of a very wide table.
REHEARSED_ROWS, REHEARSED_CELLS = 40_000, 4_000_000

Report = Callable[[float], None]


@dataclass(frozen=True)
class Trial:
    """Where a network did best on validation rows: the epoch, and its two losses there."""

    hidden: tuple[int, ...]
    epochs: float
    validation: float
    fit: float
    luck: float  # A difference in loss that one validation row could make.

    @property
    def loss(self) -> float:
        """Validation rows that beat the rows trained on were merely easy."""
        return max(self.validation, self.fit)

    def matched_by(self, fit: float) -> bool:
        """Whether a training loss bears out this rehearsal."""
        return fit <= max(1.2 * self.fit, self.validation) + 2 * self.luck


class Race:
    """Several starts trained side by side. Threads only share out the work."""

    def __init__(self, first: Trainer, pool: ThreadPoolExecutor) -> None:
        self.rows, self.baseline_loss, self._pool = (
            int((~first.held_out).sum()),
            first.baseline_loss(),
            pool,
        )
        held = restarts(first) * (6 * first.size + self.rows)
        limits.check(held, limits.CELLS, "numbers to hold for so many restarts")
        self.trainers = [first.restarted(number) for number in range(restarts(first))]
        self.leader, self.fit = first, 0.0
        self.steps_an_epoch = math.ceil(self.rows / first.settings.batch_size)
        self.patience = PLATEAU_STEPS / self.steps_an_epoch
        by_work = MOST_WORK / (self.rows * (first.size + 300))
        self.budget = max(1, int(min(MOST_STEPS / self.steps_an_epoch, by_work)))

    def run(self, epochs: int) -> Iterator[int]:
        """Train up to `epochs`, pausing ever less often to yield the epoch reached."""
        epoch, stint = 0, CHUNK_WORK / (self.rows * (self.leader.size + 300))
        least = 1 if self.leader.settings.perceptron else 50 / self.steps_an_epoch
        while epoch < epochs:
            goal = min(epochs, epoch + math.ceil(max(least, epoch / 5)))
            pieces = math.ceil((goal - epoch) / stint)
            for _ in range(pieces):
                self._advance((goal - epoch) / pieces)
            fits = [trainer.train_loss() / self.baseline_loss for trainer in self.trainers]
            self.leader, self.fit = self.trainers[int(np.argmin(fits))], min(fits)
            yield (epoch := goal)

    def _advance(self, epochs: float) -> None:
        def attempt(trainer: Trainer) -> Diverged | None:
            try:
                trainer.advance(epochs)
            except Diverged as failure:
                return failure
            return None

        brief = epochs * self.rows * (self.leader.size + 300) < CHUNK_WORK / 100
        failures = list((map if brief else self._pool.map)(attempt, self.trainers))
        if failures[0] and all(failures):
            raise failures[0]
        self.trainers = [t for t, failed in zip(self.trainers, failures, strict=True) if not failed]


def solved(trainer: Trainer) -> float:
    """The loss below which training would only sharpen edges and saturate neurons."""
    if trainer.settings.perceptron:
        return 0
    if not trainer.data.classes:
        return 0.0005
    return 0.02 if trainer.settings.loss == "cross_entropy" else 0.002


def restarts(trainer: Trainer) -> int:
    """How many starts to try. The smaller the network, the more often one gets stuck."""
    settings = trainer.settings
    if settings.restarts:
        return int(settings.restarts)
    if not settings.hidden or trainer.size * len(trainer.data) > 1e9:
        return 1
    return 2 if trainer.size >= 100 else 16 if settings.fragile else 8


def choose(data: Dataset, held_out: Array, settings: Settings, report: Report) -> Trainer:
    """A trainer at the best start, whose settings leave nothing open."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        if settings.hidden != "auto" and (settings.epochs is not None or settings.perceptron):
            return _final(Trainer(data, held_out, settings), None, pool, report)[1]
        tried = []
        for plan in _plans(data, held_out, settings, pool, lambda share: report(0.7 * share)):
            first = Trainer(data, held_out, replace(settings, hidden=plan.hidden))
            tried.append(_final(first, plan, pool, lambda share: report(0.7 + 0.3 * share)))
            # A network barely big enough can pass its rehearsal by luck, and then fail.
            if plan.matched_by(tried[-1][0]) or len(tried) == 2:
                break
    return min(tried, key=lambda attempt: attempt[0])[1]


def _final(
    first: Trainer, plan: Trial | None, pool: ThreadPoolExecutor, report: Report
) -> tuple[float, Trainer]:
    """Race the starts on all the training rows. Gives the winner's loss, and it at epoch 0."""
    race, epochs = Race(first, pool), first.settings.epochs
    if epochs is None:
        for epochs in race.run(race.budget):
            report(epochs / race.budget)
            if race.fit <= solved(first) or (plan and _enough(race, epochs, plan)):
                break
    elif len(race.trainers) > 1:
        for reached in race.run(epochs):
            report(reached / epochs)
    best = first.restarted(race.leader.restart)
    best.settings = replace(best.settings, epochs=epochs, restarts=restarts(first))
    return race.fit, best


def _enough(race: Race, epoch: int, plan: Trial) -> bool:
    """Whether the rehearsal's epochs are done. A slower start gets time to catch up."""
    overdue = epoch >= 3 * plan.epochs + race.patience
    return epoch >= plan.epochs and (plan.matched_by(race.fit) or overdue)


def _plans(
    data: Dataset, held_out: Array, settings: Settings, pool: ThreadPoolExecutor, report: Report
) -> Iterator[Trial]:
    """Rehearsals of the networks that do about as well as any, smallest first."""
    rows = np.flatnonzero(~held_out)
    check_learnable(data, rows)
    batch = settings.batch_size or default_batch(len(rows))
    most = min(REHEARSED_ROWS, max(2000, REHEARSED_CELLS // len(data.features)))
    rows = rows[sample(len(rows), most)]
    part = replace(data.subset(rows), held_out=None)
    validation = hold_out(part, 0.25, settings.seed)
    rungs, done, offered = _rungs(settings), [], 0
    for hidden in rungs:
        first = Trainer(part, validation, replace(settings, hidden=hidden, batch_size=batch))
        # A classifier that is slow to fit is straining, and draws jagged borders.
        done.append(_rehearse(Race(first, pool), bool(data.classes) and hidden != rungs[-1]))
        report(len(done) / len(rungs))
        close = (0.01 if data.classes else 0.003) + 2 * done[-1].luck
        if done[-1].loss <= 2 * close or hidden == rungs[-1]:
            best = min(rehearsal.loss for rehearsal in done[offered:])
            yield from (r for r in done[offered:] if r.loss <= 1.05 * best + close)
            offered = len(done)


def _rungs(settings: Settings) -> list[tuple[int, ...]]:
    if settings.hidden != "auto":
        return [settings.hidden]
    if not isinstance(settings.activation, tuple):
        return list(LADDER)
    depth = len(settings.activation)
    if depth > max(map(len, LADDER)):
        raise PlanefoldError(f"Got {depth} activations. Give hidden too, with {depth} widths.")
    return [hidden for hidden in LADDER if len(hidden) == depth]


def _rehearse(race: Race, brisk: bool) -> Trial:
    first = race.leader
    settings, validation = first.settings, first.held_out
    judged = first.rows(np.flatnonzero(validation if validation.any() else ~validation))
    luck = 1 / validation.sum() if first.data.classes and validation.any() else 0
    best = Trial(settings.hidden, 1, math.inf, math.inf, luck)
    budget = math.ceil(race.budget / 4) if brisk and settings.optimizer == "adam" else race.budget
    for epoch in race.run(min(budget, settings.epochs or budget)):
        loss, clean = race.leader.loss(judged) / race.baseline_loss, race.fit <= solved(first)
        # Later must be clearly better, unless the training rows are solved at no cost.
        if loss < (best.validation if clean else 0.99 * best.validation - luck):
            best = Trial(settings.hidden, epoch, loss, race.fit, luck)
        if clean or epoch > 2 * best.epochs + race.patience:
            break
    return best
