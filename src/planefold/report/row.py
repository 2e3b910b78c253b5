"""The section on one row, X, and why it gets its answer."""

import numpy as np

from planefold import views
from planefold.analysis.removal import explained_rows
from planefold.arrays import Array
from planefold.geometry.statistics import inliers
from planefold.report.columns import explained_kind
from planefold.report.prose import Parts
from planefold.run.run import Run
from planefold.views.context import ViewContext, shown_rows


def explained(run: Run) -> Array:
    """The positions of the rows that a page explains by asking a recorded model."""
    return explained_rows(run) if not run.is_dense and explained_kind(run) else np.zeros(0, int)


def opening_row(run: Run) -> int | None:
    """The position of a row that is worth asking about: a usual one of the least usual answer.

    With two columns or fewer, a place between the rows shows more than any row does. A recording
    opens on the first row that it explains: its surest mistake.
    """
    if len(rows := explained(run)):
        return int(rows[0])
    if not (run.is_dense and run.data and run.answers) or len(run.data.features) <= 2:
        return None
    rows = shown_rows(run)
    rows = rows[inliers(run.data.X[rows])]
    if not run.classes:
        return int(rows[np.argsort(run.decisions[rows])[len(rows) * 4 // 5]])
    answers, counts = np.unique(run.decisions[rows], return_counts=True)
    answer = answers[counts.argmin()]
    rows = rows[run.decisions[rows] == answer]
    right = rows[run.data.y[rows] == answer]
    rows = right if len(right) else rows
    leads = run.scores[rows, answer] - run.scores[rows].mean(axis=1)
    return int(rows[np.argsort(leads)[len(rows) // 2]])


def section(context: ViewContext, keep: object) -> Parts:
    if explained_kind(context.run):
        yield from ("## One row, and why", views.why(context, keep=keep))
