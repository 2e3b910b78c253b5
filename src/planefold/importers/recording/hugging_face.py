"""Text and image models of transformers and sentence-transformers, run as those libraries do."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import torch

from planefold.errors import PlanefoldError
from planefold.importers.frameworks import packages_of
from planefold.importers.recording import hub
from planefold.importers.recording.batches import Inputs
from planefold.importers.recording.pixels import ImageFormat
from planefold.importers.recording.runner import Runner, Task
from planefold.importers.recording.tokenizer import Tokenizer
from planefold.importers.recording.torch_runner import TorchRunner

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer
    from transformers import BaseImageProcessor, PreTrainedModel, PreTrainedTokenizerBase

# Texts are cut here if neither the model nor its tokenizer states a length. A tokenizer that states
# none gives a number past UNSTATED_LENGTH.
USUAL_LENGTH, UNSTATED_LENGTH = 512, 10**9
TASKS: dict[str, Task] = {
    "single_label_classification": "classification",
    "multi_label_classification": "multilabel",
    "regression": "regression",
}
# The modules of sentence-transformers that name no other code to load.
PLAIN_MODULES = ("Transformer", "Pooling", "Dense", "Normalize", "LayerNorm", "Dropout")


class TransformersRunner(TorchRunner):
    """`tokenizer` and `processor` turn the user's text and images into tensors."""

    def __init__(
        self,
        model: "PreTrainedModel",
        tokenizer: "PreTrainedTokenizerBase | None" = None,
        processor: "BaseImageProcessor | None" = None,
        name: str = "",
    ) -> None:
        super().__init__(hub.used_part(model))
        config = model.config
        self.source = f"Hugging Face model {name}".strip()
        stated = TASKS.get(getattr(config, "problem_type", None) or "")
        self.task = stated if hub.has_head(model) else "embedding"
        self.tags_tokens = any("ForTokenClassification" in k.__name__ for k in type(model).__mro__)
        labels = tuple(label for _, label in sorted((config.id2label or {}).items()))
        if not all(re.fullmatch(r"LABEL_\d+", str(label)) for label in labels):
            self.classes = labels
        if processor is not None:
            self.processor = lambda images: dict(processor(images=images, return_tensors="pt"))
        if tokenizer is not None:
            self.tokenizer = Tokenizer(tokenizer, _most_tokens(model, tokenizer))

    def call(self, batch: Inputs) -> object:
        """A model with two sides, such as CLIP, gives the embedding of the side that is fed."""
        if not _has_two_sides(self.model) or not isinstance(batch, Mapping):
            return super().call(batch)
        side = "get_image_features" if "pixel_values" in batch else "get_text_features"
        found = getattr(self.model, side)(**batch)
        return {"embedding": getattr(found, "pooler_output", found)}

    def encode_text(self, texts: Sequence[str]) -> Inputs:
        raise PlanefoldError(
            f"The {self.source} has no tokenizer, so it cannot read text. For a text model, "
            "give its pipeline, its folder, or hf:NAME."
        )

    def image_format(self) -> ImageFormat:
        raise PlanefoldError(
            f"The {self.source} has no image processor, so it cannot read images. For an image "
            "model, give its pipeline, its folder, or hf:NAME."
        )


class SentenceRunner(TorchRunner):
    """A model of sentence-transformers, whose last space is what its `encode` gives."""

    task = "embedding"

    def __init__(self, model: "SentenceTransformer", name: str = "") -> None:
        super().__init__(model)
        self.source = f"sentence-transformers model {name}".strip()
        prompt = model.prompts.get(model.default_prompt_name or "") or ""
        self.tokenizer = Tokenizer(model.tokenizer, model.max_seq_length or USUAL_LENGTH, prompt)
        self._width = model.truncate_dim
        # Its pooling may leave the prompt out. A mark that ends a text is no part of the prompt.
        ids = model.tokenizer(prompt)["input_ids"] if prompt else []
        length = len(ids) - (bool(ids) and ids[-1] in model.tokenizer.all_special_ids)
        self._prompt = {"prompt_length": length} if prompt else {}

    def call(self, batch: Inputs) -> object:
        embedding = self.model({**batch, **self._prompt})["sentence_embedding"]
        return {"sentence_embedding": embedding[:, : self._width]}


def open_runner(model: Any) -> Runner:
    """The runner of `hf:NAME`, a folder, or a model or pipeline in memory."""
    if isinstance(model, str | os.PathLike):
        return _from_folder(hub.find(model))
    if "sentence_transformers" in packages_of(model):
        if not hasattr(model, "encode"):  # A cross-encoder wraps a classifier.
            return TransformersRunner(model.model, model.tokenizer)
        return SentenceRunner(model)
    if hasattr(model, "modules"):
        return TransformersRunner(model)
    if not hasattr(model, "model"):
        raise PlanefoldError(
            f"A {type(model).__name__} is not a model. Give a model or a pipeline."
        )
    return TransformersRunner(model.model, model.tokenizer, model.image_processor)


def _from_folder(saved: hub.Saved) -> Runner:
    if _is_sentence_model(saved):
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise hub.missing_extra("sentence-transformers") from error
        with hub.loading(saved):
            options = {"model_kwargs": {"use_safetensors": True}, **hub.SAFELY}
            return SentenceRunner(
                SentenceTransformer(str(saved.folder), device="cpu", **options), saved.name
            )
    model = hub.load_model(saved)
    takes = {"input_ids", "pixel_values"} if _has_two_sides(model) else {model.main_input_name}
    tokenizer = processor = None
    # A model with two sides may have been saved with the means to feed only one.
    if "pixel_values" in takes and (len(takes) == 1 or any(saved.folder.glob("*processor*.json"))):
        with hub.loading(saved):
            processor = hub.library().AutoImageProcessor.from_pretrained(saved.folder, **hub.SAFELY)
    if "input_ids" in takes and (not processor or any(saved.folder.glob("tokenizer*"))):
        tokenizer = hub.load_tokenizer(saved)
    return TransformersRunner(model, tokenizer, processor, saved.name)


def _is_sentence_model(saved: hub.Saved) -> bool:
    """Whether a folder holds an encoder with its pooling. Its modules must be the plain ones."""
    if not (saved.folder / "modules.json").is_file():
        return False
    with hub.loading(saved):
        modules = json.loads((saved.folder / "modules.json").read_text("utf-8"))
        kinds = [module["type"].split(".") for module in modules]
    if not any(kind[-1] == "Pooling" for kind in kinds):
        return False
    for kind in kinds:
        if kind[0] != "sentence_transformers" or kind[-1] not in PLAIN_MODULES:
            raise PlanefoldError(
                f"{saved.name} uses the module {'.'.join(kind)}, whose code is never loaded from a "
                "folder. If you trust it, load it in Python and pass the model."
            )
    return True


def _has_two_sides(model: torch.nn.Module) -> bool:
    return hasattr(model, "get_text_features") and hasattr(model, "get_image_features")


def _most_tokens(model: "PreTrainedModel", tokenizer: "PreTrainedTokenizerBase") -> int:
    """The least of the lengths that the tokenizer and the model state."""
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
    # RoBERTa and its kin count positions from after their padding's.
    for name, part in model.named_modules():
        if name.endswith("position_embeddings") and getattr(part, "padding_idx", None) is not None:
            positions = len(part.weight) - part.padding_idx - 1
    stated = [n for n in (tokenizer.model_max_length, positions) if 0 < n < UNSTATED_LENGTH]
    return min(stated, default=USUAL_LENGTH)
