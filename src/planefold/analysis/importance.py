"""Which columns move a model's answers most, and in which direction."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.column_groups import ColumnGroup, categories_of, column_groups
from planefold.analysis.effects import Effects
from planefold.analysis.removal import explained_rows, table_background, typical_rows
from planefold.analysis.shapley import Shapley, default_background, explained_classes
from planefold.arrays import Array, sample
from planefold.run.run import Run

# Past this many columns, the weakest count as one player, since each player is a step to compute.
MOST_PLAYERS = 40
# The rows measured: as many as this much work allows, within these bounds.
WORK, FEWEST_MEASURED, MOST_MEASURED = 1.5e9, 60, 500
# Of more than two classes, this many have their own values measured.
MOST_CLASSES = 6
# A column with less than this share of the largest effect has only that of rounding.
NO_EFFECT = 1e-5


class Importance(ABC):
    """Shapley values on the sample of a run's rows at the positions `rows`.

    `players` holds the `groups` of columns that have values of their own. Those at the places
    `rest` have an effect too, and together are one more player, the last. `unused` have none.
    A model spreads one effect over near copies, so each alone would look smaller than it is.
    """

    rows: Array
    background: Array
    players: list[ColumnGroup]
    rest: Array
    unused: list[ColumnGroup]

    def __init__(self, run: Run) -> None:
        assert run.data
        self.data, self.groups = run.data, column_groups(run.data)
        commonest = np.argsort(-run.data.counts, kind="stable") if len(run.classes) > 2 else ()
        self.classes = list(map(int, commonest[:MOST_CLASSES]))

    @property
    @abstractmethod
    def values(self) -> Array:
        """Each player's share of each measured row's score, (rows, players)."""

    @abstractmethod
    def values_for(self, position: int) -> Array:
        """Like `values`, for one class's logit in every row."""

    @cached_property
    def sizes(self) -> Array:
        """Each player's mean absolute value."""
        return np.abs(self.values).mean(axis=0)

    @cached_property
    def ranked(self) -> Array:
        """Places in `players`, the most important first."""
        return np.argsort(-self.sizes[: len(self.players)], kind="stable")


@final
class DenseImportance(Importance):
    """`own` holds the players' places among all groups."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.background = self.data.X[default_background(run)]
        self.effects = Effects(run.network, self.background, self.groups)
        self.unused = [g for place, g in enumerate(self.groups) if place not in self.effects.used]
        self.own, self.rest = self.effects.used, np.zeros(0, int)
        if len(self.own) > MOST_PLAYERS:
            ranked = self.effects.ranked(self.background[::4])
            self.own, self.rest = np.sort(ranked[: MOST_PLAYERS - 1]), ranked[MOST_PLAYERS - 1 :]
        self.players = [self.effects.groups[place] for place in self.own.tolist()]
        self.shapley = Shapley(self.effects, self.background, self.rest)
        layers = run.network.layers
        # The work of one score, roughly: an activation costs as much as many weights.
        self.score_work = sum(a.weights.size for a in layers[1:]) + 12 * run.network.hyperplanes
        most = np.clip(
            WORK / (self.shapley.orders.size + 1) / self.score_work, FEWEST_MEASURED, MOST_MEASURED
        )
        self.rows = sample(len(self.data), int(most))
        self._chosen = explained_classes(run, run.decisions[self.rows])

    @cached_property
    def _measured(self) -> Array:
        """The values for each of `classes` and, if a row's own is another, for those."""
        others = [] if np.isin(self._chosen, self.classes).all() else [self._chosen]
        return self.shapley.of_rows(self.data.X[self.rows], *self.classes, *others)[1]

    @property
    def values(self) -> Array:
        places = [self.classes.index(c) if c in self.classes else -1 for c in self._chosen.tolist()]
        return self._measured[places, np.arange(len(places))]

    def values_for(self, position: int) -> Array:
        if position in self.classes:
            return self._measured[self.classes.index(position)]
        return self.shapley.of_rows(self.data.X[self.rows], position)[1][0]


@final
class RecordedImportance(Importance):
    """From the shares of the typical rows that were explained."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.background, explained = self.data.X[table_background(run)], explained_rows(run)
        self.rows = explained[np.isin(explained, typical_rows(run))]
        self.rows = self.rows if len(self.rows) else explained
        places = {column: n for n, group in enumerate(self.groups) for column in group.columns}
        self._owners = np.array([places[group.columns[0]] for group in categories_of(self.data)])
        shares = np.array([run.recording.shares[row].values for row in self.rows])
        by_group = self._summed(shares, self._owners)
        sizes = np.abs(by_group).mean(axis=(0, 1))
        is_used = sizes > NO_EFFECT * sizes.max()
        ranked = np.argsort(-sizes, kind="stable")[: is_used.sum()]
        count = MOST_PLAYERS - 1 if len(ranked) > MOST_PLAYERS else len(ranked)
        own, self.rest = np.sort(ranked[:count]), ranked[count:]
        self.players = [self.groups[place] for place in own]
        self.unused = [self.groups[place] for place in np.flatnonzero(~is_used)]
        # What has no effect goes with the rest, so that a row's values still add up.
        self._owners = np.where(np.isin(self._owners, own), own.searchsorted(self._owners), count)
        self._shares = self.by_player(shares)
        chosen = explained_classes(run, run.decisions[self.rows]) if run.classes else 0
        self._values = self._shares[np.arange(len(self.rows)), chosen]

    @staticmethod
    def _summed(values: Array, owners: Array) -> Array:
        totals = np.zeros((*values.shape[:-1], owners.max() + 1))
        np.add.at(totals.T, owners, values.T)
        return totals

    def by_player(self, values: Array) -> Array:
        """Rows' shares, (..., features), as (..., players)."""
        return self._summed(values, self._owners)

    @property
    def values(self) -> Array:
        return self._values

    def values_for(self, position: int) -> Array:
        return self._shares[:, position]


@once
def importance_of(run: Run) -> Importance:
    return DenseImportance(run) if run.is_dense else RecordedImportance(run)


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
