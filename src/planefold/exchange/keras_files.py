"""Keras's `.keras` and `.h5` files, read without Keras."""

import io
import json
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.exchange.from_keras import Address, read_description
from planefold.exchange.imported import Imported
from planefold.exchange.model_files import MOST_HEADER_BYTES, library, open_archive, read_member


def read_keras_file(path: Path) -> Imported:
    h5py = library("h5py", "Reading a Keras file")
    if h5py.is_hdf5(path):  # Older versions of Keras wrote HDF5 under either suffix.
        with h5py.File(path, "r") as file:
            if "model_config" not in file.attrs:
                raise PlanefoldError(
                    f"{path.name} holds no model, or only its weights. "
                    "Save the whole model with model.save('model.keras')."
                )
            description = json.loads(file.attrs["model_config"])
            return read_description(description, _Store(file).by_name, "Keras file")
    with open_archive(path) as archive:
        description = json.loads(read_member(archive, "config.json", MOST_HEADER_BYTES))
        stored = io.BytesIO(read_member(archive, "model.weights.h5"))
    with h5py.File(stored, "r") as file:
        return read_description(description, _Store(file).by_position, "Keras file")


class _Store:
    """The arrays of an HDF5 file, each sized up before it is read."""

    def __init__(self, file: Any) -> None:
        self._file, self._values_read = file, 0

    def by_position(self, addresses: Sequence[Address]) -> list[Array]:
        """The layout of `.keras`. Keras 2 used another word, and the system's own slash."""
        for word in ("layers", "_layer_checkpoint_dependencies"):
            for slash in "/\\":
                key = slash.join(f"{word}{slash}{address.position}" for address in addresses)
                if (group := self._find(f"{key}/vars")) is not None:
                    return [self._read(group, str(number)) for number in range(len(group))]
        raise KeyError(f"no weights for {addresses[-1].name}")

    def by_name(self, addresses: Sequence[Address]) -> list[Array]:
        """The layout of `.h5`, where a nested model's layers share one group."""
        group = self._find(f"model_weights/{addresses[0].name}")
        names = [n.decode() if isinstance(n, bytes) else n for n in group.attrs["weight_names"]]
        if len(addresses) > 1:
            names = [name for name in names if name.split("/")[-2:-1] == [addresses[-1].name]]
        return [self._read(group, name) for name in names]

    def _find(self, key: str, node: Any = None) -> Any:
        """Step by step, since a link may lead to any other file."""
        import h5py

        node = self._file if node is None else node
        for part in key.split("/"):
            link = node.get(part, getlink=True)
            if link is None:
                return None
            if not isinstance(link, h5py.HardLink):
                raise PlanefoldError("The Keras file links to data elsewhere, which is not read.")
            node = node[part]
        return node

    def _read(self, group: Any, name: str) -> Array:
        stored = self._find(name, group)
        if stored.external or stored.is_virtual:
            raise PlanefoldError("The Keras file links to data elsewhere, which is not read.")
        if stored.dtype.kind not in "fiu":
            raise PlanefoldError(f"The Keras file holds {stored.dtype}. Save it as float32.")
        size = max(prod(stored.shape), prod(stored.chunks or ()))
        self._values_read += size
        limits.check(size, limits.WEIGHTS, "weights")
        limits.check(self._values_read, 2 * limits.WEIGHTS, "weights and statistics")
        return np.asarray(stored[()], float)
