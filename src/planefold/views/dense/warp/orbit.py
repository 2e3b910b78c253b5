"""A camera for three dimensions: each stage's box, and the side from which it is seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations, product
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.scene import default_value
from planefold.scene.panel import around
from planefold.scene.solid import rotation
from planefold.views.dense.warp.camera import subjects
from planefold.views.dense.warp.stages import Stage

# Every way to lay three axes along a cube's edges, (48, 3, 3). The first leaves them as they are.
LAYINGS = np.array(
    [
        np.eye(3)[:, order] * signs
        for order in permutations(range(3))
        for signs in product([1, -1], repeat=3)
    ]
)
FROM_ABOVE = np.array([0, np.pi / 2])
# The turns and tilts that are tried, in radians.
TURNS, TILTS = np.radians(np.arange(-180, 180, 5)), np.radians([15, 20, 25, 30, 35, 40])
# What the camera gives up, of a view's worth from 0 to 1, to turn by a radian less.
TURN_COST = 0.12


@final
@dataclass(frozen=True, eq=False)
class Box:
    """A stage's `bounds`, (3, 2), as a cube from −1 to 1 whose edges hold the axes by `laying`."""

    bounds: Array
    laying: Array

    def hold(self, points: Numeric) -> Numeric:
        """Points of two or three coordinates, (..., 3) in the cube. Two lie level in its middle."""
        scaling = (self.laying / np.diff(self.bounds) * 2)[: points.shape[-1]]
        return (points - self.bounds.mean(axis=1)[: points.shape[-1]]) @ scaling

    @property
    def ends(self) -> Array:
        """The values at each edge's two ends, (3, 2). An axis may run from high to low."""
        return (self.release(np.outer([-1, 1], np.ones(3))) @ np.abs(self.laying)).T

    def release(self, held: Array) -> Array:
        """The inverse of `hold`."""
        return held @ self.laying.T * np.diff(self.bounds)[:, 0] / 2 + self.bounds.mean(axis=1)


def boxes(stages: Sequence[Stage], framed: Array) -> list[Box]:
    """Boxes around the `framed` points, laid so that each W turns the picture as little as can be.

    The order of a layer's neurons means nothing, and nor does the way that an axis points.
    """
    found: list[Box] = []
    for i, held in enumerate(subjects(stages, [framed] * len(stages))):
        bounds = np.append(around(held, 0), [-1, 1])[:6].reshape(3, 2)
        laying = found[-1].laying if found else LAYINGS[0]
        if stages[i].kind in ("multiply", "derive"):
            before = found[-1].hold(default_value(stages[i - 1].xy)[framed])
            after = Box(bounds, LAYINGS[0]).hold(default_value(stages[i].xy)[framed])
            likeness = (after - after.mean(axis=0)).T @ before
            choices = LAYINGS if stages[i].is_solid else LAYINGS[LAYINGS[:, 2, 2] == 1]
            laying = choices[np.sum(choices * likeness, axis=(1, 2)).argmax()]
        found.append(Box(bounds, laying))
    return found


def widest_view(points: Array, turn: float, tilts: Array = TILTS) -> Array:
    """A turn near this one, and a tilt, from which points, (points, 3), cover the most."""
    angles = np.array(list(product(TURNS + turn, tilts)))
    across = rotation(angles.T)[..., :2]
    spread = np.linalg.det(across.transpose(0, 2, 1) @ np.cov(points.T, bias=True) @ across)
    worth = np.sqrt(np.maximum(spread, 0) / max(spread.max(), 1e-12))
    return angles[np.argmax(worth - TURN_COST * np.abs(angles[:, 0] - turn))]


def standing(up: Array, share: Numeric = 1) -> Numeric:
    """That share of the least rotation, (3, 3), which makes the unit vector `up` point up."""
    level = np.hypot(up[0], up[1])
    x, y = up[:2] / level if level > 1e-9 else (1, 0)
    angle = share * np.arctan2(level, up[2])
    spin = np.array([[0, 0, x], [0, 0, y], [-x, -y, 0]])
    return np.eye(3) + np.sin(angle) * spin + (1 - np.cos(angle)) * (spin @ spin)
