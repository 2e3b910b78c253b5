"""The exact linear regions of a piecewise-linear network, and its exact class areas."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.embedding import Embedding, is_curved
from planefold.geometry.planes import feature_plane
from planefold.geometry.polygons import WELD, Polygons, outer_edges, outline
from planefold.geometry.slices import Plane, Slice
from planefold.geometry.subdivision import Subdivision, sums_after
from planefold.geometry.switches import has_creases
from planefold.network import Layer, Network
from planefold.network.layer import frozen_numbers

# The maps of all regions hold at most this many numbers, so many outputs allow fewer regions.
MAP_NUMBERS = 60_000_000


@final
@dataclass(frozen=True, eq=False, repr=False)
class Regions:
    """Convex polygons that tile `bounds`, on each of which the last layer's sums are affine.

    Everything is in the plane's coordinates. In region `i` the sums at (u, v) are
    `[u, v, 1] @ maps[i]`. `creases`, (n, 2, 2), are the segments where a neuron switches, and
    `crease_layers` holds the position in `network.layers` of the layer that made each.
    """

    network: Network
    plane: Plane
    bounds: Array
    creases: Array
    crease_layers: Array
    # The work is done on the square from -1 to 1, so that no unit is too large or small.
    _cells: Polygons
    _maps: Array
    _noise: Array

    def __len__(self) -> int:
        return len(self._cells)

    def __repr__(self) -> str:
        return f"<{len(self):,} linear regions of {self.network!r}>"

    @cached_property
    def polygons(self) -> Polygons:
        """A sequence of (corners, 2) arrays, anticlockwise."""
        return Polygons(_in_window(self._cells.vertices, self.bounds), self._cells.offsets)

    @property
    def vertices(self) -> Array:
        return self.polygons.vertices

    @property
    def offsets(self) -> Array:
        """Polygon `i` is `vertices[offsets[i]:offsets[i + 1]]`."""
        return self._cells.offsets

    @cached_property
    def areas(self) -> Array:
        return self._cells.areas * np.diff(self.bounds).prod() / 4

    @cached_property
    def maps(self) -> Array:
        """Each region's slopes and constant for the last layer's sums, (regions, 3, outputs)."""
        slopes = self._maps[:, :2] / (np.diff(self.bounds) / 2)
        constants = self._maps[:, 2] - self.bounds.mean(axis=1) @ slopes
        return np.concatenate([slopes, constants[:, None]], axis=1)

    @cached_property
    def boundary(self) -> Array:
        """The segments, (n, 2, 2), between one predicted class and another."""
        segments = [np.zeros((0, 2, 2))]
        for index in range(len(self.network.classes)):
            points, edges = outer_edges(self._won_by(index, 0.0))
            # The classes on its two sides walk a segment in opposite directions: keep one.
            ends = points[edges[edges[:, 0] < edges[:, 1]]]
            on_frame = (abs(ends.mean(axis=1)) >= 1 - WELD).any(axis=1)
            segments.append(ends[~on_frame])
        return _in_window(np.concatenate(segments), self.bounds)

    def area_of(self, class_index: int, lead: float = 0.0) -> Array:
        """Where a class's score beats every other by more than `lead`, as outline rings.

        The result, (n, 2), holds closed rings between NaN rows, to fill by the nonzero rule.
        With no lead a tie goes to the first class, so the areas are those of `predict`.
        """
        if not self.network.classes:
            raise PlanefoldError("This network predicts a number, not a class. Use area_above.")
        check_choice("class index", class_index, range(len(self.network.classes)))
        return _in_window(outline(self._won_by(class_index, lead)), self.bounds)

    def area_above(self, level: float) -> Array:
        """Where a regression network's first output is above `level`, in the form of `area_of`."""
        if self.network.classes:
            raise PlanefoldError("This network predicts a class, not a number. Use area_of.")
        against_zero = self._scores[:, :, :1] * [1.0, 0.0]
        above = self._leading(against_zero, 0, level, np.zeros(2, bool))
        return _in_window(outline(above), self.bounds)

    def _won_by(self, index: int, lead: float) -> Polygons:
        wins_ties = (np.arange(len(self.network.classes)) > index) & (lead == 0)
        return self._leading(self._scores, index, lead, wins_ties)

    def _leading(self, scores: Array, winner: int, lead: float, wins_ties: Array) -> Polygons:
        from planefold.geometry.cutting import keep_winning

        lead = float(frozen_numbers(lead, "Leads and levels"))
        cells = self._cells
        # Each other score can add a corner to each cell, and cutting one needs scratch rows.
        vertices = np.empty((2 * (len(cells.vertices) + len(cells) * scores.shape[2]) + 8, 2))
        offsets = np.empty(len(cells) + 1, np.int64)
        contest = (scores, int(winner), lead, wins_ties, self._score_noise)
        count = keep_winning(cells.vertices, cells.offsets, *contest, vertices, offsets)
        return Polygons(vertices[: offsets[count]], offsets[: count + 1])

    @cached_property
    def _scores(self) -> Array:
        """Each region's slopes and constant for the classes' scores, (regions, 3, classes)."""
        network, last, outputs = self.network, self.network.layers[-1], self._maps
        if not is_exact(network):
            raise PlanefoldError(
                f"The scores pass through {last.function.label}, which is curved, so only the "
                "regions are exact. Find the areas from a grid of predictions."
            )
        nothing = np.zeros(last.width)
        if has_creases(last):
            same, own = Layer(np.eye(last.width), nothing, "identity"), np.arange(len(self))
            outputs = sums_after(last, same, self._cells, outputs, parents=own, noise=self._noise)
        constant = network.read_scores(nothing, nothing)
        return network.read_scores(self._maps, outputs) - np.outer([1, 1, 0], constant)

    @cached_property
    def _score_noise(self) -> float:
        if self.network.layers[-1].activation == "step":
            return WELD * float(abs(self._scores).max())
        targets = self.network.targets
        return float(self._noise.max() if targets is None else (abs(targets) @ self._noise).max())


def is_exact(network: Network) -> bool:
    """Whether `regions` can give the network's regions, boundary and areas."""
    last = network.layers[-1]
    # A curved output does no harm if the scores are read before it, which NaN outputs reveal.
    outputs = np.full(last.width, 0.0 if last.function.piecewise_linear else np.nan)
    scores = network.read_scores(np.zeros(last.width), outputs)
    return not _curved_by(network) and bool(np.isfinite(scores).all())


def regions(
    source: object,
    bounds: ArrayLike | None = None,
    plane: Plane | None = None,
    *,
    most: int = limits.REGIONS,
) -> Regions:
    """The linear regions of a network or run within `bounds`, ((u0, u1), (v0, v1)), on `plane`.

    A run's own plane and its data's extent are the defaults; a bare network's are the whole of
    its one or two features, from -1 to 1. Past `most` regions, this raises `TooManyRegions`.
    """
    network = getattr(source, "network", source)
    if not isinstance(network, Network):
        raise PlanefoldError(f"Regions need a Network or a Run, but got {type(source).__name__}.")
    if cause := _curved_by(network):
        raise PlanefoldError(
            f"This network has no exact regions, because {cause}. They need plain features and "
            "hidden layers of identity, relu, leaky_relu or step."
        )
    plane = plane or getattr(source, "plane", None) or _whole_plane(network)
    embedding = Embedding.of(network)
    if len(plane.origin) != len(embedding.owners):
        raise PlanefoldError(
            f"The plane lies in {len(plane.origin)} dimensions, "
            f"but the network's input has {len(embedding.owners)}."
        )
    window = _checked(_extent(source, plane) if bounds is None else bounds)
    with np.errstate(over="ignore", invalid="ignore"):  # Subdivision refuses what overflows.
        first = Slice(network, replace(plane, embedding=embedding)).first
        assert first
        across, middle = np.diff(window) / 2 * first[0], window.mean(axis=1) @ first[0] + first[1]
    most = int(max(1, min(most, limits.REGIONS, MAP_NUMBERS // (3 * network.sizes[-1]))))
    subdivision = Subdivision(network.layers, np.vstack([across, middle]), most)
    cells, maps = subdivision.cells()
    by_layer = [np.concatenate(parts) for parts in subdivision.creases]
    creases = _in_window(np.concatenate(by_layer), window)
    layers = np.arange(len(by_layer)).repeat([len(part) for part in by_layer])
    return Regions(
        network,
        plane,
        window,
        creases=creases,
        crease_layers=layers,
        _cells=cells,
        _maps=maps,
        _noise=subdivision.noise[-1],
    )


def _curved_by(network: Network) -> str:
    """What keeps the last layer's sums from being piecewise linear, if anything."""
    if is_curved(network):
        return "it computes derived features"
    for number, layer in enumerate(network.layers[:-1], 1):
        if not layer.function.piecewise_linear:
            return f"layer {number} uses {layer.function.label}, which is curved"
    return ""


def _whole_plane(network: Network) -> Plane:
    count = len(Embedding.of(network).owners)
    if count > 2:
        raise PlanefoldError(
            f"The network's input has {count} dimensions, and regions lie on a plane. "
            "Give plane=, or a run with data."
        )
    return feature_plane(np.zeros(count), range(count))


def _extent(source: object, plane: Plane) -> Array:
    """The window that holds a run's rows, or else its stated bounds."""
    if data := getattr(source, "data", None):
        uv = plane.project(data.X)
        low, high = uv.min(axis=0), uv.max(axis=0)
    elif (box := getattr(source, "bounds", None)) is not None:
        middle = plane.project(box.mean(axis=1))
        reach = np.ptp(plane.embedding(box.T), axis=0) @ abs(plane.projector)
        low, high = middle - reach / 2, middle + reach / 2
    else:
        low = high = np.zeros(2)
    margin = np.where(high > low, 0, np.maximum(1, abs(low)))
    return np.stack([low - margin, high + margin], axis=1)


def _checked(bounds: ArrayLike) -> Array:
    window = frozen_numbers(bounds, "Bounds")
    if window.shape != (2, 2) or not (window[:, 0] < window[:, 1]).all():
        raise PlanefoldError(
            f"Bounds are ((x0, x1), (y0, y1)) with x0 < x1 and y0 < y1, but got {window.tolist()}."
        )
    return window


def _in_window(points: Array, window: Array) -> Array:
    """From the square to the window. This form lands exactly on its sides."""
    return (1 - points) / 2 * window[:, 0] + (1 + points) / 2 * window[:, 1]
