"""What the reader has chosen, for all of a page's figures: a row, a selection and a threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.arrays import Array, Numeric
from planefold.run.run import Run
from planefold.scene import Button, Choice, Formula, control, take
from planefold.scene.controls import Then
from planefold.views.threshold import Threshold

# The controls that a page links, in the order in which an address restores them.
LINKED = ("row", "label", "answer", "threshold", "region", "found", "x")
# The class that the selected rows have, and the class that they are given: from 1, or 0 for any.
LABEL, ANSWER = control("label", 0), control("answer", 0)
# The opacity of a row that is not selected.
FADED = 0.13


@final
@dataclass(frozen=True, eq=False)
class State:
    """Formulas for the rows at the positions `rows` in the data, which are among those `held`.

    `first` is the position of the row that is chosen at the start. Where nothing is `held`, the
    figure is not linked: it has no selection and no threshold, and gets plain arrays.
    """

    run: Run
    rows: Array
    held: Array | None = None
    first: int | None = None

    @cached_property
    def numbers(self) -> Array:
        return self.run.data.row_numbers[self.rows] if self.run.data else self.rows

    @cached_property
    def row(self) -> Formula:
        """The chosen row's number in its source, or 0."""
        data, first = self.run.data, self.first
        return control("row", data.row_numbers[first] if data and first is not None else 0)

    @cached_property
    def place(self) -> Numeric:
        """The chosen row's place among `rows`, or −1."""
        is_chosen = np.equal(self.numbers, self.row)
        return np.where(np.max(is_chosen), np.argmax(is_chosen), -1)

    @cached_property
    def answers(self) -> RowAnswers | None:
        return RowAnswers.of(self.run)

    @cached_property
    def threshold(self) -> Threshold | None:
        if self.held is None or len(self.run.classes) != 2 or not self.run.answers:
            return None
        return Threshold(self.answers) if self.answers and self.answers.graded else None

    @property
    def cut(self) -> Numeric:
        """How far the second of two classes must lead to win."""
        return self.threshold.cut if self.threshold else self.run.model.cut

    def shifted(self, scores: Numeric) -> Numeric:
        """The model's scores, (..., outputs), such that the largest wins at the threshold."""
        return scores + (self.cut - self.run.model.cut) * np.eye(2)[0] if self.threshold else scores

    @cached_property
    def decisions(self) -> Numeric:
        """Each row's answer at the threshold, (rows,), or NaN if it has none."""
        if self.threshold:
            return self.threshold.decisions(self.rows)
        return self.answers.decisions[self.rows] if self.answers else np.nan * self.rows

    @cached_property
    def wrong(self) -> Numeric:
        """Marks the rows that get the wrong class at the threshold, (rows,)."""
        if not (self.run.data and self.run.data.target and self.run.classes):
            return np.zeros(len(self.rows), bool)
        return np.abs(self.decisions - self.run.data.y[self.rows]) > 0

    @cached_property
    def _region(self) -> Formula:
        """Marks the rows held that lie in the region drawn. All do, while there is none."""
        return control("region", np.ones(0 if self.held is None else len(self.held)))

    @cached_property
    def selected(self) -> Numeric:
        """1 for each row that is selected, (rows,), or for all of them while none is."""
        if self.held is None or not self.run.data:
            return np.ones(len(self.rows))
        selected = take(self._region, places_among(self.rows, self.held))
        if self.run.classes:
            selected = selected * _matches(LABEL, self.run.data.y[self.rows])
        if self.run.classes and self.answers and self.answers.scored.any():
            # A cell selects from the rows that the matrix counts, so that the two agree.
            is_open = np.equal(LABEL, 0) | self.answers.scored[self.rows]
            selected = selected * _matches(ANSWER, np.where(is_open, self.decisions, np.nan))
        return selected

    @cached_property
    def is_selecting(self) -> Numeric:
        return 0 if self.held is None else (LABEL + ANSWER > 0) | (np.min(self._region) < 1)

    @cached_property
    def found(self) -> Formula:
        """Marks the rows held, in the table's order, that its search finds. With none, all are."""
        return control("found", self._region.value)

    @cached_property
    def lit(self) -> Numeric:
        """1 for each row that is selected and found, (rows,). The others fade."""
        if self.held is None or (self.held < 0).any():  # A model's head may lack some rows.
            return self.selected
        return self.selected * take(self.found, places_among(self.rows, np.sort(self.held)))

    @cached_property
    def is_narrowed(self) -> Numeric:
        """Whether a selection or a search leaves some rows out."""
        return self.is_selecting | (np.min(self.found) < 1)

    @property
    def opacity(self) -> Numeric:
        return 1 if self.held is None else FADED + (1 - FADED) * self.lit

    def selecting(self, inside: Numeric) -> Then:
        """What to set to select just the rows marked `inside`, (rows,), as a drawn region does."""
        assert self.held is not None
        places = places_among(self.held, self.rows)
        return {self._region: (places >= 0) * 1.0 * take(inside, places), LABEL: 0, ANSWER: 0}

    def selecting_classes(self, label: Numeric = -1, answer: Numeric = -1) -> Then:
        """What to set to select by the positions of a true class and an answer. −1 is any."""
        return {self._region: self._region.value, LABEL: label + 1, ANSWER: answer + 1}

    @property
    def class_menu(self) -> Choice:
        options = ["all", *map(str, self.run.classes)]
        return Choice(LABEL, "Class", options, then=self.selecting_classes(LABEL - 1))

    @cached_property
    def clear_button(self) -> Button:
        """It shows while some rows are selected."""
        presses, then = control("cleared", 0), self.selecting_classes()
        return Button(presses, "Clear the selection", then=then, when=self.is_selecting)


def _matches(chosen: Formula, classes: Numeric) -> Numeric:
    return np.equal(chosen, 0) | np.equal(chosen - 1, classes)


def places_among(rows: Array, among: Array) -> Array:
    """The place of each of `rows` among others, or −1."""
    order = np.argsort(among)
    places = order[np.searchsorted(among, rows, sorter=order).clip(max=len(among) - 1)]
    return np.where(among[places] == rows, places, -1)
