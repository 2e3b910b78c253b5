"""Whatever a user gives as a model's data, with the options for reading it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.labels import NoLabel
from planefold.data.options import Columns, Reading
from planefold.data.selection import without_rows
from planefold.data.sources import dataset, is_table, read_table, unlabelled
from planefold.data.table import Table
from planefold.errors import listed
from planefold.network import Feature, nameless


@dataclass(frozen=True)
class Source:
    """`given` is a table, (inputs, y), a loader, a folder or the like. It is None without data."""

    given: Any
    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)

    def parsed(self, expected: tuple[Feature, ...] = ()) -> "Source":
        """With a table parsed, once and for all. `expected` features help to find its header."""
        if not is_table(self.given):
            return self
        columns = replace(self.columns, schema=expected)
        return replace(self, given=read_table(self.given, self.reading, columns))

    def with_columns(self, **changes: Any) -> "Source":
        return replace(self, columns=replace(self.columns, **changes))

    @cached_property
    def table(self) -> Table:
        """The columns, less the y of (X, y)."""
        return read_table(self.given, self.reading)

    def read(self, *, labelled: bool = True, **changes: Any) -> Dataset:
        """The rows. Those with no label get an empty `label`, and zeros for `y`."""
        columns = replace(self.columns, **changes)
        with suppress(NoLabel):
            if labelled:
                return dataset(self.given, columns=columns, reading=self.reading)
        return unlabelled(self.given, columns=replace(columns, label=None), reading=self.reading)

    def names(self, option: object) -> list[str]:
        """The columns that an option gives by name or by position. Other names stay as they are."""
        if not isinstance(option, str | int | tuple):
            return []
        known = {str(place): column for place, column in enumerate(self.table.columns, 1)}
        words = [str(word).strip() for word in self.table.names_in(option)]
        found = [self.table.named(word) or known.get(word) for word in words]
        return [column.name if column else word for column, word in zip(found, words, strict=True)]


def order_note(data: Dataset) -> str:
    """Says which columns a model is given, where they have names and its inputs have none."""
    if nameless(data.features) or len(data.features) < 2:
        return ""
    return f"The model does not name its inputs, so they are taken as: {listed(data.features)}."


def without_gaps(data: Dataset, gaps: Array, unseen: Array | None = None) -> Dataset:
    """The data less the rows with a cell that the model refuses: a gap, or a new category."""
    refused = {
        "a missing value in {}, which the model has no imputer for": gaps,
        "a new category in {}, which the model's encoder refuses": unseen,
    }
    reasons = {
        reason.format(listed(np.array(data.features)[cells.any(axis=0)], 6)): np.any(cells, axis=1)
        for reason, cells in refused.items()
        if cells is not None and cells.any()
    }
    return without_rows(data, reasons) if reasons else data
