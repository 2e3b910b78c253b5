"""Each row's contribution from one column, against its value in that column."""

from typing import final

import numpy as np

from planefold.analysis.importance import trend
from planefold.arrays import Array
from planefold.geometry.statistics import inliers
from planefold.network import Feature
from planefold.scene.panel import around, ticks
from planefold.scene.shapes import pair
from planefold.scene.words import shorten

MOST_STRIPS = 12
# The left margin holds the categories' names.
MARGINS = (96, 44, 10, 36)


@final
class Dependence:
    """One column's picture. A number runs across it, and categories lie one above another.

    It shows `shares` of a `score`, on an axis that reaches at `least` so far each way. `xy` has
    the rows, `means` a line with NaN where the pen lifts, and `across` and `up` the ticks.
    """

    def __init__(
        self, feature: Feature, values: Array, shares: Array, least: float, score: str
    ) -> None:
        self.name, effect = feature.name, f"effect on {score}"
        span = around(np.append(shares, [-least, least])[:, None])
        scatter = np.random.default_rng(0).uniform(-0.3, 0.3, len(values))
        if feature.categories:
            strips, names = _strips(feature, values, shares)
            levels, means = np.arange(len(names)), np.bincount(strips, shares) / np.bincount(strips)
            self.means = pair(means[:, None], levels[:, None] + [-0.4, 0.4, np.nan]).reshape(-1, 2)
            self.window, self.labels = np.array([*span, -0.6, len(names) - 0.4]), (effect, "")
            self.xy, self.zero = pair(shares, strips + scatter), pair(0, self.window[2:])
            self.across = _numbered(span)
            self.up = levels, [shorten(name, MARGINS[0] - 8, 11) for name in names]
            self.note = "Its effect on each row, and each category's mean"
            return
        gaps, near = np.isnan(values), ~np.isnan(values)
        near[near] = inliers(values[near, None])
        reach, self.means = around(values[near, None]), trend(values[near], shares[near])
        self.across = _numbered(reach, whole=not (values[near] % 1).any(), most=6 - int(gaps.any()))
        x, far = np.where(near, values, np.nan), int((~near & ~gaps).sum())
        if gaps.any():  # They get a strip of their own, at the right.
            width = np.ptp(reach) / 7
            aside = reach[1] + 1.1 * width
            x[gaps], reach[1] = aside + scatter[gaps] * width, aside + 0.7 * width
            level = pair(aside + width * np.array([np.nan, -0.4, 0.4]), shares[gaps].mean())
            self.means = np.vstack([self.means, level])
            self.across = np.append(self.across[0], aside), [*self.across[1], "missing"]
        self.window, self.labels = np.append(reach, span), (feature.name, effect)
        self.xy, self.zero, self.up = pair(x, shares), pair(reach, 0), _numbered(span)
        self.note = f"Each row's effect, {f'less {far} far ones' if far else 'and the mean'}"


def _strips(feature: Feature, codes: Array, shares: Array) -> tuple[Array, list[str]]:
    """Each row's strip, in order of mean contribution, and the strips' names."""
    gap, other = len(feature.categories), len(feature.categories) + 1
    codes = np.where(np.isnan(codes), gap, np.where(codes < 0, other, codes)).astype(int)
    present = np.unique(codes)
    if len(present) > MOST_STRIPS:
        # Those that matter most get a strip of their own.
        weights = np.bincount(codes, np.abs(shares))[present]
        own = present[np.argsort(-weights, kind="stable")[: MOST_STRIPS - 1]]
        codes = np.where(np.isin(codes, own), codes, other)
    present, places, counts = np.unique(codes, return_inverse=True, return_counts=True)
    order = np.argsort(np.bincount(places, shares) / counts, kind="stable")
    names = [*map(str, feature.categories), "missing", "all others"]
    return np.argsort(order)[places], [names[code] for code in present[order]]


def _numbered(reach: Array, *, whole: bool = False, most: int = 6) -> tuple[Array, list[str]]:
    places, texts = ticks(reach[0], np.ptp(reach), most)
    kept = (places <= reach[1]) & ~(whole & (np.abs(places - places.round()) > 1e-9))
    texts = [f"{place:.0f}" for place in places] if whole and np.ptp(reach) < most else texts
    return places[kept], np.array(texts)[kept].tolist()
