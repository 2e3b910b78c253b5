"""The marks. Each holds columns: a value for all its items, or one for each.

Positions are in the panel's window, sizes in pixels, and colours are positions in a theme's
palette. Any column may be a formula.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import TypeVar, final

from planefold.arrays import Array, Numeric
from planefold.scene.formula import default_value, pick
from planefold.scene.theme import INK, NONE


@final
@dataclass(frozen=True, eq=False)
class Points:
    """Markers at `xy`, (points, 2). `tint` is the opacity of the fill alone."""

    xy: Numeric
    fill: Numeric = INK
    size: Numeric = 7
    _: KW_ONLY
    shape: Numeric = 0
    stroke: Numeric = NONE
    width: Numeric = 1
    alpha: Numeric = 1
    tint: Numeric = 1
    name: str = ""


@final
@dataclass(frozen=True, eq=False)
class Paths:
    """Lines through `xy`, (paths, vertices, 2). NaN lifts the pen. Fills use the nonzero rule."""

    xy: Numeric
    stroke: Numeric = INK
    width: Numeric = 1
    _: KW_ONLY
    alpha: Numeric = 1
    fill: Numeric = NONE
    tint: Numeric = 1
    dash: Numeric = 0
    name: str = ""


@final
@dataclass(frozen=True, eq=False)
class Image:
    """Colours, (rows from the bottom, columns), stretched over `extent`, (x0, x1, y0, y1)."""

    colour: Numeric
    extent: Numeric
    alpha: Numeric = 1
    name: str = ""


@final
@dataclass(frozen=True, eq=False)
class Thumbnails:
    """`images[index]` in true colour, centred at `xy`, (places, 2), the longer side `size` long.

    `images` is a fixed uint8 array, (images, rows from the top, columns), with a last axis of 3
    for colour. A negative index draws nothing. `stroke` and `width` draw a border.
    """

    xy: Numeric
    images: Array
    index: Numeric
    size: Numeric = 40
    stroke: Numeric = NONE
    width: Numeric = 1.5
    alpha: Numeric = 1
    name: str = ""


@final
@dataclass(frozen=True, eq=False)
class Text:
    """Single lines whose middles are at `xy`, (lines, 2), moved by `offset` pixels.

    `align` is the share of a line that lies before that place. A `halo` keeps it legible on marks.
    """

    xy: Numeric
    text: Numeric
    colour: Numeric = INK
    size: Numeric = 12
    _: KW_ONLY
    align: Numeric = 0.5
    offset: Numeric = (0, 0)
    angle: Numeric = 0
    bold: Numeric = 0
    halo: Numeric = 0
    alpha: Numeric = 1
    name: str = ""


Mark = Points | Paths | Image | Thumbnails | Text
AnyMark = TypeVar("AnyMark", bound=Mark)


def columns(mark: Mark) -> dict[str, Numeric]:
    return {key: value for key, value in vars(mark).items() if key not in ("name", "images")}


def map_columns(mark: AnyMark, function: Callable[[Numeric], Numeric]) -> AnyMark:
    return replace(mark, **{key: function(value) for key, value in columns(mark).items()})


def pick_marks(index: Numeric, count: int, draw: Callable[[int], Sequence[Mark]]) -> list[Mark]:
    """The marks `draw(index)`, for what is too heavy or ragged for a formula.

    Every call must give the same kinds of mark in the same order, with arrays for columns.
    """
    drawn = cache(draw)

    def column(place: int, key: str) -> Numeric:
        return pick(index, count, lambda i: getattr(drawn(i)[place], key))

    return [
        replace(mark, **{key: column(place, key) for key in columns(mark)})
        for place, mark in enumerate(drawn(int(default_value(index))))
    ]
