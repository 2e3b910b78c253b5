"""What a model did to some rows, kept without the model."""

from dataclasses import dataclass
from typing import final

from planefold.arrays import Array
from planefold.network import Network


@final
@dataclass(frozen=True, eq=False)
class RecordedLayer:
    """`values` is (rows, width). `pooling` says how tokens or pixels became that row of numbers."""

    name: str
    values: Array
    pooling: str = ""


@final
@dataclass(frozen=True, eq=False)
class Recording:
    """`layers` hold the rows of the data at the ascending positions `rows`, in the order they ran.

    `scores`, (all rows of the data, classes), is None if the model does not answer the label; for
    regression it has one column. As in a Network, `cut` has been added to the first of two scores.
    Unless `graded`, the scores only mark the model's answers, and say nothing of its confidence.
    `head` is the dense network that makes those scores from the last of `layers`, if there is one.
    `checkpoints` pairs epochs with recordings of the same rows, from the first to the final one.
    `pictures`, uint8 (len(rows), height, width, 3), show the rows if they are images.
    """

    layers: tuple[RecordedLayer, ...]
    rows: Array
    scores: Array | None = None
    head: Network | None = None
    checkpoints: tuple[tuple[float, "Recording"], ...] = ()
    pictures: Array | None = None
    cut: float = 0.0
    graded: bool = True

    def __repr__(self) -> str:
        return f"<Recording of {len(self.layers)} layers on {len(self.rows)} rows>"

    @property
    def architecture(self) -> tuple[object, ...]:
        """What a checkpoint shares with the final recording: the layers' names and shapes."""
        return self.scores is None, *((layer.name, layer.values.shape) for layer in self.layers)
