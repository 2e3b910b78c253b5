import numpy as np

from planefold.arrays import Numeric
from planefold.options import whole
from planefold.scene import Part, Paths, Scene, deferred, join, number, significant, take
from planefold.scene.shapes import segments
from planefold.scene.theme import ACCENT
from planefold.views.dense_context import DenseContext
from planefold.views.naming import answer_text
from planefold.views.needs import DENSE, Need
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.rows import pointer, readout
from planefold.views.parts.rows.dots import keyed_dots, ring
from planefold.views.view import view
from planefold.views.wording import counted, crowding_note, rows_note, unreal_note

MOST_NEIGHBOURS = 25


@view(*DENSE, Need.DATA, fills=True)
def data(context: DenseContext, *, neighbours: int = 0) -> Scene:
    """The labelled points and an unknown point X, with the vote of its nearest `neighbours`."""
    table, chart = context.data, Chart(context)
    whole("neighbours", neighbours, 0, min(len(context.X), MOST_NEIGHBOURS))
    vote, voters = _vote(chart, neighbours) if neighbours else ("", [])
    is_projected = chart.plane.kind != "whole"
    rows: Part = [
        keyed_dots(context, chart.xy),
        is_projected
        and f"The rows have {len(table.features)} features, and are projected onto a plane.",
        crowding_note(context),
    ]
    note, position = "A projection" if is_projected else "", readout.position(context)
    return Scene(
        f"{table.name}: {counted(len(table), 'row')}",
        f"Each point is a row, coloured by its {table.label or 'prediction'}. X is a new one: "
        + ("which class is it?" if table.classes else "what is its value?"),
        [chart.panel(voters, with_x=True, rows=rows, title="", note=note)],
        widgets=pointer.sliders(context),
        status=np.stack([vote, position] if neighbours else [position]),
        notes=[*unreal_note(context), *rows_note(context), table.credit],
        hint=pointer.hint(context),
        film=pointer.tour(context),
    )


def _vote(chart: Chart, count: int) -> tuple[Numeric, Part]:
    context, classes = chart.context, chart.context.network.classes
    embedding = context.embedding
    scale = embedding.standardiser(embedding(context.typical))[1]
    apart = (embedding(deferred(context.X)) - embedding(context.x)) / scale
    nearest = np.argsort(np.sum(apart * apart, axis=1))[:count]
    places, y = take(chart.xy, nearest), take(context.y, nearest)
    voters: Part = [
        Paths(segments(chart.x_place, places), ACCENT, 1.2),
        ring(context, places, "neighbours"),
        "Nearness counts every feature, each in its own standard deviations.",
        context.domain.categorical.any() and "A different category counts as nearly three.",
    ]
    if not classes:
        return join(f"X's {count} nearest rows average ", significant(np.mean(y), 4)), voters
    votes = np.sum(y[:, None] == np.arange(len(classes)), axis=0)
    winner = answer_text(context.run, np.argmax(votes))
    tied = np.where(np.sum(votes == np.max(votes)) > 1, " (a tie)", "")
    most = number(np.max(votes), 0)
    return join(most, f" of X's {count} nearest rows vote for ", winner, tied), voters
