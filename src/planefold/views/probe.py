import numpy as np

from planefold.geometry.statistics import evenly
from planefold.scene import Scene
from planefold.views.graph import graph_panel
from planefold.views.lines import lines_panel
from planefold.views.parts import pointer, readout
from planefold.views.parts.chart import Chart
from planefold.views.parts.diagram import Diagram
from planefold.views.parts.dots import legend
from planefold.views.parts.neuron_lines import left_out
from planefold.views.parts.numerals import sign_keys
from planefold.views.space import space_panel
from planefold.views.subject import Subject
from planefold.views.view import view
from planefold.views.wording import small_print

MOST_SPACES = 7
LINES = "A neuron's line thickens as it fires for X, and its arrows point to where it does."


@view
def probe(subject: Subject) -> Scene:
    """The lines, each layer's space, the graph and the verdict, all following one point X."""
    menu, depth, index = readout.choose_neuron(subject)
    chart, diagram, hidden = Chart(subject), Diagram(subject), len(subject.network.layers) - 1
    spaces = [Chart(subject, int(d) + 1) for d in evenly(hidden, MOST_SPACES)]
    notes = left_out(subject, 1) if chart.has_background else []
    notes += [f"{len(spaces)} of the {hidden} hidden layers are shown."] * (len(spaces) < hidden)
    sums = readout.written_sum(subject, depth, index)
    return Scene(
        "Follow one point through the network",
        "X is the same row in every panel. " + (LINES if chart.has_background else ""),
        [
            lines_panel(chart, 1, True, (depth, index)),
            *(space_panel(space, True, (depth, index)) for space in spaces),
            graph_panel(diagram, (depth, index), "The network"),
        ],
        [*legend(subject), *sign_keys()],
        [menu, *pointer.sliders(subject)],
        np.stack([readout.verdict(subject), readout.position(subject), sums]),
        small_print(subject, *notes, *diagram.notes),
        pointer.hint(subject),
        pointer.tour(subject),
    )
