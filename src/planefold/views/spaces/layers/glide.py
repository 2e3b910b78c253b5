"""Clocks that carry rows through the layers and through training."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, final

import numpy as np

from planefold.arrays import Numeric
from planefold.geometry.statistics import evenly
from planefold.numerals import rounded
from planefold.run.run import Run
from planefold.run.space import Space
from planefold.scene import Film, Slider, control, pick, take
from planefold.scene.controls import Widget, eased
from planefold.views.parts.layers.layered import Layered
from planefold.views.parts.motion.stage_clock import HOLD

SECONDS_A_STEP = 1.6
# Places are whole multiples of this, counted from that. A page then stores each in two bytes and
# exactly, so that it chooses the same rows to show in place as a still does.
GRAIN, ZERO = 1 / 25_000, 30_000


class Moment(NamedTuple):
    """The `run` as it was at one epoch. `spaces` are probed, and `drawn` hold the rows shown."""

    epoch: float
    run: Run
    spaces: tuple[Space, ...]
    drawn: tuple[Space, ...]


@final
class Glide:
    """Two clocks: `layer`, from `start`, and `checkpoint`, through at most `stops` of training.

    What belongs to a moment is computed only when it is needed, so a still pays for one.
    """

    def __init__(self, layered: Layered, start: int, stops: int) -> None:
        self.layered, self.context, self.start = layered, layered.context, start
        run = self.context.run
        self.moments = [Moment(run.epochs[-1] if run.epochs else 0, run, run.spaces, layered.drawn)]
        for index in evenly(len(run.epochs), stops)[-2::-1]:
            past, later = run.until(index), self.moments[0]
            values = [space.values for space in past.spaces]
            spaces = tuple(map(Space.earlier, later.spaces, values))
            drawn = tuple(map(Space.earlier, later.drawn, (each[layered.kept] for each in values)))
            self.moments.insert(0, Moment(run.epochs[index], past, spaces, drawn))
        self.is_timed, self.layer = len(self.moments) > 1, control("layer", start)
        last = len(self.moments) - 1
        self.checkpoint: Numeric = control("checkpoint", last) if self.is_timed else 0
        self.depth, self.nearest_layer = eased(self.layer, HOLD), np.floor(self.layer + 0.5)
        self.stop = np.floor(self.checkpoint + 0.5)
        self.epoch = self.now(lambda moment: rounded(moment.epoch))

    def _at(self, place: Numeric, of: Callable[[Moment], Numeric]) -> Numeric:
        return pick(place, len(self.moments), lambda index: of(self.moments[index]))

    def now(self, of: Callable[[Moment], Numeric]) -> Numeric:
        """Something of the nearest moment."""
        return self._at(self.stop, of)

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
        keys = {self.layer: np.append(np.arange(count), np.full(stops * self.is_timed, self.start))}
        if self.is_timed:
            keys[self.checkpoint] = np.append(np.full(count, stops - 1), np.arange(stops))
        steps = len(keys[self.layer]) - 1
        return Film(keys, SECONDS_A_STEP * steps) if steps else None


def _between(at: Callable[[Numeric], Numeric], place: Numeric) -> Numeric:
    """What `at` gives for whole numbers, at a place that may lie between two."""
    first = np.floor(place)
    before = at(first)
    return before + (at(first + 1) - before) * (place - first)
