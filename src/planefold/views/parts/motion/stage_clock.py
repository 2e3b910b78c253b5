"""A series of moves as a slider and a film."""

from collections.abc import Sequence
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.options import real
from planefold.scene import Film, Slider, control, join, number, take
from planefold.scene.controls import eased
from planefold.scene.scene import Stages

# The share of each move's time that an evenly paced film spends at rest.
HOLD = 0.3
KEYS_A_SECOND = 120


@final
class StageClock:
    """`control` counts the moves made, from 0 to `moves`. It starts at `stage`, or else `default`.

    `place` is the control, slowing to a stop at each stage. `progress` is the move under way, from
    0, and the share of it that is made.
    """

    def __init__(self, stage: float | None, default: int, moves: int, seconds_each: float) -> None:
        start = default if stage is None else real("stage", stage, 0, moves)
        self.control, self.moves = control("stage", start), moves
        self.place = eased(self.control, 0)
        move = np.minimum(np.floor(self.place), moves - 1)
        self.progress, self._heading_for = (move, self.place - move), np.ceil(self.place - 1e-9)
        count, seconds = join(number(self._heading_for, 0), f" of {moves}"), seconds_each * moves
        self.slider = Slider(
            self.control, "Move", 0, moves, 0.01, text=count, seconds=seconds, notch=1
        )

    def blend(self, values: Numeric) -> Numeric:
        """From a value for every stage, the present one."""
        move, t = self.progress
        return take(values, move) * (1 - t) + take(values, move + 1) * t

    def of_stage(self, texts: Sequence[str]) -> Numeric:
        """From a text for every stage, that of the one at which the present move ends."""
        return take(texts, self._heading_for)

    def stages(self, titles: Sequence[str]) -> Stages:
        return Stages(self._heading_for, titles)

    def nearness(self, stage: int) -> Numeric:
        """1 at a stage, and 0 once the points are seen to move."""
        return np.clip(1 - 7 * np.abs(self.control - stage), 0, 1)

    def done(self, stage: int) -> Numeric:
        """How much of the move that ends at a stage has been made."""
        return np.clip(self.place - stage + 1, 0, 1)

    @property
    def film(self) -> Film:
        """Every move, each in the same time."""
        each = np.full(self.moves + 1, self.slider.seconds / self.moves)
        return self.paced((1 - HOLD) * each[1:], HOLD * each)

    def paced(self, moving: Array, resting: Array) -> Film:
        """The first moves, in `moving` seconds each, with `resting` at each stage from 0."""
        spans = np.append(np.column_stack([resting[:-1], moving]), resting[-1])
        times = np.append(0, np.cumsum(spans))
        ticks = np.linspace(0, times[-1], int(times[-1] * KEYS_A_SECOND) + 2)
        stages = np.interp(ticks, times, np.arange(len(times)) // 2)
        return Film({self.control: stages}, round(float(times[-1]), 1))
