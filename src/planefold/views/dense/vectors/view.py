from dataclasses import replace

import numpy as np

from planefold.arrays import Numeric
from planefold.errors import plural
from planefold.numerals import amount
from planefold.scene import (
    Panel,
    Part,
    Scene,
    Slider,
    control,
    default_value,
    keyed,
    significant,
    take,
)
from planefold.scene.numerals import trimmed
from planefold.scene.theme import ACCENT, MUTED
from planefold.scene.words import formatted, shorten
from planefold.views.dense.vectors.class_vectors import ClassVectors, score_names
from planefold.views.dense.vectors.picture import MOST_FEET, vectors_panel
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.options import Name, position
from planefold.views.parts.charts import bar_chart, bar_frame, rule
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.dots import legend
from planefold.views.view import view
from planefold.views.wording import small_print

MOST_BARS = 20


@view(Need.HEAD, Need.ANSWERS, Need.FINITE)
def vectors(
    context: DenseContext,
    *,
    only: Name | None = None,
    threshold: float | None = None,
    training: bool = False,
    standardise: bool | None = None,
) -> Scene:
    """The last layer's class vectors, X's foot on each, and the signed scores.

    `only` keeps one class, whose score is set against a `threshold`: by default 0, or a lone
    output's own. `training` shows the vectors epoch by epoch. Coordinates are standardised if there
    is data, unless `standardise` is false.
    """
    network, names = context.network, score_names(context)
    if training:
        require(context.run, "vectors with training", Need.HISTORY)
    timeline = Timeline.of(context.history, 60) if training else None
    context = _with_x_off_centre(context.thinned(300) if timeline else context)
    chosen = np.arange(len(names)) if only is None else np.array([position("vector", only, names)])
    is_data = bool(len(context.X)) and network.targets is None
    standard = is_data if standardise is None else standardise
    space = ClassVectors(context, chosen, timeline, standard=standard)
    single = len(chosen) == 1 and bool(network.classes)
    if threshold is None:
        threshold = network.cut if len(names) == 1 else 0
    level = control("threshold", threshold) if single else None
    panels = [vectors_panel(space, level), _score_bars(space, level)]
    widgets = [timeline.slider] if timeline else pointer.sliders(context)
    # A lone vector has no background, so without rows no class's colour needs a key.
    keys = legend(context) if len(context.X) or not single else []
    if level is not None:
        step = float(10 ** np.floor(np.log10(space.reach / 20)))
        edge = step * np.ceil(max(1.3 * space.reach, abs(float(default_value(level)))) / step)
        widgets = [Slider(level, "Threshold", -edge, edge, step, text=trimmed(level, 3)), *widgets]
    with_input = not timeline and not space.is_input
    if with_input:
        chart = Chart(context)
        panels.insert(0, chart.panel(chart.background().marks, with_x=True))
    rule = "The largest wins." if network.classes else "In regression, the score is the output."
    if network.cut:
        rule = f"The second wins if it leads by more than {amount(network.cut)}."
    return Scene(
        ("Each class is a vector" if len(chosen) > 1 else "A class is a vector")
        if network.classes
        else "The output is a dot product",
        "A score is the signed distance from zero to X's foot on a vector, times the vector's "
        f"length, plus a bias. {'It must pass the threshold.' if single else rule}",
        panels,
        keys,
        widgets=widgets,
        status=_status(space, level),
        notes=small_print(context),
        hint="" if timeline else pointer.hint(context, several=with_input),
        film=timeline.film if timeline else pointer.tour(context),
    )


def _status(space: ClassVectors, threshold: Numeric) -> Numeric:
    """The verdict, and the leading scores worked out."""
    foot, size, score = map(significant, (space.distances, space.lengths, space.scores))
    bias = significant(abs(space.biases) * (abs(space.biases) > 1e-4 * space.reach))
    terms = space.names, foot, size, np.where(space.biases < 0, "−", "+"), bias, score
    worked = formatted("{}: foot at {} × length {} {} {} (bias) = {}", *terms)
    verdict = space.timeline.status if space.timeline else readout.verdict(space.context)
    if threshold is not None and not space.timeline:
        passed = np.where(space.scores[0] > threshold, "above", "not above")
        verdict = formatted("X's score for {} is {} the threshold", space.names[0], passed)
    return np.concatenate([verdict[None], take(worked, np.argsort(-space.scores)[:MOST_FEET])])


def _score_bars(space: ClassVectors, threshold: Numeric) -> Panel:
    """A bar for each of X's scores, or for the largest of many."""
    total, reach = len(space.names), space.reach
    count = min(total, MOST_BARS)
    order = np.arange(count) if count == total else np.argsort(-space.scores)[:count]
    scores = take(space.scores, order)
    longest = np.maximum(np.max(np.abs(scores)), 0 if threshold is None else np.abs(threshold))
    half = 1.05 * np.clip(reach, longest, 10 * longest + 1e-3 * reach)
    frame = bar_frame(-half, half, count, beside=True)
    names = take([shorten(name, 90, 12) for name in space.names], order)
    style = {"fill": take(space.colours, order), "tint": 0.4 + 0.5 * (scores == np.max(scores))}
    parts: Part = [
        rule(frame, MUTED, 1, x=0),
        bar_chart(frame, (0, scores), names, significant(scores), beside=True, **style),
        threshold is not None and keyed(rule(frame, ACCENT, 1.6, x=threshold, dash=4), "threshold"),
    ]
    note = f"The largest {count} of {total}" if count < total else ""
    return Panel(frame, parts, f"X's {plural('score', count)}", ("score", None), note=note)


def _with_x_off_centre(context: DenseContext) -> DenseContext:
    """The context with X where its tour starts. Amid the data, every foot would be at zero."""
    if context.is_x_chosen:
        return context
    x = dict(enumerate(pointer.central_rows(context)[0]))
    return replace(context, choices=replace(context.choices, x=x))
