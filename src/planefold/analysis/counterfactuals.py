"""A small change to few columns that gives a row another answer.

A move gives one group of columns the values that it has in some row of the data. The search takes
a fixed number of steps and has no branch, so it serves formulas too.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.column_groups import ColumnGroup, column_groups, group_values
from planefold.analysis.effects import Effects, class_position, explained_run
from planefold.analysis.limits import Keep, Limit, read_limits
from planefold.arrays import Array, Numeric, sample
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import evenly, inliers, standardiser
from planefold.network import UNSEEN, Label
from planefold.options import items, real
from planefold.run.run import Run

# A change of category, or of a number by this many standard deviations, is a distance of 1.
DEVIATIONS = 3
# What each changed column adds to the distance, so that few columns are preferred.
CHARGE = 0.25
STEPS, MOST_STEPS = 4, 24
# The values tried for a number while searching, and while trimming what was found.
COARSE, FINE, CATEGORIES = 14, 80, 60
NEVER = 1e9
# New values come from a sample of this many rows.
SOURCE_ROWS = 20_000
# Of a very wide table, only so many columns are tried.
MOST_GROUPS = 200

# From scores, (classes, rows), how far past the goal each row is. Above 0 is there.
Goal = Callable[[Numeric], Numeric]


class Candidate(NamedTuple):
    """A changed row, as each free group's `Search.slots` and its effects, (channels, groups)."""

    slots: Numeric
    effects: Numeric
    cost: Numeric

    def or_cheaper(self, other: "Candidate") -> "Candidate":
        better = other.cost < self.cost
        return Candidate(*(np.where(better, b, a) for a, b in zip(self, other, strict=True)))


class Moves(NamedTuple):
    """Each move's free group, (moves,), its slots, its effects, (channels, moves), and its cost."""

    groups: Array
    slots: Numeric
    effects: Numeric
    costs: Numeric = 0


@final
class Search:
    """The moves to the values in the rows `X` that `limits` allow, for the groups to be `tried`.

    `groups` holds the first `most` of those that have a move. `defer` lets a page work out the
    moves' effects.
    """

    def __init__(
        self,
        effects: Effects,
        X: Array,
        tried: Iterable[int],
        limits: Sequence[Limit] = (),
        *,
        most: int | None = None,
        defer: Callable[[Array], Numeric] = np.asarray,
    ) -> None:
        usual, sources = {}, dict[int, tuple[Array, Array]]()
        for place in takewhile(lambda _: len(sources) != most, tried):
            rows, values = usual[place] = _usual(X, effects.groups[place])
            is_open = np.ones(len(rows), bool)
            for limit in limits:
                if limit.group.columns[0] in effects.groups[place].columns:
                    is_open &= limit.allows(X[rows])
            if is_open.any():
                sources[place] = rows[is_open], values[is_open]
        self.effects, self._free = effects, np.array(sorted(sources), int)
        self.groups = [effects.groups[place] for place in self._free]
        if not self.groups:
            return
        self._is_category = np.array([bool(group.feature.categories) for group in self.groups])
        self._scales = np.array([DEVIATIONS * standardiser(usual[p][1])[1] for p in self._free])
        # The near copies that each group's slots hold after its own value, padded with the first.
        copies = [group.columns[:1] if group.codes else group.columns for group in self.groups]
        width = max(map(len, copies))
        self._copies = np.array([own + own[:1] * (width - len(own)) for own in copies])[:, 1:]

        def moves(count: int) -> Moves:
            groups, slots, factors = [], [], []
            for own, place in enumerate(self._free):
                rows, values = sources[place]
                chosen = _commonest(values) if self._is_category[own] else _spread(values, count)
                rows = X[rows[chosen]]
                groups += [own] * len(rows)
                slots.append(np.column_stack([values[chosen], rows[:, self._copies[own]]]))
                weights, terms = effects.factors(place, rows)
                factors.append(weights @ defer(terms))
            return Moves(np.array(groups), np.concatenate(slots), np.concatenate(factors, axis=1))

        self._coarse, self._fine = moves(COARSE), moves(FINE)

    def slots(self, x: Numeric) -> Numeric:
        """For one row, each free group's value and then its near copies', (groups, width)."""
        values = group_values(self.groups, x)[:, None]
        return np.concatenate([values, x[self._copies]], axis=1) if self._copies.size else values

    def _costs(self, new: Numeric, old: Numeric, groups: Array) -> Numeric:
        """The cost of each group's new slots. Filling a gap is a distance of 1."""
        is_leap = self._is_category[groups] | np.isnan(old[:, 0])
        distance = np.where(is_leap, 1, np.abs(new[:, 0] - old[:, 0]) / self._scales[groups])
        return np.max(1.0 * differs(new, old), axis=1) * (distance + CHARGE)

    def _priced(self, moves: Moves, start: Candidate) -> Moves:
        """The moves with their costs, and those that put a group back as it was at the start."""
        groups = np.append(moves.groups, np.arange(len(self.groups)))
        slots = np.concatenate([moves.slots, start.slots])
        effects = np.concatenate([moves.effects, start.effects], axis=1)
        return Moves(groups, slots, effects, self._costs(slots, start.slots[groups], groups))

    def __call__(self, x: Numeric, goal: Goal, steps: int = STEPS) -> tuple[Numeric, Numeric]:
        """The cheapest changed row found for `x`, (features,), and whether it reaches the goal."""
        places, whole = np.arange(len(self.groups)), self.effects(x[None])[:, :, 0]
        start = Candidate(self.slots(x), whole[:, self._free], 0.0)
        fixed = np.sum(whole, axis=1, keepdims=True) - np.sum(start.effects, axis=1, keepdims=True)
        coarse, fine = self._priced(self._coarse, start), self._priced(self._fine, start)

        def tried(at: Candidate, moves: Moves) -> tuple[Numeric, Numeric]:
            """After each move: how far past the goal the row is, and the whole change's cost."""
            others = fixed + np.sum(at.effects, axis=1, keepdims=True) - at.effects
            spent = self._costs(at.slots, start.slots, places)
            past = goal(self.effects.scores(others[:, moves.groups] + moves.effects))
            return past, (np.sum(spent) - spent)[moves.groups] + moves.costs

        def moved(at: Candidate, moves: Moves, merits: Numeric, costs: Numeric) -> Candidate:
            """The row after the move of most merit."""
            move = np.argmax(merits)
            is_moved = places == np.sum((np.arange(len(merits)) == move) * moves.groups)
            slots = np.where(is_moved[:, None], moves.slots[move], at.slots)
            effects = np.where(is_moved, moves.effects[:, move][:, None], at.effects)
            return Candidate(slots, effects, costs[move])

        def cheapest(at: Candidate, moves: Moves, outcome: tuple[Numeric, Numeric]) -> Candidate:
            costs = np.where(outcome[0] > 1e-9, outcome[1], NEVER)
            return moved(at, moves, -costs, costs)

        first = tried(start, coarse)
        best = cheapest(start, coarse, first)
        short = goal(self.effects.scores(np.sum(whole, axis=1, keepdims=True)))[0]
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
        return self._row(x, best.slots, start.slots), best.cost < NEVER

    def _row(self, x: Numeric, slots: Numeric, old: Numeric) -> Numeric:
        """`x` with the columns of the slots that differ from `old`."""
        places, codes = np.full(len(x), -1), np.full(len(x), -1)
        for own, group in enumerate(self.groups):
            ranks = 0 if group.codes else np.arange(len(group.columns))
            places[list(group.columns)] = own * slots.shape[1] + ranks
            codes[list(group.columns)] = group.codes or -1
        new, before = slots.reshape(-1)[places], old.reshape(-1)[places]
        is_new = (places >= 0) & differs(new, before)
        return np.where(is_new, np.where(codes < 0, new, new == codes), x)


def differs(new: Numeric, old: Numeric) -> Numeric:
    """Mark the changed values. No change makes a gap."""
    return (new != old) & ~np.isnan(new)


def _usual(X: Array, group: ColumnGroup) -> tuple[Array, Array]:
    """The rows with no gap or outlier in a group, in order of its values, and those values."""
    own, values = X[:, group.columns], group_values([group], X)[:, 0]
    rows = np.flatnonzero(~np.isnan(own).any(axis=1))
    rows = rows[values[rows] != UNSEEN] if group.feature.categories else rows[inliers(own[rows])]
    rows = rows[np.argsort(values[rows], kind="stable")]
    return rows, values[rows]


def _commonest(codes: Array) -> Array:
    """A place of each of the commonest categories."""
    _, places, counts = np.unique(codes, return_index=True, return_counts=True)
    return places[np.argsort(-counts, kind="stable")[:CATEGORIES]]


def _spread(ordered: Array, most: int) -> Array:
    """The places of some different values: half of them evenly by rank, and half evenly by size."""
    places = np.unique(ordered, return_index=True)[1]
    if len(places) <= most:
        return places
    by_size = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], most // 2))
    places = np.append(evenly(len(ordered), most // 2 + 2), by_size)
    return places[np.unique(ordered[places], return_index=True)[1]]


def away_from(answer: Numeric) -> Goal:
    """Any class but the one at this position."""
    return lambda scores: -_lead(scores, answer)


def towards(answer: Numeric) -> Goal:
    """The class at this position."""
    return lambda scores: _lead(scores, answer)


def reaching(value: Numeric, now: Numeric, unit: float) -> Goal:
    """A prediction at `value` or beyond it, seen from `now`. `unit` is the label's scale."""
    return lambda scores: (scores[0] - value) / unit * np.where(value < now, -1, 1)


def _lead(scores: Numeric, answer: Numeric) -> Numeric:
    is_own = np.equal(np.arange(len(scores))[:, None], answer)
    runner_up = np.max(np.where(is_own, -1e30, scores), axis=0)
    return np.sum(np.where(is_own, scores, 0), axis=0) - runner_up


def counterfactual(
    run: Run, row: int | str, keep: Keep = (), *, to: Label | None = None
) -> dict[str, Label | None] | None:
    """New values for a few columns of a row, counted from 1, that change the network's answer.

    The columns in `keep` are left alone, or with {"hours": (30, 45)} change only within a range.
    `to` is the class to reach or, in regression, the value.
    It gives None if no change is found, and nothing to change if the row is there already.
    """
    data = explained_run(run, "counterfactual").data
    assert data
    limits = read_limits(keep, data)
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
    if not (search := _search(run, limits)).groups:
        return None
    for steps in (STEPS, MOST_STEPS):
        changed, is_found = search(x, goal, steps)
        if is_found:
            columns = np.flatnonzero(differs(changed, x))
            return {data.features[c]: data.schema[c].decode(changed[c]) for c in columns}
    return None


@once
def _search(run: Run, limits: tuple[Limit, ...]) -> Search:
    assert run.data
    X = run.data.X[sample(len(run.data), SOURCE_ROWS)]
    effects = Effects(run.network, X[sample(len(X), 1000)], column_groups(run.data))
    return Search(effects, X, effects.ranked(X[sample(len(X), 50)]), limits, most=MOST_GROUPS)
