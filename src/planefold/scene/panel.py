"""A panel: a rectangle, a window on the data, and marks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.controls import Gesture
from planefold.scene.formula import default_value
from planefold.scene.marks import Mark, Paths, Text
from planefold.scene.theme import FAINT, GRID, INK, MUTED
from planefold.scene.words import BOLD, number, shorten, width

Size = tuple[float, float]

SQUARE: Size = (420, 428)
# Left, bottom, right and top, around a box with axes and around one without.
MARGINS, BARE = (62, 44, 10, 36), (4, 4, 4, 36)
TICK_SIZE = 11


@final
@dataclass(frozen=True, eq=False)
class Frame:
    """Shows `window`, (x0, x1, y0, y1), in a panel of `size` pixels, less its `margins`."""

    window: Numeric
    size: Size = SQUARE
    margins: tuple[float, float, float, float] = MARGINS

    def __post_init__(self) -> None:
        if isinstance(self.window, tuple | list):
            vars(self)["window"] = np.stack([edge * 1.0 for edge in self.window])

    @classmethod
    def pixels(cls, size: Size) -> "Frame":
        """A frame for a diagram, whose window is the panel's own pixels."""
        return cls((0, size[0], 0, size[1]), size, (0, 0, 0, 0))

    @property
    def box(self) -> Array:
        """Where the window lies in the panel, (x0, x1, y0, y1), in pixels from the lower left."""
        left, bottom, right, top = self.margins
        return np.array([left, self.size[0] - right, bottom, self.size[1] - top], float)

    @cached_property
    def low(self) -> Numeric:
        return self.window[::2]

    @cached_property
    def span(self) -> Numeric:
        return self.window[1::2] - self.low

    @cached_property
    def unit(self) -> Numeric:
        """The size of a pixel in the window, (2,)."""
        return self.span / (self.box[1::2] - self.box[::2])

    def to_pixels(self, xy: Numeric) -> Numeric:
        return (xy - self.low) / self.unit + self.box[::2]

    def from_pixels(self, xy: Numeric) -> Numeric:
        return (xy - self.box[::2]) * self.unit + self.low

    def equal(self) -> "Frame":
        """This frame with its window widened so that right angles look right."""
        half = np.max(self.unit) * (self.box[1::2] - self.box[::2]) / 2
        centre = self.low + self.span / 2
        return replace(self, window=np.stack([centre - half, centre + half], axis=1).reshape(-1))


@final
@dataclass(frozen=True, eq=False)
class Viewport:
    """Marks to paint, in a frame that clips them."""

    frame: Frame
    marks: Sequence[Mark]


@final
@dataclass(frozen=True, eq=False)
class Panel:
    """Marks with a title and axes. An axis whose label is None is not drawn.

    `ticks` replaces an axis's numbers with (places, texts). Titles and labels may be formulas.
    """

    frame: Frame
    marks: Sequence[Mark]
    title: Numeric = ""
    labels: tuple[Numeric, Numeric] = (None, None)
    ticks: tuple[tuple[Array, Sequence[str]] | None, ...] = (None, None)
    note: Numeric = ""
    gestures: Sequence[Gesture] = ()

    def mark(self, name: str) -> Mark:
        """The first mark of that name."""
        return next(mark for mark in self.marks if mark.name == name)

    @cached_property
    def viewports(self) -> tuple[Viewport, Viewport]:
        """The titles and axes, and over them the marks."""
        (left, right, _, _), (_, height) = self.frame.box, self.frame.size
        left = max(left, 8)
        decor = [
            self._line(self.title, (left, height - 9), right - left, 13, INK, bold=1, align=0),
            self._line(self.note, (left, height - 26), right - left, 10.5, MUTED, align=0),
        ]
        axes = [mark for a in (0, 1) if self.labels[a] is not None for mark in self._axis(a)]
        return Viewport(Frame.pixels(self.frame.size), decor + axes), Viewport(
            self.frame, self.marks
        )

    def _axis(self, axis: int) -> list[Mark]:
        box = self.frame.box.reshape(2, 2)
        (start, end), (near, far) = box[axis], box[1 - axis]
        low, span = self.frame.low[axis], self.frame.span[axis]
        texts: Numeric
        if named := self.ticks[axis]:
            room = near - 8 if axis else (end - start) / len(named[0])
            places, texts = named[0], [shorten(text, room, TICK_SIZE) for text in named[1]]
        else:
            places, texts = ticks(low, span, 7)
            longest = max(width(text, TICK_SIZE) for text in default_value(texts))
            if longest > 44:
                places, texts = ticks(low, span, max(2, int((end - start) / (longest + 16))))
        share = (places - low) / span
        shown = (share <= 1 + 1e-9) * 1.0
        along = start + (end - start) * share

        def at(along: Numeric, across: float) -> Numeric:
            return np.stack([along, 0 * along + across][:: -1 if axis else 1], axis=-1)

        longest = max(width(text, TICK_SIZE) for text in default_value(texts)) or 1
        # Long numbers beside the upright axis would run into its label, so they turn with it.
        turned = axis and not named and longest > near - 22
        # The last number slides back rather than run off the panel.
        align = np.clip(1 - (self.frame.size[axis] - along) / longest, 0.5, 1)
        align = 1 if axis and not turned else align
        label_at = at(np.array((start + end) / 2), near - (52 if axis else 33))
        return [
            Paths(np.stack([at(along, near), at(along, far)], axis=1), GRID, alpha=shown),
            Paths(at(np.array([start, end]), near)[None], FAINT),
            Text(
                at(along, near - (5 if axis and not turned else 12)),
                texts,
                MUTED,
                TICK_SIZE,
                align=align,
                angle=90 * turned,
                alpha=shown,
                name="ticks",
            ),
            self._line(self.labels[axis], label_at, end - start, 12, INK, angle=90 * axis),
        ]

    @staticmethod
    def _line(
        text: Numeric, xy: Numeric, room: float, size: float, colour: int, **style: Numeric
    ) -> Mark:
        if isinstance(text, str):
            text = shorten(text, room, size * (1 + BOLD * style.get("bold", 0)))
        return Text(np.array([xy], float), text, colour, size, **style)


def ticks(low: Numeric, span: Numeric, most: int) -> tuple[Numeric, Numeric]:
    """Round numbers from `low` up, and their texts. The last few may lie past the span."""
    exponent = np.floor(np.log10(span / most) + 1e-9)
    rough = span / most / 10**exponent - 1e-9
    step = 10**exponent * np.where(rough > 5, 10, np.where(rough > 2, 5, 1 + (rough > 1)))
    places = (np.ceil(low / step - 1e-9) + np.arange(most + 1)) * step
    return places, number(places, -exponent - (rough > 5))


def around(xy: Array, margin: float = 0.07) -> Array:
    """A window, (x0, x1, y0, y1), that holds the points with a margin in step with their range."""
    if not len(xy):
        return np.tile([-1.0, 1.0], xy.shape[1])
    low, high = np.nanmin(xy, axis=0), np.nanmax(xy, axis=0)
    size = np.maximum(np.abs(low), np.abs(high))
    pad = np.where(high - low > 1e-11 * size, margin * (high - low), np.where(size, size / 2, 1))
    return np.stack([low - pad, high + pad], axis=1).reshape(-1)
