"""Rows on their way into a model, batch by batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.errors import listed
from planefold.geometry.statistics import evenly
from planefold.importers.recording.batches import Batch, Inputs, arrays, is_real, rows_in, take
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.tokenizer import lengths

# A batch holds about this many numbers, within a least and a most count of rows.
BATCH_VALUES, FEWEST_BATCH_ROWS, MOST_BATCH_ROWS = 200_000, 16, 256
TOKEN_VALUES = 128  # About as many as a token becomes.
# Texts are tokenized this many at a time, which bounds the memory. A trial chooses among a few.
TEXTS_AT_ONCE, TRIED_TEXTS = 2048, 32

Prepare = Callable[[Inputs], Inputs]


class Feed(ABC):
    data: Dataset  # The rows' labels. Without a `count`, they are known once all have come.

    @property
    def count(self) -> int | None:
        return len(self.data)

    @abstractmethod
    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        """All the rows, or at least those at the positions `wanted`."""

    @abstractmethod
    def sampled(self, most: int) -> "Feed":
        """A fixed sample, which gives the same rows in the same order each time."""

    def preview(self, most: int) -> "Feed":
        """A few labelled rows to try the model on, which still come in their turn."""
        return self.sampled(most)

    def trial(self) -> Batch | None:
        """Rows to check a model on, if there are better ones than the first batch."""
        return None

    def notes(self) -> list[str]:
        """What the reader of a page should know of how the rows so far were prepared."""
        return []

    def share(self, rows: int, batches: int) -> float:
        """How much of all the work this many rows, in this many batches, are."""
        return rows / len(self.data)


@dataclass
class Stored(Feed):
    """Inputs that can be fetched in any order. `places` says where each row of `data` is."""

    data: Dataset
    inputs: Inputs
    places: Array

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        positions = np.arange(len(self.data)) if wanted is None else wanted
        for start in range(0, len(positions), size := self.batch_rows()):
            yield self.batch(positions[start : start + size])

    def sampled(self, most: int) -> Self:
        rows = sample(len(self.data), most)
        return replace(self, data=self.data.subset(rows), places=self.places[rows])

    def over(self, inputs: Inputs) -> Self:
        """Other inputs of the same kind, with no labels, prepared in the same way."""
        count = rows_in(inputs)
        data = Dataset(np.zeros((count, 0)), np.zeros(count), (), label="")
        return replace(self, data=data, inputs=inputs, places=np.arange(count))

    def batch_rows(self) -> int:
        main = arrays(self.inputs)[0]
        each = 1 if is_real(main) or main.ndim > 2 else TOKEN_VALUES
        return rows_for(prod(main.shape[1:]) * each)

    def batch(self, positions: Array) -> Batch:
        return Batch(positions, take(self.inputs, self.places[positions]))


@dataclass
class Numbers(Stored):
    scaling: Prepare

    def batch(self, positions: Array) -> Batch:
        return Batch(positions, self.scaling(super().batch(positions).inputs))


@dataclass
class Sentences(Stored):
    """Sentences, or pairs of them as (rows, 2). A runner with no tokenizer takes them as text."""

    runner: Runner

    def __post_init__(self) -> None:
        self._lengths = np.full(len(self.data), -1)  # Each row's count of tokens, once it is read.

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        if (tokenizer := self.runner.tokenizer) is None:
            yield from super().batches(wanted)
            return
        ordered = self._longest_first(np.arange(len(self.data)) if wanted is None else wanted)
        for start in range(0, len(ordered), TEXTS_AT_ONCE):
            positions = ordered[start : start + TEXTS_AT_ONCE]
            rows = tokenizer.encode(self._texts(positions))
            self._lengths[positions] = lengths(rows)
            for batch in tokenizer.batches(rows):
                yield batch._replace(positions=positions[batch.positions])

    def trial(self) -> Batch | None:
        if (tokenizer := self.runner.tokenizer) is None:
            return None
        ordered = self._longest_first(np.arange(len(self.data)))
        return tokenizer.trial(self._texts(ordered[evenly(len(ordered), TRIED_TEXTS)]))

    def notes(self) -> list[str]:
        notes, most = [], self.runner.tokenizer and self.runner.tokenizer.most
        if cut := int((self._lengths == most).sum()):
            notes.append(
                f"The model reads at most {most} tokens, and {cut:,} of the texts reach that."
            )
        if len(empty := self.data.row_numbers[self._lengths == 0]):
            notes.append(
                "A text with no tokens was given to the model as the token that starts a text: "
                f"row {listed(empty)}."
            )
        return notes

    def batch_rows(self) -> int:
        return FEWEST_BATCH_ROWS

    def batch(self, positions: Array) -> Batch:
        return Batch(positions, self.runner.encode_text(self._texts(positions)))

    def _texts(self, positions: Array) -> list[str]:
        return self.inputs[self.places[positions]].tolist()

    def _longest_first(self, positions: Array) -> Array:
        letters = np.array([len("".join(text)) for text in self._texts(positions)])
        return positions[np.argsort(-letters, kind="stable")]


def rows_for(values: int) -> int:
    """The rows in a batch, if each has this many numbers."""
    return int(np.clip(BATCH_VALUES // max(1, values), FEWEST_BATCH_ROWS, MOST_BATCH_ROWS))
