"""Each row's main reasons as one line of text, for a table of predictions."""

from collections.abc import Callable

import numpy as np

from planefold.analysis.column_groups import categories_of, group_values
from planefold.analysis.contributions import Shapley, default_background, explained_classes
from planefold.analysis.effects import Effects, explained_run
from planefold.arrays import Array
from planefold.network import Feature
from planefold.run.run import Run

MOST_REASONS = 3
# A reason is left out if it has less than this share of the first one's effect.
LEAST_SHARE = 0.05


def reasons(run: Run) -> Callable[[Array], list[str]]:
    """A function from rows to texts such as "smoker = yes (+19100); age = 61 (+4830)".

    For classes, they name what speaks most for the class predicted, and for regression what moves
    the prediction most, either way. The numbers are those of `contributions`.
    """
    data = explained_run(run, "--why").data
    assert data
    network, background = run.network, data.X[default_background(run)]
    effects = Effects(network, background, categories_of(data))
    groups = [effects.groups[place] for place in effects.used.tolist()]
    shapley = Shapley(effects, background)

    def written(X: Array) -> list[str]:
        if not len(X):
            return []
        decisions = network.decide(X)
        values = shapley.of_rows(X, explained_classes(run, decisions))[1][0]
        sizes = values if network.classes else np.abs(values)
        if len(network.classes) == 2:
            sizes = values * (2 * decisions - 1)[:, None]
        cells = group_values(groups, X) if groups else X
        order = np.argsort(-sizes, axis=1, kind="stable")[:, :MOST_REASONS]
        return [
            "; ".join(
                _reason(groups[place].feature, x[place], own[place])
                for place in first
                if size[place] > max(0, LEAST_SHARE * size[first[0]])
            )
            for x, own, size, first in zip(cells, values, sizes, order, strict=True)
        ]

    return written


def _reason(feature: Feature, cell: float, share: float) -> str:
    value = feature.decode(cell)
    if value is None:
        value = "missing" if np.isnan(cell) else "an unseen value"
    return f"{feature.name} = {value} ({float(f'{share:.3g}'):+g})"
