"""Linear projections of a wide layer's values, turned to agree with one another."""

import numpy as np

from planefold.arrays import Array, sample
from planefold.geometry.planes import feature_plane, leading_directions, unit_norm
from planefold.geometry.slices import Plane
from planefold.network import Network


def guided_projection(values: Array, guide: Array, previous: Array) -> Plane:
    """The plane along which the values vary most with `guide`, (rows, any), seen at right angles.

    A guide must never hold labels or answers: in a wide layer, some plane parts any classes at
    all. The plane is turned, and mirrored if need be, to match where the rows were drawn before:
    `previous`, (rows, 2). One or two dimensions are left as they are.
    """
    width = values.shape[1]
    if width <= 2:
        return feature_plane(np.zeros(width), range(width))
    centred, guide = unit_norm(values - values.mean(axis=0)), unit_norm(guide - guide.mean(axis=0))
    # For a class's score, this is the way in which that class's rows lie from the rest.
    leanings = (guide / (np.linalg.norm(guide, axis=0) + 1e-12)).T @ centred
    basis = leading_directions(np.vstack([leanings, centred / 3]))
    if len(leanings) > 3:
        residuals = centred - guide @ np.linalg.lstsq(guide, centred, rcond=1e-6)[0]
        basis = _spread_out(basis, leanings * np.sqrt(len(leanings) / len(values)), residuals)
    return _aligned(values, basis, previous)


def _holding(values: Array, directions: Array, previous: Array) -> Plane | None:
    """The plane that holds `directions`, (width, any), if they span a line or a plane.

    To a line it adds the direction in which the values vary most.
    """
    varying = np.ptp(values, axis=0)[:, None] > 0
    span, sizes, _ = np.linalg.svd(unit_norm(directions * varying), full_matrices=False)
    span = span[:, sizes > 1e-9]
    if values.shape[1] <= 2 or span.shape[1] not in (1, 2):
        return None
    centred = unit_norm(values - values.mean(axis=0))
    rest = leading_directions(centred - centred @ span @ span.T)
    return _aligned(values, np.linalg.qr(np.hstack([span, rest]))[0][:, :2], previous)


def _aligned(values: Array, basis: Array, previous: Array) -> Plane:
    middle = values.mean(axis=0)
    basis = basis @ best_alignment(unit_norm(values - middle) @ basis, previous)
    # With its origin straight behind zero, the plane shows adding a bias as a plain shift.
    return Plane(middle - middle @ basis @ basis.T, basis.T, basis, "projection")


def layer_planes(network: Network, X: Array, previous: Array) -> list[Plane]:
    """A plane for each layer's outputs on `X`, each matching the last. No label plays a part.

    The guide is the scores that the layers to come would give if each kept its average slope.
    For a number or up to three classes, the last hidden layer's plane holds all that decides them.
    """
    steps, last = network.trace(X), network.layers[-1]
    readout = np.eye(last.width) if network.targets is None else network.targets.T
    if network.classes and readout.shape[1] > 1:
        readout = readout - readout.mean(axis=1, keepdims=True)
    readouts = [readout]
    for depth in range(len(steps) - 1, 0, -1):
        layer, sums = network.layers[depth], steps[depth][0]
        slopes = 1.0 if layer is last else layer.slope(sums).mean(axis=0)
        readouts.insert(0, unit_norm(layer.weights * slopes @ readouts[0]))
    planes = []
    for depth, ((_, values), readout) in enumerate(zip(steps, readouts, strict=True), 1):
        exact = _holding(values, readout, previous) if depth == len(steps) - 1 else None
        planes.append(exact or guided_projection(values, values @ readout, previous))
        previous = planes[-1].project(values)
    return planes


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
    """The share of the values' variance that their projection shows."""
    centred = unit_norm(values - values.mean(axis=0))
    total = np.sum(centred**2)
    return float(np.sum((centred @ plane.projector) ** 2) / total) if total else 1.0


def best_turn(before: Array, after: Array) -> float:
    """The angle of the rotation about zero that takes points, (rows, 2), nearest to others."""
    (a, b), (c, d) = unit_norm(before).T @ unit_norm(after)
    return float(np.arctan2(b - c, a + d))


def best_alignment(xy: Array, previous: Array) -> Array:
    """The turn or mirroring, (2, 2), that takes centred points nearest to where they were."""
    left, _, right = np.linalg.svd(unit_norm(xy).T @ unit_norm(previous - previous.mean(axis=0)))
    return left @ right
