"""Fetching and loading Hugging Face models, without ever running code from their files."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from planefold.errors import PlanefoldError
from planefold.files import PathLike, expanded
from planefold.importers.errors import in_words, one_line

if TYPE_CHECKING:
    from torch.nn import Module
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

HUB_PREFIX = "hf:"
# Settings, vocabularies and safetensors: never a pickle, and never code.
SETTINGS = ("*.json", "*.txt", "*.model", "*.codes", "*.spm", "*.bpe", "*.tokenizer", "*.tiktoken")
WEIGHTS = ("model.safetensors", "model-*.safetensors")
# The modules of a sentence-transformers model, in folders such as 2_Dense.
SENTENCE_MODULES = ("[0-9]_*/*.json", "[0-9]_*/*.txt", "[0-9]_*/model.safetensors")
SAFELY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


class Saved(NamedTuple):
    """A model's folder, and the name that a page may show: never a path."""

    folder: Path
    name: str


def library() -> ModuleType:
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise missing_extra("PyTorch and transformers") from error
    return transformers


def missing_extra(what: str) -> PlanefoldError:
    return PlanefoldError(
        f'This Hugging Face model needs {what}. Install that: pip install "planefold[hf]"'
    )


def find(source: PathLike) -> Saved:
    """A folder, or `hf:NAME`. Only a name touches the network, to fill the hub's own cache."""
    name = str(source).removeprefix(HUB_PREFIX)
    if (folder := expanded(name)).is_dir():
        if not any((folder / file).is_file() for file in ("config.json", "modules.json")):
            raise PlanefoldError(
                f"{source} is a folder with no config.json, so it is not a Hugging Face model. "
                "Give a model file, a folder from save_pretrained, or hf:NAME."
            )
        saved = Saved(folder, folder.resolve().name)
    else:
        saved = Saved(_fetched(name), name)
    if not any(saved.folder.rglob("*.safetensors")):
        raise PlanefoldError(
            f"{saved.name} has no safetensors weights, and other kinds can run code as they open. "
            "If you trust it, load it in Python and pass its pipeline to planefold.from_model."
        )
    return saved


def load_model(saved: Saved, auto_class: str | None = None) -> "PreTrainedModel":
    """The model as `auto_class` builds it, or else as the class that it was saved from.

    Weights that the files lack would be made up at random, so that is refused. Given no class, a
    part that is not used may lack them: a pooler, or the head of a language model.
    """
    transformers = library()
    with loading(saved):
        config = transformers.AutoConfig.from_pretrained(saved.folder, **SAFELY)
        built_as = (config.architectures or ["AutoModel"])[0]
        own = getattr(transformers, built_as, None)
        known = isinstance(own, type) and issubclass(own, transformers.PreTrainedModel)
        kind = getattr(transformers, auto_class or (built_as if known else "AutoModel"))
        model, report = kind.from_pretrained(
            saved.folder, use_safetensors=True, output_loading_info=True, **SAFELY
        )
    if config.architectures and not known and report["unexpected_keys"]:
        raise PlanefoldError(
            f"{saved.name} was saved from {built_as}, a class whose code is not in transformers, "
            f"so its own weights, such as {min(report['unexpected_keys'])}, cannot be used. Load "
            "it in Python and pass its pipeline to planefold.from_model."
        )
    used = model if auto_class else used_part(model)
    lacks_pooler = any("pooler" in key for key in report["missing_keys"])
    if lacks_pooler and used is model.base_model and hasattr(used, "pooler"):
        used.register_module("pooler", None)
    weights = {id(weight) for weight in used.state_dict(keep_vars=True).values()}
    named = model.state_dict(keep_vars=True)
    if missing := sorted(key for key in report["missing_keys"] if id(named.get(key)) in weights):
        raise PlanefoldError(f"{saved.name} lacks some of its weights, such as {missing[0]}.")
    return model


def load_tokenizer(saved: Saved) -> "PreTrainedTokenizerBase":
    with loading(saved):
        tokenizer = library().AutoTokenizer.from_pretrained(saved.folder, **SAFELY)
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise PlanefoldError(f"{saved.name} has no tokenizer. Save that in the same folder.")
    return tokenizer


def has_head(model: "PreTrainedModel") -> bool:
    """Whether a model may answer a label: a classifier, or a class of the user's own."""
    kind = type(model)
    classifies = any(
        f"For{of}Classification" in kind.__name__ for of in ("Sequence", "Image", "Token")
    )
    return classifies or not kind.__module__.startswith("transformers.")


def used_part(model: "PreTrainedModel") -> "Module":
    """What is recorded: all of a model with a head or a projection, or else its encoder."""
    if has_head(model) or "WithProjection" in type(model).__name__:
        return model
    return model.get_encoder() if model.config.is_encoder_decoder else model.base_model


@contextmanager
def loading(saved: Saved) -> Iterator[None]:
    """Load quietly, and put any failure in plain words."""

    def message(error: Exception) -> str:
        cause = "it needs code of its own, which is never run. If you trust it, pass its pipeline"
        cause = cause if "trust_remote_code" in str(error) else one_line(error)
        return f"Cannot load {saved.name} as a Hugging Face model: {cause}."

    with in_words(message), _quiet():
        yield


def _fetched(name: str) -> Path:
    library()
    from huggingface_hub import snapshot_download

    def message(error: Exception) -> str:
        return (
            f"Cannot fetch {name} from Hugging Face ({type(error).__name__}). Check its name and "
            "your connection, or give a folder that holds the model."
        )

    files = [*SETTINGS, *WEIGHTS]
    with in_words(message), nullcontext() if sys.stderr.isatty() else _quiet():
        folder = Path(snapshot_download(name, allow_patterns=files, ignore_patterns="*/*"))
        if (folder / "modules.json").is_file():
            snapshot_download(name, allow_patterns=list(SENTENCE_MODULES))
    return folder


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the library's bars and reports, which would end up in a piped log."""
    logging = library().utils.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
