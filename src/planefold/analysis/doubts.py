"""Doubtful labels: for each row, the chance that its label is wrong.

A judge gives each row logits without having learnt its label. Labels are taken to follow those
logits at some temperature, but for a share that was swapped for another class at random. The two
numbers are fitted together, so classes that merely overlap raise the temperature and not the share.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.layers import best_layer
from planefold.arrays import Array, sample
from planefold.geometry.linear import log_shares
from planefold.geometry.statistics import bisected, blocks, finite
from planefold.run.run import Run
from planefold.run.scores import confusion
from planefold.run.space import Space

# A judge is fitted to at least the first of these many rows, and to a sample of the second.
FEWEST_JUDGED, FITTED_ROWS = 30, 4000
# What the logits are multiplied by, if the usual lead is a half, and the range of swapped shares.
SHARPNESS, SWAPPED = np.geomspace(0.1, 300, 48), (1e-4, 0.45)
# A gain in log-likelihood from allowing swaps that luck reaches about once in a hundred times.
# The second is for the best of the `MOST_PAIRS` commonest mistakes.
EVIDENCE, PAIR_EVIDENCE, MOST_PAIRS = 4, 5, 10
# A judge knows a class if it finds this share of its rows.
KNOWN = 0.6
# Without that evidence, this many of all the labels are expected to be swapped.
UNSEEN_SWAPS = 0.1
# A network may judge its training rows if it scores no more than this better on them, within luck.
FITTED_GAP = 0.02


class LabelJudge(NamedTuple):
    """The model, or a probe of one `space`, with its logits for some positions in the data."""

    space: str | None
    rows: Array
    logits: Array


@final
@dataclass(frozen=True, eq=False)
class Doubts:
    """For each row of the data: `doubt`, the chance that its label is wrong, and the class that
    it looks like `instead`. A row that none of the `judges` could judge fairly has NaN.
    """

    doubt: Array
    instead: Array
    judges: tuple[LabelJudge, ...]

    @property
    def judged(self) -> int:
        return int(np.isfinite(self.doubt).sum())

    @cached_property
    def estimate(self) -> int:
        """How many of the judged rows' labels are likely to be wrong."""
        return round(np.nansum(self.doubt))

    @cached_property
    def ranked(self) -> Array:
        """The positions of that many rows, and of any more likely wrong than right, worst first."""
        count = max(self.estimate, np.count_nonzero(self.doubt > 0.5))
        return np.argsort(-self.doubt, kind="stable")[:count]


@once
def doubts_of(run: Run) -> Doubts | None:
    """None unless the rows are labelled with classes."""
    if not (data := run.data) or len(data.target.classes) < 2:
        return None
    doubt, instead = np.full(len(data), np.nan), data.y.copy()
    judges = tuple(judge for judge in _judges(run) if len(judge.rows) >= FEWEST_JUDGED)
    for _, rows, logits in judges:
        doubt[rows] = chances_wrong(logits, data.y[rows])
        is_label = data.y[rows, None] == np.arange(logits.shape[1])
        instead[rows] = np.where(is_label, -np.inf, logits).argmax(axis=1)
    return Doubts(doubt, instead, judges)


def _judges(run: Run) -> list[LabelJudge]:
    """Who can judge which rows fairly. Layers that learnt a label will vouch for it."""
    assert run.data
    on, is_own_split = run.evaluation, run.is_dense and run.data.held_out is None
    is_fair = np.ones(len(run.data), bool) if run.held_out is None else run.held_out
    if (
        on
        and is_own_split
        and on.split == "test_score"
        and len(on.y) >= FEWEST_JUDGED
        and on.overfit <= FITTED_GAP
    ):
        is_fair = np.ones(len(run.data), bool)
    if on and run.model.graded and on.beats_guessing:
        logits = run.scores[is_fair].astype(float)
        logits[:, -1] += run.model.cut  # A threshold says what to do, not what is likely.
        judges = [LabelJudge(None, np.flatnonzero(is_fair), logits)]
    else:
        judges = [_probe(run.spaces[best_layer(run)], is_fair)] if run.spaces else []
    if is_own_split and not is_fair.all():  # The input has learnt nothing.
        is_left = ~is_fair if is_fair.sum() >= FEWEST_JUDGED else np.ones_like(is_fair)
        judges.append(_probe(run.spaces[0], is_left))
    return judges


def _probe(space: Space, is_fair: Array) -> LabelJudge:
    kept = is_fair[space.rows]
    return LabelJudge(space.name, space.rows[kept], space.probe.scores[kept])


def chances_wrong(logits: Array, y: Array) -> Array:
    """Each label's chance of being a swapped one, from logits, (rows, classes)."""
    # Rows come last, since NumPy is slow to sum along a short axis.
    behind, answers = np.ascontiguousarray(finite(logits).T), logits.argmax(axis=1)
    behind = behind - behind.max(axis=0)
    behind /= 2 * np.median(_leads(behind)) or 1.0
    swaps = Swaps.fitted(_by_rank(behind), y)
    guessing = log_shares(np.bincount(y))[y].mean() * min(len(y), FITTED_ROWS)
    if swaps.evidence <= EVIDENCE or swaps.likelihood <= guessing + 2 * EVIDENCE:
        # Only the logits' own size can still show a glaring swap.
        swaps = Swaps.fitted(behind, y, (UNSEEN_SWAPS / len(y),) * 2)
    doubt, counts = swaps.doubt, confusion(answers, y, logits.shape[1])
    # People also mistake one class for one other. That shows only if the judge knows the other.
    is_known = counts.diagonal() >= KNOWN * counts.sum(axis=1)
    mistaken = counts * is_known[:, None] * ~np.eye(len(counts), dtype=bool)
    for cell in np.argsort(-mistaken, axis=None)[: min(MOST_PAIRS, np.count_nonzero(mistaken))]:
        label, answer = divmod(cell, len(counts))
        rows = np.flatnonzero((answers == answer) & np.isin(y, (answer, label)))
        swaps = Swaps.fitted(_by_rank(behind[[answer, label]][:, rows]), 1 * (y[rows] == label))
        if swaps.evidence > PAIR_EVIDENCE:
            doubt[rows] = np.maximum(doubt[rows], swaps.doubt * (y[rows] == label))
    return doubt


class Swaps(NamedTuple):
    """Each row's `doubt` by the fit with the best log-`likelihood`, and its lead over no swaps."""

    doubt: Array
    likelihood: float
    evidence: float

    @staticmethod
    def fitted(behind: Array, y: Array, bounds: tuple[float, float] = SWAPPED) -> "Swaps":
        """`behind`, (classes, rows), holds logits less their best. The share lies in `bounds`."""
        rows = sample(len(y), FITTED_ROWS)
        some, tried = behind[:, rows].astype(np.float32, order="C"), SHARPNESS.astype(np.float32)
        found = (_chances(some, y[rows], each) for each in blocks(tried, some.size))
        kept, swapped = map(np.concatenate, zip(*found, strict=True))
        gain = swapped - kept

        def chances(shares: Array) -> Array:
            return kept + shares[..., None] * gain

        # At each sharpness, the likelihood has one peak in the share.
        shares = bisected(lambda shares: np.sum(gain / chances(shares), axis=1) > 0, *bounds, 5)
        fits, unswapped = np.log(chances(shares)).sum(axis=1), np.log(kept).sum(axis=1).max()
        best = fits.argmax()
        kept, swapped = _chances(behind, y, SHARPNESS[best])
        doubt = shares[best] * swapped / (shares[best] * swapped + (1 - shares[best]) * kept)
        return Swaps(doubt, fits[best], fits[best] - unswapped)


def _chances(behind: Array, y: Array, sharpness: Array) -> tuple[Array, Array]:
    """The chance of each row's label, (..., rows), if it was kept and if it was swapped."""
    odds = np.exp(np.maximum(sharpness[..., None, None] * behind, -60))
    is_label = (y == np.arange(len(behind))[:, None]).astype(odds.dtype)
    own, others = (np.einsum("...ij,ij->...j", odds, mask) for mask in (is_label, 1 - is_label))
    return own / (own + others), others / (own + others) / (len(behind) - 1)


def _leads(behind: Array) -> Array:
    """How far each row's best logit is ahead of the next."""
    return -np.partition(behind, -2, axis=0)[-2]


def _by_rank(behind: Array) -> Array:
    """Logits `behind` each row's best, with its lead replaced by that lead's rank, from 0 to 1.

    A model that learnt from swapped labels is no surer of its clearest rows than the swaps allow.
    Ranks keep those rows apart from the ones near a border, where mistakes are natural.
    """
    ordered = np.sort(leads := _leads(behind))
    ranks = (ordered.searchsorted(leads) + ordered.searchsorted(leads, "right")) / 2 / len(leads)
    return np.where(behind < 0, behind + leads - ranks, 0)
