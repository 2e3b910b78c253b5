"""The rows shown as themselves: a name, a sentence or a picture.

An `index` is an array or a formula of places among the rows shown.
"""

import numpy as np

from planefold.analysis.caching import once
from planefold.arrays import Array, Numeric
from planefold.data.thumbnails import as_pictures, shrunk, square_images
from planefold.run.recording import Recording
from planefold.run.run import Run
from planefold.scene import Part, Thumbnails, join, number, take
from planefold.scene.words import shorten, width, wrap
from planefold.views.context import ViewContext
from planefold.views.state import places_among

TEXT_SIZE = 12
# No letter is narrower than this many pixels, so more text than that allows need not be measured.
NARROWEST = 3


def name(context: ViewContext, index: Numeric, room: float, size: float = TEXT_SIZE) -> Numeric:
    """The user's names for rows, each within `room` pixels, or else as in "row 12"."""
    if (names := context.data.row_names) is None:
        return join("row ", number(take(context.state.numbers, index), 0))
    return take([shorten(str(each), room, size) for each in names[context.shown]], index)


def texts(context: ViewContext) -> list[str]:
    """Each row's sentence. There are none if the rows are not text."""
    examples = context.data.examples
    return [] if examples is None or examples.ndim > 1 else list(examples[context.shown])


def lines(text: str, room: float, count: int) -> list[str]:
    """The start of a text, wrapped to just `count` lines of `room` pixels."""
    wrapped = wrap(text[: int(count * room / NARROWEST)], room, TEXT_SIZE)
    if len(wrapped) > count:
        last = wrap(wrapped[count - 1], room - width("…", TEXT_SIZE), TEXT_SIZE)[0]
        wrapped[count - 1] = f"{last}…"
    return [*wrapped, *[""] * count][:count]


@once
def pictures(context: ViewContext) -> tuple[Array, Array] | None:
    """The pictures of all the rows held, which figures share, and each row's place there or −1."""
    if (found := images(context.run)) is None:
        return None
    pictured, every = found
    kept = np.isin(pictured, context.shown if context.held is None else context.held)
    if not kept.any():
        return None
    small = as_pictures(every[kept] if every.dtype == np.uint8 else shrunk(every[kept]))
    is_grey = (small == small[..., :1]).all()
    return small[..., 0].copy() if is_grey else small, places_among(context.shown, pictured[kept])


def thumbnails(context: ViewContext, xy: Numeric, index: Numeric, **style: Numeric) -> Part:
    """Pictures centred at `xy`, if the rows have any. A negative index draws nothing."""
    if not (found := pictures(context)):
        return None
    return Thumbnails(xy, found[0], np.where(index >= 0, take(found[1], index), -1), **style)


@once
def images(run: Run) -> tuple[Array, Array] | None:
    """If the rows are images: ascending positions in the data, and those images on any scale."""
    data, model = run.data, run.model
    if not data:
        return None
    if isinstance(model, Recording) and model.pictures is not None:
        return model.rows, model.pictures
    rows, table = np.arange(len(data)), data.X
    if data.examples is not None:
        return None if data.examples.ndim == 1 else (rows, data.examples)
    if isinstance(model, Recording) and not data.features and not model.layers[0].pooling:
        rows, table = model.rows, model.layers[0].values
    squares = None if any(feature.categories for feature in data.schema) else square_images(table)
    return None if squares is None else (rows, squares)
