"""Text and image models of the transformers library: from the hub, a folder or a pipeline."""

import copy
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import transformers

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.errors import one_line
from planefold.importers.recording.torch_runner import TorchRunner

# Settings, vocabularies and safetensors: never a pickle, and never code.
FILES = ("*.json", "*.txt", "*.model", "model.safetensors", "model-*.safetensors")
CLASSIFIERS = ("ForSequenceClassification", "ForImageClassification")
MOST_TOKENS = 512


class TransformersRunner(TorchRunner):
    """`tokenizer` or `processor` turn the user's text or images into tensors."""

    def __init__(
        self, model: Any, tokenizer: Any = None, processor: Any = None, name: str = ""
    ) -> None:
        config = model.config
        self.has_answers = any(kind in type(model).__name__ for kind in CLASSIFIERS)
        if not self.has_answers:
            model = model.get_encoder() if config.is_encoder_decoder else model.base_model
        super().__init__(model)
        self.source = f"Hugging Face model {name}".strip()
        labels = tuple(config.id2label[place] for place in sorted(config.id2label))
        if not all(re.fullmatch(r"LABEL_\d+", str(label)) for label in labels):
            self.classes = labels
        self._processor, self._tokenizer, self._cut = processor, None, 0
        self.reads_text = tokenizer is not None
        if tokenizer is not None:
            self._tokenizer = copy.deepcopy(tokenizer)
            self._tokenizer.padding_side = "right"  # Else padding would shift the positions.
            if tokenizer.pad_token is None:
                self._tokenizer.pad_token = tokenizer.eos_token
            positions = getattr(config, "max_position_embeddings", None) or MOST_TOKENS
            self._most_tokens = min(tokenizer.model_max_length, positions)
        # Such a classifier reads the last token, and cannot tell it from padding.
        if CLASSIFIERS[0] in type(model).__name__ and getattr(config, "pad_token_id", None) is None:
            self.most_rows = 1

    def encode_text(self, texts: Sequence[str]) -> Any:
        if self._tokenizer is None:
            raise PlanefoldError(
                f"The {self.source} has no tokenizer, so it cannot read text. For a text model, "
                "give its pipeline, its folder, or hf:NAME."
            )
        batch = self._tokenizer(
            list(texts),
            padding=True,
            truncation=True,
            max_length=self._most_tokens,
            return_tensors="np",
        )
        self._cut += int((batch["attention_mask"].sum(axis=1) == self._most_tokens).sum())
        return dict(batch)

    def encode_images(self, images: Sequence[Any], means: Array, scales: Array) -> Any:
        if self._processor is None:
            raise PlanefoldError(
                f"The {self.source} has no image processor, so it cannot read images. For an image "
                "model, give its pipeline, its folder, or hf:NAME."
            )
        if means.any() or (scales != 1).any():
            raise PlanefoldError(
                f"The {self.source} scales images by itself. "
                "Leave out preprocess= (--means, --scales)."
            )
        return dict(self._processor(images=list(images), return_tensors="pt"))

    def notes(self) -> list[str]:
        if not self._cut:
            return []
        return [
            f"The model reads at most {self._most_tokens} tokens, "
            f"and {self._cut:,} of the texts reach that."
        ]


def from_pipeline(pipeline: Any) -> TransformersRunner:
    return TransformersRunner(pipeline.model, pipeline.tokenizer, pipeline.image_processor)


def from_hub(name: str) -> TransformersRunner:
    """Only this touches the network, and only to fill the hub's own cache."""
    from huggingface_hub import snapshot_download

    try:
        with nullcontext() if sys.stderr.isatty() else _quiet():
            folder = snapshot_download(name, allow_patterns=list(FILES), ignore_patterns="*/*")
    except Exception as error:  # The client passes on those of the network too.
        raise PlanefoldError(
            f"Cannot fetch {name} from Hugging Face ({type(error).__name__}). Check its name and "
            "your connection, or give a folder that holds the model."
        ) from error
    return from_folder(Path(folder), name)


def from_folder(folder: Path, name: str) -> TransformersRunner:
    if not any(folder.glob("*.safetensors")):
        raise PlanefoldError(
            f"{name} has no safetensors weights, and other kinds can run code as they open. If you "
            "trust it, load it in Python and pass its pipeline to planefold.from_model."
        )
    safe: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        with _quiet():
            config = transformers.AutoConfig.from_pretrained(folder, **safe)
            built_as = " ".join(config.architectures or ())
            task = next((kind for kind in CLASSIFIERS if kind in built_as), "")
            model, report = getattr(transformers, f"AutoModel{task}").from_pretrained(
                folder, use_safetensors=True, output_loading_info=True, **safe
            )
            tokenizer = processor = None
            if model.main_input_name == "pixel_values":
                processor = transformers.AutoImageProcessor.from_pretrained(folder, **safe)
            elif model.main_input_name == "input_ids":
                tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **safe)
    except Exception as error:  # A folder can hold anything.
        cause = one_line(error)
        if "trust_remote_code" in str(error):
            cause = (
                "it needs code of its own, which is never run. If you trust it, pass its pipeline"
            )
        raise PlanefoldError(f"Cannot load {name} as a Hugging Face model: {cause}.") from error
    # Weights that the files lack are made up at random. A pooler's are never used here.
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise PlanefoldError(f"{name} lacks some of its weights, such as {missing[0]}.")
    if tokenizer is not None and len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise PlanefoldError(f"{name} has no tokenizer. Save that in the same folder.")
    return TransformersRunner(model, tokenizer, processor, name)


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the library's bars and reports, which would end up in a piped log."""
    logging = transformers.utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
