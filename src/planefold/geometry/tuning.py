"""Tilting a plane by gradient descent, until a network's slice agrees with the whole network."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array, sample
from planefold.geometry.slices import Plane
from planefold.geometry.statistics import standardiser
from planefold.network import Network
from planefold.network.activations import softmax

# How far each step goes, in standard units.
RATES = np.geomspace(0.08, 0.01, 60)
# A step may cost about this many products, which sets how many rows it sees, within these bounds.
WORK, TUNED_ROWS = 2e7, (200, 800)


def output_deltas(network: Network, by_scores: Array) -> Array:
    """A gradient by the scores, as one by the last layer's sums, less its activation's slope."""
    if network.targets is not None:
        return by_scores @ network.targets
    return by_scores[:, -network.sizes[-1] :]


def tuned(network: Network, plane: Plane, points: Array, scale: Array) -> Plane:
    """A plane near this one on which `points`, (rows, axes), keep their scores better.

    The first layer must be linear in the axes, whose units are `scale`.
    """
    reading = plane.embedding.reading(network)
    assert reading
    (axes, centre, size), first = reading, network.layers[0]
    weights = np.zeros((len(scale), first.width))
    np.add.at(weights, axes, first.weights * (scale[axes] / size)[:, None])
    bias = (plane.origin[axes] - centre) / size @ first.weights + first.bias
    projector, basis = plane.projector * scale[:, None], plane.basis / scale
    # Only directions that the first layer sees can matter, and they are few however wide the data.
    span = np.linalg.qr(np.hstack([projector, basis.T, weights]))[0]
    layers = [replace(first, weights=span.T @ weights, bias=bias), *network.layers[1:]]
    small = Network(layers, (), network.classes, network.targets, cut=network.cut)
    count = int(np.clip(WORK / small.parameters.size, *TUNED_ROWS))
    rows = (points[sample(len(points), count)] - plane.origin) / scale @ span
    projector, basis = _descend(small, rows, span.T @ projector, basis @ span)
    directions, sizes = np.linalg.qr(span @ projector)
    signs = np.sign(np.diag(sizes))
    basis = (sizes * signs[:, None]) @ basis @ span.T
    return replace(
        plane, basis=basis * scale, projector=directions * signs / scale[:, None], kind="tuned"
    )


def _descend(network: Network, rows: Array, projector: Array, basis: Array) -> tuple[Array, Array]:
    """Lower the loss between the scores of the rows and those of their projections."""
    real = network.scores(rows)
    if network.classes:
        answers = real.argmax(axis=1)
        weights, real = np.bincount(answers)[answers, None] ** -0.5, softmax(real)
    else:
        weights = (np.arange(real.shape[1]) == 0) / standardiser(real[:, 0])[1]
    both, mean, square, unit = np.stack([projector, basis.T]), 0.0, 0.0, 0.0
    for step, rate in enumerate(RATES, 1):
        uv = rows @ both[0]
        flat = uv @ both[1].T
        seen = network.read_scores(*network.trace(flat)[-1])
        error = ((softmax(seen) if network.classes else seen) - real) * weights
        pull = network.backward(flat, output_deltas(network, error))[0]
        slope = np.stack([rows.T @ (pull @ both[1]), pull.T @ uv])
        # Measured against the first, slopes of any size can be squared.
        unit = unit or np.abs(slope).max()
        slope = slope / (unit or 1)
        # One size for all entries of a matrix, so that faint directions are not magnified.
        mean = 0.8 * mean + 0.2 * slope
        square = 0.95 * square + 0.05 * np.sum(slope**2, axis=(1, 2), keepdims=True)
        both = both - rate * mean / np.sqrt(square / (1 - 0.95**step) + 1e-300)
        # A point of the plane must project onto itself.
        both[1] = both[1] @ np.linalg.pinv(both[0].T @ both[1])
    return both[0], both[1].T
