"""A model's last dense layer, as a Network that is known to give the model's own outputs."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.importers.recording.blocks import ModelBlock
from planefold.network import Layer, RecordedLayer

# As a share of the outputs' size. It allows for a GPU's and half precision's rounding.
TOLERANCE = 5e-3


class LastWeights(NamedTuple):
    """The matrix in a model's last block, and the vectors there that may be its bias."""

    matrix: Array
    vectors: Sequence[Array]


def last_weights(block: ModelBlock) -> LastWeights | None:
    """A copy, which stays as it is when the model trains on."""
    matrices = block.matrices
    if not matrices or len(matrices[-1].shape) != 2 or min(matrices[-1].shape) > limits.CLASSES:
        return None
    sizes = {(size,) for size in matrices[-1].shape}
    vectors = [w for step in block.steps for w in step.weights if w.shape in sizes]
    return LastWeights(matrices[-1].read().astype(float), [w.read() for w in vectors[-2:]])


def dense_head(
    weights: LastWeights, layers: Sequence[RecordedLayer], outputs: Array
) -> Layer | None:
    """The layer that makes `outputs` from one of `layers`, if these weights make one."""
    width = outputs.shape[1]
    biases = [*(v for v in weights.vectors if len(v) == width), np.zeros(width)]
    for layer, matrix in product(layers, (weights.matrix.T, weights.matrix)):
        if matrix.shape == (layer.values.shape[1], width):
            products = layer.values @ matrix
            for bias in biases:
                if activation := _activation(products + bias, outputs):
                    return Layer(matrix, bias, activation)
    return None


def _activation(sums: Array, outputs: Array) -> str | None:
    from scipy.special import expit, log_softmax, softmax

    ways = [("identity", sums), ("sigmoid", expit(sums))]
    if sums.shape[1] > 1:
        ways += [("softmax", softmax(sums, axis=1)), ("softmax", log_softmax(sums, axis=1))]
    # Measured against how the outputs vary, which is little in a model that has not trained.
    allowed = TOLERANCE * np.ptp(outputs, axis=0).max() + 1e-6 * np.abs(outputs).max()
    return next((name for name, ours in ways if np.abs(ours - outputs).max() <= allowed), None)
