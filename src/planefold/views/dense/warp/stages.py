"""The network as a series of moves, each ending in a flat picture of the rows and a grid."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import is_curved
from planefold.geometry.projection import guided_projection
from planefold.geometry.slices import Plane
from planefold.network import Layer, Network
from planefold.numerals import amount, rounded
from planefold.scene import deferred
from planefold.views.dense_context import DenseContext
from planefold.views.naming import axis_labels
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import counted, layer_name, projection_note, sentence

# What an axis shows after each kind of move, given a neuron's name.
AXES = {"multiply": "{}: weighted inputs", "add": "{}: sum"}


class Stage(NamedTuple):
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


def moves_of(network: Network) -> list[tuple[str, int]]:
    """Each move's kind, and its layer from 1. Deriving features is in layer 0."""
    moves = [("derive", 0)] if is_curved(network) else []
    for depth, layer in enumerate(network.layers, 1):
        moves += [("multiply", depth), ("add", depth)]
        moves += [] if layer.activation == "identity" else [("activate", depth)]
    return moves


def stages(chart: Chart, uv: Array, *, solid: bool) -> list[Stage]:
    """Carry the rows, and after them the places `uv` on the input's `chart`, through every move.

    With `solid`, three dimensions are kept. Otherwise they are projected, as more always are.
    """
    context, network = chart.context, chart.context.network
    stored = deferred if is_light(network) else np.asarray
    places, rows = stored(uv), network.encode(context.X)
    effect = "The grid starts straight." if len(uv) else "The rows start as they are given."
    if solid and chart.fits_cube:
        xyz = np.concatenate([stored(context.X), context.plane.lift(places)])
        found = [Stage("input", 0, xyz, "The input", effect, chart.names, note="")]
    else:
        xy = np.concatenate([context.plane.project(context.X), places])
        found = [Stage("input", 0, xy, "The input", effect, chart.labels, chart.note)]
    for kind, depth in moves_of(network):
        layer, name = network.layers[depth - 1], sentence(layer_name(network, depth))
        if kind == "derive":
            title = "Compute the derived features"
            effect = "Squares, products or sines of features bend space."
            values = np.concatenate([stored(rows), chart.slice.inputs(places)])
            typical = context.values[0]
            plane = _facing(context, typical, depth)
        elif kind == "multiply":
            title, effect = f"{name}: multiply by W", _times(layer)
            values = values @ layer.weights if depth > 1 else _weighted(chart, rows, places, stored)
            typical = context.values[depth - 1] @ layer.weights
            plane = _facing(context, typical, depth)
        elif kind == "add":
            shift = f" by ({', '.join(map(amount, layer.bias))})" if layer.width <= 3 else ""
            title, effect = f"{name}: add the bias b", f"Adding b slides everything{shift}."
            values = values + layer.bias
        else:
            title, effect = f"{name}: apply {layer.function.label}", _applied(layer)
            values = layer.activate(values)
            typical, plane = context.values[depth], context.planes[depth]
        names = tuple(AXES.get(kind, "{}").format(unit) for unit in context.names[depth])
        if solid and len(names) == 3:
            found.append(Stage(kind, depth, values, title, effect, names, note=""))
        else:
            labels, note = axis_labels(names, "value"), projection_note(plane, typical)
            found.append(Stage(kind, depth, plane.project(values), title, effect, labels, note))
    return found


def _weighted(chart: Chart, rows: Array, uv: Numeric, stored: Callable[..., Numeric]) -> Numeric:
    """Rows and places after the first W. A page stores the rows on whichever side is narrower."""
    sliced, layer = chart.slice, chart.context.network.layers[0]
    if sliced.first:
        grid = uv @ sliced.first[0] + (sliced.first[1] - layer.bias)
    else:
        grid = sliced.inputs(uv) @ layer.weights
    if layer.width < layer.inputs:
        return np.concatenate([stored(rows @ layer.weights), grid])
    return np.concatenate([stored(rows) @ layer.weights, grid])


def _facing(context: DenseContext, typical: Array, depth: int) -> Plane:
    """The side from which values look most like what they are about to become."""
    like = context.planes[depth].project(context.values[depth] if depth else context.typical)
    return guided_projection(typical, like, like)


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
