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
    keys, last_bits = np.empty((len(asked), count), np.int64), 2 ** len(points).bit_length() - 1
    # Chance breaks ties, and not the order of a file, which is often that of its labels.
    lots = np.random.default_rng(0).permutation(len(points))
    for start in range(0, len(asked), BLOCK):
        rows = asked[block := slice(start, start + BLOCK)]
        # This is half the squared distance.
        apart = halves - (points[rows] @ points.T if products is None else products[block])
        apart = apart.astype(float, copy=False)
        apart += halves[rows, None]
        is_own = (np.arange(len(rows)), rows) if groups is None else groups[rows, None] == groups
        apart[is_own] = np.inf
        # Such floats sort as their bits do. With each point's lot in its last bits, a
        # partition finds the neighbours, in half the time of `argpartition`.
        bits = apart.view(np.int64)
        bits &= ~last_bits
        bits |= lots
        bits.partition(count, axis=1)
        keys[block] = np.sort(bits[:, :count])
    squares = 2 * (keys & ~last_bits).view(float)
    return lots.argsort()[keys & last_bits], np.sqrt(np.maximum(squares, 0))
