"""The first layer's inputs, gathered under the user's columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import take
from planefold.views.dense_context import DenseContext


@final
@dataclass(frozen=True, eq=False)
class Inputs:
    """Up to `most` of the input's units: all, or those that matter most.

    A unit is a number or a derived term. A column's 0/1 terms join its number, or else make one
    unit, whose value is 1 and whose weights are those of the row's category.
    """

    context: DenseContext
    most: int

    @cached_property
    def _terms(self) -> tuple[Array, Array]:
        """For each of the first layer's inputs: its feature, and whether it is a 0/1 term."""
        network = self.context.network
        owners = network.input_map.owners if network.input_map else np.arange(len(network.features))
        return owners, network.input_flags

    @cached_property
    def _leaders(self) -> Array:
        """For each input, the one that stands for its unit."""
        owners, flags = self._terms
        order = np.argsort(flags, kind="stable")
        features, first = np.unique(owners[order], return_index=True)
        leaders = order[first][np.searchsorted(features, owners)]
        return np.where(flags, leaders, np.arange(len(flags)))

    @property
    def count(self) -> int:
        """How many units there are, shown or not."""
        return len(np.unique(self._leaders))

    @cached_property
    def shown(self) -> Array:
        """The input that stands for each unit shown."""
        units = np.unique(self._leaders)
        if len(units) <= self.most:
            return units
        ranks = np.argsort(self.context.matters)[self._terms[0][units]]
        return np.sort(units[np.argsort(ranks, kind="stable")[: self.most]])

    @property
    def features(self) -> Array:
        return self._terms[0][self.shown]

    @property
    def categorical(self) -> Array:
        return self._terms[1][self.shown]

    @property
    def names(self) -> list[str]:
        network, names = self.context.network, self.context.names[0]
        units = zip(self.shown, self.features, self.categorical, strict=True)
        return [network.features[feature] if coded else names[i] for i, feature, coded in units]

    def worded(self, x: Numeric) -> Numeric:
        """Marks the units that have a word for a value in the row `x`: a category, or a gap."""
        cells, encoder = take(x, self.features), self.context.network.input_map
        alone = [not encoder or encoder.terms[i][0] == "x" for i in self.shown]
        return np.maximum(self.categorical, np.isnan(cells) * np.array(alone))

    def sums(self, read: Numeric, weights: Numeric) -> Numeric:
        """What each unit adds to each sum, (units, width), when the first layer reads `read`."""
        used, members = self._members
        return (members * take(read, used)) @ take(weights, used)

    def weights(self, read: Numeric, weights: Numeric) -> Numeric:
        """Each unit's row of `weights`: that of its 0/1 term that is on, or else of its number."""
        (used, members), flags = self._members, self._terms[1]
        if not flags[used].any():
            return take(weights, self.shown)
        on = members * flags[used] * take(read, used)
        unflagged = 1 - np.minimum(np.sum(on, axis=1, keepdims=True), 1)
        return (on + members * ~flags[used] * unflagged) @ take(weights, used)

    @cached_property
    def _members(self) -> tuple[Array, Array]:
        """The inputs of the units shown, and which belong to which, (units, those inputs)."""
        used = np.flatnonzero(np.isin(self._leaders, self.shown))
        return used, 1.0 * (self._leaders[used] == self.shown[:, None])
