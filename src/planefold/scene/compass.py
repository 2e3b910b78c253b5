"""Named arrows from one spot, set down in the emptiest part of a panel."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array
from planefold.scene.marks import Mark
from planefold.scene.panel import Frame
from planefold.scene.shapes import arrows, labels, length, pair
from planefold.scene.theme import MUTED
from planefold.scene.words import width

MOST_ARROWS, LONGEST, SHORTEST, TEXT_SIZE = 5, 46, 10, 9.5
NUDGES = np.array([[0, 0], [0, 11], [0, -11], [0, 22], [0, -22]])


def compass(
    frame: Frame, directions: Array, names: Sequence[str], avoid: Array, taken: list[Array]
) -> list[Mark]:
    """The longest few of `directions`, (arrows, 2), to one scale. See `labels` for the rest."""
    pulls = directions / frame.unit
    pulls = pulls / length(pulls).max() * LONGEST
    kept = [
        i for i in np.argsort(-length(pulls)[:, 0])[:MOST_ARROWS] if length(pulls[i]) > SHORTEST
    ]
    pulls, names = pulls[kept], [names[i] for i in kept]
    # A label sits just past its arrow's tip.
    halves = np.array([[min(width(name, TEXT_SIZE), 130) / 2 + 2, 7] for name in names])
    words = pulls + halves * pulls / np.abs(pulls).max(axis=1, keepdims=True)
    middles = np.concatenate([words, pulls / 2])
    halves = np.concatenate([halves, np.abs(pulls) / 2])
    low = frame.box[::2] - (middles - halves).min(axis=0) + 4
    high = frame.box[1::2] - (middles + halves).max(axis=0) - 4
    x, y = np.linspace(low, high, 9).T
    spots = pair(x[:, None], y).reshape(-1, 2)
    crowd = frame.to_pixels(avoid)
    apart = np.abs(crowd[:, None, None] - spots[:, None] - middles) - halves
    covered = np.exp(-np.maximum(apart.max(axis=3), 0) / 10).sum(axis=(0, 2))
    spot = spots[covered.argmin()]
    places = frame.from_pixels(spot + words[:, None] + NUDGES)
    tail, tips = frame.from_pixels(spot[None]), frame.from_pixels(spot + pulls)
    return [
        arrows(frame, tail, tips, MUTED, 5, name="compass"),
        labels(frame, places, names, avoid[:0], taken, TEXT_SIZE, colour=MUTED),
    ]
