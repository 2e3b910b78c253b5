"""Shapley values: each column's share of the gap between a row's score and the average score.

Along an order of the columns, a background row turns into the row explained one column at a time,
and each column is credited with the change in score that it makes. The values are the mean credit
over background rows and orders. Credits along one order telescope, so the values add up exactly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import final

import numpy as np

from planefold.analysis.column_groups import categories_of
from planefold.analysis.effects import Effects, class_position, explained_run
from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import sample
from planefold.network import Label
from planefold.options import items
from planefold.run.run import Run

# The background stands for "any row", and is picked from a ranking of a sample of the rows.
BACKGROUND_ROWS, RANKED_ROWS = 100, 50_000
# With this few columns, enough orders are taken for the values to be exact.
EXACT_COLUMNS = 4
# How many numbers of the first layer are worked on at once: few enough to stay in the cache.
BLOCK = 100_000

# Rows' numbers, counted from 1.
Rows = int | str | Iterable[int]


@final
@dataclass(frozen=True, eq=False)
class Contributions:
    """`base + values.sum(axis=1)` is each row's score. `values` is (rows, features).

    Columns of 0 and 1 that spell one category are one of `features`.
    The score is the output in regression, and otherwise the logit of the class in `classes`,
    (rows,). `base` is the background's mean score: one number, or one a row where the class varies.
    """

    values: Array
    base: Array | float
    features: tuple[str, ...]
    rows: Array
    classes: Array | None


@final
class Shapley:
    """Fixed background rows and orders, so that a page and Python give the same numbers.

    Each group that has a weight is a player, but those in `rest` change together, as the last.
    `repeats` is the number of pairs of orders for each background row.
    """

    def __init__(
        self,
        effects: Effects,
        background: Numeric,
        rest: Sequence[int] | Array = (),
        *,
        repeats: int | None = None,
    ) -> None:
        self.effects = effects
        self._own, self._rest = np.setdiff1d(effects.used, rest), np.sort(rest)
        self.count = len(self._own) + bool(len(rest))
        self.starts, self.orders = _orders(self.count, len(background), repeats)
        self._background = self._played(effects(background))
        self._totals = np.sum(self._background, axis=1)
        # Where each player's credit lies among those of all steps and orders.
        paths = len(self.orders)
        self._places = (np.argsort(self.orders, axis=1) * paths + np.arange(paths)[:, None]).T

    def _played(self, effects: Numeric) -> Numeric:
        """Effects, (channels, groups, rows), as (channels, players, rows)."""
        own = effects[:, self._own]
        if not len(self._rest):
            return own
        return np.concatenate([own, np.sum(effects[:, self._rest], axis=1, keepdims=True)], axis=1)

    def _score(self, totals: Numeric, chosen: Sequence[Numeric], dtype: type = float) -> Numeric:
        """The explained scores, (paths, choices × rows), of effects, (channels, paths, rows)."""
        channels, paths, rows = totals.shape
        scores = self.effects.scores(totals.reshape(channels, -1), dtype).reshape(-1, paths, rows)
        logits = [logit(self.effects, scores, each, dtype) for each in chosen]
        return np.concatenate(logits, axis=1) if len(logits) > 1 else logits[0]

    def __call__(
        self, x: Numeric, chosen: Sequence[Numeric], dtype: type = float
    ) -> tuple[Numeric, Numeric]:
        """The base, (rows,), and the values, (rows, players), of the rows `x`.

        Each of `chosen` gives a class for every row, and their results follow one another.
        `dtype` is for the steps between a background row and the row, on which no sum depends.
        """
        own, zeros = self._played(self.effects(x)), np.zeros(len(x))
        bases = self._score(self._totals[:, :, None] + zeros, chosen)
        if not self.count:
            return bases[0], np.zeros((bases.shape[1], 0))
        last = self._score(np.sum(own, axis=1, keepdims=True), chosen)
        own, theirs = _cast(own, dtype), _cast(self._background, dtype)
        theirs = theirs.reshape(len(theirs), -1, 1)
        totals = _cast(self._totals, dtype)[:, self.starts, None]
        path = [bases[self.starts]]
        for players in self.orders.T[:-1]:
            totals = totals + (own[:, players] - theirs[:, players * len(bases) + self.starts])
            path.append(self._score(totals, chosen, dtype))
        scores = np.concatenate([*path, last + np.zeros((len(self.starts), 1))])
        credits = scores[len(self.starts) :] - scores[: -len(self.starts)]
        return np.mean(bases, axis=0), np.mean(credits[self._places], axis=1).T

    def of_rows(self, X: Array, *chosen: Array) -> tuple[Array, Array]:
        """For any number of rows: bases, (choices, rows), and values, (choices, rows, players)."""
        step, bases, values = max(1, BLOCK // (len(self._totals) * len(self.starts))), [], []
        for start in range(0, len(X), step):
            x = X[block := slice(start, start + step)]
            base, own = self(x, [each[block] for each in chosen], np.float32)
            bases.append(base.reshape(len(chosen), len(x)))
            values.append(own.reshape(len(chosen), len(x), self.count))
        return np.concatenate(bases, axis=1), np.concatenate(values, axis=1)


def _cast(x: Numeric, dtype: type) -> Numeric:
    return x if dtype is float else x.astype(dtype)


def logit(effects: Effects, scores: Numeric, chosen: Numeric, dtype: type) -> Numeric:
    """The score that is explained, from (classes, paths, rows). A threshold plays no part."""
    if len(scores) == 1 or not effects.network.classes:
        return scores[0]
    if len(scores) == 2:
        return (scores[1] - scores[0] + effects.network.cut) * (2 * chosen - 1)
    is_own = np.equal(np.arange(len(scores))[:, None, None], chosen)
    others = scores - _cast(1e30 * is_own, dtype)
    best = np.max(others, axis=0)
    rivals = best + np.log(np.sum(np.exp(others - best), axis=0))
    return np.sum(scores * is_own, axis=0) - rivals


def _orders(players: int, background: int, repeats: int | None) -> tuple[Array, Array]:
    """Each path's background row, (paths,), and its order of the players, (paths, players)."""
    if players <= EXACT_COLUMNS:
        each_order = list(permutations(range(players)))
        if players == 4:  # The even orders already hold each pair equally often at each end.
            each_order = [order for order in each_order if _is_even(order)]
        every = np.array(each_order, int)
        return np.arange(background).repeat(len(every)), np.tile(every, (background, 1))
    # Few background rows average out little, so each gets many orders.
    each = repeats or int(np.ceil((BACKGROUND_ROWS / background) ** 1.5))
    ranks = np.tile(np.arange(players), (background * each, 1))
    orders = np.random.default_rng(0).permuted(ranks, axis=1)
    # An order and its reverse together are exact for every pair of columns that interact.
    return np.tile(np.arange(background).repeat(each), 2), np.vstack([orders, orders[:, ::-1]])


def _is_even(order: Sequence[int]) -> bool:
    return sum(a > b for a, b in combinations(order, 2)) % 2 == 0


def default_background(run: Run, most: int = BACKGROUND_ROWS) -> Array:
    """The positions of rows spread evenly over the range of the network's scores."""
    rows = sample(len(run.scores), RANKED_ROWS)
    scores, decisions = run.scores[rows], run.decisions[rows]
    if len(run.classes) > 2:
        ranked = rows[np.lexsort((scores.max(axis=1) - scores.mean(axis=1), decisions))]
    else:
        ranked = rows[np.argsort(scores[:, 1] - scores[:, 0] if run.classes else decisions)]
    count = min(most, len(rows))
    return ranked[((np.arange(count) + 0.5) * len(rows) / count).astype(int)]


def explained_classes(run: Run, decisions: Numeric) -> Numeric:
    """The class whose logit is explained: the second of two, or else the one predicted."""
    return decisions if len(run.classes) > 2 else 0 * decisions + 1


def contributions(
    run: Run, rows: Rows | None = None, background: Rows | None = None, *, of: Label | None = None
) -> Contributions:
    """Shapley values by column, for `rows` (all of them if none), counted from 1.

    `background` gives the rows that stand for "any row"; by default 100 of them. `of` is the class
    whose logit is explained: by default the second of two, and of more the one predicted.
    """
    data = explained_run(run, "contributions").data
    assert data
    places = np.arange(len(data)) if rows is None else run.positions(items(rows))
    usual = default_background(run) if background is None else run.positions(items(background))
    if not len(places) or not len(usual):
        raise PlanefoldError("contributions needs at least one row, and one background row.")
    chosen = explained_classes(run, run.decisions[places])
    if of is not None:
        chosen = np.full(len(places), class_position(run, of))
    groups = categories_of(data)
    effects = Effects(run.network, data.X[usual], groups)
    (base,), (played,) = Shapley(effects, data.X[usual]).of_rows(data.X[places], chosen)
    values = np.zeros((len(places), len(groups)))
    values[:, effects.used] = played
    return Contributions(
        values,
        base if of is None and len(run.classes) > 2 else float(base[0]),
        features=tuple(group.name for group in groups),
        rows=data.row_numbers[places],
        classes=np.array(run.classes)[chosen] if run.classes else None,
    )
