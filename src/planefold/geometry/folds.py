"""Labelled rows, dealt into folds so that no row is judged by a copy of itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS
from planefold.data.outliers import wild_targets
from planefold.geometry.linear import finite
from planefold.geometry.statistics import score

FOLDS = 5


@final
@dataclass(frozen=True, eq=False)
class Folds:
    """`y` holds positions among `classes` classes, or values if there are none.

    `groups` numbers the different rows from 0, in order. Copies share a number, and so a fold.
    """

    y: Array
    classes: int
    groups: Array

    @cached_property
    def originals(self) -> Array:
        """The position of the first row of each group."""
        return np.unique(self.groups, return_index=True)[1]

    @property
    def is_cross_validated(self) -> bool:
        return len(self.originals) >= FEWEST_ROWS

    @cached_property
    def fold(self) -> Array:
        """Each row's fold. Labels play no part in the deal."""
        return np.random.default_rng(0).permutation(len(self.originals))[self.groups] % FOLDS

    @cached_property
    def fitted(self) -> Array:
        """Marks the rows that each fold's model learns from, (folds, rows)."""
        return (self.fold != np.arange(FOLDS)[:, None]) | (not self.is_cross_validated)

    @cached_property
    def present(self) -> Array:
        """The classes that have rows."""
        return np.unique(self.y) if self.classes else np.zeros(0, int)

    @cached_property
    def guess(self) -> float:
        """The score of always giving one answer."""
        return float(np.bincount(self.y).max() / len(self.y)) if self.classes else 0.0

    @cached_property
    def counted(self) -> Array:
        """Marks all rows but those with a wild target, which would swamp any fit or score."""
        return np.ones(len(self.y), bool) if self.classes else ~wild_targets(self.y)

    def score(self, decisions: Array, rows: Array | slice = slice(None)) -> float:
        """The accuracy or R² of the decisions for these rows."""
        kept = self.counted[rows]
        return score(decisions[kept], self.y[rows][kept], bool(self.classes))


def copies(layers: Iterable[Array]) -> Array:
    """A number for each row, shared by rows that are equal in every layer, (rows, width)."""
    random, keys = np.random.default_rng(0), np.zeros((1, 4))
    for layer in layers:
        values = finite(layer)
        # Each value is compared by its own size, since rounding differs from batch to batch.
        typical = np.abs(values).mean(axis=0) + 1e-300
        squeezed = np.arcsinh((values * 100 / typical).astype(np.float32))
        keys = keys + squeezed @ random.normal(size=(len(typical), 4)) / len(typical) ** 0.5
    order = keys[:, 0].argsort()
    is_new = np.abs(np.diff(keys[order], axis=0)).max(axis=1) > 1e-4
    groups = np.empty(len(keys), int)
    groups[order] = np.append(0, is_new.cumsum())
    first = np.unique(groups, return_index=True)[1]
    return first.argsort().argsort()[groups]
