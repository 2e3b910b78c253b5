"""Flat shadows of a wide layer's values, turned to agree with one another."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.geometry.planes import Plane, feature_plane, leading_directions, unit_norm
from planefold.geometry.statistics import sample


def projection(values: Array, y: Array, previous: Array) -> Plane:
    """The plane that best spreads the classes `y`, and next the rows, seen at right angles.

    It is turned, and mirrored if need be, to match where the rows were drawn before: `previous`,
    (rows, 2). One or two dimensions are left as they are.
    """
    width = values.shape[1]
    if width <= 2:
        return feature_plane(np.zeros(width), range(width))
    middle = values.mean(axis=0)
    centred = unit_norm(values - middle)
    members = y[:, None] == np.unique(y)
    counts = members.sum(axis=0)[:, None]
    means = members.T @ centred / counts
    basis = leading_directions(np.vstack([means * np.sqrt(counts), centred / 3]))
    if len(means) > 3:
        basis = _spread_out(basis, means, centred - members @ means)
    left, _, right = np.linalg.svd(
        (centred @ basis).T @ unit_norm(previous - previous.mean(axis=0))
    )
    basis = basis @ left @ right
    # With its origin straight behind zero, the plane shows adding a bias as a plain shift.
    plane = Plane(middle, basis.T, basis, "projection")
    return replace(plane, origin=middle - middle @ basis @ basis.T)


def _spread_out(basis: Array, means: Array, residuals: Array) -> Array:
    """Tilt a plane until the classes that lie closest on it are further apart.

    Three classes' means lie in one plane, but on the plane of most variance more will overlap.
    """
    residuals = residuals[sample(len(residuals), 400)]
    floor = np.sum(means**2) / len(means) / 50
    for step in np.geomspace(0.3, 0.02, 60):
        seen, blur = means @ basis, residuals @ basis
        noise = np.sum(blur**2) / len(blur) + floor or 1
        gaps = np.sum((seen[:, None] - seen) ** 2, axis=2) / noise
        # This is the slope of the sum, over pairs of classes, of 1 / (1 + gap).
        pull = (1 + gaps) ** -2
        slope = means.T @ (pull.sum(axis=1, keepdims=True) * seen - pull @ seen)
        slope -= np.sum(pull * gaps) / 2 * residuals.T @ blur / len(blur)
        basis = np.linalg.qr(basis + step * unit_norm(slope - basis @ (basis.T @ slope)))[0]
    return basis


def variance_kept(plane: Plane, values: Array) -> float:
    """The share of the values' variance that their shadow shows."""
    centred = unit_norm(values - values.mean(axis=0))
    total = np.sum(centred**2)
    return float(np.sum((centred @ plane.projector) ** 2) / total) if total else 1.0


def best_turn(before: Array, after: Array) -> float:
    """The angle of the rotation about zero that takes points, (rows, 2), nearest to others."""
    (a, b), (c, d) = unit_norm(before).T @ unit_norm(after)
    return float(np.arctan2(b - c, a + d))
