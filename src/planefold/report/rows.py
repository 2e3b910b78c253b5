"""The sections that list rows: with the model's mistakes, or alone."""

from dataclasses import replace

import numpy as np

from planefold import views
from planefold.analysis.doubts import doubts_of
from planefold.analysis.importance import importance_of
from planefold.analysis.shapley import default_background
from planefold.arrays import Array
from planefold.figure import Figure
from planefold.report.columns import explained_kind
from planefold.report.prose import Parts
from planefold.report.row import explained
from planefold.run.run import Run
from planefold.scene import Scene
from planefold.views.context import ViewContext
from planefold.views.parts.rows.row_table import row_table

HINT = "A row that you choose is the row in every figure."


def wanted(run: Run) -> Array:
    """The positions of the rows that sections rest on, those that they need most first."""
    found = doubts_of(run)
    ranked = found.ranked if found else np.zeros(0, int)
    if not (run.is_dense and explained_kind(run)):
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
