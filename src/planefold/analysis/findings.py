"""Findings with sizes: where, in the data itself, the label is far from what it is elsewhere.

A finding is sought on the training rows and must hold on the test rows. Its figures are of all.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import NamedTuple, TypeVar, final

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, group_values
from planefold.arrays import Array, sample
from planefold.data.copies import row_groups
from planefold.data.likeness import design_effect
from planefold.data.outliers import outlier_rows
from planefold.geometry.folds import deal
from planefold.geometry.statistics import evenly, standardiser
from planefold.network.activations import sigmoid
from planefold.run.run import Run

Item = TypeVar("Item")

SOUGHT_ROWS = 5000
# A number is cut at about so many places. Bands and the additive model use the last.
FEWEST_CUTS, MOST_CUTS, THINNED_CUTS = 12, 120, 20
# Each side of a cut has this share of the rows, and each of a pair's four parts has the second.
LEAST_SIDE, LEAST_PART, FEWEST_IN_PART = 0.05, 0.02, 5
# The standard errors that luck gives about once in 100 times: where many cuts are sought, and then
# on the test rows, for one cut in one direction.
SURE = (3.5, 2.33)
# A band is named in place of one cut if it explains this many times as much.
BAND_GAIN = 1.5
# A condition names so many categories at most, and so many of the commonest classes are tried.
MOST_NAMED, MOST_CLASSES = 3, 10
# One column changes another's effect if that loses at least this share of its size.
CHANGED = 0.5
# The additive model's penalty, which only keeps it finite, and its steps.
RIDGE, NEWTON_STEPS = 0.3, 6
# The signs with which the means of `_parts` add up to an effect, and to a change in an effect.
CUT, PAIR = np.array([1, -1]), np.array([1, -1, -1, 1])


@final
@dataclass(frozen=True)
class Condition:
    """A group's value is one of `codes` or, with none, is at least `low` and under `high`.

    NaN is the code of a gap. `negated` asks for the other rows.
    """

    group: ColumnGroup
    low: float = -np.inf
    high: float = np.inf
    codes: tuple[float, ...] = ()
    negated: bool = False

    def __call__(self, X: Array) -> Array:
        """Mark the rows that meet it."""
        values = group_values([self.group], X)[:, 0]
        if not self.codes:
            return (self.low <= values) & (values < self.high)
        is_gap = np.isnan(values) & np.isnan(self.codes).any()
        return (np.isin(values, self.codes) | is_gap) != self.negated


class Finding(NamedTuple):
    """The share of rows in the class at `position`, or else the mean label, in parts of the data.

    `means` are of the rows that meet the `condition` and of the rest. With a `context`, they are
    of the rows that meet that too, and `elsewhere` has the same for those that do not.
    """

    condition: Condition
    position: int | None
    means: tuple[float, ...]
    context: Condition | None = None
    elsewhere: tuple[float, ...] = ()


@final
class Findings:
    """Findings on a run's labelled rows. Without test rows, a third of the rows stand in."""

    def __init__(self, run: Run) -> None:
        assert run.data
        data, is_test = run.data, run.held_out
        groups, self._counted = row_groups(data), ~outlier_rows(data)
        if is_test is None or not is_test.any():
            is_test = deal(groups, 3) == 0
        sought, tested = (np.flatnonzero(m & self._counted) for m in (~is_test, is_test))
        sought, tested = (rows[sample(len(rows), SOUGHT_ROWS)] for rows in (sought, tested))
        self._data, self._groups, self._rows = data, groups, (sought, tested)
        self._X = self._sought, self._tested = data.X[sought], data.X[tested]
        # Of two classes, the rarer is the one that people ask about.
        commonest = np.argsort(-data.counts, kind="stable").tolist() if data.classes else [None]
        self._positions = commonest[1:] if len(commonest) == 2 else commonest[:MOST_CLASSES]
        if data.classes:
            self._outcomes = data.y[:, None] == self._positions
        else:
            centre, scale = standardiser(data.y[sought])
            self._outcomes = (data.y[:, None] - centre) / scale

    def of(self, group: ColumnGroup) -> Finding | None:
        """The cut in one group's values that parts the labels best, if it holds."""
        if not (conditions := list(self._conditions(group, every=True))):
            return None
        masks, outcomes = _masks(conditions, self._sought), self._outcomes[self._rows[0]]
        shares, sums = masks.mean(axis=0)[:, None], masks.T @ (outcomes - outcomes.mean(axis=0))
        is_band = np.array([np.isfinite([c.low, c.high]).all() for c in conditions])[:, None]
        gains = sums**2 / shares / (1 - shares) / np.where(is_band, BAND_GAIN, 1)
        # Of a cut's two sides, the smaller is named or, of many classes, the one that a class has.
        gains *= 1 + 1e-6 * (sums > 0 if len(self._positions) > 1 else 1 - shares)
        best, outcome = np.unravel_index(gains.argmax(), gains.shape)
        condition, signs = conditions[best], np.sign(sums[best, outcome]) * CUT
        if not self._holds([condition], [self._outcomes[r, outcome] for r in self._rows], signs):
            return None
        return Finding(condition, self._positions[outcome], self._means([condition], outcome))

    def pair(self, groups: Sequence[ColumnGroup]) -> Finding | None:
        """The two groups of which the earlier most changes the later's effect, if that holds."""
        cuts = [own for group in groups if (own := list(self._conditions(group, every=False)))]
        if len(cuts) < 2 or not len(self._tested):
            return None
        sought, tested = self._residuals([cut for own in cuts for cut in _thinned(own)])
        masks, found = [_masks(own, self._sought) for own in cuts], []
        for a, b in combinations(range(len(cuts)), 2):
            contrasts = _interactions(masks[a], masks[b], sought)
            outcome, i, j = np.unravel_index(np.abs(contrasts).argmax(), contrasts.shape)
            found.append((contrasts[outcome, i, j], outcome, cuts[a][i], cuts[b][j]))
        contrast, outcome, context, condition = max(found, key=lambda each: abs(each[0]))
        signs = np.sign(contrast) * PAIR
        if not self._holds([context, condition], [sought[:, outcome], tested[:, outcome]], signs):
            return None
        means = self._means([context, condition], outcome)
        if abs(means[0] - means[1]) < abs(means[2] - means[3]):
            context = _opposite(context)
            means = self._means([context, condition], outcome)
        inside, outside = means[0] - means[1], means[2] - means[3]
        if not abs(inside - outside) >= CHANGED * abs(inside):
            return None
        return Finding(condition, self._positions[outcome], means[:2], context, means[2:])

    def _conditions(self, group: ColumnGroup, *, every: bool) -> Iterator[Condition]:
        """The ways to cut a group's values that leave enough rows on each side.

        Without `every`, there are no bands, and a cut is given by only one of its sides.
        """
        values = group_values([group], self._sought)[:, 0]
        known = values[~np.isnan(values)]
        if group.feature.categories or len(np.unique(known)) <= 2:
            tried = [Condition(group, codes=codes) for codes in self._sets(group, values)]
            tried += [_opposite(each) for each in tried if every and len(np.unique(known)) > 2]
        else:
            cuts = _round_cuts(known)
            tried = [Condition(group, low=cut) for cut in cuts]
            if every:
                ends = combinations(cuts if len(cuts) <= 2 * THINNED_CUTS else _thinned(cuts), 2)
                tried += [*map(_opposite, tried), *(Condition(group, *span) for span in ends)]
        for condition in [*tried, Condition(group, codes=(np.nan,))]:
            if LEAST_SIDE <= condition(self._sought).mean() <= 1 - LEAST_SIDE:
                yield condition

    def _sets(self, group: ColumnGroup, values: Array) -> set[tuple[float, ...]]:
        """The few categories that pull hardest each way, for each outcome."""
        is_named = values >= 0 if group.feature.categories else ~np.isnan(values)
        codes, places, counts = np.unique(values[is_named], return_inverse=True, return_counts=True)
        found = set()
        for outcome in self._outcomes[self._rows[0]].T:
            pulls = np.bincount(places, (outcome - outcome.mean())[is_named]) / np.sqrt(counts)
            ranked = codes[pulls.argsort()].tolist()
            for count in range(1, min(MOST_NAMED, max(1, len(codes) // 2)) + 1):
                found |= {tuple(sorted(ranked[:count])), tuple(sorted(ranked[-count:]))}
        return found - {()}

    def _residuals(self, conditions: list[Condition]) -> list[Array]:
        """The sought and the tested rows' outcomes, less what the conditions explain one by one.

        For classes, effects add up in log-odds, so two risks that merely multiply are no pair.
        """
        sought, tested = (np.c_[_masks(conditions, X), np.ones(len(X))] for X in self._X)
        outcomes = [self._outcomes[rows] for rows in self._rows]
        link: Callable[[Array], Array] = sigmoid if self._data.classes else np.asarray
        weights, ridge = (
            np.zeros((sought.shape[1], outcomes[0].shape[1])),
            RIDGE * np.eye(sought.shape[1]),
        )
        # Newton's method. A probe's fit is penalised too strongly: what it missed would be a pair.
        for own, outcome in zip(weights.T, outcomes[0].T, strict=True):
            for _ in range(NEWTON_STEPS if self._data.classes else 1):
                fitted = link(sought @ own)
                slopes = fitted * (1 - fitted) if self._data.classes else 1
                gradient = sought.T @ (outcome - fitted) - RIDGE * own
                own += np.linalg.solve(sought.T * slopes @ sought + ridge, gradient)
        return [outcomes[0] - link(sought @ weights), outcomes[1] - link(tested @ weights)]

    def _holds(self, conditions: list[Condition], values: Sequence[Array], signs: Array) -> bool:
        """Whether the means of `_parts` add up, with these signs, to more than luck.

        `values` are the sought rows' and the test rows'. Both must bear the finding out.
        """
        for X, rows, own, sure in zip(self._X, self._rows, values, SURE, strict=True):
            parts = _parts(conditions, X)
            counts = np.bincount(parts, minlength=len(signs))
            if counts.min() < FEWEST_IN_PART:
                return False
            means = np.bincount(parts, own) / counts
            misses = own - means[parts]
            # A small part may happen to vary little, so none is taken to vary less than all do.
            spreads = np.maximum(np.bincount(parts, misses**2) / counts, own.var())
            repeats = design_effect(self._groups[rows], misses)
            if signs @ means <= sure * np.sqrt(repeats * np.sum(spreads / counts)):
                return False
        return True

    def _means(self, conditions: list[Condition], outcome: int | np.intp) -> tuple[float, ...]:
        """The outcome's mean in the label's own terms, over all rows, in each of `_parts`."""
        data, parts = self._data, _parts(conditions, self._data.X)[self._counted]
        values = (self._outcomes[:, outcome] if data.classes else data.y)[self._counted]
        return tuple((np.bincount(parts, values) / np.bincount(parts)).tolist())


def _thinned(ordered: list[Item]) -> list[Item]:
    return [ordered[place] for place in evenly(len(ordered), THINNED_CUTS)]


def _masks(conditions: list[Condition], X: Array) -> Array:
    return np.column_stack([condition(X) for condition in conditions]).astype(float)


def _parts(conditions: list[Condition], X: Array) -> Array:
    """Each row's part: 0 if it meets one condition and 1 if not, or 0 to 3 likewise for two."""
    return sum((~c(X) << n for n, c in enumerate(reversed(conditions))), np.zeros(len(X), int))


def _opposite(condition: Condition) -> Condition:
    """The other side of one cut, or the other categories."""
    if condition.codes:
        return replace(condition, negated=not condition.negated)
    if np.isfinite(condition.low):
        return Condition(condition.group, high=condition.low)
    return Condition(condition.group, low=condition.high)


def _round_cuts(values: Array) -> list[float]:
    """Round numbers across the middle of the values, as a reader would choose them."""
    marks = np.quantile(values, np.linspace(LEAST_SIDE, 1 - LEAST_SIDE, MOST_CUTS), method="higher")
    spread = np.ptp(marks) or np.ptp(values)
    # A skewed column has most of its values near zero, and needs finer steps there.
    sizes = np.where(marks > 0, np.minimum(marks, spread), spread) if marks[0] >= 0 else spread
    digits = np.ceil(np.log10(FEWEST_CUTS / sizes)) + 0 * marks
    digits = digits if (values % 1).any() else np.minimum(digits, 0)
    return sorted({round(float(mark), int(d)) for mark, d in zip(marks, digits, strict=True)})


def _interactions(first: Array, second: Array, residuals: Array) -> Array:
    """How far each condition of one set changes the effect of each of another, in standard errors.

    The masks are (rows, conditions), and the result is (outcomes, first's, second's).
    """
    contrasts, spread, is_open = np.zeros(1), np.zeros(1), np.ones(1, bool)
    for (a, b), sign in zip(product([first, 1 - first], [second, 1 - second]), PAIR, strict=True):
        counts = a.T @ b
        is_open = is_open & (counts >= max(FEWEST_IN_PART, LEAST_PART * len(a)))
        contrasts = contrasts + sign * (a.T * residuals.T[:, None]) @ b / np.maximum(counts, 1)
        spread = spread + 1 / np.maximum(counts, 1)
    return contrasts / np.sqrt(spread) * is_open
