"""Live text about X: the verdict, and its features."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Numeric
from planefold.network import Layer
from planefold.network.activations import softmax
from planefold.numerals import rounded
from planefold.scene import join, number, significant, take
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text, class_names
from planefold.views.parts.rows.cells import cells
from planefold.views.parts.rows.examples import Examples
from planefold.views.wording import at_most, counted

MOST_FEATURES = 6


def verdict(context: DenseContext) -> Numeric:
    network = context.network
    outputs, state = context.x_trace[-1][1][0], context.state
    if not network.classes:
        return join(
            f"For X, the network predicts {context.names[-1][0]} = ", significant(outputs[0], 4)
        )
    scores = context.x_scores
    winner, last = np.argmax(scores), network.layers[-1]
    said = join(take(_verdicts(context), winner), " (")
    if network.targets is not None:
        return join(take(_verdicts(context), winner), ", the nearest target point")
    is_chance = last.activation == "softmax" or (last.activation, last.width) == ("sigmoid", 1)
    # A trained model's linear outputs are logits, but scores set by hand are no likelihoods.
    if not is_chance and not (last.activation == "identity" and context.run.data):
        return join(said, "output ", output(last, take(outputs, winner)), ")")
    chance = 100 * softmax(scores - state.cut * (np.arange(len(network.classes)) == 0))[winner]
    share = np.where(chance < 99.95, number(chance, 1), "over 99.9")
    ending = ")" if is_chance else ", reading its outputs as logits)"
    return join(said, share, "%", _threshold(state.cut, winner), ending)


def output(layer: Layer, value: Numeric) -> Numeric:
    """A neuron's output. A curve that never quite reaches its bounds is not rounded to them."""
    text, (low, high) = number(value, 3), layer.function.span
    if layer.function.piecewise_linear or not np.isfinite(high):
        return text
    text = np.where(value >= high - 0.0005, f"over {rounded(high - 0.001, 3)}", text)
    return np.where(value < low + 0.0005, f"under {rounded(low + 0.001, 3)}", text)


def _verdicts(context: DenseContext) -> list[str]:
    """The sentence for each class."""
    names = class_names(context.run)
    if names != list(map(str, context.classes)):
        return [f"For X, the network says {name}" for name in names]
    return [f"The network says X is {f'“{name}”' if ' ' in name else name}" for name in names]


def _threshold(cut: Numeric, winner: Numeric) -> Numeric:
    """The chance that the winner had to reach, where that is not a half."""
    tenths = np.floor(1000 / (1 + np.exp(cut * (1 - 2 * winner))) + 0.5)
    needed = number(tenths / 10, tenths > 10 * np.floor(tenths / 10))
    return np.where(np.equal(cut, 0), "", join(", where ", needed, "% is enough"))


def identity(context: DenseContext) -> Numeric:
    """Which row X is, with its label, on a page whose reader chooses rows. It may be ""."""
    whole = replace(context, shown=context.stored)
    place, examples = whole.state.place, Examples(context.run, whole.shown)
    row, slack = take(whole.X, place), 1e-4 * np.ptp(context.ranges, axis=1)
    differs = (np.abs(row - context.x) > slack) | (np.isnan(row) != np.isnan(context.x))
    name = examples.name(place, 300)
    link = ", labelled " if context.classes else f", whose true {context.data.label} is "
    label = join(link, answer_text(context.run, take(whole.y, place)))
    same = join("X is ", name, label if context.data.target else "", ".")
    said = np.where(np.max(differs), join("X began as ", name, ", and has been changed."), same)
    lost = join("X cannot become row ", number(whole.state.row, 0), ", whose columns are not held.")
    return np.where(place >= 0, said, np.where(whole.state.row > 0, lost, ""))


def position(context: DenseContext) -> Numeric:
    """X's features, or the few that matter most."""
    names = context.network.features
    many = len(names) > at_most(MOST_FEATURES, len(names))
    shown = context.matters[:MOST_FEATURES] if many else np.arange(len(names))
    values = cells(context, features=shown)
    parts = [part for j, i in enumerate(shown) for part in (f", {names[i]}\xa0=\xa0", values[j])]
    rest = f" and {counted(len(names) - len(shown), 'more feature')}" if many else ""
    return join("X has" + parts[0][1:], *parts[1:], rest)
