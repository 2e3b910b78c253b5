"""Shapley values: each column's share of the gap between a row's score and the average score.

Along an order of the columns, a background row turns into the row explained one column at a time,
and each column is credited with the change in score that it makes. The values are the mean credit
over background rows and orders. Credits along one order telescope, so the values add up exactly.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations
from typing import final

import numpy as np
from threadpoolctl import threadpool_limits

from planefold.analysis.effects import Effects
from planefold.arrays import Array, Numeric, sample
from planefold.run.run import Run

# The background stands for "any row", and is picked from a ranking of a sample of the rows.
BACKGROUND_ROWS, RANKED_ROWS = 100, 50_000
# With this few columns, enough orders are taken for the values to be exact.
EXACT_COLUMNS = 4
# How many numbers of the first layer are worked on at once: few enough to stay in the cache.
BLOCK = 100_000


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
        self.starts, self.orders = sweeps(self.count, len(background), repeats)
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
        network = self.effects.network
        scores = scores if network.classes else scores[:1]
        logits = [logit(scores, each, network.cut, dtype) for each in chosen]
        return np.concatenate(logits, axis=1) if len(logits) > 1 else logits[0]

    def __call__(
        self, x: Numeric, chosen: Sequence[Numeric], dtype: type = float
    ) -> tuple[Numeric, Numeric]:
        """The base, (rows,), and the values, (rows, players), of the rows `x`.

        Each of `chosen` is a class, or one for each row, and their results follow one another.
        `dtype` is for the steps between a background row and the row, on which no sum depends.
        """
        own, zeros = self._played(self.effects(x)), np.zeros(len(x))
        starts = self._totals[:, :, None]  # They are the same for every row, and so scored once.
        bases = np.concatenate([self._score(starts, [each]) + zeros for each in chosen], axis=1)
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

    def of_rows(self, X: Array, *chosen: Numeric) -> tuple[Array, Array]:
        """For any number of rows: bases, (choices, rows), and values, (choices, rows, players)."""
        step = max(1, BLOCK // (len(self._totals) * len(self.starts)))

        def of_block(start: int) -> tuple[Array, Array]:
            x = X[block := slice(start, start + step)]
            base, own = self(x, [c[block] if np.ndim(c) else c for c in chosen], np.float32)
            return base.reshape(len(chosen), len(x)), own.reshape(len(chosen), len(x), self.count)

        # The products are too small for BLAS's own threads, which would only spin beside these.
        with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
            bases, values = zip(*pool.map(of_block, range(0, len(X), step)), strict=True)
        return np.concatenate(bases, axis=1), np.concatenate(values, axis=1)


def _cast(x: Numeric, dtype: type) -> Numeric:
    return x if dtype is float else x.astype(dtype)


def logit(scores: Numeric, chosen: Numeric, cut: float, dtype: type = float) -> Numeric:
    """The score that is explained, from (classes, paths, rows). A threshold plays no part."""
    if len(scores) == 1:
        return scores[0]
    if len(scores) == 2:
        return (scores[1] - scores[0] + cut) * (2 * chosen - 1)
    is_own = np.equal(np.arange(len(scores))[:, None, None], chosen)
    others = scores - _cast(1e30 * is_own, dtype)
    best = np.max(others, axis=0)
    rivals = best + np.log(np.sum(np.exp(others - best), axis=0))
    return np.sum(scores * is_own, axis=0) - rivals


def sweeps(players: int, background: int, repeats: int | None) -> tuple[Array, Array]:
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
    """The positions of rows spread evenly over the range of the model's scores."""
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
