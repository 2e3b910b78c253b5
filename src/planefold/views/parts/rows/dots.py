"""The rows as points: one colour and one shape a class, in every panel."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.numerals import rounded
from planefold.scene import Formula, Frame, Key, Mark, Nearest, Part, Points, Text, join
from planefold.scene.formula import control, take
from planefold.scene.panel import ticks
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, MUTED, NONE, PAPER, class_colour, class_shape, ramp
from planefold.views.context import ViewContext
from planefold.views.naming import answer_text, class_names
from planefold.views.parts.rows import examples

# The position among the rows shown of the one under the pointer, in whichever panel.
HOVER = control("hover", -1)
# Of more classes than this, only the first key names the label.
MOST_SPOKEN = 3
# More rings than this grow fainter, or they would hide the rows that they mark.
MOST_BOLD_RINGS = 40
# In pixels, by the pointer: a picture's side, and a sentence's width and the height of its lines.
HOVER_SIDE, HOVER_ROOM, LINE = 56, 260, 15


def colour_of(context: ViewContext, decisions: Numeric) -> Numeric:
    """The colour of each class, or of each value in regression."""
    if context.classes:
        return class_colour(decisions)
    low, high = context.value_range
    return ramp((decisions - low) / (high - low))


def shape_of(context: ViewContext, decisions: Numeric) -> Numeric:
    """The marker of each class. Values all have one."""
    return class_shape(decisions) if context.classes else 0


def dot_size(context: ViewContext) -> float:
    return float(np.clip(26 / max(len(context.y), 1) ** 0.24, 4.4, 12))


def dots(
    context: ViewContext, xy: Numeric, hollow: Array | bool = False, **style: Numeric
) -> Points:
    colour = colour_of(context, context.y)
    look = {
        "fill": np.where(hollow, PAPER, colour),
        "stroke": np.where(hollow, colour, PAPER),
        "width": np.where(hollow, 1.3, 0.5 if len(context.y) < 400 else 0.3),
        "size": dot_size(context) - hollow,
        "shape": shape_of(context, context.y),
        "alpha": style.pop("alpha", 1) * context.state.opacity,
    }
    return Points(xy, name="rows", **(look | style))


def keyed_dots(
    context: ViewContext,
    xy: Numeric,
    hollow: Array | bool = False,
    won: Array | None = None,
    **style: Numeric,
) -> Part:
    """The rows with their keys. Test rows are marked in `hollow`. See `legend` for `won`."""
    keys = legend(context, won)
    if np.any(hollow):  # In a row's own colour, so that it is not taken for a ring around one.
        colour = colour_of(context, context.y.min())
        keys.append(Key.point("hollow: test row", fill=PAPER, stroke=colour, width=1.3, size=7))
    clear = context.held is not None and context.state.clear_button
    return [keys, dots(context, xy, hollow, **style), clear]


def wrong_rings(xy: Numeric, wrong: Numeric, size: Numeric) -> Part:
    """Rings on the rows marked `wrong` among dots of that `size`, and their key."""
    count = np.sum(wrong)
    if isinstance(wrong, Formula):
        xy = np.where(wrong[:, None], xy, np.nan)
    elif count:
        xy = take(xy, np.flatnonzero(wrong))
    else:
        return []
    bold = np.minimum(1, (MOST_BOLD_RINGS / np.maximum(count, 1)) ** 0.33)
    look = {"stroke": INK, "width": bold, "alpha": 0.8 * bold}
    fills, strokes = np.array([[NONE, MUTED], [INK, NONE]])
    sample = Points(np.full((2, 2), [9.0, 8.0]), fills, np.array([14, 6]), stroke=strokes)
    return [
        Points(xy, NONE, size + 6 * bold, name="wrong", **look),
        Key("ringed: predicted wrongly", sample, count > 0),
    ]


def legend(context: ViewContext, won: Array | None = None) -> list[Key]:
    """Keys for the classes that have rows drawn or an area (marked in `won`), or for values."""
    run, classes, data = context.run, context.classes, context.run.data
    if not classes:
        output = run.network.neuron_names()[-1][0] if run.is_dense else "answer"
        name = data.label if data and data.label else output
        return ramp_keys(name, *context.value_range, as_areas=not data)
    texts = class_names(run)
    has_rows = np.isin(np.arange(len(classes)), context.y)
    drawn = np.flatnonzero(has_rows | (not data if won is None else won))
    if len(drawn) > MOST_SPOKEN:
        texts = [texts[c] if c == drawn[0] else str(name) for c, name in enumerate(classes)]
    return [
        Key.point(texts[c], fill=class_colour(c), shape=class_shape(c))
        if has_rows[c]
        else Key.area(texts[c], class_colour(c), 0.4)
        for c in drawn
    ]


def ramp_keys(name: str, low: float, high: float, *, as_areas: bool = False) -> list[Key]:
    """Both ends of the ramp, where most rows may lie, and round values between."""
    levels, written = ticks(low, high - low, 6)
    inner = np.abs((levels - low) / (high - low) - 0.5) < 0.42
    decimals = 1 - np.floor(np.log10(levels[1] - levels[0]) + 1e-9)
    texts = [f"{name}: {rounded(low, decimals)}", *written[inner], rounded(high, decimals)]
    colours = ramp((np.array([low, *levels[inner], high]) - low) / (high - low))
    keys = zip(texts, colours, strict=True)
    return [Key.area(text, c, 0.4) if as_areas else Key.point(text, fill=c) for text, c in keys]


def ring(context: ViewContext, xy: Numeric, name: str) -> Points:
    """Rings that single out some rows for X, such as its neighbours."""
    return Points(xy, NONE, dot_size(context) + 7, stroke=ACCENT, width=1.5, name=name)


def choosing(context: ViewContext, xy: Numeric) -> Part:
    """A ring on the chosen row, and a click that chooses another, for a panel that has no X."""
    place, clicked = context.state.place, control("clicked", 0)
    look = {"stroke": ACCENT, "width": 2.5, "alpha": place >= 0}
    return [
        Points(take(xy, place)[None], NONE, dot_size(context) + 9, name="chosen", **look),
        Nearest(clicked, xy, click=True, then=context.become(clicked)),
    ]


def hovering(context: ViewContext, frame: Frame, xy: Numeric) -> tuple[list[Mark], list[Nearest]]:
    """A ring and a name on the row that the pointer is over, in this panel or another."""
    if not context.run.data:
        return [], []
    at, (over, text) = take(xy, HOVER)[None], context.once(_hovered)
    # The name slides and swaps sides so as to stay inside the frame.
    across, up = np.where(np.isnan(at[0]), 0.5, (at[0] - frame.low) / frame.span)
    offset = np.stack([0 * up, np.where(up > 0.85, -19, 19)])
    marks: list[Mark] = [
        Points(at, NONE, 16, stroke=INK, width=2, alpha=over, name="hovered"),
        Text(at, text, align=across, offset=offset, bold=1, halo=1, alpha=over, name="row name"),
    ]
    return marks, [Nearest(HOVER, xy)]


def _hovered(context: ViewContext) -> tuple[Numeric, Numeric]:
    """Whether the pointer is over a row, and that row's name and label."""
    text = examples.name(context, HOVER, 170)
    if context.run.target:
        text = join(text, ": ", answer_text(context.run, take(context.y, HOVER), 170))
    return HOVER >= 0, text


def hover_example(context: ViewContext, frame: Frame, xy: Numeric) -> Part:
    """As `hovering`, with the row's picture or sentence under its point, or else over its name."""
    (left, right, bottom, top), (x, y) = frame.box, frame.to_pixels(take(xy, HOVER))
    texts, count, marks = examples.texts(context), 3, hovering(context, frame, xy)
    wide, high = (min(HOVER_ROOM, right - left - 8), count * LINE) if texts else (HOVER_SIDE,) * 2
    below = y - np.where(y > bottom + 0.85 * (top - bottom), 30, 14) - high / 2
    y = np.where(below - high / 2 < bottom, y + 30 + high / 2, below)
    at = frame.from_pixels(pair(np.clip(x, left + wide / 2 + 4, right - wide / 2 - 4), y)[None])
    if not texts:
        look = {"size": HOVER_SIDE, "stroke": INK, "name": "examples"}
        return [marks, examples.thumbnails(context, at, HOVER[None], **look)]
    lines = take([examples.lines(text, wide, count) for text in texts], HOVER)
    at = at + pair(0, LINE * (1.0 - np.arange(count))) * frame.unit
    return [marks, Text(at, lines, halo=1, alpha=HOVER >= 0, name="examples")]
