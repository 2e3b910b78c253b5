"""A slanted plane in the user's terms: which way features move a row, and what its axes are."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import standardiser
from planefold.scene.compass import MOST_ARROWS
from planefold.scene.panel import LABEL_SIZE
from planefold.scene.words import width
from planefold.views.context import shown_rows
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.cells import cells

# A feature is named in an axis if it gives this share of the rows' variance along it.
LEAST_SHARE = 0.08
# In pixels, the longest label that is whole beside an axis in a column of print.
LONGEST_LABEL = 310


def feature_pulls(context: DenseContext) -> tuple[Array, list[str]]:
    """A step on the plane for each, (arrows, 2), and its name.

    A number's is that of one standard deviation more. A category's points to the value that
    moves rows most, and is as long as the spread that the column gives the rows.
    """
    pulls, names = zip(*(_pull(context, i) for i in context.matters[:MOST_ARROWS]), strict=True)
    return np.array(pulls), list(names)


def axis_names(context: DenseContext) -> tuple[str, str]:
    """Each axis by the features that give most of its spread, as in "mostly age − weight"."""
    # The usual sample, so that all figures agree on the names whatever rows each draws.
    context, plane = replace(context, shown=shown_rows(context.run)), context.plane
    points = plane.embedding(context.typical)
    points = points - points.mean(axis=0)
    places = points @ plane.projector
    shares = np.zeros((len(context.network.features), 2))
    np.add.at(shares, plane.embedding.owners, points.T @ places * plane.projector)
    shares /= np.maximum(shares.sum(axis=0), np.finfo(float).tiny)

    def named(axis: int) -> str:
        text, told = "", 0.0
        for feature in np.argsort(-shares[:, axis], kind="stable"):
            pull, name = _pull(context, feature)
            longer = f"{text} {'−' if pull[axis] < 0 else '+'} {name}"
            is_long = width(f"mostly{longer}", LABEL_SIZE) > LONGEST_LABEL
            if text and (is_long or shares[feature, axis] < LEAST_SHARE):
                break
            text, told = longer, told + shares[feature, axis]
        return f"{'mostly' if told > 0.5 else 'partly'}{text.removeprefix(' +')}"

    return named(0), named(1)


def _pull(context: DenseContext, feature: int) -> tuple[Array, str]:
    plane, rows, name = context.plane, context.typical, context.network.features[feature]
    axes = np.flatnonzero(plane.embedding.owners == feature)
    points = plane.embedding(rows)[:, axes]
    centre, scale = standardiser(points)
    if feature in plane.embedding.numbers:
        return plane.projector[axes[0]] * scale[0], name
    moves = (points - centre) @ plane.projector[axes]
    sizes = np.sum(moves**2, axis=1)
    _, first, counts = np.unique(rows[:, feature], return_index=True, return_counts=True)
    row = first[np.argmax(counts * sizes[first])]
    value = cells(context, rows[row], np.array([feature]))[0]
    return moves[row] * np.sqrt(sizes.mean() / (sizes[row] or 1)), f"{name}: {value}"
