"""Choosing a plane through a larger space."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from planefold.arrays import Array, sample
from planefold.errors import PlanefoldError
from planefold.geometry.embedding import Embedding, is_curved
from planefold.geometry.slices import MEASURED_ROWS, Plane
from planefold.geometry.statistics import inliers
from planefold.geometry.tuning import output_deltas, tuned
from planefold.network import Network

PLAIN = Embedding()
# Planes are compared on this many rows, and every pair is tried of this many features.
SEARCHED_ROWS, PAIRED_FEATURES = 2000, 5
# Axes that a reader knows by name are worth this much agreement.
NAMED_AXES = 0.02
# A plane that agrees as well as this is not worth tuning.
GOOD_ENOUGH = 0.97


def feature_plane(rest: Array, axes: Sequence[int], embedding: Embedding = PLAIN) -> Plane:
    """The plane along two axes (or the line along one), with the others as in the point `rest`."""
    basis = np.zeros((2, len(rest)))
    basis[np.arange(len(axes)), axes] = 1
    origin = np.where(basis.any(axis=0), 0.0, embedding(embedding.rows(rest)))
    kind = "whole" if len(rest) <= 2 else "features"
    return Plane(origin, basis, basis.T, kind, axes=tuple(map(int, axes)), embedding=embedding)


def plane_through(rows: Array, X: Array, embedding: Embedding = PLAIN) -> Plane:
    """The plane through three rows, (3, features), at right angles in standardised units."""
    points, (_, scale) = embedding(rows), embedding.standardiser(embedding(X))
    directions, sizes = np.linalg.qr(((points[1:] - points[0]) / scale).T)
    if abs(sizes[1, 1]) <= 1e-9 * abs(sizes[0, 0]) or not sizes[0, 0]:
        raise PlanefoldError("Those three rows lie on one line, so no plane is fixed by them.")
    plane = _spanned(points[0], scale, directions * np.sign(np.diag(sizes)), "rows")
    return replace(plane, embedding=embedding)


def best_plane(network: Network, X: Array | None, bounds: Array | None = None) -> Plane:
    """The truest plane found, or that of two features if it is about as true."""
    embedding = Embedding.of(network)
    count = len(embedding.owners)
    if count <= 2 or X is None:
        middle = np.zeros(len(network.features)) if bounds is None else bounds.mean(axis=1)
        return feature_plane(embedding(middle), range(min(count, 2)), embedding)
    X = X[sample(len(X), MEASURED_ROWS)]
    few = X[sample(len(X), SEARCHED_ROWS)]
    points, real = embedding(few), network.decide(few)
    near = inliers(points, real if network.classes else None)
    few, points, real = few[near], points[near], real[near]
    centre, scale = embedding.standardiser(points)

    def truest(planes: list[Plane]) -> Plane:
        tried = (
            replace(p, embedding=embedding).against(
                network, (points - p.origin) @ p.projector, real
            )
            for p in planes
        )
        return max(tried, key=lambda plane: plane.merit)

    standard, slopes = (points - centre) / scale, _lead_slopes(network, few) * scale
    best = truest(_slanted(standard, slopes, centre=centre, scale=scale))
    if best.merit < GOOD_ENOUGH and not is_curved(network):
        best = truest([best, tuned(network, best, points, scale)])
    effects = np.abs(slopes * standard).mean(axis=0)[: len(embedding.numbers)]
    strongest = np.sort(np.argsort(-effects, kind="stable")[:PAIRED_FEATURES])
    typical = embedding(embedding.rows(centre))
    if pairs := [feature_plane(typical, axes) for axes in combinations(strongest, 2)]:
        named = truest(pairs)
        if named.merit >= best.merit - NAMED_AXES and named.is_true >= best.is_true:
            best = named
    return best.measured(network, X)


@np.errstate(over="ignore", invalid="ignore")
def by_influence(network: Network, X: Array) -> Array:
    """The features' positions, those that move the answer most first, by slopes at the rows `X`."""
    embedding = Embedding.of(network)
    points = embedding(X)
    effects = _lead_slopes(network, X) * (points - embedding.standardiser(points)[0])
    by_feature = np.zeros((len(network.features), len(X)))
    np.add.at(by_feature, embedding.owners, effects.T)
    return np.argsort(-np.abs(by_feature).mean(axis=1), kind="stable")


def unit_norm(values: Array) -> Array:
    """The values, scaled so that their squares add up to 1, unless they are all zero."""
    values = values / (np.abs(values).max() or 1)
    return values / (np.linalg.norm(values) or 1)


def leading_directions(rows: Array) -> Array:
    """The two along which the rows reach furthest, (columns, 2), with largest entries positive."""
    space = np.eye(min(rows.shape[1], 100), dtype=np.result_type(rows, np.float32))
    if rows.shape[1] > len(space):
        # Repeated products find the few directions that matter far sooner than a decomposition.
        space = np.random.default_rng(0).normal(size=(rows.shape[1], 16)).astype(space.dtype)
        for _ in range(6):
            space = np.linalg.qr(rows.T @ (rows @ space))[0]
    reduced = rows @ space
    vectors = space @ np.linalg.eigh(reduced.T @ reduced)[1][:, :-3:-1]
    return vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), [0, 1]])


def _slanted(standard: Array, slopes: Array, *, centre: Array, scale: Array) -> list[Plane]:
    """Planes along the network's gradients and along the data's spread."""
    # With one score the gradients may span only a line; the data's spread supplies the rest.
    directions = leading_directions(np.vstack([unit_norm(slopes), unit_norm(standard) / 100]))
    upright = _spanned(centre, scale, directions, "gradients")
    # The rows need not centre on an unbent slice: lean it to follow them where they are left out.
    uv = standard @ directions
    lean = np.linalg.lstsq(uv, standard - uv @ directions.T, rcond=1e-6)[0]
    return [
        upright,
        replace(upright, basis=(directions.T + lean) * scale),
        _spanned(centre, scale, leading_directions(standard), "components"),
    ]


def _spanned(origin: Array, scale: Array, directions: Array, kind: str) -> Plane:
    return Plane(origin, directions.T * scale, directions / scale[:, None], kind)


def _lead_slopes(network: Network, X: Array) -> Array:
    """At each row, the gradient of the winning class's lead over the runner-up, (rows, axes)."""
    scores = network.scores(X)
    units = np.eye(scores.shape[1])
    if network.classes:
        order = np.argsort(-scores, axis=1)
        lead = units[order[:, 0]] - units[order[:, 1]]
    else:
        lead = units[np.zeros(len(X), int)]
    return Embedding.of(network).slopes(network, X, output_deltas(network, lead))
