"""The grid that `warp` carries through a network."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Slice
from planefold.scene.shapes import pair
from planefold.views.dense.warp.stages import is_light
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart

# Lines each way across the window, and the cells along it when the grid fills a film's frame.
LINES, WIDE_CELLS = 21, 8
# Each line is first traced at so many places to a vertex, to find where it bends, unless the
# network has more parameters than this.
TRIED, MOST_TRACED = 6, 5000


def grid_lines(context: DenseContext, aspect: float | None) -> Array:
    """Lines on the input's plane, (lines, vertices, 2). With `aspect`, they fill such a frame.

    There are none on a plane that says little about the rows.
    """
    network, chart, window = context.network, Chart(context), context.window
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
    return starts + steps * _at_bends(Slice(network, context.plane), tried, count)[..., None]


def _wide(window: Array, aspect: float) -> list[Array]:
    """The places of lines that run past the edges of the first shot, across and up."""
    half = np.diff(window)[::2] / 2
    cells = 2 * (half if half.max() > 2 * half.min() else np.full(2, half.max())) / WIDE_CELLS
    counts = np.ceil(0.7 * WIDE_CELLS * np.maximum(1, [aspect, 1 / aspect]))
    axes = zip(window[::2] + half, cells, counts, strict=True)
    return [middle + cell * np.arange(-count, count + 1) for middle, cell, count in axes]


@np.errstate(all="ignore")
def _at_bends(sliced: Slice, lines: Array, count: int) -> Array:
    """Shares of the way along each line, (lines, count), closer where any layer bends it."""
    bend = np.zeros((len(lines), lines.shape[1] - 2))
    for _, outputs in sliced.trace(lines.reshape(-1, 2)):
        curves = outputs.reshape(*lines.shape[:2], -1) / np.ptp(outputs, axis=0).max()
        bend = np.fmax(bend, np.abs(np.diff(curves, 2, axis=1)).max(axis=2))
    # A chord strays from its arc by the square of its length. Straight parts keep a few vertices.
    density = np.sqrt(np.minimum(bend, 1))
    density += density.mean(axis=1, keepdims=True) / 3 + 1e-9
    reached = np.cumsum(np.pad(density, [(0, 0), (1, 0)]), axis=1)
    shares = np.linspace(0, 1, reached.shape[1])
    return np.array([np.interp(np.linspace(0, line[-1], count), line, shares) for line in reached])
