"""A network as each column's effect on the first layer, and the score that their total gives.

Effects add, so changing one column needs no pass through the encoder or the first weights. All
here serves arrays and formulas alike. Rows come last, which suits NumPy when layers are narrow.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import final

import numpy as np
from numpy.typing import DTypeLike

from planefold.analysis.column_groups import ColumnGroup
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.network import Label, Network
from planefold.run.run import Run


@final
class Effects:
    """Called on rows, (rows, features), it gives their effects, (channels, groups, rows).

    The channels are the first layer's sums. A product of two features does not add, so its
    factors travel as further channels, and are multiplied once the total is known.
    `used` holds the positions of the `groups` that have any weight.
    """

    def __init__(self, network: Network, typical: Array, groups: Sequence[ColumnGroup]) -> None:
        self.network, self.groups, self._encoder = network, groups, network.input_map
        weights, owners = network.layers[0].weights, np.arange(len(network.features))
        self._factors = np.zeros((0, 2), int)
        if encoder := self._encoder:
            is_product = np.array([kind == "product" for kind, _ in encoder.terms])
            terms = [term for term in encoder.terms if term[0] != "product"]
            pairs = np.array([used for kind, used in encoder.terms if kind == "product"], int)
            factors = np.unique(pairs)
            self._factors = weights.shape[1] + np.searchsorted(factors, pairs).reshape(-1, 2)
            self._product_weights = weights[is_product].T
            self._encoder = replace(encoder, terms=(*terms, *(("x", (i,)) for i in factors)))
            weights = np.pad(weights[~is_product], (0, len(factors)))
            weights[len(terms) :, network.layers[0].width :] = np.eye(len(factors))
            owners = self._encoder.owners
        homes = {column: place for place, group in enumerate(groups) for column in group.columns}
        owners = np.array([homes[owner] for owner in owners.tolist()])
        # Each group's terms, padded with a term that has no weight.
        counts = np.bincount(owners, minlength=len(groups))
        is_real = np.arange(counts.max()) < counts[:, None]
        self._terms = np.zeros(is_real.shape, int)
        self._terms[is_real] = np.argsort(owners, kind="stable")
        self._weights = (weights.T[:, self._terms] * is_real)[..., None]
        # Terms in the user's units can be large and nearly cancel, so they are centred.
        self._centre = self._encoded(typical).mean(axis=0)
        bias = np.pad(network.layers[0].bias, (0, weights.shape[1] - network.layers[0].width))
        self._bias = (bias + self._centre @ weights)[:, None]
        self.used = np.flatnonzero(self._weights.any(axis=(0, 2, 3)))

    def _encoded(self, x: Numeric) -> Numeric:
        return self._encoder(x) if self._encoder else x

    def __call__(self, x: Numeric) -> Numeric:
        terms = (self._encoded(x) - self._centre).T
        return np.sum(self._weights * terms[self._terms], axis=2)

    def ranked(self, X: Array) -> Array:
        """The groups in `used`, those whose effects vary most over some rows first."""
        return self.used[np.argsort(-self(X)[:, self.used].std(axis=2).sum(axis=0), kind="stable")]

    def factors(self, group: int, rows: Array) -> tuple[Array, Array]:
        """Two matrices whose product is one group's effects, (channels, rows)."""
        weights = self._weights[..., 0][:, group]
        own = weights.any(axis=0)
        terms = (self._encoded(rows) - self._centre)[:, self._terms[group][own]]
        return weights[:, own], terms.T

    def scores(self, totals: Numeric, dtype: DTypeLike = float) -> Numeric:
        """From summed effects, (channels, rows), what `Network.scores` gives, transposed."""
        first, *rest = self.network.layers
        sums = totals + self._bias.astype(dtype)
        if len(self._factors):
            products = sums[self._factors[:, 0]] * sums[self._factors[:, 1]]
            sums = sums[: first.width] + self._product_weights @ products
        for before, layer in zip(self.network.layers, rest, strict=False):
            weights, bias = layer.weights.T.astype(dtype), layer.bias[:, None].astype(dtype)
            sums = weights @ before.activate(sums) + bias
        last = self.network.layers[-1]
        # Probabilities are never read, since the sums decide.
        is_unread = last.activation in ("softmax", "sigmoid") and self.network.classes
        outputs = sums if is_unread else last.activate(sums)
        return self.network.read_scores(sums.T, outputs.T).T


def explained_run(run: object, who: str) -> Run:
    """The run, if it is one whose answers can be traced to its columns."""
    if not isinstance(run, Run) or not run.data:
        raise PlanefoldError(f"{who} needs a run with data, from train or from_model.")
    if not run.is_dense or not run.answers:
        raise PlanefoldError(f"{who} needs a chain of dense layers that predicts the label.")
    return run


def class_position(run: Run, label: Label) -> int:
    """The position of a class, given as itself or as its text."""
    if label in run.classes:
        return run.classes.index(label)
    check_choice("class", str(label), map(str, run.classes))
    return list(map(str, run.classes)).index(str(label))
