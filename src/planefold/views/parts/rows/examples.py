"""Rows as themselves: a thumbnail, a sentence or a name."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.data.dataset import Dataset
from planefold.data.thumbnails import as_pictures, shrunk, square_images
from planefold.run.recording import Recording
from planefold.run.run import Run
from planefold.scene import Frame, Mark, Text, join, number, take
from planefold.scene.marks import Thumbnails
from planefold.scene.theme import INK, NONE
from planefold.scene.words import shorten, width, wrap
from planefold.views.context import ViewContext
from planefold.views.state import places_among

TEXT_SIZE, LINE = 12, 15
HOVER_SIZE = 56
# No letter is narrower than this many pixels, so more text than that allows need not be measured.
NARROWEST = 3


@final
@dataclass(frozen=True, eq=False)
class Examples:
    """The rows at the positions `rows` in the run's data. A page stores all of them, so give few.

    An `index` is an array or a formula of places in `rows`, (count,). A negative one draws nothing.
    """

    run: Run
    rows: Array
    pool: Array | None = None  # The rows whose pictures are stored, so that figures share them.

    @staticmethod
    def of(context: ViewContext) -> "Examples":
        return Examples(context.run, context.shown, context.held)

    @property
    def _data(self) -> Dataset:
        assert self.run.data
        return self.run.data

    @cached_property
    def pictures(self) -> tuple[Array, Array] | None:
        """Images, and each row's place among them or -1."""
        if (found := _images(self.run)) is None:
            return None
        pictured, images = found
        kept = np.isin(pictured, self.rows if self.pool is None else self.pool)
        if not kept.any():
            return None
        pictures = as_pictures(images[kept] if images.dtype == np.uint8 else shrunk(images[kept]))
        is_grey = (pictures == pictures[..., :1]).all()
        places = places_among(self.rows, pictured[kept])
        return pictures[..., 0].copy() if is_grey else pictures, places

    @property
    def has_pictures(self) -> bool:
        return self.pictures is not None

    @property
    def has_text(self) -> bool:
        return self._data.examples is not None and self._data.examples.ndim == 1

    @cached_property
    def names(self) -> list[str]:
        """The user's name for each row, or else as in "row 12"."""
        if self._data.row_names is not None:
            return list(map(str, self._data.row_names[self.rows]))
        return [f"row {number}" for number in self._data.row_numbers[self.rows]]

    @cached_property
    def texts(self) -> list[str]:
        """Each row's sentence, if it has one."""
        examples = self._data.examples
        return list(examples[self.rows]) if examples is not None and self.has_text else []

    def name(self, index: Numeric, room: float, size: float = TEXT_SIZE) -> Numeric:
        """The names, each within `room` pixels."""
        if self._data.row_names is None:
            return join("row ", number(take(self._data.row_numbers[self.rows], index), 0))
        return take([shorten(name, room, size) for name in self.names], index)

    def lines(self, index: Numeric, room: float, count: int) -> Numeric:
        """The texts, each wrapped to `count` lines of `room` pixels, (rows, count)."""
        return take([_lines(text, room, count) for text in self.texts], index)

    def thumbnails(
        self,
        xy: Numeric,
        index: Numeric,
        size: Numeric,
        stroke: Numeric = NONE,
        name: str = "examples",
    ) -> list[Mark]:
        """Pictures centred at `xy`, if the rows have any."""
        if self.pictures is None:
            return []
        images, places = self.pictures
        shown = np.where(index >= 0, take(places, index), -1)
        return [Thumbnails(xy, images, shown, size, stroke, name=name)]

    def beside(self, frame: Frame, at: Numeric, index: Numeric) -> list[Mark]:
        """One row's picture or sentence, by its point `at`, (2,), and inside the frame.

        It goes under the point, or high above it, which leaves room for a line with its name.
        """
        (left, right, bottom, top), (x, y) = frame.box, frame.to_pixels(at)
        one, count = index + np.zeros(1), 3
        high = HOVER_SIZE if self.has_pictures else count * LINE
        below = y - np.where(y > bottom + 0.85 * (top - bottom), 30, 14) - high / 2
        middle = np.where(below - high / 2 < bottom, y + 30 + high / 2, below)
        if self.has_pictures:
            x = np.clip(x, left + HOVER_SIZE / 2 + 2, right - HOVER_SIZE / 2 - 2)
            return self.thumbnails(
                frame.from_pixels(np.stack([x, middle]))[None], one, HOVER_SIZE, INK
            )
        if not self.has_text:
            return []
        room = min(260, right - left - 8)
        x = np.clip(x, left + room / 2 + 4, right - room / 2 - 4) + np.zeros(count)
        xy = frame.from_pixels(np.stack([x, middle + LINE * (1 - np.arange(count))], axis=1))
        return [
            Text(xy, self.lines(one, room, count)[0], halo=1, alpha=index >= 0, name="examples")
        ]


def pictured_rows(run: Run) -> Array | None:
    """The positions of the rows that have a picture, or None if the rows are not images."""
    found = _images(run)
    return None if found is None else found[0]


def _images(run: Run) -> tuple[Array, Array] | None:
    """Ascending positions in the data, and those rows as images on any scale."""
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
    images = None if any(feature.categories for feature in data.schema) else square_images(table)
    return None if images is None else (rows, images)


def _lines(text: str, room: float, count: int) -> list[str]:
    lines = wrap(text[: int(count * room / NARROWEST)], room, TEXT_SIZE)
    if len(lines) > count:
        last = lines[count - 1]
        while last and width(f"{last}…", TEXT_SIZE) > room:
            last = last[:-1]
        lines[count - 1] = f"{last}…"
    return [*lines, *[""] * count][:count]
