"""The entry to recording: any model that can be run, as a Run."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from planefold.data.images import is_folder
from planefold.errors import PlanefoldError
from planefold.files import check_input, expanded
from planefold.importers.dense.labels import given_classes
from planefold.importers.dense.outputs import EMBEDDING
from planefold.importers.formats import FORMATS
from planefold.importers.frameworks import KERAS, framework_of, packages_of
from planefold.importers.model_files import library, reading
from planefold.importers.recording.answers import match_outputs
from planefold.importers.recording.assembly import as_recording, as_run, check_finite
from planefold.importers.recording.capture import Capture, capture
from planefold.importers.recording.labels import with_examples
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.sources import open_feed
from planefold.options import items, without_none
from planefold.run.run import Run

HUB_PREFIX = "hf:"
DENSE_OPTIONS = ("activation", "bounds", "network")


class Session:
    """A model and its rows, which can be recorded again and again. Options are `from_model`'s."""

    def __init__(
        self,
        runner: Runner,
        source: Any,
        *,
        layers: Any = None,
        preprocess: Any = None,
        classes: Any = None,
        threshold: Any = None,
        examples: Any = None,
        **options: Any,
    ) -> None:
        options = without_none(options)
        if unused := [name for name in DENSE_OPTIONS if name in options]:
            raise PlanefoldError(
                f"Leave out {unused[0]}= (--{unused[0]}). It is for dense networks, and the "
                f"{runner.source} is run and recorded."
            )
        self.runner, self._threshold, self._examples = runner, threshold, examples
        self._layers, self._classes = list(map(str, items(layers))), given_classes(classes)
        if options.get("task") == EMBEDDING:
            runner.has_answers = False
            del options["task"]
        self._task = options.get("task")
        self.feed = open_feed(source, runner, preprocess, options)
        if runner.has_answers and examples is None and (named := self._classes or runner.classes):
            self.feed = self.feed.without_strays(named)

    def capture(self) -> Capture:
        """What the model makes of the rows now."""
        found = capture(self.runner, self.feed, self._layers)
        check_finite(found, self.feed.dataset())
        return found

    def run(
        self,
        found: Capture,
        history: Sequence[tuple[float, Capture]] = (),
        notes: Sequence[str] = (),
    ) -> Run:
        """`history` pairs epochs with captures of the same rows."""
        data, pictures = with_examples(self.feed.dataset(), self._examples, found.rows)
        found = found if pictures is None else found._replace(pictures=pictures)
        matched = match_outputs(
            found.outputs,
            data,
            width=found.width,
            own=self.runner.classes,
            given=self._classes,
            task=self._task,
        )
        final = as_recording(found, matched, self._threshold)
        earlier = [(epoch, as_recording(then, matched, self._threshold)) for epoch, then in history]
        alike = tuple(pair for pair in earlier if pair[1].architecture == final.architecture)
        return as_run(
            replace(final, checkpoints=alike),
            matched,
            source=self.runner.source,
            notes=[*notes, *self.runner.notes()],
            threshold=self._threshold,
        )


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
