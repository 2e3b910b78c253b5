"""The line chart and the bar chart, and a straight line across any frame."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Numeric
from planefold.scene import Formula, Frame, Part, Paths, Points, Text, keyed
from planefold.scene.panel import around
from planefold.scene.shapes import pair
from planefold.scene.theme import ACCENT, INK, NONE, PAPER

BAR_MARGINS = (10, 44, 10, 36)
# Each bar has a line of height 1, in which its middle and its name stand at these heights.
BAR_MIDDLE, BAR_NAME, BAR_THICKNESS = -0.23, 0.2, 0.34
# A chart has room for at least this many, so that a few bars are not fat.
FEWEST_BARS = 5


def frame_around(across: Numeric, heights: Numeric, margin: float = 0.07) -> Frame:
    """A frame from `across[0]` to `across[-1]` that holds all the `heights`."""
    return Frame(np.append([across[0], across[-1]], around(np.reshape(heights, (-1, 1)), margin)))


def rule(
    frame: Frame,
    colour: Numeric = ACCENT,
    width: Numeric = 1.2,
    *,
    x: Numeric = None,
    y: Numeric = None,
    **style: Numeric,
) -> Paths:
    """Lines from edge to edge: upright at each `x`, or level at each `y`."""
    at = np.reshape(y if x is None else x, (-1, 1))
    xy = pair(frame.window[:2], at) if x is None else pair(at, frame.window[2:])
    return Paths(xy, colour, width, **style)


def line_chart(
    x: Numeric,
    y: Numeric,
    colour: Numeric = INK,
    width: Numeric = 1.8,
    *,
    keys: Sequence[str] = (),
    dots: float = 0,
    cursor: tuple[Frame, Numeric, Numeric] | None = None,
    **style: Numeric,
) -> Part:
    """Lines through `x` and `y`, which broadcast to (lines, points), each with one of `keys`.

    `dots` is the size of a dot on every point. `cursor` is a frame, a place across it, and each
    line's height there. `colour`, `width` and `style` are those of `Paths`.
    """
    xy = pair(*(v if isinstance(v, Formula) else np.asarray(v) for v in (x, y)))
    xy = xy if xy.ndim == 3 else xy[None]
    part = [keyed(Paths(xy, colour, width, **style), *keys)]
    if dots:
        colours = (colour + np.zeros(xy.shape[1::-1])).T.reshape(-1)
        part.append(Points(xy.reshape(-1, 2), colours, dots, stroke=PAPER, name="dots"))
    if cursor:
        frame, at, heights = cursor
        part.append(rule(frame, x=at, name="cursor"))
        part.append(Points(pair(at, heights), colour, 9, stroke=PAPER, name="readings"))
    return part


def bar_frame(low: Numeric, high: Numeric, count: int, *, beside: bool = False) -> Frame:
    """The frame for `count` bars that lie between two values. See `bar_chart` for `beside`."""
    if beside:
        low, high = low - 0.45 * (high - low), high + 0.2 * (high - low)
    return Frame((low, high, 0.45 - max(count, FEWEST_BARS), 0.55), margins=BAR_MARGINS)


def bar_chart(
    frame: Frame,
    ends: tuple[Numeric, Numeric],
    names: Numeric,
    amounts: Numeric,
    *,
    beside: bool = False,
    **style: Numeric,
) -> Part:
    """Bars between `ends`, at heights 0, −1, −2 and so on. `style` is that of `Paths`.

    Names and amounts stand over their bars, or `beside` them, which suits many short names.
    """
    (start, end), y = ends, -np.arange(len(ends[1]), dtype=float)
    words, thickness = y + (BAR_MIDDLE if beside else BAR_NAME), BAR_THICKNESS * (1 + beside / 2)
    across = (start + 0 * end)[:, None] + (end - start)[:, None] * np.array([0, 1, 1, 0])
    up = y[:, None] + BAR_MIDDLE + thickness * np.array([-0.5, -0.5, 0.5, 0.5])
    return [
        Paths(pair(across, up), NONE, name="bars", **style),
        Text(pair(frame.window[0], words), names, align=0, halo=1, name="names"),
        Text(pair(frame.window[1], words), amounts, align=1, halo=1, name="amounts"),
    ]
