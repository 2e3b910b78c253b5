"""A part of a picture: marks, with the keys, notes, gestures and widgets that belong to them."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias, Union

import numpy as np

from planefold.scene.controls import Film, Gesture, Widget
from planefold.scene.marks import Mark

if TYPE_CHECKING:
    from planefold.scene.scene import Key


class Hint(str):
    """What a reader can do with a part on a page."""


# Any other text is a note. Parts add up by standing in a list, to any depth. None, False and ""
# are nothing, so `applies and "A note."` is a part.
Item: TypeAlias = Union[Mark, "Key", str, Gesture, Widget, Film]
Part: TypeAlias = Item | bool | np.bool_ | Sequence["Part"] | None


def items_of(part: Part) -> Iterator[Item]:
    """All that a part holds, in order."""
    if isinstance(part, Sequence) and not isinstance(part, str):
        for inner in part:
            yield from items_of(inner)
    elif part and not isinstance(part, bool | np.bool_):
        yield part


def marks_of(part: Part) -> list[Mark]:
    return [item for item in items_of(part) if isinstance(item, Mark)]


def notes_of(part: Part) -> list[str]:
    """A part's notes, each once."""
    texts = (item for item in items_of(part) if isinstance(item, str))
    return list(dict.fromkeys(text for text in texts if not isinstance(text, Hint)))
