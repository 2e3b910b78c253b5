"""The network as a series of moves, each ending in a flat picture of the rows and a grid."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.embedding import is_curved
from planefold.geometry.planes import Plane
from planefold.geometry.projection import guided_projection
from planefold.geometry.slices import Slice
from planefold.network import Layer, Network
from planefold.numerals import amount
from planefold.scene import deferred
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import counted, layer_name, projection_note, sentence

# What an axis shows after each kind of move, given a neuron's name.
AXES = {"multiply": "{}: weighted inputs", "add": "{}: sum"}


@final
@dataclass(frozen=True, eq=False)
class Stage:
    """Where points are after a move: `xy`, (points, 2).

    `kind` is "input", "derive", "multiply", "add" or "activate". `effect` says what the move
    does, and `note` is on any projection.
    """

    kind: str
    depth: int
    xy: Numeric
    title: str
    effect: str
    labels: tuple[str, str]
    note: str


def is_light(network: Network) -> bool:
    """Whether a page should carry the points through the network, rather than store each stage."""
    return network.parameters.size <= 3000 and network.layers[0].inputs <= 30


def stages(context: DenseContext, uv: Array) -> list[Stage]:
    """Carry the rows, and after them the places `uv` on the input's plane, through every move."""
    network, chart, planes = context.network, Chart(context), context.planes
    stored = deferred if is_light(network) else np.asarray
    on_plane, places = Slice(network, context.plane), stored(uv)
    rows = stored(network.encode(context.X))
    found = [
        Stage(
            "input",
            0,
            np.concatenate([context.plane.project(context.X), places]),
            title="The input",
            effect="The grid starts straight." if len(uv) else "The rows start as they are given.",
            labels=chart.labels,
            note=chart.note,
        )
    ]

    def add(
        kind: str, depth: int, values: Numeric, *, view: tuple[Plane, Array], **words: str
    ) -> None:
        (plane, typical), names = view, context.names[depth]
        first, second = [*(AXES.get(kind, "{}").format(name) for name in names[:2]), ""][:2]
        if len(names) > 2:
            first, second = (
                f"first mix of {len(names)} values",
                f"second mix of {len(names)} values",
            )
        note = projection_note(plane, typical)
        found.append(
            Stage(kind, depth, plane.project(values), labels=(first, second), note=note, **words)
        )

    def facing(typical: Array, depth: int) -> tuple[Plane, Array]:
        """Values are seen from the side that best matches what they are about to become."""
        like = planes[depth].project(context.values[depth] if depth else context.typical)
        return guided_projection(typical, like, like), typical

    if is_curved(network):
        add(
            "derive",
            0,
            np.concatenate([rows, on_plane.inputs(places)]),
            view=facing(context.values[0], 0),
            title="Compute the derived features",
            effect="Squares, products or sines of the features bend space.",
        )
    first = network.layers[0]
    if on_plane.first:
        carried = places @ on_plane.first[0] + (on_plane.first[1] - first.bias)
    else:
        carried = on_plane.inputs(places) @ first.weights
    values = np.concatenate([rows @ first.weights, carried])
    for depth, layer in enumerate(network.layers, 1):
        name = sentence(layer_name(network, depth))
        view = facing(context.values[depth - 1] @ layer.weights, depth)
        values = values if depth == 1 else values @ layer.weights
        add(
            "multiply",
            depth,
            values,
            view=view,
            title=f"{name}: multiply by W",
            effect=_times(layer),
        )
        values = values + layer.bias
        add("add", depth, values, view=view, title=f"{name}: add the bias b", effect=_plus(layer))
        if layer.activation != "identity":
            values, view = layer.activate(values), (planes[depth], context.values[depth])
            title = f"{name}: apply {layer.function.label}"
            add("activate", depth, values, view=view, title=title, effect=_applied(layer))
    return found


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
        return f"Applying {name} multiplies each negative sum by {layer.parameter:.3g}."
    return f"Applying {name} flattens each sum that is below zero."
