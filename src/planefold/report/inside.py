"""The section on how a dense network does it: its neurons, its bending of space, its training."""

from dataclasses import replace

import numpy as np

from planefold import views
from planefold.analysis.health import health_of
from planefold.figure import Figure
from planefold.geometry.embedding import is_curved
from planefold.report.prose import Parts, bullets, folded, tabs
from planefold.scene import join
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.wording import joined

NEURONS = (
    "A neuron weighs its inputs and adds a bias: that sum is zero along a straight line, and grows "
    "on one side of it. A layer's outputs make a new space, where the next draws lines of its own."
)
LOSS = "The loss measures how wrong the network is, and an epoch is one pass over the rows."


def section(context: ViewContext) -> Parts:
    if not (isinstance(context, DenseContext) and context.run.answers):
        return
    figures = {"Follow a point": _led(views.probe(context), NEURONS)}
    if context.plane.is_true:  # Otherwise the plane that it bends says little of the rows.
        figures["Bend space"] = _led(views.warp(context, stage=0), _bending(context))
    if len(context.run.epochs) > 1:
        figures["Train"] = _led(_at_own_threshold(context, views.training(context)), LOSS)
    yield from ("## How the network does it", *tabs(figures))


def health(context: ViewContext) -> Parts:
    """Only faults get a section. A clean check is a line of the method."""
    run = context.run
    if run.data and run.data.target and health_of(run).findings:
        yield "## What holds it back"
        yield bullets(fault.text for fault in health_of(run).findings)
        yield from folded("The check, layer by layer", views.health(context))


def _led(figure: Figure, words: str) -> Figure:
    """The figure with words before its caption, for a reader who is new to networks."""
    return figure.titled(caption=f"{words} {figure.scene.caption}")


def _bending(context: DenseContext) -> str:
    network = context.network
    bends = [layer.function.label for layer in network.layers if layer.activation != "identity"]
    bends = list(dict.fromkeys(["the derived features"] * is_curved(network) + bends))
    rest = f"the bending is all done by {joined(bends)}" if bends else "nothing here bends it"
    return f"Weights and biases can only turn, stretch and slide space: {rest}."


def _at_own_threshold(context: ViewContext, figure: Figure) -> Figure:
    """A record of training cannot follow the threshold, and says so once that has moved."""
    if not (threshold := context.state.threshold):
        return figure
    said = join("This is training as it ran, before the threshold moved to ", threshold.text, ".")
    lines = [np.reshape(figure.scene.status, -1), np.where(threshold.is_moved, said, "")[None]]
    return Figure(replace(figure.scene, status=np.concatenate(lines)))
