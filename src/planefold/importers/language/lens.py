"""A language model on some prompts, as a Run."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import BatchEncoding, PreTrainedModel, PreTrainedTokenizerBase

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import eval_mode, to_numpy
from planefold.importers.language.readout import Readout
from planefold.importers.language.stream import watched
from planefold.importers.language.words import Vocabulary
from planefold.network import RecordedLayer
from planefold.run.lens import Lens
from planefold.run.recording import Recording
from planefold.run.run import Run

# The words kept for each token at each layer.
LEADING = 5
# The answering token's final words that keep their vectors too, for a saved run to choose from.
SPARE = 200
# The states scored at once, which bounds the memory that their logits take.
AT_ONCE = 128


def run_of(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompts: Sequence[str], name: str
) -> Run:
    """Its rows are the prompts' tokens, so the views of spaces work on them too."""
    encoded = [_encoded(model, tokenizer, prompt) for prompt in prompts]
    limits.check(sum(len(each.input_ids[0]) for each in encoded), limits.TOKENS, "tokens")
    with eval_mode(model), torch.no_grad():
        try:
            read = [_read(model, tokenizer, *each) for each in zip(prompts, encoded, strict=True)]
        except PlanefoldError as error:
            raise PlanefoldError(
                f"The lens cannot read {name} ({type(model).__name__}): {error}. "
                "To see its layers, give it sentences as data, in place of a prompt."
            ) from error
    lenses, states = zip(*read, strict=True)
    tokens = np.array([token for lens in lenses for token in lens.spellings], object)
    groups = np.repeat(np.arange(len(lenses)), [len(lens.tokens) for lens in lenses])
    X, y = np.zeros((len(tokens), 0)), np.zeros(len(tokens))
    data = Dataset(X, y, (), label="", name=name, examples=tokens, groups=groups)
    names = ["embedding", *(f"block {n + 1}" for n in range(lenses[0].blocks))]
    layers = tuple(map(RecordedLayer, names, np.concatenate(states, axis=1)))
    settings = {"source": f"Hugging Face model {name}"}
    return Run(Recording(layers, np.arange(len(data))), data, settings=settings, lenses=lenses)


def fills_masks(model: PreTrainedModel) -> bool:
    return not model.can_generate()


def _encoded(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str
) -> BatchEncoding:
    if fills_masks(model) and tokenizer.mask_token:
        prompt = prompt.replace("[MASK]", tokenizer.mask_token)
        if tokenizer.mask_token not in prompt:
            raise PlanefoldError(
                f"This model fills in a hidden word. Mark one in {prompt!r:.80} with [MASK]."
            )
    encoded = tokenizer(
        prompt, return_tensors="pt", return_offsets_mapping=tokenizer.is_fast, verbose=False
    )
    if not (count := len(encoded.input_ids[0])):
        raise PlanefoldError(f"The tokenizer finds no token in {prompt!r:.80}.")
    most = getattr(model.config, "max_position_embeddings", None) or limits.TOKENS
    limits.check(count, most if most > 0 else limits.TOKENS, "tokens for this model")
    return encoded


def _read(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, prompt: str, encoded: BatchEncoding
) -> tuple[Lens, Array]:
    """A prompt's lens, and its states, (layers, tokens, width)."""
    stream = watched(model, {"input_ids": encoded.input_ids.to(model.device)})
    readout, states, ids = Readout(stream), stream.states, encoded.input_ids[0].tolist()
    if not states.isfinite().all():
        raise PlanefoldError("its states overflow")
    best = [readout.likeliest(some, LEADING) for some in states.flatten(0, 1).split(AT_ONCE)]
    chances, leading = (
        to_numpy(torch.cat(each)).reshape(*states.shape[:2], -1) for each in zip(*best, strict=True)
    )
    is_masked = fills_masks(model) and tokenizer.mask_token_id in ids
    focus = ids.index(tokenizer.mask_token_id) if is_masked else len(ids) - 1
    kept = np.union1d(leading, to_numpy(stream.logits[focus].argsort(descending=True)[:SPARE]))
    steps = states
    if stream.halves is not None:
        steps = torch.cat([states[:1], torch.stack([stream.halves, states[1:]], 1).flatten(0, 1)])
    points, is_held = readout.points(steps)
    words = Vocabulary(tokenizer, readout)
    lens = Lens(
        prompt,
        [words.text(token) for token in ids],
        words.spellings(prompt, encoded),
        vocabulary=[words.word(token) for token in kept.tolist()],
        leading=np.searchsorted(kept, leading),
        probabilities=chances.astype(float),
        points=to_numpy(points),
        focus=focus,
        is_masked=is_masked,
        is_held=is_held,
        cap=readout.cap,
        look_up=words.look_up,
    )
    return lens, to_numpy(states.float())
