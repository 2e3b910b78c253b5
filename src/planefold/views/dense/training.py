from dataclasses import replace
from functools import cache
from typing import Annotated, final

import numpy as np

from planefold.arrays import Array, Numeric, sample
from planefold.geometry.slices import Slice
from planefold.network import Network
from planefold.options import Within
from planefold.scene import Mark, Panel, Paths, Scene, deferred, join, keyed, pick_marks
from planefold.scene.marks import columns
from planefold.scene.shapes import padded, pair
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
STORED_FEATURES = 30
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
    timeline = Timeline.of(context.history, checkpoints or _affordable(charts))
    replay, status = Replay(context), timeline.status
    if context.run.splits():
        status = np.stack([status, timeline.pick(replay.scores)])
    if context.talk.full_frame:
        status = join("Epoch ", timeline.epoch)
    projected = any(c.plane.kind != "whole" for c in charts) and (
        "Rows are projected onto the plane that suits the trained network, at every epoch. "
        "Where a slice's agreement is low, its background says little about the rows."
    )
    return Scene(
        "The network as it learns",
        "Training moves every neuron's line a little at each step, to lower the loss.",
        [*(_panel(c, timeline, replay) for c in charts), timeline.loss_panel()],
        status=status,
        notes=small_print(context, projected),
        film=timeline.film,
        stages=timeline.stages,
    )


@final
class Replay:
    """The rows shown and a sample of each split, which go through each checkpoint only once."""

    def __init__(self, context: DenseContext) -> None:
        run, network = context.run, context.network
        most = max(FEWEST_SCORED, int(SCORING_WORK / network.parameters.size))
        splits = {split: np.flatnonzero(mask) for split, mask in run.splits().items()}
        self._samples = {split: rows[sample(len(rows), most)] for split, rows in splits.items()}
        self._context = context
        self._rows = np.unique(np.concatenate([context.shown, *self._samples.values()]))
        read = network.encode(run.data.X[self._rows] if run.data else context.X)
        layers = Network(network.layers, (), network.classes, network.targets, cut=network.cut)

        @cache
        def forward(checkpoint: int) -> tuple[Array, Array]:
            steps = layers.trace(read, context.history.parameters[checkpoint])
            hidden = steps[max(len(steps) - 2, 0)][1][np.searchsorted(self._rows, context.shown)]
            return hidden, run.target.decide(layers.read_scores(*steps[-1]))

        self._forward = forward

    def hidden(self, checkpoint: int) -> Array:
        """The rows shown, after the last hidden layer."""
        return self._forward(checkpoint)[0]

    def answers(self, checkpoint: int, rows: Array) -> Array:
        return self._forward(checkpoint)[1][np.searchsorted(self._rows, rows)]

    def scores(self, checkpoint: int) -> str:
        """A sentence on each split: the run's own score at the end, and before it a sample's."""
        run, said = self._context.run, []
        for split, mask in reversed(run.splits().items()):
            rows, how = self._samples[split], ""
            if checkpoint == len(self._context.history) - 1:
                share = run.score_on(mask)
            else:
                share = run.target.score(self.answers(checkpoint, rows), self._context.data.y[rows])
                how = ", by a sample" if len(rows) < mask.sum() else ""
            said.append(f"{score_words(run, split, share)}{how}.")
        return " ".join(said)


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


def _panel(chart: Chart, timeline: Timeline, replay: Replay) -> Panel:
    context, plane, frame = chart.context, chart.plane, chart.frame

    def agreed(checkpoint: int) -> str:
        share = plane.agreement  # The last is what other figures state.
        if checkpoint < len(context.history) - 1 and len(context.X):
            real = replay.answers(checkpoint, context.shown)
            share = plane.against(context.run.at(checkpoint), chart.xy, real).agreement
        return f"This slice now {agreement(context, share)}"

    def window(checkpoint: int) -> Array:
        """The trained network's window, widened if the rows were once outside it."""
        if not chart.depth:
            return frame.window
        xy, pad = chart.place(replay.hidden(checkpoint))[context.near], 0.03 * frame.span
        low, high = np.vstack([xy - pad, frame.low]), np.vstack([xy + pad, frame.window[1::2]])
        return pair(low.min(axis=0), high.max(axis=0)).ravel()

    def scenery(place: int) -> list[Mark]:
        return _scenery(chart, timeline.kept[place], window(timeline.kept[place]))

    under = [
        keyed(m, "a neuron's line") if isinstance(m, Paths) and m.name == "lines" else m
        for m in pick_marks(timeline.clock, len(timeline.kept), scenery)
    ]
    if not chart.depth:
        rows, note = keyed_dots(context, chart.xy), chart.note and timeline.pick(agreed)
        return chart.panel([under, left_out(context, 1)], rows=rows, note=note)
    if _stores_weights(context):
        # Deferred, the rows are stored as they are, and not with a column for each category.
        X = deferred(context.X) if context.network.input_map else context.X
        xy = chart.place(chart.reach(X, timeline.pick(context.history.parameters.__getitem__)))
    else:
        xy = timeline.pick(lambda i: chart.place(replay.hidden(i)))
    note = ""
    if len(context.X):
        note = timeline.pick(lambda i: projection_note(plane, replay.hidden(i)))
    moving = replace(frame, window=timeline.pick(window))
    return chart.panel(under, rows=keyed_dots(context, xy), frame=moving, note=note)


def _stores_weights(context: DenseContext) -> bool:
    """Whether a checkpoint's weights take less room than the places that they give the rows."""
    few = len(context.network.features) <= STORED_FEATURES
    return few and 2 * context.network.parameters.size < len(context.X)


def _affordable(charts: list[Chart]) -> int:
    context = charts[0].context
    last, weights = len(context.history) - 1, context.network.parameters.size
    marks = [mark for chart in charts for mark in _scenery(chart, last, chart.frame.window)]
    arrays = [np.asarray(value) for mark in marks for value in columns(mark).values()]
    # A coordinate takes two bytes, and an image's pixel about half of one once compressed.
    size = sum(np.isfinite(a).sum() * (2 if a.ndim == 3 else 0.5) for a in arrays) + 200
    size += (8 * weights if _stores_weights(context) else 4 * len(context.X)) * (
        charts[-1].depth > 0
    )
    work = weights * (COARSE**2 * bool(marks) + 2 * len(context.X) + 1)
    stored = 2 * context.X.size if _stores_weights(context) and charts[-1].depth else 0
    stops = min((PAGE_BUDGET - stored) / (1.3 * size), WORK_BUDGET / work)
    return int(np.clip(stops, FEWEST_STOPS, MOST_STOPS))
