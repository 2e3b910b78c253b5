"""Rows on their way into a model, batch by batch: arrays, text, images, or a loader's batches."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from math import prod
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.images import fitted, open_image
from planefold.data.thumbnails import thumbnail_size
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import sample
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import arrays, describe, is_real, rows_in, take
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.sample import Sample

# A batch holds about this many numbers, within a least and a most count of rows.
BATCH_VALUES, FEWEST_ROWS, MOST_ROWS = 200_000, 16, 256
BATCH_LETTERS, FEWEST_TEXTS, MOST_TEXTS = 3000, 8, 64
LABEL_KEYS = ("labels", "label", "y", "target", "targets")

Scaling = Callable[[Any], Any]


class Batch(NamedTuple):
    """`positions` are those of its rows in the data. `pictures` come only with image files."""

    positions: Array
    inputs: Any
    pictures: Array | None = None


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

    def share(self, rows: int, batches: int) -> float:
        """How much of all the work this many rows, in this many batches, are."""
        return rows / self.count if self.count else 0


@dataclass
class Stored(Feed):
    """Inputs that can be fetched in any order. `places` says where each row of `data` is."""

    data: Dataset
    inputs: Any
    places: Array
    runner: Runner

    def __post_init__(self) -> None:
        self.count = len(self.data)

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        positions = self._ordered(np.arange(len(self.data)) if wanted is None else wanted)
        while len(positions):
            size = self.runner.most_rows or self._batch_rows(positions[0])
            yield self._batch(positions[:size])
            positions = positions[size:]

    def dataset(self) -> Dataset:
        return self.data

    def sampled(self, most: int) -> Feed:
        rows = sample(len(self.data), most)
        return replace(self, data=self.data.subset(rows), places=self.places[rows])

    def _ordered(self, positions: Array) -> Array:
        return positions

    @abstractmethod
    def _batch_rows(self, first: int) -> int: ...

    @abstractmethod
    def _batch(self, positions: Array) -> Batch: ...


@dataclass
class Numbers(Stored):
    scaling: Scaling

    def _batch_rows(self, first: int) -> int:
        main = arrays(self.inputs)[0]
        # A token becomes hundreds of numbers.
        return _rows_for(prod(main.shape[1:]) * (1 if is_real(main) or main.ndim > 2 else 128))

    def _batch(self, positions: Array) -> Batch:
        return Batch(positions, self.scaling(take(self.inputs, self.places[positions])))


class Texts(Stored):
    def _ordered(self, positions: Array) -> Array:
        # Texts of like length need little padding. The longest come first, to fail early.
        lengths = np.array([len(text) for text in self.inputs[self.places[positions]]])
        return positions[np.argsort(-lengths, kind="stable")]

    def _batch_rows(self, first: int) -> int:
        letters = len(self.inputs[self.places[first]])
        return int(np.clip(BATCH_LETTERS // (letters + 10), FEWEST_TEXTS, MOST_TEXTS))

    def _batch(self, positions: Array) -> Batch:
        return Batch(
            positions, self.runner.encode_text(self.inputs[self.places[positions]].tolist())
        )


@dataclass
class Images(Stored):
    means: Array
    scales: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        first = open_image(self.inputs[0])
        self._thumbnail = thumbnail_size(first.size)
        encoded = self.runner.encode_images([first], self.means, self.scales)
        self._values = max(prod(arrays(encoded)[0].shape), 3 * prod(first.size))

    def _batch_rows(self, first: int) -> int:
        return _rows_for(self._values)

    def _batch(self, positions: Array) -> Batch:
        images = [open_image(self.inputs[place]) for place in self.places[positions]]
        inputs = self.runner.encode_images(images, self.means, self.scales)
        return Batch(positions, inputs, fitted(images, self._thumbnail))


@dataclass
class Loader(Feed):
    """Batches of (inputs, labels), or dictionaries that hold the labels under the key `label`."""

    loader: Iterable[Any]
    label: Any
    as_dataset: Callable[[Any, int], Dataset]
    scaling: Scaling
    count = None

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        self._labels: list[Array] = []
        self._seen = 0
        for inputs, labels in loaded(self.loader, self.label):
            rows = rows_in(inputs)
            if labels is not None:
                self._labels.append(labels)
            # A copy, since the model may change its input, and a list's batches would keep that.
            inputs = take(inputs, np.arange(rows))
            yield Batch(self._seen + np.arange(rows), self.scaling(inputs))
            self._seen += rows

    def dataset(self) -> Dataset:
        data = self.as_dataset(np.concatenate(self._labels) if self._labels else None, self._seen)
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
                held.append(batch)
            if sum(len(batch.positions) for batch in held) > 2 * most:
                held = pruned()
        return Held(self.dataset().subset(chosen.positions), [b.inputs for b in pruned()])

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
            yield Batch(seen + rows, take(inputs, rows))
            seen += len(rows)

    def dataset(self) -> Dataset:
        return self.data

    def sampled(self, most: int) -> Feed:
        return self


def loaded(loader: Any, label: Any) -> Iterator[tuple[Any, Array | None]]:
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


def _items(loader: Any) -> Iterator[Any]:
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


def _rows_for(values: int) -> int:
    return int(np.clip(BATCH_VALUES // max(1, values), FEWEST_ROWS, MOST_ROWS))
