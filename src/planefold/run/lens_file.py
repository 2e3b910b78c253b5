"""A run's lenses as part of its file."""

from collections.abc import Sequence

import numpy as np

from planefold.arrays import Array
from planefold.run.archive import Arrays, Header, require, texts
from planefold.run.lens import Lens, Word

PLAIN = ("prompt", "tokens", "spellings", "focus", "is_masked", "is_held", "cap")


def lenses_parts(lenses: Sequence[Lens]) -> tuple[list[Header], dict[str, Array]]:
    """Each lens's entry in the header, and all their arrays."""
    headers, arrays = [], dict[str, Array]()
    for number, lens in enumerate(lenses):
        words, spellings, vectors, bias = zip(*lens.vocabulary, strict=True)
        plain = {name: getattr(lens, name) for name in PLAIN}
        headers.append(plain | {"words": words, "word_spellings": spellings})
        own = {name: getattr(lens, name) for name in ("leading", "probabilities", "points")}
        own |= {"vectors": np.array(vectors), "bias": np.array(bias)}
        arrays |= {f"lens_{number}/{name}": array for name, array in own.items()}
    return headers, arrays


def read_lenses(headers: Sequence[Header], arrays: Arrays) -> tuple[Lens, ...]:
    lenses = tuple(_read(each, arrays.under(f"lens_{n}/")) for n, each in enumerate(headers))
    shapes = {(x.blocks, x.steps_a_block, x.leading.shape[2], x.points.shape[2]) for x in lenses}
    require(len(shapes) < 2, "a lens")
    return lenses


def _read(header: Header, arrays: Arrays) -> Lens:
    tokens, spellings, words = (texts(header[key]) for key in ("tokens", "spellings", "words"))
    leading = arrays.take("leading", None, len(tokens), None, kind=int)
    points = arrays.take("points", None, len(tokens), None, kind=np.float32)
    vectors = arrays.take("vectors", len(words), points.shape[2], kind=np.float32)
    bias = arrays.take("bias", len(words))
    blocks = len(leading) - 1
    require(blocks and len(points) - 1 in (blocks, 2 * blocks), "a lens's points")
    require(leading.shape[2] > 2 and 0 <= leading.min() <= leading.max() < len(words), "a word")
    require(len(spellings) == len(tokens) and header["focus"] in range(len(tokens)), "a token")
    vocabulary = zip(words, texts(header["word_spellings"]), vectors, bias, strict=True)
    return Lens(
        texts([header["prompt"]])[0],
        list(tokens),
        list(spellings),
        vocabulary=[Word(*each) for each in vocabulary],
        leading=leading,
        probabilities=arrays.take("probabilities", *leading.shape),
        points=points,
        focus=int(header["focus"]),
        is_masked=bool(header["is_masked"]),
        is_held=bool(header["is_held"]),
        cap=float(header["cap"]),
    )
