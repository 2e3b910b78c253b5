"""A panel: a rectangle, a window on the data, and marks."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene.controls import Gesture
from planefold.scene.formula import Formula, default_value
from planefold.scene.marks import Mark, Paths, Text
from planefold.scene.numerals import number
from planefold.scene.part import Part, items_of, marks_of
from planefold.scene.theme import FAINT, GRID, MUTED
from planefold.scene.words import BOLD, shorten, width

Size = tuple[float, float]

SQUARE: Size = (420, 428)
# Left, bottom, right and top, around a box with axes and around one without.
MARGINS, BARE = (62, 44, 10, 36), (4, 4, 4, 36)
# Sizes of text. None is smaller than a tick's.
TICK_SIZE, LABEL_SIZE, TITLE_SIZE = 11, 12, 13
# How much of the left margin an axis's label takes, and the most numbers along an axis.
LABEL_ROOM, MOST_TICKS = 22, 7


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
        return self._at(np.max(self.unit))

    def filling(self, size: Size) -> "Frame":
        """A frame of that size, with no margins, that shows all of this one in its proportions."""
        zoom = np.max(np.diff(self.box)[::2] / size)
        return replace(self, size=size, margins=(0, 0, 0, 0))._at(self.unit * zoom)

    def _at(self, unit: Numeric) -> "Frame":
        """This frame about the same centre, with pixels of that size."""
        half, centre = unit * np.diff(self.box)[::2] / 2, self.low + self.span / 2
        return replace(self, window=np.stack([centre - half, centre + half], axis=1).reshape(-1))


class Viewport(NamedTuple):
    """Marks to paint, in a frame that clips them.

    A layout enlarges it by `zoom`, and puts its upper left corner `x` to the right and `y` down.
    One that `wraps` holds a paragraph, which is broken into lines once its text is known.
    """

    frame: Frame
    marks: Sequence[Mark]
    x: float = 0
    y: float = 0
    zoom: float = 1
    wraps: bool = False


@final
@dataclass(frozen=True, eq=False)
class Panel:
    """Parts with a title and axes. An axis whose label is None is not drawn.

    The parts' gestures join `gestures`, and their keys, notes and widgets go to the scene.
    `ticks` replaces an axis's numbers with (places, texts). These, titles and labels may be
    formulas, whose texts are not shortened to fit.
    """

    frame: Frame
    parts: Part
    title: Numeric = ""
    labels: tuple[Numeric, Numeric] = (None, None)
    _: KW_ONLY
    ticks: tuple[tuple[Numeric, Numeric] | None, ...] = (None, None)
    note: Numeric = ""
    gestures: Sequence[Gesture] = ()

    def __post_init__(self) -> None:
        items = list(items_of([self.parts, self.gestures]))
        vars(self)["parts"] = [item for item in items if not isinstance(item, Gesture)]
        vars(self)["gestures"] = [item for item in items if isinstance(item, Gesture)]

    @cached_property
    def marks(self) -> Sequence[Mark]:
        return marks_of(self.parts)

    def mark(self, name: str) -> Mark:
        """The first mark of that name."""
        return next(mark for mark in self.marks if mark.name == name)

    def labelled(self, labels: Sequence[str]) -> "Panel":
        """This panel with other labels on the axes that it has."""
        x, y = (old if old is None else new for old, new in zip(self.labels, labels, strict=True))
        return replace(self, labels=(x, y))

    @cached_property
    def viewports(self) -> tuple[Viewport, Viewport]:
        """The titles and axes, and over them the marks."""
        (left, right, _, _), (_, height) = self.frame.box, self.frame.size
        left = max(left, 8)
        title, note = (np.array([[left, height - down]], float) for down in (9, 26))
        decor: list[Mark] = [
            Text(
                title,
                _fitted(self.title, right - left, TITLE_SIZE * (1 + BOLD)),
                size=TITLE_SIZE,
                align=0,
                bold=1,
            ),
            Text(note, _fitted(self.note, right - left, TICK_SIZE), MUTED, TICK_SIZE, align=0),
        ]
        axes = [axis for axis in (0, 1) if self.labels[axis] is not None]
        # What changes least comes first, so that a film need not paint it again.
        decor += [self._label(axis) for axis in axes]
        decor += [mark for axis in axes for mark in self._axis(axis)]
        return Viewport(Frame.pixels(self.frame.size), decor), Viewport(self.frame, self.marks)

    def _label(self, axis: int) -> Text:
        """An axis's label, by the middle of the axis, or as near as its length allows."""
        side = self.frame.size[axis]
        text = _fitted(self.labels[axis], side, LABEL_SIZE)
        half = min(width(str(default_value(text)), LABEL_SIZE), side) / 2
        middle = np.clip(self.frame.box[2 * axis : 2 * axis + 2].mean(), half, side - half)
        xy = (10, middle) if axis else (middle, self.frame.box[2] - 33)
        return Text(np.array([xy]), text, size=LABEL_SIZE, angle=90 * axis)

    def _axis(self, axis: int) -> list[Mark]:
        """An axis's grid lines, its own line, and the texts of its ticks."""
        box = self.frame.box.reshape(2, 2)
        (start, end), (near, far) = box[axis], box[1 - axis]
        low, span = self.frame.low[axis], self.frame.span[axis]
        places, texts = self._ticks(axis)
        share = (places - low) / span
        shown = (np.abs(share - 0.5) <= 0.5 + 1e-9) * 1.0
        along = start + (end - start) * share
        way, across = np.eye(2)[axis], np.eye(2)[1 - axis]
        feet = along[:, None] * way

        longest = _longest(texts) or 1
        # Long numbers beside the upright axis would run into its label, so they turn with it.
        turned = axis and not self.ticks[axis] and longest > near - LABEL_ROOM
        # A number at either end slides in rather than run off the panel.
        align = np.clip(1 - (self.frame.size[axis] - along) / longest, 0.5, 1)
        align = np.minimum(align, along / longest)
        align = 1 if axis and not turned else align
        return [
            Paths(feet[:, None] + np.outer([near, far], across), GRID, alpha=shown),
            Paths(np.outer([start, end], way)[None] + near * across, FAINT),
            Text(
                feet + (near - (5 if axis and not turned else 12)) * across,
                texts,
                MUTED,
                TICK_SIZE,
                align=align,
                angle=90 * turned,
                alpha=shown,
                name="ticks",
            ),
        ]

    def _ticks(self, axis: int) -> tuple[Numeric, Numeric]:
        """The places and texts along an axis: those given, or as many numbers as fit."""
        length, near = np.diff(self.frame.box)[2 * axis], self.frame.box[2 - 2 * axis]
        if named := self.ticks[axis]:
            places, texts = named
            if isinstance(texts, Formula):
                return named
            along = default_value(places / self.frame.unit[axis])
            rooms = np.full(len(texts), near - 8) if axis else _rooms(along, texts, length)
            return places, [shorten(*each, TICK_SIZE) for each in zip(texts, rooms, strict=True)]
        low, span = self.frame.low[axis], self.frame.span[axis]
        start = float(default_value(low)), float(default_value(span))
        longest = _longest(_fixed_ticks(*start, MOST_TICKS)[1])
        pitch = 26 if axis and longest <= near - LABEL_ROOM else longest + 12
        most = int(min(max(length / pitch, 2), MOST_TICKS))
        return ticks(low, span, most) if isinstance(low, Formula) else _fixed_ticks(*start, most)


def _rooms(along: Array, texts: Sequence[str], most: float) -> Array:
    """How wide each text may be: half the way to its neighbours, and more if they are short."""
    gaps = np.abs(along[:, None] - along) + np.diag(np.full(len(along), np.inf))
    widths = np.array([width(text, TICK_SIZE) for text in texts])
    rooms = np.maximum(gaps, 2 * gaps - widths - 6)
    return np.min(rooms, axis=1, where=widths > 0, initial=most)


def _longest(texts: Numeric) -> float:
    return max((width(text, TICK_SIZE) for text in default_value(texts).tolist()), default=0)


def _fitted(text: Numeric, room: float, size: float) -> Numeric:
    return text if isinstance(text, Formula) else shorten(str(text), room, size)


def ticks(low: Numeric, span: Numeric, most: int) -> tuple[Numeric, Numeric]:
    """Round numbers from `low` up, and their texts. The last few may lie past the span."""
    exponent = np.floor(np.log10(span / most) + 1e-9)
    rough = span / most / 10**exponent - 1e-9
    step = 10**exponent * np.where(rough > 5, 10, np.where(rough > 2, 5, 1 + (rough > 1)))
    places = (np.ceil(low / step - 1e-9) + np.arange(most + 1)) * step
    return places, number(places, -exponent - (rough > 5))


# Frame after frame, most windows stay where they are.
_fixed_ticks = lru_cache(256)(ticks)


def around(xy: Array, margin: float = 0.07) -> Array:
    """A window, (x0, x1, y0, y1), that holds the points with a margin in step with their range."""
    if not len(xy):
        return np.tile([-1.0, 1.0], xy.shape[1])
    axes = np.ascontiguousarray(xy.T)  # NumPy is many times quicker along a row.
    low, high = np.fmin.reduce(axes, axis=1), np.fmax.reduce(axes, axis=1)
    size = np.maximum(np.abs(low), np.abs(high))
    pad = np.where(high - low > 1e-11 * size, margin * (high - low), np.where(size, size / 2, 1))
    return np.stack([low - pad, high + pad], axis=1).reshape(-1)
