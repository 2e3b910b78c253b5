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
from planefold.geometry.linear import finite, log_shares
from planefold.run.run import Run
from planefold.run.space import Space

# A judge is fitted to at least the first of these many rows, and to a sample of the second.
FEWEST_JUDGED, FITTED_ROWS = 30, 4000
# What the logits are multiplied by, once `_by_rank`, and the shares of swapped labels.
SHARPNESS, SWAPPED = np.geomspace(0.1, 300, 48), np.geomspace(1e-4, 0.45, 40)
# A gain in log-likelihood from allowing swaps that luck reaches about once in a hundred times.
EVIDENCE = 4
# A network may judge its training rows if it scores no more than this better on them, within luck.
FITTED_GAP = 0.02


class Judge(NamedTuple):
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
    judges: tuple[Judge, ...]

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


def _judges(run: Run) -> list[Judge]:
    """Who can judge which rows fairly. Layers that learnt a label will vouch for it."""
    assert run.data
    on, is_own_split = run.evaluation, run.is_dense and run.data.held_out is None
    is_fair = np.ones(len(run.data), bool) if run.held_out is None else run.held_out
    if on and is_own_split and on.split == "test_score" and not _has_overfitted(run):
        is_fair = np.ones(len(run.data), bool)
    if on and run.model.graded and on.beats_guessing:
        logits = run.scores[is_fair].astype(float)
        logits[:, -1] += run.model.cut  # A threshold says what to do, not what is likely.
        judges = [Judge(None, np.flatnonzero(is_fair), logits)]
    else:
        judges = [_probe(run.spaces[best_layer(run)], is_fair)] if run.spaces else []
    if is_own_split and not is_fair.all():  # The input has learnt nothing.
        is_left = ~is_fair if is_fair.sum() >= FEWEST_JUDGED else np.ones_like(is_fair)
        judges.append(_probe(run.spaces[0], is_left))
    return judges


def _has_overfitted(run: Run) -> bool:
    on = run.evaluation
    assert on and on.trained is not None
    luck = 2 * np.sqrt(on.score * (1 - on.score) / on.evidence)
    return len(on.y) < FEWEST_JUDGED or run.score_on(on.trained) - on.score > FITTED_GAP + luck


def _probe(space: Space, is_fair: Array) -> Judge:
    kept = is_fair[space.rows]
    return Judge(space.name, space.rows[kept], space.probe.scores[kept])


def chances_wrong(logits: Array, y: Array) -> Array:
    """Each label's chance of being a swapped one, from logits, (rows, classes)."""
    behind = _by_rank(logits).astype(np.float32)
    rows, others = sample(len(y), FITTED_ROWS), logits.shape[1] - 1

    def own(sharpness: float, rows: Array | slice) -> tuple[Array, Array]:
        """The chance that each row is of its label's class, and the chance that it is not."""
        odds = np.exp(np.maximum(float(sharpness) * behind[rows], -60))
        total, places = odds.sum(axis=1), (np.arange(len(odds)), y[rows])
        labelled, odds[places] = odds[places], 0
        return labelled / total, odds.sum(axis=1) / total

    def fit(sharpness: float, shares: Array) -> Array:
        right, wrong = own(sharpness, rows)
        return np.log(np.outer(1 - shares, right) + np.outer(shares / others, wrong)).sum(axis=1)

    fits = np.array(
        [fit(sharpness, np.append(SWAPPED, 0).astype(np.float32)) for sharpness in SHARPNESS]
    )
    # Without evidence of swaps, a share that is less than one row still ranks the rows.
    guessing = log_shares(np.bincount(y[rows]))[y[rows]].sum()
    has_swaps = fits.max() - max(fits[:, -1].max(), guessing + EVIDENCE) > EVIDENCE
    best, place = np.unravel_index(fits.argmax(), fits.shape)
    best, share = (best, SWAPPED[place]) if has_swaps else (fits[:, -1].argmax(), 0.1 / len(y))
    right, wrong = (each.astype(float) for each in own(SHARPNESS[best], slice(None)))
    return share / others * wrong / (share / others * wrong + (1 - share) * right)


def _by_rank(logits: Array) -> Array:
    """Logits less each row's best, whose lead becomes its rank among all leads, from 0 to 1.

    A model that learnt from swapped labels is no surer of its clearest rows than the swaps allow.
    Ranks keep those rows apart from the ones near a border, where mistakes are natural.
    """
    behind = finite(logits) - finite(logits).max(axis=1, keepdims=True)
    leads = -np.partition(behind, -2, axis=1)[:, -2:-1]
    ordered = np.sort(leads, axis=None)
    ranks = (ordered.searchsorted(leads) + ordered.searchsorted(leads, "right")) / 2 / len(leads)
    return np.where(behind < 0, (behind + leads) / (2 * np.median(leads) or 1.0) - ranks, 0)
