import numpy as np

from planefold.geometry.embedding import is_curved
from planefold.scene import Scene
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.options import layer_number
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.cube import cube
from planefold.views.parts.maps.neuron_lines import drawn_neurons, lines_panel
from planefold.views.parts.rows import pointer, readout
from planefold.views.view import view
from planefold.views.wording import layer_name, small_print

CLICK = "Click a point to make X that row."


@view(*DENSE, fills=True)
def lines(context: DenseContext, *, layer: int = 1, areas: bool = False) -> Scene:
    """Each neuron of a layer as a line in the data's own units, thickening as it fires for X.

    Later layers give curves, and three features planes. `areas` shades each class's area too.
    """
    chart, layer, network = Chart(context), layer_number(context.network, layer), context.network
    solid = layer == 1 and chart.fits_cube
    kind = "plane" if solid else "line" if layer == 1 and not is_curved(network) else "curve"
    title = f"Each neuron of {layer_name(network, layer)} is a {kind}"
    caption = (
        f"On its {kind} a neuron's sum is zero. It fires on the side that its arrows point to, "
        f"and its {kind} thickens as it fires for X."
    )
    if not len(drawn_neurons(context, layer)):
        title, areas = "The boundaries between classes", True
        caption = (
            "Only differences between the classes' sums count, so no class has a line of its own."
        )
        if not network.classes:
            title = "The output's level lines"
            caption = "An output that is a number has no one line of its own."
    return Scene(
        title,
        caption,
        [
            cube(chart, with_x=True)
            if solid
            else lines_panel(chart, layer, areas=areas, with_x=True)
        ],
        widgets=pointer.sliders(context),
        status=np.stack([readout.verdict(context), readout.position(context)]),
        notes=small_print(context),
        hint=CLICK * bool(len(context.X)) if solid else pointer.hint(context),
        film=None if solid else pointer.tour(context),
    )
