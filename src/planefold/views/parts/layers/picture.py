"""One space's rows in a square, with their classes named in place."""

from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.run.space import Space
from planefold.scene import Frame, Key, Mark, Panel, Paths, take
from planefold.scene.panel import BARE, SQUARE, Size
from planefold.scene.theme import FAINT
from planefold.views.context import ViewContext
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.layered import Layered
from planefold.views.parts.layers.names import class_labels, class_spots
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import HOVER, dots, hovering, legend

# Rows fill the square from -1 to 1. Far outliers stop at the edge, just inside the window.
EDGE, WINDOW = 1.08, 1.12


def square_frame(size: Size = SQUARE) -> Frame:
    return Frame((-WINDOW, WINDOW, -WINDOW, WINDOW), size, BARE).equal()


def border(frame: Frame) -> Mark:
    x0, x1, y0, y1 = frame.window + np.repeat(frame.unit, 2) * [1, -1, 1, -1]
    return Paths(np.array([[[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0]]]), FAINT, alpha=0.6)


def fitted(space: Space, places: Array) -> Array:
    """Some of a space's rows, scaled alike along both axes to fill the square."""
    usual = space.xy[space.usual]
    low, high = usual.min(axis=0), usual.max(axis=0)
    half = np.max(high - low) / 2 or 1
    return np.clip((space.xy[places] - (low + high) / 2) / half, -EDGE, EDGE)


def class_keys(context: ViewContext) -> list[Key]:
    return legend(context) if len(context.classes) <= MOST_KEYS else []


def rows_panel(layered: Layered, frame: Frame, xy: Numeric, **parts: Any) -> Panel:
    """The rows, named as the pointer passes. `parts` are a Panel's, with marks for on top."""
    ring, hover = hovering(layered.context, frame, xy)
    example = layered.examples.beside(frame, take(xy, HOVER), HOVER)
    marks = [border(frame), dots(layered.context, xy), *parts.pop("marks"), *ring, *example]
    return Panel(frame, marks, gestures=[*hover, *parts.pop("gestures", ())], **parts)


def picture_panel(layered: Layered, depth: int) -> Panel:
    context, frame, space = layered.context, square_frame(), layered.drawn[depth]
    xy, title = fitted(space, layered.places), wording.title(space)
    names = [class_labels(context, frame, class_spots(context, xy))] if context.classes else []
    return rows_panel(layered, frame, xy, marks=names, title=title, note=wording.note(space))
