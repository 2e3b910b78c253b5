"""A DataLoader, or any iterable of batches, as a model's data."""

import sys
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext
from copy import copy
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import prod
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.options import Columns
from planefold.errors import PlanefoldError, listed
from planefold.importers.errors import in_words
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import (
    Batch,
    Inputs,
    Tensor,
    arrays,
    describe,
    mapped,
    rows_in,
    take,
)
from planefold.importers.recording.feeds import FEWEST_BATCH_ROWS, Feed, Prepare
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.sample import Sample

LABEL_KEYS = ("labels", "label", "y", "target", "targets")


@dataclass
class Loader(Feed):
    """Batches of (inputs, labels), or dictionaries that hold the labels under a key."""

    loader: Iterable[Any]
    columns: Columns
    scaling: Prepare
    count = None

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        labels, seen = [], 0
        for inputs, y in loaded(self.loader, self.columns.label):
            labels += [] if y is None else [y]
            yield Batch(seen + np.arange(rows_in(inputs)), self.scaling(inputs))
            seen += rows_in(inputs)
        self.data = labelled(np.concatenate(labels) if labels else None, seen, self.columns)
        if len(self.data) < seen:  # They have run by now, so they cannot be left out.
            raise PlanefoldError(f"Each of a loader's rows needs a label. {self.data.left_out[0]}")

    def sampled(self, most: int) -> Feed:
        chosen, held = Sample(most, None), list[Batch]()

        def kept(batches: list[Batch]) -> list[Batch]:
            """A copy of the rows now in the sample, as a loader may fill one buffer again."""
            inside = [(b, np.flatnonzero(chosen.holds(b.positions))) for b in batches]
            return [Batch(b.positions[at], take(b.inputs, at)) for b, at in inside if len(at)]

        for batch in self.batches():
            chosen.admit(batch.positions)
            held += kept([batch])
            if sum(len(each.positions) for each in held) > 2 * most:
                held = kept(held)
        return _Held(self.data.subset(chosen.positions), [each.inputs for each in kept(held)])

    def preview(self, most: int) -> Feed:
        first, self.loader = peeked(self.loader, -(-most // FEWEST_BATCH_ROWS))
        columns = replace(self.columns, held_out=None, name=None)
        return Loader(first, columns, self.scaling).sampled(most)

    def share(self, rows: int, batches: int) -> float:
        try:
            return batches / len(self.loader)  # type: ignore[arg-type]
        except TypeError:
            return 0


@dataclass
class _Held(Feed):
    """Batches kept in memory, whose rows are those of `data` in order."""

    data: Dataset
    inputs: list[Inputs]

    def batches(self, wanted: Array | None = None) -> Generator[Batch, None, None]:
        ends = np.cumsum([rows_in(inputs) for inputs in self.inputs])
        yield from map(Batch, np.split(np.arange(len(self.data)), ends), self.inputs)

    def sampled(self, most: int) -> Feed:
        return self


def loaded(loader: Any, label: Any) -> Generator[tuple[Inputs, Array | None], None, None]:
    """Each batch's inputs and labels."""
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


def in_memory(loader: Any, label: Any) -> tuple[list[Inputs], list[Array]]:
    """A copy of each batch's inputs, and its labels if it has any."""
    held, labels, cells = [], [], 0
    for inputs, y in loaded(loader, label):
        held.append(take(inputs, np.arange(rows_in(inputs))))
        labels += [] if y is None else [y]
        cells += sum(prod(x.shape) for x in arrays(inputs))
        limits.check(cells, limits.CELLS, "values in the loader")
    if not held:
        raise PlanefoldError("The data has no rows.")
    return held, labels


def peeked(loader: Any, count: int) -> tuple[list[Any], Any]:
    """A copy of the first batches, and a loader that still gives them all."""
    is_once = isinstance(loader, Iterator)
    with closing(_items(islice(loader, count) if is_once else loader)) as items:
        first = [mapped(_copied, item) for item in islice(items, count)]
    return first, chain(first, loader) if is_once else loader


def _copied(x: Tensor) -> Tensor:
    """A copy of just these values. A deep copy of a slice would take the whole tensor."""
    return x.clone() if hasattr(x, "clone") else copy(x)


def _items(loader: Any) -> Generator[Any, None, None]:
    """A loader's batches. A PyTorch Dataset, which gives single rows, is batched."""
    torch = sys.modules.get("torch")
    if torch and isinstance(loader, torch.utils.data.Dataset):
        loader = torch.utils.data.DataLoader(loader, batch_size=32)
    with _seed_kept(), in_words(lambda error: f"The loader raised {type(error).__name__}: {error}"):
        yield from loader


def _seed_kept() -> AbstractContextManager[None]:
    """Restores PyTorch's random state. A DataLoader draws a seed, which would alter training."""
    return sys.modules["torch"].random.fork_rng([]) if "torch" in sys.modules else nullcontext()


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


def unshuffled(loader: Any) -> Any:
    """A PyTorch DataLoader that shuffles its whole data set, as one that keeps its order."""
    data = sys.modules.get("torch.utils.data")
    if not data or type(loader) is not data.DataLoader or loader.batch_size is None:
        return loader
    sampler = loader.sampler
    if type(sampler) is not data.RandomSampler or len(sampler) != len(loader.dataset):
        return loader
    kept = ("batch_size", "num_workers", "collate_fn", "worker_init_fn", "multiprocessing_context")
    return data.DataLoader(loader.dataset, **{name: getattr(loader, name) for name in kept})


def check_order(loader: Iterable[Any], option: str) -> None:
    """Refuse a loader whose first rows change between passes, if it can be read twice."""
    torch = sys.modules.get("torch")
    if isinstance(loader, Iterator) or (torch and hasattr(loader, "__getitem__")):
        return
    sampler = getattr(loader, "sampler", None)
    if torch and isinstance(sampler, torch.utils.data.SequentialSampler):
        return  # Its rows may differ by augmentation, but not in their order.

    def first_batch(seed: int) -> Iterable[Array]:
        with _seed_kept():
            if torch:
                torch.default_generator.manual_seed(seed)
            return map(to_numpy, arrays(peeked(loader, 1)[0]))

    shuffles = getattr(sampler, "shuffle", False) is True  # Some shuffle alike in every pass.
    if shuffles or not all(map(np.array_equal, first_batch(1), first_batch(2))):
        raise PlanefoldError(
            f"The loader gives its rows in a random order, so {option}= would land on the wrong "
            "rows. Give one that does not shuffle, or its data set."
        )
