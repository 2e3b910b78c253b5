"""Which columns move a network's answers most, and in which direction."""

from functools import cached_property
from typing import final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.column_groups import column_groups
from planefold.analysis.contributions import Shapley, default_background, explained_classes
from planefold.analysis.effects import Effects
from planefold.arrays import Array
from planefold.geometry.statistics import sample
from planefold.run.run import Run

# Past this many columns, the weakest count as one player, since each player is a step to compute.
MOST_PLAYERS = 40
# The rows measured: as many as this much work allows, within these bounds.
WORK, FEWEST_MEASURED, MOST_MEASURED = 1.5e9, 60, 500
# Of more than two classes, this many have their own values measured.
MOST_CLASSES = 6


@final
class Importance:
    """Shapley values on a sample of a run's rows.

    `players` holds the groups of columns that have values of their own, and `own` their positions
    among all groups. Those in `rest` have weight too, and together are one more player, the last.
    A network spreads one effect over near copies, so each alone would look smaller than it is.
    """

    def __init__(self, run: Run) -> None:
        assert run.data
        self.data, self.background = run.data, run.data.X[default_background(run)]
        self.effects = Effects(run.network, self.background, column_groups(run.data))
        self.own, self.rest = self.effects.used, np.zeros(0, int)
        if len(self.own) > MOST_PLAYERS:
            spreads = self.effects(self.background[::4])[:, self.own].std(axis=2).sum(axis=0)
            ranked = self.own[np.argsort(-spreads, kind="stable")]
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
        self.classes: list[int] = []
        if len(run.classes) > 2:
            self.classes = np.argsort(-self.data.counts, kind="stable")[:MOST_CLASSES].tolist()

    @cached_property
    def _measured(self) -> Array:
        """The values for each row's own class, then for each of `classes`, from one pass."""
        fixed = (np.full(len(self.rows), position) for position in self.classes)
        return self.shapley.of_rows(self.data.X[self.rows], self._chosen, *fixed)[1]

    @property
    def values(self) -> Array:
        """Each player's share of each measured row's score, (rows, players)."""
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
        """Places in `players`, the most important first."""
        return np.argsort(-self.sizes[: len(self.players)], kind="stable")


importance_of = once(Importance)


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
