"""Labelled rows, dealt into folds so that no row is judged by a copy of itself or by its group."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS, joined, row_groups
from planefold.data.dataset import Dataset
from planefold.data.outliers import outlier_rows
from planefold.data.target import Target

# Up to this many rows are dealt into ten folds, since the rows that a model lacks cost it most
# when they are few. More are dealt into five.
FEW_ROWS = 2000


@final
@dataclass(frozen=True, eq=False)
class Folds:
    """Rows with the truths `y`. Those that share a number in `copies` or `subjects` share a fold.

    If `held_out` marks test rows, only they are scored: a model flatters its training rows.
    """

    y: Array
    target: Target
    copies: Array
    usual: Array  # Marks all rows but those with an outlying value, which would swamp any fit.
    subjects: Array | None = None
    held_out: Array | None = None

    @staticmethod
    def of(data: Dataset, target: Target, copies: Array, held_out: Array | None = None) -> "Folds":
        """For all of the data's rows. Its subjects, or stretches of time, stay together."""
        is_grouped = data.groups is not None or data.times is not None
        subjects = row_groups(data) if is_grouped else None
        return Folds(data.y, target, copies, ~outlier_rows(data), subjects, held_out)

    @cached_property
    def groups(self) -> Array:
        """A number from 0 for each row, shared by the rows that stay together."""
        groups = np.unique(self.copies, return_inverse=True)[1]
        if self.subjects is not None:
            groups = joined(np.unique(self.subjects, return_inverse=True)[1], groups)
        return np.unique(groups, return_inverse=True)[1]

    @cached_property
    def distinct(self) -> int:
        """How many rows are no copy of another."""
        return len(np.unique(self.copies))

    @property
    def is_cross_validated(self) -> bool:
        """If not, as for a truth table, each fold's model learns from all the rows."""
        return self.distinct >= FEWEST_ROWS and bool(self.groups.any())

    @cached_property
    def are_enough(self) -> bool:
        """Whether a score says anything of new rows."""
        return self.is_cross_validated and len(np.unique(self.copies[self.scored])) >= FEWEST_ROWS

    @cached_property
    def fold(self) -> Array:
        return deal(self.groups)

    @cached_property
    def fitted(self) -> Array:
        """Marks the rows that each fold's model learns from, (folds, rows)."""
        return (self.fold != np.unique(self.fold)[:, None]) | (not self.is_cross_validated)

    @cached_property
    def scored(self) -> Array:
        """Marks the rows that a score counts. With no test row, `are_enough` is false."""
        return self.usual if self.held_out is None else self.usual & self.held_out

    @cached_property
    def guess(self) -> float:
        """The score of always giving one answer."""
        return self.target.chance(self.y[self._counted])

    @property
    def _counted(self) -> Array:
        return self.scored if self.scored.any() else self.usual

    def score(self, decisions: Array, rows: Array | slice = slice(None)) -> float:
        """The accuracy or R² of the decisions for these rows."""
        counted = self._counted[rows]
        return self.target.score(decisions[counted], self.y[rows][counted])

    def error(self, decisions: Array, rival: Array | None = None) -> float:
        """The standard error of the decisions' score, or of its lead over a rival's decisions.

        A group's rows rise and fall together, so each group is one piece of evidence.
        """
        counted = self._counted
        y, groups = self.y[counted], np.unique(self.groups[counted], return_inverse=True)[1]
        losses = self.target.losses(decisions[counted], y)
        if rival is not None:
            losses = losses - self.target.losses(rival[counted], y)
        sums = np.bincount(groups, losses - losses.mean())
        # One more group's worth of doubt, since a few rows can all be right by luck.
        return float(np.sqrt(np.sum(sums**2) / len(y) ** 2 + 1 / len(sums) ** 2))


def deal(groups: Array, count: int | None = None) -> Array:
    """A fold for each row, from 0, given its group's number from 0. Labels play no part."""
    count = count or (10 if len(groups) <= FEW_ROWS else 5)
    return np.random.default_rng(0).permutation(groups.max() + 1)[groups] % count
