"""Labelled rows, ready for a network."""

from dataclasses import dataclass, field
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.network import Label


@final
@dataclass(frozen=True, eq=False)
class Dataset:
    """Finite features `X`, (rows, features), in the user's units, and a target `y`, (rows,).

    `y` holds positions in `classes`, or the values to predict when `classes` is empty.
    An empty `label` means that the rows came with none, and `y` is what a network said of them.
    """

    X: Array
    y: Array
    features: tuple[str, ...]
    label: str = "label"
    classes: tuple[Label, ...] = ()
    name: str = "data"  # Never a path: it is printed in pages that people share.
    rows_read: int = 0
    row_numbers: Array = field(default_factory=lambda: np.zeros(0, int))  # In the source, from 1.
    left_out: tuple[str, ...] = ()  # Sentences on the rows and columns not used, and why.
    credit: str = ""  # Where the data comes from, or that it is synthetic.

    def __post_init__(self) -> None:
        if not len(self.row_numbers):
            vars(self)["row_numbers"] = np.arange(1, len(self.X) + 1)
        vars(self)["rows_read"] = self.rows_read or len(self.X)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self)} rows, {len(self.features)} features, {self.task}>"
        )

    @property
    def task(self) -> str:
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> Array:
        """`y` in the user's own labels."""
        return np.array(self.classes)[self.y] if self.classes else self.y

    @property
    def counts(self) -> Array:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=len(self.classes))
