"""Paths painted straight into a film's pixels. Agg spends more on each than a small one needs."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit
from planefold.render import stamps
from planefold.render.stamps import blend, cover, distance_fields, packed, stamp


@final
@dataclass(frozen=True, eq=False)
class Raster:
    """Opaque `pixels` of one uint32 each, (rows from the top, columns), to paint inside a box."""

    pixels: Array

    def markers(self, box: Array, shapes: Array, markers: Array) -> None:
        """A row of `markers` is x, y, size and stroke width in pixels, then the fill and stroke."""
        kept = np.isfinite(markers).all(axis=1) & (markers[:, 2] > 0)
        fields, seen = distance_fields(int(shapes.max()) + 1), np.ascontiguousarray(markers[kept])
        stamp(self.pixels, self._clip(box), fields, shapes[kept], seen)

    def paths(self, box: Array, xy: Array, inks: Array) -> None:
        """`xy` is (paths, vertices, 2). A row of `inks` is a fill, a stroke and its width."""
        _paint(self.pixels, self._clip(box), np.ascontiguousarray(xy), inks, *self._scratch)

    def _clip(self, box: Array) -> Array:
        return np.clip(np.floor(box + 0.5), 0, np.repeat(self.pixels.shape[::-1], 2))

    @cached_property
    def _scratch(self) -> tuple[Array, Array, Array]:
        """A number for each pixel, each row's span of them, and a list of places. All end clear."""
        height, width = self.pixels.shape
        spans = np.tile([width + 2, -1], (height, 1))
        return (
            np.zeros((height, width + 2), np.float32),
            spans,
            np.zeros((height * width, 2), np.uint16),
        )


@jit(uses=[stamps])
def _paint(
    pixels: Array, clip: Array, xy: Array, inks: Array, cells: Array, spans: Array, places: Array
) -> None:
    for i in range(len(xy)):
        if inks[i, 3] > 0:
            low, high = _outline(cells, spans, clip, xy[i])
            _fill(pixels, cells, spans, low, high, clip[1], packed(inks[i, :3]), inks[i, 3])
        if inks[i, 7] > 0 and inks[i, 8] > 0:
            count, colour = 0, packed(inks[i, 4:7])
            for k in range(1, xy.shape[1]):
                (x0, y0), (x1, y1) = xy[i, k - 1], xy[i, k]
                if np.isfinite(x0 + y0 + x1 + y1):
                    count = _segment(cells, places, count, clip, x0, y0, x1, y1, inks[i, 8] / 2)
            for k in range(count):
                row, column = places[k, 0], places[k, 1]
                line = pixels[len(pixels) - 1 - row]
                line[column] = blend(line[column], colour, cells[row, column] * inks[i, 7])
                cells[row, column] = 0


@jit
def _outline(cells: Array, spans: Array, clip: Array, path: Array) -> tuple[int, int]:
    """Enter the edges of a path, with each of its rings closed. Returns the rows that they span."""
    low, high, first = clip[3], clip[2], 0
    for k in range(len(path)):
        if not np.isfinite(path[k, 0] + path[k, 1]):
            first = k + 1
            continue
        goes_on = k + 1 < len(path) and np.isfinite(path[k + 1, 0] + path[k + 1, 1])
        end = k + 1 if goes_on else first
        _edge(cells, spans, clip, path[k, 0], path[k, 1], path[end, 0], path[end, 1])
        low, high = min(low, path[k, 1]), max(high, path[k, 1])
    return int(max(low, clip[2])), int(np.ceil(min(high, clip[3])))


@jit(fastmath=True)
def _edge(
    cells: Array, spans: Array, clip: Array, x0: float, y0: float, x1: float, y1: float
) -> None:
    """Enter how an edge changes the cover at each pixel, going right along each row."""
    bottom, top = max(min(y0, y1), clip[2]), min(max(y0, y1), clip[3])
    if top <= bottom:
        return
    slope, sign = (x1 - x0) / (y1 - y0), 1.0 if y1 > y0 else -1.0
    for row in range(int(bottom), int(np.ceil(top))):
        start, end = max(row, bottom), min(row + 1, top)
        a = min(max(x0 + (start - y0) * slope, clip[0]), clip[1])
        b = min(max(x0 + (end - y0) * slope, clip[0]), clip[1])
        left, right = min(a, b), max(a, b) + 1e-7
        density, line = sign * (end - start) / (right - left), cells[row]
        for column in range(int(left), int(right) + 1):
            enters, leaves = max(left, column), min(right, column + 1)
            rise, past = density * (leaves - enters), (enters + leaves) / 2 - column
            line[np.uint64(column)] += rise * (1 - past)
            line[np.uint64(column + 1)] += rise * past
        spans[row, 0], spans[row, 1] = (
            min(spans[row, 0], int(left)),
            max(spans[row, 1], int(right) + 2),
        )


@jit(uses=[stamps], fastmath=True)
def _fill(
    pixels: Array,
    cells: Array,
    spans: Array,
    low: int,
    high: int,
    edge: float,
    colour: int,
    alpha: float,
) -> None:
    """Paint the cover that `_edge` entered, in runs over which it does not change."""
    for row in range(low, high):
        line, changes = pixels[len(pixels) - 1 - row], cells[row]
        column, stop, covered = spans[row, 0], spans[row, 1], 0.0
        while column < stop:
            covered += changes[np.uint64(column)]
            changes[np.uint64(column)], end = 0, column + 1
            while end < stop and changes[np.uint64(end)] == 0:
                end += 1
            share = min(abs(covered), 1.0) * alpha
            if share > 0.002:
                for place in range(column, min(end, int(edge))):
                    line[np.uint64(place)] = blend(line[np.uint64(place)], colour, share)
            column = end
        spans[row, 0], spans[row, 1] = len(changes), -1


@jit(uses=[stamps], fastmath=True)
def _segment(
    cells: Array,
    places: Array,
    count: int,
    clip: Array,
    x0: float,
    y0: float,
    x1: float,
    y1: float,
    half: float,
) -> int:
    """Raise each pixel's cover to that of a round-ended line. Lists new ones, and counts them."""
    across, up, reach = x1 - x0, y1 - y0, half + 0.5
    inverse, slope = 1 / (across * across + up * up + 1e-12), across / up if abs(up) > 1e-6 else 0.0
    # Along a row, the line is within reach for this far to either side of where it crosses.
    spread = reach * np.sqrt(1 + slope * slope) if abs(up) > 1e-6 else 1e9
    left, right = max(min(x0, x1) - reach, clip[0]), min(max(x0, x1) + reach, clip[1])
    bottom, top = max(min(y0, y1) - reach, clip[2]), min(max(y0, y1) + reach, clip[3])
    for row in range(int(bottom + 0.5), int(top + 0.5)):
        y, line = row + 0.5 - y0, cells[row]
        middle = x0 + y * slope
        for column in range(
            int(max(middle - spread, left) + 0.5), int(min(middle + spread, right) + 0.5)
        ):
            x = column + 0.5 - x0
            along = min(max((x * across + y * up) * inverse, 0.0), 1.0)
            out = np.sqrt((x - along * across) ** 2 + (y - along * up) ** 2)
            covered, before = cover(out - half) - cover(out + half), line[np.uint64(column)]
            if covered > before + 1e-4:
                if before == 0:
                    places[count, 0], places[count, 1], count = row, column, count + 1
                line[np.uint64(column)] = covered
    return count
