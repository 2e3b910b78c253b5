"""The scores of two classes, with the threshold between them, which the reader can drag."""

import numpy as np

from planefold.analysis.answers import RowAnswers
from planefold.arrays import Array, Numeric
from planefold.scene import Drag, Frame, Panel, Part, Paths, Text, control
from planefold.scene.panel import SQUARE
from planefold.scene.shapes import UNIT_SQUARE, pair
from planefold.scene.theme import ACCENT, FAINT, NONE, class_colour
from planefold.scene.words import shorten
from planefold.views.naming import class_names
from planefold.views.parts.charts import rule
from planefold.views.threshold import Threshold

BINS = 40


def histogram(answers: RowAnswers, threshold: Threshold) -> Panel:
    """The scored rows of one true class lie above the axis, and those of the other below it."""
    assert answers.run.data
    window, names = threshold.window, class_names(answers.run)
    edges = np.linspace(window[0], window[1], BINS + 1)
    leads, y = answers.leads[answers.scored].clip(*window), answers.run.data.y[answers.scored]
    heights = np.array([np.histogram(leads[y == truth], edges)[0] for truth in (0, 1)])
    tallest = heights.max(axis=1)
    down, up = np.maximum(tallest, tallest.max() / 4) + 0.13 * tallest.sum()
    frame = Frame((*window, -down, up), (370, SQUARE[1]), (50, 44, 10, 40))
    sizes = pair(np.diff(edges) * 0.88, heights * [[-1], [1]]).reshape(-1, 1, 2)
    bars = pair(np.tile(edges[:-1], 2), 0)[:, None] + UNIT_SQUARE * sizes
    cut, pointer = np.clip(threshold.cut, *window), control("threshold pointer", [0, 0])
    titles = [shorten(f"truly {name}", 280, 12) for name in names]
    style: dict[str, Numeric] = {"align": 0, "offset": [[5, 10], [5, -10]], "bold": 1, "halo": 1}
    parts: Part = [
        Paths(bars, NONE, fill=class_colour(np.arange(2).repeat(BINS)), name="scores"),
        rule(frame, FAINT, 1, y=0),
        rule(frame, ACCENT, 2, x=cut, name="threshold"),
        Text(pair(window[0], np.array([-down, up])), titles, class_colour(np.arange(2)), **style),
        Drag(pointer, pair(cut, 0), then={threshold.control: threshold.nearest(pointer[0])}),
    ]
    counts = np.array([-tallest[0], 0, tallest[1]])
    counts = counts[(counts == 0) | (np.abs(counts) > 0.06 * (down + up))]
    axis, across = (
        ("chance of", _chance_ticks(frame)) if answers.are_logits else ("score for", None)
    )
    ticks = across, (counts, [f"{abs(count):,}" for count in counts])
    labels, note = (f"{axis} {names[1]}", "rows"), f"Rows past the line are called {names[1]}"
    return Panel(frame, parts, "How sure it is", labels, ticks=ticks, note=note)


def _chance_ticks(frame: Frame) -> tuple[Array, list[str]]:
    """Chances at their logits, from 50% outwards, as many as have room."""
    ticks = {0.0: "50%"}
    for power in range(1, 7):
        logit, low = np.log(10**power - 1), f"{100 / 10**power:.{max(0, power - 2)}f}"
        if (logit - max(ticks)) / frame.unit[0] > 16 + 7 * len(low):
            ticks |= {-logit: f"{low}%", logit: f"{100 - float(low):.{max(0, power - 2)}f}%"}
    return np.array(list(ticks)), list(ticks.values())
