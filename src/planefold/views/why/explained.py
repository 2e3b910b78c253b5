"""The rows of a recording that have shares, and which of them the reader has chosen."""

from dataclasses import replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.removal import explained_rows, shares_of
from planefold.arrays import Array, Numeric
from planefold.scene import Mark, Panel, Table, join, number, take
from planefold.scene.part import items_of
from planefold.views.context import ViewContext
from planefold.views.naming import answer_text
from planefold.views.parts.rows.examples import Examples
from planefold.views.parts.rows.row_table import answer_column, naming_columns
from planefold.views.state import FADED
from planefold.views.wording import counted


@final
class Explained:
    """A figure on one chosen row has only that. A page has all that it holds and has time for.

    `place` is the chosen row's among `context.shown`. Where the reader chooses one that has no
    shares, the panels fade, and the status says why.
    """

    def __init__(self, context: ViewContext) -> None:
        run, rows = context.run, np.array([] if context.row is None else [context.row], int)
        if context.held is not None or context.row is None:
            others = explained_rows(run)
            others = others if context.held is None else others[np.isin(others, context.held)]
            rows = np.append(rows, others[~np.isin(others, rows)])
        self.shares = [shares_of(run, row) for row in rows.tolist()]
        self.run, self.context = run, replace(context, shown=rows)
        if context.row is None:
            self.context = replace(self.context, row=int(rows[0]))
        self.state = self.context.state
        self.place = np.maximum(self.state.place, 0)

    @cached_property
    def answer(self) -> Numeric:
        """The chosen row's, at the page's threshold."""
        return take(self.state.decisions, self.place)

    @cached_property
    def answered(self) -> Array:
        """For each row, the output that is explained: of more than two classes, its answer."""
        many, rows = len(self.run.classes) > 2, self.context.shown
        return self.run.decisions[rows] if many else np.full(len(rows), self.run.target.outputs - 1)

    @cached_property
    def rivals(self) -> Array:
        """For each row, its true class where the answer is wrong, and otherwise the runner-up."""
        second = np.argsort(-self.run.scores[self.context.shown], axis=1, kind="stable")[:, 1]
        return np.where(self.context.y == self.answered, second, self.context.y)

    @property
    def verdict(self) -> Numeric:
        """A sentence without its end: the row, its label and its answer."""
        name = Examples.of(self.context).name(self.place, 240)
        if self.context.data.target:
            label = answer_text(self.run, take(self.context.y, self.place))
            name = join(name, " (labelled ", label, ")")
        lacking = join("Row ", number(self.state.row, 0), " is not among those explained here. ")
        said = join("For ", name, " the model says ", answer_text(self.run, self.answer))
        return join(np.where(self.state.place < 0, lacking, ""), said)

    def faded(self, panel: Panel) -> Panel:
        shown = np.where(self.state.place < 0, FADED, 1)
        marks = [replace(mark, alpha=mark.alpha * shown) for mark in panel.marks]
        return replace(
            panel, parts=[marks, [p for p in items_of(panel.parts) if not isinstance(p, Mark)]]
        )

    @property
    def tables(self) -> list[Table]:
        if (count := len(self.shares)) == 1:
            return []
        context, state = self.context, self.state
        return [
            Table(
                f"The {counted(count, 'row')} explained",
                [*naming_columns(context), answer_column(context, "prediction", state.decisions)],
                note="The surest mistakes, doubtful labels and typical rows.",
                rank=-1.0 * state.wrong,
                control=state.row,
                keys=state.numbers,
                pictures=Examples.of(context).pictures,
                lines=4 if self.shares[0].kind == "text" else 5,
                wide=self.shares[0].kind == "text",
            )
        ]
