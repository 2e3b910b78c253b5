"""Many polygons in two flat arrays, and the outline of their union."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from planefold.arrays import Array

# In the square from -1 to 1, coordinates this close are one coordinate computed twice.
WELD = 1e-10


@final
@dataclass(frozen=True, eq=False)
class Polygons(Sequence[Array]):
    """Polygon `i` is `vertices[offsets[i]:offsets[i + 1]]`, (corners, 2), anticlockwise."""

    vertices: Array
    offsets: Array

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[i] for i in chosen]
        return self.vertices[self.offsets[chosen] : self.offsets[chosen + 1]]

    @staticmethod
    def joined(parts: Sequence["Polygons"]) -> "Polygons":
        sizes = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        return Polygons(np.concatenate([part.vertices for part in parts]), sizes.cumsum())

    def part(self, start: int, stop: int) -> "Polygons":
        offsets = self.offsets[start : stop + 1]
        return Polygons(self.vertices[offsets[0] : offsets[-1]], offsets - offsets[0])

    @property
    def following(self) -> Array:
        """For each vertex, the position of the next one round its polygon."""
        positions = np.arange(1, len(self.vertices) + 1)
        positions[self.offsets[1:] - 1] = self.offsets[:-1]
        return positions

    @property
    def areas(self) -> Array:
        # Measuring from a polygon's own corner keeps the digits of a small one.
        corners = self.vertices[self.offsets[:-1]].repeat(np.diff(self.offsets), axis=0)
        u, v = (self.vertices - corners).T
        following = self.following
        return np.add.reduceat(u * v[following] - v * u[following], self.offsets[:-1]) / 2


def outer_edges(polygons: Polygons) -> tuple[Array, Array]:
    """The edges that no two polygons share: points, (n, 2), and pairs of their positions.

    The polygons lie in the square from -1 to 1, and meet edge to edge. Points come sorted by
    their first coordinate and then their second.
    """
    (us, column), (vs, row) = map(_welded, polygons.vertices.T)
    places, start = np.unique(column * len(vs) + row, return_inverse=True)
    end = start[polygons.following]
    # Neighbours walk a shared edge in opposite directions, so the directions cancel.
    keys = np.minimum(start, end) * len(places) + np.maximum(start, end)
    keys, edge = np.unique(keys, return_inverse=True)
    left = np.bincount(edge, np.sign(end - start)).astype(int)
    remaining = np.arange(len(keys)).repeat(np.abs(left))
    edges = np.stack(np.divmod(keys[remaining], len(places)), axis=1)
    edges = np.where(left[remaining, None] > 0, edges, edges[:, ::-1])
    return np.stack([us[places // len(vs)], vs[places % len(vs)]], axis=1), edges


def outline(polygons: Polygons) -> Array:
    """The union as closed rings between NaN rows: anticlockwise, and clockwise round holes."""
    if len(polygons) < 2:
        return np.concatenate([polygons.vertices, polygons.vertices[:1]])
    points, edges = outer_edges(polygons)
    # As many edges leave a point as arrive at it, so the two sorted lists pair them off.
    following = np.empty(len(edges), int)
    following[edges[:, 1].argsort()] = edges[:, 0].argsort()
    start, corner = points[edges[:, 0]], points[edges[:, 1]]
    turns = (~((start == corner) & (corner == corner[following])).any(axis=1)).tolist()
    onward, path = following.tolist(), []
    for edge in range(len(edges)):
        ring = []
        while onward[edge] >= 0:
            if turns[edge]:
                ring.append(edge)
            onward[edge], edge = -1, onward[edge]
        if ring:
            path += [*ring, ring[0], -1]
    return np.vstack([corner, [np.nan, np.nan]])[path[:-1]]


def _welded(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's position among them."""
    order = values.argsort()
    ranked = values[order]
    is_new = np.ones(len(values), bool)
    is_new[1:] = ranked[1:] - ranked[:-1] > WELD
    positions = np.empty_like(order)
    positions[order] = is_new.cumsum() - 1
    return ranked[is_new], positions


def clipped(polygon: Array, heights: Array, *, strict: bool = False) -> Array:
    """The part of a convex polygon where a linear function, given at its corners, is 0 or more.

    With `strict`, a function that is 0 all over leaves nothing.
    """
    inside, kept = heights > 0 if strict else heights >= 0, []
    for i in range(len(polygon)):
        if inside[i - 1] != inside[i]:
            share = heights[i - 1] / (heights[i - 1] - heights[i])
            kept.append(polygon[i - 1] + (polygon[i] - polygon[i - 1]) * share)
        if inside[i]:
            kept.append(polygon[i])
    return np.reshape(kept, (-1, polygon.shape[1]))
