"""Cutting the square from -1 to 1 by each layer of a piecewise-linear network in turn.

An affine map on the square is (3, width): the values at (u, v) are `[u, v, 1] @ map`.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import final

import numpy as np

from planefold import limits
from planefold.arrays import Array, sample
from planefold.errors import PlanefoldError
from planefold.geometry.polygons import Polygons
from planefold.geometry.switches import has_creases
from planefold.network import Layer

SQUARE = Polygons(np.array([[-1.0, -1], [1, -1], [1, 1], [-1, 1]]), np.array([0, 4]))
# A sum this small, as a share of the terms that make it, is rounding error.
ROUNDING = 1e-12
# Pieces go through a layer in batches of this many, or fewer if they would hold too many neurons.
BATCH = 256
BATCH_NEURONS = 1_000_000


class TooManyRegions(PlanefoldError):
    """A network has more linear regions in the window than were allowed."""

    def __init__(self, most: int = limits.REGIONS) -> None:
        super().__init__(most)

    def __str__(self) -> str:
        return (
            f"The network has more than {self.args[0]:,} linear regions in this window. "
            "Choose smaller bounds."
        )


def sums_after(
    layer: Layer, following: Layer, pieces: Polygons, sums: Array, *, parents: Array, noise: Array
) -> Array:
    """The `following` layer's sums on pieces that no crease of a piecewise-linear layer crosses."""
    from planefold.geometry.cutting import next_sums

    bend = float(layer.slope(np.array(-1.0))), layer.activation == "step"
    onward = following.weights, following.bias
    return next_sums(pieces.vertices, pieces.offsets, sums, parents, noise, *bend, *onward)


@final
class Subdivision:
    """Depth first, a batch at a time, so that wide layers' maps are never all in memory.

    `first` is the first layer's sums, as a map.
    """

    def __init__(self, layers: Sequence[Layer], first: Array, most: int) -> None:
        self.layers, self.first, self.most = layers, first, most
        self.noise = _noise(layers, first)
        self.creases: list[list[Array]] = [[np.zeros((0, 2, 2))] for _ in layers]
        self.count = 1

    def cells(self) -> tuple[Polygons, Array]:
        """The regions and their maps to the last layer's sums. This also fills `creases`."""
        if sum(layer.width for layer in self.layers) ** 2 > self.most:
            self._forecast()
        parts, maps = zip(*self._descend(0, SQUARE, self.first[None]), strict=True)
        return Polygons.joined(parts), np.concatenate(maps)

    def _descend(
        self, depth: int, cells: Polygons, sums: Array
    ) -> Iterator[tuple[Polygons, Array]]:
        pieces, parents, creases = self._split(depth, cells, sums)
        self.count += len(creases)
        if len(creases):
            self.creases[depth].append(creases)
        if depth + 1 == len(self.layers):
            yield pieces, sums[parents]
            return
        size = self._batch_size(depth)
        for start in range(0, len(pieces), size):
            batch = pieces.part(start, start + size)
            onward = self._next_sums(depth, batch, sums, parents[start : start + size])
            yield from self._descend(depth + 1, batch, onward)

    def _forecast(self) -> None:
        """Follow a sample of pieces, to refuse a hopeless network without the work of counting."""
        cells, sums, expected = SQUARE, self.first[None], 1.0
        for depth in range(len(self.layers)):
            pieces, parents, _ = self._split(depth, cells, sums)
            # Capping the largest families errs low, so one unlucky draw refuses nothing.
            families = np.bincount(parents)
            expected *= np.minimum(families, np.quantile(families, 0.98)).mean()
            if expected > 1.5 * self.most:
                raise TooManyRegions(self.most)
            if not any(map(has_creases, self.layers[depth + 1 :])):
                return
            chosen = sample(len(pieces), self._batch_size(depth))
            cells = Polygons.joined([pieces.part(i, i + 1) for i in chosen])
            sums = self._next_sums(depth, cells, sums, parents[chosen])

    def _batch_size(self, depth: int) -> int:
        return max(1, min(BATCH, BATCH_NEURONS // max(self.layers[depth + 1].weights.shape)))

    def _split(self, depth: int, cells: Polygons, sums: Array) -> tuple[Polygons, Array, Array]:
        """The pieces that a layer cuts cells into, each piece's cell, and the cuts."""
        from planefold.geometry.cutting import split

        if not has_creases(self.layers[depth]):
            return cells, np.arange(len(cells)), np.zeros((0, 2, 2))
        room = 8 * len(cells) + self.layers[depth].width ** 2 // 2
        while True:
            room = min(room, self.most - self.count)
            vertices, creases = (
                np.empty((len(cells.vertices) + 4 * room, 2)),
                np.empty((room, 2, 2)),
            )
            offsets, parents = np.empty((2, len(cells) + room + 1), np.int64)
            found = (vertices, offsets, parents, creases)
            count = split(cells.vertices, cells.offsets, sums, self.noise[depth], *found)
            if count >= 0:
                pieces = Polygons(vertices[: offsets[count]], offsets[: count + 1])
                return pieces, parents[:count], creases[: count - len(cells)].copy()
            if room == self.most - self.count:
                raise TooManyRegions(self.most)
            room *= 8

    def _next_sums(self, depth: int, pieces: Polygons, sums: Array, parents: Array) -> Array:
        layer, following = self.layers[depth : depth + 2]
        return sums_after(layer, following, pieces, sums, parents=parents, noise=self.noise[depth])


def _noise(layers: Sequence[Layer], first: Array) -> list[Array]:
    """How far rounding may move each neuron's sum, judged by its terms' sizes on a grid."""
    u, v = np.mgrid[-1:1:5j, -1:1:5j].reshape(2, -1, 1)
    with np.errstate(over="ignore", invalid="ignore"):
        sums, sizes = u * first[0] + v * first[1] + first[2], [abs(first).sum(axis=0)]
        for layer, following in pairwise(layers):
            outputs, reach = layer.activate(sums), abs(sums).max(axis=0)
            if layer.activation == "step":
                reach = np.ones(layer.width)
            # A neuron that is off across the grid may fire between its points.
            reach = np.maximum(abs(outputs).max(axis=0), 0.01 * reach)
            sizes.append(reach @ abs(following.weights) + abs(following.bias))
            sums = outputs @ following.weights + following.bias
    if not all((size < 1e290).all() for size in sizes):
        raise PlanefoldError("The network's sums overflow in this window. Choose smaller bounds.")
    return [ROUNDING * size for size in sizes]
