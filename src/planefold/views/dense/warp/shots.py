"""For each stage, the shot that fits its points into the picture, or into a cube."""

from collections.abc import Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import default_value
from planefold.scene.panel import around
from planefold.views.dense.warp.stages import Stage

# A free shot widens a sliver to this share of its length, magnifying by at most `MOST_ACROSS`,
# and then stretches one side of the picture by at most `MOST_UNEVEN` to fill the frame.
PLUMP, MOST_ACROSS, MOST_UNEVEN = 0.55, 60, 2.2
# Every way to lay three axes along a cube's edges, (48, 3, 3). The first leaves them as they are.
SIGNS = np.array(list(product([1, -1], repeat=3)))
LAYINGS = np.vstack([np.eye(3)[:, order] * SIGNS[:, None] for order in permutations(range(3))])


class Shot(NamedTuple):
    """A point is seen at `(xy - centre) @ lens`, where 1 is half of the picture or the cube."""

    centre: Array
    lens: Array

    def see(self, xy: Numeric) -> Numeric:
        """Where points are seen. In a cube, those of two coordinates lie level in its middle."""
        return (xy - self.centre[: xy.shape[-1]]) @ self.lens[: xy.shape[-1]]

    def source(self, seen: Array) -> Array:
        """The points that are seen at these places."""
        return seen @ np.linalg.inv(self.lens) + self.centre


def upright_shots(stages: Sequence[Stage], framed: Array) -> list[Shot]:
    """Square shots that keep the axes upright, so that ticks can number them."""
    shots = []
    for stage, xy in zip(stages, _subjects(stages, [framed] * len(stages)), strict=True):
        window = around(xy, 0.04)
        half = np.diff(window)[::2] / 2
        if not stage.labels[1] or not np.ptp(xy[:, 1]):
            half[1] = half[0]
        # The input keeps its own proportions when its two axes are in unlike units.
        # Later stages have one scale, so that a turn looks like one, unless that leaves a sliver.
        if stage.depth or half.max() < 2 * half.min():
            half = np.minimum(half.max(), 3 * half)
        shots.append(Shot(window.reshape(2, 2).mean(axis=1), np.diag(1 / half)))
    return shots


def free_shots(stages: Sequence[Stage], framed: Sequence[Array], reach: Array) -> list[Shot]:
    """Shots that spread each stage's `framed` points to `reach`, (2,), across and up."""
    shots = []
    for stage, xy in zip(stages, _subjects(stages, framed), strict=True):
        middle, half = xy.mean(axis=0), np.diff(around(xy, 0))[::2] / 2
        if not stage.depth:
            lens = np.diag(1 / (half if half.max() > 2 * half.min() else half.max() + 0 * half))
        else:
            centred = (xy - middle) / half.max()
            axes = np.linalg.svd(centred, full_matrices=False)[2]
            long, short = np.ptp(centred @ axes[[0, -1]].T, axis=0)
            thinness = long / short if short > 1e-9 * long else 1
            across = np.clip(PLUMP * thinness, 1, MOST_ACROSS)
            lens = (np.eye(2) + (across - 1) * np.outer(axes[-1], axes[-1])) / half.max()
        window = around((xy - middle) @ lens, 0).reshape(2, 2)
        fit = 2 * reach / np.ptp(window, axis=1)
        fit = np.minimum(fit, fit.min() * (MOST_UNEVEN if stage.depth else 1))
        shots.append(Shot(Shot(middle, lens).source(window.mean(axis=1)), lens * fit))
    return shots


def cube_shots(stages: Sequence[Stage], framed: Array) -> list[Shot]:
    """Shots into the cube, with axes laid so that each W turns the picture as little as can be.

    The order of a layer's neurons means nothing, and nor does the way that an axis points.
    """
    shots: list[Shot] = []
    laying = LAYINGS[0]
    for i, xy in enumerate(_subjects(stages, [framed] * len(stages))):
        low, high = np.append(around(xy, 0), [-1, 1])[:6].reshape(3, 2).T
        plain = Shot((low + high) / 2, np.diag(2 / (high - low)))
        if stages[i].kind in ("multiply", "derive"):
            before = shots[-1].see(default_value(stages[i - 1].xy)[framed])
            after = plain.see(default_value(stages[i].xy)[framed])
            likeness = (after - after.mean(axis=0)).T @ before
            choices = LAYINGS if stages[i].is_solid else LAYINGS[LAYINGS[:, 2, 2] == 1]
            laying = choices[np.sum(choices * likeness, axis=(1, 2)).argmax()]
        shots.append(Shot(plain.centre, plain.lens @ laying))
    return shots


def _subjects(stages: Sequence[Stage], framed: Sequence[Array]) -> list[Array]:
    """The points that each stage's shot must hold."""
    held = [default_value(s.xy)[mask] for s, mask in zip(stages, framed, strict=True)]
    for i, stage in enumerate(stages):
        # A shift can only be seen by a camera that stays put, unless it would leave a mere dot.
        if stage.kind == "add":
            both = np.vstack(held[i - 1 : i + 1])
            if np.ptp(both, axis=0).max() < 2 * np.ptp(held[i], axis=0).max():
                held[i - 1 : i + 1] = both, both
    return held
