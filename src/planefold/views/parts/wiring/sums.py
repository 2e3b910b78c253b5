"""A neuron's sum for X, written out term by term."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Choice, Formula, control, join, number, significant, take
from planefold.scene.words import shorten
from planefold.views.dense_context import DenseContext
from planefold.views.parts.rows import readout
from planefold.views.parts.rows.cells import cells
from planefold.views.parts.wiring.diagram import MOST_NODES
from planefold.views.parts.wiring.inputs import Inputs
from planefold.views.wording import at_most, counted

MOST_TERMS, MOST_CHOICES = 6, 32


def choose_neuron(context: DenseContext) -> tuple[Choice, tuple[Formula, Formula]]:
    """A menu of neurons, with the chosen one's layer (from 1) and its place in that layer."""
    depths = range(1, len(context.names))
    neurons = [(d, int(i)) for d in depths for i in context.prominent(d, MOST_CHOICES)]
    # It opens on a neuron that an abridged diagram draws.
    chosen = control("neuron", neurons.index((1, context.prominent(1, MOST_NODES - 2)[0])))
    options = [f"layer {d}: {context.names[d][i]}" for d, i in neurons]
    depth, index = take(neurons, chosen)
    return Choice(chosen, "Write out the sum of", options), (depth, index)


def written_sum(context: DenseContext, depth: Numeric, index: Numeric) -> Numeric:
    """Such as "h1: 0.52 × 3.1 (age) − 1.2 (smoker: no) + 0.3 (bias) = 0.71, and tanh makes…"."""
    lines = [_layer_sum(context, d, index) for d in range(len(context.network.layers))]
    return take(np.stack(lines), depth - 1)


def _layer_sum(context: DenseContext, depth: int, index: Numeric) -> Numeric:
    layer, read = context.network.layers[depth], context.x_values[depth][0]
    total, output = (take(values[0], index) for values in context.x_trace[depth])
    column, bias = take(layer.weights, index, 1), take(layer.bias, index)
    if depth:
        shown, count = context.prominent(depth, at_most(MOST_TERMS, layer.inputs)), layer.inputs
        names = [context.names[depth][i] for i in shown]
        terms, worded, words = column[shown] * read[shown], np.zeros(len(shown)), ""
    else:
        inputs = Inputs(context, MOST_TERMS, spare=1)
        shown, count, names = inputs.shown, inputs.count, inputs.names
        terms, worded = inputs.sums(read, column[:, None])[:, 0], inputs.worded(context.x)
        words = cells(context, features=inputs.features)
    decimals, digits = _precision(total, np.max(np.abs(terms)) + np.abs(bias))
    weights, factors = column[shown], _factor(read[shown], digits)
    names = ["\xa0(" + shorten(name, 240, 11) for name in names]
    texts = np.where(
        worded,
        join(number(np.abs(terms), decimals + 1), names, ": ", words, ")"),
        join(significant(np.abs(weights), digits), "\xa0×\xa0", factors, names, ")"),
    )
    signs = np.where(worded, terms, weights)
    parts: list[Numeric] = [np.where(signs[0] < 0, "−", ""), texts[0]]
    parts += [part for i in range(1, len(shown)) for part in (_sign(signs[i]), texts[i])]
    ends = [(bias, "bias")]
    if others := count - len(shown):
        noun = "more input" if depth else "more feature"
        ends.insert(0, (total - bias - np.sum(terms), counted(others, noun)))
    for value, name in ends:
        parts += [_sign(value), number(np.abs(value), decimals + 1), f"\xa0({name})"]
    parts += [" = ", number(total, decimals)]
    if layer.activation != "identity":
        parts += [f", and {layer.function.label} makes that ", readout.output(layer, output)]
    return join(take(context.names[depth + 1], index), ": ", *parts)


def _precision(total: Numeric, size: Numeric) -> tuple[Numeric, Numeric]:
    """The total's decimals, and the digits at which terms of this size still add up to it."""
    decimals = np.minimum(2, 4 - np.floor(np.log10(np.abs(total) + 1e-300)))
    decimals = np.maximum(decimals, 1 - np.floor(np.log10(size + (size == 0))))
    return decimals, np.clip(np.ceil(np.log10(size + 1e-300)) + decimals + 1, 3, 12)


def _factor(x: Numeric, digits: Numeric) -> Numeric:
    is_whole = np.equal(x, np.floor(x)) * (np.abs(x) < 1e7)
    text = np.where(is_whole, number(x, 0), significant(x, digits))
    return np.where(x < 0, join("(", text, ")"), text)


def _sign(x: Numeric) -> Numeric:
    return np.where(x < 0, " −\xa0", " +\xa0")
