"""The threshold between two classes, as a control that a page's figures share."""

from typing import final

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import inliers
from planefold.network.activations import sigmoid
from planefold.numerals import amount, rounded
from planefold.scene import Slider, control, deferred, take
from planefold.scene.panel import around

# The slider moves in hundredths.
STEPS = 100


@final
class Threshold:
    """A probability where the model gives those, and otherwise a score.

    `cut` is the lead that the second class needs, and `is_moved` whether that is no longer the
    model's own. `window` holds the leads of most scored rows.
    """

    def __init__(self, answers: RowAnswers) -> None:
        self._answers, own = answers, answers.run.model.cut
        scored = answers.leads[answers.scored] if answers.scored.any() else answers.leads
        self.window = around(np.append(scored[inliers(scored[:, None])], own)[:, None], 0.04)
        if answers.are_logits:
            self._stops = np.arange(1, STEPS) / STEPS
            cuts, start = np.log(self._stops / (1 - self._stops)), sigmoid(own)
        else:
            cuts = self._stops = np.linspace(self.window[0], self.window[1], STEPS + 1)
            start = own
        self.control = control("threshold", start)
        # The model's own threshold need not be one of the slider's stops, so it comes last.
        self._cuts, self._values = np.append(cuts, own), np.append(self._stops, start)
        self.is_moved = np.abs(self.control - start) > 1e-9
        self._place = np.where(self.is_moved, self._stop(self.control), len(cuts))
        self.cut, self.value = take(self._cuts, self._place), take(self._values, self._place)
        write = (lambda value: rounded(value, 4)) if answers.are_logits else amount
        self.text = take([write(value) for value in self._values], self._place)

    def decisions(self, rows: Array) -> Numeric:
        """The answers for the rows at these positions in the data."""
        answers = self._answers
        return np.where(self.is_moved, answers.leads[rows] > self.cut, answers.decisions[rows])

    def counts(self, rows: Array) -> Numeric:
        """The confusion matrix, (2, 2), of the rows under a mask, none of which a page stores."""
        answers, tables = self._answers, []
        assert answers.run.data
        for truth in (0, 1):
            own = rows & (answers.run.data.y == truth)
            below = np.searchsorted(np.sort(answers.leads[own]), self._cuts, "right")
            below[-1] = (answers.decisions[own] == 0).sum()
            tables.append(np.stack([below, own.sum() - below], axis=1))
        return take(np.stack(tables, axis=1), self._place)

    def margins(self, leads: Array) -> Numeric:
        """How far each of many leads is past the cut: exact in sign, and stored in a byte each."""
        cuts = np.sort(self._cuts)
        edges = np.concatenate([cuts[:1] - np.ptp(cuts), cuts, cuts[-1:] + np.ptp(cuts)])
        middles = (edges[1:] + edges[:-1]) / 2
        return take(deferred(middles), np.searchsorted(cuts, leads)) - self.cut

    def nearest(self, lead: Numeric) -> Numeric:
        """The slider's stop that cuts nearest to a lead."""
        value = sigmoid(lead) if self._answers.are_logits else lead
        return take(self._stops, self._stop(value))

    @property
    def slider(self) -> Slider:
        low, high = self._stops[[0, -1]].tolist()
        step = float(f"{self._stops[1] - low:.12g}")
        return Slider(self.control, "Threshold", low, high, step, text=self.text, shows=self.value)

    def _stop(self, value: Numeric) -> Numeric:
        place = (value - self._stops[0]) / (self._stops[1] - self._stops[0])
        return np.clip(np.floor(place + 0.5), 0, len(self._stops) - 1)
