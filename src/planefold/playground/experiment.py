"""One network in training, which can be rewound, edited by hand and given more rows."""

import math
import time
from dataclasses import replace
from typing import final

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.learning.checkpoints import Checkpoints
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import CHANGEABLE, Diverged, Trainer
from planefold.network import Network
from planefold.run.history import History
from planefold.run.run import Run

# Rows times weights between two looks at the clock: a few milliseconds.
PIECE = 40_000_000


@final
class Experiment:
    """`departures` are sentences on why `train` would not give this run again.

    `network` is that of the checkpoint at `position` in `history`.
    """

    network: Network
    history: History
    position: int

    def __init__(self, data: Dataset, settings: Settings, start: Run | None = None) -> None:
        held_out = start.held_out if start else None
        if held_out is None:
            held_out = hold_out(data, settings.test_share, settings.seed)
        self.trainer = Trainer(data, held_out, settings, start.network if start else None)
        self.departures: list[str] = []
        self._kept = Checkpoints(
            self.trainer.network, data, held_out, losses=lambda p: self.trainer.losses(p)
        )
        self._asked, self._rewound = 0.0, False
        if start:
            self._depart("Training went on from a network that was made elsewhere.")
        if start and start.history:
            for epoch, parameters in zip(
                start.history.epochs, start.history.parameters, strict=True
            ):
                self._kept.add(epoch, parameters)
            self._asked = float(start.history.epochs[-1])
            self.trainer.resume(start.network, self._asked)
        self._record()

    @property
    def data(self) -> Dataset:
        return self.trainer.data

    @property
    def epoch(self) -> float:
        return float(self.history.epochs[self.position])

    @property
    def run(self) -> Run:
        """The run as far as the checkpoint that is shown."""
        parts = vars(self.history).values()
        history = History(*(part if part is None else part[: self.position + 1] for part in parts))  # type: ignore[arg-type]
        settings = replace(self.trainer.settings, epochs=math.ceil(self.epoch), restarts=1)
        notes = list(self.departures)
        if not self.epoch.is_integer():
            notes.append("Training was paused in the middle of an epoch.")
        held_out = self.trainer.held_out
        return Run(self.network, self.data, held_out, history, settings.plain(), tuple(notes))

    def advance(self, goal: float, seconds: float, last: bool = False) -> None:
        """Train towards an epoch, for about `seconds` at most. Raises `Diverged`.

        If it is the `last` epoch, even a brief blow-up there counts, as it does for `train`.
        """
        if goal <= self._asked:
            return
        if self._rewound:
            self._depart("Training went on from an earlier epoch, with a fresh optimiser.")
        pieces = math.ceil(len(self.data) * (self.trainer.size + 300) / PIECE)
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
            self._record()

    def rewind(self, position: int) -> None:
        """Go to a checkpoint. Later ones are kept until something changes the network."""
        if position != self.position:
            network = self.network.with_parameters(self.history.parameters[position])
            self._asked = float(self.history.epochs[position])
            self.trainer.resume(network, self._asked)
            self.network, self.position, self._rewound = network, position, True

    def edit(self, parameters: Array) -> None:
        self.trainer.resume(self.network.with_parameters(parameters))
        self._depart("Weights were set by hand.")
        self._record()

    def change(self, settings: Settings) -> None:
        """Take on the settings that can change in mid-run."""
        before = self.trainer.settings
        self.trainer.change(**{name: getattr(settings, name) for name in CHANGEABLE})
        if self.trainer.settings != before and self.history.epochs[-1]:
            self._depart("Settings were changed during training.")

    def take_rows(self, data: Dataset, held_out: Array) -> None:
        """Go on with the same weights and other rows. Past losses stay as they were measured."""
        trainer = Trainer(data, held_out, self.trainer.settings, self.network)
        trainer.resume(self.network, self._asked)
        if held_out.any() != self.trainer.held_out.any():
            # Every checkpoint has a test loss, or none has.
            self._kept = Checkpoints(
                self.network, data, held_out, losses=lambda p: self.trainer.losses(p)
            )
        self.trainer = trainer
        self._depart("Points were painted or rubbed out.")
        self._record()

    def _depart(self, reason: str) -> None:
        if reason not in self.departures:
            self.departures.append(reason)

    def _record(self) -> None:
        self.network = self.trainer.network
        self._kept.add(self.trainer.epoch, self.network.parameters)
        self.history = self._kept.history()
        self.position = len(self.history) - 1
