"""The rows of a recording that have shares, and which of them the reader has chosen."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.analysis.removal import explained_rows, shares_of
from planefold.arrays import Numeric
from planefold.scene import Mark, Panel, Table, formatted, join, number, take
from planefold.scene.part import items_of
from planefold.views.context import ViewContext
from planefold.views.naming import answer_text
from planefold.views.parts.rows import examples
from planefold.views.parts.rows.row_table import answer_column, listing
from planefold.views.state import FADED
from planefold.views.wording import counted


@final
class Explained:
    """A figure on one chosen row has only that. A page has all that it holds and has time for.

    `answered` is the output explained in each row: of more than two classes, its answer. `place` is
    the chosen row's among `context.shown`, and `answer` its own at the page's threshold. Where the
    reader chooses a row that has no shares, the panels fade, and the status says why.
    """

    def __init__(self, context: ViewContext) -> None:
        run, rows = context.run, np.array([] if context.row is None else [context.row], int)
        if context.held is not None or context.row is None:
            others = explained_rows(run)
            others = others if context.held is None else others[np.isin(others, context.held)]
            rows = np.append(rows, others[~np.isin(others, rows)])
        self.shares = [shares_of(run, row) for row in rows.tolist()]
        self.run, self.context = run, replace(context, shown=rows, row=int(rows[0]))
        self.state, self.is_text = self.context.state, self.shares[0].kind == "text"
        last = np.full(len(rows), run.target.outputs - 1)
        self.answered = run.decisions[rows] if len(run.classes) > 2 else last
        self.place = np.maximum(self.state.place, 0)
        self.answer = take(self.state.decisions, self.place)

    def status(self, ending: Numeric = ".") -> Numeric:
        """The row, its label and its answer, with this `ending`; or why there is none to give."""
        name = examples.name(self.context, self.place, 240)
        if self.context.data.target:
            label = answer_text(self.run, take(self.context.y, self.place))
            name = formatted("{} (labelled {})", name, label)
        lacking = formatted("Row {} is not among those explained here.", number(self.state.row, 0))
        lacking = np.where(self.state.row > 0, lacking, "No row is chosen.")
        said = formatted("For {} the model says {}", name, answer_text(self.run, self.answer))
        return np.where(self.state.place < 0, lacking, join(said, ending))

    def faded(self, panel: Panel) -> Panel:
        shown, items = np.where(self.state.place < 0, FADED, 1), items_of(panel.parts)
        parts = [replace(p, alpha=p.alpha * shown) if isinstance(p, Mark) else p for p in items]
        return replace(panel, parts=parts)

    @property
    def tables(self) -> list[Table]:
        table = listing(
            self.context,
            f"The {counted(len(self.shares), 'row')} explained",
            [answer_column(self.context, "prediction", self.state.decisions)],
            note="The surest mistakes, any doubtful labels and typical rows.",
            rank=-1.0 * self.state.wrong,
            lines=4 if self.is_text else 5,
            wide=self.is_text,
        )
        return [table] if len(self.shares) > 1 else []
