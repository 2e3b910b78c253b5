"""Training several random starts side by side.

Losses here are shares of the loss of guessing, so that one threshold suits every table.
"""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from planefold import limits
from planefold.learning.trainer import CHUNK_WORK, Diverged, Trainer

# What one start may spend when no epochs are given: steps, and rows times weights.
MOST_STEPS, MOST_WORK = 30_000, 30_000_000_000
# What all the starts together may spend on one epoch.
EPOCH_WORK = 2_000_000_000
# How long a plateau is waited out.
PLATEAU_STEPS = 3000


class Race:
    """`leader` is the start with the lowest `train_loss`. Threads only share the work."""

    def __init__(self, first: Trainer, starts: int, pool: ThreadPoolExecutor) -> None:
        self.rows, self.baseline_loss, self._pool = first.count, first.baseline_loss, pool
        held = starts * (8 * first.size + self.rows)
        limits.check(held, limits.CELLS, "numbers to hold for so many restarts")
        self.trainers = [first.restarted(number) for number in range(starts)]
        self.leader, self.train_loss = first, 0.0
        self.steps_an_epoch = math.ceil(self.rows / first.settings.batch_size)
        self.patience = PLATEAU_STEPS / self.steps_an_epoch
        self.work = self.rows * first.row_work  # Of one start's epoch.
        by_work = MOST_WORK / self.work
        self.budget = max(1, int(min(MOST_STEPS / self.steps_an_epoch, by_work)))

    def run(self, epochs: int, in_step_with: "Race | None" = None) -> Iterator[int]:
        """Train up to `epochs`, pausing ever less often to yield the epoch reached.

        The pauses depend on the count of rows, unless they are `in_step_with` another race's.
        """
        epoch, chunk = 0, CHUNK_WORK / self.work
        least = 1 if self.leader.settings.perceptron else 50 / (in_step_with or self).steps_an_epoch
        while epoch < epochs:
            goal = min(epochs, epoch + math.ceil(max(least, epoch / 5)))
            pieces = math.ceil((goal - epoch) / chunk)
            for _ in range(pieces):
                self._advance((goal - epoch) / pieces)
            losses = [trainer.train_loss() / self.baseline_loss for trainer in self.trainers]
            self.leader, self.train_loss = self.trainers[int(np.argmin(losses))], min(losses)
            yield (epoch := goal)

    def _advance(self, epochs: float) -> None:
        def attempt(trainer: Trainer) -> Diverged | None:
            try:
                trainer.advance(epochs)
            except Diverged as failure:
                return failure
            return None

        alone = len(self.trainers) == 1 or epochs * self.work < CHUNK_WORK / 100
        failures = list((map if alone else self._pool.map)(attempt, self.trainers))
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
    if not settings.hidden or trainer.size >= 50_000:
        return 1
    wanted = 2 if trainer.size >= 100 else 16 if settings.fragile else 8
    return max(1, min(wanted, EPOCH_WORK // (trainer.count * trainer.row_work)))
