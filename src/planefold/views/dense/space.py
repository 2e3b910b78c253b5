from typing import Any

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.options import items
from planefold.scene import Panel, Scene, Turn
from planefold.scene.solid import spin
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import cube, fits_cube
from planefold.views.parts.maps.neuron_lines import left_out, neuron_lines
from planefold.views.parts.rows.dots import legend
from planefold.views.view import view
from planefold.views.wording import layer_name, small_print


@view(*DENSE)
def space(context: DenseContext, *, layer: Any = None) -> Scene:
    """The data after a layer, with the next layer's neurons as lines or planes among it.

    `layer` is a number (0 is the input), several, or "all". It defaults to the last hidden one.
    """
    network = context.network
    count = len(network.layers)
    wanted = items(count - 1 if layer is None else layer)
    wanted = list(range(count + 1)) if wanted == ["all"] else wanted
    depths = [context.layer(number, lowest=0) for number in wanted]
    if not depths:
        raise PlanefoldError("No layer is chosen. Give a layer's number, or all.")
    panels = [space_panel(Chart(context, depth)) for depth in depths]
    turns = [g.control for panel in panels for g in panel.gestures if isinstance(g, Turn)]
    where = f"after {layer_name(network, depths[0])}" if depths[0] else "as it enters the network"
    notes = [
        n
        for d in depths
        if d < count and len(context.names[d]) < 4
        for n in left_out(context, d + 1)
    ]
    axis = "a neuron's output" if any(depths) else "a feature"
    # Derived features bend the first layer's cuts, and nothing follows the last layer.
    cut = any(bool(network.input_map) <= depth < count for depth in depths)
    return Scene(
        f"The data {where}" if len(depths) == 1 else "The data, layer by layer",
        f"Each axis is {axis}, or a mix of them, and each point a row."
        + " The next layer can only make straight cuts here." * cut,
        panels,
        legend(context),
        notes=small_print(context, *notes, flat=0 in depths and len(network.features) > 3),
        hint="Drag a cube to turn it." if turns else "",
        film=spin(turns[0]) if turns else None,
    )


def space_panel(
    chart: Chart, with_x: bool = False, chosen: tuple[Numeric, Numeric] | None = None
) -> Panel:
    """A square, a cube or a projection. Lines are drawn only on the whole of a space."""
    if fits_cube(chart):
        return cube(chart, with_x)
    whole = chart.rest and chart.plane.kind == "whole"
    lines = neuron_lines(chart, chart.depth + 1, with_x, chosen) if whole else []
    return chart.panel(chart.under(lines), with_x=with_x)
