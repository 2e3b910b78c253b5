from dataclasses import replace
from typing import Any

import numpy as np

from planefold.analysis.layers import leading_layer
from planefold.options import whole
from planefold.scene import (
    Frame,
    Key,
    Mark,
    Nearest,
    Panel,
    Points,
    Scene,
    Switch,
    control,
    join,
    take,
)
from planefold.scene.controls import Widget
from planefold.scene.theme import ACCENT, NEGATIVE, NONE
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.needs import Need
from planefold.views.parts.charts import rule
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.layered import Layered, layer_position
from planefold.views.parts.layers.names import class_labels, class_spots
from planefold.views.parts.layers.picture import (
    class_keys,
    rows_panel,
    square_frame,
)
from planefold.views.parts.layers.score_chart import probe_chart
from planefold.views.parts.rows.dots import dot_size
from planefold.views.spaces.layers.followed import Followed
from planefold.views.spaces.layers.glide import Glide
from planefold.views.view import view

# The picture is as wide as a phone can show whole.
PICTURE, CHART, ROW = (446, 478), (300, 478), (280, 478)
# Every layer is probed afresh at each stop, so all together get about this many rows.
PROBED_ROWS = 100_000


@view(Need.DATA, Need.FINITE)
def layers(
    context: ViewContext, *, layer: Any = None, rows: Any = None, checkpoints: Any = None
) -> Scene:
    """The same rows gliding through each layer, beside a linear probe's score at each.

    It opens on `layer`, a name or a number from 0. `rows` is "all" or "test". A run with
    checkpoints also moves through training, with at most `checkpoints` stops: by default 8, or
    fewer for a large run.
    """
    if not context.run.answers:  # X is a question for the model, and this one gives no answer.
        context = ViewContext(context.run, context.shown, context.row)
    layered = Layered.of(context, rows)
    context, spaces = layered.context, layered.drawn
    start = leading_layer(context.run) if layer is None else layer_position(context.run, layer)
    if checkpoints is None:
        checkpoints = int(np.clip(PROBED_ROWS // (len(spaces) * len(spaces[0].rows)), 2, 8))
    glide = Glide(layered, layered.moments(whole("checkpoints", checkpoints, 1, 50)), start)
    followed, frame = Followed(layered, glide.nearest_layer), square_frame(PICTURE)
    rings, ring_keys, switches = _mistakes(glide)
    picture = rows_panel(
        layered,
        frame,
        glide.xy,
        marks=[
            *rings,
            *followed.marks(glide.xy, glide.trail(followed.place), glide.is_final),
            *_names(glide, frame),
        ],
        title=glide.of_space(lambda space: shorten(wording.title(space), PICTURE[0] - 20, 15)),
        note=glide.of_space(wording.note),
        gestures=[followed.gesture(glide.xy)],
    )
    chart = _chart(glide)
    headings = [
        shorten(f"Nearest rows at {wording.spoken(space)}", ROW[0] - 20, 14) for space in spaces
    ]
    notes = wording.small_print(layered, [s for moment in glide.moments for s in moment.drawn])
    notes.append("Between layers, rows move in straight lines only so that the eye can follow.")
    if len(glide.moments) > 1:
        notes.append("The model's answer and the neighbours are those at the last epoch.")
    if context.row is not None and context.row not in context.shown:
        notes.append(f"Row {context.data.row_numbers[context.row]} is not among those drawn.")
    aim = "better planes part the classes" if context.classes else "straighter the value runs"
    verdicts = [list(map(wording.verdict, moment.spaces)) for moment in glide.moments]
    status = take(take(verdicts, glide.nearest_moment), glide.nearest_layer)
    return Scene(
        "The rows, layer by layer",
        f"Each point is a row, as one layer holds it. The better a linear probe scores, the {aim}.",
        [picture, chart, followed.panel(ROW, take(headings, glide.nearest_layer))],
        [*class_keys(context), *ring_keys],
        widgets=[*glide.sliders, followed.slider, *switches],
        status=join("Epoch ", glide.epoch, ". ", status) if len(glide.moments) > 1 else status,
        notes=notes,
        hint="Play the layers, or click a point to follow its row.",
        film=glide.film,
    )


def _names(glide: Glide, frame: Frame) -> list[Mark]:
    context = glide.layered.context
    if not context.classes:
        return []
    spots = np.array([[class_spots(context, xy) for xy in moment] for moment in glide.pictures])
    return [
        class_labels(context, frame, take(take(spots, glide.nearest_moment), glide.nearest_layer))
    ]


def _mistakes(glide: Glide) -> tuple[list[Mark], list[Key], list[Widget]]:
    """Rings on the rows that the model gets wrong, with their key and their switch."""
    context = glide.layered.context
    if not (context.classes and context.data.label and context.run.answers):
        return [], [], []
    answers = [moment.run.decisions[context.shown] for moment in glide.moments]
    wrong = np.array(answers) != context.y
    ever = np.flatnonzero(wrong.any(axis=0))
    if not len(ever):
        return [], [], []
    # Many rings would hide the rows' colours, so the more there are, the fainter. On most of the
    # rows they would single out nothing, so then they start switched off.
    ringed = control("ringed", int(wrong[-1].mean() <= 0.5))
    strength = np.clip(120 / (1 + wrong.sum(axis=1)), 0.12, 0.8)
    alpha = (
        ringed * take(wrong[:, ever], glide.nearest_moment) * take(strength, glide.nearest_moment)
    )
    look = {"fill": NONE, "stroke": NEGATIVE, "width": 1}
    size = dot_size(context) + 4.5
    rings = Points(take(glide.xy, ever), size=size, alpha=alpha, name="mistakes", **look)
    key = replace(Key.point("the model is wrong", size=10, **look), when=ringed)
    return [rings], [key], [Switch(ringed, "Ring the model's mistakes")]


def _chart(glide: Glide) -> Panel:
    """The probe's scores, with a band on the present layer."""
    panel = probe_chart(
        glide.layered.context.run,
        CHART,
        moments=[(moment.run, moment.spaces) for moment in glide.moments],
        now=lambda each: take(np.array(each), glide.nearest_moment),
    )
    thick = min(28, 1 / panel.frame.unit[1])
    band = rule(panel.frame, ACCENT, thick, y=-glide.depth, alpha=0.13, name="now")
    pick = Nearest(glide.layer, panel.mark("dots").xy, click=True)
    return replace(panel, parts=[band, panel.parts, pick])
