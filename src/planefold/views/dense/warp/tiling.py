"""The input's plane as a sheet of tiles, small wherever the network stretches or bends it."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Slice
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.views.dense.warp.stages import is_light
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

# The sheet starts with this many tiles a side, and each round splits this share of them in four.
FIRST_TILES, SPLIT_SHARE = 10, 0.08
# How many it ends with; fewer if a page must store every stage, or it is one frame of many.
TILES, FEWER_TILES = 1100, 500
# A tile's corners, the middles of its sides, and its centre, in its own sides.
CORNERS = UNIT_SQUARE[:4]
MIDDLES = np.vstack([(CORNERS + UNIT_SQUARE[1:]) / 2, [0.5, 0.5]])
# Each of those middles as a blend of the corners.
BLENDS = np.vstack([(np.eye(4) + np.roll(np.eye(4), 1, axis=1)) / 2, np.full(4, 0.25)])


def tiling(context: DenseContext, depth: int) -> tuple[Array, Array]:
    """Places in the input's window, (places, 2), and tiles, as eight of them, (tiles, 8).

    A tile has its corners, each followed by the middle of a side where smaller tiles meet there,
    and otherwise by itself. The tiles suit the first `depth` layers.
    """
    chart, window = Chart(context), context.window
    if not chart.has_background or len(chart.names) == 1:
        return np.zeros((0, 2)), np.zeros((0, 8), int)
    most = TILES if is_light(context.network) and not context.preview else FEWER_TILES
    steps = np.arange(FIRST_TILES) / FIRST_TILES
    lows = pair(steps, steps[:, None]).reshape(-1, 2)
    sides = np.full(len(lows), 1 / FIRST_TILES)

    def places(lows: Array, sides: Array, within: Array) -> Array:
        return window[::2] + np.diff(window)[::2] * (lows[:, None] + sides[:, None, None] * within)

    while len(lows) < most:
        flaws = _flaws(chart.slice, places(lows, sides, np.vstack([CORNERS, MIDDLES])), depth)
        split, kept = np.split(np.argsort(-flaws, kind="stable"), [int(SPLIT_SHARE * len(lows))])
        quarters = lows[split, None] + sides[split, None, None] * CORNERS / 2
        lows = np.vstack([lows[kept], quarters.reshape(-1, 2)])
        sides = np.append(sides[kept], sides[split].repeat(4) / 2)
    outline = np.stack([CORNERS, MIDDLES[:4]], axis=1).reshape(8, 2)
    shares = (lows[:, None] + sides[:, None, None] * outline).round(9) @ [1, 1j]
    corners = np.unique(shares[:, ::2])
    shares = np.where(np.isin(shares, corners), shares, np.roll(shares, 1, axis=1))
    uv = window[::2] + np.diff(window)[::2] * pair(corners.real, corners.imag)
    return uv, np.searchsorted(corners, shares)


@np.errstate(all="ignore")
def _flaws(sliced: Slice, places: Array, depth: int) -> Array:
    """For each tile's nine places, (tiles, 9, 2): how far from flat it gets after any layer."""
    flaws = np.zeros(len(places))
    for _, outputs in sliced.trace(places.reshape(-1, 2))[:depth]:
        values = (outputs / np.ptp(outputs, axis=0).max()).reshape(len(places), 9, -1)
        flaws = np.fmax(flaws, np.abs(values[:, 4:] - BLENDS @ values[:, :4]).max(axis=(1, 2)))
    return flaws
