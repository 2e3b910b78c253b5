"""The network as a series of moves, each ending in a flat picture of the rows and a grid."""

from dataclasses import dataclass
from typing import final

from planefold.arrays import Array, Numeric
from planefold.geometry.planes import Plane
from planefold.geometry.projection import guided_projection
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.wording import layer_name, projection_note, sentence


@final
@dataclass(frozen=True, eq=False)
class Stage:
    """Where points are after a move: `xy`, (points, 2).

    `kind` is "input", "derive", "multiply", "add" or "activate". `note` is on any projection.
    """

    kind: str
    depth: int
    title: str
    labels: tuple[str, str]
    note: str
    xy: Numeric


def stages(context: DenseContext, inputs: Numeric) -> list[Stage]:
    """Carry `inputs`, (points, features), through every move."""
    network, chart, planes = context.network, Chart(context), context.planes
    found = [Stage("input", 0, "The input", chart.labels, chart.note, planes[0].project(inputs))]
    values = inputs

    def reach(kind: str, depth: int, title: str, plane: Plane, typical: Array, form: str) -> None:
        names, note = context.names[depth], projection_note(plane, typical)
        labels = (form.format(names[0]), form.format(names[1]) if len(names) > 1 else "")
        if len(names) > 2:
            labels = (f"first mix of {len(names)} values", f"second mix of {len(names)} values")
        found.append(Stage(kind, depth, title, labels, note, plane.project(values)))

    def flat(typical: Array, depth: int) -> Plane:
        """Sums are seen from the side that best matches the outputs they are about to become."""
        like = planes[depth].project(context.values[depth] if depth else context.typical)
        return guided_projection(typical, like, like)

    if network.input_map:
        values, typical = network.input_map(values), context.values[0]
        reach("derive", 0, "Compute the derived features", flat(typical, 0), typical, "{}")
    for depth, layer in enumerate(network.layers, 1):
        name, sums = sentence(layer_name(network, depth)), context.values[depth - 1] @ layer.weights
        plane = flat(sums, depth)
        values = values @ layer.weights
        reach("multiply", depth, f"{name}: multiply by W", plane, sums, "{}: weighted inputs")
        values = values + layer.bias
        reach("add", depth, f"{name}: add the bias b", plane, sums, "{}: sum")
        if layer.activation != "identity":
            values, title = layer.activate(values), f"{name}: apply {layer.function.label}"
            reach("activate", depth, title, planes[depth], context.values[depth], "{}")
    return found
