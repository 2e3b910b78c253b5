"""A series of moves as a slider and a film."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Numeric
from planefold.options import real
from planefold.scene import Film, Formula, Slider, control, join, number, take
from planefold.scene.controls import eased

# The share of each move's time spent at rest, which also gives the slider a notch at each stage.
HOLD = 0.3


@final
@dataclass(frozen=True, eq=False)
class StageClock:
    """`control` counts the moves made, from 0 to `moves`. Playing them all takes `seconds`."""

    control: Formula
    moves: int
    seconds: float

    @staticmethod
    def of(stage: Any, default: int, moves: int, seconds_each: float) -> "StageClock":
        start = default if stage is None else real("stage", stage, 0, moves)
        return StageClock(control("stage", start), moves, seconds_each * moves)

    @cached_property
    def place(self) -> Numeric:
        """The control, resting at each stage and gliding between them."""
        return eased(self.control, HOLD)

    @cached_property
    def _heading_for(self) -> Numeric:
        return np.ceil(self.place)

    def of_stage(self, texts: list[str]) -> Numeric:
        """From a text for every stage, that of the one at which the present move ends."""
        return take(texts, self._heading_for)

    def done(self, stage: int) -> Numeric:
        """How much of the move that ends at a stage has been made."""
        return np.clip(self.place - stage + 1, 0, 1)

    @property
    def slider(self) -> Slider:
        count = join(number(self._heading_for, 0), f" of {self.moves}")
        return Slider(self.control, "Move", 0, self.moves, 0.01, count, self.seconds)

    @property
    def film(self) -> Film:
        return Film({self.control: np.array([0.0, self.moves])}, self.seconds)
