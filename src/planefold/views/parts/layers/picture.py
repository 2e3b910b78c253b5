"""One space's rows in a square, with their classes named in place."""

import numpy as np

from planefold.arrays import Array
from planefold.run.space import Space
from planefold.scene import Frame, Mark, Panel, Paths, take
from planefold.scene.panel import BARE, SQUARE, Size
from planefold.scene.theme import FAINT
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.colours import own_colourings
from planefold.views.parts.layers.layered import Layered
from planefold.views.parts.layers.names import class_labels, class_spots
from planefold.views.parts.rows.dots import dots, hover_example

# Rows fill the square from -1 to 1. Far outliers stop at the edge, just inside the window.
EDGE, WINDOW = 1.08, 1.12


def square_frame(size: Size = SQUARE) -> Frame:
    return Frame((-WINDOW, WINDOW, -WINDOW, WINDOW), size, BARE).equal()


def border(frame: Frame) -> Mark:
    edges = frame.window + take(frame.unit, [0, 0, 1, 1]) * np.array([1, -1, 1, -1])
    return Paths(take(edges, [[[0, 2], [1, 2], [1, 3], [0, 3], [0, 2]]]), FAINT, alpha=0.6)


def fitted(space: Space, places: Array) -> Array:
    """Some of a space's rows, scaled alike along both axes to fill the square."""
    usual = space.xy[space.usual]
    low, high = usual.min(axis=0), usual.max(axis=0)
    half = np.max(high - low) / 2 or 1
    return np.clip((space.xy[places] - (low + high) / 2) / half, -EDGE, EDGE)


def picture_panel(layered: Layered, depth: int) -> Panel:
    context, frame, space = layered.context, square_frame(), layered.drawn[depth]
    xy, own = fitted(space, layered.places), own_colourings(context, None)[0]
    parts = [
        border(frame),
        own.keys,
        dots(context, xy, fill=own.fill),
        class_labels(context, frame, class_spots(context, xy)),
        hover_example(context, frame, xy),
    ]
    return Panel(frame, parts, wording.title(space), note=wording.note(space))
