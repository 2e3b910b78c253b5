"""Trying a network on some of the training rows, and validating it on the rest."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.copies import FEWEST_ROWS
from planefold.data.dataset import Dataset
from planefold.learning.layout import FlatRows
from planefold.learning.race import PLATEAU_STEPS, Race, restarts, solved
from planefold.learning.settings import Settings, default_batch
from planefold.learning.split import folds, training_rows
from planefold.learning.trainer import Trainer

# Trials use a sample of about this many rows, and fewer of a very wide table.
TRIAL_ROWS, TRIAL_CELLS = 40_000, 4_000_000
# The rows are dealt into folds, and as many take a turn as give about so many validation rows.
FOLDS, VALIDATION_ROWS = 4, 600


class Stopping(NamedTuple):
    """How long a trial goes on."""

    work: float  # At most, in rows times weights, over all its folds and starts.
    steps: float  # At most.
    patience: int  # The steps that it waits for a gain.
    gain: float  # The least fall that counts, as a share of the loss...
    least_gain: float  # ...and on top of that, as a share of the loss of guessing.


# A shape in a plane can lie behind a long plateau. A penalised table settles soon, and smoothly.
PLAIN = Stopping(work=math.inf, steps=math.inf, patience=PLATEAU_STEPS, gain=0.01, least_gain=0)
PENALISED = Stopping(work=4e9, steps=10_000, patience=800, gain=0.003, least_gain=0.0003)


@dataclass(frozen=True)
class Trial:
    """Where a network did best on validation rows: the epoch, and its two losses there.

    The losses are shares of the loss of guessing. For `strength`, see `penalties`.
    """

    hidden: tuple[int, ...]
    strength: float | None
    epochs: float = 1
    validation_loss: float = math.inf
    train_loss: float = math.inf
    noise: float = 0  # A difference in loss that one validation row could make.
    margin: float = 0  # A difference that is too small to matter.

    @property
    def loss(self) -> float:
        """The larger of the two losses: validation rows that do better were merely easy."""
        return max(self.validation_loss, self.train_loss)

    def matched_by(self, train_loss: float) -> bool:
        """Whether a training loss bears out this trial."""
        return train_loss <= max(1.2 * self.train_loss, self.validation_loss) + 2 * self.noise


def penalties(strength: float | None, data: Dataset, rows: Array) -> dict[str, Any]:
    """The penalties of a strength that means the same on any table. None leaves them as given.

    By chance alone, a useless column's gradient is about the label's spread over √rows.
    """
    if strength is None:
        return {}
    if data.classes:
        shares = np.bincount(data.y[rows]) / len(rows)
        strength *= min(1.0, math.sqrt(2 * (1 - shares @ shares)))
    exact = {"group_lasso": strength / len(rows) ** 0.5, "l2": 2 * strength**0.5 / len(rows)}
    return {name: float(f"{value:.2g}") for name, value in exact.items()}


class Validation:
    """Runs trials on the training rows of `data`. With too few, validation is not `possible`."""

    def __init__(
        self, data: Dataset, held_out: Array, settings: Settings, pool: ThreadPoolExecutor
    ) -> None:
        rows, _ = training_rows(data, held_out)
        batch = settings.batch_size or default_batch(len(rows))
        most = min(TRIAL_ROWS, max(2000, TRIAL_CELLS // len(data.features)))
        self.data = data.subset(rows[sample(len(rows), most)])
        self.settings, self._pool = replace(settings, batch_size=batch), pool
        dealt = folds(self.data, FOLDS, settings.seed)
        turns = min(FOLDS, math.ceil(VALIDATION_ROWS * FOLDS / len(dealt)))
        self._folds = [dealt == fold for fold in range(turns) if self._leaves_enough(dealt != fold)]
        self.possible, self.work_done = bool(self._folds), 0
        self._prepared: dict[int, tuple[Trainer, FlatRows]] = {}  # Rows are scaled once a fold.

    def trial(
        self, hidden: tuple[int, ...], strength: float | None, *, short: bool = False
    ) -> Trial:
        """Train until the validation loss stops falling. `short` allows a quarter of the time."""
        races = self._races(hidden, strength)
        first, tests = races[0], [self._prepared[turn][1] for turn in range(len(races))]
        rows = sum(len(examples.y) for examples in tests)
        noise = 1 / rows if self.data.classes and self.possible else 0
        margin = 0.01 + 2 * noise if self.data.classes else 0.003
        stopping = PLAIN if strength is None else PENALISED
        work = sum(race.work * len(race.trainers) for race in races)
        budget = min(first.budget, stopping.work / work, stopping.steps / first.steps_an_epoch)
        if short and first.leader.settings.optimizer == "adam":
            budget /= 4
        epochs = math.ceil(min(budget, self.settings.epochs or budget))
        best, epoch = Trial(hidden, strength, noise=noise, margin=margin), 0
        for epoch, *_ in zip(*(race.run(epochs, first) for race in races), strict=True):
            loss = sum(race.leader.loss(own) for race, own in zip(races, tests, strict=True))
            loss /= sum(race.baseline_loss for race in races)
            train_loss = sum(race.train_loss for race in races) / len(races)
            clean = train_loss <= solved(first.leader)
            # Later must be clearly better, unless the training rows are solved at no cost.
            gain = 0 if clean else stopping.gain * loss + max(noise, stopping.least_gain)
            if loss + gain < best.validation_loss:
                best = replace(best, epochs=epoch, validation_loss=loss, train_loss=train_loss)
            if clean or epoch > 2 * best.epochs + stopping.patience / first.steps_an_epoch:
                break
        self.work_done += epoch * work
        return best

    def _races(self, hidden: tuple[int, ...], strength: float | None) -> list[Race]:
        """A race for each fold that takes a turn. Only a choice of penalty needs more than one."""
        races: list[Race] = []
        for turn, fold in enumerate(self._folds or [np.zeros(len(self.data), bool)]):
            chosen = penalties(strength, self.data, np.flatnonzero(~fold))
            settings = replace(self.settings, hidden=hidden, **chosen)
            if turn in self._prepared:
                first = self._prepared[turn][0].reshaped(settings)
            else:
                first = Trainer(self.data, fold, settings)
                self._prepared[turn] = first, _validation_examples(first)
            starts = restarts(first)
            if strength is not None:
                starts = math.ceil(starts / FOLDS)
            races.append(Race(first, starts, self._pool))
            each = 2 * PENALISED.patience * first.settings.batch_size * first.row_work
            if strength is None or each * (len(races) + 1) > PENALISED.work:
                break
        return races

    def _leaves_enough(self, kept: Array) -> bool:
        y = self.data.y[kept]
        return len(kept) >= FEWEST_ROWS and not kept.all() and len(np.unique(y)) > 1


def _validation_examples(trainer: Trainer) -> FlatRows:
    """The rows that a trainer does not see, or its own if there are none."""
    marked = trainer.held_out if trainer.held_out.any() else ~trainer.held_out
    return trainer.examples(np.flatnonzero(marked))
