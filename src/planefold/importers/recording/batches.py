"""A batch of rows: an array or tensor, or a tuple or dictionary of them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy

# A NumPy array or a PyTorch tensor. Neither library is imported for the other's sake.
Tensor = Any
# What a model is called with: a tensor, or a tuple or dictionary of them, each with the rows first.
Inputs = Any


class TokenPoints(NamedTuple):
    """Tokens as rows of their own: each one's row, and its place among that row's real tokens."""

    rows: Array
    tokens: Array

    def subset(self, kept: Array) -> "TokenPoints":
        return TokenPoints(self.rows[kept], self.tokens[kept])

    def within(self, x: Tensor, rows: Array, real: Array | None) -> tuple[Array, Tensor]:
        """The points of these ascending rows, and their values in `x`, (rows, steps, …)."""
        held = np.flatnonzero(np.isin(self.rows, rows))
        owners, places = np.searchsorted(rows, self.rows[held]), self.tokens[held]
        if real is not None:
            places = np.argsort(~real, axis=1, kind="stable")[owners, places]
        return held, x[owners, places]


class Batch(NamedTuple):
    """`positions` are those of its rows in the data. `pictures` come only with image files.

    `real`, (rows, tokens), marks what is not padding, where the rows were padded here. If it has
    `points`, those are the rows of the data.
    """

    positions: Array
    inputs: Inputs
    pictures: Array | None = None
    real: Array | None = None
    points: TokenPoints | None = None


def mapped(function: Callable[[Tensor], Tensor], batch: Inputs) -> Inputs:
    """The same structure, with `function` applied to each array. Anything else stays."""
    if isinstance(batch, Mapping):
        return {name: mapped(function, part) for name, part in batch.items()}
    if isinstance(batch, tuple | list):
        return tuple(mapped(function, part) for part in batch)
    return function(batch) if hasattr(batch, "ndim") else batch


def named_arrays(batch: object, name: str = "") -> list[tuple[str, Tensor]]:
    """Each array, with its key in a dictionary or its field in a named tuple or a dataclass."""
    if hasattr(batch, "ndim"):  # A nested tensor has no shape.
        return [(name, batch)]
    if hasattr(batch, "_asdict"):
        batch = batch._asdict()
    elif hasattr(batch, "__dataclass_fields__") and not isinstance(batch, Mapping):
        batch = {field: getattr(batch, field) for field in batch.__dataclass_fields__}
    if isinstance(batch, Mapping):
        return [pair for key, part in batch.items() for pair in named_arrays(part, str(key))]
    if isinstance(batch, tuple | list):
        return [pair for part in batch for pair in named_arrays(part, name)]
    return []


def arrays(batch: object) -> list[Tensor]:
    return [array for _, array in named_arrays(batch)]


def rows_in(batch: Inputs) -> int:
    return len(arrays(batch)[0])


def take(batch: Inputs, positions: Array) -> Inputs:
    """A copy of some rows, which a model is free to change in place."""
    return mapped(lambda array: array[positions], batch)


def in_order(parts: Sequence[tuple[Array, Array]]) -> Array:
    """Pairs of positions and values, as all the values in the order of their positions."""
    positions, values = map(np.concatenate, zip(*parts, strict=True))
    return values[np.argsort(positions)]


def replaced(batch: Inputs, changed: Tensor, rows: Array, places: Array) -> Inputs:
    """A copy of some rows, with other values at `places` of the input `changed`.

    The new values occur in the batch already, so they are valid tokens or pixels.
    """
    values = to_numpy(changed)
    low, high = np.nanmin(values), np.nanmax(values)
    new = np.where(places, np.where(values[rows] == high, low, high), values[rows])
    return mapped(lambda x: new if x is changed else x[rows], batch)


def is_real(array: Tensor) -> bool:
    return "float" in str(array.dtype)


def describe(batch: Inputs) -> str:
    """As in "float32 (3, 28, 28)"."""
    return ", ".join(
        f"{name} {str(array.dtype).removeprefix('torch.')} {tuple(array.shape)}".strip()
        for name, array in named_arrays(batch)
    )
