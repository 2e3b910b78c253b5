"""Finding text that overlaps other text, or is cut off."""

from collections.abc import Iterable, Iterator

import numpy as np

from planefold.arrays import Array
from planefold.render import lettering
from planefold.scene import Text
from planefold.scene.blocks import flow
from planefold.scene.panel import Viewport

# Text this faint is on its way in or out, and this many pixels of overlap cannot be seen.
FADED, UNSEEN = 0.3, 0.5


def faults(viewports: Iterable[Viewport], family: str) -> list[str]:
    """A sentence for each fault among viewports that hold no formulas."""
    found, texts, boxes = [], [], []
    for viewport in viewports:
        frame = viewport.frame
        low, high = frame.box[::2] - UNSEEN, frame.box[1::2] + UNSEEN
        for text, corners in _lines(viewport, family):
            inside = (corners >= low) & (corners <= high)
            if not inside.all(axis=1).any():
                continue
            if not inside.all():
                found.append(f"{text!r} is cut off")
            texts.append(text)
            boxes.append((corners - [0, frame.size[1]]) * viewport.zoom + [viewport.x, -viewport.y])
    if boxes:
        low, high = np.min(boxes, axis=1), np.max(boxes, axis=1)
        near = (low[:, None] < high).all(axis=2) & (high[:, None] > low).all(axis=2)
        pairs = [(i, k) for i, k in np.argwhere(np.triu(near, 1)) if _overlap(boxes[i], boxes[k])]
        found += [f"{texts[i]!r} overlaps {texts[k]!r}" for i, k in pairs]
    return found


def _lines(viewport: Viewport, family: str) -> Iterator[tuple[str, Array]]:
    """Each visible line, and the corners of its ink in its frame's pixels, (4, 2)."""
    frame = viewport.frame
    for mark in viewport.marks:
        if not isinstance(mark, Text):
            continue
        mark = flow(mark, frame) if viewport.wraps else mark
        xy = frame.to_pixels(mark.xy) + mark.offset
        columns = mark.text, mark.size, mark.bold, mark.align, mark.angle, mark.alpha
        each = (np.broadcast_to(column, len(xy)).tolist() for column in columns)
        for at, text, size, bold, align, angle, alpha in zip(xy, *each, strict=True):
            if text.strip() and alpha > FADED and np.isfinite(at).all():
                outline = lettering.outline(text, bold=bool(bold), align=align, family=family)
                ink = np.asarray(outline.vertices)[:, 0]
                across, up = [ink.min(), ink.max()], [-0.4, 0.4]
                corners = np.array(across)[[0, 1, 1, 0]] + 1j * np.array(up)[[0, 0, 1, 1]]
                corners *= size * lettering.narrowing(family) * np.exp(1j * np.radians(angle))
                yield text, at + np.column_stack([corners.real, corners.imag])


def _overlap(a: Array, b: Array) -> bool:
    """Two rectangles overlap unless the direction of one of their sides parts them."""
    sides = np.vstack([np.diff(a[:3], axis=0), np.diff(b[:3], axis=0)])
    directions = sides.T / np.maximum(np.hypot(*sides.T), 1e-9)
    a, b = a @ directions, b @ directions
    return bool((np.minimum(a.max(0), b.max(0)) - np.maximum(a.min(0), b.min(0)) > UNSEEN).all())
