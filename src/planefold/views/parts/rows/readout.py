"""Live text about X: the verdict, and its features."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Numeric
from planefold.network import Layer
from planefold.network.activations import sigmoid, softmax
from planefold.numerals import rounded
from planefold.scene import formatted, join, number, significant, take
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text, class_names
from planefold.views.parts.rows import examples
from planefold.views.parts.rows.cells import cells
from planefold.views.wording import at_most, counted

MOST_FEATURES = 6


def verdict(context: DenseContext) -> Numeric:
    """X's answer and how sure that is, as a sentence without its end."""
    network, outputs, cut = context.network, context.x_trace[-1][1][0], context.state.cut
    if not network.classes:
        name = context.names[-1][0]
        return join(f"For X, the network predicts {name} = ", significant(outputs[0], 4))
    scores, last = context.x_scores, network.layers[-1]
    winner = np.argmax(scores)
    said = take(_verdicts(context), winner)
    if network.targets is not None:
        return join(said, ", the nearest target point")
    is_chance = last.activation == "softmax" or (last.activation, last.width) == ("sigmoid", 1)
    # A trained model's linear outputs are logits, but scores set by hand are no likelihoods.
    if not is_chance and not (last.activation == "identity" and context.run.data):
        return formatted("{} (output {})", said, output(last, take(outputs, winner)))
    chance = 100 * softmax(scores - cut * (np.arange(len(network.classes)) == 0))[winner]
    share = np.where(chance < 99.95, number(chance, 1), "over 99.9")
    # The chance that the winner had to reach is said where it is not a half.
    tenths = np.floor(1000 * sigmoid(cut * (2 * winner - 1)) + 0.5)
    needed = number(tenths / 10, tenths > 10 * np.floor(tenths / 10))
    enough = np.where(np.equal(cut, 0), "", formatted(", where {}% is enough", needed))
    reading = "" if is_chance else ", reading its outputs as logits"
    return formatted("{} ({}%{}{})", said, share, enough, reading)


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


def is_x(context: DenseContext, rows: Numeric) -> Numeric:
    """Marks the rows, (..., features), that equal X, though a page may store them rounded."""
    is_apart = np.abs(rows - context.x) > 1e-4 * np.ptp(context.ranges, axis=1)
    return np.max(1.0 * (is_apart | (np.isnan(rows) != np.isnan(context.x))), axis=-1) == 0


def identity(context: DenseContext) -> Numeric:
    """Which row X is, with its label, on a page whose reader chooses rows. It may be ""."""
    whole = replace(context, shown=context.stored)
    place, row = whole.state.place, whole.state.row
    name = examples.name(whole, place, 300)
    link = ", labelled " if context.classes else f", whose true {context.data.label} is "
    label = join(link, answer_text(context.run, take(whole.y, place)))
    said = np.where(
        is_x(context, take(whole.X, place)),
        formatted("X is {}{}.", name, label if context.data.target else ""),
        formatted("X began as {}, and has been changed.", name),
    )
    lost = formatted("X cannot become row {}, whose columns are not held.", number(row, 0))
    return np.where(place >= 0, said, np.where(row > 0, lost, ""))


def position(context: DenseContext) -> Numeric:
    """X's features, or the few that matter most."""
    names = context.network.features
    many = len(names) > at_most(MOST_FEATURES, len(names))
    shown = context.matters[:MOST_FEATURES] if many else np.arange(len(names))
    values = cells(context, features=shown)
    parts = [part for j, i in enumerate(shown) for part in (f", {names[i]}\xa0=\xa0", values[j])]
    rest = f" and {counted(len(names) - len(shown), 'more feature')}" if many else ""
    return join("X has" + parts[0][1:], *parts[1:], rest)
