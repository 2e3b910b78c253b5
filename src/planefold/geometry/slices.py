"""A plane through a larger space, and a network as it is on that plane."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric, sample
from planefold.data.target import Target
from planefold.geometry.embedding import Embedding
from planefold.geometry.statistics import blocks
from planefold.network import Network

# Below this agreement, a plane's background would mislead more than it shows.
TRUE_ENOUGH = 0.8
# Planes are measured on a sample of this many rows.
MEASURED_ROWS = 10_000
# An answer that the network gives to fewer rows than this counts for less, as its share is noisy.
ENOUGH_ROWS = 20


@final
@dataclass(frozen=True, eq=False)
class Plane:
    """The points `origin + uv @ basis` of `embedding`, with `basis` (2, axes).

    `projector`, (axes, 2), takes any point to its `uv`. `kind` is "whole" when the plane is all
    of the space, "features" when it follows the two `axes`, and otherwise says how it was chosen.
    `agreement` is the share of rows whose real prediction equals that of their projection (R² for
    regression). `by_class` is the same with each predicted class counting alike, however rare.
    """

    origin: Array
    basis: Array
    projector: Array
    kind: str
    axes: tuple[int, ...] = ()
    embedding: Embedding = field(default_factory=Embedding)
    agreement: float = 1.0
    by_class: float = 1.0

    @property
    def merit(self) -> float:
        """The lower agreement, lest a plane that misses a rare class pass for true."""
        return min(self.agreement, self.by_class)

    @property
    def is_true(self) -> bool:
        return self.merit >= TRUE_ENOUGH

    def lift(self, uv: Numeric) -> Numeric:
        """The rows at these places. Each has the nearest of each feature's categories."""
        return self.embedding.rows(uv @ self.basis + self.origin)

    def project(self, x: Numeric) -> Numeric:
        return (self.embedding(x) - self.origin) @ self.projector

    def measured(self, network: Network, X: Array) -> "Plane":
        """This plane with its agreement on the rows `X`."""
        if self.kind == "whole" or not len(X):
            return self
        X = X[sample(len(X), MEASURED_ROWS)]
        return self.against(network, self.project(X), network.decide(X))

    def against(self, network: Network, uv: Array, real: Array) -> "Plane":
        """This plane with its agreement on rows at `uv` whose `real` predictions are known."""
        seen = Slice(network, self).decide(uv)
        agreement = by_class = Target.of(network.classes).score(seen, real)
        if network.classes:
            shares = 1 / np.maximum(np.bincount(real), ENOUGH_ROWS)
            by_class = float(np.average(seen == real, weights=shares[real]))
        return replace(self, agreement=agreement, by_class=by_class)


@final
@dataclass(frozen=True, eq=False)
class Slice:
    """A network as a function of places on a plane, `uv`, (points, 2).

    Unless it reads curved terms, the plane is folded into its first layer, so that the work does
    not grow with the number of features.
    """

    network: Network
    plane: Plane

    @cached_property
    def _reading(self) -> tuple[Array, Array] | None:
        """What the first layer reads, as a matrix, (2, inputs), and an offset."""
        if not (reading := self.plane.embedding.reading(self.network)):
            return None
        axes, centre, scale = reading
        return self.plane.basis[:, axes] / scale, (self.plane.origin[axes] - centre) / scale

    @cached_property
    def first(self) -> tuple[Array, Array] | None:
        """The first layer's weights, (2, width), and biases on the plane, if it is linear there."""
        if not self._reading:
            return None
        (matrix, offset), layer = self._reading, self.network.layers[0]
        return matrix @ layer.weights, offset @ layer.weights + layer.bias

    def inputs(self, uv: Numeric) -> Numeric:
        """What the first layer reads, (points, inputs)."""
        if not self._reading:
            return self.network.encode(self.plane.lift(uv))
        return uv @ self._reading[0] + self._reading[1]

    def trace(self, uv: Array) -> list[tuple[Array, Array]]:
        """Each layer's (sums, outputs)."""
        x, steps = uv if self.first else self.inputs(uv), []
        for depth, layer in enumerate(self.network.layers):
            weights, bias = self.first if self.first and not depth else (layer.weights, layer.bias)
            # Stored a neuron at a time, so that NumPy's loops run along the many points.
            sums = np.matmul(x, weights, order="F") + bias
            x = layer.activate(sums)
            steps.append((sums, x))
        return steps

    def scores(self, uv: Array) -> Array:
        """The scores at these places, (points, outputs), as `Network.scores` gives them."""
        widest = max(self.network.sizes[1:] if self.first else self.network.sizes)
        traces = map(self.trace, blocks(uv, max(widest, 250)))
        return np.concatenate([self.network.read_scores(*trace[-1]) for trace in traces])

    def decide(self, uv: Array) -> Array:
        return Target.of(self.network.classes).decide(self.scores(uv))
