"""Markers painted straight into a film's pixels, which is several times quicker than Agg.

Agg's own quick way moves each marker to a whole pixel, so that slow ones jitter. Here a pixel's
cover comes from its distance to the marker's outline, wherever that lies.
"""

from functools import cache

import numpy as np
from matplotlib.path import Path

from planefold.arrays import Array
from planefold.compiled import jit
from planefold.scene.theme import SHAPES

# A shape's distances are kept at so many points a side, out to one marker's size from its middle.
SIDE = 257


@cache
def distance_fields(count: int) -> Array:
    """How far each point lies outside each of the first shapes, (count, SIDE, SIDE)."""
    across = np.linspace(-1, 1, SIDE)
    points = (across + 1j * across[:, None]).ravel()
    fields = [np.abs(points) - 0.5]
    for shape in SHAPES[1:count]:
        corners = shape @ [[1], [1j]]
        edges, offsets = np.roll(corners, -1, axis=0) - corners, points - corners
        gaps = np.abs(offsets - np.clip((offsets / edges).real, 0, 1) * edges).min(axis=0)
        inside = Path(shape).contains_points(np.column_stack([points.real, points.imag]))
        fields.append(np.where(inside, -gaps, gaps))
    return np.array(fields, np.float32).reshape(count, SIDE, SIDE)


@jit(fastmath=True)
def stamp(pixels: Array, clip: Array, fields: Array, shapes: Array, markers: Array) -> None:
    """Paint markers, as `Raster.markers` takes them, inside the whole pixels `clip`."""
    middle = (SIDE - 1) / 2
    for i in range(len(markers)):
        x, y, size, half = markers[i, 0], markers[i, 1], markers[i, 2], markers[i, 3] / 2
        fill, stroke = packed(markers[i, 4:7]), packed(markers[i, 8:11])
        fill_alpha, stroke_alpha = markers[i, 7], markers[i, 11]
        field, cells = fields[shapes[i]], middle / size
        reach = size * (0.75 if shapes[i] else 0.5) + half + 0.5
        left, right = int(max(x - reach + 0.5, clip[0])), int(min(x + reach + 0.5, clip[1]))
        for row in range(int(max(y - reach + 0.5, clip[2])), int(min(y + reach + 0.5, clip[3]))):
            line, up = pixels[len(pixels) - 1 - row], (row + 0.5 - y) * cells
            for column in range(left, right):
                across = (column + 0.5 - x) * cells
                far = max(abs(across), abs(up))
                if far <= middle:
                    out = field[np.uint64(up + middle + 0.5), np.uint64(across + middle + 0.5)]
                else:  # Beyond the field, every shape is much like a circle.
                    out = np.sqrt(across * across + up * up) / middle - 0.55
                out *= size
                if out < half + 0.5:
                    pixel = blend(line[np.uint64(column)], fill, cover(out) * fill_alpha)
                    ring = cover(out - half) - cover(out + half)
                    line[np.uint64(column)] = blend(pixel, stroke, ring * stroke_alpha)


@jit(inline="always")
def cover(out: float) -> float:
    """The share of a pixel that lies inside an edge, when its middle is so far outside."""
    return min(max(0.5 - out, 0.0), 1.0)


@jit(inline="always")
def packed(rgb: Array) -> int:
    return int(rgb[0] * 255 + 0.5) | int(rgb[1] * 255 + 0.5) << 8 | int(rgb[2] * 255 + 0.5) << 16


@jit(inline="always")
def blend(under: int, over: int, share: float) -> int:
    """Red and blue lie far enough apart in a pixel to be mixed in one sum."""
    new = int(share * 256 + 0.5)
    red_blue = (under & 0xFF00FF) * (256 - new) + (over & 0xFF00FF) * new + 0x800080
    green = (under & 0xFF00) * (256 - new) + (over & 0xFF00) * new + 0x8000
    return 0xFF000000 | (red_blue >> 8) & 0xFF00FF | (green >> 8) & 0xFF00
