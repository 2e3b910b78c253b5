"""The compiled forward and backward passes, on a block of rows."""

from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit
from planefold.learning.lanes import (
    HALF,
    LANES,
    SIX_FIT,
    lane_sum,
    lanewise,
    load,
    one_of,
    store,
    transpose,
)
from planefold.learning.layout import (
    BLOCK,
    ERRORS,
    KINDS,
    OUTPUTS,
    SCRATCH,
    STRIDE,
    SUMS,
    WEIGHTS,
    FlatNetwork,
    FlatRows,
)
from planefold.network.activations import ACTIVATIONS, softplus

SOFTMAX = KINDS.index("softmax")
# The widest layer that `_narrow_gradient` is quicker for.
NARROW = min(4, LANES // 4)

# Softmax mixes neurons, so `forward` does it after a step that changes nothing.
_TABLE = [ACTIVATIONS["identity" if kind == "softmax" else kind] for kind in KINDS]
activate = one_of([activation.value for activation in _TABLE])
slope = one_of([activation.slope for activation in _TABLE])

fill = lanewise(lambda a: a)
plus = lanewise(lambda a, b: a + b)
times = lanewise(lambda a, b: a * b)
inverse = lanewise(lambda a: 1 / a)
larger = lanewise(np.maximum)
plus_product = lanewise(lambda total, a, b: total + a * b)
exp_gap = lanewise(lambda a, b: np.exp(a - b))
plus_squared_gap = lanewise(lambda total, a, b: total + (a - b) * (a - b))
plus_logistic_loss = lanewise(lambda total, z, goal: total + (softplus(z) - goal * z))
gap_times = lanewise(lambda a, b, factor: (a - b) * factor)

# A helper is inlined, since a call would copy every array's description. Only its caller is cached.
helper = jit(
    cache=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False, forceinline=True
)


class Matrix(NamedTuple):
    """Entry (i, j) is `numbers[start + i * down + j * across]`."""

    numbers: Array
    start: int
    down: int
    across: int


@helper
def _tile(C: Matrix, A: Matrix, B: Matrix, span: tuple[int, int, int]) -> None:
    """Some rows of `_product`: the first, how many (4 or 6), and the columns of A."""
    top, height, depth = span
    sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = fill(0)
    for k in range(depth):
        vector, a = load(B.numbers, B.start + k * B.down), A.start + top * A.down + k * A.across
        sum0 = plus_product(sum0, A.numbers[np.uintp(a)], vector)
        sum1 = plus_product(sum1, A.numbers[np.uintp(a + A.down)], vector)
        sum2 = plus_product(sum2, A.numbers[np.uintp(a + 2 * A.down)], vector)
        sum3 = plus_product(sum3, A.numbers[np.uintp(a + 3 * A.down)], vector)
        if height == 6:
            sum4 = plus_product(sum4, A.numbers[np.uintp(a + 4 * A.down)], vector)
            sum5 = plus_product(sum5, A.numbers[np.uintp(a + 5 * A.down)], vector)
    c = C.start + top * C.down
    store(C.numbers, c, sum0)
    store(C.numbers, c + C.down, sum1)
    store(C.numbers, c + 2 * C.down, sum2)
    store(C.numbers, c + 3 * C.down, sum3)
    if height == 6:
        store(C.numbers, c + 4 * C.down, sum4)
        store(C.numbers, c + 5 * C.down, sum5)


@helper
def _product(C: Matrix, A: Matrix, B: Matrix, shape: tuple[int, int]) -> None:
    """C = A @ B, for an A of this shape, and a B and C one vector wide."""
    # Six rows at a time keep the multipliers busy, and four finish with the least waste.
    (rows, depth), top = shape, 0
    while SIX_FIT and (rows - top > 8 or 4 < rows - top <= 6):
        _tile(C, A, B, (top, 6, depth))
        top += 6
    while top < rows:
        _tile(C, A, B, (top, 4, depth))
        top += 4


@helper
def load_rows(work: Array, X: Array, rows: Array) -> None:
    """Make these rows of X the inputs of `forward`."""
    outputs, scratch = work[OUTPUTS], work[SCRATCH]
    whole = X.shape[1] - X.shape[1] % LANES
    for column in range(0, whole, LANES):
        for row in range(len(rows)):
            store(scratch, row * LANES, load(X[np.uintp(rows[row])], column))
        for half in range(0, LANES, HALF):
            for row in range(0, len(rows), HALF):
                turned = (column + half) * STRIDE + row
                transpose((scratch, row * LANES + half, LANES), (outputs, turned, STRIDE))
    for column in range(whole, X.shape[1]):
        for row in range(len(rows)):
            outputs[np.uintp(column * STRIDE + row)] = X[np.uintp(rows[row]), column]


@helper
def forward(model: FlatNetwork, weights: Array, count: int) -> None:
    """Fill in every layer's sums and outputs for the `count` rows loaded."""
    outputs, sums = model.work[OUTPUTS], model.work[SUMS]
    for layer in model.layers:
        kind, parameter, width = layer.kind, layer.parameter, layer.width
        for row in range(0, count, LANES):
            first, end = layer.at + row, layer.at + width * STRIDE
            _product(
                Matrix(sums, first, STRIDE, 1),
                Matrix(weights, layer.weights, 1, width),
                Matrix(outputs, layer.below + row, STRIDE, 1),
                (width, layer.inputs + 1),
            )
            if kind != SOFTMAX:
                for at in range(first, end, STRIDE):
                    store(outputs, at, activate(kind, load(sums, at), parameter))
                continue
            top, total = load(sums, first), fill(0)
            for at in range(first, end, STRIDE):
                top = larger(top, load(sums, at))
            for at in range(first, end, STRIDE):
                store(outputs, at, exp_gap(load(sums, at), top))
                total = plus(total, load(outputs, at))
            for at in range(first, end, STRIDE):
                store(outputs, at, times(load(outputs, at), inverse(total)))


@helper
def _load_goals(model: FlatNetwork, examples: FlatRows, rows: Array) -> None:
    """Put these rows' ideal outputs in the place of the last layer's errors."""
    errors, last = model.work[ERRORS], model.layers[len(model.layers) - 1]
    start, width = last.at, last.width
    for row in range(len(rows)):
        goal = examples.goals[np.uintp(examples.y[np.uintp(rows[row])])]
        for neuron in range(width):
            errors[np.uintp(start + neuron * STRIDE + row)] = goal[neuron]


@helper
def total_loss(model: FlatNetwork, examples: FlatRows, rows: Array, squared: bool) -> float:
    """The sum of `losses.row_losses` for the rows that `forward` was given."""
    outputs, sums = model.work[OUTPUTS], model.work[SUMS]
    goals, scratch = model.work[ERRORS], model.work[SCRATCH]
    last, total = model.layers[len(model.layers) - 1], 0.0
    _load_goals(model, examples, rows)
    for row in range(0, len(rows), LANES):
        first, end = last.at + row, last.at + last.width * STRIDE
        loss, chance = fill(0), 1.0
        if squared:
            for at in range(first, end, STRIDE):
                loss = plus_squared_gap(loss, load(outputs, at), load(goals, at))
        elif last.kind == SOFTMAX:
            # The right class's probability may round to 0, so go by way of the likeliest's.
            top, peak = load(sums, first), fill(0)
            for at in range(first, end, STRIDE):
                top, peak = larger(top, load(sums, at)), larger(peak, load(outputs, at))
            for at in range(first, end, STRIDE):
                loss = plus(loss, gap_times(top, load(sums, at), load(goals, at)))
            store(scratch, LANES, peak)
            for lane in range(min(LANES, len(rows) - row)):
                chance *= scratch[LANES + lane]
        else:
            for at in range(first, end, STRIDE):
                loss = plus_logistic_loss(loss, load(sums, at), load(goals, at))
        store(scratch, 0, loss)
        for lane in range(min(LANES, len(rows) - row)):
            total += scratch[lane]
        total -= np.log(chance)
    return total


@helper
def backward(
    model: FlatNetwork, examples: FlatRows, rows: Array, squared: bool, share: float
) -> None:
    """Fill in every layer's errors, for `share` of each row's loss."""
    outputs, sums, errors = model.work[OUTPUTS], model.work[SUMS], model.work[ERRORS]
    deepest = len(model.layers) - 1
    last = model.layers[deepest]
    start, width = last.at, last.width
    _load_goals(model, examples, rows)
    for row in range(0, len(rows), LANES):
        # Cross-entropy's gradient by the sums is the plain miss, and so is the perceptron rule.
        factor, mixed = 2 * share if squared else share, fill(0)
        for at in range(start + row, start + width * STRIDE, STRIDE):
            store(errors, at, gap_times(load(outputs, at), load(errors, at), factor))
            mixed = plus_product(mixed, load(errors, at), load(outputs, at))
        if squared and last.kind == SOFTMAX:
            for at in range(start + row, start + width * STRIDE, STRIDE):
                store(errors, at, gap_times(load(errors, at), mixed, load(outputs, at)))
    for depth in range(deepest, -1, -1):
        layer = model.layers[depth]
        kind, parameter = layer.kind, layer.parameter
        for row in range(0, len(rows), LANES):
            if squared or depth < deepest:
                for at in range(layer.at + row, layer.at + layer.width * STRIDE, STRIDE):
                    slopes = slope(kind, load(sums, at), load(outputs, at), parameter)
                    store(errors, at, times(load(errors, at), slopes))
            if depth:
                _product(
                    Matrix(errors, layer.below + row, STRIDE, 1),
                    Matrix(model.state[WEIGHTS], layer.weights, layer.width, 1),
                    Matrix(errors, layer.at + row, STRIDE, 1),
                    (layer.inputs, layer.width),
                )


@helper
def _narrow_gradient(work: Array, layer: Any, gradient: Array, count: int) -> None:
    """A layer's gradient with rows in the lanes, of which its few neurons would fill little."""
    outputs, errors = work[OUTPUTS], work[ERRORS]
    for source in range(layer.inputs + 1):
        for neuron in range(layer.width):
            a, b = layer.below + source * STRIDE, layer.at + neuron * STRIDE
            total = times(load(outputs, a), load(errors, b))
            for row in range(LANES, BLOCK, LANES):
                if row < count:
                    total = plus_product(total, load(outputs, a + row), load(errors, b + row))
            gradient[np.uintp(layer.weights + source * layer.width + neuron)] = lane_sum(total)


@helper
def write_gradient(model: FlatNetwork, gradient: Array, count: int) -> None:
    """Sum the gradient of every parameter over the `count` rows that `backward` was given."""
    outputs, errors, scratch = model.work[OUTPUTS], model.work[ERRORS], model.work[SCRATCH]
    # What a product writes past a row's or a layer's end is overwritten by a later product.
    for layer in model.layers:
        if layer.width <= NARROW and count % LANES == 0:
            _narrow_gradient(model.work, layer, gradient, count)
            continue
        for first in range((layer.width - 1) // LANES * LANES, -1, -LANES):
            # The sum is over rows, so the errors are turned to put neurons in lanes.
            for half in range(0, min(LANES, layer.width - first), HALF):
                for row in range(0, count, HALF):
                    at = layer.at + (first + half) * STRIDE + row
                    transpose((errors, at, STRIDE), (scratch, row * LANES + half, LANES))
            _product(
                Matrix(gradient, layer.weights + first, layer.width, 1),
                Matrix(outputs, layer.below, STRIDE, 1),
                Matrix(scratch, 0, LANES, 1),
                (layer.inputs + 1, count),
            )
