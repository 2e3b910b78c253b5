"""Rewriting a network without changing its function."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.network.network import Network

# For these activations, f(z) + f(-z) is a constant, so the next layer can undo a flip.
MIRROR_SUMS = {"sigmoid": 1.0, "tanh": 0.0}


def flip_parameters(network: Network, signs: Sequence[Array], parameters: Array) -> Array:
    """Parameters for the same function, with each hidden neuron whose sign is -1 turned round.

    `parameters` is one vector, or (checkpoints, parameters).
    """
    flipped = np.array(parameters)
    places = network.split(np.arange(flipped.shape[-1]))
    for depth, (layer, sign) in enumerate(zip(network.layers, signs, strict=True)):
        turned = np.asarray(sign) < 0
        if not turned.any():
            continue
        if layer.activation not in MIRROR_SUMS or depth + 1 == len(places):
            raise PlanefoldError(
                f"Flipping layer {depth + 1} ({layer.activation}) would change the function. "
                "Only hidden sigmoid and tanh neurons can be flipped."
            )
        (weights, bias), (onward, next_bias) = places[depth : depth + 2]
        undone = flipped[..., onward[turned]].sum(axis=-2)
        flipped[..., next_bias] += MIRROR_SUMS[layer.activation] * undone
        for place in weights[:, turned], bias[turned], onward[turned]:
            flipped[..., place] *= -1
    return flipped
