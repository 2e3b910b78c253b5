"""A quantity for each layer, with the layers listed down the side."""

from collections.abc import Callable, Sequence

import numpy as np

from planefold.arrays import Numeric
from planefold.geometry.probes import Probe
from planefold.geometry.statistics import evenly
from planefold.run.run import Run
from planefold.run.space import Space
from planefold.scene import Frame, Panel, Part, Paths, Text, default_value, keyed, pick, take
from planefold.scene.panel import MARGINS, TICK_SIZE, Size
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED
from planefold.scene.words import BOLD, width
from planefold.views.parts.charts import line_chart, rule
from planefold.views.parts.layers.wording import probe_note

# More layers than this cannot all be named, or given their numbers.
NAMED_LAYERS = 20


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
    count, named = len(spaces), evenly(len(spaces), NAMED_LAYERS)
    names = short_names([spaces[depth].name for depth in named])
    left = min(max(width(name, TICK_SIZE) for name in names), 100) + 12
    room = max(width(text, 12 * (1 + BOLD)) for text in default_value(texts)) + 12
    edge = lowest + (highest - lowest) / (1 - room / (size[0] - left - MARGINS[2]))
    spare = max(0.5, count / 40)
    window = lowest - 0.03 * (highest - lowest), edge, 1 - count - spare, spare
    parts = [
        line_chart(values, -np.arange(count), width=2, dots=9 if count <= NAMED_LAYERS else 5),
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
    stages: Sequence[Sequence[Space]],
    size: Size,
    runs: Sequence[Run] = (),
    *,
    now: Numeric = 0,
    when: Numeric = 1,
    least: float = 1,
) -> Panel:
    """The probe's score at each layer, with its 95% interval, beside guessing.

    `now` is a place among the `stages` of training. Where their `runs` answer a label, a line shows
    the model's own score `when` that holds. The axis starts near the lowest score, or at `least`.
    """
    spaces, folds, target = stages[-1], stages[-1][0].folds, stages[-1][0].folds.target

    def each(of: Callable[[Probe], Numeric]) -> Numeric:
        return pick(now, len(stages), lambda stage: [of(space.probe) for space in stages[stage]])

    answers = [run.decisions[run.space_rows] for run in runs if run.evaluation]
    own = [folds.score(np.nan_to_num(decisions)) for decisions in answers]
    least = min(least, *own, *(space.probe.interval[0] for space in spaces))
    lowest = min(0.8, np.floor(5 * max(0, least)) / 5)
    scores, texts = each(lambda p: p.score), each(lambda p: target.write_score(p.score))
    chart = layer_chart(spaces, scores, texts, lowest=lowest, highest=1, size=size)
    guess = rule(chart.frame, MUTED, 1.4, x=folds.guess, dash=3, name="guess")
    ends = pair(each(lambda probe: probe.interval), -np.arange(len(spaces))[:, None])
    model: Part = None
    note: Numeric = ""
    if own:
        at = np.maximum(take(own, now), 0)
        line = rule(chart.frame, ACCENT, 1.4, x=at, alpha=when, name="model")
        model = keyed(line, "the model on the same rows", when=when)
        gets = take([f"The model gets {target.label_score(score)}" for score in own], now)
        note = np.where(when, gets, "")
    parts = [
        model,
        folds.guess >= lowest
        and keyed(guess, f"always one answer ({target.label_score(folds.guess)})"),
        folds.is_cross_validated
        and keyed(Paths(ends, MUTED, 2.5, name="intervals"), "the probe's 95% interval"),
        chart.parts,
        probe_note(folds),
    ]
    marked = np.linspace(lowest, 1, 3)
    ticks = (marked, list(map(target.write_score, marked))), chart.ticks[1]
    note = note if folds.are_enough else "Too few rows to be sure"
    return Panel(chart.frame, parts, "Linear probe", (target.axis, ""), ticks=ticks, note=note)
