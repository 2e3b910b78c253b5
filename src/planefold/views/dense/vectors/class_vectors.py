"""The last layer as vectors: each score is a dot product, plus a bias."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.planes import leading_directions
from planefold.geometry.statistics import standardiser
from planefold.network import Network
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names


@final
@dataclass(frozen=True, eq=False)
class ClassVectors:
    """The space in which scores are linear, and the vectors in it of the scores `chosen`.

    That is the last layer's input; or, where classes are target points, its output.
    """

    context: DenseContext
    chosen: Array
    standardised: bool

    @property
    def depth(self) -> int:
        network = self.context.network
        return len(network.layers) - (network.targets is None)

    @cached_property
    def _units(self) -> tuple[Array, Array]:
        values = self.context.values[self.depth]
        own = np.zeros(values.shape[1]), np.ones(values.shape[1])
        return standardiser(values) if self.standardised else own

    def standard(self, values: Numeric) -> Numeric:
        return (values - self._units[0]) / self._units[1]

    def own(self, standard: Numeric) -> Numeric:
        return standard * self._units[1] + self._units[0]

    def points(self, network: Network, X: Array) -> Array:
        """Inputs as they lie in the space, for this network or one of its checkpoints."""
        return self.standard(network.values(X)[self.depth])

    def of(self, network: Network) -> tuple[Array, Array]:
        """Vectors, (chosen, dimensions), and biases, which give the network's own scores."""
        weights, bias = network.layers[-1].weights, network.layers[-1].bias
        if network.targets is not None:
            weights, bias = network.targets.T, -(network.targets**2).sum(axis=1) / 2
        centre, scale = self._units
        return (weights.T * scale)[self.chosen], (bias + centre @ weights)[self.chosen]

    @cached_property
    def basis(self) -> Array:
        """(dimensions, 2): the plane that holds most of the vectors, and next of the rows."""
        vectors = self.of(self.context.network)[0]
        if vectors.shape[1] <= 2:
            return np.eye(vectors.shape[1], 2)
        parts = vectors, self.standard(self.context.values[self.depth])
        ways, rows = (p / (np.abs(p).max() or 1) / np.sqrt(len(p)) for p in parts)
        return leading_directions(np.vstack([ways, 1e-4 * rows]))

    @cached_property
    def is_flat(self) -> bool:
        """Whether the plane holds every vector, so that a score can be read off the picture."""
        vectors = self.of(self.context.network)[0]
        missed = vectors - vectors @ self.basis @ self.basis.T
        return bool(np.abs(missed).max() <= 1e-4 * np.abs(vectors).max())


def score_names(context: DenseContext) -> list[str]:
    network = context.network
    return list(context.names[-1] if network.targets is None else class_names(context.run))
