"""A model's last dense layer, as a Network that is known to give the model's own outputs."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.special import expit, log_softmax, softmax

from planefold.arrays import Array
from planefold.importers.recording.blocks import ModelBlock
from planefold.network import Layer, RecordedLayer

# A head may miss by this share of the outputs' range, which allows for a GPU's rounding.
TOLERANCE = 5e-3


def dense_head(last: ModelBlock, layers: Sequence[RecordedLayer], outputs: Array) -> Layer | None:
    """The layer that makes `outputs` from one of `layers`, if the `last` block's weights do."""
    width, matrices = outputs.shape[1], last.matrices
    if not matrices or len(matrices[-1].shape) != 2 or width not in matrices[-1].shape:
        return None
    weights = matrices[-1].read().astype(float)
    vectors = [w.read() for step in last.steps for w in step.weights if w.shape == (width,)]
    biases = [*vectors[-2:], np.zeros(width)]
    for layer, matrix in product(layers, (weights.T, weights)):
        if matrix.shape == (layer.values.shape[1], width):
            products = layer.values @ matrix
            for bias in biases:
                if activation := _activation(products + bias, outputs):
                    return Layer(matrix, bias, activation)
    return None


def _activation(sums: Array, outputs: Array) -> str | None:
    """The activation that turns `sums` into `outputs`, if any does."""
    ways = [("identity", sums), ("sigmoid", expit(sums))]
    if sums.shape[1] > 1:
        ways += [("softmax", softmax(sums, axis=1)), ("softmax", log_softmax(sums, axis=1))]
    # Measured against how the outputs vary, which is little in a model that has not trained.
    allowed = TOLERANCE * np.ptp(outputs, axis=0).max() + 1e-6 * np.abs(outputs).max()
    return next((name for name, ours in ways if np.abs(ours - outputs).max() <= allowed), None)
