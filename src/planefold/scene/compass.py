"""Named arrows around the rim of a panel, where they are clear of the data."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.scene.marks import Mark
from planefold.scene.panel import Frame
from planefold.scene.shapes import arrows, label_width, labels, length, pair
from planefold.scene.theme import MUTED

MOST_ARROWS, LONGEST, SHORTEST, TEXT_SIZE = 5, 38, 9, 11
# Where a name may stand, in steps of its own half-size from the middle of its arrow.
SIDES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [1, 1], [-1, 1], [1, -1], [-1, -1]])


def compass(
    frame: Frame, directions: Array, names: Sequence[str], avoid: Array, taken: list[Array]
) -> list[Mark]:
    """The longest few of `directions`, (arrows, 2), to one scale. See `labels` for the rest."""
    pulls = directions / frame.unit
    pulls = pulls / length(pulls).max() * LONGEST
    order = np.argsort(-length(pulls)[:, 0])[:MOST_ARROWS]
    kept = [i for i in order if length(pulls[i]) > SHORTEST]
    pulls, names = pulls[kept], [names[i] for i in kept]
    centre, reach = frame.box.reshape(2, 2).mean(axis=1), np.diff(frame.box)[::2] / 2 - 5
    tips = centre + pulls / np.abs(pulls / reach).max(axis=1, keepdims=True)
    middles, spans = tips - pulls / 2, np.abs(pulls) / 2 + 1
    taken += list(np.hstack([middles, spans]))
    halves = np.array([[label_width(name, TEXT_SIZE) / 2 + 4, 8] for name in names])
    places = middles[:, None] + SIDES * (spans + halves)[:, None]
    places = frame.from_pixels(np.concatenate([places, places + SIDES * [0, 15]], axis=1))
    tails = frame.from_pixels(tips - pulls)
    words = labels(frame, places, names, avoid, taken, TEXT_SIZE, colour=MUTED)
    # A name is held by its point nearest the arrow, so that larger type grows away from that.
    lengths = 2 * (halves[:, 0] - 4)
    lean = np.clip((middles - frame.to_pixels(words.xy))[:, 0] / lengths, -0.5, 0.5)
    return [
        arrows(frame, tails, frame.from_pixels(tips), MUTED, 6, width=1.3, name="compass"),
        replace(words, xy=words.xy + pair(lean * lengths, 0) * frame.unit, align=0.5 + lean),
    ]
