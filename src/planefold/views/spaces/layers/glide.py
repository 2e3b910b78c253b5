"""Clocks that carry rows through the layers and through training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.numerals import rounded
from planefold.run.space import Space
from planefold.scene import (
    Film,
    Formula,
    Slider,
    control,
    take,
)
from planefold.scene.controls import Widget, eased
from planefold.views.parts.layers.layered import Layered, Moment
from planefold.views.parts.layers.picture import (
    fitted,
)
from planefold.views.parts.motion.stage_clock import HOLD

SECONDS_A_STEP = 1.6


@final
@dataclass(frozen=True, eq=False)
class Glide:
    """Two clocks: one through the layers, which starts at `start`, and one through `moments`."""

    layered: Layered
    moments: list[Moment]
    start: int

    @cached_property
    def layer(self) -> Formula:
        return control("layer", self.start)

    @cached_property
    def checkpoint(self) -> Numeric:
        return control("checkpoint", len(self.moments) - 1) if len(self.moments) > 1 else 0

    @cached_property
    def depth(self) -> Numeric:
        return eased(self.layer, HOLD)

    @cached_property
    def nearest_layer(self) -> Numeric:
        return np.floor(self.layer + 0.5)

    @cached_property
    def nearest_moment(self) -> Numeric:
        return np.floor(self.checkpoint + 0.5)

    @property
    def is_final(self) -> Numeric:
        return self.nearest_moment == len(self.moments) - 1

    def table(self, of: Callable[[Space], Any]) -> Array:
        """Something of each space, (moments, layers, ...)."""
        return np.array([[of(space) for space in moment.drawn] for moment in self.moments])

    def of_space(self, of: Callable[[Space], str]) -> Numeric:
        return take(take(self.table(of), self.nearest_moment), self.nearest_layer)

    def now(self, table: Array) -> Numeric:
        """A table's values at this point in training, (layers, ...)."""
        return _between(table, eased(self.checkpoint, HOLD)) if len(table) > 1 else table[0]

    def here(self, table: Array) -> Numeric:
        return _between(self.now(table), self.depth)

    @cached_property
    def pictures(self) -> Array:
        return self.table(lambda space: fitted(space, self.layered.places))

    @cached_property
    def xy(self) -> Numeric:
        return self.here(self.pictures)

    def trail(self, place: Numeric) -> Numeric:
        """Where a row has been in the layers so far, ending where it is, (layers, 2)."""
        passed = np.arange(len(self.layered.drawn))[:, None] <= self.depth
        return np.where(passed, take(self.now(self.pictures), place, 1), take(self.xy, place))

    @property
    def epoch(self) -> Numeric:
        return take([rounded(moment.epoch or 0) for moment in self.moments], self.nearest_moment)

    @property
    def sliders(self) -> list[Widget]:
        last, stops = len(self.layered.drawn) - 1, len(self.moments) - 1
        count = take([f"{depth} of {last}" for depth in range(last + 1)], self.nearest_layer)
        clocks = [(self.layer, "Layer", last, count)] if last else []
        if stops:
            clocks.append((self.checkpoint, "Epoch", stops, self.epoch))
        return [
            Slider(clock, label, 0, high, 0.02, text=text, seconds=SECONDS_A_STEP * high, notch=1)
            for clock, label, high, text in clocks
        ]

    @property
    def film(self) -> Film | None:
        """Through the layers, and then through training at the layer that the view opens on."""
        count, stops = len(self.layered.drawn), len(self.moments)
        keys = {self.layer: np.arange(count)}
        if stops > 1:
            keys = {
                self.layer: np.append(np.arange(count), np.full(stops, self.start)),
                self.checkpoint: np.append(np.full(count, stops - 1), np.arange(stops)),
            }
        steps = len(keys[self.layer]) - 1
        return Film(keys, SECONDS_A_STEP * steps) if steps else None


def _between(values: Numeric, place: Numeric) -> Numeric:
    """Values along their first axis, at a place that may lie between two."""
    first = np.floor(place)
    before = take(values, first)
    return before + (take(values, first + 1) - before) * (place - first)
