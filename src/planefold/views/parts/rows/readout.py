"""Live text about X: the verdict, and its features."""

import numpy as np

from planefold.arrays import Numeric
from planefold.network import Layer, Network
from planefold.network.activations import softmax
from planefold.numerals import rounded
from planefold.scene import join, number, significant, take
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.parts.rows.cells import cells
from planefold.views.wording import at_most, counted

MOST_FEATURES = 6


def verdict(context: DenseContext) -> Numeric:
    network = context.network
    sums, outputs = (values[0] for values in context.x_trace[-1])
    if not network.classes:
        return join(
            f"For X, the network predicts {context.names[-1][0]} = ", significant(outputs[0], 4)
        )
    scores = network.read_scores(sums, outputs)
    winner, last = np.argmax(scores), network.layers[-1]
    said = join(take(_verdicts(context), winner), " (")
    if network.targets is not None:
        return join(take(_verdicts(context), winner), ", the nearest target point")
    is_chance = last.activation == "softmax" or (last.activation, last.width) == ("sigmoid", 1)
    # A trained model's linear outputs are logits, but scores set by hand are no likelihoods.
    if not is_chance and not (last.activation == "identity" and context.run.data):
        return join(said, "output ", output(last, take(outputs, winner)), ")")
    chance = 100 * softmax(scores - network.cut * (np.arange(len(network.classes)) == 0))[winner]
    share = np.where(chance < 99.95, number(chance, 1), "over 99.9")
    ending = ")" if is_chance else ", reading its outputs as logits)"
    return join(said, share, "%", _threshold(network, winner), ending)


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


def _threshold(network: Network, winner: Numeric) -> Numeric:
    """The chance that the winner had to reach, where that is not a half."""
    if not network.cut:
        return ""
    needs = 100 * softmax(np.array([0, network.cut]))
    return take([f", where {rounded(share, 1)}% is enough" for share in needs], winner)


def position(context: DenseContext) -> Numeric:
    """X's features, or the few that matter most."""
    names = context.network.features
    many = len(names) > at_most(MOST_FEATURES, len(names))
    shown = context.matters[:MOST_FEATURES] if many else np.arange(len(names))
    values = cells(context, features=shown)
    parts = [part for j, i in enumerate(shown) for part in (f", {names[i]}\xa0=\xa0", values[j])]
    rest = f" and {counted(len(names) - len(shown), 'more feature')}" if many else ""
    return join("X has" + parts[0][1:], *parts[1:], rest)
