"""A run's checkpoints as a slider, and its loss curves."""

from collections.abc import Callable
from math import ceil
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.history import History
from planefold.scene import (
    Film,
    Frame,
    Panel,
    Part,
    Slider,
    control,
    join,
    number,
    pick,
    significant,
    take,
)
from planefold.scene.panel import around
from planefold.scene.scene import Stages
from planefold.scene.theme import INK, MUTED
from planefold.views.parts.charts import line_chart

DASHES = np.array([0, 3])


@final
class Timeline:
    """`clock` is a place in `kept`, the positions of the checkpoints that a film passes through.

    A page's slider stops at one in every `stride` of them. `cursor` is where the current one lies
    along the loss panel.
    """

    def __init__(self, history: History, kept: Array, stride: int = 1) -> None:
        self.history, self.kept, last = history, kept, len(kept) - 1
        self.clock = control("checkpoint", last)
        epoch = self.of_checkpoint(history.epochs)
        self.stages = Stages(epoch)
        self.epoch = number(epoch, np.where(epoch == np.floor(epoch), 0, 1 + (epoch < 1)))
        self.slider = Slider(self.clock, "Epoch", 0, last, stride, text=self.epoch, seconds=7)
        # It rests on the last checkpoint. Nothing is made up between them.
        self.film = Film({self.clock: np.minimum(np.linspace(0, 8 / 7, 9) * len(kept), last + 0.5)})
        self._names, self._losses = ["loss"], history.train_loss[None]
        if history.test_loss is not None:
            self._names = ["training loss", "test loss"]
            self._losses = np.array([history.train_loss, history.test_loss])
        # Most change comes early, so the epochs are on a log scale.
        self._places = np.log10(1 + history.epochs)
        self.cursor = self.of_checkpoint(self._places)

    @staticmethod
    def of(history: History, stops: int = 120) -> "Timeline":
        """A timeline of at most that many stops, the first and last checkpoints among them."""
        steps = len(history) - 1
        stride = ceil(steps / max(1, stops - 1))
        return Timeline(history, evenly(len(history), steps - steps % stride + 1), stride)

    def of_checkpoint(self, values: Array) -> Numeric:
        """From a value for every checkpoint of the history, the current one."""
        return take(values[self.kept], self.clock)

    def pick(self, case: Callable[[int], Numeric]) -> Numeric:
        """`case` of the current checkpoint's position in the history, computed only if needed."""
        return pick(self.clock, len(self.kept), lambda i: case(self.kept[i]))

    @property
    def status(self) -> Numeric:
        losses = significant(self.of_checkpoint(self._losses.T))
        return join("Epoch ", self.epoch, *join(", ", self._names, " ", losses))

    def loss_curves(self, colour: Numeric, **style: Numeric) -> Part:
        """A curve for each loss. `style` is that of `line_chart`."""
        dashes = DASHES[: len(self._losses)]
        return line_chart(self._places, self._losses, colour, dash=dashes, **style)

    def loss_panel(self) -> Panel:
        last, highest = self.history.epochs[-1], around(np.append(self._losses, 0)[:, None])[1]
        frame = Frame((0, 1.02 * self._places[-1] or 1, 0, highest))
        marked = np.array([0, *10 ** np.arange(8)] if last > 12 else range(13))
        marked = marked[(marked <= last) & ((marked < 6) | (marked % 2 == 0))]
        ticks = (np.log10(1 + marked), [f"{epoch:,}" for epoch in marked]), None
        cursor = frame, self.cursor, self.of_checkpoint(self._losses.T)
        colours = np.array([INK, MUTED])[: len(self._losses)]
        chart = self.loss_curves(colours, keys=self._names, cursor=cursor, name="losses")
        labels = "epoch (log scale)", "loss"
        return Panel(frame, [chart, self.slider], "Loss", labels, ticks=ticks)
