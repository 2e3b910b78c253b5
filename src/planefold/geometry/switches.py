"""Where a network's neurons switch, found on a grid, for when regions are too many to trace."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Slice
from planefold.network import Layer


def switches(sliced: Slice, grid: Array) -> Array:
    """The first layer in which a neuron switches between each point and its neighbours.

    `grid` is (rows, columns, 2). The result, (rows, columns), holds positions in
    `network.layers`, and −1 where no neuron switches.
    """
    bent = [d for d, layer in enumerate(sliced.network.layers) if has_creases(layer)]
    first, above = [], None
    for row in grid:
        found = np.full(len(row), -1)
        signs = [sums > 0 for sums, _ in sliced.trace(row)]
        for depth in reversed(bent):
            differs = signs[depth] != (above or signs)[depth]
            differs[1:] |= signs[depth][1:] != signs[depth][:-1]
            found[differs.any(axis=1)] = depth
        first.append(found)
        above = signs
    return np.array(first)


def has_creases(layer: Layer) -> bool:
    return layer.function.piecewise_linear and layer.activation != "identity"
