"""Choosing the runner for any model that can be run."""

import os
from pathlib import Path
from typing import Any

from planefold.data.images import is_folder
from planefold.files import check_input, expanded
from planefold.importers.formats import FORMATS
from planefold.importers.frameworks import KERAS, framework_of, packages_of
from planefold.importers.model_files import library, reading
from planefold.importers.recording import hub
from planefold.importers.recording.keras_file import load_keras
from planefold.importers.recording.keras_runner import KerasRunner
from planefold.importers.recording.runner import Runner


def is_hugging_face(model: Any) -> bool:
    """Whether this is `hf:NAME`, a folder, or a model or pipeline of Hugging Face's libraries."""
    named = isinstance(model, str) and model.startswith(hub.HUB_PREFIX)
    is_saved = is_folder(model) and Path(model).suffix.lower() not in FORMATS
    return named or is_saved or bool(packages_of(model) & {"transformers", "sentence_transformers"})


def open_runner(model: Any) -> Runner | None:
    """A model's runner, or None for what cannot be run, such as a state dict."""
    if is_hugging_face(model):
        hub.library()
        from planefold.importers.recording import hugging_face

        return hugging_face.open_runner(model)
    if isinstance(model, str | os.PathLike):
        return _from_file(expanded(model))
    framework = framework_of(model)
    if framework in KERAS:
        return KerasRunner(model)
    if framework == "onnx":
        from planefold.importers.recording.onnx_runner import OnnxRunner

        return OnnxRunner(model, "ONNX model")
    if "torch" in packages_of(model):
        from planefold.importers.recording.exported import ExportedRunner, exported_graph
        from planefold.importers.recording.torch_runner import TorchRunner

        if graph := exported_graph(model):
            return ExportedRunner(graph)
        return TorchRunner(model) if framework else None
    return None


def _from_file(path: Path) -> Runner | None:
    kind = FORMATS.get(path.suffix.lower())
    if kind == "Keras":
        return KerasRunner(load_keras(check_input(path, "a model")), "Keras file")
    if kind != "ONNX":
        return None
    library("onnx", "Reading an ONNX file")
    from planefold.importers.onnx_weights import open_onnx
    from planefold.importers.recording.onnx_runner import OnnxRunner

    with reading(path.name, kind):
        model, weights = open_onnx(check_input(path, "a model"))
        return OnnxRunner(model, "ONNX file", weights)
