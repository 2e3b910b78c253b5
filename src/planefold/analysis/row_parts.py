"""A recorded row as parts that can be removed: whole words, patches or columns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import compress, permutations
from typing import final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.column_groups import categories_of
from planefold.analysis.shapley import sweeps
from planefold.arrays import Array, sample
from planefold.data.thumbnails import as_pictures
from planefold.geometry.statistics import evenly
from planefold.run.recording import Recording
from planefold.run.run import Run

# A word with the space before it. Chinese and Japanese have no spaces, so each character is one.
WORD = re.compile(r"\s*(?:[\u2e80-\u9fff]|[^\s\u2e80-\u9fff]+)")
# Up to the first of these, every set of words is tried, which gives exact values. Past the second,
# words go in the third's number of runs, since the work grows with the square of the parts.
EXACT_WORDS, MOST_WORDS, RUNS = 6, 64, 32
# An image is cut into this many patches each way.
PATCHES = 5
# One pair of sweeps is a noisy estimate, so a smaller image gets more, for about the same work.
FULL_PIXELS, MOST_PAIRS = 224 * 224, 8
# The images whose median colour stands for a removed patch.
COLOUR_ROWS = 32
# An image is kept as the model saw it, at most this large.
PICTURE_SIDE = 112


class RowParts(ABC):
    """A path starts with no parts, and adds them in the order of its row of `orders`.

    `starts`, (paths,), says which background row fills a path's missing parts, if they have any.
    `shape` is that of the parts' values, and `size` is about the count of numbers in one input.
    """

    starts: Array
    orders: Array
    shape: tuple[int, ...]
    size: int = 1
    words: tuple[str, ...] = ()
    picture: Array | None = None

    @abstractmethod
    def scores(self, kept: Array, starts: Array) -> Array:
        """The model's scores, (inputs, outputs), with only the parts `kept`, (inputs, parts)."""


@final
class RowWords(RowParts):
    """A removed word is deleted. `texts` are one text, or a pair."""

    def __init__(self, model: Recording, texts: Sequence[str]) -> None:
        self._model, self._texts = model, len(texts)
        self._known: dict[tuple[str, ...], Array] = {}  # The sweeps ask again for the longest.
        self._words = [(n, word) for n, text in enumerate(texts) for word in WORD.findall(text)]
        places, read = np.arange(len(self._words)), self._words_read()
        self._owners = np.minimum(places, read)
        if read > MOST_WORDS:
            self._owners = np.minimum(places * RUNS // read, RUNS)
        count = len(np.unique(self._owners[:read]))
        if len(places) <= MOST_WORDS:
            self._owners = places
        runs = np.split(
            [word for _, word in self._words], np.flatnonzero(np.diff(self._owners)) + 1
        )
        self.words = tuple("".join(run).strip() for run in runs)
        self.shape = (len(self.words),)
        forward = range(count)
        orders = permutations(forward) if count <= EXACT_WORDS else (forward, forward[::-1])
        self.orders = np.array(list(orders), int)
        self.starts = np.zeros(len(self.orders), int)

    def scores(self, kept: Array, starts: Array) -> Array:
        return self._scores(np.pad(kept, ((0, 0), (0, len(self.words))))[:, self._owners])

    def _scores(self, kept: Array) -> Array:
        inputs = [
            tuple(
                "".join(word for n, word in compress(self._words, marks) if n == text).lstrip()
                for text in range(self._texts)
            )
            for marks in kept
        ]
        if new := [each for each in dict.fromkeys(inputs) if each not in self._known]:
            scores = self._model.scores_of([each[0] if len(each) == 1 else each for each in new])
            self._known.update(zip(new, scores, strict=True))
        return np.array([self._known[each] for each in inputs])

    def _words_read(self) -> int:
        """How many words come before those that change nothing, as past a model's length.

        With the start of the text removed, the model would read those, and give them a share.
        """
        count = len(self._words)

        def same_as_last(ends: Array) -> Array:
            scores = self._scores(np.arange(len(self._words)) < ends[:, None])
            return np.isclose(scores, scores[-1], rtol=1e-6, atol=1e-6).all(axis=1)

        while count and same_as_last(np.array([count - 1, count])).all():
            ends = evenly(count, RUNS)
            count = ends[np.logical_and.accumulate(same_as_last(ends)[::-1])[::-1].argmax()]
        return int(count)


@final
class RowPatches(RowParts):
    """A removed patch is painted in the images' median colour."""

    def __init__(self, run: Run, position: int) -> None:
        from PIL import Image  # A table's page has no other need of it.

        self._model, (darkest, self._blank, lightest) = run.recording, _colours(run)
        assert self._model.live
        self._pixels = self._model.live.pixels(position)
        # The model's own scale for pixels is undone by that of the darkest and lightest.
        ends = np.resize([darkest, lightest], self._pixels.shape)
        picture = Image.fromarray(as_pictures(np.stack([self._pixels, ends]))[0])
        picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        self.picture = np.array(picture)
        down, across = (np.arange(n) * PATCHES // n for n in self._pixels.shape[:2])
        self._patches = down[:, None] * PATCHES + across
        self.shape, self.size = (PATCHES, PATCHES), self._pixels.size
        pairs = np.clip(FULL_PIXELS // self._patches.size, 1, MOST_PAIRS)
        self.starts, self.orders = sweeps(PATCHES**2, 1, pairs)

    def scores(self, kept: Array, starts: Array) -> Array:
        images = np.where(kept[:, self._patches, None], self._pixels, self._blank)
        return self._model.scores_of(images, pixels=True)


@once
def _colours(run: Run) -> Array:
    """Each channel's lowest, median and highest value in a sample of the images, (3, channels)."""
    assert run.recording.live
    images = map(run.recording.live.pixels, sample(len(run.scores), COLOUR_ROWS).tolist())
    pixels = np.vstack([image.reshape(-1, image.shape[2]) for image in images])
    return np.array([pixels.min(axis=0), np.median(pixels[::7], axis=0), pixels.max(axis=0)])


@final
class RowCells(RowParts):
    """A removed column takes its value from one of the rows at the positions `background`."""

    def __init__(self, run: Run, x: Array, background: Array) -> None:
        assert run.data
        groups = categories_of(run.data)
        self._model, self._x = run.recording, x
        self._background, self._owners = run.data.X[background], np.zeros(len(self._x), int)
        for place, group in enumerate(groups):
            self._owners[list(group.columns)] = place
        self.shape, self.size = (len(groups),), len(self._x)
        self.starts, self.orders = sweeps(len(groups), len(background), None)

    def scores(self, kept: Array, starts: Array) -> Array:
        rows = np.where(kept[:, self._owners], self._x, self._background[starts])
        return self._model.scores_of(rows)
