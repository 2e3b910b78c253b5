"""Where the reader is: at which prompt, token and block."""

import unicodedata
from collections.abc import Sequence
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.run.lens import Lens
from planefold.scene import Choice, Film, Part, Slider, control, join, number, take
from planefold.scene.controls import eased
from planefold.scene.words import shorten

# Characters that would leave no mark.
SIGNS = {" ": "␣", "\n": "↵", "\t": "⇥"}
# The time that a film gives to all the blocks together, and the share of it spent at rest.
SECONDS, HOLD = 14, 0.3


def legible(spelling: str) -> str:
    """A token with a sign for each space, and a code for each character that cannot be seen."""
    return "".join(
        SIGNS.get(c) or (ascii(c)[1:-1] if unicodedata.category(c)[0] in "CZ" else c)
        for c in spelling
    )


@final
class Place:
    """The controls `prompt`, `token` and `block`, with every prompt's tokens end to end.

    `index` is the chosen token's position among them all, and `layer` the one that `block` has
    reached, which `when` names. `names` are the words that `leading`, (tokens, layers, k), means.
    """

    def __init__(self, lenses: Sequence[Lens], prompt: int, token: int) -> None:
        self.lenses, self.blocks = lenses, lenses[0].blocks
        self.prompt, self.token = control("prompt", prompt), control("token", token)
        self.block = control("block", self.blocks)
        self.prompts = [shorten(x.prompt.replace("\n", SIGNS["\n"]), 600, 15) for x in lenses]
        self.tokens = [(lens, place) for lens in lenses for place in range(len(lens.tokens))]
        self.spellings = [legible(lens.spellings[place]) for lens, place in self.tokens]
        counts = np.array([len(lens.tokens) for lens in lenses])
        self.count = take(counts, self.prompt)
        self.first = take(counts.cumsum() - counts, self.prompt)
        self.index = self.first + np.clip(np.floor(self.token), 0, self.count - 1)
        self.progress = eased(np.clip(self.block, 0, self.blocks), 0)
        self.layer = np.ceil(self.progress - 1e-9)
        spelt = np.hstack([_spelt(lens)[lens.leading] for lens in lenses]).swapaxes(0, 1)
        self.names, leading = np.unique(spelt, return_inverse=True)
        self.leading = leading.reshape(spelt.shape)
        self.moments = ["at the embedding", *(f"after block {n + 1}" for n in range(self.blocks))]
        self.when = take(self.moments, self.layer)
        self.probabilities = np.hstack([lens.probabilities for lens in lenses]).swapaxes(0, 1)

    def here(self, values: Numeric) -> Numeric:
        """From (tokens, layers, ...), those of the chosen token and layer."""
        return take(take(values, self.index), self.layer)

    @property
    def widgets(self) -> Part:
        text = join(number(self.layer, 0), f" of {self.blocks}")
        prompts = [f"{n}: {prompt}" for n, prompt in enumerate(self.prompts, 1)]
        refocus = {self.token: take([lens.focus for lens in self.lenses], self.prompt)}
        parts: list[Part] = [
            Slider(self.block, "Block", 0, self.blocks, 0.01, text=text, seconds=SECONDS, notch=1),
            len(prompts) > 1 and Choice(self.prompt, "Prompt", prompts, then=refocus),
        ]
        for position, lens in enumerate(self.lenses):
            tokens = [f"{n}: {legible(token)}" for n, token in enumerate(lens.spellings, 1)]
            parts.append(Choice(self.token, "Token", tokens, when=self.prompt == position))
        return parts

    @property
    def film(self) -> Film:
        """It rests on the last block, so that the answer can be read."""
        stops = np.minimum(np.arange(self.blocks * 1.2 + 1), self.blocks)
        return Film({self.block: stops}, SECONDS * 1.2, HOLD)


def _spelt(lens: Lens) -> Array:
    return np.array([legible(word.spelling) for word in lens.vocabulary])
