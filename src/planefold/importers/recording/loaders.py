"""Making sure that a loader's rows come in the order that options for each row assume."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, nullcontext
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import arrays


def unshuffled(loader: Any) -> Any:
    """A PyTorch DataLoader that shuffles its whole data set, as one that keeps its order."""
    data = getattr(sys.modules.get("torch"), "utils", None) and sys.modules["torch"].utils.data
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
    # Some samplers shuffle alike in every pass.
    shuffles = getattr(sampler, "shuffle", False) is True
    first, second = _first_batch(loader, seed=1), _first_batch(loader, seed=2)
    if shuffles or not all(map(np.array_equal, first, second)):
        raise PlanefoldError(
            f"The loader gives its rows in a random order, so {option}= would land on the wrong "
            "rows. Give one that does not shuffle, or its data set."
        )


def _first_batch(loader: Iterable[Any], seed: int) -> list[Array]:
    torch = sys.modules.get("torch")
    with torch.random.fork_rng([]) if torch else nullcontext():
        if torch:
            torch.default_generator.manual_seed(seed)
        with closing(item for item in loader) as batches:
            return [np.array(to_numpy(array)) for array in arrays(next(batches, ()))]
