"""How a network and its rows lie in memory for the compiled loop."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.learning.lanes import LANES
from planefold.network import ACTIVATIONS, Network

KINDS = list(ACTIVATIONS)

# Rows go through this many at a time. In `work`, a neuron's numbers for them lie side by side,
# an odd number of cache lines from the next neuron's, which spreads them over the whole cache.
BLOCK, STRIDE = 64, 80
# A matrix product writes at least this many rows at a time, and so may run past its last one.
UNROLL = 4

# The rows of `state`, each laid out like `Network.parameters`. PENALISED is 1 for a weight and 0
# for a bias. PULL is the group lasso's gradient for each unit of weight.
WEIGHTS, AVERAGE, GRADIENT, PART, MEAN, SQUARE, PENALISED, PULL = range(8)
# The rows of `work`. ERRORS are the gradients by the sums.
OUTPUTS, SUMS, ERRORS, SCRATCH = range(4)

# Where a layer's weights start in `state`, and its inputs (`below`) and neurons (`at`) in `work`.
LAYER = np.dtype(
    [(name, np.int64) for name in ("inputs", "width", "weights", "below", "at", "kind")]
    + [("parameter", np.float64)]
)
# What the loop needs of `Settings`. `squared` marks squared error.
PLAN = np.dtype(
    [(name, np.int64) for name in ("seed", "batch_size", "squared", "optimizer", "average")]
    + [(name, np.float64) for name in ("learning_rate", "l1", "l2", "group_lasso")]
)


class FlatNetwork(NamedTuple):
    """A layer's inputs end in a neuron of ones, which makes its biases its last row of weights."""

    layers: Array
    state: Array
    work: Array
    size: int  # The number of parameters.
    group_ends: Array  # See `Scaling.groups`.
    group_sizes: Array


class FlatRows(NamedTuple):
    """Row i of `X` should come out as `goals[y[i]]`."""

    X: Array
    goals: Array
    y: Array


def lay_out(network: Network, groups: tuple[Array, Array]) -> FlatNetwork:
    """Zeroed memory for a network of this shape."""
    widths = np.array([network.layers[0].inputs, *(layer.width for layer in network.layers)])
    starts = np.append(0, np.cumsum(widths + UNROLL))
    records, size = [], 0
    for layer, (below, at) in zip(network.layers, pairwise(starts * STRIDE), strict=False):
        kind = KINDS.index(layer.activation)
        records.append((layer.inputs, layer.width, size, below, at, kind, layer.parameter))
        size += (layer.inputs + 1) * layer.width
    # Spare room lets the last vector and the last rows of a product run past the end.
    state = _aligned_zeros(8, ((size + UNROLL * widths[1:].max()) // LANES + 2) * LANES)
    work = _aligned_zeros(4, (starts[-1] + LANES) * STRIDE)
    work[OUTPUTS].reshape(-1, STRIDE)[starts[:-1] + widths] = 1
    for weights, _ in network.split(state[PENALISED]):
        weights[:] = 1
    layers, (ends, sizes) = np.array(records, LAYER), groups
    return FlatNetwork(layers, state, work, size=size, group_ends=ends, group_sizes=sizes)


def layer_outputs(model: FlatNetwork) -> list[Array]:
    """Each layer's outputs for the block of rows that went through last, (STRIDE, width)."""
    places = zip(model.layers["at"].tolist(), model.layers["width"].tolist(), strict=True)
    return [model.work[OUTPUTS, at : at + w * STRIDE].reshape(w, STRIDE).T for at, w in places]


def _aligned_zeros(rows: int, columns: int) -> Array:
    """A vector that straddles cache lines loads at half speed."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)
