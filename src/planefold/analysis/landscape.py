"""Planes through a network's weights, on which to draw its loss."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array


@final
@dataclass(frozen=True, eq=False)
class WeightPlane:
    """The weights `origin + uv @ basis`. `path`, (checkpoints, 2), is training, projected onto it.

    `kept` is the share of the path's squared distance from its end that the projection shows.
    """

    origin: Array
    basis: Array
    path: Array
    kept: float

    def lift(self, uv: Array) -> Array:
        return self.origin + uv @ self.basis


def along_path(path: Array) -> WeightPlane:
    """The plane through the end of a path, (checkpoints, weights), that stays nearest to it."""
    away = path - path[-1]
    # There are far fewer checkpoints than weights, so the small square is the one to solve.
    mixes = np.linalg.eigh(away @ away.T)[1][:, :-3:-1]
    basis = np.linalg.qr(away.T @ mixes)[0].T
    projection = away @ basis.T
    # Training sets out from the upper left, whatever signs the solver chose.
    signs = np.where(projection[0] > 0, [-1, 1], [1, -1])
    return WeightPlane(
        path[-1], basis * signs[:, None], projection * signs, _share(projection, away)
    )


def along_weights(path: Array, chosen: list[int]) -> WeightPlane:
    """The plane of two weights, with the others as they are at the end of the path."""
    basis = 1.0 * (np.arange(path.shape[1]) == np.array(chosen)[:, None])
    away = path - path[-1]
    origin = np.where(basis.any(axis=0), 0, path[-1])
    return WeightPlane(origin, basis, path[:, chosen], _share(away[:, chosen], away))


def _share(part: Array, whole: Array) -> float:
    size = np.abs(whole).max()
    return min(1.0, float(np.sum((part / size) ** 2) / np.sum((whole / size) ** 2))) if size else 1
