"""The values that X may take, so that it is always a row that could exist."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.data.dataset import Dataset
from planefold.network import Feature
from planefold.network.features import categorical_mask


@final
@dataclass(frozen=True, eq=False)
class Domain:
    """For each feature: its range, whether its numbers are all whole, and whether it has gaps."""

    schema: tuple[Feature, ...]
    low: Array
    high: Array
    whole: Array
    gaps: Array

    @staticmethod
    def of(schema: tuple[Feature, ...], data: Dataset | None) -> "Domain":
        """What the data holds. Without data, any number could exist."""
        if not data:
            last = np.array([len(feature.categories) - 1.0 for feature in schema])
            coded = last >= 0
            low, high = np.where(coded, 0, -1e300), np.where(coded, last, 1e300)
            return Domain(schema, low, high, whole=coded, gaps=np.zeros(len(schema), bool))
        X, gaps = data.X, np.isnan(data.X)
        low, high = np.nan_to_num(np.fmin.reduce(X)), np.nan_to_num(np.fmax.reduce(X))
        # Every float past 2**53 is whole, by accident.
        whole = (np.equal(X, np.floor(X)) | gaps).all(axis=0) & (np.maximum(-low, high) < 2**53)
        return Domain(schema, low, high, whole=whole, gaps=np.logical_or.reduce(gaps))

    @cached_property
    def categorical(self) -> Array:
        return categorical_mask(self.schema)

    @property
    def is_mixed(self) -> bool:
        """Whether rows hold anything but numbers."""
        return bool((self.categorical | self.gaps).any())

    def including(self, rows: Array) -> "Domain":
        """Widened to hold these rows, which the user asked for."""
        low, high = np.fmin.reduce([self.low, *rows]), np.fmax.reduce([self.high, *rows])
        return replace(self, low=low, high=high, gaps=self.gaps | np.isnan(rows).any(axis=0))

    def snap(self, x: Numeric) -> Numeric:
        """The nearest values that are in range, and whole where they must be. Gaps stay."""
        inside = np.clip(x, self.low, self.high)
        return np.where(self.whole, np.floor(inside + 0.5), inside) if self.whole.any() else inside
