import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Mark, Panel, Points, Scene
from planefold.scene.theme import ACCENT, NONE
from planefold.views.dense_context import DenseContext
from planefold.views.needs import DENSE
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.wiring.diagram import Diagram
from planefold.views.parts.wiring.sums import choose_neuron, written_sum
from planefold.views.view import view
from planefold.views.wording import recipe, shape, unreal_note

WIDTHS = "A numeric input's edges are as wide as the weight times its standard deviation."


@view(*DENSE)
def graph(context: DenseContext, *, split: bool = False) -> Scene:
    """The network as circles and edges, filled with its values for X.

    `split` shows each neuron as its sum and then its activation.
    """
    diagram = Diagram(context, context.x, split=split, roomy=True)
    menu, chosen = choose_neuron(context)
    return Scene(
        f"The {shape(context.network)} network, at work on X",
        "An edge's width is the size of its weight. Each circle holds its value for X.",
        [graph_panel(diagram, chosen, "")],
        widgets=[menu, *pointer.sliders(context)],
        status=np.stack([readout.verdict(context), written_sum(context, *chosen)]),
        notes=[*unreal_note(context), recipe(context)],
        film=pointer.tour(context),
    )


def graph_panel(diagram: Diagram, chosen: tuple[Numeric, Numeric], title: str) -> Panel:
    context = diagram.context
    edges: list[Mark] = []
    nodes = [*diagram.captions(0), *diagram.nodes(0, context.x_values[0][0])]
    for depth, layer in enumerate(context.network.layers, 1):
        sums, outputs = context.x_trace[depth - 1]
        ringed = (chosen[0] == depth) * (chosen[1] == diagram.units[depth])
        edges += diagram.edges(depth, layer.weights)
        nodes += [*diagram.captions(depth), *diagram.biases(depth, layer.bias)]
        nodes += diagram.nodes(depth, outputs[0], sums[0])
        ring = {"stroke": ACCENT, "width": 2.5, "alpha": ringed}
        nodes.append(Points(diagram.side(depth, 1), NONE, diagram.diameters[depth], **ring))
    return diagram.panel([edges, nodes, WIDTHS], title)
