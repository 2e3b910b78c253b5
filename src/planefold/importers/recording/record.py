"""Choosing the runner for any model that can be run."""

import os
from pathlib import Path
from typing import Any

from planefold.data.images import is_folder
from planefold.errors import PlanefoldError
from planefold.files import check_input, expanded
from planefold.importers.formats import FORMATS
from planefold.importers.frameworks import KERAS, framework_of, packages_of
from planefold.importers.model_files import library, reading
from planefold.importers.recording.runner import Runner

HUB_PREFIX = "hf:"


def is_hugging_face(model: Any) -> bool:
    """Whether this is `hf:NAME`, a folder, or a model or pipeline of the transformers library."""
    named = isinstance(model, str) and model.startswith(HUB_PREFIX)
    is_saved = is_folder(model) and Path(model).suffix.lower() not in FORMATS
    return named or is_saved or "transformers" in packages_of(model)


def open_runner(model: Any) -> Runner | None:
    """None for what cannot be run, such as a state dict."""
    if is_hugging_face(model):
        return _hugging_face(model)
    if isinstance(model, str | os.PathLike):
        return _onnx_file(expanded(model)) if Path(model).suffix.lower() == ".onnx" else None
    framework = framework_of(model)
    if framework in KERAS:
        from planefold.importers.recording.keras_runner import KerasRunner

        return KerasRunner(model)
    if framework == "torch":
        from planefold.importers.recording.torch_runner import TorchRunner

        return TorchRunner(model)
    if framework == "onnx":
        from planefold.importers.recording.onnx_runner import OnnxRunner

        return OnnxRunner(model, "ONNX model")
    return None


def _hugging_face(model: Any) -> Runner:
    if is_folder(model) and not (expanded(model) / "config.json").is_file():
        raise PlanefoldError(
            f"{model} is a folder with no config.json, so it is not a Hugging Face model. "
            "Give a model file, a folder from save_pretrained, or hf:NAME."
        )
    try:
        from planefold.importers.recording import hugging_face
    except ImportError as error:
        raise PlanefoldError(
            "A Hugging Face model needs PyTorch and transformers. "
            'Install them: pip install "planefold[hf]"'
        ) from error
    if isinstance(model, str | os.PathLike):
        name = str(model).removeprefix(HUB_PREFIX)
        if is_folder(name):
            return hugging_face.from_folder(expanded(name), expanded(name).resolve().name)
        return hugging_face.from_hub(name)
    if hasattr(model, "modules"):
        return hugging_face.TransformersRunner(model)
    if not hasattr(model, "model"):
        raise PlanefoldError(
            f"A {type(model).__name__} is not a model. Give a model or a pipeline."
        )
    return hugging_face.from_pipeline(model)


def _onnx_file(path: Path) -> Runner:
    onnx = library("onnx", "Reading an ONNX file")
    from planefold.importers.recording.onnx_runner import OnnxRunner

    path = check_input(path, "a model")
    with reading(path.name, "ONNX"):
        return OnnxRunner(onnx.load(path, "protobuf"), "ONNX file")
