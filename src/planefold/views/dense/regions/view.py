import numpy as np

from planefold.geometry.regions import is_exact
from planefold.geometry.statistics import evenly
from planefold.scene import Key, Mark, Points, Scene
from planefold.scene.shapes import label_width, labels, padded, pair
from planefold.scene.theme import INK, NONE, class_colour, class_shape
from planefold.views.dense.regions.curves import curve_panels
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.needs import DENSE
from planefold.views.parts.maps.background import FINE
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import dot_size, dots, hollow_key, legend
from planefold.views.view import view
from planefold.views.wording import fair_score, small_print


@view(*DENSE)
def regions(context: DenseContext) -> Scene:
    """Each class's area, with wrong rows ringed and test rows hollow; or the fitted values."""
    run, network, chart = context.run, context.network, Chart(context)
    drawn, rings = chart.background(), []
    keys = legend(context, drawn.won if chart.has_background else None)
    tested = np.zeros(len(context.y), bool) if run.held_out is None else run.held_out[context.shown]
    if tested.any():
        keys.append(hollow_key(context))
    if network.classes and (wrong := network.decide(context.X) != context.y).any():
        # Hundreds of bold rings would hide the rows that they mark.
        bold = min(1, (40 / wrong.sum()) ** 0.33)
        size = dot_size(context) + 6 * bold
        rings = [
            Points(
                chart.xy[wrong],
                NONE,
                size,
                shape=0,
                stroke=INK,
                width=bold,
                alpha=0.8 * bold,
                name="wrong",
            )
        ]
        keys.append(_wrong_key(context.y[wrong].min()))
    names = _area_names(chart) if chart.has_background and len(chart.names) > 1 else []
    panels = [
        chart.panel([*drawn.marks, *names], rings, rows=dots(context, chart.xy, tested), title="")
    ]
    notes = chart.missed(drawn)
    if network.classes and chart.has_background and is_exact(network) and not drawn.exact:
        notes.append(
            f"There are too many linear regions to trace, so a {FINE}×{FINE} grid is sampled."
        )
    if network.classes:
        title = "Where the network predicts each class"
        caption = "The shade deepens with the winning class's lead over the runner-up."
        if network.cut:
            caption = (
                "The boundary lies at the chosen threshold, and the shade deepens away from it."
            )
    else:
        title = f"What the network predicts for {context.names[-1][0]}"
        truth = ", and each point has the colour of its true value" if len(context.X) else ""
        caption = f"The background is the prediction, in paler colours{truth}."
    if len(chart.names) == 1:
        more, cuts = curve_panels(chart)
        panels, notes = panels + more, cuts + notes
        caption = (
            caption if network.classes else "The curve is the prediction, and the points the truth."
        )
    elif not chart.has_background:
        title, caption = "The rows, projected", "No plane shows this network's regions truly."
    return Scene(
        title, caption, panels, keys, status=fair_score(run), notes=small_print(context, *notes)
    )


def _wrong_key(index: int) -> Key:
    """A row inside its ring."""
    mark = Points(
        np.full((2, 2), [9.0, 8.0]),
        fill=np.array([NONE, class_colour(index)]),
        size=np.array([14, 6]),
        shape=np.array([0, class_shape(index)]),
        stroke=np.array([INK, NONE]),
    )
    return Key("ringed: predicted wrongly", mark)


def _area_names(chart: Chart) -> list[Mark]:
    """Each class's name, well inside its area and off the rows."""
    network, frame = chart.context.network, chart.frame
    if not network.classes:
        return []
    steps = np.linspace(0.05, 0.95, 15)
    spots = frame.low + frame.span * pair(steps, steps[:, None]).reshape(-1, 2)
    names, places = [], []
    for index, name in enumerate(class_names(chart.context.run)[:20]):
        reach = pair(label_width(name, 12.5) / 2 + 5, 11) * frame.unit
        corners = spots[:, None] + reach * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
        said = chart.slice.decide(corners.reshape(-1, 2)).reshape(-1, 5)
        inside = spots[(said == index).all(axis=1)]
        off_centre = (inside - inside.sum(axis=0) / (len(inside) or 1)) / frame.span
        names.append(name)
        order = np.argsort(np.linalg.norm(off_centre, axis=1))
        places.append(inside[order[evenly(len(order), 40)]])
    return [
        labels(
            frame,
            padded(places),
            names,
            chart.xy,
            chart.taken,
            most_covered=0,
            bold=1,
            name="area names",
        )
    ]
