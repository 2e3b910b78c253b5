"""What a run asks of its model, whether it has the weights or only a recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, Self, final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.options import as_float


@final
@dataclass(frozen=True, eq=False)
class RecordedLayer:
    """`values` is (rows, width). `pooling` says how tokens or pixels became that row of numbers."""

    name: str
    values: Array
    pooling: str = ""


class Model(Protocol):
    """A `Network` works its answers out from `X`, (rows, features). A `Recording` recalls them."""

    @property
    def noun(self) -> str:
        """What sentences call it."""

    @property
    def cut(self) -> float:
        """Of two classes, the second wins only if its score leads by more than this."""

    @property
    def graded(self) -> bool:
        """Whether the scores say how confident the model is, and not only what it answers."""

    @property
    def gives_probabilities(self) -> bool:
        """Whether the scores are logits."""

    @property
    def rows(self) -> Array | None:
        """The positions of the only rows whose layers it can give. None if it can give any."""

    @property
    def pictures(self) -> Array | None:
        """Thumbnails of `rows`, if it read images."""

    @property
    def checkpoints(self) -> Sequence[tuple[float, Self]]:
        """Epochs, each with the model as it was then, if it keeps them itself."""

    def scores_for(self, X: Array) -> Array | None:
        """Each class's score or the predicted value, (rows, outputs), for all the data's rows."""

    def layers_for(self, X: Array) -> Sequence[RecordedLayer]:
        """The input, where it is numeric, and each layer's outputs, for the rows in the spaces."""

    def with_threshold(self, threshold: float | str) -> Self:
        """This model, choosing the second of two classes only above that probability."""


def probability(threshold: float | str) -> float:
    """A threshold, from a number or from text."""
    if not 0 < as_float(threshold) < 1:
        raise PlanefoldError(f"threshold must be a probability between 0 and 1, not {threshold!r}.")
    return float(threshold)


def cut_at(threshold: float | str, model: Model, classes: int) -> float:
    """The `cut` that a threshold stands for, in a model that chooses among so many classes."""
    chance = probability(threshold)
    if classes != 2 or not model.gives_probabilities:
        raise PlanefoldError(
            f"A threshold cuts between two classes' probabilities, but this {model.noun} gives "
            f"{classes if classes > 2 else 'none'}. Leave it out."
        )
    return float(np.log(chance / (1 - chance)))
