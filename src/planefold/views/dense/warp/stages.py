"""The network as a series of moves, each ending in a flat picture of the rows and a grid."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import is_curved
from planefold.geometry.projection import guided_projection
from planefold.geometry.slices import Plane, Slice
from planefold.network import Layer, Network
from planefold.numerals import amount, rounded
from planefold.scene import deferred
from planefold.views.dense_context import DenseContext
from planefold.views.naming import axis_labels
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import fits_cube
from planefold.views.wording import counted, layer_name, projection_note, sentence

# What an axis shows after each kind of move, given a neuron's name.
AXES = {"multiply": "{}: weighted inputs", "add": "{}: sum"}


@final
@dataclass(frozen=True, eq=False)
class Stage:
    """Where points are after a move: `xy`, (points, 2) or (points, 3).

    `kind` is "input", "derive", "multiply", "add" or "activate". `effect` says what the move
    does, and `note` is on any projection.
    """

    kind: str
    depth: int
    xy: Numeric
    title: str
    effect: str
    labels: tuple[str, ...]
    note: str

    @property
    def is_solid(self) -> bool:
        return len(self.labels) == 3


def is_light(network: Network) -> bool:
    """Whether a page takes less room by computing the stages than by storing each."""
    first = network.layers[0]
    return network.parameters.size <= 3000 and min(first.inputs, first.width) <= 10


def moves_in(network: Network, depth: int) -> int:
    """How many moves take the input through that many layers."""
    layers = network.layers[:depth]
    return is_curved(network) + sum(2 + (layer.activation != "identity") for layer in layers)


def has_solid(context: DenseContext, depth: int) -> bool:
    """Whether any stage up to the end of that layer has three dimensions."""
    network = context.network
    widths = network.sizes[1 : depth + 1] + [network.layers[0].inputs] * is_curved(network)
    return 3 in widths or fits_cube(Chart(context))


def stages(context: DenseContext, uv: Array, *, solid: bool) -> list[Stage]:
    """Carry the rows, and after them the places `uv` on the input's plane, through every move.

    With `solid`, three dimensions are kept. Otherwise they are projected, as more always are.
    """
    network, chart, first = context.network, Chart(context), context.network.layers[0]
    stored = deferred if is_light(network) else np.asarray
    sliced, places, rows = Slice(network, context.plane), stored(uv), network.encode(context.X)
    xy = np.concatenate([context.plane.project(context.X), places])
    effect = "The grid starts straight." if len(uv) else "The rows start as they are given."
    found = [Stage("input", 0, xy, "The input", effect, labels=chart.labels, note=chart.note)]
    if solid and fits_cube(chart):
        xyz = np.concatenate([stored(context.X), context.plane.lift(places)])
        found = [Stage("input", 0, xyz, "The input", effect, labels=chart.names, note="")]

    def record(kind: str, depth: int, values: Numeric, *, plane: Plane, typical: Array) -> None:
        names = [AXES.get(kind, "{}").format(name) for name in context.names[depth]]
        if solid and len(names) == 3:
            xy, labels, note = values, tuple(names), ""
        else:
            xy, labels = plane.project(values), axis_labels(names, "value")
            note = projection_note(plane, typical)
        found.append(Stage(kind, depth, xy, *_words(network, kind, depth), labels, note))

    if is_curved(network):
        values, typical = np.concatenate([stored(rows), sliced.inputs(places)]), context.values[0]
        record("derive", 0, values, plane=_facing(context, typical, 0), typical=typical)
    if sliced.first:
        grid = places @ sliced.first[0] + (sliced.first[1] - first.bias)
    else:
        grid = sliced.inputs(places) @ first.weights
    narrows = first.width < first.inputs
    rows = stored(rows @ first.weights) if narrows else stored(rows) @ first.weights
    values = np.concatenate([rows, grid])
    for depth, layer in enumerate(network.layers, 1):
        typical = context.values[depth - 1] @ layer.weights
        plane = _facing(context, typical, depth)
        values = values if depth == 1 else values @ layer.weights
        record("multiply", depth, values, plane=plane, typical=typical)
        values = values + layer.bias
        record("add", depth, values, plane=plane, typical=typical)
        if layer.activation != "identity":
            values, plane = layer.activate(values), context.planes[depth]
            record("activate", depth, values, plane=plane, typical=context.values[depth])
    return found


def _facing(context: DenseContext, typical: Array, depth: int) -> Plane:
    """The side from which values look most like what they are about to become."""
    like = context.planes[depth].project(context.values[depth] if depth else context.typical)
    return guided_projection(typical, like, like)


def _words(network: Network, kind: str, depth: int) -> tuple[str, str]:
    """A move's title and effect."""
    if kind == "derive":
        return "Compute the derived features", "Squares, products or sines of features bend space."
    layer, name = network.layers[depth - 1], sentence(layer_name(network, depth))
    if kind == "multiply":
        return f"{name}: multiply by W", _times(layer)
    if kind == "add":
        return f"{name}: add the bias b", _plus(layer)
    return f"{name}: apply {layer.function.label}", _applied(layer)


def _times(layer: Layer) -> str:
    if not layer.weights.any():
        return "W is all zeros, so it sends everything to one point."
    if layer.weights.shape != (2, 2):
        return f"W takes {counted(layer.inputs, 'dimension')} to {layer.width}, bending nothing."
    (a, b), (c, d) = layer.weights / np.abs(layer.weights).max()
    if a * d == b * c:
        return "W flattens the plane onto a line."
    if a * d < b * c:
        return "W turns space, stretches it and flips it over."
    return "W turns space and stretches it."


def _plus(layer: Layer) -> str:
    shift = f" by ({', '.join(map(amount, layer.bias))})" if layer.width <= 3 else ""
    return f"Adding b slides everything{shift}."


def _applied(layer: Layer) -> str:
    (low, high), name = layer.function.span, layer.function.label
    if layer.activation == "softmax":
        return "Softmax turns the sums into chances that add up to 1."
    if np.isfinite(high):
        verb = {"sine": "folds", "step": "snaps"}.get(layer.activation, "squeezes")
        return f"Applying {name} {verb} each sum to between {amount(low, 1)} and\xa0{high:g}."
    if layer.activation == "leaky_relu":
        return f"Applying {name} multiplies each negative sum by {rounded(layer.parameter, 6)}."
    return f"Applying {name} flattens each sum that is below zero."
