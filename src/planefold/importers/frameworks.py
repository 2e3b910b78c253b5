"""Handling other libraries' models and tensors, without importing those libraries."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from planefold.arrays import Array

# Each library, with an attribute that its models have. A Keras model may be a PyTorch module too.
MARKS = {
    "keras": "layers",
    "tf_keras": "layers",
    "torch": "modules",
    "onnx": "graph",
}
KERAS = ("keras", "tf_keras")


def packages_of(model: Any) -> set[str]:
    """The packages that an object's class and its bases come from."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def framework_of(model: Any) -> str:
    """The one of `MARKS` that a live model belongs to, or ""."""
    packages = packages_of(model)
    return next((n for n, mark in MARKS.items() if n in packages and hasattr(model, mark)), "")


def is_estimator(model: object) -> bool:
    """Whether this makes predictions as scikit-learn's models do."""
    return any(callable(getattr(model, method, None)) for method in ("predict_proba", "predict"))


def to_numpy(x: Any) -> Array:
    """An array from a tensor of any library, on any device. It may share the tensor's memory."""
    if hasattr(x, "detach"):
        x = x.detach().cpu()
        x = x.float() if "bfloat16" in str(x.dtype) else x
    return np.asarray(x)


def to_floats(x: Any) -> Array:
    """A float64 copy of a tensor, which stays as it is when its model trains on."""
    return np.array(x.detach().cpu().double().numpy() if hasattr(x, "detach") else x, float)


@contextmanager
def eval_mode(module: Any) -> Iterator[None]:
    """Put a PyTorch module in eval mode, and each of its parts back in its own afterwards."""
    modes = [(part, part.training) for part in module.modules()]
    try:
        module.eval()
        yield
    finally:
        # Through `train`, since a part may do more there than set its flag: an adapter takes its
        # weights back out of the layer's. Parents come first, and set their children too.
        for part, mode in modes:
            if part.training != mode:
                part.train(mode)


class DenseRows:
    """A sparse matrix as an array, which is made dense a few rows at a time."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix.tocsr()
        self.shape, self.dtype, self.ndim = matrix.shape, np.dtype(np.float32), 2

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array) -> Array:
        return self._matrix[rows].toarray().astype(self.dtype)
