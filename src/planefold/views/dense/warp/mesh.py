"""The grid and the sheet of tiles that `warp` carries, each finest where the network bends it."""

import numpy as np

from planefold.arrays import Array
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.views.dense.warp.stages import is_light
from planefold.views.parts.maps.chart import Chart

# Lines each way across the window, and the cells along it when the grid fills a film's frame.
LINES, WIDE_CELLS = 21, 8
# Each line is first traced at so many places to a vertex, to find where it bends, unless the
# network has more parameters than this.
TRIED, MOST_TRACED = 6, 5000
# The sheet starts with this many tiles a side, and each round splits this share of them in four.
FIRST_TILES, SPLIT_SHARE = 10, 0.08
# How many it ends with; fewer if a page must store every stage, or it is one frame of many.
TILES, FEWER_TILES = 1100, 500
# A tile's corners, the middles of its sides, and its centre, in its own sides.
CORNERS = UNIT_SQUARE[:4]
MIDDLES = np.vstack([(CORNERS + UNIT_SQUARE[1:]) / 2, [0.5, 0.5]])
# Each of those middles as a blend of the corners.
BLENDS = np.vstack([(np.eye(4) + np.roll(np.eye(4), 1, axis=1)) / 2, np.full(4, 0.25)])
NO_TILES: tuple[Array, Array] = np.zeros((0, 2)), np.zeros((0, 8), int)


def grid_lines(chart: Chart, aspect: float | None) -> Array:
    """Lines on the input's plane, (lines, vertices, 2). With `aspect`, they fill such a frame.

    There are none on a plane that says little about the rows.
    """
    context, network, window = chart.context, chart.context.network, chart.context.window
    if not chart.has_background:
        return np.zeros((0, 2, 2))
    if len(chart.names) == 1:
        ends = pair(window[:2], 0)[None]
    else:
        u, v = _wide(window, aspect) if aspect else np.linspace(window[::2], window[1::2], LINES).T
        ends = np.concatenate([pair(u[:, None], v[[0, -1]]), pair(u[[0, -1]], v[:, None])])
    starts, steps = ends[:, :1], np.diff(ends, axis=1)
    count = 41 if not is_light(network) else 60 if len(network.layers) < 4 else 80
    count = 2 * count if aspect else count
    if network.parameters.size > MOST_TRACED or context.preview:
        return starts + steps * np.linspace(0, 1, count)[:, None]
    tried = starts + steps * np.linspace(0, 1, TRIED * count)[:, None]
    return starts + steps * _at_bends(chart, tried, count)[..., None]


def _wide(window: Array, aspect: float) -> list[Array]:
    """The places of lines that run past the edges of the first shot, across and up."""
    half = np.diff(window)[::2] / 2
    cells = 2 * (half if half.max() > 2 * half.min() else np.full(2, half.max())) / WIDE_CELLS
    counts = np.ceil(0.7 * WIDE_CELLS * np.maximum(1, [aspect, 1 / aspect]))
    axes = zip(window[::2] + half, cells, counts, strict=True)
    return [middle + cell * np.arange(-count, count + 1) for middle, cell, count in axes]


def _carried(chart: Chart, places: Array) -> list[Array]:
    """Each layer's outputs at (groups, places, 2), as shares of the widest range among them."""
    traced = (outputs for _, outputs in chart.slice.trace(places.reshape(-1, 2)))
    return [(x / np.ptp(x, axis=0).max()).reshape(*places.shape[:2], -1) for x in traced]


@np.errstate(all="ignore")
def _at_bends(chart: Chart, lines: Array, count: int) -> Array:
    """Shares of the way along each line, (lines, count), closer where any layer bends it."""
    bend = np.zeros((len(lines), lines.shape[1] - 2))
    for curves in _carried(chart, lines):
        bend = np.fmax(bend, np.abs(np.diff(curves, 2, axis=1)).max(axis=2))
    # A chord strays from its arc by the square of its length. Straight parts keep a few vertices.
    density = np.sqrt(np.minimum(bend, 1))
    density += density.mean(axis=1, keepdims=True) / 3 + 1e-9
    reached = np.cumsum(np.pad(density, [(0, 0), (1, 0)]), axis=1)
    shares = np.linspace(0, 1, reached.shape[1])
    return np.array([np.interp(np.linspace(0, line[-1], count), line, shares) for line in reached])


@np.errstate(all="ignore")
def tiling(chart: Chart, depth: int) -> tuple[Array, Array]:
    """Places in the input's window, (places, 2), and tiles, as eight of them, (tiles, 8).

    A tile has its corners, each followed by the middle of a side where smaller tiles meet there,
    and otherwise by itself. The tiles suit the first `depth` layers.
    """
    if not chart.has_background or len(chart.names) == 1:
        return NO_TILES
    context = chart.context
    low, span = context.window[::2], np.diff(context.window)[::2]
    most = TILES if is_light(context.network) and not context.preview else FEWER_TILES
    steps = np.arange(FIRST_TILES) / FIRST_TILES
    lows = pair(steps, steps[:, None]).reshape(-1, 1, 2)
    sides = np.full((len(lows), 1, 1), 1 / FIRST_TILES)
    while len(lows) < most:
        places, flaws = low + span * (lows + sides * np.vstack([CORNERS, MIDDLES])), np.zeros(1)
        # A tile's flaw is how far from flat it gets after any layer.
        for values in _carried(chart, places)[:depth]:
            flaws = np.fmax(flaws, np.abs(values[:, 4:] - BLENDS @ values[:, :4]).max(axis=(1, 2)))
        split, kept = np.split(np.argsort(-flaws, kind="stable"), [int(SPLIT_SHARE * len(lows))])
        quarters = lows[split] + sides[split] * CORNERS / 2
        lows = np.vstack([lows[kept], quarters.reshape(-1, 1, 2)])
        sides = np.vstack([sides[kept], sides[split].repeat(4, axis=0) / 2])
    outline = np.stack([CORNERS, MIDDLES[:4]], axis=1).reshape(8, 2)
    shares = (lows + sides * outline).round(9) @ [1, 1j]
    corners = np.unique(shares[:, ::2])
    shares = np.where(np.isin(shares, corners), shares, np.roll(shares, 1, axis=1))
    return low + span * pair(corners.real, corners.imag), np.searchsorted(corners, shares)
