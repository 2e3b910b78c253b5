"""Rows on their way into a model, batch by batch: arrays, text, images, or a loader's batches."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, nullcontext
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import prod
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.options import Columns
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import evenly, sample
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import (
    Batch,
    Inputs,
    arrays,
    describe,
    is_real,
    rows_in,
    take,
)
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.sample import Sample
from planefold.importers.recording.tokenizer import Tokenizer, Tokens, lengths

# A batch holds about this many numbers, within a least and a most count of rows.
BATCH_VALUES, FEWEST_ROWS, MOST_ROWS = 200_000, 16, 256
TOKEN_VALUES = 128  # About as many as a token becomes.
# Texts are tokenized this many at a time, which bounds the memory. A trial chooses among a few.
TEXTS_AT_ONCE, TRIED_TEXTS = 2048, 32
LABEL_KEYS = ("labels", "label", "y", "target", "targets")

Scaling = Callable[[Inputs], Inputs]


class Feed(ABC):
    count: int | None  # A loader's rows are not known until they have all come.

    @abstractmethod
    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        """All the rows, or at least those at the positions `wanted`."""

    @abstractmethod
    def dataset(self) -> Dataset:
        """The rows' labels. Without a `count`, they are known only after all the batches."""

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
        return rows / self.count if self.count else 0


@dataclass
class Stored(Feed):
    """Inputs that can be fetched in any order. `places` says where each row of `data` is."""

    data: Dataset
    inputs: Inputs
    places: Array
    runner: Runner

    def __post_init__(self) -> None:
        self.count = len(self.data)

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        positions, size = (
            np.arange(len(self.data)) if wanted is None else wanted,
            self._batch_rows(),
        )
        for start in range(0, len(positions), size):
            yield self._batch(positions[start : start + size])

    def dataset(self) -> Dataset:
        return self.data

    def sampled(self, most: int) -> Feed:
        rows = sample(len(self.data), most)
        return replace(self, data=self.data.subset(rows), places=self.places[rows])

    def over(self, inputs: Inputs) -> "Stored":
        """Other inputs of the same kind, with no labels, prepared in the same way."""
        other = copy(self)
        other.count = rows_in(inputs)
        other.data, other.inputs, other.places = (
            unlabelled(other.count),
            inputs,
            np.arange(other.count),
        )
        return other

    @abstractmethod
    def _batch_rows(self) -> int: ...

    @abstractmethod
    def _batch(self, positions: Array) -> Batch: ...


@dataclass
class Numbers(Stored):
    scaling: Scaling

    def _batch_rows(self) -> int:
        main = arrays(self.inputs)[0]
        return rows_for(
            prod(main.shape[1:]) * (1 if is_real(main) or main.ndim > 2 else TOKEN_VALUES)
        )

    def _batch(self, positions: Array) -> Batch:
        return Batch(positions, self.scaling(take(self.inputs, self.places[positions])))


class Texts(Stored):
    """Sentences, or pairs of them as (rows, 2)."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._lengths = np.full(len(self.data), -1)  # Each row's count of tokens, once it is read.

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        if (tokenizer := self.runner.tokenizer) is None:
            yield from super().batches(wanted)
            return
        ordered = self._longest_first(np.arange(len(self.data)) if wanted is None else wanted)
        for start in range(0, len(ordered), TEXTS_AT_ONCE):
            positions = ordered[start : start + TEXTS_AT_ONCE]
            rows = self._encoded(tokenizer, positions)
            self._lengths[positions] = lengths(rows)
            for batch in tokenizer.batches(rows):
                yield batch._replace(positions=positions[batch.positions])

    def over(self, inputs: Inputs) -> Stored:
        return Texts(unlabelled(len(inputs)), inputs, np.arange(len(inputs)), self.runner)

    def trial(self) -> Batch | None:
        if (tokenizer := self.runner.tokenizer) is None:
            return None
        ordered = self._longest_first(np.arange(len(self.data)))
        return tokenizer.trial(self._encoded(tokenizer, ordered[evenly(len(ordered), TRIED_TEXTS)]))

    def notes(self) -> list[str]:
        if (tokenizer := self.runner.tokenizer) is None:
            return []
        notes = []
        if cut := int((self._lengths == tokenizer.most).sum()):
            notes.append(
                f"The model reads at most {tokenizer.most} tokens, "
                f"and {cut:,} of the texts reach that."
            )
        if len(empty := self.data.row_numbers[self._lengths == 0]):
            notes.append(
                "A text with no tokens was given to the model as the token that starts a text: "
                f"row {listed(empty)}."
            )
        return notes

    def _longest_first(self, positions: Array) -> Array:
        letters = np.array([len("".join(text)) for text in self.inputs[self.places[positions]]])
        return positions[np.argsort(-letters, kind="stable")]

    def _encoded(self, tokenizer: Tokenizer, positions: Array) -> list[Tokens]:
        return tokenizer.encode(self.inputs[self.places[positions]].tolist())

    def _batch_rows(self) -> int:
        return FEWEST_ROWS

    def _batch(self, positions: Array) -> Batch:
        texts = self.inputs[self.places[positions]].tolist()
        return Batch(positions, self.runner.encode_text(texts))


@dataclass
class Loader(Feed):
    """Batches of (inputs, labels), or dictionaries that hold the labels under a key."""

    loader: Iterable[Any]
    columns: Columns
    scaling: Scaling
    count = None

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        self._labels: list[Array] = []
        self._seen = 0
        for inputs, labels in loaded(self.loader, self.columns.label):
            rows = rows_in(inputs)
            if labels is not None:
                self._labels.append(labels)
            yield Batch(self._seen + np.arange(rows), self.scaling(inputs))
            self._seen += rows

    def dataset(self) -> Dataset:
        data = labelled(
            np.concatenate(self._labels) if self._labels else None, self._seen, self.columns
        )
        if len(data) < self._seen:  # They have run by now, so they cannot be left out.
            raise PlanefoldError(f"Each of a loader's rows needs a label. {data.left_out[0]}")
        return data

    def sampled(self, most: int) -> Feed:
        chosen = Sample(most, None)
        held: list[Batch] = []

        def pruned() -> list[Batch]:
            kept = chosen.positions
            inside = [(b, np.flatnonzero(np.isin(b.positions, kept))) for b in held]
            return [
                Batch(b.positions[rows], take(b.inputs, rows)) for b, rows in inside if len(rows)
            ]

        for batch in self.batches():
            if (chosen.admit(batch.positions) >= 0).any():
                # A copy, since a loader may fill one buffer again and again.
                held.append(
                    batch._replace(inputs=take(batch.inputs, np.arange(len(batch.positions))))
                )
            if sum(len(batch.positions) for batch in held) > 2 * most:
                held = pruned()
        return Held(self.dataset().subset(chosen.positions), [b.inputs for b in pruned()])

    def preview(self, most: int) -> Feed:
        count, is_once = -(-most // FEWEST_ROWS), isinstance(self.loader, Iterator)
        with closing(_items(islice(self.loader, count) if is_once else self.loader)) as items:
            first = list(map(deepcopy, islice(items, count)))
        self.loader = chain(first, self.loader) if is_once else self.loader
        if not first:
            raise PlanefoldError("The data has no rows.")
        columns = replace(self.columns, held_out=None, name=None)
        return replace(self, loader=first, columns=columns).sampled(most)

    def share(self, rows: int, batches: int) -> float:
        try:
            return batches / len(self.loader)  # type: ignore[arg-type]
        except TypeError:
            return 0


@dataclass
class Held(Feed):
    """Batches kept in memory, whose rows are those of `data` in order."""

    data: Dataset
    inputs: list[Any]

    def __post_init__(self) -> None:
        self.count = len(self.data)

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        seen = 0
        for inputs in self.inputs:
            rows = np.arange(rows_in(inputs))
            yield Batch(seen + rows, inputs)
            seen += len(rows)

    def dataset(self) -> Dataset:
        return self.data

    def sampled(self, most: int) -> Feed:
        return self


def unlabelled(count: int) -> Dataset:
    return Dataset(np.zeros((count, 0)), np.zeros(count), (), label="")


def loaded(loader: Any, label: Any) -> Generator[tuple[Any, Array | None], None, None]:
    """Each batch's inputs and labels. A PyTorch Dataset, which gives single rows, is batched."""
    for item in _items(loader):
        inputs, labels = split_labels(item, label)
        labels = None if labels is None else np.array(to_numpy(labels))
        counts = {tuple(array.shape[:1]) for array in arrays((inputs, labels))}
        if not arrays(inputs) or len(counts) > 1 or () in counts:
            raise PlanefoldError(
                "Each of a loader's batches must hold arrays or tensors with the same rows first, "
                f"but one holds: {describe(item) or repr(item)[:80]}."
            )
        yield inputs, labels


def _items(loader: Any) -> Generator[Any, None, None]:
    torch = sys.modules.get("torch")
    if torch and isinstance(loader, torch.utils.data.Dataset):
        loader = torch.utils.data.DataLoader(loader, batch_size=32)
    try:
        # A DataLoader draws a seed, which would change the course of the user's training.
        with torch.random.fork_rng([]) if torch else nullcontext():
            yield from loader
    except Exception as error:  # The user's code may raise anything.
        raise PlanefoldError(f"The loader raised {type(error).__name__}: {error}") from error


def split_labels(item: Any, label: Any) -> tuple[Any, Any]:
    """(inputs, labels), from (inputs…, labels) or a dictionary. The labels may be None."""
    if isinstance(item, Mapping):
        if label is not None and label not in item:
            raise PlanefoldError(f"The inputs have no key {label!r}. They have: {listed(item)}.")
        key = next((key for key in (label, *LABEL_KEYS) if key in item), None)
        return {name: part for name, part in item.items() if name != key}, item.get(key)
    if isinstance(item, tuple | list) and len(item) > 1:
        return item[0] if len(item) == 2 else tuple(item[:-1]), item[-1]
    return item[0] if isinstance(item, tuple | list) else item, None


def rows_for(values: int) -> int:
    return int(np.clip(BATCH_VALUES // max(1, values), FEWEST_ROWS, MOST_ROWS))
