"""Which part of a plane is drawn, and where X starts on it."""

import numpy as np

from planefold.arrays import Array
from planefold.geometry.slices import Plane
from planefold.geometry.statistics import standardiser
from planefold.scene.panel import around
from planefold.views.domain import Domain


def window_on(
    plane: Plane, rows: Array, *, margin: bool, holding: Array | None, bounds: Array | None
) -> Array:
    """A window, (x0, x1, y0, y1), on the rows and the row `holding`, unless `bounds` fix it."""
    # A slanted plane has a wider margin, as room for its features' arrows.
    window = around(plane.project(rows), (0.07 if plane.axes else 0.12) if margin else 0)
    if holding is not None:
        at = plane.project(holding)
        if ((at < window[::2]) | (at > window[1::2])).any():
            window = around(np.stack([window[::2], window[1::2], at]), 0.04)
    if len(plane.axes) == 1:
        window[2:] = 0, 1
    return window if bounds is None else np.append(bounds, window[len(bounds) :])


def first_place(plane: Plane, rows: Array, groups: Array, domain: Domain) -> Array:
    """A row that could exist: amid the data on a true plane, and otherwise a real one."""
    # Between one class and the middle, the answer is clear but no neuron is yet at rest.
    uv = plane.project(rows)
    centre, scale = standardiser(uv)
    aim = (standardiser(uv[groups == groups.min()])[0] + centre) / 2
    if plane.is_true and not domain.is_mixed:
        return domain.snap(plane.lift(aim))
    gaps = np.isnan(rows).sum(axis=1)
    return rows[np.argmin(np.linalg.norm((uv - aim) / scale, axis=1) + gaps / 4)].copy()
