"""Each point's nearest others, found exactly."""

import numpy as np

from planefold.arrays import Array

# How many neighbours vote on a label, and how many a picture is asked to keep.
NEIGHBOURS = 10
# Distances are sorted for this many points at a time, so that they stay in the processor's cache.
BLOCK = 64
# Past this width, it pays to multiply all pairs at once, since only half of them are needed.
WIDE = 128


def nearest(
    points: Array,
    count: int = NEIGHBOURS,
    *,
    asked: Array | None = None,
    groups: Array | None = None,
) -> tuple[Array, Array]:
    """The positions of the points nearest to each of those `asked`, and their distances.

    Both are (asked, count), nearest first. `points`, (points, width), should be centred. A point
    is no neighbour of itself or of its own group, so `count` shrinks if there are too few others.
    """
    is_square = asked is None and points.shape[1] > WIDE
    products = points @ points.T if is_square else None
    asked = np.arange(len(points)) if asked is None else asked
    count = min(count, len(points) - (1 if groups is None else np.bincount(groups).max()))
    halves = np.einsum("ij,ij->i", points, points) / 2
    found, keys = np.empty((len(asked), count), int), np.empty((len(asked), count))
    for start in range(0, len(asked), BLOCK):
        block = slice(start, start + BLOCK)
        rows = asked[block]
        # This is half the squared distance, less a term that is the same for all of a row.
        apart = halves - (points[rows] @ points.T if products is None else products[block])
        apart[(np.arange(len(rows)), rows) if groups is None else groups[rows, None] == groups] = (
            np.inf
        )
        found[block] = apart.argpartition(count, axis=1)[:, :count]
        keys[block] = np.take_along_axis(apart, found[block], axis=1)
    order = keys.argsort(axis=1, kind="stable")
    squares = 2 * (np.take_along_axis(keys, order, axis=1) + halves[asked, None])
    return np.take_along_axis(found, order, axis=1), np.sqrt(np.maximum(squares, 0))


def share_kept(neighbours: Array, xy: Array, asked: Array | None = None) -> float:
    """The share of each point's ten nearest `neighbours` that are so at `xy`, (points, 2), too."""
    true = (neighbours if asked is None else neighbours[asked])[:, :NEIGHBOURS]
    drawn = nearest(xy - np.median(xy, axis=0), asked=asked)[0]
    return float(np.mean((true[:, :, None] == drawn[:, None]).any(axis=2))) if true.size else 1.0
