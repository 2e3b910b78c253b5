"""The main job: one page that tells how a network treats a table."""

from collections.abc import Iterable, Iterator
from typing import Any

from planefold import views
from planefold.analysis.health import Health, health
from planefold.figure import Figure, Page
from planefold.geometry.statistics import evenly
from planefold.report import facts as report
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import agreement, amount, counted, joined, percent

Parts = Iterator[str | Figure]


def explain(run: Any, **framing: Any) -> Page:
    """The story of a run or a bare network, with every sentence computed from it.

    `plane`, `x`, `row`, `bounds` and `names` are as for a view.
    """
    context = DenseContext.of(run, **framing)
    require(context.run, "explain", Need.FINITE)
    run, data = context.run, context.run.data
    examined = health(run.network, data, run.history) if data and data.label else None
    parts = [
        *(f"> {Page.literal(note)}" for note in run.notes),
        *_reading(run),
        *_performance(run, examined),
        *_regions(context, examined),
        *_probe(context),
        *_warp(context),
        *_training(context),
        *_health(context, examined),
    ]
    what = f"predicts {data.label}" if data and data.label else "treats its inputs"
    return Page(f"How a network {what}", *parts)


def _said(*sentences: str) -> str:
    """Sentences that may hold the user's text, as a paragraph."""
    return Page.literal(" ".join(sentences))


def _list(items: Iterable[str]) -> str:
    return "\n".join(f"- {Page.literal(item)}" for item in items)


def _reading(run: Run) -> Parts:
    yield "## What was read"
    yield _said(*report.reading(run), run.data.credit if run.data else "")
    if run.data and run.data.left_out:
        yield _list(run.data.left_out)
    yield _said(report.origin(run))


def _performance(run: Run, examined: Health | None) -> Parts:
    if sentences := report.performance(run):
        yield "## How well it does"
        yield f"**{_said(sentences[0])}** {_said(*sentences[1:])}"
    if table := report.by_class(run):
        rows = ["| " + " | ".join(map(Page.literal, row)) + " |" for row in table]
        yield "\n".join([rows[0], "|" + " --- |" * len(table[0]), *rows[1:]])
    if examined and examined.findings:
        faults = counted(len(examined.findings), "fault")
        yield f"A check of its layers found {faults}, set out at the end of this page."


def _regions(context: DenseContext, examined: Health | None) -> Parts:
    plane, network = context.plane, context.network
    count, last = len(network.features), len(network.layers)
    slice_ = f"A page has no room for {count} dimensions"
    if Chart(context).has_background:
        yield "## Where it draws the line" if network.classes else "## What it predicts"
        said = "The network has an answer for every possible row, not only for those it was shown."
        if plane.kind != "whole" and context.run.data:
            said += (
                f" {slice_}, so this is a flat slice through them, with each row dropped onto it."
                f" The slice {agreement(context, plane.agreement)}."
            )
        yield _said(said)
        yield views.regions(context)
        return
    yield "## No plane is true"
    yield _said(
        f"{slice_}, and the best flat slice through them",
        f"only {agreement(context, plane.agreement)}.",
        "Regions drawn on it would mislead, so there are none. Here instead are the rows",
        "themselves, as each layer places them.",
    )
    yield views.space(context, layer=evenly(last + 1, 6).tolist())
    if examined and network.classes:
        shares = [percent(examined.separation[depth]) for depth in evenly(last + 1, 6)]
        yield _said(
            "A projection hides much of the gap between classes. With every dimension counted,",
            f"straight cuts in these spaces sort {joined(shares)} of the rows.",
        )


def _probe(context: DenseContext) -> Parts:
    layers = context.network.layers
    yield "## One row, from input to answer"
    said = [
        "Each neuron multiplies its inputs by weights and adds a bias. That sum is zero along a",
        "straight line, or a flat plane, and grows on one side of it.",
    ]
    if len(layers) > 1:
        said += [
            f"The first layer has {counted(layers[0].width, 'neuron')}. Their outputs are the",
            "coordinates of a new space, in which the next layer draws lines of its own.",
        ]
    yield _said(*said)
    yield views.probe(context)


def _warp(context: DenseContext) -> Parts:
    network = context.network
    bends = [layer.function.label for layer in network.layers if layer.activation != "identity"]
    bends = ["the derived features"] * bool(network.input_map) + bends
    yield "## The same thing, as a bending of space"
    aim = (
        "the classes can be parted by straight cuts"
        if network.classes
        else "the answer rises along one direction"
    )
    yield _said(
        "Weights and biases can only turn, stretch and slide space: straight lines stay so.",
        f"The bending is all done by {joined(list(dict.fromkeys(bends)))}."
        if bends
        else "Nothing here bends it.",
        f"Hidden layers do well if they leave the rows so that {aim}." * (len(network.layers) > 1),
    )
    yield views.warp(context, stage=0)


def _training(context: DenseContext) -> Parts:
    history = context.run.history
    if history and len(history) > 1:
        yield "## How it learnt"
        first, last = history.train_loss[[0, -1]]
        yield _said(
            "The loss measures how wrong the network is, and an epoch is one pass over the rows.",
            f"By epoch {history.epochs[-1]:,.0f},",
            f"the loss went from {amount(first)} to {amount(last)}.",
        )
        yield views.training(context)


def _health(context: DenseContext, examined: Health | None) -> Parts:
    if not examined:
        return
    yield "## Its health"
    if not examined.findings:
        yield "A check for dead or saturated neurons, fading signals and bottlenecks found none."
        return
    yield views.health(context)
