"""Choosing the importer for a live object or a file."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planefold import limits
from planefold.errors import PlanefoldError, listed
from planefold.files import check_input
from planefold.importers.dense.from_keras import keras_package, read_keras
from planefold.importers.dense.from_sklearn import read_estimator
from planefold.importers.dense.from_weights import read_weights
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.keras_files import read_keras_file
from planefold.importers.dense.weight_files import load_safetensors, load_torch
from planefold.importers.formats import FORMATS, PICKLE_SUFFIXES
from planefold.importers.model_files import MOST_BYTES, library, reading
from planefold.network import Network
from planefold.options import items
from planefold.run.run import Run


def read_model(model: Any, activation: Any = None, verify: bool = True) -> Imported:
    """`activation` is for weights that come with none. Unless told, the result is checked."""
    activation = [re.sub("[- ](?=[a-z])", "_", str(name).lower()) for name in items(activation)]
    with np.errstate(all="ignore"):  # A weight that is not finite is refused in words.
        if isinstance(model, str | os.PathLike):
            return _read_file(Path(model), activation)
        if isinstance(model, Mapping):
            with reading("the mapping", "a state dict"):
                return read_weights(model, activation, "state dict")
        imported = _read_object(model)
        _refuse_activation(activation, imported.source)
        if verify:
            imported.verify()
        return imported


def _read_object(model: Any) -> Imported:
    packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    if isinstance(model, Network | Run):
        return Imported.of(model.network if isinstance(model, Run) else model, "network")
    if keras_package(model) and hasattr(model, "layers"):  # It may also be a PyTorch module.
        return read_keras(model)
    if "torch" in packages and hasattr(model, "modules"):
        from planefold.importers.dense.from_torch import read_module

        return read_module(model)
    if "sklearn" in packages:
        return read_estimator(model)
    if "onnx" in packages and hasattr(model, "graph"):
        from planefold.importers.dense.from_onnx import read_onnx

        with reading("the model", "ONNX"):
            return read_onnx(model, "ONNX model")
    raise PlanefoldError(
        f"Cannot read a model from a {type(model).__name__}. Give a fitted scikit-learn, PyTorch "
        "or Keras model, a state dict, a Network, or the path of a model file."
    )


def _read_file(path: Path, activation: Sequence[str]) -> Imported:
    suffix = path.suffix.lower()
    if suffix in PICKLE_SUFFIXES:
        raise PlanefoldError(
            f"{path.name} is a pickle, and opening one runs any code in it. If you trust it, load "
            "it in Python and pass the object to planefold.from_model."
        )
    if suffix == ".npz":
        from planefold.run.run import load

        _refuse_activation(activation, "saved run")
        return Imported.of(load(path).network, "saved run")
    if suffix not in FORMATS:
        raise PlanefoldError(f"Cannot read {path.name}: a model file ends in {listed(FORMATS)}.")
    source = f"{FORMATS[suffix]} file"
    path = check_input(path, "a model")
    limits.check(path.stat().st_size, MOST_BYTES, "bytes in the model file")
    with reading(path.name, FORMATS[suffix]):
        match FORMATS[suffix]:
            case "PyTorch":
                return read_weights(load_torch(path), activation, source)
            case "safetensors":
                return read_weights(load_safetensors(path), activation, source)
            case "Keras":
                imported = read_keras_file(path)
            case _:
                library("onnx", "Reading an ONNX file")
                from planefold.importers.dense.from_onnx import read_onnx
                from planefold.importers.dense.onnx_file import load_onnx

                imported = read_onnx(load_onnx(path), source)
        _refuse_activation(activation, source)
        imported.verify()
        return imported


def _refuse_activation(activation: Sequence[str], source: str) -> None:
    if activation:
        raise PlanefoldError(
            f"The {source} has its own activations. Leave out activation= (--activation), which "
            "is for state dicts and safetensors files."
        )
