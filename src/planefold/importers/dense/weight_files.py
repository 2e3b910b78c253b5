"""Files that hold a state dict: PyTorch's own, and safetensors."""

import pickle
import pickletools
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.model_files import (
    MOST_BYTES,
    MOST_HEADER_BYTES,
    library,
    open_archive,
    read_member,
)

# Narrower than what `weights_only` allows, which includes calls that allocate any size asked for.
PLAIN_VALUES = re.compile(
    r"collections (OrderedDict|Counter)|torch (Size|device|b?float\d+|\w+Storage)"
    r"|torch\._utils _rebuild_(tensor|tensor_v2|parameter)|(builtins|__builtin__) set"
)
SAFETENSORS_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8"}
# Until 1.6, a file was a series of pickles that began with this number.
OLD_FORMAT = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
SAFE_TORCH = "2.6"
SAVE_AGAIN = "Load it in Python and pass the model, or torch.save its state_dict()."


def load_torch(path: Path) -> Mapping[Any, Any]:
    """The mapping in a file that `torch.save` wrote, once it is known to hold plain values."""
    with path.open("rb") as file:
        if file.read(len(OLD_FORMAT)) == OLD_FORMAT:
            # Its version, the system's sizes, the value, and the order of the tensors' bytes.
            for _ in range(4):
                _check_plain(file, path, most=path.stat().st_size)
        elif zipfile.is_zipfile(path):
            _check_archive(path)
        else:
            raise PlanefoldError(f"{path.name} is damaged, or a pickle. {SAVE_AGAIN}")
    torch = library("torch", "Reading a PyTorch file")
    if torch.__version__ < SAFE_TORCH:
        raise PlanefoldError(
            f"In PyTorch {torch.__version__} a file can run code even with weights_only=True. "
            f"Upgrade it: pip install 'torch>={SAFE_TORCH}'"
        )
    with warnings.catch_warnings(action="ignore"):
        state = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(state, Mapping):
        raise PlanefoldError(f"{path.name} holds a {type(state).__name__}, not a state dict.")
    return state


def _check_archive(path: Path) -> None:
    with open_archive(path) as archive:
        names = archive.namelist()
        if any(name.endswith("/constants.pkl") for name in names):
            raise PlanefoldError(f"{path.name} is TorchScript, which is code. {SAVE_AGAIN}")
        for name in (name for name in names if name.lower().endswith("data.pkl")):
            _check_plain(read_member(archive, name, MOST_HEADER_BYTES), path, most=MOST_BYTES)


def _check_plain(pickled: bytes | BinaryIO, path: Path, most: int) -> None:
    """Read one pickle without running it. No stored tensor may claim over `most` values."""
    claimed = 0
    for operation, argument, position in pickletools.genops(pickled):
        limits.check(position or 0, MOST_HEADER_BYTES, "bytes in the model's header")
        if operation.name == "GLOBAL" and not PLAIN_VALUES.fullmatch(str(argument)):
            raise PlanefoldError(
                f"{path.name} holds a pickled {str(argument).replace(' ', '.')[:80]}, and opening "
                f"that could run code. {SAVE_AGAIN}"
            )
        # A stored tensor is a tuple, opened by MARK and used by BINPERSID, that holds its size.
        if operation.name == "MARK":
            claimed = 0
        elif operation.name.startswith(("BININT", "LONG1")):
            claimed = max(claimed, cast(int, argument))
        elif operation.name == "BINPERSID" and claimed > most:
            raise ValueError("a tensor that is larger than the file")


def load_safetensors(path: Path) -> dict[str, Array]:
    safetensors = library("safetensors", "Reading a safetensors file")
    with safetensors.safe_open(path, "numpy") as file:
        shapes = [file.get_slice(key).get_shape() for key in file.keys()]  # noqa: SIM118
    count = sum(np.prod(shape, dtype=float) for shape in shapes if len(shape) == 2)
    limits.check(count, limits.WEIGHTS, "weights")
    state = {}
    # Raw bytes, because NumPy has no bfloat16: it is the upper half of a float32.
    for key, tensor in sorted(safetensors.deserialize(path.read_bytes())):
        if tensor["dtype"] not in SAFETENSORS_TYPES:
            raise PlanefoldError(f"{key} is stored as {tensor['dtype']}. Save it as float32.")
        values = np.frombuffer(tensor["data"], SAFETENSORS_TYPES[tensor["dtype"]])
        if tensor["dtype"] == "BF16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        state[key] = values.reshape(tensor["shape"])
    return state
