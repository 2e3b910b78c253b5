"""Flat shadows of a wide layer's values, turned to agree with one another."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.geometry.planes import Plane, feature_plane, leading_directions


def shadow(values: Array, y: Array, previous: Array) -> Plane:
    """The plane that best spreads the classes `y`, and next the rows, seen at right angles.

    It is turned, and mirrored if need be, to match where the rows were drawn before: `previous`,
    (rows, 2). One or two dimensions are left as they are.
    """
    width = values.shape[1]
    if width <= 2:
        return feature_plane(np.zeros(width), range(width))
    middle = values.mean(axis=0)
    centred = _unit(values - middle)
    members = y[:, None] == np.unique(y)
    means = members.T @ centred / np.sqrt(members.sum(axis=0))[:, None]
    basis = leading_directions(means.T @ means + 0.1 * centred.T @ centred)
    left, _, right = np.linalg.svd((centred @ basis).T @ _unit(previous - previous.mean(axis=0)))
    basis = basis @ left @ right
    # With its origin straight behind zero, the plane shows adding a bias as a plain shift.
    plane = Plane(middle, basis.T, basis, "shadow")
    return replace(plane, origin=middle - middle @ basis @ basis.T)


def variance_kept(plane: Plane, values: Array) -> float:
    """The share of the values' variance that their shadow shows."""
    centred = _unit(values - values.mean(axis=0))
    total = np.sum(centred**2)
    return float(np.sum((centred @ plane.projector) ** 2) / total) if total else 1.0


def best_turn(before: Array, after: Array) -> float:
    """The angle of the rotation about zero that takes points, (rows, 2), nearest to others."""
    (a, b), (c, d) = _unit(before).T @ _unit(after)
    return float(np.arctan2(b - c, a + d))


def _unit(values: Array) -> Array:
    return values / (np.abs(values).max() or 1)
