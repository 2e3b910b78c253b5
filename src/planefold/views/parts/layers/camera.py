"""A window on a map that the reader zooms and pans, and regions drawn in it."""

from dataclasses import replace
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Button, Frame, Part, Paths, Slider, Switch, control, join, number, take
from planefold.scene.controls import Lasso, Zoom
from planefold.scene.part import Hint
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT
from planefold.views.state import State

# The window's centre, and how often it is halved, up to `MOST_HALVINGS`.
VIEW, MOST_HALVINGS = control("view", np.zeros(3)), 5
# The size at which a page shows the map, as a share of its own.
SCALE = control("scale", 1)
CORNERS = 48
# Widgets that do what a gesture does fold away under this name.
FOLDED = "Zoom and select"


@final
class Viewfinder:
    """`whole` is the frame that shows all of a map, and `frame` the part of it in sight."""

    def __init__(self, whole: Frame) -> None:
        self.whole, self.halvings = whole, np.clip(VIEW[2], 0, MOST_HALVINGS)
        half = whole.span / 2 / 2**self.halvings
        centre = np.clip(VIEW[:2], whole.low + half, whole.low + whole.span - half)
        self.frame = replace(whole, window=pair(centre - half, centre + half).reshape(-1))

    def sees(self, xy: Numeric) -> Numeric:
        """Mark the points, (points, 2), that are in sight."""
        offsets = np.abs(xy - self.frame.low - self.frame.span / 2)
        return np.min(offsets < self.frame.span / 2, axis=1)

    def zooming(self, towards: Numeric) -> Part:
        """Gestures, and a slider, which from afar zooms in on a place, (2,), if that is not NaN."""
        wanted, text = control("zoom", 0), join(number(2**self.halvings, 1), "×")
        centre = np.where((self.halvings > 0) | np.isnan(towards), VIEW[:2], towards)
        then = {VIEW: np.concatenate([centre, wanted[None]])}
        look = {"text": text, "shows": self.halvings, "group": FOLDED, "typed": False}
        return [
            Zoom(VIEW, SCALE, MOST_HALVINGS),
            Slider(wanted, "Zoom", 0, MOST_HALVINGS, 0.25, then=then, **look),
            Hint("Scroll, pinch or press + to zoom."),
        ]

    def selecting(self, state: State, xy: Numeric) -> Part:
        """Selects the rows at `xy` that are in a drawn region or, for a keyboard, in sight."""
        outline, drawing = control("outline", np.full((CORNERS, 2), np.nan)), control("drawing", 0)
        closed = np.concatenate([outline, outline[:1]])[None]
        in_sight = state.selecting(self.sees(xy))
        return [
            Paths(closed, ACCENT, 1.5, fill=ACCENT, tint=0.1, name="outline"),
            Lasso(outline, when=drawing, then=state.selecting(inside(xy, outline))),
            Switch(drawing, "Draw a region"),
            Button(control("framed", 0), "Select the rows in sight", group=FOLDED, then=in_sight),
            state.clear_button,
        ]


def inside(xy: Numeric, corners: Numeric) -> Numeric:
    """Mark the points, (points, 2), from which a ray crosses a polygon an odd number of times."""
    (x0, y0), (x1, y1) = corners.T, take(corners, np.roll(np.arange(len(corners)), 1)).T
    x, y = xy[:, :1], xy[:, 1:]
    crosses = np.not_equal(y0 > y, y1 > y) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
    halves = np.sum(crosses, axis=1) / 2
    return halves > np.floor(halves)
