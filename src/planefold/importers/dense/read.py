"""Choosing the importer for a live object or a file."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from planefold.errors import PlanefoldError, listed
from planefold.files import check_input
from planefold.importers.dense.from_keras import read_keras
from planefold.importers.dense.from_sklearn import read_estimator
from planefold.importers.dense.from_weights import read_weights
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.keras_files import read_keras_file
from planefold.importers.dense.weight_files import load_safetensors, load_torch
from planefold.importers.errors import NotDense, check_size
from planefold.importers.formats import FORMATS, PICKLE_SUFFIXES
from planefold.importers.frameworks import KERAS, framework_of, packages_of
from planefold.importers.labels import is_numbered
from planefold.importers.model_files import MOST_BYTES, library, reading
from planefold.importers.options import ModelOptions
from planefold.importers.outputs import Task
from planefold.network import Network
from planefold.run.run import Run, load


@np.errstate(all="ignore")  # A weight that is not finite is refused in words.
def read_model(
    model: object, options: ModelOptions | None = None, *, verify: bool = True
) -> Imported:
    """A model's layers, checked against its own outputs unless `verify` is off."""
    options = options or ModelOptions()
    if isinstance(model, str | os.PathLike):
        return _read_file(Path(model), options)
    if isinstance(model, Mapping):
        with reading("the mapping", "a state dict"):
            return read_weights(model, "state dict", options)
    imported = _read_object(model, ",".join(options.network) or None)
    _refuse_activation(options, imported.source)
    return imported.verified() if verify else imported


def _read_object(model: Any, network: str | None) -> Imported:
    framework = framework_of(model)
    if framework == "onnx":
        from planefold.importers.dense.from_onnx import read_onnx

        with reading("the model", "ONNX"):
            return read_onnx(model, "ONNX model", network)
    if network is not None:
        raise PlanefoldError(
            "network= (--network) chooses within a state dict or a model file. "
            "In Python, pass the part itself."
        )
    if isinstance(model, Network | Run):
        return _of_run(model if isinstance(model, Run) else Run(model))
    if framework in KERAS:
        return read_keras(model)
    if "torch" in packages_of(model) and hasattr(model, "range_constraints"):
        raise NotDense("a graph from torch.export")
    if framework == "torch":
        from planefold.importers.dense.from_torch import read_module

        return read_module(model)
    if "sklearn" in packages_of(model):
        return read_estimator(model)
    raise NotDense(
        type(model).__name__,
        f"Cannot read a model from a {type(model).__name__}. Give a fitted scikit-learn, PyTorch "
        "or Keras model, a state dict, a Network, a model file's path, or anything with predict.",
    )


def _read_file(path: Path, options: ModelOptions) -> Imported:
    suffix, network = path.suffix.lower(), ",".join(options.network) or None
    if suffix in PICKLE_SUFFIXES:
        raise PlanefoldError(
            f"{path.name} is a pickle, and opening one runs any code in it. If you trust it, load "
            "it in Python and pass the object to planefold.from_model."
        )
    if suffix == ".npz":
        return replace(read_model(load(path), options), source="saved run", fitted=True)
    if not (kind := FORMATS.get(suffix)):
        raise PlanefoldError(f"Cannot read {path.name}: a model file ends in {listed(FORMATS)}.")
    path, source = check_input(path, "a model"), f"{kind} file"
    check_size(path.stat().st_size, MOST_BYTES, "bytes in the model file")
    with reading(path.name, kind):
        if kind in ("PyTorch", "safetensors"):
            state = load_torch(path) if kind == "PyTorch" else load_safetensors(path)
            return read_weights(state, source, options)
        _refuse_activation(options, source)
        if kind == "Keras":
            return read_keras_file(path, network)
        library("onnx", "Reading an ONNX file")
        from planefold.importers.dense.from_onnx import read_onnx

        return read_onnx(path, source, network).verified()


def _of_run(run: Run) -> Imported:
    # A Network that is given no classes numbers its outputs, whatever they are.
    fitted = not is_numbered(run.network.classes or (0,))
    task: Task | None = "embedding" if run.embeds else None
    return Imported("network", **vars(run.network), task=task, fitted=fitted)


def _refuse_activation(options: ModelOptions, source: str) -> None:
    if options.activation:
        raise PlanefoldError(
            f"The {source} has its own activations. Leave out activation= (--activation), which "
            "is for state dicts and safetensors files."
        )
