"""A quantity for each layer, with the layers listed down the side."""

from collections.abc import Callable, Sequence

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
from planefold.views.context import ViewContext
from planefold.views.parts.charts import line_chart, rule
from planefold.views.parts.layers.wording import probe_note

# More layers than this cannot all be named, or given their numbers.
MOST_NAMED = 20
Now = Callable[[Callable[[Run, Sequence[Space]], Numeric]], Numeric]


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
    names = _telling([spaces[depth].name for depth in named])
    left = min(max(width(name, TICK_SIZE) for name in names), 100) + 12
    room = max(width(text, 12 * (1 + BOLD)) for text in default_value(texts)) + 12
    edge = lowest + (highest - lowest) / (1 - room / (size[0] - left - MARGINS[2]))
    spare = max(0.5, count / 40)
    frame = Frame(
        (lowest - 0.03 * (highest - lowest), edge, 1 - count - spare, spare),
        size,
        (left, *MARGINS[1:]),
    )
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


def probe_chart(context: ViewContext, size: Size, now: Now | None = None) -> Panel:
    """The probe's score at each layer, with its 95% interval, beside guessing and the model.

    To follow training, `now` calls its argument with the run and the spaces of the present moment.
    """
    run, state, target = context.run, context.state, context.run.target
    folds, is_timed, now = run.spaces[0].folds, bool(now), now or (lambda of: of(run, run.spaces))
    is_scored = run.answers and bool(context.data.target)

    def own(then: Run, _: Sequence[Space]) -> float:
        return max(0, folds.score(np.nan_to_num(then.decisions[run.space_rows])))

    # The axis starts near the lowest score, so that the intervals show, unless scores will move.
    least = min(
        *(space.probe.interval[0] for space in run.spaces), own(run, ()) if is_scored else 1
    )
    lowest = 0 if is_timed else min(0.8, np.floor(5 * least) / 5)
    scores = now(lambda _, spaces: np.array([space.probe_score for space in spaces]))
    texts = now(lambda _, spaces: np.array([target.write_score(s.probe_score) for s in spaces]))
    chart = layer_chart(run.spaces, scores, texts, lowest=lowest, highest=1, size=size)
    guess = rule(chart.frame, MUTED, 1.4, x=folds.guess, dash=3, name="guess")
    parts: list[Part] = []
    if folds.guess >= lowest:
        parts.append(keyed(guess, f"always one answer ({target.label_score(folds.guess)})"))
    note: Numeric = ""
    if is_scored:
        # Moving the threshold would change this score, so it is then left out.
        holds = 1 - 1.0 * state.threshold.is_moved if state.threshold else 1
        line = rule(chart.frame, ACCENT, 1.4, x=now(own), alpha=holds, name="model")
        parts.append(keyed(line, "the model on the same rows", when=holds))
        said = now(lambda *moment: f"The model gets {target.label_score(own(*moment))}")
        note = np.where(holds, said, "")
    if folds.is_cross_validated:
        ends = now(lambda _, spaces: np.array([space.probe.interval for space in spaces]))
        bars = Paths(pair(ends, -np.arange(len(run.spaces))[:, None]), MUTED, 2.5, name="intervals")
        parts.append(keyed(bars, "the probe's 95% interval"))
    marked: Array = np.linspace(lowest, 1, 3)
    return Panel(
        chart.frame,
        [parts, chart.parts, probe_note(folds)],
        "Linear probe",
        (target.axis, ""),
        ticks=((marked, list(map(target.write_score, marked))), chart.ticks[1]),
        note=note if folds.are_enough else "Too few rows to be sure",
    )
