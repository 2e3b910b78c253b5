"""What the command line may hand over: the suffixes of model files, and lists as text."""

from collections.abc import Iterable
from typing import Any

FORMATS = {
    ".onnx": "ONNX",
    ".keras": "Keras",
    ".h5": "Keras",
    ".hdf5": "Keras",
    ".safetensors": "safetensors",
    ".pt": "PyTorch",
    ".pth": "PyTorch",
    ".ckpt": "PyTorch",
    ".bin": "PyTorch",
}
PICKLE_SUFFIXES = (".pkl", ".pickle", ".joblib", ".sav", ".dill")


def items(value: Any) -> list[Any]:
    """An option as a list. It may also be None, one value, or text such as "a, b"."""
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    value = value.tolist() if hasattr(value, "tolist") else value
    return [] if value is None else list(value) if isinstance(value, Iterable) else [value]
