"""A language model, from wherever it is, and the prompts to give it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from planefold import limits
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import packages_of
from planefold.importers.recording import hub

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from planefold.run.run import Run

# No tokenizer fits more than this into the tokens allowed, so it is refused before one is loaded.
MOST_CHARACTERS = 40 * limits.TOKENS
ONLY_LANGUAGE = (
    "A prompt is for a language model of the transformers library that says the next word or a "
    "hidden one: hf:NAME, a folder, a pipeline, or (model, tokenizer)."
)


def from_prompts(source: object, prompts: Sequence[str]) -> "Run":
    limits.check(sum(map(len, prompts)), MOST_CHARACTERS, "characters in the prompts")
    model, tokenizer, name = _loaded(source)
    if model.config.is_encoder_decoder or model.get_output_embeddings() is None:
        raise PlanefoldError(f"{ONLY_LANGUAGE} This is a {type(model).__name__}.")
    from planefold.importers.language.lens import run_of

    return run_of(model, tokenizer, prompts, name)


def _loaded(source: object) -> tuple["PreTrainedModel", "PreTrainedTokenizerBase", str]:
    """The model, its tokenizer, and the name that a page may show."""
    if isinstance(source, str | PathLike):
        saved = hub.find(source)
        # Half precision is slow on a processor, and blurs small steps.
        return hub.load_model(saved).float(), hub.load_tokenizer(saved), saved.name
    pair = source if isinstance(source, tuple) else (source, getattr(source, "tokenizer", None))
    if len(pair) != 2 or "transformers" not in packages_of(pair[0]):
        raise PlanefoldError(ONLY_LANGUAGE)
    model, tokenizer = pair if hasattr(pair[0], "config") else (pair[0].model, pair[1])
    origin = model.name_or_path
    if tokenizer is None and not origin:
        raise PlanefoldError("This model does not know its tokenizer. Give (model, tokenizer).")
    name = Path(origin).name or type(model).__name__
    return model, hub.load_tokenizer(hub.find(origin)) if tokenizer is None else tokenizer, name
