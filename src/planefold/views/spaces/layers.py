from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.analysis.layers import leading_layer
from planefold.arrays import Array, Numeric
from planefold.options import whole
from planefold.run.space import Space
from planefold.scene import (
    Film,
    Formula,
    Frame,
    Key,
    Mark,
    Nearest,
    Panel,
    Paths,
    Points,
    Scene,
    Slider,
    Switch,
    control,
    join,
    take,
)
from planefold.scene.controls import Widget, eased
from planefold.scene.shapes import pair, segments
from planefold.scene.theme import ACCENT, MUTED, NEGATIVE, NONE, PAPER
from planefold.scene.words import shorten
from planefold.views.context import ViewContext
from planefold.views.needs import Need
from planefold.views.parts.layers import wording
from planefold.views.parts.layers.followed import Followed
from planefold.views.parts.layers.layered import Layered, Moment, layer_position
from planefold.views.parts.layers.picture import (
    class_keys,
    class_labels,
    fitted,
    rows_panel,
    square_frame,
)
from planefold.views.parts.layers.score_chart import probe_chart, probe_texts
from planefold.views.parts.motion.stage_clock import HOLD
from planefold.views.parts.rows.dots import dot_size
from planefold.views.view import view

PICTURE, CHART, ROW = (600, 632), (330, 632), (320, 632)
SECONDS_A_STEP = 1.6


@view(Need.DATA, Need.FINITE)
def layers(
    context: ViewContext, *, layer: Any = None, rows: Any = None, checkpoints: Any = 8
) -> Scene:
    """The same rows gliding through each layer, beside a linear probe's score at each.

    It opens on `layer`, a name or a number from 0. `rows` is "all" or "test". A run with
    checkpoints also moves through training, with at most `checkpoints` stops.
    """
    if not context.run.answers:  # X is a question for the model, and this one gives no answer.
        context = ViewContext(context.run, context.shown, context.row)
    layered = Layered.of(context, rows)
    context, spaces = layered.context, layered.spaces
    start = leading_layer(context.run) if layer is None else layer_position(context.run, layer)
    glide = _Glide(layered, layered.moments(whole("checkpoints", checkpoints, 1, 50)), start)
    followed, frame = Followed(layered, glide.nearest_layer), square_frame(PICTURE)
    rings, ring_keys, switches = _mistakes(glide)
    picture = rows_panel(
        context,
        frame,
        glide.xy,
        marks=[
            *rings,
            *followed.marks(glide.xy, glide.trail(followed.place), glide.is_final),
            *_names(glide, frame),
        ],
        title=glide.of_space(lambda space: shorten(wording.title(space), 560, 15)),
        note=glide.of_space(wording.note),
        gestures=[followed.gesture(glide.xy)],
    )
    chart, chart_keys = _chart(glide)
    headings = [shorten(f"Nearest rows at {space.name}", ROW[0] - 20, 14) for space in spaces]
    notes = wording.small_print(layered, [s for moment in glide.moments for s in moment.spaces])
    notes.append("Between layers, rows move in straight lines only so that the eye can follow.")
    if len(glide.moments) > 1:
        notes.append("Neighbours are those in the final model.")
    if context.row is not None and context.row not in context.shown:
        notes.append(f"Row {context.data.row_numbers[context.row]} is not among those drawn.")
    aim = "better planes part the classes" if context.classes else "straighter the value runs"
    status = glide.of_space(wording.verdict)
    return Scene(
        "The rows, layer by layer",
        f"Each point is a row, as one layer holds it. The better a linear probe scores, the {aim}.",
        [picture, chart, followed.panel(ROW, take(headings, glide.nearest_layer))],
        [*class_keys(context), *ring_keys, *chart_keys],
        [*glide.sliders, followed.slider, *switches],
        join("Epoch ", glide.epoch, ". ", status) if len(glide.moments) > 1 else status,
        notes,
        "Play the layers, or click a point to follow its row.",
        glide.film,
    )


@final
@dataclass(frozen=True, eq=False)
class _Glide:
    """Two clocks: one through the layers, which starts at `start`, and one through `moments`."""

    layered: Layered
    moments: list[Moment]
    start: int

    @cached_property
    def layer(self) -> Formula:
        return control("layer", self.start)

    @cached_property
    def checkpoint(self) -> Numeric:
        return control("checkpoint", len(self.moments) - 1) if len(self.moments) > 1 else 0

    @cached_property
    def depth(self) -> Numeric:
        return eased(self.layer, HOLD)

    @cached_property
    def nearest_layer(self) -> Numeric:
        return np.floor(self.layer + 0.5)

    @cached_property
    def nearest_moment(self) -> Numeric:
        return np.floor(self.checkpoint + 0.5)

    @property
    def is_final(self) -> Numeric:
        return self.nearest_moment == len(self.moments) - 1

    def table(self, of: Callable[[Space], Any]) -> Array:
        """Something of each space, (moments, layers, ...)."""
        return np.array([[of(space) for space in moment.spaces] for moment in self.moments])

    def of_space(self, of: Callable[[Space], str]) -> Numeric:
        return take(take(self.table(of), self.nearest_moment), self.nearest_layer)

    def now(self, table: Array) -> Numeric:
        """A table's values at this point in training, (layers, ...)."""
        return _between(table, eased(self.checkpoint, HOLD)) if len(table) > 1 else table[0]

    def here(self, table: Array) -> Numeric:
        return _between(self.now(table), self.depth)

    @cached_property
    def pictures(self) -> Array:
        return self.table(lambda space: fitted(space, self.layered.places))

    @cached_property
    def xy(self) -> Numeric:
        return self.here(self.pictures)

    def trail(self, place: Numeric) -> Numeric:
        """Where a row has been in the layers so far, ending where it is, (layers, 2)."""
        passed = np.arange(len(self.layered.spaces))[:, None] <= self.depth
        return np.where(passed, take(self.now(self.pictures), place, 1), take(self.xy, place))

    @property
    def epoch(self) -> Numeric:
        return take([f"{moment.epoch:,.4g}" for moment in self.moments], self.nearest_moment)

    @property
    def sliders(self) -> list[Widget]:
        sliders: list[Widget] = []
        if last := len(self.layered.spaces) - 1:
            count = take([f"{depth} of {last}" for depth in range(last + 1)], self.nearest_layer)
            sliders.append(Slider(self.layer, "Layer", 0, last, 0.02, count, SECONDS_A_STEP * last))
        if last := len(self.moments) - 1:
            sliders.append(Slider(self.checkpoint, "Epoch", 0, last, 0.02, self.epoch, last))
        return sliders

    @property
    def film(self) -> Film | None:
        """Through the layers, and then through training at the layer that the view opens on."""
        count, stops = len(self.layered.spaces), len(self.moments)
        keys = {self.layer: np.arange(count)}
        if stops > 1:
            keys = {
                self.layer: np.append(np.arange(count), np.full(stops, self.start)),
                self.checkpoint: np.append(np.full(count, stops - 1), np.arange(stops)),
            }
        steps = len(keys[self.layer]) - 1
        return Film(keys, SECONDS_A_STEP * steps) if steps else None


def _between(values: Numeric, place: Numeric) -> Numeric:
    """Values along their first axis, at a place that may lie between two."""
    first = np.floor(place)
    before = take(values, first)
    return before + (take(values, first + 1) - before) * (place - first)


def _names(glide: _Glide, frame: Frame) -> list[Mark]:
    context = glide.layered.context
    if not context.classes:
        return []
    texts = [[class_labels(context, frame, xy) for xy in moment] for moment in glide.pictures]
    xy = np.array([[text.xy for text in moment] for moment in texts])
    alpha = np.array([[text.alpha for text in moment] for moment in texts])
    return [replace(texts[0][0], xy=glide.here(xy), alpha=glide.here(alpha))]


def _mistakes(glide: _Glide) -> tuple[list[Mark], list[Key], list[Widget]]:
    """Rings on the rows that the model gets wrong, with their key and their switch."""
    context, places = glide.layered.context, glide.layered.places
    if not (context.classes and context.data.label and context.run.answers):
        return [], [], []
    answers = [context.y if m.decisions is None else m.decisions[places] for m in glide.moments]
    wrong = np.array(answers) != context.y
    ever = np.flatnonzero(wrong.any(axis=0))
    if not len(ever):
        return [], [], []
    # Rings on more rows than this would hide the picture, so they wait to be asked for.
    ringed = control("ringed", wrong[-1].sum() <= 300)
    alpha = 0.75 * ringed * take(wrong[:, ever], glide.nearest_moment)
    look = {"fill": NONE, "stroke": NEGATIVE, "width": 1}
    size = dot_size(context) + 4.5
    rings = Points(take(glide.xy, ever), size=size, alpha=alpha, name="mistakes", **look)
    keys = [Key.point("the model is wrong", size=10, **look)] if ringed.value else []
    return [rings], keys, [Switch(ringed, "Ring the model's mistakes")]


def _chart(glide: _Glide) -> tuple[Panel, list[Key]]:
    """The probe's scores and the pictures', with a band on the present layer."""
    spaces, final = glide.layered.spaces, glide.moments[-1].decisions
    is_scored = final is not None and glide.layered.context.data.label
    scores = glide.now(glide.table(lambda space: space.probe_score))
    panel, keys = probe_chart(
        spaces,
        scores,
        take([probe_texts(moment.spaces) for moment in glide.moments], glide.nearest_moment),
        own=spaces[0].folds.score(final) if is_scored and final is not None else None,
        size=CHART,
    )
    ends, heights = pair(panel.frame.window[:2], -glide.depth), -np.arange(len(spaces))
    thick = min(28, 1 / panel.frame.unit[1])
    marks = [Paths(segments(ends[:1], ends[1:]), ACCENT, thick, 0.13, name="now"), *panel.marks]
    if spaces[0].folds.is_cross_validated:
        kept = glide.now(glide.table(lambda space: max(0, space.picture_score)))
        look = {"fill": PAPER, "stroke": MUTED, "width": 1.3, "size": 7, "shape": 3}
        marks.insert(-2, Points(pair(kept, heights), name="pictures", **look))
        keys.insert(1, Key.point("ten neighbours in the picture", **look))
    pick = Nearest(glide.layer, pair(scores, heights), click=True)
    return replace(panel, marks=marks, gestures=[pick]), keys
