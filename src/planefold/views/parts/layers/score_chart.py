"""A quantity for each layer, with the layers listed down the side."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.space import Space
from planefold.scene import Frame, Key, Mark, Panel, Paths, Points, Text, default_value
from planefold.scene.panel import MARGINS, TICK_SIZE, Size
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, INK, MUTED, PAPER
from planefold.scene.words import BOLD, width
from planefold.views.parts.layers.wording import score_text

# More layers than this cannot all be named, or given their numbers.
MOST_NAMED = 20


def layer_chart(
    spaces: Sequence[Space], values: Numeric, texts: Numeric, *, highest: float, size: Size
) -> Panel:
    """A line through one value a layer, from 0 to `highest`, each with its text at the right."""
    count, named = len(spaces), evenly(len(spaces), MOST_NAMED)
    names = _telling([spaces[depth].name for depth in named])
    left = min(max(width(name, TICK_SIZE) for name in names), 100) + 12
    room = max(width(text, 12 * (1 + BOLD)) for text in default_value(texts)) + 12
    edge = highest / (1 - room / (size[0] - left - MARGINS[2]))
    spare = max(0.5, count / 40)
    frame = Frame((-0.03 * highest, edge, 1 - count - spare, spare), size, (left, *MARGINS[1:]))
    xy, ends = pair(values, -np.arange(count)), pair(edge, -named)
    marks: list[Mark] = [
        Paths(xy[None], INK, 2),
        Points(xy, INK, 9 if count <= MOST_NAMED else 5, stroke=PAPER, name="values"),
        Text(ends, texts[named], INK, 12, align=1, bold=1, halo=1, name="numbers"),
    ]
    return Panel(frame, marks, labels=("", ""), ticks=(None, (-named, names)))


def _telling(names: list[str]) -> list[str]:
    """Long dotted names, less the parts that all of them share."""
    parts = [name.split(".") for name in names]
    if len(names) < 2 or max(map(len, names)) <= 14:
        return names
    shared = set.intersection(*map(set, parts))
    return [".".join([part for part in name if part not in shared] or name) for name in parts]


def probe_chart(
    spaces: Sequence[Space], scores: Numeric, texts: Numeric, *, own: float | None, size: Size
) -> tuple[Panel, list[Key]]:
    """The probe's score at each layer, beside guessing and the model's `own` score."""
    first, classifies = spaces[0], bool(spaces[0].folds.classes)
    chart = layer_chart(spaces, scores, texts, highest=1, size=size)
    levels = [("always one answer", first.folds.guess, MUTED, 3)]
    if own is not None:
        levels.append(("the model on these rows", own, ACCENT, 0))
    lines, keys = [], [Key.line("linear probe", INK)]
    for name, score, colour, dash in levels:
        ends = pair(max(score, 0), chart.frame.window[2:])
        lines.append(Paths(segments(ends[:1], ends[1:]), colour, 1.4, dash=dash, name=name))
        keys.append(Key.line(f"{name} ({score_text(first, score)})", colour, 1.4, dash=dash))
    marked: Array = np.array([0, 0.5, 1])
    numbers = ["0%", "50%", "100%"] if classifies else ["0", "0.5", "1"]
    panel = Panel(
        chart.frame,
        [*lines, *chart.marks],
        "The probe's score",
        ("rows right" if classifies else "R²", ""),
        ticks=((marked, numbers), chart.ticks[1]),
    )
    return panel, keys


def probe_texts(spaces: Sequence[Space]) -> Array:
    return np.array([score_text(space, space.probe_score).removeprefix("R² ") for space in spaces])
