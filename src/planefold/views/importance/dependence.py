"""Each row's contribution from one column, against its value in that column."""

from typing import NamedTuple

import numpy as np

from planefold.analysis.importance import trend
from planefold.arrays import Array
from planefold.geometry.statistics import inliers
from planefold.network import Feature
from planefold.scene.panel import around, ticks
from planefold.scene.shapes import pair
from planefold.scene.words import shorten

MOST_STRIPS = 12
LEFT = 96  # The margin that holds the categories' names.
FAR = 1e300  # A tick here is not drawn.

Ticks = tuple[Array, list[str]]


class Dependence(NamedTuple):
    """One column's picture. A number runs across it, and categories lie one above another."""

    xy: Array
    means: Array  # A line, with NaN where the pen lifts.
    zero: Array
    window: Array
    across: Ticks
    up: Ticks
    labels: tuple[str, str]
    note: str


def dependence(
    feature: Feature, values: Array, shares: Array, *, span: Array, score: str
) -> Dependence:
    """`span` is the range of contributions to show, and `score` what they are counted in."""
    scatter = np.random.default_rng(0).uniform(-0.3, 0.3, len(values))
    effect = f"effect on {score}"
    if feature.categories:
        strips, names = _strips(feature, values, shares)
        levels = np.arange(len(names))
        means = np.bincount(strips, shares) / np.bincount(strips)
        window = np.array([*span, -0.6, len(names) - 0.4])
        return Dependence(
            pair(shares, strips + scatter),
            means=pair(means[:, None], levels[:, None] + [-0.4, 0.4, np.nan]).reshape(-1, 2),
            zero=pair(0, window[2:]),
            window=window,
            across=_numbered(span),
            up=_padded(levels, [shorten(name, LEFT - 8, 11) for name in names]),
            labels=(effect, ""),
            note="Its effect on each row, and each category's mean",
        )
    gaps = np.isnan(values)
    near = ~gaps
    near[near] = inliers(values[near, None])
    reach = around(values[near, None])
    places, texts = _numbered(
        reach, whole=not (values[near] % 1).any(), most=5 if gaps.any() else 6
    )
    means, x = trend(values[near], shares[near]), values
    if gaps.any():
        width = np.ptp(reach) / 7
        aside = reach[1] + 1.1 * width
        x = np.where(gaps, aside + scatter * width, values)
        level = pair(aside + width * np.array([np.nan, -0.4, 0.4]), shares[gaps].mean())
        means, reach = np.vstack([means, level]), np.array([reach[0], aside + 0.7 * width])
        places[-1], texts[-1] = aside, "missing"
    far = int((~near & ~gaps).sum())
    return Dependence(
        pair(np.where(near | gaps, x, np.nan), shares),
        means=means,
        zero=pair(reach, 0),
        window=np.append(reach, span),
        across=(places, texts),
        up=_numbered(span),
        labels=(feature.name, effect),
        note=f"Each row's effect, less {far} far ones"
        if far
        else "Each row's effect, and the mean",
    )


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


def _numbered(reach: Array, whole: bool = False, most: int = 6) -> Ticks:
    places, texts = ticks(reach[0], np.ptp(reach), most)
    kept = (places <= reach[1]) & ~(whole & (np.abs(places - places.round()) > 1e-9))
    texts = [f"{place:.0f}" for place in places] if whole and np.ptp(reach) < most else texts
    return _padded(places[kept], np.array(texts)[kept].tolist())


def _padded(places: Array, texts: list[str]) -> Ticks:
    """Every column's ticks are one length, so that a control can choose among them."""
    spare = MOST_STRIPS - len(texts)
    return np.append(places, np.full(spare, FAR)), texts + [""] * spare
