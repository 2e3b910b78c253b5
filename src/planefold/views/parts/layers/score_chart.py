"""A quantity for each layer, with the layers listed down the side."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.statistics import evenly
from planefold.run.run import Run
from planefold.run.space import Space
from planefold.scene import Frame, Panel, Part, Paths, Text, default_value, keyed
from planefold.scene.panel import MARGINS, TICK_SIZE, Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED
from planefold.scene.words import BOLD, width
from planefold.views.parts.charts import line_chart, rule
from planefold.views.parts.layers.wording import probe_note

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
    parts = [
        line_chart(values, -np.arange(count), width=2, dots=9 if count <= MOST_NAMED else 5),
        Text(pair(edge, -named), texts[named], INK, 12, align=1, bold=1, halo=1, name="numbers"),
    ]
    return Panel(frame, parts, labels=("", ""), ticks=(None, (-named, names)))


def _telling(names: list[str]) -> list[str]:
    """Long dotted names, less the parts that all of them share."""
    parts = [name.split(".") for name in names]
    if len(names) < 2 or max(map(len, names)) <= 14:
        return names
    shared = set.intersection(*map(set, parts))
    return [".".join([part for part in name if part not in shared] or name) for name in parts]


def probe_chart(
    run: Run,
    size: Size,
    *,
    moments: Sequence[tuple[Run, Sequence[Space]]] = (),
    now: Callable[[list[Array]], Numeric] = lambda each: each[-1],
) -> Panel:
    """The probe's score at each layer, with its 95% interval, beside guessing and the model.

    Given several `moments` of training, `now` chooses among their numbers or texts.
    """
    moments, folds, target = moments or [(run, run.spaces)], run.spaces[0].folds, run.target
    scores = [np.array([space.probe_score for space in spaces]) for _, spaces in moments]
    texts = now([np.array(list(map(target.write_score, each))) for each in scores])
    chart = layer_chart(run.spaces, now(scores), texts, highest=1, size=size)
    guess = rule(chart.frame, MUTED, 1.4, x=folds.guess, dash=3, name="guess")
    parts: list[Part] = [keyed(guess, f"always one answer ({target.label_score(folds.guess)})")]
    if run.answers and run.data and run.data.target:
        own = [folds.score(np.nan_to_num(then.decisions[run.space_rows])) for then, _ in moments]
        line = rule(chart.frame, ACCENT, 1.4, x=now([np.maximum(each, 0) for each in own]))
        stated = f" ({target.label_score(own[0])})" if len(own) == 1 else ""
        parts.append(keyed(replace(line, name="model"), f"the model on those rows{stated}"))
    if folds.is_cross_validated:
        ends = now([np.array([space.probe.interval for space in spaces]) for _, spaces in moments])
        bars = Paths(pair(ends, -np.arange(len(run.spaces))[:, None]), MUTED, 5, name="intervals")
        parts.append(keyed(replace(bars, alpha=0.45), "the probe's 95% interval"))
    marked: Array = np.array([0, 0.5, 1])
    return Panel(
        chart.frame,
        [parts, chart.parts, probe_note(folds)],
        "A linear probe's score",
        (target.axis, ""),
        ticks=((marked, list(map(target.write_score, marked))), chart.ticks[1]),
        note="" if folds.are_enough else "Too few rows for a fair score",
    )
