"""Two runs on the rows that they share."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import erfc
from typing import NamedTuple, final

import numpy as np

from planefold.analysis.layers import leading_layer
from planefold.analysis.shared_rows import NAME_THEM, same_classes, shared_rows
from planefold.arrays import Array, sample
from planefold.data.copies import row_groups
from planefold.data.dataset import Dataset
from planefold.data.target import NoTarget, Target
from planefold.errors import PlanefoldError
from planefold.geometry.folds import Folds
from planefold.geometry.similarity import linear_cka
from planefold.network import RecordedLayer
from planefold.run.run import SPACE_ROWS, Run
from planefold.run.space import Space, spaces_of

# Two runs have the same label if they agree on this share of the rows, which allows for mending.
SAME_LABEL = 0.8
# Predicted values differ if they are this many standard deviations apart: more than by rounding.
ROUNDING = 1e-4
# Signs are flipped at random this often, unless there are more than the second to flip.
FLIPS, MANY = 20_000, 200


class Scores(NamedTuple):
    """The runs' `values` on so many `rows`, and how often chance gives a gap as large.

    `layers` names the layers whose probes were scored, where a model gives no answers of its own.
    """

    values: tuple[float, float]
    rows: int
    chance: float
    layers: tuple[str, ...] = ()


@final
@dataclass(frozen=True, eq=False)
class Pair:
    """Runs `a` and `b`, and the positions in each one's data of the rows that they share."""

    a: Run
    b: Run
    rows: Array
    others: Array

    @staticmethod
    def of(a: Run, b: Run) -> "Pair":
        if not a.data or not b.data:
            raise PlanefoldError("Models are compared on rows, and one of these runs has no data.")
        pair = Pair(a, b, *shared_rows(a.data, b.data))
        if a.data.target and b.data.target and pair.agreed.mean() < SAME_LABEL:
            raise PlanefoldError(
                f"The two runs give different labels to {np.sum(~pair.agreed):,} of "
                f"{len(pair.rows):,} rows, so they predict different things or the rows are not "
                f"the same. {NAME_THEM}"
            )
        return pair

    @cached_property
    def data(self) -> Dataset:
        """The shared rows, as the first run has them."""
        assert self.a.data
        return self.a.data.subset(self.rows)

    @cached_property
    def _theirs(self) -> Dataset:
        assert self.b.data
        return self.b.data.subset(self.others)

    @cached_property
    def target(self) -> Target:
        """What both runs' labels are, if both have them."""
        return self.data.target if self._theirs.target else NoTarget()

    @cached_property
    def _classes(self) -> Array:
        return same_classes(self.data, self._theirs)

    @cached_property
    def agreed(self) -> Array:
        """Marks the shared rows that have the same label in both."""
        if bool(self.data.classes) != bool(self._theirs.classes):
            return np.zeros(len(self.rows), bool)
        if self.data.classes:
            return self._classes[self._theirs.y] == self.data.y
        return np.isclose(self.data.y, self._theirs.y, rtol=1e-5, atol=0)

    @cached_property
    def answers(self) -> tuple[Array, Array] | None:
        """Both models' decisions for the shared rows, in the first's terms, if they compare.

        A class that only the second has is −1.
        """
        if not (self.a.answers and self.b.answers) or bool(self.a.classes) != bool(self.b.classes):
            return None
        first, second = self.a.decisions[self.rows], self.b.decisions[self.others]
        if not self.a.classes:
            return first, second
        return (first, self._classes[second]) if (self._classes >= 0).any() else None

    @cached_property
    def differs(self) -> Array:
        """Marks the shared rows whose answer differs."""
        if not self.answers:
            return np.zeros(len(self.rows), bool)
        first, second = self.answers
        return np.abs(first - second) > (0 if self.a.classes else ROUNDING * first.std())

    @property
    def knowing(self) -> str:
        """The letters of the runs that know which rows they trained on: "AB", "A", "B" or ""."""
        return "A" * (self.a.held_out is not None) + "B" * (self.b.held_out is not None)

    @cached_property
    def unseen(self) -> Array | None:
        """Marks the shared rows that each `knowing` run held out. None if neither knows."""
        sides = (self.a.held_out, self.rows), (self.b.held_out, self.others)
        known = [held_out[rows] for held_out, rows in sides if held_out is not None]
        return np.logical_and.reduce(known) if known else None

    @cached_property
    def _fair(self) -> Array | None:
        """Marks the shared rows that a score counts. None if it counts all."""
        if self.unseen is None:
            return None if self.agreed.all() else self.agreed
        return self.unseen & self.agreed

    @cached_property
    def spaces(self) -> tuple[tuple[Space, ...], tuple[Space, ...]]:
        """Each run's spaces on the same rows of `data`. Their probes share their folds."""
        has_layers = np.ones(len(self.rows), bool)
        sides = (self.a, self.rows), (self.b, self.others)
        for run, rows in sides:
            has_layers &= run.model.rows is None or np.isin(rows, run.model.rows)
        if not has_layers.any():
            raise PlanefoldError(
                "The runs kept the layers of different samples of their rows. Record both on the "
                "same rows, in the same order."
            )
        kept = np.flatnonzero(has_layers)[sample(has_layers.sum(), SPACE_ROWS)]
        first, second = (_layers(run, rows[kept]) for run, rows in sides)
        both = spaces_of(
            [*first, *second], kept, self.data, target=self.target, held_out=self._fair
        )
        return both[: len(first)], both[len(first) :]

    @cached_property
    def leading(self) -> tuple[Space, Space]:
        """The space of each that says most about it."""
        first, second = (
            _best(side) if self.target and not run.answers else side[leading_layer(run)]
            for run, side in zip((self.a, self.b), self.spaces, strict=True)
        )
        return first, second

    @cached_property
    def poolings(self) -> tuple[str, str] | None:
        """How each run made one row of a text's tokens, if they did it differently."""
        first, second = (
            next((space.pooling.split(",")[0] for space in side if "token" in space.pooling), "")
            for side in self.spaces
        )
        return (first, second) if first and second and first != second else None

    @cached_property
    def likeness(self) -> tuple[Array, Array]:
        """The linear CKA of each space of `a` with each of `b`, and what chance would give."""
        return linear_cka(*([space.values for space in side] for side in self.spaces))

    @cached_property
    def scores(self) -> Scores | None:
        """The models' scores or, unless both answer, their best probes'. None with no labels."""
        if not self.target:
            return None
        if self.answers:
            folds = Folds.of(self.data, self.target, _copies(self.data), self._fair)
            return _scores(folds, *self.answers)
        first, second = map(_best, self.spaces)
        found = _scores(first.folds, first.probe.decisions, second.probe.decisions)
        return found._replace(layers=(first.name, second.name))


def _best(spaces: tuple[Space, ...]) -> Space:
    return max(spaces, key=lambda space: space.probe_score)


def _copies(data: Dataset) -> Array:
    return row_groups(replace(data, groups=None, times=None))


def _layers(run: Run, rows: Array) -> list[RecordedLayer]:
    """A run's layers for the rows at these positions in its data."""
    assert run.data
    layers = run.model.layers_for(run.data.X[rows])
    places = slice(None) if run.model.rows is None else np.searchsorted(run.model.rows, rows)
    return [replace(layer, values=layer.values[places]) for layer in layers]


def _scores(folds: Folds, first: Array, second: Array) -> Scores:
    rows, target = folds.scored, folds.target
    if not rows.any():
        return Scores((np.nan, np.nan), 0, 1.0)
    y = folds.y[rows]
    gains = target.losses(second[rows], y) - target.losses(first[rows], y)
    scores = folds.score(first), folds.score(second)
    return Scores(scores, len(y), sign_test(np.bincount(folds.groups[rows], gains)))


def sign_test(gains: Array) -> float:
    """How often the groups' gains would add up as far from 0 if each could as well be a loss.

    For single rows that are right or wrong, this is McNemar's exact test.
    """
    gains = gains[gains != 0]
    if len(gains) > MANY:
        return erfc(abs(gains.sum()) / np.sqrt(2 * np.sum(gains**2)))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (FLIPS, len(gains)))
    return float(np.mean(np.abs(signs @ gains) >= abs(gains.sum()) * (1 - 1e-9)))
