"""Clocks that carry rows through the layers and through training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.numerals import rounded
from planefold.run.space import Space
from planefold.scene import Film, Formula, Slider, control, pick, take
from planefold.scene.controls import Widget, eased
from planefold.views.parts.layers.layered import Layered, Moment
from planefold.views.parts.motion.stage_clock import HOLD

SECONDS_A_STEP = 1.6
# Places are whole multiples of this, counted from that. A page then stores each in two bytes and
# exactly, so that it chooses the same rows to show in place as a still does.
GRAIN, ZERO = 1 / 25_000, 30_000


@final
@dataclass(frozen=True, eq=False)
class Glide:
    """Two clocks: one through the layers, which starts at `start`, and one through `moments`.

    What belongs to a moment is computed only when it is needed, so a still pays for one.
    """

    layered: Layered
    moments: list[Moment]
    start: int

    @cached_property
    def layer(self) -> Formula:
        return control("layer", self.start)

    @property
    def is_timed(self) -> bool:
        return len(self.moments) > 1

    @cached_property
    def checkpoint(self) -> Numeric:
        return control("checkpoint", len(self.moments) - 1) if self.is_timed else 0

    @cached_property
    def depth(self) -> Numeric:
        return eased(self.layer, HOLD)

    @cached_property
    def nearest_layer(self) -> Numeric:
        return np.floor(self.layer + 0.5)

    def _at(self, place: Numeric, of: Callable[[Moment], Numeric]) -> Numeric:
        return pick(place, len(self.moments), lambda index: of(self.moments[index]))

    def now(self, of: Callable[[Moment], Numeric]) -> Numeric:
        """Something of the nearest moment."""
        return self._at(np.floor(self.checkpoint + 0.5), of)

    def here(self, of: Callable[[Moment], Numeric]) -> Numeric:
        """Of a moment's values for each layer, (layers, ...), those of the nearest."""
        return take(self.now(of), self.nearest_layer)

    def nearest(self, of: Callable[[Space], Numeric]) -> Numeric:
        """Something of the space that is drawn at the nearest layer and moment."""
        return self.here(lambda moment: np.array([of(space) for space in moment.drawn]))

    def gliding(self, of: Callable[[Moment], Numeric]) -> tuple[Numeric, Numeric]:
        """Of a moment's places, (layers, rows, 2), those on the way, and the nearest stop's."""
        steps = cache(lambda moment: np.round(of(moment) / GRAIN) + ZERO)

        def at_moment(index: Numeric) -> Numeric:
            layers = self._at(index, steps)
            return _between(lambda depth: take(layers, depth), self.depth)

        xy = _between(at_moment, eased(self.checkpoint, HOLD)) if self.is_timed else at_moment(0)
        return (xy - ZERO) * GRAIN, (self.here(steps) - ZERO) * GRAIN

    @property
    def epoch(self) -> Numeric:
        return self.now(lambda moment: rounded(moment.epoch or 0))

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


def _between(at: Callable[[Numeric], Numeric], place: Numeric) -> Numeric:
    """What `at` gives for whole numbers, at a place that may lie between two."""
    first = np.floor(place)
    before = at(first)
    return before + (at(first + 1) - before) * (place - first)
