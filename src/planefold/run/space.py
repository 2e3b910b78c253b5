"""The rows as the input or one layer holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.geometry.planes import leading_directions
from planefold.geometry.probes import linear_probe
from planefold.run.recording import RecordedLayer


@final
@dataclass(frozen=True, eq=False)
class Space:
    """`values`, (rows, width), belong to the positions `rows` in `data`."""

    name: str
    rows: Array
    values: Array
    pooling: str
    data: Dataset

    @cached_property
    def xy(self) -> Array:
        """Where each row is drawn, (rows, 2)."""
        centred = np.pad(self.values - self.values.mean(axis=0), ((0, 0), (0, 1)))
        return centred @ leading_directions(centred)

    @cached_property
    def probe_score(self) -> float:
        """The cross-validated score of a linear probe on every dimension."""
        usual = np.ones(len(self.rows), bool)
        return linear_probe(self.values, self.data.y[self.rows], bool(self.data.classes), usual)


def spaces_of(layers: Sequence[RecordedLayer], rows: Array, data: Dataset) -> tuple[Space, ...]:
    return tuple(Space(layer.name, rows, layer.values, layer.pooling, data) for layer in layers)
