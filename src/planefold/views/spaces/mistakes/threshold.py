"""The threshold between two classes, which the reader can slide along their class vector."""

from collections.abc import Sequence
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import inliers
from planefold.numerals import amount, rounded
from planefold.run.run import Run
from planefold.scene import (
    Drag,
    Frame,
    Mark,
    Panel,
    Paths,
    Slider,
    Text,
    control,
    join,
    number,
    take,
)
from planefold.scene.panel import around
from planefold.scene.shapes import UNIT_SQUARE
from planefold.scene.theme import ACCENT, FAINT, NONE, class_colour
from planefold.scene.words import shorten
from planefold.views.spaces.mistakes.listing import HEIGHT

STEPS, BINS = 100, 40


@final
class Threshold:
    """A probability where the model gives those, and otherwise a score. `rows` are those scored."""

    def __init__(self, run: Run, rows: Array, *, probabilities: bool) -> None:
        assert run.data
        self._run, self._y, self._rows, self._probabilities = run, run.data.y, rows, probabilities
        own = run.model.cut
        # How far the second class's score leads the first's, for every row of the data.
        self.leads = run.scores[:, 1] - run.scores[:, 0] + own
        scored = self.leads[rows]
        self._window = around(np.append(scored[inliers(scored[:, None])], own)[:, None], 0.04)
        if probabilities:
            self._stops = np.arange(1, STEPS) / STEPS
            cuts, start = np.log(self._stops / (1 - self._stops)), 1 / (1 + np.exp(-own))
        else:
            cuts = self._stops = np.linspace(self._window[0], self._window[1], STEPS + 1)
            start = own
        self.value = control("threshold", start)
        self._step = self._stops[1] - self._stops[0]
        # The run's own threshold need not be one of the slider's stops, so it comes last.
        self._cuts, self._values = np.append(cuts, own), np.append(self._stops, start)
        self._place = np.where(np.abs(self.value - start) < 1e-9, len(cuts), self._stop(self.value))

    def counts(self, rows: Array) -> Numeric:
        """The confusion matrix of these rows at the threshold, (2, 2)."""
        tables = []
        for truth in (0, 1):
            own = rows[self._y[rows] == truth]
            below = np.searchsorted(np.sort(self.leads[own]), self._cuts, "right")
            below[-1] = (self._run.decisions[own] == 0).sum()
            tables.append(np.stack([below, len(own) - below], axis=1))
        return take(np.stack(tables, axis=1), self._place)

    def slider(self) -> Slider:
        low, high = self._stops[[0, -1]]
        return Slider(self.value, "Threshold", low, high, self._step, text=self._text())

    def sentence(self, name: str) -> Numeric:
        """Precision and recall for the second class, which is called `name`."""
        (right, false), (missed, found) = self.counts(self._rows)
        above = "a probability" if self._probabilities else "a score"
        return join(
            f"Predicting {name} above {above} of ",
            self._text(),
            ": precision ",
            _percent(found, found + false),
            ", recall ",
            _percent(found, found + missed),
            ", accuracy ",
            _percent(found + right, len(self._rows)),
            ".",
        )

    def panel(self, names: Sequence[str]) -> Panel:
        """A histogram of the scores for each true class, one above the axis and one below."""
        edges = np.linspace(self._window[0], self._window[1], BINS + 1)
        leads, y = self.leads[self._rows].clip(*self._window), self._y[self._rows]
        heights = np.array([np.histogram(leads[y == truth], edges)[0] for truth in (0, 1)])
        tallest = heights.max(axis=1)
        down, up = np.maximum(tallest, tallest.max() / 4) + 0.13 * tallest.sum()
        frame = Frame((*self._window, -down, up), (370, HEIGHT), (50, 44, 10, 40))
        marks: list[Mark] = []
        for truth, sign in enumerate((-1, 1)):
            sizes = np.stack([np.diff(edges) * 0.88, sign * heights[truth]], axis=1)
            bars = (
                np.stack([edges[:-1], np.zeros(BINS)], axis=1)[:, None]
                + UNIT_SQUARE * sizes[:, None]
            )
            marks.append(Paths(bars, NONE, fill=class_colour(truth), name="scores"))
        cut = np.clip(take(self._cuts, self._place), *self._window)
        corners = np.array([[self._window[0], -down], [self._window[0], up]])
        titles = [shorten(f"truly {name}", 280, 12) for name in names]
        marks += [
            Paths(np.stack([self._window, [0, 0]], axis=1)[None], FAINT),
            Paths(
                np.stack([cut + np.zeros(2), np.array([-down, up])], axis=1)[None],
                ACCENT,
                2,
                name="threshold",
            ),
            Text(
                corners,
                titles,
                class_colour(np.arange(2)),
                align=0,
                offset=np.array([[5, 10], [5, -10]]),
                bold=1,
                halo=1,
            ),
        ]
        pointer = control("threshold pointer", [0, 0])
        wanted = 1 / (1 + np.exp(-pointer[0])) if self._probabilities else pointer[0]
        drag = Drag(
            pointer, np.stack([cut, 0 * cut]), {self.value: take(self._stops, self._stop(wanted))}
        )
        counts = np.array([-tallest[0], 0, tallest[1]])
        counts = counts[(counts == 0) | (np.abs(counts) > 0.06 * (down + up))]
        axis = f"score for {names[1]}" + (" (logit)" if self._probabilities else "")
        return Panel(
            frame,
            marks,
            "Along the class vector",
            labels=(axis, "rows"),
            ticks=(None, (counts, [f"{abs(count):,}" for count in counts])),
            note="Rows past the line get the upper class",
            gestures=[drag],
        )

    def _stop(self, value: Numeric) -> Numeric:
        return np.clip(
            np.floor((value - self._stops[0]) / self._step + 0.5), 0, len(self._stops) - 1
        )

    def _text(self) -> Numeric:
        write = (lambda value: rounded(value, 4)) if self._probabilities else amount
        return take([write(value) for value in self._values], self._place)


def _percent(part: Numeric, whole: Numeric) -> Numeric:
    """It says 100% only of all."""
    share = np.where(part < whole, np.minimum(100 * part / whole, 99.9), 100)
    return np.where(
        whole > 0, join(number(share, (share >= 99.5) * (share < 100)), "%"), "undefined"
    )
