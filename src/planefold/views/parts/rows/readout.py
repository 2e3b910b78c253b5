"""Live text about X: the verdict, and a neuron's sum written out."""

import numpy as np

from planefold.arrays import Numeric
from planefold.network.activations import softmax
from planefold.scene import Choice, Formula, control, join, number, significant, take
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows import pointer
from planefold.views.wording import counted

MOST_TERMS, MOST_CHOICES = 8, 32


def verdict(context: DenseContext) -> Numeric:
    network = context.network
    sums, outputs = (values[0] for values in context.x_trace[-1])
    if not network.classes:
        return join(
            f"For X, the network predicts {context.names[-1][0]} = ", significant(outputs[0], 4)
        )
    winner = np.argmax(network.read_scores(sums, outputs))
    classes = [f"“{name}”" if " " in name else name for name in map(str, network.classes)]
    name = join("The network says X is ", take(classes, winner))
    if network.targets is not None:
        return join(name, ", the nearest target point")
    last = network.layers[-1]
    if last.activation == "softmax" or (last.activation, last.width) == ("sigmoid", 1):
        chance = outputs[winner] if last.width > 1 else np.maximum(outputs[0], 1 - outputs[0])
        return join(name, " (", number(100 * chance, 1), "%)")
    # A trained model's linear outputs are logits, but scores set by hand are no likelihoods.
    if last.activation == "identity" and context.run.data:
        chance = np.max(softmax(network.read_scores(sums, outputs)))
        return join(name, " (", number(100 * chance, 1), "%, reading its outputs as logits)")
    return join(name, " (output ", number(outputs[winner], 3), ")")


def position(context: DenseContext) -> Numeric:
    """X's features, or the few that matter most."""
    names, values = context.network.features, number(context.x, pointer.decimals(context))
    shown = np.arange(len(names))[:6] if context.network.input_map else context.prominent(0, 6)
    parts = [part for i in shown for part in (f", {names[i]}\xa0=\xa0", values[i])]
    rest = len(names) - len(shown)
    return join(
        "X has" + parts[0][1:], *parts[1:], f" and {counted(rest, 'more feature')}" if rest else ""
    )


def choose_neuron(context: DenseContext) -> tuple[Choice, Formula, Formula]:
    """A menu of neurons, with the chosen one's layer (from 1) and its place in that layer."""
    depths = range(1, len(context.names))
    neurons = [(d, int(i)) for d in depths for i in context.prominent(d, MOST_CHOICES)]
    chosen = control("neuron", 0)
    options = [f"layer {d}: {context.names[d][i]}" for d, i in neurons]
    depth, index = take(neurons, chosen)
    return Choice(chosen, "Write out the sum of", options), depth, index


def written_sum(context: DenseContext, depth: Numeric, index: Numeric) -> Numeric:
    """Such as "h1: 0.52 × 3.1 − 1.2 × 0.4 + 0.3 = 1.43, and tanh makes that 0.892"."""
    lines = [_layer_sum(context, d, index) for d in range(len(context.network.layers))]
    return take(np.stack(lines), depth - 1)


def _layer_sum(context: DenseContext, depth: int, index: Numeric) -> Numeric:
    layer, inputs = context.network.layers[depth], context.x_values[depth][0]
    sums, outputs = (values[0][index] for values in context.x_trace[depth])
    shown = context.prominent(depth, MOST_TERMS)
    weights, bias = take(layer.weights[shown], index, 1), take(layer.bias, index)
    terms = weights * inputs[shown]
    # Terms in the user's units can be large and nearly cancel, so they get the digits to add up.
    size = np.max(np.abs(terms)) + np.abs(bias)
    total_decimals = np.minimum(2, 4 - np.floor(np.log10(np.abs(sums) + 1e-300)))
    total_decimals = np.maximum(total_decimals, 1 - np.floor(np.log10(size + (size == 0))))
    digits = np.clip(np.ceil(np.log10(size + 1e-300)) + total_decimals + 1, 3, 12)
    factors = significant(inputs[shown], digits)
    factors = np.where(inputs[shown] < 0, join("(", factors, ")"), factors)
    products = join(_sign(weights), significant(np.abs(weights), digits), "\xa0×\xa0", factors)
    first = join(significant(weights[0], digits), "\xa0×\xa0", factors[0])
    parts = [first, *(products[i] for i in range(1, len(shown)))]
    if others := layer.inputs - len(shown):
        rest = sums - bias - np.sum(terms)
        parts += [
            _sign(rest),
            number(np.abs(rest), total_decimals + 1),
            f" (from {counted(others, 'more input')})",
        ]
    parts += [
        _sign(bias),
        number(np.abs(bias), total_decimals + 1),
        " = ",
        number(sums, total_decimals),
    ]
    if layer.activation != "identity":
        parts += [f", and {layer.function.label} makes that ", number(outputs, 3)]
    return join(take(context.names[depth + 1], index), ": ", *parts)


def _sign(x: Numeric) -> Numeric:
    return np.where(x < 0, " − ", " + ")
