"""A run's checkpoints as a slider, and its loss curves."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.history import History
from planefold.scene import (
    Film,
    Formula,
    Frame,
    Panel,
    Part,
    Slider,
    control,
    join,
    number,
    significant,
    take,
)
from planefold.scene.panel import around
from planefold.scene.scene import Stages
from planefold.scene.theme import INK, MUTED
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.parts.charts import line_chart

DASHES = np.array([0, 3])


@final
@dataclass(frozen=True, eq=False)
class Timeline:
    """`kept` holds the positions in the history of the checkpoints that a film passes through.

    A page's slider stops at one in every `stride` of them.
    """

    history: History
    kept: Array
    stride: int = 1

    @staticmethod
    def of(context: DenseContext, view: str, stops: int = 120) -> "Timeline":
        require(context.run, view, Need.HISTORY)
        history = context.history
        steps = len(history) - 1
        stride = ceil(steps / max(1, stops - 1))
        return Timeline(history, evenly(len(history), steps - steps % stride + 1), stride)

    def __len__(self) -> int:
        return len(self.kept)

    @cached_property
    def clock(self) -> Formula:
        return control("checkpoint", len(self) - 1)

    def of_checkpoint(self, values: Array) -> Numeric:
        """From a value for every checkpoint of the history, the current one."""
        return take(values[self.kept], self.clock)

    @property
    def epoch(self) -> Numeric:
        epoch = self.of_checkpoint(self.history.epochs)
        return number(epoch, np.where(epoch == np.floor(epoch), 0, 1 + (epoch < 1)))

    @cached_property
    def slider(self) -> Slider:
        last = len(self) - 1
        return Slider(self.clock, "Epoch", 0, last, self.stride, text=self.epoch, seconds=7)

    @property
    def film(self) -> Film:
        """Through the checkpoints, resting on the last. Nothing is made up between them."""
        return Film({self.clock: np.minimum(np.linspace(0, 8 / 7, 9) * len(self), len(self) - 0.5)})

    @property
    def stages(self) -> Stages:
        return Stages(self.of_checkpoint(self.history.epochs))

    @property
    def curves(self) -> dict[str, Array]:
        if self.history.test_loss is None:
            return {"loss": self.history.train_loss}
        return {"training loss": self.history.train_loss, "test loss": self.history.test_loss}

    @property
    def status(self) -> Numeric:
        losses = [
            (f", {name} ", significant(self.of_checkpoint(v))) for name, v in self.curves.items()
        ]
        return join("Epoch ", self.epoch, *(part for loss in losses for part in loss))

    @cached_property
    def _places(self) -> Array:
        """Most change comes early, so the epochs are on a log scale."""
        return np.log10(1 + self.history.epochs)

    @property
    def cursor(self) -> Numeric:
        """Where the current checkpoint lies along the loss panel."""
        return self.of_checkpoint(self._places)

    def loss_curves(self, colour: Numeric, **style: Numeric) -> Part:
        """`style` is that of `line_chart`."""
        losses = np.array(list(self.curves.values()))
        return line_chart(self._places, losses, colour, dash=DASHES[: len(losses)], **style)

    def loss_panel(self) -> Panel:
        epochs, losses = self.history.epochs, np.array(list(self.curves.values()))
        frame = Frame(
            (0, 1.02 * self._places[-1] or 1, 0, around(np.append(losses, 0)[:, None])[1])
        )
        marked = np.array([0, *10 ** np.arange(8)] if epochs[-1] > 12 else range(13))
        marked = marked[(marked <= epochs[-1]) & ((marked < 6) | (marked % 2 == 0))]
        chart = self.loss_curves(
            np.array([INK, MUTED])[: len(losses)],
            keys=list(self.curves),
            cursor=(frame, self.cursor, self.of_checkpoint(losses.T)),
            name="losses",
        )
        ticks = (np.log10(1 + marked), [f"{epoch:,}" for epoch in marked])
        return Panel(
            frame, [chart, self.slider], "Loss", ("epoch (log scale)", "loss"), ticks=(ticks, None)
        )
