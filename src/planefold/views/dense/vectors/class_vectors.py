"""The last layer as vectors: each score is a dot product, plus a bias."""

from collections.abc import Callable
from functools import cache
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.planes import leading_directions
from planefold.geometry.statistics import standardiser
from planefold.network import Network
from planefold.scene import default_value
from planefold.scene.theme import INK, class_colour
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.parts.motion.timeline import Timeline


@final
class ClassVectors:
    """The `vectors` of the scores `chosen`, with X's `scores`: as they are, or epoch by epoch.

    They lie in the space after `depth` layers, where scores are linear: the last layer's input or,
    where classes are target points, its output. `distances` run from zero to X's foot on each.
    """

    def __init__(
        self, context: DenseContext, chosen: Array, timeline: Timeline | None, *, standard: bool
    ) -> None:
        network, names = context.network, score_names(context)
        self.context, self._chosen, self.timeline = context, chosen, timeline
        self.depth, self.is_standard = len(network.layers) - (network.targets is None), standard
        self.names = [names[i] for i in chosen]
        own = class_colour(chosen + (len(names) == 1))
        self.colours = own if network.classes else np.full(len(chosen), INK)
        values, self.at = context.values[self.depth], cache(context.run.at)
        units: tuple[Array, Numeric] = standardiser(values) if standard else (0 * values[0], 1)
        self.centre, self.scale = units
        self.typical = (values - self.centre) / self.scale
        self.vectors = self.current(lambda network: self.of(network)[0])
        self.biases = self.current(lambda network: self.of(network)[1])
        # X stays put while the epochs pass.
        if timeline:
            self.x = self.current(lambda network: self.points(network, context.start[None])[0])
        else:
            self.x = (context.x_values[self.depth][0] - self.centre) / self.scale
        products = np.sum(self.vectors * self.x, axis=1)
        self.lengths = np.sqrt(np.sum(self.vectors * self.vectors, axis=1))
        self.distances = products / np.maximum(self.lengths, 1e-300)
        self.scores = products + self.biases
        last, biases = default_value(self.vectors), default_value(self.biases)
        # The usual size of a row's largest score.
        self.reach = np.quantile(np.abs(self.typical @ last.T + biases).max(axis=1), 0.75) or 1
        # The plane, (dimensions, 2), that holds most of the vectors, and next of the rows.
        self.basis = np.eye(last.shape[1], 2)
        if len(self.basis) > 2:
            ways, rows = (p / (np.abs(p).max() or 1) / len(p) ** 0.5 for p in (last, self.typical))
            self.basis = leading_directions(np.vstack([ways, 1e-4 * rows]))
        # A flat plane holds every vector, so that a score can be read off the picture.
        holds = np.abs(last - last @ self.basis @ self.basis.T).max() <= 1e-4 * np.abs(last).max()
        self.is_flat = len(self.basis) <= 2 or (holds and not timeline)
        # Where the plane is all of the input, X can be dragged in it.
        self.is_input = not (self.depth or network.input_map or len(network.features) > 2)

    def current(self, measure: Callable[[Network], Array]) -> Numeric:
        """A measure of the network at the epoch shown."""
        if not self.timeline:
            return measure(self.context.network)
        return self.timeline.pick(lambda i: measure(self.at(i)))

    def points(self, network: Network, X: Array) -> Array:
        """Inputs as they lie in the space, for this network or one of its checkpoints."""
        return (network.values(X)[self.depth] - self.centre) / self.scale

    def of(self, network: Network) -> tuple[Array, Array]:
        """Vectors, (chosen, dimensions), and biases, which give the network's own scores."""
        weights, bias = network.layers[-1].weights, network.layers[-1].bias
        if network.targets is not None:
            weights, bias = network.targets.T, -(network.targets**2).sum(axis=1) / 2
        return (weights.T * self.scale)[self._chosen], (bias + self.centre @ weights)[self._chosen]


def score_names(context: DenseContext) -> list[str]:
    return list(context.names[-1] if context.network.targets is None else class_names(context.run))
