"""From texts to batches of token numbers, with a tokenizer of the transformers library."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.recording.batches import Batch

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# A batch holds about this many tokens, which keeps a processor busy, or at least this many rows.
BATCH_TOKENS, FEWEST_TEXTS = 1024, 8
# It ends sooner if it would hold more padding than this, which costs as much as another batch.
MOST_PADDING = 48
# The model is tried on rows no longer than this where there are such, since a trial keeps every
# tensor of its pass.
TRIAL_TOKENS = 128

# A sentence, or a pair of them.
Text = str | Sequence[str]
# One text's inputs to the model, such as its `input_ids`, with a number for each token.
Tokens = Mapping[str, Sequence[int] | Array]


class Tokenizer:
    """Texts are cut at `most` tokens, and `prefix` is put before each."""

    def __init__(self, tokenizer: "PreTrainedTokenizerBase", most: int, prefix: str = "") -> None:
        self._own = copy.deepcopy(tokenizer)  # A call changes its settings.
        self.most, self.prefix = most, prefix
        marks = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id)
        self._start = next((mark for mark in marks if mark is not None), 0)
        self._filler = self._start if tokenizer.pad_token_id is None else tokenizer.pad_token_id

    def encode(self, texts: Sequence[Text]) -> list[Tokens]:
        """Each text's tokens, unpadded. An empty text may have none."""
        sides = [texts] if isinstance(texts[0], str) else zip(*texts, strict=True)
        first, *second = map(list, sides)
        first = [self.prefix + text for text in first]
        found = self._own(first, *second, truncation=True, max_length=self.most)
        return [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]

    def spans(self, text: str) -> Array:
        """Where each token of a text starts and ends in it, (tokens, 2). A mark has no length."""
        if not self._own.is_fast:
            raise PlanefoldError(
                f"A {type(self._own).__name__} does not say where its tokens are, so words "
                'cannot be points. Give pooling="mean", or a model with a tokenizer.json.'
            )
        found = self._own(
            self.prefix + text, truncation=True, max_length=self.most, return_offsets_mapping=True
        )
        return np.reshape(found["offset_mapping"], (-1, 2)) - len(self.prefix)

    def batches(self, rows: Sequence[Tokens]) -> Iterator[Batch]:
        """Rows of like length together, which need little padding. The longest fail first."""
        counts = lengths(rows)
        order = np.argsort(-counts, kind="stable")
        while len(order):
            size = max(FEWEST_TEXTS, BATCH_TOKENS // max(1, counts[order[0]]))
            padding = np.cumsum(counts[order[0]] - counts[order[:size]])
            size = int(np.searchsorted(padding, MOST_PADDING, "right"))
            yield self.padded(rows, order[:size])
            order = order[size:]

    def trial(self, texts: Sequence[Text]) -> Batch:
        """A long row, a middling one and the shortest, which show what padding does."""
        rows = self.encode(texts)
        counts, firsts = np.unique(lengths(rows), return_index=True)
        firsts = firsts[: max(3, np.searchsorted(counts, TRIAL_TOKENS, "right"))]
        chosen = firsts[[-1, len(firsts) // 2, 0]] if len(firsts) > 1 else np.arange(len(rows))[:3]
        return self.padded(rows, chosen)

    def padded(self, rows: Sequence[Tokens], positions: Array) -> Batch:
        """Some rows, padded at their ends, so that no token's position shifts.

        No model runs on nothing, so a row with no tokens becomes the token that starts a text.
        """
        chosen = [rows[position] for position in positions]
        counts = lengths(chosen)
        held = np.arange(max(1, counts.max())) < counts[:, None]
        real = held | (np.arange(held.shape[1]) == 0)
        inputs = {name: np.zeros(held.shape, np.int64) for name in chosen[0]}
        inputs["input_ids"][:] = np.where(real, self._start, self._filler)
        for name, values in inputs.items():
            values[held] = np.concatenate([row[name] for row in chosen])
        if "attention_mask" in self._own.model_input_names:
            inputs["attention_mask"] = real.astype(np.int64)
        return Batch(positions, inputs, real=real)


def lengths(rows: Sequence[Tokens]) -> Array:
    return np.array([len(row["input_ids"]) for row in rows])
