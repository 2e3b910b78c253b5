"""Which columns move a network's answers most, and in which direction."""

from functools import cached_property
from typing import final
from weakref import WeakKeyDictionary

import numpy as np

from planefold.analysis.contributions import Shapley, default_background, explained_classes
from planefold.analysis.effects import Effects
from planefold.analysis.near_copies import near_copies
from planefold.arrays import Array
from planefold.geometry.statistics import sample
from planefold.run.run import Run

# Past this many columns, the weakest count as one player, since each player is a step to compute.
MOST_PLAYERS = 40
# The rows measured: as many as this much work allows, within these bounds.
WORK, FEWEST_ROWS, MOST_ROWS = 1.5e9, 60, 500
# Of more than two classes, this many have their own values measured.
MOST_CLASSES = 6

_KNOWN: WeakKeyDictionary[Run, "Importance"] = WeakKeyDictionary()


@final
class Importance:
    """Shapley values on a sample of a run's rows.

    `columns` holds the features that are players of their own. `rest` holds the others that have
    any weight, which together are one more player, the last.
    """

    def __init__(self, run: Run) -> None:
        assert run.data
        self.data, self.background = run.data, run.data.X[default_background(run)]
        self.effects = Effects(run.network, self.background)
        self.columns, self.rest = self.effects.used, np.zeros(0, int)
        if len(self.columns) > MOST_PLAYERS:
            sways = self.effects(self.background[::4])[:, self.columns].std(axis=2).sum(axis=0)
            ranked = self.columns[np.argsort(-sways, kind="stable")]
            strongest, self.rest = np.split(ranked, [MOST_PLAYERS - 1])
            self.columns = np.sort(strongest)
        self.shapley = Shapley(self.effects, self.background, self.rest)
        layers = run.network.layers
        # The work of one score, roughly: an activation costs as much as many weights.
        self.score_work = sum(a.weights.size for a in layers[1:]) + 12 * run.network.hyperplanes
        most = np.clip(
            WORK / (self.shapley.orders.size + 1) / self.score_work, FEWEST_ROWS, MOST_ROWS
        )
        self.rows = sample(len(self.data), int(most))
        self._chosen = explained_classes(run, run.decisions[self.rows])
        self.classes: list[int] = []
        if len(run.classes) > 2:
            self.classes = np.argsort(-self.data.counts, kind="stable")[:MOST_CLASSES].tolist()

    @cached_property
    def _measured(self) -> Array:
        """One pass through the network serves each row's own class and each of `classes`."""
        fixed = (np.full(len(self.rows), position) for position in self.classes)
        return self.shapley.of_rows(self.data.X[self.rows], self._chosen, *fixed)[1]

    @property
    def values(self) -> Array:
        """(rows, players)."""
        return self._measured[0]

    def values_for(self, position: int) -> Array:
        """Like `values`, for one class's logit in every row."""
        if position in self.classes:
            return self._measured[1 + self.classes.index(position)]
        return self.shapley.of_rows(self.data.X[self.rows], np.full(len(self.rows), position))[1][0]

    @cached_property
    def sizes(self) -> Array:
        """Each player's mean absolute value."""
        return np.abs(self.values).mean(axis=0)

    @cached_property
    def ranked(self) -> Array:
        """Places in `columns`, the most important first."""
        return np.argsort(-self.sizes[: len(self.columns)], kind="stable")

    @cached_property
    def groups(self) -> list[list[int]]:
        """Like `ranked`, but numeric columns that are near copies stand together.

        A network spreads one effect over such columns, so each alone looks smaller than it is.
        """
        places = {int(self.columns[place]): int(place) for place in self.ranked}
        groups = [
            [place for column, place in places.items() if column in copies]
            for copies in near_copies(self.data)
            if places.keys() & copies
        ]
        return sorted(groups, key=self.size_of, reverse=True)

    def size_of(self, group: list[int]) -> float:
        """The mean absolute effect of some columns together."""
        return float(np.abs(self.values[:, group].sum(axis=1)).mean())


def importance_of(run: Run) -> Importance:
    """Measured once, for all the views and sentences about a run."""
    if run not in _KNOWN:
        _KNOWN[run] = Importance(run)
    return _KNOWN[run]


def trend(values: Array, shares: Array, pieces: int = 12) -> Array:
    """The mean share against a number, (points, 2), over runs of rows of about equal length."""
    known = np.flatnonzero(~np.isnan(values))
    distinct, groups = np.unique(values[known], return_inverse=True)
    if len(distinct) > pieces:
        counts = np.bincount(groups)
        pieces = int(np.clip(len(known) // 15, 2, pieces))
        slots = ((counts.cumsum() - counts / 2) * pieces / len(known)).astype(int)
        groups = np.unique(slots, return_inverse=True)[1][groups]
    counts = np.bincount(groups)
    return np.column_stack([np.bincount(groups, v[known]) / counts for v in (values, shares)])
