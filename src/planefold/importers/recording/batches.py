"""A batch of rows: an array or tensor, or a tuple or dictionary of them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.importers.frameworks import to_numpy


def mapped(function: Callable[[Any], Any], batch: Any) -> Any:
    """The same structure, with `function` applied to each array. Anything else stays."""
    if isinstance(batch, Mapping):
        return {name: mapped(function, part) for name, part in batch.items()}
    if isinstance(batch, tuple | list):
        return tuple(mapped(function, part) for part in batch)
    return function(batch) if hasattr(batch, "ndim") else batch


def named_arrays(batch: Any, name: str = "") -> list[tuple[str, Any]]:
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


def arrays(batch: Any) -> list[Any]:
    return [array for _, array in named_arrays(batch)]


def rows_in(batch: Any) -> int:
    return len(arrays(batch)[0])


def take(batch: Any, positions: Array) -> Any:
    """A copy of some rows, which a model is free to change in place."""
    return mapped(lambda array: array[positions], batch)


def is_real(array: Any) -> bool:
    return "float" in str(array.dtype)


def describe(batch: Any) -> str:
    """As in "float32 (3, 28, 28)"."""
    return ", ".join(
        f"{name} {str(array.dtype).removeprefix('torch.')} {tuple(array.shape)}".strip()
        for name, array in named_arrays(batch)
    )


def token_mask(inputs: Mapping[str, Any]) -> Array | None:
    """Mark the real tokens, (rows, tokens), from inputs that have the usual names."""
    named = {name.lower(): part for name, part in inputs.items() if hasattr(part, "shape")}
    tokens = next((part.shape[1] for part in named.values() if len(part.shape) > 1), 0)
    for name, part in named.items():
        if "mask" in name and len(part.shape) == 2:
            mask = to_numpy(part) != 0
            # Libraries differ on whether True means padding, and padding is never a whole row.
            if "pad" in name or not mask.any(axis=1).all():
                return ~mask
            return mask
        if name.endswith(("lengths", "lens", "length")) and len(part.shape) == 1:
            return np.arange(tokens) < to_numpy(part)[:, None]
    return None
