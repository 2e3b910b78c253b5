"""Keras's `.keras` and `.h5` files, read without Keras."""

import json
import re
from collections.abc import Sequence
from itertools import count, takewhile
from pathlib import Path

from planefold.arrays import Array
from planefold.cells.spelling import natural
from planefold.errors import PlanefoldError
from planefold.importers.dense.from_keras import read_description
from planefold.importers.dense.hdf5 import Contents, read_hdf5
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.keras_wiring import Address, CustomCode, Description
from planefold.importers.model_files import MOST_HEADER_BYTES, library, open_archive, read_member

MODEL_CONFIG = "@model_config"  # Where the older format, `.h5`, keeps its description.


def open_keras_file(path: Path) -> tuple[Description, Contents]:
    """The description of a file's model, and what else it holds."""
    h5py = library("h5py", "Reading a Keras file")
    if not h5py.is_hdf5(path):  # Older versions of Keras wrote HDF5 under either suffix.
        with open_archive(path) as archive:
            text = read_member(archive, "config.json", MOST_HEADER_BYTES)
            return json.loads(text), read_hdf5(read_member(archive, "model.weights.h5"))
    contents = read_hdf5(path.read_bytes())
    if MODEL_CONFIG not in contents.attributes:
        raise PlanefoldError(
            f"{path.name} holds no model, or only its weights. "
            "Save the whole model with model.save('model.keras')."
        )
    return json.loads(contents.attributes[MODEL_CONFIG]), contents


def read_keras_file(path: Path, network: str | None = None) -> Imported:
    description, contents = open_keras_file(path)
    find = _by_name if MODEL_CONFIG in contents.attributes else _by_position

    def weights(addresses: Sequence[Address]) -> list[Array]:
        if contents.refusal:  # Only now, so that a large network is refused for its kind.
            raise PlanefoldError(contents.refusal)
        return find(contents, addresses)

    try:
        return read_description(description, weights, "Keras file", network=network)
    except CustomCode as error:
        raise PlanefoldError(
            f"{path.name} uses {error.what}, whose code is not in the file. "
            "Load it in Python and pass the model."
        ) from error


def _by_position(contents: Contents, addresses: Sequence[Address]) -> list[Array]:
    """The layout of `.keras`. Keras 2 used another word, and the system's own slash."""
    arrays = {
        key.replace("\\", "/").replace("_layer_checkpoint_dependencies", "layers"): values
        for key, values in contents.arrays.items()
    }
    folder = ""
    for _, kind, number in addresses:
        # Layers of one kind are numbered in order, but in steps of two by Keras 2.13.
        pattern = re.compile(rf"{re.escape(folder)}layers/{re.escape(kind)}(_\d+)?/")
        groups = sorted({found[0] for key in arrays if (found := pattern.match(key))}, key=natural)
        folder = groups[number]
    keys = (f"{folder}vars/{number}" for number in count())
    return [arrays[key] for key in takewhile(arrays.__contains__, keys)]


def _by_name(contents: Contents, addresses: Sequence[Address]) -> list[Array]:
    """The layout of `.h5`, where a nested model's layers share one group."""
    folder = f"model_weights/{addresses[0].name}"
    names = contents.attributes[f"{folder}@weight_names"]
    if len(addresses) > 1:
        names = [name for name in names if name.split("/")[-2:-1] == [addresses[-1].name]]
    # This format does not say where a class came from, but a user's Dense names its own weights.
    if addresses[-1].kind == "dense" and names and "kernel" not in names[0].rpartition("/")[2]:
        raise CustomCode("the custom layer Dense")
    return [contents.arrays[f"{folder}/{name}"] for name in names]
