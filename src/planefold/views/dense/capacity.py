from dataclasses import replace
from typing import Annotated

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.data.target import Target
from planefold.errors import PlanefoldError
from planefold.options import Within
from planefold.run.run import Run
from planefold.scene import Key, Panel, Part, Points, Scene
from planefold.scene.part import notes_of
from planefold.scene.theme import ACCENT, INK, MUTED, NONE
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE, Need
from planefold.views.options import Choices
from planefold.views.parts.charts import frame_around, line_chart
from planefold.views.parts.maps.background import COARSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import keyed_dots
from planefold.views.view import view
from planefold.views.wording import counted, result, rows_note

# A few classes need few neurons; a curve, or many classes, need more.
SHORT_LADDER, LONG_LADDER = (0, 1, 2, 3, 8), (0, 1, 2, 4, 16)
MOST_RUNGS, WIDEST = 8, 256
Widths = tuple[Annotated[int, Within(0, WIDEST)], ...]
MOST_TRAINED, MOST_CELLS = 2000, 200_000
# A score this near the best is as good.
CLOSE = 0.015
PROJECTED = "Rows are projected onto each network's plane, with a background only where it is true."


@view(*DENSE, Need.DATA)
def capacity(
    context: DenseContext,
    *,
    hidden: Widths | None = None,
    activation: str | None = None,
    seed: int = 0,
) -> Scene:
    """The same data under 0, 1, 2, 3… hidden neurons, with scores: how many are enough.

    `hidden` lists the widths to train. `activation` defaults to the network's own, or else tanh.
    """
    from planefold.learning.train import train  # It loads Numba, which no other view needs.

    whole, network = context.data, context.network
    data, first = _sampled(whole), network.layers[0]
    if activation is None:
        usable = len(network.layers) > 1 and first.activation not in ("step", "identity")
        activation = first.activation if usable else "tanh"
    if hidden is None:
        hidden = SHORT_LADDER if 0 < len(data.classes) <= 4 else LONG_LADDER
    if not 0 < len(widths := sorted(set(hidden))) <= MOST_RUNGS:
        raise PlanefoldError(
            f"hidden takes 1 to {MOST_RUNGS} widths, such as 0,1,2,4, not {len(widths)}."
        )
    runs = [
        train(data, hidden=[n], activation=activation, restarts=4, seed=seed)
        if n
        else train(data, hidden="none", seed=seed)
        for n in widths
    ]
    scores = np.array([[run.score_on(rows) for rows in run.splits().values()] for run in runs]).T
    said = [result(runs[0], score) for score in scores[-1]]
    enough = int(np.argmax(scores[-1] >= scores[-1].max() - CLOSE))
    rungs = [_framed(run, context.choices) for run in runs]
    panels = [_panel(rung, f"{_named(widths[i])}: {said[i]}") for i, rung in enumerate(rungs)]
    held = int(np.sum(runs[0].splits().get("test_score", 0)))
    narrow_is_worse = widths[0] == 0 and scores[-1].min() < scores[-1, 0] - 3 * CLOSE
    verdict = f"{_named(widths[enough])}: {said[enough]}, which is about as good as any tried."
    if enough == len(widths) - 1 and scores[-1, enough] < 1 - CLOSE:
        verdict = f"The widest does best ({said[enough]}), so a wider one may do better still."
    label = runs[-1].network.layers[0].function.label
    notes: Part = [
        widths[-1] > 0 and f"Each network is trained afresh, with one {label} hidden layer.",
        f"Scores in titles are on {counted(held, 'test row')}, so small gaps may be luck."
        if held
        else "With too few rows to hold any out, scores are on the training rows.",
        narrow_is_worse
        and "A very narrow layer can do worse than none, as all must pass through it.",
        len(data) < len(whole)
        and f"They learn from a sample: {len(data):,} of {len(whole):,} rows.",
        rungs[0].plane.kind != "whole" and PROJECTED,
    ]
    return Scene(
        "How many hidden neurons are enough?",
        "With none, a network can only draw straight lines. More of them allow more bends.",
        [*panels, _score_panel(widths, scores, enough, runs[0].target)],
        status=verdict,
        notes=notes_of([notes, rows_note(rungs[0])]),
    )


def _framed(run: Run, choices: Choices) -> DenseContext:
    """A rung's context, on the user's plane and bounds."""
    context = DenseContext.of(run).thinned(500)
    plane = choices.plane and choices.plane.measured(run.network, context.data.X)
    return replace(context, choices=Choices(plane=plane, bounds=choices.bounds))


def _sampled(data: Dataset) -> Dataset:
    """Few enough rows to train on quickly, with some of every class."""
    rows = sample(len(data), max(300, min(MOST_TRAINED, MOST_CELLS // len(data.features))))
    for index in range(len(data.classes)):
        rows = np.union1d(rows, np.flatnonzero(data.y == index)[:3])
    return data.subset(rows)


def _named(width: int) -> str:
    return counted(width, "hidden neuron") if width else "No hidden neurons"


def _panel(context: DenseContext, title: str) -> Panel:
    chart = Chart(context)
    drawn = chart.background(2 * COARSE).marks
    curves = [Key.line("the network's curve", INK, 2.2) for mark in drawn if mark.name == "fit"]
    return chart.panel([drawn, curves], rows=keyed_dots(context, chart.xy), title=title)


def _score_panel(widths: list[int], scores: Array, enough: int, target: Target) -> Panel:
    x, count, best = np.arange(len(widths)), len(scores), 100 if target.classes else 1
    keys = [f"{target.metric} on {rows} rows" for rows in ("training", "test")[:count]]
    colours, dashes = np.array([[MUTED, ACCENT], [3, 0]])[:, :count]
    chosen = np.array([[enough, best * scores[-1, enough]]])
    return Panel(
        frame_around([-0.4, len(x) - 0.6], best * np.append(scores, 1), 0.1),
        [
            line_chart(x, best * scores, colours, keys=keys, dots=7, dash=dashes, name="scores"),
            Points(chosen, NONE, 18, stroke=ACCENT, width=2, name="enough"),
        ],
        f"{target.metric.capitalize()} by width",
        ("hidden neurons (not to scale)", f"{target.axis} (%)" if target.classes else target.axis),
        ticks=((x, list(map(str, widths))), None),
        note="The ring marks the fewest that do about as well as any",
    )
