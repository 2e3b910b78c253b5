"""Which way the features that matter most move a row on a slanted plane."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import standardiser
from planefold.scene.compass import MOST_ARROWS
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows.cells import cells


def feature_pulls(context: DenseContext) -> tuple[Array, list[str]]:
    """A step on the plane for each, (arrows, 2), and its name.

    A number's is that of one standard deviation more. A category's points to the value that
    moves rows most, and is as long as the spread that the column gives the rows.
    """
    plane, rows = context.plane, context.typical
    points, embedding = plane.embedding(rows), plane.embedding
    centre, scale = standardiser(points)
    pulls, names = [], []
    for feature in context.matters[:MOST_ARROWS]:
        axes, name = np.flatnonzero(embedding.owners == feature), context.network.features[feature]
        if feature in embedding.numbers:
            pull = plane.projector[axes[0]] * scale[axes[0]]
        else:
            moves = (points[:, axes] - centre[axes]) @ plane.projector[axes]
            sizes = np.sum(moves**2, axis=1)
            _, first, counts = np.unique(rows[:, feature], return_index=True, return_counts=True)
            row = first[np.argmax(counts * sizes[first])]
            pull = moves[row] * np.sqrt(sizes.mean() / (sizes[row] or 1))
            name += f": {cells(context, rows[row], feature[None])[0]}"
        pulls.append(pull)
        names.append(name)
    return np.array(pulls), names
