"""Compiled loops that cut convex polygons by lines.

Polygon `i` is `vertices[offsets[i]:offsets[i + 1]]`, anticlockwise. A line is the affine function
`a * u + b * v + c`, and a value within its `noise` of zero counts as zero, so a line that runs
along an edge or through a corner leaves no sliver.
"""

import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit


@jit
def split(
    vertices: Array,
    offsets: Array,
    lines: Array,
    noise: Array,
    new_vertices: Array,
    new_offsets: Array,
    parents: Array,
    creases: Array,
) -> int:
    """Cut each polygon by its own lines, (polygons, 3, width), filling the last four arrays.

    Returns the number of pieces, or -1 if they would take more cuts than `creases` holds.
    """
    width = lines.shape[2]
    low, high = np.empty(width), np.empty(width)
    # A stack of pieces still to cut. Piece `i` may be crossed by the lines `order[:pending[i]]`:
    # deeper pieces only shuffle that prefix, so the one array serves them all.
    order, pending = np.empty(width, np.int64), np.empty(width + 2, np.int64)
    starts = np.empty(width + 2, np.int64)
    stack = np.empty((2 * len(vertices) + 6 * width + 8, 2))
    pieces = cuts = starts[0] = new_offsets[0] = 0
    for cell in range(len(offsets) - 1):
        for j in range(width):
            low[j], high[j] = np.inf, -np.inf
        for i in range(offsets[cell], offsets[cell + 1]):
            u, v = vertices[i, 0], vertices[i, 1]
            for j in range(width):
                value = lines[cell, 0, j] * u + lines[cell, 1, j] * v + lines[cell, 2, j]
                low[j], high[j] = min(low[j], value), max(high[j], value)
        count = 0
        for j in range(width):
            order[count] = j
            count += (low[j] < -noise[j]) & (high[j] > noise[j])
        starts[1] = _copy(vertices, offsets[cell], offsets[cell + 1], stack, starts[0])
        top, pending[0] = 0, count
        while top >= 0:
            start, end, count = starts[top], starts[top + 1], 0
            for k in range(pending[top]):
                j = order[k]
                a, b, c = lines[cell, 0, j], lines[cell, 1, j], lines[cell, 2, j]
                least, most = _reach(stack, start, end, a, b, c)
                order[k], order[count] = order[count], j
                count += (least < -noise[j]) & (most > noise[j])
            if count == 0:
                parents[pieces] = cell
                filled = _copy(stack, start, end, new_vertices, new_offsets[pieces])
                new_offsets[pieces + 1] = filled
                pieces, top = pieces + 1, top - 1
                continue
            if cuts == len(creases):
                return -1
            j = order[count - 1]
            a, b, c = lines[cell, 0, j], lines[cell, 1, j], lines[cell, 2, j]
            middle, starts[top + 2] = _halve(stack, start, end, a, b, c, noise[j])
            for axis in range(2):
                creases[cuts, 0, axis] = stack[start, axis]
                creases[cuts, 1, axis] = stack[middle - 1, axis]
            starts[top + 1], pending[top], pending[top + 1] = middle, count - 1, count - 1
            cuts, top = cuts + 1, top + 1
    return pieces


@jit
def next_sums(
    vertices: Array,
    offsets: Array,
    lines: Array,
    parents: Array,
    noise: Array,
    leak: float,
    is_step: bool,
    weights: Array,
    bias: Array,
) -> Array:
    """The next layer's sums on each piece, (pieces, 3, its width), from its parent's `lines`.

    Pieces of one parent differ in few neurons, so each adds only those to the piece before it.
    """
    sums, width = np.empty((len(parents), 3, len(bias))), len(weights)
    gains, changes, changed = np.zeros(width), np.empty(width), np.empty(width, np.uint64)
    for piece in range(len(parents)):
        cell, start, end = parents[piece], offsets[piece], offsets[piece + 1]
        u = v = 0.0
        for i in range(start, end):
            u, v = u + vertices[i, 0], v + vertices[i, 1]
        u, v = u / (end - start), v / (end - start)
        sibling = piece > 0 and cell == parents[piece - 1]
        for k in range(len(bias)):
            sums[piece, 0, k] = sums[piece - 1, 0, k] if sibling else 0.0
            sums[piece, 1, k] = sums[piece - 1, 1, k] if sibling else 0.0
            sums[piece, 2, k] = sums[piece - 1, 2, k] if sibling else bias[k]
        for j in range(width):
            fires = lines[cell, 0, j] * u + lines[cell, 1, j] * v + lines[cell, 2, j] > noise[j]
            gain = 1.0 if fires else leak
            changes[j], gains[j] = gain - sibling * gains[j], gain
        count = np.uint64(0)
        for j in range(width):  # With no branch, which the processor could not predict.
            changed[count] = j
            count += np.uint64(changes[j] != 0)
        for j in changed[:count]:
            slope = 0.0 if is_step else changes[j]
            a, b = slope * lines[cell, 0, j], slope * lines[cell, 1, j]
            c = changes[j] if is_step else slope * lines[cell, 2, j]
            for k in range(len(bias)):
                sums[piece, 0, k] += a * weights[j, k]
                sums[piece, 1, k] += b * weights[j, k]
                sums[piece, 2, k] += c * weights[j, k]
    return sums


@jit
def keep_winning(
    vertices: Array,
    offsets: Array,
    scores: Array,
    winner: int,
    lead: float,
    wins_ties: Array,
    noise: float,
    new_vertices: Array,
    new_offsets: Array,
) -> int:
    """Trim each polygon to where one of its `scores`, (polygons, 3, classes), leads by `lead`.

    Fills the last two arrays, and returns the number of polygons left.
    """
    kept = new_offsets[0] = 0
    for cell in range(len(offsets) - 1):
        start = new_offsets[kept]
        end = _copy(vertices, offsets[cell], offsets[cell + 1], new_vertices, start)
        for other in range(scores.shape[2]):
            if other == winner:
                continue
            a = scores[cell, 0, winner] - scores[cell, 0, other]
            b = scores[cell, 1, winner] - scores[cell, 1, other]
            c = scores[cell, 2, winner] - scores[cell, 2, other] - lead
            least, most = _reach(new_vertices, start, end, a, b, c)
            if most <= noise and (least < -noise or not wins_ties[other]):
                end = start
                break
            if least < -noise:
                end = _halve(new_vertices, start, end, a, b, c, noise)[0]
        new_offsets[kept + 1] = end
        kept += end > start
    return kept


@jit
def _reach(
    points: Array, start: int, end: int, a: float, b: float, c: float
) -> tuple[float, float]:
    """A line's least and greatest value on a polygon."""
    least, most = np.inf, -np.inf
    for i in range(start, end):
        value = a * points[i, 0] + b * points[i, 1] + c
        least, most = min(least, value), max(most, value)
    return least, most


@jit
def _halve(
    points: Array, start: int, end: int, a: float, b: float, c: float, noise: float
) -> tuple[int, int]:
    """Replace a polygon by its positive part and then the rest, and return where each ends.

    The line must cross the polygon. The positive part starts and ends on the cut. The rows after
    `end` serve as scratch: as many as the polygon has, and four more.
    """
    before, first = end - 1, start
    was = a * points[before, 0] + b * points[before, 1] + c
    value = a * points[first, 0] + b * points[first, 1] + c
    while not value > noise >= was:
        before, first, was = first, first + 1, value
        value = a * points[first, 0] + b * points[first, 1] + c
    enters = was / (was - value) if was < -noise else 0.0
    at, i, last = end + 1, first, first
    while value > noise:
        points[at, 0], points[at, 1] = points[i, 0], points[i, 1]
        at, last, was, i = at + 1, i, value, i + 1 if i + 1 < end else start
        value = a * points[i, 0] + b * points[i, 1] + c
    leaves = value / (value - was) if value < -noise else 0.0
    for axis in range(2):
        entry = points[before, axis] + enters * (points[first, axis] - points[before, axis])
        exit_ = points[i, axis] + leaves * (points[last, axis] - points[i, axis])
        points[end, axis], points[at, axis], points[at + 1, axis] = entry, exit_, exit_
    middle = at + 1
    at = middle + (leaves > 0)  # A cut through a vertex does not repeat it.
    while i != first:
        points[at, 0], points[at, 1] = points[i, 0], points[i, 1]
        at, i = at + 1, i + 1 if i + 1 < end else start
    points[at, 0], points[at, 1] = points[end, 0], points[end, 1]
    return start + middle - end, _copy(points, end, at + (enters > 0), points, start)


@jit
def _copy(source: Array, start: int, end: int, target: Array, at: int) -> int:
    for i in range(start, end):
        target[at, 0], target[at, 1] = source[i, 0], source[i, 1]
        at += 1
    return at
