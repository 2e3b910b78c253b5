"""A quantity for each layer, with the layers listed down the side."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.run import Run
from planefold.run.space import Space
from planefold.scene import Frame, Panel, Paths, Text, default_value, join, keyed
from planefold.scene.panel import MARGINS, TICK_SIZE, Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED
from planefold.scene.words import BOLD, width
from planefold.views.parts.charts import line_chart, rule
from planefold.views.parts.layers.wording import probe_note

# More layers than this cannot all be named, or given their numbers.
MOST_NAMED = 20
Now = Callable[[Callable[[Sequence[Space]], Numeric]], Numeric]


def layer_chart(
    spaces: Sequence[Space],
    values: Numeric,
    texts: Numeric,
    *,
    highest: float,
    size: Size,
    lowest: float = 0,
) -> Panel:
    """A line through a value for each layer, within these bounds, with its text at the right."""
    count, named = len(spaces), evenly(len(spaces), MOST_NAMED)
    names = short_names([spaces[depth].name for depth in named])
    left = min(max(width(name, TICK_SIZE) for name in names), 100) + 12
    room = max(width(text, 12 * (1 + BOLD)) for text in default_value(texts)) + 12
    edge = lowest + (highest - lowest) / (1 - room / (size[0] - left - MARGINS[2]))
    spare = max(0.5, count / 40)
    window = lowest - 0.03 * (highest - lowest), edge, 1 - count - spare, spare
    parts = [
        line_chart(values, -np.arange(count), width=2, dots=9 if count <= MOST_NAMED else 5),
        Text(pair(edge, -named), texts[named], INK, 12, align=1, bold=1, halo=1, name="numbers"),
    ]
    frame = Frame(window, size, (left, *MARGINS[1:]))
    return Panel(frame, parts, labels=("", ""), ticks=(None, (-named, names)))


def short_names(names: list[str]) -> list[str]:
    """Long dotted names, less the parts that all of them share."""
    parts = [name.split(".") for name in names]
    if len(names) < 2 or max(map(len, names)) <= 14:
        return names
    shared = set.intersection(*map(set, parts))
    return [".".join([part for part in name if part not in shared] or name) for name in parts]


def probe_chart(
    spaces: Sequence[Space], size: Size, *, least: float = 1, now: Now | None = None
) -> Panel:
    """The probe's score at each layer, with its 95% interval, beside guessing.

    The axis starts near the lowest score or at `least`, so that the intervals show. To follow
    training, `now` calls its argument with the spaces of the present moment.
    """
    folds, target, now = spaces[0].folds, spaces[0].folds.target, now or (lambda of: of(spaces))
    lowest = min(0.8, np.floor(5 * max(0, min(least, *(s.probe.interval[0] for s in spaces)))) / 5)
    scores = now(lambda spaces: np.array([space.probe_score for space in spaces]))
    texts = now(lambda spaces: np.array([target.write_score(s.probe_score) for s in spaces]))
    ends = now(lambda spaces: np.array([space.probe.interval for space in spaces]))
    chart = layer_chart(spaces, scores, texts, lowest=lowest, highest=1, size=size)
    guess = rule(chart.frame, MUTED, 1.4, x=folds.guess, dash=3, name="guess")
    bars = Paths(pair(ends, -np.arange(len(spaces))[:, None]), MUTED, 2.5, name="intervals")
    parts = [
        folds.guess >= lowest
        and keyed(guess, f"always one answer ({target.label_score(folds.guess)})"),
        folds.is_cross_validated and keyed(bars, "the probe's 95% interval"),
        chart.parts,
        probe_note(folds),
    ]
    marked: Array = np.linspace(lowest, 1, 3)
    ticks = (marked, list(map(target.write_score, marked))), chart.ticks[1]
    note = "" if folds.are_enough else "Too few rows to be sure"
    return Panel(chart.frame, parts, "Linear probe", (target.axis, ""), ticks=ticks, note=note)


def own_score(run: Run) -> float | None:
    """The model's score on the rows that its probes are scored on, if it answers a label."""
    if not (run.answers and run.data and run.data.target):
        return None
    return run.spaces[0].folds.score(np.nan_to_num(run.decisions[run.space_rows]))


def with_model(chart: Panel, score: Numeric, text: Numeric, when: Numeric = 1) -> Panel:
    """A probe chart with a line at the model's own score, and that score's `text`."""
    line = rule(chart.frame, ACCENT, 1.4, x=np.maximum(score, 0), alpha=when, name="model")
    parts = [keyed(line, "the model on the same rows", when=when), chart.parts]
    note = chart.note or np.where(when, join("The model gets ", text), "")
    return replace(chart, parts=parts, note=note)
