"""How a live network is doing: its losses and its scores."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.losses import BLOWN
from planefold.scene import Frame, Key, Loop, Panel, Points, choose, join, number, state, take
from planefold.scene.numerals import significant
from planefold.scene.shapes import pair
from planefold.scene.theme import INK, MUTED
from planefold.views.dense.live.learner import Learner
from planefold.views.dense.live.task import Task
from planefold.views.parts.charts import line_chart
from planefold.views.parts.motion.timeline import DASHES

# The curves have this many points, and their axis starts this many epochs long.
POINTS, FIRST_SPAN = 160, 10
LOSS_SIZE = (300, 176)
# The curves as they were last drawn.
HISTORY = state("curves", np.full((POINTS, 3), -1))


@final
class Progress:
    """`losses` and `scores` are of the training rows and of the test rows, or NaN without those."""

    def __init__(self, learner: Learner) -> None:
        self.learner, self.knobs, by_task = learner, learner.knobs, learner.knobs.by_task
        self.epoch = learner.seen / learner.row_count
        self.y, self.tested = by_task(lambda t: t.context.y), by_task(lambda t: t.tested) > 0
        self.has_tests = np.max(self.tested)
        self.has_classes = by_task(lambda task: bool(task.network.classes))

        self.trace = learner.trace(learner.inputs)
        sums, parts = self.trace[-1][1], (~self.tested, self.tested)
        each = self.knobs.by_outputs(Task.losses, sums, learner.ideal)
        self.losses = np.stack([_mean(each, rows) for rows in parts])
        scores = self.knobs.by_outputs(Task.scores, sums)
        self.decisions = by_task(lambda task: task.target.decide(scores))
        self.scores = [self.score(self.decisions, self.y, rows) for rows in parts]
        self.curves = _curves(self.epoch, self.losses)
        # The loss at the start, or that of a guess if it is higher.
        self.untrained = np.maximum(self.curves[0, 1], by_task(lambda task: task.baseline))

    def score(self, answers: Numeric, truth: Numeric, rows: Numeric) -> Numeric:
        """Accuracy, or R², on the rows that are marked."""
        miss, spread = answers - truth, truth - _mean(truth, rows)
        explained = 1 - _mean(miss * miss, rows) / _mean(spread * spread, rows)
        return np.where(self.has_classes, _mean(miss == 0, rows), explained)

    def status(self) -> Numeric:
        def words(score: Numeric) -> Numeric:
            explained = join("R² ", number(np.floor(100 * score) / 100, 2))
            return choose(self.has_classes, [explained, join(floored_percent(score), " right")])

        train, test = map(words, self.scores)
        said = join("Training rows: ", train, ".")
        return choose(self.has_tests, [said, join(said, " Test rows: ", test, ".")])

    def loop(self) -> Loop:
        stride = np.ceil(self.learner.row_count / self.learner.batch_size)
        return Loop(
            self.learner.step(),
            pace=self.knobs.value("speed") * stride,
            stride=stride,
            text=join("Epoch ", number(np.floor(self.epoch), 0)),
            record={HISTORY: self.curves},
        )

    def panel(self) -> Panel:
        known = np.where(self.curves[:, 1:] < np.inf, self.curves[:, 1:], 0)
        top = 1.08 * np.clip(np.max(known), self.untrained, BLOWN * self.untrained)
        epochs, losses = self.curves[:, 0], np.minimum(self.curves[:, 1:].T, 2 * top)
        colours, (train, test) = np.array([INK, MUTED]), significant(self.losses)
        parts = [
            line_chart(epochs, losses, colours, keys=["training loss"], dash=DASHES),
            any(task.tested.any() for task in self.knobs.tasks)
            and replace(Key.line("test loss", MUTED, dash=DASHES[1]), when=self.has_tests),
            Points(pair(epochs[-1], losses[:, -1]), colours, 5),
        ]
        span = _span(self.epoch)
        frame = Frame((-0.015 * span, 1.015 * span, 0, top), LOSS_SIZE, (44, 20, 10, 36))
        note = join("training ", train, choose(self.has_tests, ["", join(", test ", test)]))
        return Panel(frame, parts, "The loss, epoch by epoch", ("", ""), note=note)


def floored_percent(share: Numeric) -> Numeric:
    """Rounded down, so that a goal never looks reached before it is."""
    return join(number(np.floor(100 * share + 1e-9), 0), "%")


def _mean(values: Numeric, rows: Numeric) -> Numeric:
    total = np.sum(rows)
    return np.sum(np.where(rows, values, 0)) / np.where(total, total, np.nan)


def _curves(epoch: Numeric, losses: Numeric) -> Numeric:
    """(points, 3): an epoch and its two losses. Points yet to come all hold the present.

    When the axis grows, the points so far are thinned to fit, so that memory stays the same.
    """
    last, places = HISTORY[-1, 0], np.arange(POINTS)
    kept = take(HISTORY, places * _span(epoch) / _span(last))
    to_come = places * _span(epoch) / (POINTS - 1) > last
    present = np.concatenate([epoch[None], losses])
    return np.where((to_come | (places == POINTS - 1))[:, None], present, kept)


def _span(epoch: Numeric) -> Numeric:
    """The length of the axis, which doubles when the curves reach its end."""
    return FIRST_SPAN * 2 ** np.ceil(np.log(np.maximum(epoch / FIRST_SPAN, 1)) / np.log(2) - 1e-9)
