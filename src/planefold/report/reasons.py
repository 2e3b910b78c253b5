"""Each row's main reasons as one line of text, for a table of predictions."""

from collections.abc import Callable

import numpy as np

from planefold.analysis.column_groups import categories_of, group_values
from planefold.analysis.effects import Effects
from planefold.analysis.removal import check_explained, swept, table_background
from planefold.analysis.row_parts import RowCells
from planefold.analysis.shapley import Shapley, default_background, explained_classes
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.network import Feature
from planefold.run.run import Run

MOST_REASONS = 3
# A reason is left out if it has less than this share of the row's largest effect, either way.
LEAST_SHARE = 0.05


def reasons(run: Run) -> Callable[[Array], list[str]]:
    """A function from rows to texts such as "smoker = yes (+19100); age = 61 (+4830)".

    For classes, they name what speaks most for the class predicted, and for regression what moves
    the prediction most, either way. The numbers are those of `contributions`.
    """
    if check_explained(run, "--why") != "table":
        raise PlanefoldError("--why names columns. For words or patches, draw the view why.")
    assert run.data
    groups, shapley = categories_of(run.data), None
    if run.is_dense:  # Its background is made once, however many blocks of rows there are.
        usual = run.data.X[default_background(run)]
        shapley = Shapley(effects := Effects(run.network, usual, groups), usual)
        groups = [groups[place] for place in effects.used]

    def written(X: Array) -> list[str]:
        if not len(X):
            return []
        decisions, values = _shares(run, X, shapley)
        sizes = values if run.classes else np.abs(values)
        if len(run.classes) == 2:
            sizes = values * (2 * decisions - 1)[:, None]
        cells = group_values(groups, X)
        order = np.argsort(-sizes, axis=1, kind="stable")[:, :MOST_REASONS]
        return [
            "; ".join(
                _reason(groups[place].feature, x[place], own[place])
                for place in first
                if size[place] > LEAST_SHARE * np.abs(size).max()
            )
            for x, own, size, first in zip(cells, values, sizes, order, strict=True)
        ]

    return written


def _shares(run: Run, X: Array, shapley: Shapley | None) -> tuple[Array, Array]:
    """Each row's answer, and its contributions, (rows, groups). A dense network has a `shapley`."""
    scores = run.network.scores(X) if run.is_dense else run.recording.scores_of(X)
    decisions = run.target.decide(scores)
    chosen = explained_classes(run, decisions)
    if shapley:
        return decisions, shapley.of_rows(X, chosen)[1][0]
    usual, outputs = table_background(run), chosen if run.classes else np.zeros(len(X), int)
    found = (swept(run, RowCells(run, x, usual), own) for x, own in zip(X, scores, strict=True))
    return decisions, np.array([each.values[c] for each, c in zip(found, outputs, strict=True)])


def _reason(feature: Feature, cell: float, share: float) -> str:
    value = feature.decode(cell)
    if value is None:
        value = "missing" if np.isnan(cell) else "an unseen value"
    return f"{feature.name} = {value} ({float(f'{share:.3g}'):+g})"
