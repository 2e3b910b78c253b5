"""One network in training, which can be rewound, edited by hand and given more rows."""

import math
import time
from copy import deepcopy
from dataclasses import replace
from enum import StrEnum
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.learning.checkpoints import Checkpoints, Losses
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import CHANGEABLE, Diverged, Trainer
from planefold.network import Layer, Network
from planefold.run.history import History
from planefold.run.run import Run

# Rows times weights between two looks at the clock: a few milliseconds.
PIECE = 40_000_000
# A new class's score starts this far below the mean of the others, so that it wins nowhere yet.
NEW_CLASS_LAG = 2.0


class Departure(StrEnum):
    """A reason why `train` would not give a run again, as the run's notes state it."""

    GIVEN = "Training went on from a network that was made elsewhere."
    REWOUND = "Training went on from an earlier epoch, with a fresh optimiser."
    EDITED = "Weights were set by hand."
    CHANGED = "Settings were changed during training."
    PAINTED = "Points were painted or rubbed out."
    PAUSED = "Training was paused in the middle of an epoch."


@final
class Experiment:
    """`network` is that of the checkpoint at `position` in `history`.

    `trained` counts the epochs that it alone holds, and not the one that it was copied from.
    """

    network: Network
    history: History
    position: int

    def __init__(self, data: Dataset, settings: Settings, start: Run | None = None) -> None:
        held_out = start.held_out if start else None
        if held_out is None:
            held_out = hold_out(data, settings.test_share, settings.seed)
        self.trainer = Trainer(data, held_out, settings, start.network if start else None)
        self._kept = Checkpoints(self.trainer.network, data, held_out, losses=self._losses)
        self._departures: set[Departure] = set()
        self._asked, self._rewound = 0.0, False
        if start:
            self._departures = {Departure.GIVEN, *(d for d in Departure if d in start.notes)}
            self._departures.discard(Departure.PAUSED)
        if start and (past := start.history):
            for epoch, parameters in zip(past.epochs, past.parameters, strict=True):
                self._kept.add(epoch, parameters)
            self._asked = float(past.epochs[-1])
            self.trainer.resume(start.network, self._asked)
        self.trained = max(self._asked, 1) if start else 0
        self._record(start.network if start else self.trainer.network)

    @property
    def data(self) -> Dataset:
        return self.trainer.data

    @property
    def epoch(self) -> float:
        return float(self.history.epochs[self.position])

    @property
    def is_rewound(self) -> bool:
        return self.position < len(self.history) - 1

    @property
    def size(self) -> int:
        """About how many numbers it holds."""
        return len(self.data) * self.network.layers[0].inputs + 4 * self.history.parameters.size

    @property
    def departures(self) -> list[Departure]:
        paused = set() if self.epoch.is_integer() else {Departure.PAUSED}
        return [reason for reason in Departure if reason in self._departures | paused]

    @property
    def run(self) -> Run:
        """The run up to the checkpoint that is shown. Its notes are the `departures`."""
        settings = replace(self.trainer.settings, epochs=math.ceil(self.epoch), restarts=1)
        return Run(
            self.network,
            self.data,
            self.trainer.held_out,
            history=self.history.until(self.position),
            settings=settings.plain(),
            notes=tuple(map(str, self.departures)),
        )

    def copy(self) -> "Experiment":
        """One to change, which would go on exactly as this would. The two share only their rows."""
        shared = {id(part): part for part in (self.network, self.history)}
        other = deepcopy(self, shared | {id(self.trainer): self.trainer.copy()})
        other.trained = 0
        return other

    def advance(self, goal: float, seconds: float, *, last: bool = False) -> None:
        """Train towards an epoch, for about `seconds` at most. Raises `Diverged`.

        If it is the `last` epoch, even a brief blow-up there counts, as it does for `train`.
        """
        if goal <= self._asked:
            return
        if self._rewound:
            self._departures.add(Departure.REWOUND)
        pieces = math.ceil(len(self.data) * self.trainer.row_work / PIECE)
        deadline, offered = time.monotonic() + seconds, self._asked
        try:
            while self._asked < goal:
                stop = min(goal, (math.floor(self._asked * pieces + 1e-6) + 1) / pieces)
                self.trainer.advance(stop - self._asked)
                self._asked = stop
                # Learning is quickest at first, and one picture may span all of that.
                if stop < goal and stop > 1.15 * offered:
                    self._kept.add(self.trainer.epoch, self.trainer.parameters)
                    offered = stop
                if time.monotonic() > deadline:
                    break
            if last and self._asked == goal:
                self.trainer.check()
        except Diverged:
            self._asked, self._rewound = self.trainer.epoch, True
            raise
        finally:
            self.trained += max(self.trainer.epoch - self.epoch, 0)
            self._record(self.trainer.network)

    def rewind(self, position: int) -> None:
        """Go to a checkpoint. Later ones are kept until something changes the network."""
        if position != self.position:
            network = self.network.with_parameters(self.history.parameters[position])
            self._asked = float(self.history.epochs[position])
            self.trainer.resume(network, self._asked)
            self.network, self.position, self._rewound = network, position, True

    def edit(self, parameters: Array) -> None:
        """Take these very parameters. The trainer's own copy is rounded to float32."""
        network = self.network.with_parameters(parameters)
        self.trainer.resume(network)
        self._departures.add(Departure.EDITED)
        self._record(network)

    def change(self, settings: Settings) -> None:
        """Take on the settings that can change in mid-run."""
        before = self.trainer.settings
        self.trainer.change(**{name: getattr(settings, name) for name in CHANGEABLE})
        if self.trainer.settings != before and self.history.epochs[-1]:
            self._departures.add(Departure.CHANGED)

    def take_rows(self, data: Dataset, held_out: Array) -> None:
        """Go on with the same weights and other rows. Past losses stay as they were measured."""
        trainer = Trainer(data, held_out, self.trainer.settings, self.network)
        trainer.resume(self.network, self._asked)
        self.trainer = trainer
        self._departures.add(Departure.PAINTED)
        self._record(self.network)

    def with_class(self, data: Dataset, held_out: Array, settings: Settings) -> "Experiment":
        """On rows that have one more class. Every checkpoint keeps its answers."""
        settings.resolved(data, len(data))  # A step neuron refuses a third class.
        run, past = self.run, self.history.until(self.position)
        networks = [_with_class(run.network.with_parameters(p), data) for p in past.parameters]
        past = replace(past, parameters=np.array([each.parameters for each in networks]))
        other = Experiment(data, settings, Run(networks[-1], data, held_out, past))
        other._departures, other.trained = {*self._departures, Departure.PAINTED}, 0
        return other

    def _losses(self, parameters: Array) -> Losses:
        """Test rows can be rubbed out, so a test loss is always kept, and `_record` drops it."""
        train, test = self.trainer.losses(parameters)
        return train, test or 0.0

    def _record(self, network: Network) -> None:
        self._kept.add(self.trainer.epoch, network.parameters)
        history = self._kept.history()
        self.history = history if self.trainer.held_out.any() else replace(history, test_loss=None)
        self.network, self.position = network, len(history) - 1


def _with_class(network: Network, data: Dataset) -> Network:
    """The network with a softmax of its own scores, and of one more for the data's last class."""
    *hidden, last = network.layers
    # Scores are linear in what the last layer reads, so zero and each axis settle them.
    sums = np.vstack([last.bias, last.weights + last.bias])
    scores = network.read_scores(sums, last.activate(sums))
    scores = np.column_stack([scores, scores.mean(axis=1) - NEW_CLASS_LAG])
    layers = (*hidden, Layer(scores[1:] - scores[0], scores[0], "softmax"))
    return replace(network, layers=layers, classes=data.classes, targets=None, cut=0.0)
