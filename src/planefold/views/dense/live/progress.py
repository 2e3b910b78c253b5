"""How a live network is doing: its losses and its scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.losses import BLOWN
from planefold.scene import (
    Formula,
    Frame,
    Key,
    Loop,
    Panel,
    Points,
    choose,
    join,
    number,
    significant,
    state,
    take,
)
from planefold.scene.shapes import pair
from planefold.scene.theme import INK, MUTED
from planefold.views.dense.live.learner import Learner
from planefold.views.parts.charts import line_chart
from planefold.views.parts.motion.timeline import DASHES

# The curves have this many points, and their axis starts this many epochs long.
POINTS, FIRST_SPAN = 160, 10
LOSS_SIZE = (300, 176)


@final
@dataclass(frozen=True, eq=False)
class Progress:
    learner: Learner

    @cached_property
    def trace(self) -> list[tuple[Numeric, Numeric]]:
        """Each layer's (inputs, sums) for every row."""
        return self.learner.trace(self.learner.rows[0])

    @cached_property
    def tested(self) -> Numeric:
        return self.learner.knobs.by_task(lambda task: task.tested) > 0

    @cached_property
    def has_tests(self) -> Numeric:
        return np.max(self.tested)

    @cached_property
    def has_classes(self) -> Numeric:
        return self.learner.knobs.by_task(lambda task: bool(task.network.classes))

    @cached_property
    def epoch(self) -> Numeric:
        return self.learner.seen / self.learner.row_count

    @cached_property
    def losses(self) -> Numeric:
        """The training and the test loss. Without test rows, the second is NaN."""
        sums, ideal = self.trace[-1][1], self.learner.rows[1]
        each = self.learner.knobs.by_outputs(lambda task, *a: task.losses(*a), sums, ideal)
        return np.stack([_mean(each, ~self.tested), _mean(each, self.tested)])

    @cached_property
    def decisions(self) -> Numeric:
        """Each row's predicted class, or value."""
        scores = self.learner.knobs.by_outputs(lambda t, z: t.scores(z), self.trace[-1][1])
        return self.learner.knobs.by_task(lambda task: task.target.decide(scores))

    @cached_property
    def y(self) -> Numeric:
        return self.learner.knobs.by_task(lambda task: task.context.y)

    def score(self, answers: Numeric, truth: Numeric, rows: Numeric) -> Numeric:
        """Accuracy, or R², on the rows that are marked."""
        miss, spread = answers - truth, truth - _mean(truth, rows)
        explained = 1 - _mean(miss * miss, rows) / _mean(spread * spread, rows)
        return np.where(self.has_classes, _mean(miss == 0, rows), explained)

    @cached_property
    def scores(self) -> list[Numeric]:
        """On the training rows, and on the test rows."""
        return [self.score(self.decisions, self.y, rows) for rows in (~self.tested, self.tested)]

    @property
    def status(self) -> Numeric:
        train, test = map(self._words, self.scores)
        said = join("Training rows: ", train, ".")
        return choose(self.has_tests, [said, join(said, " Test rows: ", test, ".")])

    def _words(self, score: Numeric) -> Numeric:
        share = join(floored_percent(score), " right")
        return choose(
            self.has_classes, [join("R² ", number(np.floor(100 * score) / 100, 2)), share]
        )

    @cached_property
    def history(self) -> Formula:
        """The curves as they were last drawn."""
        return state("curves", np.full((POINTS, 3), -1))

    @cached_property
    def curves(self) -> Numeric:
        """(points, 3): an epoch and its two losses. Points yet to come all hold the present.

        When the axis grows, the points so far are thinned to fit, so that memory stays the same.
        """
        last, places = self.history[-1, 0], np.arange(POINTS)
        kept = take(self.history, places * _span(self.epoch) / _span(last))
        to_come = places * _span(self.epoch) / (POINTS - 1) > last
        present = np.concatenate([self.epoch[None], self.losses])
        return np.where((to_come | (places == POINTS - 1))[:, None], present, kept)

    @cached_property
    def untrained(self) -> Numeric:
        """The loss at the start, or that of a guess if it is higher."""
        return np.maximum(self.curves[0, 1], self.learner.knobs.by_task(lambda t: t.baseline))

    @cached_property
    def loop(self) -> Loop:
        learner = self.learner
        stride = np.ceil(learner.row_count / learner.batch_size)
        return Loop(
            learner.step,
            pace=learner.knobs.value("speed") * stride,
            stride=stride,
            text=join("Epoch ", number(np.floor(self.epoch), 0)),
            record={self.history: self.curves},
        )

    def panel(self) -> Panel:
        known = np.where(self.curves[:, 1:] < np.inf, self.curves[:, 1:], 0)
        top = 1.08 * np.clip(np.max(known), self.untrained, BLOWN * self.untrained)
        span = _span(self.epoch)
        epochs, losses = self.curves[:, 0], np.minimum(self.curves[:, 1:].T, 2 * top)
        colours, (train, test) = np.array([INK, MUTED]), significant(self.losses)
        note = join("training ", train, choose(self.has_tests, ["", join(", test ", test)]))
        return Panel(
            Frame((-0.015 * span, 1.015 * span, 0, top), LOSS_SIZE, (44, 20, 10, 36)),
            [
                line_chart(epochs, losses, colours, keys=["training loss"], dash=DASHES),
                any(task.tested.any() for task in self.learner.knobs.tasks)
                and replace(Key.line("test loss", MUTED, dash=DASHES[1]), when=self.has_tests),
                Points(pair(epochs[-1], losses[:, -1]), colours, 5),
            ],
            title="The loss, epoch by epoch",
            labels=("", ""),
            note=note,
        )


def floored_percent(share: Numeric) -> Numeric:
    """Rounded down, so that a goal never looks reached before it is."""
    return join(number(np.floor(100 * share + 1e-9), 0), "%")


def _mean(values: Numeric, rows: Numeric) -> Numeric:
    total = np.sum(rows)
    return np.sum(np.where(rows, values, 0)) / np.where(total, total, np.nan)


def _span(epoch: Numeric) -> Numeric:
    """The length of the axis, which doubles when the curves reach its end."""
    return FIRST_SPAN * 2 ** np.ceil(np.log(np.maximum(epoch / FIRST_SPAN, 1)) / np.log(2) - 1e-9)
