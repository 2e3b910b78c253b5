"""A camera that follows points from stage to stage."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.geometry.projection import best_turn
from planefold.scene import Frame, default_value, take
from planefold.scene.panel import around
from planefold.views.dense.warp.stages import Stage
from planefold.views.parts.motion.stage_clock import StageClock

# A free camera widens a sliver to this share of its length, magnifying by at most `MOST_ACROSS`,
# and then stretches one side of the picture by at most `MOST_UNEVEN` to fill the frame.
PLUMP, MOST_ACROSS, MOST_UNEVEN = 0.55, 60, 2.2


@final
@dataclass(frozen=True, eq=False)
class Shot:
    """A point is seen at `(xy - centre) @ lens`, where 1 is half of the picture's height."""

    centre: Array
    lens: Array

    def see(self, xy: Numeric) -> Numeric:
        return (xy - self.centre) @ self.lens


def upright_shots(stages: Sequence[Stage], framed: Array) -> list[Shot]:
    """Square shots that keep the axes upright, so that ticks can number them."""
    shots = []
    for stage, xy in zip(stages, subjects(stages, [framed] * len(stages)), strict=True):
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
    for stage, xy in zip(stages, subjects(stages, framed), strict=True):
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
        shots.append(Shot(middle + window.mean(axis=1) @ np.linalg.inv(lens), lens * fit))
    return shots


def subjects(stages: Sequence[Stage], framed: Sequence[Array]) -> list[Array]:
    """The points that each stage's shot must hold."""
    held = [default_value(s.xy)[mask] for s, mask in zip(stages, framed, strict=True)]
    for i, stage in enumerate(stages):
        # A shift can only be seen by a camera that stays put, unless it would leave a mere dot.
        if stage.kind == "add":
            both = np.vstack(held[i - 1 : i + 1])
            if np.ptp(both, axis=0).max() < 2 * np.ptp(held[i], axis=0).max():
                held[i - 1 : i + 1] = both, both
    return held


@final
@dataclass(frozen=True, eq=False)
class Camera:
    """The picture as the `clock` runs. It keeps the `framed` points within `reach`.

    A move is blended as the camera sees it, with its rotation taken out and done as a rotation.
    Each end is exact.
    """

    stages: Sequence[Stage]
    shots: Sequence[Shot]
    framed: Array
    clock: StageClock
    reach: Numeric = 1

    @cached_property
    def _zeros(self) -> Array:
        """Where each shot sees zero, (stages, 2)."""
        return np.array([shot.see(np.zeros(2)) for shot in self.shots])

    @cached_property
    def _pivots(self) -> Array:
        """Space turns about zero when zero is in sight, and otherwise about the middle."""
        return np.where((np.abs(self._zeros) <= self.reach).all(axis=1)[:, None], self._zeros, 0)

    @cached_property
    def _seen(self) -> Numeric:
        """The points at each stage, as seen from its pivot, (stages, points, 2)."""
        each = zip(self.stages, self.shots, self._pivots, strict=True)
        return np.stack([shot.see(stage.xy) - pivot for stage, shot, pivot in each])

    @cached_property
    def points(self) -> Numeric:
        """The points as seen, (points, 2)."""
        seen = default_value(self._seen)[:, self.framed]
        turns = [
            best_turn(seen[i], seen[i + 1]) if stage.kind == "multiply" else 0
            for i, stage in enumerate(self.stages[1:])
        ]
        move, t = self.clock.progress
        turn = take(turns, move)
        before = take(self._seen, move) @ (_rotation(t * turn) * (1 - t))
        after = take(self._seen, move + 1) @ (_rotation((t - 1) * turn) * t)
        return before + after + self.clock.blend(self._pivots)

    @cached_property
    def backing(self) -> Numeric:
        """Corners swing out in mid-turn, so the camera backs away by this factor."""
        return np.maximum(1, 1.02 * np.max(np.abs(self.points) / self.reach * self.framed[:, None]))

    @cached_property
    def zero(self) -> Numeric:
        """Where zero is seen, (2,)."""
        return self.clock.blend(self._zeros)

    @cached_property
    def lens(self) -> Numeric:
        """Each axis's unit as seen, (2, 2). Its length changes at an even rate."""
        lenses = np.array([shot.lens for shot in self.shots])
        lengths = np.hypot(lenses[..., :1], lenses[..., 1:])
        return self.clock.blend(lenses / lengths) * np.exp(self.clock.blend(np.log(lengths)))

    def upright(self) -> tuple[Frame, Numeric]:
        """For upright shots: a frame in the stages' own units, and the points in it."""
        scale = np.sum(self.lens, axis=0)
        low, high = (-self.backing - self.zero) / scale, (self.backing - self.zero) / scale
        return Frame(np.stack([low, high], axis=1).reshape(-1)), (self.points - self.zero) / scale

    @property
    def travel(self) -> Array:
        """How far each move takes the points on average, in half-heights of the picture."""
        seen = default_value(self._seen)[:, self.framed] + self._pivots[:, None]
        # A stretch that the camera undoes still moves the axes behind the points.
        zooms = np.diff([np.log(np.abs(shot.lens).max()) for shot in self.shots])
        return np.linalg.norm(np.diff(seen, axis=0), axis=2).mean(axis=1) + np.abs(zooms) / 8


def _rotation(angle: Numeric) -> Numeric:
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([cos, sin, -sin, cos]).reshape(2, 2)
