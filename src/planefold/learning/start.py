"""The network that training starts from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.learning.encoding import fit_encoder, fit_fill
from planefold.learning.settings import Settings
from planefold.network import Layer, Network


def blank_network(data: Dataset, rows: Array, settings: Settings) -> Network:
    """The shape that resolved settings ask for, with zero weights."""
    fill = fit_fill(data, rows)
    input_map = fit_encoder(data, rows, settings.derived, fill)
    classes, output, targets = len(data.classes), settings.output, None
    if output == "softmax":
        width, last = classes, "softmax"
    elif output == "sigmoid":
        width, last = classes if classes > 2 else 1, "step" if settings.perceptron else "sigmoid"
    elif output == "linear":
        width, last = 1, "identity"
    else:
        targets = _points(classes) if output == "points" else np.array(output)
        width, last = targets.shape[1], "identity"
    inputs = len(input_map.terms if input_map else data.features)
    network = Network(
        [Layer(np.zeros((inputs, width)), np.zeros(width), last)],
        data.features,
        data.classes,
        targets=targets,
        input_map=input_map,
        schema=data.schema,
        fill=fill,
    )
    network = with_hidden(network, settings)
    return network.with_threshold(settings.threshold) if settings.threshold else network


def with_hidden(network: Network, settings: Settings) -> Network:
    """`network` with the hidden layers of `settings` in place of its own, and zero weights."""
    first, last = network.layers[0], network.layers[-1]
    shapes = list(pairwise([first.inputs, *settings.hidden, last.width]))
    limits.check(sum(a * b for a, b in shapes), limits.WEIGHTS, "weights")
    names = settings.activation
    names = [
        *([names] * len(settings.hidden) if isinstance(names, str) else names),
        last.activation,
    ]
    layers = zip(shapes, names, strict=True)
    return replace(network, layers=tuple(Layer(np.zeros(s), np.zeros(s[1]), n) for s, n in layers))


def first_weights(network: Network, varies: Array, rng: Generator, *, fragile: bool) -> Array:
    """Random parameters, in standard units. An input that never varies gets no weight."""
    parameters = network.parameters
    *hidden, (last, _) = pairs = network.split(parameters)
    level, slope = 0.0, 1.0  # What the layer below makes of the centre, and of a step from it.
    for depth, (weights, bias) in enumerate(hidden):
        layer = network.layers[depth]
        gain, centred = layer.function.gain, layer.function.centred
        if depth == 0 and layer.inputs <= 2 and centred and not fragile:
            gain *= rng.uniform(1, 2.5)  # Shapes in a plane are fine or coarse, so starts differ.
        weights[:] = rng.normal(0, gain / layer.inputs**0.5, weights.shape)
        # Lines that all cross at the centre are slow to come apart.
        bias[:] = rng.normal(0, gain * (0.5 if depth == 0 else 0.1), bias.shape)
        if fragile:
            # What one layer squashes is lost for good, so each starts by passing on what it gets.
            if layer.inputs == layer.width:
                weights[:] = (np.eye(layer.width) + 0.1 * weights / gain) / slope
            straight = 0.0 if centred else 2.0
            bias[:] = 0.2 * bias + straight - level * weights.sum(axis=0)
            level, slope = layer.activate(straight), layer.slope(straight)
    last[:] = rng.normal(0, 0.5 / len(last) ** 0.5, last.shape)
    pairs[0][0][~varies] = 0
    return parameters


def _points(classes: int) -> Array:
    """(-1, -1) and (1, 1) for two classes; for more, points evenly round a circle."""
    if classes == 2:
        return np.array([[-1.0, -1.0], [1.0, 1.0]])
    angles = 2 * np.pi * np.arange(classes) / classes
    return np.column_stack([np.sin(angles), np.cos(angles)]).round(12) + 0.0
