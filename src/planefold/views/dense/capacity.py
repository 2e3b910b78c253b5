from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import sample
from planefold.learning.train import train
from planefold.options import items, real
from planefold.run.run import Run
from planefold.scene import Frame, Key, Mark, Panel, Paths, Points, Scene
from planefold.scene.panel import around
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, NONE, PAPER
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE, Need
from planefold.views.options import Choices
from planefold.views.parts.maps.background import COARSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import keyed_dots, legend
from planefold.views.parts.rows.thinning import thinned
from planefold.views.view import view
from planefold.views.wording import counted, result, rows_note

# A few classes need few neurons; a curve, or many classes, need more.
SHORT_LADDER, LONG_LADDER = (0, 1, 2, 3, 8), (0, 1, 2, 4, 16)
MOST_RUNGS, WIDEST = 8, 256
MOST_ROWS, MOST_CELLS = 2000, 200_000
# A score this near the best is as good.
CLOSE = 0.015
PROJECTED = "Rows are projected onto each network's plane, with a background only where it is true."


@view(*DENSE, Need.DATA)
def capacity(
    context: DenseContext, *, hidden: Any = None, activation: Any = None, seed: Any = 0
) -> Scene:
    """The same data under 0, 1, 2, 3… hidden neurons, with scores: how many are enough.

    `hidden` lists the widths to train. `activation` defaults to the network's own, or else tanh.
    """
    whole, network = context.data, context.network
    data, first = _sampled(whole), network.layers[0]
    if activation is None:
        usable = len(network.layers) > 1 and first.activation not in ("step", "identity")
        activation = first.activation if usable else "tanh"
    widths = _widths(hidden, SHORT_LADDER if 0 < len(data.classes) <= 4 else LONG_LADDER)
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
    panels = [
        _panel(rung, f"{_named(n)}: {text}")
        for rung, n, text in zip(rungs, widths, said, strict=True)
    ]
    held = int(np.sum(runs[0].splits().get("test_score", 0)))
    narrow_is_worse = widths[0] == 0 and scores[-1].min() < scores[-1, 0] - 3 * CLOSE
    verdict = f"{_named(widths[enough])}: {said[enough]}, which is about as good as any tried."
    if enough == len(widths) - 1 and scores[-1, enough] < 1 - CLOSE:
        verdict = f"The widest does best ({said[enough]}), so a wider one may do better still."
    label = runs[-1].network.layers[0].function.label
    notes = {
        f"Each network is trained afresh, with one {label} hidden layer.": widths[-1],
        f"Scores in titles are on {counted(held, 'test row')}, so small gaps may be luck.": held,
        "With too few rows to hold any out, scores are on the training rows.": not held,
        "A very narrow layer can do worse than none, as all must pass through it.": narrow_is_worse,
        f"They learn from a sample: {len(data):,} of {len(whole):,} rows.": len(data) < len(whole),
        PROJECTED: rungs[0].plane.kind != "whole",
    }
    is_curve = not data.classes and len(rungs[0].plane.axes) == 1
    keys = [Key.line("the network's curve", INK, 2.2)] if is_curve else []
    keys.append(Key.line("score on training rows", MUTED, 1.8, dash=3))
    if held:
        keys.append(Key.line("score on test rows", ACCENT, 1.8))
    return Scene(
        "How many hidden neurons are enough?",
        "With none, a network can only draw straight lines. More of them allow more bends.",
        [*panels, _score_panel(widths, scores, enough, bool(data.classes))],
        [*legend(rungs[0]), *keys],
        status=verdict,
        notes=[*(note for note, applies in notes.items() if applies), *rows_note(rungs[0])],
    )


def _framed(run: Run, choices: Choices) -> DenseContext:
    """A rung's context, on the user's plane and bounds."""
    context = thinned(DenseContext.of(run), 500)
    plane = choices.plane and choices.plane.measured(run.network, context.data.X)
    return replace(context, choices=Choices(plane=plane, bounds=choices.bounds))


def _sampled(data: Dataset) -> Dataset:
    """Few enough rows to train on quickly, with some of every class."""
    rows = sample(len(data), max(300, min(MOST_ROWS, MOST_CELLS // len(data.features))))
    for index in range(len(data.classes)):
        rows = np.union1d(rows, np.flatnonzero(data.y == index)[:3])
    return data.subset(rows)


def _widths(hidden: Any, default: tuple[int, ...]) -> list[int]:
    asked = [
        real("Each of hidden", n, 0, WIDEST) for n in items(default if hidden is None else hidden)
    ]
    if not 0 < len(set(asked)) <= MOST_RUNGS or any(n % 1 for n in asked):
        raise PlanefoldError(
            f"hidden takes up to {MOST_RUNGS} whole numbers, such as 0,1,2,4, not {hidden!r}."
        )
    return sorted({int(n) for n in asked})


def _named(width: int) -> str:
    return counted(width, "hidden neuron") if width else "No hidden neurons"


def _panel(context: DenseContext, title: str) -> Panel:
    chart = Chart(context)
    return chart.panel(
        chart.background(2 * COARSE).marks, rows=keyed_dots(context, chart.xy), title=title
    )


def _score_panel(widths: list[int], scores: Array, enough: int, classifies: bool) -> Panel:
    x, count = np.arange(len(widths)), len(scores)
    xy = pair(x, scores * (100 if classifies else 1))
    heights = around(np.append(xy[..., 1], 100 if classifies else 1)[:, None], 0.1)
    colours = np.array([MUTED, ACCENT])[:count]
    marks: list[Mark] = [
        Paths(xy, colours, 1.8, dash=np.array([3, 0])[:count], name="scores"),
        Points(xy[-1], colours[-1], 8, stroke=PAPER),
        Points(xy[-1, enough][None], NONE, 18, shape=0, stroke=ACCENT, width=2, name="enough"),
    ]
    return Panel(
        Frame(np.append([-0.4, len(x) - 0.6], heights)),
        marks,
        "Scores",
        ("hidden neurons (not to scale)", "rows right (%)" if classifies else "R²"),
        ticks=((x, list(map(str, widths))), None),
        note="The ring marks the fewest that do about as well as any",
    )
