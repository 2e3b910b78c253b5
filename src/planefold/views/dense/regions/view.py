import numpy as np

from planefold.arrays import Numeric
from planefold.geometry.regions import is_exact
from planefold.geometry.statistics import evenly
from planefold.scene import Part, Scene
from planefold.scene.part import Hint
from planefold.scene.shapes import label_width, labels, padded, pair
from planefold.views.dense.regions.curves import curve_panels
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.needs import DENSE
from planefold.views.parts.maps.background import FINE, Background
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.dots import dot_size, keyed_dots, wrong_rings
from planefold.views.view import view
from planefold.views.wording import fair_score, joined, small_print

MOST_AREA_NAMES = 20


@view(*DENSE, fills=True)
def regions(context: DenseContext) -> Scene:
    """Each class's area, with wrong rows ringed and test rows hollow; or the fitted values."""
    run, state, chart = context.run, context.state, Chart(context)
    drawn, is_linked = chart.background(), context.held is not None
    tested = False if run.held_out is None else run.held_out[context.shown]
    won = drawn.won if chart.has_background else None
    rows = [keyed_dots(context, chart.xy, tested, won), chart.notes]
    wrong = state.wrong & (state.selected > 0)
    hint = is_linked and Hint(pointer.hint(context))
    over = [wrong_rings(chart.xy, wrong, dot_size(context)), hint]
    under = [drawn.marks, _areas_in_words(chart, drawn)]
    panel = chart.panel(under, over, with_x=is_linked, rows=rows, title="")
    panels = [panel, *(curve_panels(chart) if len(chart.names) == 1 else [])]
    # On a page, the findings give the score.
    lines = [readout.verdict(context), readout.identity(context)] if is_linked else []
    status = np.stack(lines) if lines else fair_score(run)
    return Scene(*_words(chart), panels, status=status, notes=small_print(context))


def _words(chart: Chart) -> tuple[str, str]:
    """The title and the caption."""
    context, network = chart.context, chart.context.network
    if len(chart.names) > 1 and not chart.has_background:
        return "The rows, projected", "No plane shows this network's regions truly."
    if network.classes:
        return "Where the network predicts each class", (
            "The shade deepens away from the boundary, which lies at the threshold."
            if network.cut or context.state.threshold
            else "The shade deepens with the winning class's lead over the runner-up."
        )
    title = f"What the network predicts for {context.names[-1][0]}"
    if len(chart.names) == 1:
        return title, "The curve is the prediction, and the points the truth."
    truth = ", and each point has the colour of its true value" if len(context.X) else ""
    return title, f"The background is the prediction, in paler colours{truth}."


def _areas_in_words(chart: Chart, drawn: Background) -> Part:
    """The areas' names, with notes on classes that have none and on how they were found."""
    run = chart.context.run
    if not (run.classes and chart.has_background):
        return []
    lost = joined(np.array(class_names(run))[~drawn.won].tolist(), conjunction="or")
    where = "Inside this frame" if chart.plane.kind == "whole" else "On this part of the plane"
    return [
        len(chart.names) > 1 and _area_names(chart),
        lost and f"{where} the network never predicts {lost}.",
        is_exact(run.network)
        and not drawn.exact
        and f"There are too many linear regions to trace, so a {FINE}×{FINE} grid is sampled.",
    ]


def _area_names(chart: Chart) -> Part:
    """Each class's name, well inside its area and off the rows."""
    frame, steps = chart.frame, np.linspace(0.05, 0.95, 15)
    spots = frame.low + frame.span * pair(steps, steps[:, None]).reshape(-1, 2)
    names, places = class_names(chart.context.run)[:MOST_AREA_NAMES], []
    for index, name in enumerate(names):
        reach = pair(label_width(name, 12.5) / 2 + 5, 11) * frame.unit
        corners = spots[:, None] + reach * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
        said = chart.slice.decide(corners.reshape(-1, 2)).reshape(-1, 5)
        inside = spots[(said == index).all(axis=1)]
        off_centre = (inside - inside.sum(axis=0) / (len(inside) or 1)) / frame.span
        order = np.argsort(np.linalg.norm(off_centre, axis=1))
        places.append(inside[order[evenly(len(order), 40)]])
    style: dict[str, Numeric] = {"most_covered": 0, "bold": 1, "name": "area names"}
    return labels(frame, padded(places), names, chart.xy, chart.taken, **style)
