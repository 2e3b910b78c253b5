"""The sections that list rows: the model's mistakes, the rows alone, and doubtful labels."""

from dataclasses import replace

import numpy as np

from planefold import views
from planefold.analysis.doubts import doubts_of
from planefold.analysis.importance import importance_of
from planefold.analysis.shapley import default_background
from planefold.arrays import Array
from planefold.figure import Figure
from planefold.report import doubts
from planefold.report.columns import has_reasons
from planefold.report.prose import Parts, paragraph
from planefold.report.row import explained
from planefold.run.run import Run
from planefold.scene import Scene, TableColumn
from planefold.views.context import ViewContext
from planefold.views.parts.rows.row_table import answer_column, row_table, whole_rows

HINT = "A row that you choose is the row in every figure."


def wanted(run: Run) -> Array:
    """The positions of the rows that sections rest on, those that they need most first."""
    found = doubts_of(run)
    ranked = found.ranked if found else np.zeros(0, int)
    if not (run.is_dense and has_reasons(run)):
        return np.concatenate([explained(run), ranked])
    return np.concatenate([default_background(run), ranked, importance_of(run).rows])


def mistakes(context: ViewContext) -> Parts:
    """The matrix, or predicted against true, with the table of rows."""
    if (answers := context.state.answers) and answers.scored.any():
        scene = views.mistakes(context).scene
        yield "## Find a row, or a mistake"
        yield Figure(replace(scene, hint=f"{scene.hint} {HINT}".strip()))


def table(context: ViewContext) -> Parts:
    if context.held is not None:
        widgets, tables = [context.state.clear_button], [row_table(context)]
        yield "## Find a row"
        yield Figure(Scene("", "", [], tables=tables, widgets=widgets, hint=HINT))


def doubtful(context: ViewContext) -> Parts:
    """The labels that look wrong, ranked, if there are any."""
    found = doubts_of(context.run)
    if not found or not len(found.ranked) or context.held is None:
        return
    rows = found.ranked[np.isin(found.ranked, context.held)]
    listed = replace(context, shown=rows)
    columns = [
        answer_column(listed, "looks like", found.instead[rows]),
        TableColumn("doubt", found.doubt[rows], percent=True),
    ]
    note = "Doubt is the chance that the label is wrong."
    if len(rows) < len(found.ranked):
        note += f" This page holds {len(rows):,} of the {len(found.ranked):,}."
    ranking = whole_rows(listed, "The most doubtful first", columns)
    lines = 4 if ranking.pictures else 5
    ranking = replace(ranking, note=note, lines=lines, download="doubtful labels", wide=True)
    yield "## Labels that look wrong"
    yield paragraph(*doubts.summary(context.run))
    if len(rows):
        yield Figure(Scene("", "", [], tables=[ranking], widgets=[listed.state.clear_button]))
