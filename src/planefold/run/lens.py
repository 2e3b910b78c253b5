"""What a language model makes of a prompt, block by block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed


class Word(NamedTuple):
    """A token that may come next. A point's score for it is `point @ vector + bias`.

    `text` is as the tokenizer decodes it alone, and `spelling` as it stands in a sentence: after
    a space if it starts a word.
    """

    text: str
    spelling: str
    vector: Array
    bias: float


@final
@dataclass(frozen=True, eq=False)
class Lens:
    """A prompt's tokens, each with the next words that every layer's state would give.

    `tokens` and `spellings` are as in a `Word`. `leading`, (layers, tokens, k), holds positions in
    `vocabulary`, the likeliest first, and `probabilities` has its shape. The layers are the
    embedding and then each block. `focus` is the token that answers: the last, or else the mask.

    `points`, (steps + 1, tokens, width), are what the words' vectors are multiplied with: at the
    embedding, and after each block, or after each block's attention and then its MLP. With
    `is_held`, the last norm keeps its final scale all the way, so that the steps add up. If `cap`
    is not 0, the model squeezes its scores to within that size before the softmax.

    `look_up` finds a word outside `vocabulary`. It needs the model, and is not saved.
    """

    prompt: str
    tokens: list[str]
    spellings: list[str]
    vocabulary: Sequence[Word]
    leading: Array
    probabilities: Array
    points: Array
    focus: int
    is_masked: bool = False
    is_held: bool = True
    cap: float = 0.0
    look_up: Callable[[str], Word] | None = None

    def __repr__(self) -> str:
        return f"<Lens of {len(self.tokens)} tokens through {self.blocks} blocks>"

    @property
    def words(self) -> Array:
        """The texts of `leading`."""
        return np.array([word.text for word in self.vocabulary], object)[self.leading]

    @property
    def blocks(self) -> int:
        return len(self.leading) - 1

    @property
    def steps_a_block(self) -> int:
        """2 where a block's attention and MLP are told apart, and otherwise 1."""
        return (len(self.points) - 1) // self.blocks

    @property
    def decided(self) -> Array:
        """For each token, the layer from which its final word leads on. 0 is the embedding."""
        differs = self.leading[..., 0] != self.leading[-1, :, 0]
        return (differs * np.arange(1, self.blocks + 2)[:, None]).max(axis=0)


def find_word(lenses: Sequence[Lens], text: str) -> Word:
    """The word that is spelt so, in one model's lenses. A space at its start counts."""
    lens = lenses[0]
    for word in (word for each in lenses for word in each.vocabulary):
        if word.spelling == text:
            return word
    if lens.look_up:
        return lens.look_up(text)
    kept = listed(repr(lens.vocabulary[i].spelling) for i in lens.leading[-1, lens.focus])
    raise PlanefoldError(
        f"This run was saved without its model, and keeps only the leading words, such as "
        f"{kept}. For {text!r}, run the prompt again."
    )
