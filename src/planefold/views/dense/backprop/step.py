"""One step of gradient descent on one row, with the choices of that row and of the step's size."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.learning.losses import loss, loss_gradient
from planefold.network import Network

# From 1 downwards: 1, 0.3, 0.1, 0.03…
RATES = [float(f"{digit}e{-power}") for power in range(300) for digit in (3, 1)][1:]


@final
@dataclass(frozen=True, eq=False)
class Update:
    """`x` is (1, features), and `y` (1,) as in `Dataset.y`. `kind` names the loss."""

    network: Network
    x: Array
    y: Array
    kind: str | None

    def values(self, network: Network) -> list[Array]:
        """What the first layer reads, then each layer's outputs, each (width,)."""
        return [values[0] for values in network.values(self.x)]

    @cached_property
    def deltas(self) -> list[Array]:
        """For each layer, the loss's gradient by its sums, which is also that by its biases."""
        last = loss_gradient(self.network, self.x, self.y, self.kind)
        return [gradient[0] for gradient in self.network.backward(self.x, last)[1]]

    @cached_property
    def by_weights(self) -> list[Array]:
        return [
            np.outer(*pair) for pair in zip(self.values(self.network), self.deltas, strict=False)
        ]

    @cached_property
    def gradient(self) -> Array:
        """Laid out like `Network.parameters`."""
        return np.concatenate(
            [np.append(*pair) for pair in zip(self.by_weights, self.deltas, strict=True)]
        )

    def moved(self, rate: float) -> Network:
        return self.network.with_parameters(self.network.parameters - rate * self.gradient)

    def loss(self, rate: float = 0) -> float:
        """The row's loss after a step at this rate."""
        return loss(self.moved(rate), self.x, self.y, self.kind)

    @property
    def safe_rate(self) -> float:
        """The largest round rate at which the loss falls by half of what the gradient promises."""
        before, steepness = self.loss(), float(self.gradient @ self.gradient)
        # A loss cannot fall below zero, which rules most rates out at no cost.
        hopeful = [rate for rate in RATES if rate * steepness / 2 <= before][:16] or RATES[-1:]
        good = (r for r in hopeful if self.loss(r) <= before - r * steepness / 2)
        return next(good, hopeful[-1])
