"""A recorded model that is still at hand, and can score other inputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.thumbnails import channels_last, pixel_layouts, square_images
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, arrays, mapped, rows_in
from planefold.importers.recording.feeds import Feed, Numbers, Stored, Texts, unlabelled
from planefold.importers.recording.reader import CheckedModel
from planefold.importers.recording.shapes import TRIED_ROWS
from planefold.importers.recording.words import WordFeed
from planefold.run.recording import InputKind


@final
@dataclass(frozen=True, eq=False)
class LiveModel:
    """`read` turns raw outputs into scores. The run's rows are those of `feed` at `positions`."""

    reader: CheckedModel
    feed: Feed
    read: Callable[[Array], Array]
    positions: Array
    has_pictures: bool

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()  # A copy of a run, like a saved one, is without its model.

    @cached_property
    def kind(self) -> InputKind:
        if isinstance(self.feed, Texts):
            return "text"
        if not isinstance(self.feed, Stored):
            return "other"
        if self._layout is not None:
            return "image"
        return "table" if self.feed.data.features else "other"

    def scores(self, inputs: Sequence[object] | Inputs) -> Array:
        if isinstance(self.feed, WordFeed):
            raise PlanefoldError("This run's rows are words or steps, which have no score alone.")
        if not isinstance(self.feed, Stored):
            return self._prepared_scores(inputs)
        if isinstance(inputs, list) and not isinstance(self.feed, Numbers):
            inputs = np.fromiter(inputs, object, len(inputs))
        return self.read(self.reader.outputs(self.feed.over(inputs).batches()))

    def pixels(self, position: int) -> Array:
        return (
            self._rows(self.positions[[position]]).ravel()[self._image_layout()].astype(np.float32)
        )

    def pixel_scores(self, pixels: Array) -> Array:
        template = self._prepared(self.positions[:1])
        main = arrays(template)[0]
        flat = pixels.reshape(len(pixels), -1).take(self._inverse, axis=1)
        images, repeats = flat.reshape(len(flat), *main.shape[1:]), np.zeros(len(flat), int)
        return self._prepared_scores(
            mapped(lambda x: images if x is main else x[repeats], template)
        )

    def _prepared_scores(self, inputs: Inputs) -> Array:
        count = rows_in(inputs)
        feed = Numbers(unlabelled(count), inputs, np.arange(count), self.reader.runner, lambda x: x)
        return self.read(self.reader.outputs(feed.batches()))

    def _prepared(self, positions: Array) -> Inputs:
        return next(self.feed.batches(positions)).inputs

    def _rows(self, positions: Array) -> Array:
        return to_numpy(arrays(self._prepared(positions))[0])

    def _image_layout(self) -> Array:
        if self.kind != "image":
            raise PlanefoldError("The model's inputs are not images that can be fetched again.")
        assert self._layout is not None
        return self._layout

    @cached_property
    def _inverse(self) -> Array:
        return np.argsort(self._image_layout().ravel())

    @cached_property
    def _layout(self) -> Array | None:
        """Where in a prepared row each pixel's value is, (height, width, channels)."""
        shape = self._rows(self.positions[:1]).shape[1:]
        places = np.arange(prod(shape))
        if len(shape) > 1:
            images = channels_last(places.reshape(1, *shape))
            return images[0] if images is not None and self.has_pictures else None
        rows = self._rows(self.positions[:TRIED_ROWS])
        return None if square_images(rows) is None else pixel_layouts(rows)[0]
