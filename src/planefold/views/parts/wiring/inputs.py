"""The first layer's inputs, gathered under the user's columns."""

from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import take
from planefold.views.dense_context import DenseContext


@final
class Inputs:
    """The input's units: the `most` that matter most, or all if they are at most `spare` more.

    A unit is a number or a derived term. A column's 0/1 terms join its number, or else make one
    unit, whose value is 1 and whose weights are those of the row's category. Of the `count` units,
    `shown` holds the first layer's input that stands for each one shown.
    """

    def __init__(self, context: DenseContext, most: int, *, spare: int = 0) -> None:
        network, flags = context.network, context.network.input_flags
        self._encoder = network.input_map
        owners = self._encoder.owners if self._encoder else np.arange(len(flags))
        # For each input, the one that stands for its unit.
        order = np.argsort(flags, kind="stable")
        features, first = np.unique(owners[order], return_index=True)
        leaders = order[first][np.searchsorted(features, owners)]
        leaders = np.where(flags, leaders, np.arange(len(flags)))
        units = np.unique(leaders)
        self.count = len(units)
        if self.count > most + spare:
            ranks = np.argsort(context.matters)[owners[units]]
            units = np.sort(units[np.argsort(ranks, kind="stable")[:most]])
        self.shown, self.features, self.categorical = units, owners[units], flags[units]
        names = network.input_names
        self.names = [network.features[owners[i]] if flags[i] else names[i] for i in units]
        # The inputs of the units shown, and which belong to which, (units, those inputs).
        self._used = np.flatnonzero(np.isin(leaders, units))
        self._members = 1.0 * (leaders[self._used] == units[:, None])
        self._flags = flags[self._used]

    def worded(self, x: Numeric) -> Numeric:
        """Marks the units that have a word for a value in the row `x`: a category, or a gap."""
        alone = [not self._encoder or self._encoder.terms[i][0] == "x" for i in self.shown]
        return np.maximum(self.categorical, np.isnan(take(x, self.features)) * np.array(alone))

    def sums(self, read: Numeric, weights: Numeric) -> Numeric:
        """What each unit adds to each sum, (units, width), when the first layer reads `read`."""
        return (self._members * take(read, self._used)) @ take(weights, self._used)

    def weights(self, read: Numeric, weights: Numeric) -> Numeric:
        """Each unit's row of `weights`: that of its 0/1 term that is on, or else of its number."""
        if not self._flags.any():
            return take(weights, self.shown)
        on = self._members * self._flags * take(read, self._used)
        unflagged = 1 - np.minimum(np.sum(on, axis=1, keepdims=True), 1)
        return (on + self._members * ~self._flags * unflagged) @ take(weights, self._used)
