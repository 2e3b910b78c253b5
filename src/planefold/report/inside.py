"""The section on how a dense network does it: its neurons, its bending of space, its training."""

from planefold import views
from planefold.analysis.health import health_of
from planefold.geometry.embedding import is_curved
from planefold.numerals import amount
from planefold.report.prose import Parts, paragraph
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.wording import counted, joined


def section(context: DenseContext) -> Parts:
    yield "## How the network does it"
    yield from _probe(context)
    if context.plane.is_true:  # Otherwise the plane that it bends says little of the rows.
        yield from _warp(context)
    yield from _training(context)


def health(context: ViewContext) -> Parts:
    """Only faults get a section. A clean check is a line of the method."""
    run = context.run
    if run.data and run.data.label and health_of(run).findings:
        yield "## What holds it back"
        yield views.health(context)


def _probe(context: DenseContext) -> Parts:
    layers = context.network.layers
    yield "### From input to answer"
    said = [
        "Each neuron multiplies its inputs by weights and adds a bias. That sum is zero along a",
        "straight line, or a flat plane, and grows on one side of it.",
    ]
    if len(layers) > 1:
        said += [
            f"The first layer has {counted(layers[0].width, 'neuron')}. Their outputs are the",
            "coordinates of a new space, in which the next layer draws lines of its own.",
        ]
    yield paragraph(*said)
    yield views.probe(context)


def _warp(context: DenseContext) -> Parts:
    network = context.network
    bends = [layer.function.label for layer in network.layers if layer.activation != "identity"]
    if is_curved(network):
        bends.insert(0, "the derived features")
    yield "### The same thing, as a bending of space"
    aim = (
        "the classes can be parted by straight cuts"
        if network.classes
        else "the answer rises along one direction"
    )
    yield paragraph(
        "Weights and biases can only turn, stretch and slide space: straight lines stay so.",
        f"The bending is all done by {joined(list(dict.fromkeys(bends)))}."
        if bends
        else "Nothing here bends it.",
        f"Hidden layers do well if they leave the rows so that {aim}."
        if len(network.layers) > 1
        else "",
    )
    yield views.warp(context, stage=0)


def _training(context: DenseContext) -> Parts:
    history = context.run.history
    if history and len(history) > 1:
        yield "### How it learnt"
        first, last = history.train_loss[[0, -1]]
        yield paragraph(
            "The loss measures how wrong the network is, and an epoch is one pass over the rows.",
            f"By epoch {history.epochs[-1]:,.0f},",
            f"the loss went from {amount(first)} to {amount(last)}.",
        )
        yield views.training(context)
