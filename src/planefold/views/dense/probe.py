import numpy as np

from planefold.geometry.statistics import evenly
from planefold.scene import Scene
from planefold.views.dense.graph import graph_panel
from planefold.views.dense.space import space_panel
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import lines_panel
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.wiring.diagram import Diagram
from planefold.views.parts.wiring.sums import choose_neuron, written_sum
from planefold.views.view import view
from planefold.views.wording import small_print

MOST_SPACES = 7
LINES = "A neuron's line thickens as it fires for X, and its arrows point to where it does."


@view(*DENSE)
def probe(context: DenseContext) -> Scene:
    """The lines, each layer's space, the graph and the verdict, all following one point X."""
    menu, chosen = choose_neuron(context)
    chart, diagram = Chart(context), Diagram(context, context.x)
    hidden = len(context.network.layers) - 1
    spaces = [Chart(context, int(d) + 1) for d in evenly(hidden, MOST_SPACES)]
    fewer = len(spaces) < hidden and f"{len(spaces)} of the {hidden} hidden layers are shown."
    if context.held is not None and hidden > 1:  # A page has room for one row of panels.
        spaces, fewer = spaces[-1:], f"Of the {hidden} hidden layers, the last is shown."
    # Nobody can read a sum that changes with every frame, and it is a third of a frame's work.
    sums = "Pause to see the sum." if context.preview else written_sum(context, *chosen)
    return Scene(
        "Follow one point through the network",
        "X is the same row in every panel. " + (LINES if chart.has_background else ""),
        [
            lines_panel(chart, 1 if chart.has_background else None, with_x=True, chosen=chosen),
            *(space_panel(space, with_x=True, chosen=chosen) for space in spaces),
            graph_panel(diagram, chosen, "The network"),
        ],
        widgets=[menu, *context.once(pointer.sliders)],
        status=np.stack([readout.verdict(context), context.once(readout.position), sums]),
        notes=small_print(context, fewer),
        hint=pointer.hint(context, several=bool(spaces)),
        film=None if context.preview else pointer.tour(context),
    )
