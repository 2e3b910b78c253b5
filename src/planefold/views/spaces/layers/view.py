from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np

from planefold.analysis.layers import leading_layer
from planefold.arrays import Numeric
from planefold.options import Within
from planefold.scene import Nearest, Panel, Scene, Table, join, settled, take
from planefold.scene.scene import Stages
from planefold.scene.theme import ACCENT
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.held_rows import linked
from planefold.views.needs import Need, require
from planefold.views.options import Name
from planefold.views.parts.charts import rule
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.colours import own_colourings, with_asked
from planefold.views.parts.layers.layered import Layered, Rows, layer_position
from planefold.views.parts.layers.row_map import MAP, row_map
from planefold.views.parts.layers.score_chart import probe_chart
from planefold.views.parts.rows.row_table import answer_column, feature_columns, listing, row_table
from planefold.views.spaces.layers.glide import Glide
from planefold.views.spaces.layers.neighbours import links, neighbour_table, neighbourhood
from planefold.views.spaces.layers.pictures import METHOD, chosen_picture
from planefold.views.state import places_among
from planefold.views.view import view

CHART = (260, MAP[1])
# Every layer is mapped and probed afresh at each stop, so all together get about this many rows.
MAPPED_ROWS, STOPS = 60_000, (2, 8)
CAPTION = "Each point is a row{}. Near rows are alike; far gaps mean little."


@view(Need.DATA, Need.FINITE, fills=True)
def layers(
    context: ViewContext,
    *,
    layer: str | int | None = None,
    color: object = None,
    picture: Literal["shape", "probe"] = "shape",
    classes: tuple[Name, ...] | None = None,
    rows: Rows | None = None,
    checkpoints: Annotated[int, Within(1, 50)] | None = None,
) -> Scene:
    """A map of each layer's own shape, in which the same rows glide, beside a probe's score.

    It opens on `layer`, a name or a number from 0. `color` is "label", "answer", "mistake", a
    column's name, or a value for each row. `picture="probe"` opens on the probe's plane of two or
    three `classes`, by default the most confused. `rows` is "all" or "test". A run with checkpoints
    also moves through training, with at most `checkpoints` stops: 8, or fewer for a large run.
    """
    run, is_alone = context.run, context.held is None
    if picture == "probe" or classes:
        require(run, "the probe's plane", Need.LABELS, *[Need.CLASSES] * bool(classes))
    if is_alone:  # No other figure shows X, so the rows need not be stored whole.
        context = linked(ViewContext(run, context.shown, context.row, talk=context.talk))
    layered = Layered(context, rows)
    context, state = layered.context, layered.context.state
    start = leading_layer(run) if layer is None else layer_position(run, layer)
    most = int(np.clip(MAPPED_ROWS // (len(run.spaces) * len(run.space_rows)), *STOPS))
    glide, is_deep = Glide(layered, start, checkpoints or most), len(run.spaces) > 1
    near, decisions = neighbourhood(glide), _decisions(glide)
    is_near = np.max(np.equal(np.arange(len(context.shown))[:, None], near), axis=1)
    places, under = chosen_picture(glide, classes, opens_on_probe=picture == "probe")

    # Rows that a page holds beyond its fair sample are drawn only when they are asked for.
    is_drawn = layered.sampled | is_near | (state.is_narrowed * state.lit > 0)
    xy, resting = (np.where(is_drawn[:, None], each, np.nan) for each in places[:2])
    # The row that a whole page opens on is not the reader's choice, and so dims nothing.
    is_followed = (state.place >= 0) & (np.not_equal(state.row, state.row.value) | is_alone)
    title = glide.nearest(lambda space: shorten(wording.title(space), MAP[0] - 20, 15))
    mapped = row_map(
        context,
        places._replace(xy=xy, resting=resting),
        title,
        *with_asked(context, own_colourings(context, decisions), color),
        followed=is_near | ~is_followed | state.is_narrowed,
        under=under,
        over=links(state, xy, near),
    )
    is_probed, status = bool(context.data.target), title if context.talk.full_frame else ""
    if is_probed and not context.talk.full_frame:
        status = glide.here(lambda moment: np.array([*map(wording.verdict, moment.spaces)]))
    is_lost = context.row is not None and context.row not in context.shown
    return Scene(
        "The rows, layer by layer" if is_deep else "A map of the rows",
        CAPTION.format(", as one layer holds it" * is_deep),
        [mapped, _chart(glide)] if is_probed and is_deep else [mapped],
        tables=_tables(glide, near, decisions, is_alone=is_alone),
        widgets=glide.sliders,
        status=join("Epoch ", glide.epoch, ". ", status) if glide.is_timed else status,
        notes=[
            *wording.small_print(layered, layered.drawn),
            METHOD * is_probed,
            "Rows glide between layers only so that the eye can follow." * is_deep,
            f"Row {state.row.value:.0f} is not among those drawn." * is_lost,
        ],
        film=glide.film,
        stages=Stages(glide.nearest_layer, [space.name for space in run.spaces]),
    )


def _decisions(glide: Glide) -> Numeric | None:
    """The model's answers for the rows shown, at the present checkpoint and threshold."""
    context = glide.context
    if not context.run.answers:
        return None
    if not context.state.threshold:
        return glide.now(lambda moment: moment.run.decisions[context.shown])
    if not glide.is_timed:
        return context.state.decisions
    leads = glide.now(lambda moment: np.diff(moment.run.scores[context.shown])[:, 0])
    return 1.0 * (leads + context.run.model.cut > context.state.cut)


def _tables(glide: Glide, near: Numeric, decisions: Numeric, *, is_alone: bool) -> list[Table]:
    """A neighbourhood and, in a figure alone, all the rows. Answers are the checkpoint's."""
    whole, answers = glide.context.whole, []
    if decisions is not None:
        places = places_among(whole.shown, glide.context.shown)
        said = np.where(places < 0, np.nan, take(settled(decisions), places))
        answers = [answer_column(whole, "answer", said)]
    rows = listing(whole, "", answers + feature_columns(whole))
    neighbours = neighbour_table(glide, near, rows, wide=not is_alone)
    if not is_alone:
        return [neighbours]
    every = replace(row_table(whole), printed=0)
    if glide.is_timed and answers:
        every = replace(every, columns=rows.columns, rank=0)
    return [neighbours, every]


def _chart(glide: Glide) -> Panel:
    """The probe's scores, with a band on the present layer. A click goes to a layer."""
    _, runs, stages, _ = zip(*glide.moments, strict=True)
    # The model's line is its score at its own threshold, so it goes when that is moved.
    when = 1 - 1.0 * threshold.is_moved if (threshold := glide.context.state.threshold) else 1
    least = 0 if glide.is_timed else 1
    panel = probe_chart(stages, CHART, runs, now=glide.stop, when=when, least=least)
    thick = min(28, 1 / panel.frame.unit[1])
    band = rule(panel.frame, ACCENT, thick, y=-glide.depth, alpha=0.13, name="now")
    dots: Any = panel.mark("dots")
    pick = Nearest(glide.layer, dots.xy, click=True, reach=thick)
    return replace(panel, parts=[band, panel.parts, pick])
