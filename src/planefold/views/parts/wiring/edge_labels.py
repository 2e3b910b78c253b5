"""Numbers written along a diagram's edges."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import Mark, Paths, Text, default_value, significant
from planefold.scene.shapes import QUARTER_TURN, length, segments
from planefold.scene.theme import PAPER
from planefold.scene.words import width
from planefold.views.parts.wiring.signs import sign_colour

# Up to this many edges between two layers, each carries its number.
MOST_NUMBERED = 6
TEXT = 11
# The shares of an edge's length at which its number may stand, the best first.
SHARES = np.array([0.5, 0.43, 0.57, 0.36, 0.64, 0.3, 0.7, 0.25, 0.75, 0.21, 0.79])


def edge_labels(lines: Array, values: Numeric, taken: Array, name: str) -> list[Mark]:
    """Each value along its own line, (lines, 2, 2), clear of other lines and of the words `taken`.

    Slanting with its edge, and away from crossings, a number cannot be taken for another's.
    """
    if len(lines) > MOST_NUMBERED or np.ptp(lines[0, :, 0]) < 90 + 8 * len(lines):
        return []
    start, run = lines[:, 0], lines[:, 1] - lines[:, 0]
    way, texts, places = run / length(run), significant(values), []
    halves = np.array([[width(text, TEXT) / 2] for text in default_value(texts)]) * way
    for i in range(len(lines)):
        spots = start[i] + SHARES[:, None] * run[i]
        covered = spots[:, None] + np.linspace(-1, 1, 5)[:, None] * halves[i]
        across = np.abs(np.sum((covered[:, :, None] - start) * (way @ QUARTER_TURN), axis=-1))
        from_lines = np.delete(across, i, axis=2).min(axis=(1, 2), initial=np.inf) / 9
        from_words = np.abs((covered[:, :, None] - taken) / [16, 13]).max(axis=3).min(axis=(1, 2))
        best = np.minimum(np.minimum(from_lines, from_words), 1).argmax()
        places.append(spots[best])
        # Numbers keep further from one another than from names.
        taken = np.vstack([taken, *(covered[best] + [0, shift] for shift in (-5, 5))])
    xy, angle = np.array(places), np.degrees(np.arctan2(way[:, 1], way[:, 0]))
    # The gap is wide enough, even for print's larger type, that no edge passes for a minus sign.
    gaps = segments(xy - 1.15 * halves, xy + 1.15 * halves)
    return [
        Paths(gaps, PAPER, TEXT + 1),
        Text(xy, texts, sign_colour(values), TEXT, angle=angle, name=name),
    ]
