"""A tokenizer's tokens as text, and as vectors of the output matrix."""

from typing import final

import numpy as np
from transformers import BatchEncoding, PreTrainedTokenizerBase

from planefold.errors import PlanefoldError, listed
from planefold.importers.frameworks import to_numpy
from planefold.importers.language.readout import Readout
from planefold.run.lens import Word

# What a tokenizer decodes part of a character's bytes to.
BROKEN = "\ufffd"


@final
class Vocabulary:
    def __init__(self, tokenizer: PreTrainedTokenizerBase, readout: Readout) -> None:
        self._tokenizer, self._matrix, self._scale = tokenizer, readout.matrix, readout.scale
        self._before, self._special = self._encode("a"), set(tokenizer.all_special_ids)

    def _encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def text(self, *tokens: int) -> str:
        return str(self._tokenizer.decode(list(tokens)))

    def spelling(self, token: int) -> str:
        """Some tokenizers show the space before a word only when another word comes first."""
        if token in self._special:
            return self.text(token)
        both = self._tokenizer.decode([*self._before, token], clean_up_tokenization_spaces=False)
        spelt = str(both).removeprefix(self.text(*self._before))
        return spelt if spelt and BROKEN not in spelt else f"‹{token}›"

    def spellings(self, prompt: str, encoded: BatchEncoding) -> list[str]:
        """A token that holds only part of a character is shown as that character, in brackets."""
        spans = encoded.offset_mapping[0].tolist() if "offset_mapping" in encoded else None
        return [
            f"‹{prompt[slice(*spans[place])].strip()}›"
            if spans and BROKEN in self.text(token)
            else self.spelling(token)
            for place, token in enumerate(encoded.input_ids[0].tolist())
        ]

    def word(self, token: int) -> Word:
        weights, bias = self._matrix.weight, self._matrix.bias
        vector = to_numpy(weights[token]).astype(np.float32) * self._scale
        offset = 0.0 if bias is None else float(to_numpy(bias[token])) * self._scale
        return Word(self.text(token), self.spelling(token), vector, offset)

    def look_up(self, text: str) -> Word:
        tokens = self._encode("a" + text)
        follows = tokens[: len(self._before)] == self._before
        tokens = tokens[len(self._before) :] if follows else self._encode(text)
        if tokens == [self._tokenizer.unk_token_id] or not tokens:
            raise PlanefoldError(f"The model has no token for {text!r}.")
        if len(tokens) > 1:
            pieces = listed(repr(self.spelling(token)) for token in tokens)
            raise PlanefoldError(
                f"To this model {text!r} is {len(tokens)} tokens: {pieces}. Give the first."
            )
        return self.word(tokens[0])
