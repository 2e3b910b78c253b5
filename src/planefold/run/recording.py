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
    """`layers` hold the rows of the data at the positions `rows`, in the order that they ran.

    `scores`, (all rows of the data, classes), is None if the model does not answer the label; for
    regression it has one column. `head` is the dense network that makes those scores from the last
    of `layers`, if there is one. `checkpoints` pairs epochs with earlier recordings of the rows.
    """

    layers: tuple[RecordedLayer, ...]
    rows: Array
    scores: Array | None = None
    head: Network | None = None
    checkpoints: tuple[tuple[float, "Recording"], ...] = ()
