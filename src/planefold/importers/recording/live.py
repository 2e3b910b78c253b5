"""A recorded model that is still at hand, and can score other inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.thumbnails import channels_last, pixel_layouts, square_images
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Inputs, arrays, mapped
from planefold.importers.recording.feeds import Feed, Numbers, Sentences, Stored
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
        if isinstance(self.feed, Sentences):
            return "text"
        if self._layout is not None:
            return "image"
        return "table" if self.feed.data.features else "other"

    def scores(self, inputs: Inputs) -> Array:
        if isinstance(self.feed, WordFeed):
            raise PlanefoldError("This run's rows are words or steps, which have no score alone.")
        if not isinstance(self.feed, Stored):
            return self._prepared_scores(inputs)
        if isinstance(inputs, list) and not isinstance(self.feed, Numbers):
            inputs = np.fromiter(inputs, object, len(inputs))
        return self.read(self.reader.outputs(self.feed.over(inputs).batches()))

    def pixels(self, position: int) -> Array:
        layout = self._image_layout()
        return self._rows(self.positions[[position]]).ravel()[layout].astype(np.float32)

    def pixel_scores(self, pixels: Array) -> Array:
        flat = pixels.reshape(len(pixels), -1).take(self._inverse, axis=1)
        first = next(self.feed.batches(self.positions[:1])).inputs
        main, repeats = arrays(first)[0], np.zeros(len(flat), int)
        images = flat.reshape(len(flat), *main.shape[1:])
        return self._prepared_scores(mapped(lambda x: images if x is main else x[repeats], first))

    def _prepared_scores(self, inputs: Inputs) -> Array:
        as_given = Stored(self.feed.data, inputs, self.positions)
        return self.read(self.reader.outputs(as_given.over(inputs).batches()))

    def _rows(self, positions: Array) -> Array:
        return to_numpy(arrays(next(self.feed.batches(positions)).inputs)[0])

    def _image_layout(self) -> Array:
        if self._layout is None:
            raise PlanefoldError("The model's inputs are not images that can be fetched again.")
        return self._layout

    @cached_property
    def _inverse(self) -> Array:
        return np.argsort(self._image_layout().ravel())

    @cached_property
    def _layout(self) -> Array | None:
        """Where in a prepared row each pixel's value is, (height, width, channels)."""
        if not isinstance(self.feed, Stored) or isinstance(self.feed, Sentences):
            return None
        if len(shape := self._rows(self.positions[:1]).shape[1:]) > 1:
            images = channels_last(np.arange(prod(shape)).reshape(1, *shape))
            return images[0] if images is not None and self.has_pictures else None
        rows = self._rows(self.positions[:TRIED_ROWS])
        return None if square_images(rows) is None else pixel_layouts(rows)[0]
