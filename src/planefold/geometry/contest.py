"""The plane in which a contest between two or three classes is exact."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.geometry.planes import leading_directions, unit_norm
from planefold.geometry.polygons import clipped


@final
@dataclass(frozen=True, eq=False)
class Contest:
    """Rows at `xy`, (rows, 2), where `xy @ vectors + bias` are the classes' scores less their mean.

    Zero is where the scores tie, if they tie anywhere.
    """

    xy: Array
    vectors: Array
    bias: Array

    def area(self, index: int, window: Array) -> Array:
        """The corners, (corners, 2), of the part of a window where one of the classes wins."""
        corners = window[[[0, 2], [1, 2], [1, 3], [0, 3]]]
        for rival in (other for other in range(len(self.bias)) if other != index):
            scores = corners @ self.vectors + self.bias
            # A tie goes to the first.
            corners = clipped(corners, scores[:, index] - scores[:, rival], strict=index > rival)
        return corners


def contest(values: Array, weights: Array, bias: Array) -> Contest:
    """For scores `values @ weights + bias` of two or three classes.

    Only differences of class vectors decide a contest, and three classes have two. Where they
    span only a line, it runs across, and the rows' main remaining variation runs up.
    """
    weights, bias = weights - weights.mean(axis=1, keepdims=True), bias - bias.mean()
    directions, sizes, _ = np.linalg.svd(weights, full_matrices=False)
    basis = directions[:, : 1 + int(np.sum(sizes[1:2] > 1e-9 * sizes[0]))]
    basis = basis * np.where(weights[:, 0] @ basis > 0, -1, 1)  # The first class lies to the left.
    xy, vectors = values @ basis, basis.T @ weights
    tie = np.linalg.lstsq(vectors.T, -bias, rcond=1e-9)[0]
    xy, bias = xy - tie, bias + tie @ vectors
    if basis.shape[1] == 2:
        return Contest(xy, vectors, bias)
    rest = values - values.mean(axis=0)
    across = unit_norm(rest @ basis)
    rest = np.pad(rest - across @ (across.T @ rest), ((0, 0), (0, 1)))
    up = rest @ leading_directions(unit_norm(rest))[:, 0]
    if np.ptp(up) <= 1e-9 * np.ptp(xy):  # Nothing else varies, so chance spreads the rows.
        up = np.random.default_rng(0).uniform(-1, 1, len(up))
    return Contest(np.column_stack([xy, up]), np.vstack([vectors, 0 * bias]), bias)
