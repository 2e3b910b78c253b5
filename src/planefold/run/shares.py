"""A recorded row's contributions, which are kept because only the model can give them."""

import json
from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.run.archive import Arrays, pack_json, require, texts

InputKind = Literal["text", "image", "table", "other"]


class RowShares(NamedTuple):
    """For each class, or for the value predicted: `base`, (outputs,), is the score with every part
    removed, and `values` is each part's share of the rest.

    `values` is (outputs, words) with the row's `words`, (outputs, down, across) for an image, or
    (outputs, features). `picture`, uint8 (height, width, 3), is an image as the model saw it.
    """

    base: Array
    values: Array
    words: tuple[str, ...] = ()
    picture: Array | None = None

    @property
    def kind(self) -> InputKind:
        return "text" if self.words else "table" if self.picture is None else "image"


def shares_parts(kept: Mapping[int, RowShares]) -> dict[str, Array]:
    """The arrays of a run file for the shares of some rows, by their positions in the data."""
    if not kept:
        return {}
    rows = [[row, each.values.shape[1:], each.words] for row, each in kept.items()]
    pictures = [each.picture for each in kept.values() if each.picture is not None]
    return ({"shares/pictures": np.array(pictures)} if pictures else {}) | {
        "shares/rows": pack_json(rows),
        "shares/base": np.array([each.base for each in kept.values()]),
        "shares/values": np.hstack([e.values.reshape(len(e.base), -1) for e in kept.values()]),
    }


def read_shares(arrays: Arrays, data: Dataset) -> dict[int, RowShares]:
    if "shares/rows" not in arrays:
        return {}
    rows = json.loads(arrays.take("shares/rows", None, kind=np.uint8).tobytes())
    outputs, ends = len(data.classes) or 1, np.cumsum([np.prod(shape) for _, shape, _ in rows])
    bases = arrays.take("shares/base", len(rows), outputs)
    values = np.split(arrays.take("shares/values", outputs, ends[-1]), ends[:-1], axis=1)
    kept, pictures = {}, arrays.maybe("shares/pictures", len(rows), None, None, 3, kind=np.uint8)
    for place, ((row, shape, words), own) in enumerate(zip(rows, values, strict=True)):
        picture = None if pictures is None else pictures[place]
        fits = len(shape) == (1 if picture is None else 2) and len(words) in (0, shape[0])
        require(row in range(len(data)) and fits, "a row's shares")
        kept[int(row)] = RowShares(
            bases[place], own.reshape(outputs, *shape), texts(words), picture
        )
    return kept
