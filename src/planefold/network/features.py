"""A feature: one of the user's columns, numeric or categorical."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array

Label = str | int | float | bool

# The code of a category that a feature does not list.
UNSEEN = -1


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
        values = np.asarray(cells, object if self.categories else None)
        if not self.categories:
            return values.astype(float)
        codes = {category: code for code, category in enumerate(self.categories)}
        return np.array([np.nan if v is None or v != v else codes.get(v, UNSEEN) for v in values])

    def decode(self, value: float) -> Label | None:
        """One number or code in the user's terms, or None for a gap."""
        if np.isnan(value):
            return None
        if self.categories:
            return None if value == UNSEEN else self.categories[int(value)]
        return int(value) if float(value).is_integer() and abs(value) < 2**53 else float(value)


def named_schema(names: Sequence[str], schema: Sequence[Feature]) -> tuple[Feature, ...]:
    """`schema` under these names. Without one, every feature is a plain number."""
    if not schema:
        return tuple(map(Feature, names))
    return tuple(replace(feature, name=name) for feature, name in zip(schema, names, strict=True))
