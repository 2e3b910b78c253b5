"""Remake the run that the lesson `words` draws, from GPT-2.

Only the directions of each token's three likeliest words are kept. That leaves their planes exact,
at a tenth of the size.
"""

from dataclasses import replace

import numpy as np
from transformers import AutoConfig

import planefold as pf
from planefold.lessons.words import STORED
from planefold.network import RecordedLayer

MODEL = "openai-community/gpt2"
PROMPTS = [
    "The Eiffel Tower is in the city of",
    "When Mary and John went to the store, John gave a drink to",
    "When Mary and John went to the store, Mary gave a drink to",
    "One, two, three, four,",
]


def main() -> None:
    run, config = pf.from_model(f"hf:{MODEL}", prompt=PROMPTS), AutoConfig.from_pretrained(MODEL)
    drawn = {
        lens.vocabulary[i].spelling: lens.vocabulary[i].vector
        for lens in run.lenses
        for i in lens.leading[-1, :, :3].flat
    }
    basis, lenses = np.linalg.qr(np.transpose(list(drawn.values())))[0], []
    for lens in run.lenses:
        kept, leading = np.unique(lens.leading, return_inverse=True)
        words = [lens.vocabulary[i] for i in kept]
        words = [w._replace(vector=w.vector @ basis * (w.spelling in drawn)) for w in words]
        leading = leading.reshape(lens.leading.shape)
        lenses.append(replace(lens, vocabulary=words, leading=leading, points=lens.points @ basis))
    last = RecordedLayer("last block", np.vstack([lens.points[-1] for lens in lenses]))
    sizes = {"width": config.hidden_size, "words": config.vocab_size}
    model = replace(run.model, layers=(last,))
    replace(run, model=model, lenses=tuple(lenses), settings=sizes).save(STORED)


if __name__ == "__main__":
    main()
