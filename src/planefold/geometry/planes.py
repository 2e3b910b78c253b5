"""Planes through a larger space, and how true a picture each one gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import inliers, sample, score, standardiser
from planefold.network import Network

# Below this agreement, a plane's background would mislead more than it shows.
TRUE_ENOUGH = 0.8
# Planes are chosen and judged on a sample of this many rows.
JUDGED_ROWS = 10_000


@final
@dataclass(frozen=True, eq=False)
class Plane:
    """The points `origin + uv @ basis`, with `basis` (2, dimensions).

    `projector`, (dimensions, 2), takes any point to its `uv`. `kind` is "whole" when the plane
    is all of the space, "features" when it follows the two `axes`, and otherwise says how it
    was chosen. `agreement` is the share of rows whose real prediction equals that of their
    projection (R² for regression).
    """

    origin: Array
    basis: Array
    projector: Array
    kind: str
    axes: tuple[int, ...] = ()
    agreement: float = 1.0

    @property
    def is_true(self) -> bool:
        return self.agreement >= TRUE_ENOUGH

    def lift(self, uv: Numeric) -> Numeric:
        return uv @ self.basis + self.origin

    def project(self, x: Numeric) -> Numeric:
        return (x - self.origin) @ self.projector

    def judged(self, network: Network, X: Array) -> "Plane":
        """This plane with its agreement on the rows `X`."""
        if self.kind == "whole" or not len(X):
            return self
        X = X[sample(len(X), JUDGED_ROWS)]
        seen = network.decide(self.lift(self.project(X)))
        return replace(self, agreement=score(seen, network.decide(X), bool(network.classes)))


def feature_plane(rest: Array, axes: Sequence[int]) -> Plane:
    """The plane along two features (or the line along one), with the others as in `rest`."""
    basis = np.zeros((2, len(rest)))
    basis[np.arange(len(axes)), axes] = 1
    origin = np.where(basis.any(axis=0), 0.0, rest)
    return Plane(origin, basis, basis.T, "whole" if len(rest) <= 2 else "features", tuple(axes))


def plane_through(points: Array, X: Array) -> Plane:
    """The plane through three points, (3, features), at right angles in standardised units."""
    _, scale = standardiser(X)
    directions, sizes = np.linalg.qr(((points[1:] - points[0]) / scale).T)
    if abs(sizes[1, 1]) <= 1e-9 * abs(sizes[0, 0]) or not sizes[0, 0]:
        raise PlanefoldError("Those three rows lie on one line, so no plane is fixed by them.")
    return _spanned(points[0], scale, directions * np.sign(np.diag(sizes)), "rows")


def best_plane(network: Network, X: Array | None, bounds: Array | None = None) -> Plane:
    """Of the planes along the network's gradients and the data's spread, the truest."""
    count = len(network.features)
    if count <= 2 or X is None:
        middle = np.zeros(count) if bounds is None else bounds.mean(axis=1)
        return feature_plane(middle, range(min(count, 2)))
    X = X[sample(len(X), JUDGED_ROWS)]
    few = X[sample(len(X), 2000)]
    few = few[inliers(few)]
    centre, scale = standardiser(few)
    standard = (few - centre) / scale
    slopes = _score_gradients(network, few) * scale
    # With one score the gradients may span only a line; the data's spread supplies the rest.
    along_gradients = leading_directions(np.vstack([unit_norm(slopes), unit_norm(standard) / 100]))
    candidates = [
        _spanned(centre, scale, along_gradients, "gradients"),
        _spanned(centre, scale, leading_directions(standard), "components"),
    ]
    # The rows need not centre on an unbent slice: lean it to follow them where they are left out.
    uv = standard @ along_gradients
    lean = np.linalg.lstsq(uv, standard - uv @ along_gradients.T, rcond=1e-6)[0]
    candidates.insert(1, replace(candidates[0], basis=(along_gradients.T + lean) * scale))
    return max((plane.judged(network, X) for plane in candidates), key=lambda p: p.agreement)


def unit_norm(values: Array) -> Array:
    """The values, scaled so that their squares add up to 1, unless they are all zero."""
    values = values / (np.abs(values).max() or 1)
    return values / (np.linalg.norm(values) or 1)


def leading_directions(rows: Array) -> Array:
    """The two along which the rows reach furthest, (columns, 2), with largest entries positive."""
    space = np.eye(min(rows.shape[1], 100))
    if rows.shape[1] > len(space):
        # Repeated products find the few directions that matter far sooner than a decomposition.
        space = np.random.default_rng(0).normal(size=(rows.shape[1], 16))
        for _ in range(6):
            space = np.linalg.qr(rows.T @ (rows @ space))[0]
    reduced = rows @ space
    vectors = space @ np.linalg.eigh(reduced.T @ reduced)[1][:, :-3:-1]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])


def _spanned(origin: Array, scale: Array, directions: Array, kind: str) -> Plane:
    return Plane(origin, directions.T * scale, directions / scale[:, None], kind)


def _score_gradients(network: Network, X: Array) -> Array:
    """At each row, the gradient of the winning class's lead over the runner-up."""
    sums, outputs = network.trace(X)[-1]
    seed = np.zeros_like(sums)
    if network.classes and (sums.shape[1] > 1 or network.targets is not None):
        order = np.argsort(-network.read_scores(sums, outputs), axis=1)
        points = np.eye(sums.shape[1]) if network.targets is None else network.targets
        seed = points[order[:, 0]] - points[order[:, 1]]
    else:
        seed[:, 0] = 1
    return network.backward(X, seed)[0]
