"""The sections that list rows: where the model goes wrong, or else the rows alone."""

from dataclasses import replace

from planefold import views
from planefold.figure import Figure
from planefold.report.prose import Parts
from planefold.scene import Scene
from planefold.views.context import ViewContext
from planefold.views.parts.rows.row_table import row_table

HINT = "A row that you choose is the row in every figure."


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
