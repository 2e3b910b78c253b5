"""A small change to few columns that gives a row another answer.

A move sets one column to the value that it has in some row of the data, and its near copies to
theirs in that row. The search takes a fixed number of steps and has no branch, so it serves
formulas too.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, final

import numpy as np

from planefold.analysis.effects import Effects, class_position, explained_run
from planefold.analysis.near_copies import near_copies
from planefold.arrays import Array, Numeric
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import evenly, inliers, sample, standardiser
from planefold.network import UNSEEN, Label
from planefold.network.features import categorical_mask
from planefold.options import items, positions, real
from planefold.run.run import Run

# A change of category, or of a number by this many standard deviations, is a distance of 1.
DEVIATIONS = 3
# What each changed column adds to the distance, so that few columns are preferred.
CHARGE = 0.25
STEPS, MOST_STEPS = 4, 24
# The values tried for a number while searching, and while trimming what was found.
COARSE, FINE, CATEGORIES = 14, 80, 60
NEVER = 1e9

# From scores, (classes, rows), how far past the goal each row is. Above 0 is there.
Goal = Callable[[Numeric], Numeric]


class Candidate(NamedTuple):
    """A changed row, (features,), with its effects, (channels, features), and its cost."""

    row: Numeric
    effects: Numeric
    cost: Numeric

    def or_cheaper(self, other: "Candidate") -> "Candidate":
        better = other.cost < self.cost
        return Candidate(*(np.where(better, b, a) for a, b in zip(self, other, strict=True)))


class Moves(NamedTuple):
    """Each move's column, (moves,), its effects, (channels, moves), and its cost.

    `values`, (moves, copies), are for that column and then its near copies.
    """

    columns: Array
    values: Numeric
    effects: Numeric
    costs: Numeric = 0


@final
class Search:
    """The moves open on some groups of near copies. `defer` lets a page work out their effects."""

    def __init__(
        self,
        effects: Effects,
        data: Dataset,
        groups: Sequence[list[int]],
        *,
        defer: Callable[[Array], Numeric] = np.asarray,
    ) -> None:
        self.effects, X = effects, data.X[sample(len(data), 20_000)]
        self._is_category = categorical_mask(data.schema)
        self._scale, self.width = np.ones(X.shape[1]), max(map(len, groups))
        # The first of a group stands for all of it. Its row in `_members` is padded with itself.
        self._leaders, self._ranks = np.arange(X.shape[1]), np.zeros(X.shape[1], int)
        self._members = np.tile(self._leaders[:, None], self.width)
        for group in groups:
            self._leaders[group], self._ranks[group] = group[0], range(len(group))
            self._members[group[0], : len(group)] = group
            if len(usual := X[_usual(X, group), group[0]]):
                self._scale[group[0]] = DEVIATIONS * standardiser(usual)[1]

        def moves(most: int) -> Moves:
            rows = [X[self._sources(X, group, most)] for group in groups]
            columns = np.repeat([group[0] for group in groups], list(map(len, rows)))
            factors = map(effects.factors, groups, rows)
            return Moves(
                columns,
                np.take_along_axis(np.concatenate(rows), self._members[columns], axis=1),
                np.concatenate([weights @ defer(terms) for weights, terms in factors], axis=1),
            )

        self._coarse, self._fine = moves(COARSE), moves(FINE)

    def _sources(self, X: Array, group: list[int], most: int) -> Array:
        """The rows whose values are tried: the commonest categories, or up to `most` numbers."""
        if not self._is_category[group[0]]:
            rows = _usual(X, group)
            return rows[_spread(X[rows, group[0]], most)]
        codes, rows, counts = np.unique(X[:, group[0]], return_index=True, return_counts=True)
        is_named = ~np.isnan(codes) & (codes != UNSEEN)
        return rows[is_named][np.argsort(-counts[is_named], kind="stable")[:CATEGORIES]]

    def _start(self, x: Numeric) -> Candidate:
        """X itself, with the effects of each group gathered in its first column."""
        effects, places = self.effects(x[None])[:, :, 0], np.arange(len(x))
        is_own = self._leaders[self._members] == places[:, None]
        is_own &= self._ranks[self._members] == np.arange(self.width)
        return Candidate(x, np.sum(effects[:, self._members] * is_own, axis=2), 0.0)

    def costs(self, new: Numeric, old: Numeric, columns: Array) -> Numeric:
        """The cost of each value in place of the old one. Filling a gap is a distance of 1."""
        is_leap = self._is_category[columns] | np.isnan(old)
        distance = np.where(is_leap, 1, np.abs(new - old) / self._scale[columns])
        return np.where((new == old) | np.isnan(new), 0, distance + CHARGE)

    def _priced(self, moves: Moves, start: Candidate) -> Moves:
        """The moves with their costs, and those that put a column back as it was at the start."""
        back = np.unique(moves.columns)
        columns = np.append(moves.columns, back)
        values = np.concatenate([moves.values, start.row[self._members[back]]])
        effects = np.concatenate([moves.effects, start.effects[:, back]], axis=1)
        return Moves(
            columns, values, effects, self.costs(values[:, 0], start.row[columns], columns)
        )

    def __call__(self, x: Numeric, goal: Goal, steps: int = STEPS) -> tuple[Numeric, Numeric]:
        """The cheapest changed row found for `x`, (features,), and whether it reaches the goal."""
        places, start = np.arange(len(x)), self._start(x)
        coarse, fine = self._priced(self._coarse, start), self._priced(self._fine, start)

        def tried(at: Candidate, moves: Moves) -> tuple[Numeric, Numeric]:
            """After each move: how far past the goal the row is, and the whole change's cost."""
            others = np.sum(at.effects, axis=1, keepdims=True) - at.effects
            spent = self.costs(at.row, x, places) * (self._ranks == 0)
            past = goal(self.effects.scores(others[:, moves.columns] + moves.effects))
            return past, (np.sum(spent) - spent)[moves.columns] + moves.costs

        def moved(at: Candidate, moves: Moves, merits: Numeric, costs: Numeric) -> Candidate:
            """The row after the move of most merit."""
            move = np.argmax(merits)
            column = np.sum((np.arange(len(merits)) == move) * moves.columns)
            row = np.where(self._leaders == column, moves.values[move][self._ranks], at.row)
            effects = np.where(places == column, moves.effects[:, move][:, None], at.effects)
            return Candidate(row, effects, costs[move])

        def cheapest(at: Candidate, moves: Moves, outcome: tuple[Numeric, Numeric]) -> Candidate:
            costs = np.where(outcome[0] > 1e-9, outcome[1], NEVER)
            return moved(at, moves, -costs, costs)

        first = tried(start, coarse)
        best = cheapest(start, coarse, first)
        short = goal(self.effects.scores(np.sum(start.effects, axis=1, keepdims=True)))[0]
        # One path takes the most progress for its cost, and the other the most progress.
        for is_thrifty in (True, False):
            at, (past, costs) = start, first
            for _ in range(steps - 1):
                is_open = (costs > at.cost + CHARGE / 2) & (past <= 1e-9)
                merits = (past - short) / (costs + 1e-9) if is_thrifty else past
                at = moved(at, coarse, np.where(is_open, merits, -NEVER), costs)
                past, costs = tried(at, coarse)
                best = best.or_cheaper(cheapest(at, coarse, (past, costs)))
        # The moves may have gone further than they needed to.
        for _ in range(steps // 2):
            best = best.or_cheaper(cheapest(best, fine, tried(best, fine)))
        return best.row, best.cost < NEVER


def _usual(X: Array, group: list[int]) -> Array:
    """The rows that have all of a group's numbers, and no outlier, in order of the first."""
    rows = np.flatnonzero(~np.isnan(X[:, group]).any(axis=1))
    rows = rows[inliers(X[rows][:, group])]
    return rows[np.argsort(X[rows, group[0]], kind="stable")]


def _spread(ordered: Array, most: int) -> Array:
    """The places of some different values: half of them evenly by rank, and half evenly by size."""
    places = np.unique(ordered, return_index=True)[1]
    if len(places) <= most:
        return places
    by_size = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], most // 2))
    places = np.append(evenly(len(ordered), most // 2 + 2), by_size)
    return places[np.unique(ordered[places], return_index=True)[1]]


def free_groups(data: Dataset, columns: Sequence[int], keep: Sequence[int]) -> list[list[int]]:
    """The groups of near copies that hold `columns`, in their order. To keep one is to keep all."""
    homes = {column: tuple(group) for group in near_copies(data) for column in group}
    groups = dict.fromkeys(homes[column] for column in columns)
    return [list(group) for group in groups if set(group).isdisjoint(keep)]


def away_from(answer: Numeric) -> Goal:
    """Any class but the one at this position."""
    return lambda scores: -_lead(scores, answer)


def towards(answer: Numeric) -> Goal:
    return lambda scores: _lead(scores, answer)


def reaching(value: Numeric, now: Numeric, unit: float) -> Goal:
    """A prediction at `value` or beyond it, seen from `now`. `unit` is the label's scale."""
    return lambda scores: (scores[0] - value) / unit * np.where(value < now, -1, 1)


def _lead(scores: Numeric, answer: Numeric) -> Numeric:
    is_own = np.equal(np.arange(len(scores))[:, None], answer)
    runner_up = np.max(np.where(is_own, -1e30, scores), axis=0)
    return np.sum(np.where(is_own, scores, 0), axis=0) - runner_up


def counterfactual(
    run: Run, row: Any, keep: Any = (), *, to: Any = None
) -> dict[str, Label | None] | None:
    """New values for a few columns of a row, counted from 1, that change the network's answer.

    The columns in `keep` are left alone. `to` is the class to reach or, in regression, the value.
    It gives None if no change is found, and nothing to change if the row is there already.
    """
    data = explained_run(run, "counterfactual").data
    assert data
    kept = positions("column to keep", keep, data.features)
    if len(items(row)) != 1:
        raise PlanefoldError(f"counterfactual takes one row's number, not {row!r}.")
    place = run.positions(items(row))[0]
    x, answer = data.X[place], run.decisions[place]
    if not run.classes:
        if to is None:
            raise PlanefoldError(f"{data.label} is a number, so give the value to reach as to=.")
        target = real("to", to)
        goal = reaching(target, answer, float(standardiser(data.y)[1]))
    else:
        target = -1 if to is None else class_position(run, to)
        goal = away_from(answer) if to is None else towards(target)
    if target == answer:
        return {}
    effects = Effects(run.network, data.X[sample(len(data), 1000)])
    if not (free := free_groups(data, effects.used.tolist(), kept)):
        return None
    search = Search(effects, data, free)
    for steps in (STEPS, MOST_STEPS):
        changed, is_found = search(x, goal, steps)
        if is_found:
            columns = np.flatnonzero(search.costs(changed, x, np.arange(len(x))))
            return {data.features[c]: data.schema[c].decode(changed[c]) for c in columns}
    return None
