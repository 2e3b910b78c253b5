"""A small change to few columns that gives a row another answer.

A move sets one column to a value that it has in the data. The search takes a fixed number of
steps and has no branch, so it serves formulas too, and a page finds what Python finds.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, final

import numpy as np

from planefold.analysis.effects import Effects, class_position, explained_run
from planefold.arrays import Array, Numeric
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.statistics import evenly, inliers, sample, standardiser
from planefold.network import UNSEEN, Label
from planefold.options import items, real
from planefold.run.run import Run

# A change of category, or of a number by this many standard deviations, is a distance of 1.
DEVIATIONS = 3
# What each changed column adds to the distance, so that few columns are preferred.
CHARGE = 0.25
STEPS, MOST_STEPS = 4, 24
VALUES, CATEGORIES = 24, 60
NEVER = 1e9

# From scores, (classes, rows), how far past the goal each row is. Above 0 is there.
Goal = Callable[[Numeric], Numeric]


class Candidate(NamedTuple):
    """A changed row, (features,), with its effects, (channels, features), and its cost."""

    row: Numeric
    effects: Numeric
    cost: Numeric

    def unless(self, better: Numeric, other: "Candidate") -> "Candidate":
        return Candidate(*(np.where(better, b, a) for a, b in zip(self, other, strict=True)))


@final
class Search:
    """The moves open on `columns` of some data."""

    def __init__(self, effects: Effects, data: Dataset, columns: Sequence[int]) -> None:
        self.effects, X = effects, data.X[sample(len(data), 20_000)]
        self._is_category = np.array([bool(feature.categories) for feature in data.schema])
        self._scale, values, moved = np.ones(X.shape[1]), [], []
        for column in columns:
            known = X[:, column][~np.isnan(X[:, column])]
            if self._is_category[column]:
                codes, counts = np.unique(known[known != UNSEEN], return_counts=True)
                values.append(codes[np.argsort(-counts, kind="stable")[:CATEGORIES]])
            elif len(known := known[inliers(known[:, None])]):
                self._scale[column] = DEVIATIONS * standardiser(known)[1]
                values.append(_spread(np.sort(known)))
            else:
                values.append(known)
            moved.append(effects.of_values(column, values[-1], X[0]))
        self._columns = np.repeat(columns, list(map(len, values)))
        self._values, self._moved = np.concatenate(values), np.hstack(moved)

    def costs(self, new: Numeric, old: Numeric, columns: Array) -> Numeric:
        """The cost of each value in place of the old one. Filling a gap is a distance of 1."""
        is_gap = np.not_equal(old, old)
        gap = np.where(
            self._is_category[columns] + is_gap, 1, np.abs(new - old) / self._scale[columns]
        )
        same = np.equal(new, old) + np.not_equal(new, new)
        return np.where(same, 0, gap + CHARGE)

    def __call__(self, x: Numeric, goal: Goal, steps: int = STEPS) -> tuple[Numeric, Numeric]:
        """The cheapest changed row found for `x`, (features,), and whether it reaches the goal."""
        places, own = np.arange(len(x)), self.effects(x[None])[:, :, 0]
        # Putting a column back as it was is a move too.
        columns = np.append(self._columns, np.unique(self._columns))
        back = columns[len(self._columns) :]
        values = np.concatenate([self._values, x[back]])
        moved = np.concatenate([self._moved, own[:, back]], axis=1)
        charges, owners = self.costs(values, x[columns], columns), 1.0 * columns

        def tried(at: Candidate) -> tuple[Numeric, Numeric]:
            """After each move: how far past the goal the row is, and the whole change's cost."""
            totals = np.sum(at.effects, axis=1, keepdims=True) - at.effects[:, columns] + moved
            spent = self.costs(at.row, x, places)
            return goal(self.effects.scores(totals)), np.sum(spent) - spent[columns] + charges

        def best_move(at: Candidate, merits: Numeric, costs: Numeric) -> Candidate:
            move = np.argmax(merits)
            is_moved = np.equal(places, (owners + 0 * merits)[move])
            effects = np.where(is_moved, moved[:, move][:, None], at.effects)
            return Candidate(np.where(is_moved, values[move], at.row), effects, costs[move])

        def cheapest(at: Candidate, past: Numeric, costs: Numeric) -> Candidate:
            costs = np.where(past > 1e-9, costs, NEVER)
            return best_move(at, -costs, costs)

        start = Candidate(x, own, 0.0)
        first, best = tried(start), start._replace(cost=NEVER)
        short = goal(self.effects.scores(np.sum(own, axis=1, keepdims=True)))[0]
        # One path takes the most progress for its cost, and the other the most progress.
        for is_thrifty in (True, False):
            at, (past, costs) = start, first
            for step in range(steps):
                if step:
                    is_new = costs > at.cost + CHARGE / 2
                    merits = (past - short) / (costs + 1e-9) if is_thrifty else past
                    at = best_move(at, np.where(is_new * (past <= 1e-9), merits, -NEVER), costs)
                    past, costs = tried(at)
                found = cheapest(at, past, costs)
                best = best.unless(found.cost < best.cost, found)
        # Earlier moves may have gone further than the last one needed.
        for _ in range(steps // 2):
            found = cheapest(best, *tried(best))
            best = best.unless(found.cost < best.cost, found)
        return best.row, best.cost < NEVER


def _spread(ordered: Array) -> Array:
    """Some of a column's values: half of them evenly by rank, and half evenly by size."""
    by_size = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], VALUES // 2))
    distinct = np.unique(ordered)
    if len(distinct) <= VALUES:
        return distinct
    return np.unique(ordered[np.append(evenly(len(ordered), VALUES // 2 + 2), by_size)])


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
    return np.sum(np.where(is_own, scores, 0), axis=0) - np.max(
        np.where(is_own, -1e30, scores), axis=0
    )


def counterfactual(
    run: Run, row: Any, keep: Any = (), *, to: Any = None
) -> dict[str, Label | None] | None:
    """New values for a few columns of a row, counted from 1, that change the network's answer.

    The columns in `keep` are left alone. `to` is the class to reach or, in regression, the value.
    It gives None if no change is found, and nothing to change if the row is there already.
    """
    data = explained_run(run, "counterfactual").data
    assert data
    kept = [keep] if isinstance(keep, str) and keep in data.features else items(keep)
    for name in kept:
        check_choice("column to keep", name, data.features)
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
    if not (free := [column for column in effects.used if data.features[column] not in kept]):
        return None
    search = Search(effects, data, free)
    for steps in (STEPS, MOST_STEPS):
        changed, is_found = search(x, goal, steps)
        if is_found:
            columns = np.flatnonzero(search.costs(changed, x, np.arange(len(x))))
            return {data.features[c]: data.schema[c].decode(changed[c]) for c in columns}
    return None
