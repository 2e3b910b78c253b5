import numpy as np

from planefold.arrays import Numeric
from planefold.errors import check_choice
from planefold.scene import Mark, Paths, Points, Scene, deferred, join, number, significant, take
from planefold.scene.shapes import segments
from planefold.scene.theme import ACCENT, NONE
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.needs import DENSE, Need
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.dots import dot_size, keyed_dots, legend
from planefold.views.view import view
from planefold.views.wording import counted, crowding_note, rows_note, unreal_note


@view(*DENSE, Need.DATA)
def data(context: DenseContext, *, neighbours: int = 0) -> Scene:
    """The labelled points and an unknown point X, with the vote of its nearest `neighbours`."""
    table, chart = context.data, Chart(context)
    check_choice("number of neighbours", neighbours, range(min(len(context.X), 25) + 1))
    status, notes = [readout.position(context)], []
    marks: list[Mark] = []
    if chart.plane.kind != "whole":
        notes.append(
            f"The rows have {len(table.features)} features, and are projected onto a plane."
        )
    if neighbours:
        vote, marks = _vote(chart, int(neighbours))
        status.insert(0, vote)
        notes.append("Nearness counts every feature, each in its own standard deviations.")
        if context.domain.categorical.any():
            notes.append("A different category counts as nearly three.")
    note = "" if chart.plane.kind == "whole" else "A projection"
    return Scene(
        f"{table.name}: {counted(len(table), 'row')}",
        f"Each point is a row, coloured by its {table.label or 'prediction'}. X is a new one: "
        + ("which class is it?" if table.classes else "what is its value?"),
        [chart.panel(marks, with_x=True, rows=keyed_dots(context, chart.xy), title="", note=note)],
        legend(context),
        widgets=pointer.sliders(context),
        status=np.stack(status),
        notes=[
            *notes,
            *crowding_note(context),
            *unreal_note(context),
            *rows_note(context),
            table.credit,
        ],
        hint=pointer.hint(context),
        film=pointer.tour(context),
    )


def _vote(chart: Chart, count: int) -> tuple[Numeric, list[Mark]]:
    context, classes = chart.context, chart.context.network.classes
    embedding = context.embedding
    scale = embedding.standardiser(embedding(context.typical))[1]
    apart = (embedding(deferred(context.X)) - embedding(context.x)) / scale
    nearest = np.argsort(np.sum(apart * apart, axis=1))[:count]
    places, y = take(chart.xy, nearest), take(context.y, nearest)
    marks: list[Mark] = [
        Paths(segments(chart.x_place, places), ACCENT, 1.2),
        Points(
            places,
            NONE,
            dot_size(context) + 6,
            shape=0,
            stroke=ACCENT,
            width=1.4,
            name="neighbours",
        ),
    ]
    if not classes:
        return join(f"X's {count} nearest rows average ", significant(np.mean(y), 4)), marks
    votes = np.sum(y[:, None] == np.arange(len(classes)), axis=0)
    winner = take(class_names(context.run), np.argmax(votes))
    tied = np.where(np.sum(votes == np.max(votes)) > 1, " (a tie)", "")
    return join(
        number(np.max(votes), 0), f" of X's {count} nearest rows vote for ", winner, tied
    ), marks
