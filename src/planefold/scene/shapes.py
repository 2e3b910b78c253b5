"""Arrows, clipped lines and labels that keep apart, made of marks."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.formula import default_value
from planefold.scene.marks import Mark, Paths, Text
from planefold.scene.panel import Frame
from planefold.scene.theme import INK, PAPER
from planefold.scene.words import BOLD, shorten, width

QUARTER_TURN = np.array([[0.0, 1.0], [-1.0, 0.0]])
# Closed, and anticlockwise from zero.
UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])
WIDEST_LABEL = 130


def pair(x: Numeric, y: Numeric) -> Numeric:
    """Points, (..., 2), from coordinates that broadcast together."""
    return np.stack([x + 0 * y, y + 0 * x], axis=-1)


def segments(start: Numeric, end: Numeric) -> Numeric:
    """Paths of two vertices, from points that broadcast together."""
    return np.stack([start + 0 * end, end + 0 * start], axis=-2)


def length(vectors: Numeric) -> Numeric:
    """The lengths, (..., 1), of vectors, (..., 2). None is quite zero, so they can divide."""
    return np.maximum(np.hypot(vectors[..., :1], vectors[..., 1:]), 1e-300)


def padded(paths: Sequence[Array]) -> Array:
    """Paths of unequal length as one array."""
    xy = np.full((len(paths), max([2, *map(len, paths)]), 2), np.nan)
    for row, path in zip(xy, paths, strict=True):
        row[: len(path)] = path
    return xy


def arrows(
    frame: Frame,
    start: Numeric,
    end: Numeric,
    colour: Numeric = INK,
    head: float = 7,
    **style: Numeric,
) -> Paths:
    """Arrows between points, (arrows, 2), with heads of `head` pixels."""
    shaft = (end - start) / frame.unit
    back = shaft * np.minimum(head / length(shaft), 0.6)
    side = back @ QUARTER_TURN * 0.4 * frame.unit
    tip = end + 0 * shaft
    neck = tip - back * frame.unit
    xy = np.stack([start + 0 * shaft, neck, neck + side, tip, neck - side, neck], axis=1)
    return Paths(xy, colour, fill=colour, **style)


def plated(text: Text) -> list[Mark]:
    """Text in a frame of pixels, on strips of paper that keep lines from running through it."""
    lengths = np.array(
        [width(line, text.size) - text.size / 2 for line in default_value(text.text).tolist()]
    )
    start = text.xy - pair(lengths * text.align, 0)
    strips = segments(start, start + pair(lengths, 0))
    return [Paths(strips, PAPER, text.size + 1, alpha=0.88), text]


def crossing(window: Numeric, weights: Numeric, bias: Numeric) -> tuple[Numeric, Numeric]:
    """Where each line `xy @ weights + bias = 0` crosses a window, and whether it does.

    Gives ends, (lines, 2, 2), with the positive side on the left of the way from first to second.
    """
    half = (window[1::2] - window[::2]) / 2
    centre = window[::2] + half
    size = length(weights.T * half)
    normal = weights.T * half / size
    foot = -normal * np.clip((centre @ weights + bias)[:, None] / size, -9, 9)
    along = -normal @ QUARTER_TURN
    slant = np.where(np.abs(along) > 1e-12, along, 1e-12)
    first = np.max(-foot / slant - 1 / np.abs(slant), axis=1, keepdims=True)
    last = np.min(-foot / slant + 1 / np.abs(slant), axis=1, keepdims=True)
    crosses = (last > first) * (size > 1e-300)
    ends = segments(foot + along * first * crosses, foot + along * last * crosses)
    return ends * half + centre, crosses[:, 0] * 1.0


def label_width(text: str, size: float) -> float:
    """How wide a text will be, once `labels` has shortened it."""
    return min(width(text, size), WIDEST_LABEL)


def covered(centres: Array, points: Array, half: Array) -> Array:
    """How many points lie in the box about each centre that reaches `half`, (2,), each way."""
    across, up = (np.abs(points[:, k] - centres[:, k, None]) < half[k] for k in (0, 1))
    return np.count_nonzero(across & up, axis=1)


def labels(
    frame: Frame,
    places: Array,
    texts: Sequence[str],
    avoid: Array,
    taken: list[Array],
    size: float = 11,
    most_covered: float = 1e9,
    **style: Numeric,
) -> Text:
    """Each text at the clearest of its `places`, (texts, choices, 2), the earliest if equal.

    Clear means inside the frame, off the points `avoid`, and off the boxes `taken`, to which its
    own is added. A text that would cover a box, or more than `most_covered` points, is left out.
    """
    ems = size * (1 + BOLD * style.get("bold", 0))
    texts = [shorten(text, WIDEST_LABEL, ems) for text in texts]
    low, high = frame.box[::2], frame.box[1::2]
    crowd, xy, shown = frame.to_pixels(avoid), np.zeros((len(texts), 2)), np.zeros(len(texts))
    for i, text in enumerate(texts):
        half = np.array([width(text, ems) / 2 + 3, size * 0.7])
        centres = np.clip(frame.to_pixels(places[i]), low + half, high - half)
        cost = covered(centres, crowd, half + 3) * 1.0
        for box in taken:
            cost[(np.abs(centres - box[:2]) < half + box[2:]).all(axis=1)] = np.inf
        cost[np.isnan(centres).any(axis=1)] = np.inf
        if cost.min() <= most_covered:
            xy[i], shown[i] = centres[cost.argmin()], 1
            taken.append(np.append(xy[i], half))
    return Text(frame.from_pixels(xy), texts, size=size, halo=1, alpha=shown, **style)
