from planefold.analysis.layers import leading_layer
from planefold.data.copies import FEWEST_ROWS
from planefold.errors import PlanefoldError
from planefold.geometry.embedding import is_curved
from planefold.run.run import Run
from planefold.scene import Panel, Scene
from planefold.views.context import ViewContext
from planefold.views.dense_context import DenseContext
from planefold.views.needs import Need, require
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.layered import Layered, Rows, layer_position
from planefold.views.parts.layers.picture import picture_panel
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import cube
from planefold.views.parts.maps.neuron_lines import Chosen, lines_panel
from planefold.views.parts.rows.dots import legend
from planefold.views.view import view
from planefold.views.wording import layer_name, small_print

PICTURED = "Each point is a row, as a layer holds it. Labels colour the rows, and never place them."


@view(Need.FINITE)
def space(
    context: ViewContext, *, layer: tuple[str | int, ...] | None = None, rows: Rows | None = None
) -> Scene:
    """The data after a layer, with the next layer's neurons as lines or planes among it.

    `layer` is a number (0 is the input) or a name, several, or "all". It defaults to the last
    hidden one. `rows` is "all" or "test".
    """
    run = context.run
    layered = Layered(context, rows) if run.data else None
    context = layered.context if layered else context
    dense = context if isinstance(context, DenseContext) and run.answers else None
    if not dense:
        require(run, "space", Need.DATA)
    count = len(run.network.layers) + 1 if run.is_dense else len(run.spaces)
    wanted = list(layer) if layer is not None else [count - 2 if dense else leading_layer(run)]
    wanted = list(range(count)) if wanted == ["all"] else wanted
    if not wanted:
        raise PlanefoldError("No layer is chosen. Give a layer's number, or all.")
    depths = [layer_position(run, each) for each in wanted]
    panels, charted, pictured = [], [], []
    for depth in depths:
        if dense and _suits(chart := Chart(dense, depth)):
            panels.append(space_panel(chart))
            charted.append(depth)
        elif layered:
            panels.append(picture_panel(layered, depth))
            pictured.append(layered.drawn[depth])
    notes = small_print(dense) if dense and charted else []
    if layered and (pictured or layered.test_only):
        notes += wording.small_print(layered, pictured)
    return Scene(
        _title(run, depths),
        _caption(dense, charted) if dense and not pictured else PICTURED,
        panels,
        legend(context) if charted else (),
        notes=notes,
    )


def _suits(chart: Chart) -> bool:
    """Whether a space is drawn whole or on the network's own plane, and not by its neighbours."""
    is_small = len(chart.names) <= 3 or len(chart.context.shown) < FEWEST_ROWS
    return is_small or chart.has_background


def _title(run: Run, depths: list[int]) -> str:
    if len(depths) > 1:
        return "The data, layer by layer"
    if not run.is_dense:
        return f"The data at {wording.spoken(run.spaces[depths[0]])}"
    where = f"after {layer_name(run.network, depths[0])}"
    return f"The data {where if depths[0] else 'as it enters the network'}"


def _caption(context: DenseContext, depths: list[int]) -> str:
    network, axis = context.network, "a neuron's output" if any(depths) else "a feature"
    said = f"Each axis is {axis}, or a mix of them, and each point a row."
    # Derived features bend the first layer's cuts, and nothing follows the last layer.
    first = 1 if is_curved(network) else 0
    if any(first <= depth < len(network.layers) for depth in depths):
        return f"{said} The next layer can only make straight cuts here."
    return said


def space_panel(chart: Chart, *, with_x: bool = False, chosen: Chosen = None) -> Panel:
    """A square, a cube or a projection. Lines are drawn only on the whole of a space."""
    if chart.fits_cube:
        return cube(chart, with_x=with_x)
    layer = chart.depth + 1 if chart.rest and chart.plane.kind == "whole" else None
    return lines_panel(chart, layer, with_x=with_x, chosen=chosen)
