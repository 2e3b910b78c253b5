"""The rows as points: one colour and one shape a class, in every panel."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.network.naming import plain_names
from planefold.scene import (
    Frame,
    Key,
    Mark,
    Nearest,
    Points,
    Text,
    control,
    join,
    number,
    significant,
    take,
)
from planefold.scene.panel import ticks
from planefold.scene.theme import INK, MUTED, NONE, PAPER, class_colour, class_shape, ramp
from planefold.scene.words import shorten
from planefold.views.context import ViewContext

# The position among the rows shown of the one under the pointer, in whichever panel.
HOVER = control("hover", -1)


def colour_of(context: ViewContext, decisions: Numeric) -> Numeric:
    """The colour of each class, or of each value in regression."""
    if context.classes:
        return class_colour(decisions)
    low, high = context.value_range
    return ramp((decisions - low) / (high - low))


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
        "shape": class_shape(context.y) if context.classes else 0,
    }
    return Points(xy, name="rows", **(look | style))


def legend(context: ViewContext) -> list[Key]:
    classes, data = context.classes, context.run.data
    levels, texts = np.arange(len(classes)), list(map(str, classes))
    if not classes:
        low, high = context.value_range
        levels, written = ticks(low, high - low, 7)
        texts = written[levels <= high + 1e-9 * (high - low)].tolist()
    # Bare numbers need the name of what they count.
    name = data.label if data else ""
    if not classes and not name and context.run.is_dense:
        name = plain_names(context.run.network)[-1][0]
    if name and not any(isinstance(each, str) for each in classes):
        texts[0] = f"{name}: {texts[0]}"
    keys = zip(texts, colour_of(context, levels), class_shape(levels * bool(classes)), strict=False)
    if not data:
        return [Key.area(text, colour, 0.4) for text, colour, _ in keys]
    return [Key.point(text, fill=colour, shape=shape) for text, colour, shape in keys]


def hollow_key() -> Key:
    return Key.point("test row", fill=PAPER, stroke=MUTED, width=1.3, size=7)


def hovering(context: ViewContext, frame: Frame, xy: Numeric) -> tuple[list[Mark], list[Nearest]]:
    """A ring and a name on the row that the pointer is over, in this panel or another."""
    data = context.run.data
    if not data:
        return [], []
    at, over = take(xy, HOVER)[None], HOVER >= 0
    y = take(context.y, HOVER)
    names = [shorten(str(name), 170, 12) for name in data.classes]
    label = take(names, y) if names else significant(y, 4)
    text = join("row ", number(take(data.row_numbers[context.shown], HOVER), 0), ": ", label)
    # The name slides and swaps sides so as to stay inside the frame.
    across, up = (at[0] - frame.low) / frame.span
    offset = np.stack([0 * up, np.where(up > 0.85, -19, 19)])
    marks: list[Mark] = [
        Points(at, NONE, 16, stroke=INK, width=2, alpha=over, name="hovered"),
        Text(at, text, align=across, offset=offset, bold=1, halo=1, alpha=over, name="row name"),
    ]
    return marks, [Nearest(HOVER, xy)]
