"""The compiled training loop.

Rows go through `LANES` at a time, so that each neuron is one vector. A layer's inputs end in a
vector of ones, which makes its biases the last row of its weights, as in `Network.parameters`.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit
from planefold.learning import lanes
from planefold.learning.lanes import HALF, LANES, lanewise, load, one_of, store, transpose
from planefold.learning.settings import OPTIMIZERS
from planefold.network import ACTIVATIONS, Network, activations

KINDS = list(ACTIVATIONS)
SOFTMAX = KINDS.index("softmax")
MOMENTUM, ADAM = OPTIMIZERS.index("momentum"), OPTIMIZERS.index("adam")

# Softmax mixes neurons, so `_forward` does it after a step that changes nothing.
_TABLE = [ACTIVATIONS["identity" if kind == "softmax" else kind] for kind in KINDS]
activate = one_of([activation.value for activation in _TABLE])
slope = one_of([activation.slope for activation in _TABLE])

fill = lanewise(lambda a: a)
plus = lanewise(lambda a, b: a + b)
times = lanewise(lambda a, b: a * b)
over = lanewise(lambda a, b: a / b)
larger = lanewise(np.maximum)
plus_product = lanewise(lambda total, a, b: total + a * b)
exp_gap = lanewise(lambda a, b: np.exp(a - b))
gap_times = lanewise(lambda a, b, factor: (a - b) * factor)
penalty = lanewise(lambda w, l1, l2: l1 * np.sign(w) + l2 * w)
# What decays towards zero would pass through denormal numbers, which processors are slow at.
flushed = lanewise(lambda a: a * (abs(a) > 1e-15))
mean_square = lanewise(lambda old, g: 0.999 * old + 0.001 * g * g + 1e-30)
adam_step = lanewise(lambda mean, square, unbias: mean / (np.sqrt(square) * unbias + 1e-8))

# The rows of `state`, each laid out like `Network.parameters`.
WEIGHTS, GRADIENT, MEAN, SQUARE, PENALISED = range(5)

LAYER = np.dtype(
    [(name, np.int64) for name in ("inputs", "width", "weights", "below", "at", "kind")]
    + [("parameter", np.float64)]
)

helper = jit(uses=[lanes, activations], no_cpython_wrapper=True, _nrt=False)
entry = jit(uses=[lanes, activations], _nrt=False)


def lay_out(network: Network) -> tuple[Array, Array, Array]:
    """The loop's `layers`, `state` and `work` for a network.

    A layer's record says where its weights start in `state`, and where its inputs (`below`) and
    neurons (`at`) start in the rows of `work`: outputs, sums, gradients by sums, and scratch.
    """
    widths = [network.layers[0].inputs, *(layer.width for layer in network.layers)]
    starts = np.cumsum([0, *widths]) + np.arange(len(widths) + 1)
    records, count = [], 0
    for layer, (below, at) in zip(network.layers, pairwise(starts * LANES), strict=False):
        kind = KINDS.index(layer.activation)
        records.append((layer.inputs, layer.width, count, below, at, kind, layer.parameter))
        count += (layer.inputs + 1) * layer.width
    # Spare room lets the last vector of a row run past its end.
    state = _aligned_zeros(5, (count // LANES + 2) * LANES)
    work = _aligned_zeros(4, (starts[-1] + LANES) * LANES)
    work[0].reshape(-1, LANES)[starts[1:] - 1] = 1
    for weights, _ in network.split(state[PENALISED]):
        weights[:] = 1
    return np.array(records, LAYER), state, work


def _aligned_zeros(rows: int, columns: int) -> Array:
    """A vector that straddles cache lines loads at half speed."""
    room = np.zeros(rows * columns + 16, np.float32)
    start = -room.ctypes.data % 64 // 4
    return room[start : start + rows * columns].reshape(rows, columns)


@helper
def _add_product(
    C: Array, c: int, c_down: int, A: Array, a: int, a_down: int, a_across: int,
    B: Array, b: int, rows: int, inner: int,
) -> None:  # fmt: skip
    """C += A @ B, for a B one vector wide. Each matrix is an array, a start and its strides."""
    for top in range(0, rows, 4):
        a0 = a + top * a_down
        a1 = a + min(top + 1, rows - 1) * a_down
        a2 = a + min(top + 2, rows - 1) * a_down
        a3 = a + min(top + 3, rows - 1) * a_down
        sum0 = sum1 = sum2 = sum3 = fill(0)
        for k in range(inner):
            vector, across = load(B, b + k * LANES), k * a_across
            sum0 = plus_product(sum0, A[np.uintp(a0 + across)], vector)
            sum1 = plus_product(sum1, A[np.uintp(a1 + across)], vector)
            sum2 = plus_product(sum2, A[np.uintp(a2 + across)], vector)
            sum3 = plus_product(sum3, A[np.uintp(a3 + across)], vector)
        for row in range(top, min(top + 4, rows)):
            store(C, c + row * c_down, plus(load(C, c + row * c_down), sum0))
            sum0, sum1, sum2 = sum1, sum2, sum3


@helper
def _forward(layers: Array, weights: Array, work: Array, X: Array, rows: Array) -> None:
    outputs, sums, scratch = work[0], work[1], work[3]
    whole = X.shape[1] - X.shape[1] % LANES
    for column in range(0, whole, LANES):
        for lane in range(len(rows)):
            store(scratch, lane * LANES, load(X[rows[lane]], column))
        for half in range(0, LANES, HALF):
            for lane in range(0, len(rows), HALF):
                at = (column + half) * LANES + lane
                transpose(scratch, lane * LANES + half, outputs, at, HALF)
    for column in range(whole, X.shape[1]):
        for lane in range(len(rows)):
            outputs[np.uintp(column * LANES + lane)] = X[np.uintp(rows[lane]), column]
    for layer in layers:
        first, end = layer.at, layer.at + layer.width * LANES
        for at in range(first, end, LANES):
            store(sums, at, fill(0))
        _add_product(
            sums, first, LANES, weights, layer.weights, 1, layer.width,
            outputs, layer.below, layer.width, layer.inputs + 1,
        )  # fmt: skip
        for at in range(first, end, LANES):
            store(outputs, at, activate(layer.kind, load(sums, at), layer.parameter))
        if layer.kind == SOFTMAX:
            top, total = load(sums, first), fill(0)
            for at in range(first, end, LANES):
                top = larger(top, load(sums, at))
            for at in range(first, end, LANES):
                store(outputs, at, exp_gap(load(sums, at), top))
                total = plus(total, load(outputs, at))
            for at in range(first, end, LANES):
                store(outputs, at, over(load(outputs, at), total))


@helper
def _backward(
    layers: Array, state: Array, work: Array, goals: Array, y: Array, rows: Array,
    squared: bool, share: float,
) -> None:  # fmt: skip
    """Add `share` of these rows' gradients to the state's. Lanes past the rows are never read."""
    outputs, sums, errors, scratch = work[0], work[1], work[2], work[3]
    last = layers[len(layers) - 1]
    for lane in range(len(rows)):
        for neuron in range(last.width):
            errors[last.at + neuron * LANES + lane] = goals[y[rows[lane]], neuron]
    # Cross-entropy's gradient by the sums is the plain miss, and so is the perceptron rule.
    factor, mixed = share * (1 + squared), fill(0)
    for at in range(last.at, last.at + last.width * LANES, LANES):
        store(errors, at, gap_times(load(outputs, at), load(errors, at), factor))
        mixed = plus_product(mixed, load(errors, at), load(outputs, at))
    if squared and last.kind == SOFTMAX:
        for at in range(last.at, last.at + last.width * LANES, LANES):
            store(errors, at, gap_times(load(errors, at), mixed, load(outputs, at)))

    for depth in range(len(layers) - 1, -1, -1):
        layer = layers[depth]
        if squared or depth < len(layers) - 1:
            for at in range(layer.at, layer.at + layer.width * LANES, LANES):
                slopes = slope(layer.kind, load(sums, at), load(outputs, at), layer.parameter)
                store(errors, at, times(load(errors, at), slopes))
        # A weight's gradient sums over rows, so the errors are turned to put neurons in lanes.
        # Lanes past the last neuron are zero, and add nothing to the weights that they overlap.
        for first in range(0, layer.width, LANES):
            for half in range(0, LANES, HALF):
                at, left = layer.at + (first + half) * LANES, layer.width - first - half
                for lane in range(0, len(rows), HALF):
                    transpose(errors, at + lane, scratch, lane * LANES + half, left)
            _add_product(
                state[GRADIENT], layer.weights + first, layer.width, outputs, layer.below, LANES,
                1, scratch, 0, layer.inputs + 1, len(rows),
            )  # fmt: skip
        if depth:
            for at in range(layer.below, layer.below + layer.inputs * LANES, LANES):
                store(errors, at, fill(0))
            _add_product(
                errors, layer.below, LANES, state[WEIGHTS], layer.weights, layer.width, 1,
                errors, layer.at, layer.inputs, layer.width,
            )  # fmt: skip


@helper
def _update(state: Array, optimizer: int, step: int, rate: float, l1: float, l2: float) -> None:
    """Take one step down the gradient, and clear it."""
    size, unbias = state.shape[1], 1.0
    if optimizer == ADAM:
        rate, unbias = rate / (1 - 0.9**step), 1 / np.sqrt(1 - 0.999**step)
    for at in range(0, size, LANES):
        weights, move = load(state, WEIGHTS * size + at), load(state, GRADIENT * size + at)
        if l1 or l2:
            move = plus_product(move, load(state, PENALISED * size + at), penalty(weights, l1, l2))
        if optimizer == MOMENTUM:
            move = flushed(plus_product(move, 0.9, load(state, MEAN * size + at)))
            store(state, MEAN * size + at, move)
        elif optimizer == ADAM:
            move = flushed(move)
            mean = flushed(plus_product(times(0.1, move), 0.9, load(state, MEAN * size + at)))
            square = mean_square(load(state, SQUARE * size + at), move)
            store(state, MEAN * size + at, mean)
            store(state, SQUARE * size + at, square)
            move = adam_step(mean, square, unbias)
        store(state, WEIGHTS * size + at, flushed(plus_product(weights, -rate, move)))
        store(state, GRADIENT * size + at, fill(0))


@helper
def _shuffle(order: Array, seed: int, epoch: int) -> None:
    """Fisher and Yates's shuffle, on SplitMix64, so that the seed and epoch alone fix the order."""
    for i in range(len(order)):
        bits = np.uint64(seed + epoch * len(order) + i) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        j = (bits >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i


@entry
def descend(
    layers: Array, state: Array, work: Array, X: Array, goals: Array, y: Array, order: Array,
    clock: Array, until: int, seed: int, batch: int, squared: bool, optimizer: int,
    rate: float, l1: float, l2: float,
) -> None:  # fmt: skip
    """Train until `until` rows have been seen. A row should come out as `goals[y[row]]`.

    `clock` holds the rows seen, the optimiser's steps, and the epoch that `order` is for.
    """
    while clock[0] < until:
        epoch, start = clock[0] // len(order), clock[0] % len(order)
        if clock[2] != epoch:
            _shuffle(order, seed, epoch)
        end = min(start + batch, len(order))
        for first in range(start, end, LANES):
            rows = order[first : min(first + LANES, end)]
            _forward(layers, state[WEIGHTS], work, X, rows)
            # Dividing by the full size keeps the few rows left at an epoch's end from jolting.
            _backward(layers, state, work, goals, y, rows, squared, 1 / batch)
        clock[0], clock[1], clock[2] = clock[0] + end - start, clock[1] + 1, epoch
        _update(state, optimizer, clock[1], rate, l1, l2)


@entry
def _evaluate(
    layers: Array, weights: Array, work: Array, X: Array, rows: Array, result: Array
) -> None:
    last: Any = layers[len(layers) - 1]
    for first in range(0, len(rows), LANES):
        _forward(layers, weights, work, X, rows[first : first + LANES])
        for neuron in range(last.width):
            store(result[neuron], first, load(work[1], last.at + neuron * LANES))


def last_sums(layers: Array, weights: Array, work: Array, X: Array) -> Array:
    """The last layer's sums, (rows, outputs)."""
    result = np.empty((layers[-1]["width"], len(X) + LANES), np.float32)
    _evaluate(layers, weights, work, X, np.arange(len(X), dtype=np.int32), result)
    return result[:, : len(X)].T
