"""Signed scores as bars."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import plural
from planefold.scene import Frame, Mark, Panel, Paths, Text, significant, take
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, NONE
from planefold.scene.words import shorten

MOST_BARS = 20


def score_bars(
    scores: Numeric, names: Sequence[str], colours: Array, reach: float, threshold: Numeric = None
) -> Panel:
    """A bar for each score, or for the largest of many. `reach` is the longest's usual size."""
    count = min(len(names), MOST_BARS)
    order = np.arange(count) if count == len(names) else np.argsort(-scores)[:count]
    shown, y = take(scores, order), (count - 1) / 2 - np.arange(count)
    longest = np.maximum(np.max(np.abs(shown)), 0 if threshold is None else np.abs(threshold))
    half, tall = 1.4 * np.clip(reach, longest, 10 * longest + 1e-3 * reach), max(count, 5) / 2
    frame = Frame((-half, half, -tall, tall), margins=(16, 44, 16, 36))
    bars = pair(shown[:, None] * np.array([0, 1, 1, 0]), y[:, None] + [-0.3, -0.3, 0.3, 0.3])
    right, leads = (shown >= 0) * 1.0, shown == np.max(shown)
    nudge, words = pair(14 * right - 7, 0), [shorten(name, 160, 12) for name in names]
    marks: list[Mark] = [
        Paths(bars, NONE, fill=take(colours, order), tint=0.4 + 0.5 * leads, name="bars"),
        Paths(np.array([[[0, -tall], [0, tall]]]), MUTED),
    ]
    if threshold is not None:
        marks.append(Paths(pair(threshold, frame.window[2:])[None], ACCENT, 1.6, dash=4))
    marks += [
        Text(
            pair(0, y), take(words, order), INK, 12, align=right, offset=-nudge, bold=leads, halo=1
        ),
        Text(
            pair(shown, y),
            significant(shown),
            INK,
            11,
            align=1 - right,
            offset=nudge,
            halo=1,
            name="scores",
        ),
    ]
    note = f"The largest {count} of {len(names)}" if count < len(names) else ""
    return Panel(frame, marks, f"X's {plural('score', count)}", ("score", None), note=note)
