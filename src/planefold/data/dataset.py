"""Rows, with their labels if they have any, ready for a model."""

from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.data.target import NoTarget, Target
from planefold.network import Feature, Label
from planefold.network.features import named_schema


@final
@dataclass(frozen=True, eq=False)
class Dataset:
    """Features `X`, (rows, features), in the user's units, and a target `y`, (rows,).

    `X` holds a category as its code in `schema`, and a gap as NaN.
    `y` holds positions in `classes`, or the values to predict when `classes` is empty.
    An empty `label` means that the rows came with none, and `y` is what a model said of them, or 0.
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
    schema: tuple[Feature, ...] = ()
    held_out: Array | None = None  # Marks the user's own test rows.
    row_names: Array | None = None  # Text for each row, from `name=`.
    examples: Array | None = None  # Each row as itself: text, or uint8 (rows, height, width, 3).
    groups: Array | None = None  # Rows of one subject share a number, and stay on one side.
    group_by: str = ""  # The column that gave `groups`.
    times: Array | None = None  # Whole numbers that rise with time, if the latest rows are tested.
    time_by: str = ""  # The columns that gave `times`, or words for the rows' own order.
    # The table's columns that are no features, whole, to colour by. No run file or page holds them.
    other_columns: tuple[Column, ...] = ()

    def __post_init__(self) -> None:
        if not len(self.row_numbers):
            vars(self)["row_numbers"] = np.arange(1, len(self.X) + 1)
        vars(self)["rows_read"] = self.rows_read or len(self.X)
        vars(self)["schema"] = named_schema(self.features, self.schema)

    def __len__(self) -> int:
        return len(self.X)

    def __repr__(self) -> str:
        return (
            f"<Dataset {self.name}: {len(self)} rows, {len(self.features)} features, {self.task}>"
        )

    def subset(self, rows: Array) -> "Dataset":
        """The rows at these positions, or under this mask."""
        by_row: dict[str, Any] = {
            k: v[rows] for k, v in vars(self).items() if isinstance(v, np.ndarray)
        }
        return replace(self, **by_row)

    @property
    def target(self) -> Target:
        """What the labels are, and so what a score can be measured against."""
        return Target.of(self.classes) if self.label else NoTarget()

    @property
    def task(self) -> str:
        return Target.of(self.classes).task

    @property
    def labels(self) -> Array:
        """`y` in the user's own labels."""
        return Target.of(self.classes).labels(self.y)

    @property
    def counts(self) -> Array:
        """The number of rows in each class."""
        return np.bincount(self.y, minlength=len(self.classes))
