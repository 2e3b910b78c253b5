"""One space's rows in a square, with their classes named in place."""

from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.run.space import Space
from planefold.scene import Frame, Key, Mark, Panel, Paths, Text, take
from planefold.scene.panel import BARE, SQUARE, Size
from planefold.scene.shapes import labels
from planefold.scene.theme import FAINT, INK
from planefold.views.context import ViewContext
from planefold.views.naming import class_names
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.layered import Layered
from planefold.views.parts.layers.wording import MOST_KEYS
from planefold.views.parts.rows.dots import HOVER, MOST_SPOKEN, dots, hovering, legend

# Rows fill the square from -1 to 1. Far outliers stop at the edge, just inside the window.
EDGE, WINDOW = 1.08, 1.12
# Where a name may stand, in pixels from its class.
NUDGES = np.concatenate(
    [r * np.array([[0, 1], [0, -1], [1.2, 0], [-1.2, 0]]) for r in (20, 36, 54, 76)]
)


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


def class_labels(context: ViewContext, frame: Frame, xy: Array) -> Text:
    """Each class's name by its purest spot. A class that holds no spot of its own has none."""
    y, count = context.y, len(context.classes)
    anchors, purity = np.zeros((count, 2)), np.zeros(count)
    for index in np.unique(y):
        own = xy[y == index]
        central = own[np.hypot(*(own - np.median(own, axis=0)).T).argsort()]
        tried = central[:: 1 + len(own) // 12]
        crowd = int(np.clip(len(own) // 2, min(len(own), 8), 40))
        distances = np.abs(xy @ [1, 1j] - (tried @ [1, 1j])[:, None])
        shares = np.mean(y[distances.argpartition(crowd - 1, axis=1)[:, :crowd]] == index, axis=1)
        best = np.argmax(shares >= shares.max() - 0.1)
        prior = len(own) / len(y)
        needed = min(0.95, max(0.4, prior + 3.5 * np.sqrt(prior * (1 - prior) / crowd)))
        anchors[index], purity[index] = tried[best], shares.max() if shares.max() >= needed else 0
    # The purest classes choose first, as there may not be room for all.
    order = np.argsort(-purity, kind="stable")
    nudges = NUDGES if count <= MOST_KEYS else NUDGES[:2] * 0.65
    spots = np.where(purity[:, None, None] > 0, anchors[:, None] + nudges * frame.unit, np.nan)
    spoken = class_names(context.run) if count <= MOST_SPOKEN else list(map(str, context.classes))
    names = [spoken[index] for index in order]
    size = 13 if count <= MOST_KEYS else 11
    # Among many classes, a name that would hide rows is left to the pointer.
    covered = len(xy) if count <= MOST_KEYS else len(xy) // 130
    text = labels(frame, spots[order], names, xy, [], size, covered, bold=count <= MOST_KEYS)
    back = order.argsort()
    return Text(
        np.where(text.alpha[back, None], text.xy[back], anchors),
        np.array(text.text)[back],
        INK,
        size,
        bold=text.bold,
        halo=1,
        alpha=text.alpha[back],
        name="classes",
    )


def class_keys(context: ViewContext) -> list[Key]:
    return legend(context) if len(context.classes) <= MOST_KEYS else []


def rows_panel(layered: Layered, frame: Frame, xy: Numeric, **parts: Any) -> Panel:
    """The rows, named as the pointer passes. `parts` are a Panel's, with marks for on top."""
    ring, hover = hovering(layered.context, frame, xy)
    example = layered.examples.beside(frame, take(xy, HOVER), HOVER)
    marks = [border(frame), dots(layered.context, xy), *parts.pop("marks"), *ring, *example]
    return Panel(frame, marks, gestures=[*hover, *parts.pop("gestures", ())], **parts)


def picture_panel(layered: Layered, space: Space) -> Panel:
    context, frame, xy = layered.context, square_frame(), fitted(space, layered.places)
    names = [class_labels(context, frame, xy)] if context.classes else []
    return rows_panel(
        layered, frame, xy, marks=names, title=wording.title(space), note=wording.note(space)
    )
