from dataclasses import replace
from functools import cache
from typing import Annotated

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.slices import Slice
from planefold.geometry.statistics import sample
from planefold.options import Within
from planefold.scene import Mark, Panel, Part, Paths, Scene, deferred, join, keyed, pick, pick_marks
from planefold.scene.marks import columns
from planefold.scene.shapes import padded
from planefold.scene.theme import ACCENT, INK
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE, Need
from planefold.views.parts.maps.background import COARSE, background, halftone
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import colours, courses, drawn_neurons, left_out
from planefold.views.parts.motion.timeline import Timeline
from planefold.views.parts.rows.dots import keyed_dots
from planefold.views.view import view
from planefold.views.wording import agreement, projection_note, score_words, small_print

# About how many bytes of a page the checkpoints may fill, and how many sums they may cost.
PAGE_BUDGET, WORK_BUDGET = 260_000, 4e10
# How many checkpoints a page stops at by default. Each takes some milliseconds to draw.
FEWEST_STOPS, MOST_STOPS = 12, 34
# The grid of a background that fills a film's frame has this many points a side.
FILM_SIDE = 200
# A page computes the rows' places itself only if it need store no more features than this.
MOST_STORED = 30
# A checkpoint is scored on at least this many rows of a split, and on more while they cost little.
FEWEST_SCORED, SCORING_WORK = 1000, 2e6


@view(*DENSE, Need.HISTORY, fills=True)
def training(
    context: DenseContext, *, checkpoints: Annotated[int, Within(2)] | None = None
) -> Scene:
    """Regions, lines and the last hidden space, epoch by epoch, beside the loss.

    `checkpoints` is the most that a page stops at; by default, as many as keep it small.
    """
    network, chart = context.network, Chart(context)
    charts = [chart] if chart.has_background or len(network.layers) == 1 else []
    charts += [Chart(context, len(network.layers) - 1)] if len(network.layers) > 1 else []
    timeline = Timeline.of(context, "training", checkpoints or _affordable(charts))
    status = timeline.status
    if context.run.splits():
        scores = pick(timeline.clock, len(timeline), lambda i: _scores(context, timeline.kept[i]))
        status = np.stack([status, scores])
    if context.talk.full_frame:
        status = join("Epoch ", timeline.epoch)
    projected = any(c.plane.kind != "whole" for c in charts) and (
        "Rows are projected onto the plane that suits the trained network, at every epoch. "
        "Where a slice's agreement is low, its background says little about the rows."
    )
    return Scene(
        "The network as it learns",
        "Training moves every neuron's line a little at each step, to lower the loss.",
        [*(_panel(c, timeline) for c in charts), timeline.loss_panel()],
        status=status,
        notes=small_print(context, projected),
        film=timeline.film,
        stages=timeline.stages,
    )


def _scores(context: DenseContext, checkpoint: int) -> str:
    """On each split. The last are the run's own; of many rows, earlier ones are from a sample."""
    run, network, said = context.run, context.run.at(checkpoint), []
    most = max(FEWEST_SCORED, int(SCORING_WORK / network.parameters.size))
    for split, mask in reversed(run.splits().items()):
        rows = np.flatnonzero(mask)
        if checkpoint == len(context.history) - 1:
            said.append(score_words(run, split, run.score_on(mask)))
        else:
            some, data = rows[sample(len(rows), most)], context.data
            share = run.target.score(network.decide(data.X[some]), data.y[some])
            said.append(
                score_words(run, split, share) + (", by a sample" if len(rows) > most else "")
            )
    return ". ".join(said) + "."


def _scenery(chart: Chart, checkpoint: int, window: Array) -> list[Mark]:
    """A checkpoint's background, its neurons' lines, and over them the boundary."""
    context, layer = chart.context, chart.depth + 1
    if not chart.has_background or (chart.depth and chart.plane.kind != "whole"):
        return []
    rest = context.run.at(checkpoint).after(chart.depth)
    fills = bool(context.talk.full_frame and context.classes)
    side, exact = FILM_SIDE if fills else COARSE, len(rest.layers) == 1
    drawn = background(context, rest, chart.plane, window, side, exact=exact, graded=not fills)
    frame = replace(chart.frame, window=window)
    shade = [halftone(Slice(rest, chart.plane), frame)] if fills else drawn.shade
    bold: dict[str, Numeric] = {"width": 2, "alpha": 0.9} if context.classes else {}
    borders = [replace(line, **bold) for line in drawn.lines]
    neurons = drawn_neurons(context, layer)
    if len(rest.layers) == 1 and len(neurons) < 2:  # A lone output's line is the boundary.
        return [*shade, *borders]
    paths = padded(courses(chart, rest, layer, neurons, window))
    # No line but the boundary is drawn in ink.
    colour = np.where((own := colours(context, layer, neurons)) == INK, ACCENT, own)
    width, alpha = (1.1, 0.6) if len(neurons) <= 4 else (0.8, 0.45)
    return [*shade, Paths(paths, colour, width, alpha=alpha, name="lines"), *borders]


def _keyed(marks: list[Mark]) -> Part:
    """`_scenery`, with a key for its lines."""
    return [
        keyed(m, "a neuron's line") if isinstance(m, Paths) and m.name == "lines" else m
        for m in marks
    ]


def _panel(chart: Chart, timeline: Timeline) -> Panel:
    context, clock, count = chart.context, timeline.clock, len(timeline)
    parameters = timeline.history.parameters[timeline.kept]
    window = chart.frame.window
    if not chart.depth:
        marks = pick_marks(clock, count, lambda i: _scenery(chart, timeline.kept[i], window))

        def agreed(i: int) -> str:
            share = chart.plane.agreement  # The last is what other figures state.
            if i < count - 1:
                share = chart.plane.measured(context.run.at(timeline.kept[i]), context.X).agreement
            return f"This slice now {agreement(context, share)}"

        note = chart.note and pick(clock, count, agreed)
        return chart.panel(
            [_keyed(marks), left_out(context, 1)], rows=keyed_dots(context, chart.xy), note=note
        )

    @cache
    def values(i: int) -> Array:
        return chart.reach(context.X, parameters[i])

    def window_at(i: int) -> Array:
        """The trained network's window, widened if the rows were once outside it."""
        xy = chart.place(values(i))[context.near]
        low, high = xy.min(axis=0, initial=np.inf), xy.max(axis=0, initial=-np.inf)
        pad = 0.03 * chart.frame.span
        edges = np.minimum(window[::2], low - pad), np.maximum(window[1::2], high + pad)
        return np.stack(edges, axis=1).ravel()

    xy: Numeric = pick(clock, count, lambda i: chart.place(values(i)))
    if _is_light(context):
        # Deferred, the rows are stored as they are, and not with a column for each category.
        rows = deferred(context.X) if context.network.input_map else context.X
        xy = chart.place(chart.reach(rows, pick(clock, count, parameters.__getitem__)))
    return chart.panel(
        _keyed(pick_marks(clock, count, lambda i: _scenery(chart, timeline.kept[i], window_at(i)))),
        rows=keyed_dots(context, xy),
        frame=replace(chart.frame, window=pick(clock, count, window_at)),
        note=pick(clock, count, lambda i: projection_note(chart.plane, values(i)))
        if len(context.X)
        else "",
    )


def _is_light(context: DenseContext) -> bool:
    """Whether a checkpoint's weights take less room than the places that they give the rows."""
    few = len(context.network.features) <= MOST_STORED
    return few and 2 * context.network.parameters.size < len(context.X)


def _affordable(charts: list[Chart]) -> int:
    context = charts[0].context
    last, weights = len(context.history) - 1, context.network.parameters.size
    marks = [mark for chart in charts for mark in _scenery(chart, last, chart.frame.window)]
    arrays = [np.asarray(value) for mark in marks for value in columns(mark).values()]
    # A coordinate takes two bytes, and an image's pixel about half of one once compressed.
    size = sum(np.isfinite(a).sum() * (2 if a.ndim == 3 else 0.5) for a in arrays) + 200
    size += (8 * weights if _is_light(context) else 4 * len(context.X)) * (charts[-1].depth > 0)
    work = weights * (COARSE**2 * bool(marks) + 2 * len(context.X) + 1)
    stored = 2 * context.X.size if _is_light(context) and charts[-1].depth else 0
    stops = min((PAGE_BUDGET - stored) / (1.3 * size), WORK_BUDGET / work)
    return int(np.clip(stops, FEWEST_STOPS, MOST_STOPS))
