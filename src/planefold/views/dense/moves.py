from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.scene import (
    Film,
    Frame,
    Key,
    Panel,
    Part,
    Paths,
    Points,
    Scene,
    Slider,
    control,
    join,
    keyed,
    number,
)
from planefold.scene.panel import around
from planefold.scene.shapes import UNIT_SQUARE, arrows, length
from planefold.scene.theme import MUTED, PAPER
from planefold.views.dense_context import DenseContext
from planefold.views.naming import axis_labels, class_names
from planefold.views.needs import DENSE
from planefold.views.options import Name, layer_number, position
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows.dots import colour_of, hovering, legend, shape_of
from planefold.views.view import view
from planefold.views.wording import layer_name, recipe, rows_note

MOST_ARROWS = 120
# Starts and ends share their axes unless that leaves either less than this share of the picture.
LEAST_SHARE = 0.1


@view(*DENSE, fills=True)
def moves(context: DenseContext, *, layer: int = 1, only: Name | None = None) -> Scene:
    """An arrow from each point to where a layer puts it, for all classes or `only` one."""
    network, depth = context.network, layer_number(context.network, layer)
    before, after = Chart(context, depth - 1), Chart(context, depth)

    def places(X: Array) -> list[Array]:
        return [chart.plane.project(chart.reach(X)) for chart in (before, after)]

    # The frame comes from every class, so that pictures of one class each can be compared.
    starts, ends = places(context.typical)
    scale, shift = _fitting(starts, ends)
    both, drop = np.vstack([starts * scale + shift, ends]), np.zeros(2)
    # A space of one dimension is a line, which is drawn below the other to give the arrows room.
    below = both[:, 1].min() - (0.4 * np.ptp(both, axis=0).max() or 1)
    if len(after.names) == 1:
        drop[1] = below
    elif len(before.names) == 1:
        shift[1] = below
    # The outline of all that a bounded layer of two neurons can give.
    span = np.array(network.layers[depth - 1].function.span, float)
    box = [span[UNIT_SQUARE]] if len(after.names) == 2 and np.isfinite(span).all() else []
    frame = Frame(around(np.vstack([starts * scale + shift, ends + drop, *box])))
    frame = frame.equal() if len(before.names) > 1 or len(after.names) > 1 else frame
    few, X, y = _rows(context, only)
    starts, ends = places(X)
    starts, ends, progress = starts * scale + shift, ends + drop, control("progress", 1)
    now_at, colour = starts + (ends - starts) * progress, colour_of(context, y)
    shape = shape_of(context, y)
    # An arrow stops short of its point, which would hide its head.
    shaft = (ends - starts) / frame.unit
    tips = ends - shaft * np.minimum(4 / length(shaft), 0.5) * frame.unit
    parts: Part = [
        legend(few),
        [Key.point("before", fill=PAPER, stroke=MUTED, size=6), Key.point("after", fill=MUTED)],
        box
        and keyed(Paths(box[0][None], MUTED, dash=3, name="box"), "all that the layer can give"),
        arrows(frame, starts, tips, colour=colour, head=6, width=0.8, alpha=0.4, name="arrows"),
        Points(starts, PAPER, 5, shape=shape, stroke=colour, width=1.1, name="starts"),
        Points(now_at, colour, 6.5, shape=shape, stroke=PAPER, width=0.5, name="rows"),
        hovering(few, frame, now_at),
    ]
    rescaled = (scale != 1).any() or shift[0]
    across, up = _axes(after) if rescaled else map(_shared_label, _axes(before), _axes(after))
    notes = ["The axes measure the ends; the starts are rescaled to fit."] if rescaled else []
    notes += [
        f"The {what} are projected from {len(chart.names)} dimensions."
        if len(chart.names) > 2
        else f"The {what} are single numbers, set on a line whose height means nothing."
        for what, chart in (("starts", before), ("ends", after))
        if len(chart.names) != 2
    ]
    whose = "each point" if only is None else f"the points of {class_names(context.run)[y[0]]}"
    done = join(number(100 * progress, 0), "%")
    return Scene(
        f"Where {layer_name(network, depth)} puts {whose}",
        "Each arrow runs from a point as the layer receives it to the layer's output for it.",
        [Panel(frame, parts, "", (across, up or None))],
        widgets=[Slider(progress, "Move", 0, 1, 0.01, text=done, seconds=3)],
        notes=[*notes, *rows_note(few), recipe(context)],
        film=Film({progress: np.array([0.0, 1.0])}, 5, hold=0.3),
    )


def _shared_label(start: str, end: str) -> str:
    is_both = start and end and start != end
    return f"{start} (before), {end} (after)" if is_both else end or start


def _axes(chart: Chart) -> tuple[str, str]:
    return chart.short_labels if len(chart.names) > 2 else axis_labels(chart.names, "neuron")


def _fitting(starts: Array, ends: Array) -> tuple[Array, Array]:
    """A scale and a shift for the starts: none, unless grams beside chances would leave a dot."""
    spans = np.array([np.ptp(xy, axis=0) for xy in (starts, ends, np.vstack([starts, ends]))])
    if spans[:2].max(axis=1).min() >= LEAST_SHARE * spans[2].max():
        return np.ones(2), np.zeros(2)
    scale = 2.2 * (spans[1].max() or 1) / np.where(spans[0], spans[0], 1)
    start, end = (around(xy).reshape(2, 2).mean(axis=1) for xy in (starts, ends))
    return scale, end - start * scale


def _rows(context: DenseContext, only: Name | None) -> tuple[DenseContext, Array, Array]:
    """The rows that get arrows, with their features and labels; without data, points of a grid."""
    classes, has_data = context.network.classes, bool(len(context.X))
    X = context.X if has_data else context.typical[::4]
    y = context.y if has_data else context.network.decide(X)
    kept = np.ones(len(X), bool)
    if only is not None:
        if not classes:
            raise PlanefoldError("only picks a class, but this network predicts a number.")
        kept = y == position("class", only, classes)
        if not kept.any():
            raise PlanefoldError(f"No point drawn is of class {only}. Leave out only to see all.")
    if not has_data:
        return context, X[kept], y[kept]
    few = replace(context, shown=context.shown[kept]).thinned(MOST_ARROWS)
    return few, few.X, few.y
