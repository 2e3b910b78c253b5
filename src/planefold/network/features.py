"""A feature: one of the user's columns, numeric or categorical."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN, Label, codes_in
from planefold.cells.column import Column, column_of
from planefold.cells.quantities import converted
from planefold.errors import PlanefoldError


@final
@dataclass(frozen=True)
class Feature:
    """In an array of rows, a category stands as its position in `categories`, and a gap as NaN.

    `unit` is what the column's numbers count, such as "kg" or "%", if its cells said so.
    """

    name: str
    categories: tuple[Label, ...] = ()
    unit: str = ""

    def encode(self, cells: Any) -> Array:
        """Cells in the user's terms, (rows,), as numbers or codes."""
        return self.read(column_of(self.name, cells))

    def read(self, column: Column) -> Array:
        """A column as this feature's codes, or as numbers in its unit. A stray word is a gap."""
        if self.categories:
            return codes_in(column, self.categories)
        if len(column.words) and not column.filled:
            raise PlanefoldError(
                f"The network takes numbers for {self.name!r}, but row {column.words[0] + 1} holds "
                f"{column.cell(column.words[0])!r}."
            )
        return converted(column, self.unit)

    def decode(self, value: float) -> Label | None:
        """One number or code in the user's terms, or None for a gap."""
        if np.isnan(value):
            return None
        if self.categories:
            return None if value == UNSEEN else self.categories[int(value)]
        return int(value) if float(value).is_integer() and abs(value) < 2**53 else float(value)


def categorical_mask(schema: Sequence[Feature]) -> Array:
    """Mark the features that hold categories, (features,)."""
    return np.array([bool(feature.categories) for feature in schema], bool)


def named_schema(names: Sequence[str], schema: Sequence[Feature]) -> tuple[Feature, ...]:
    """`schema` under these names. Without one, every feature is a plain number."""
    if not schema:
        return tuple(map(Feature, names))
    return tuple(
        feature if feature.name == name else replace(feature, name=name)
        for feature, name in zip(schema, names, strict=True)
    )
