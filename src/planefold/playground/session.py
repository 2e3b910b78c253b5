"""The state of one playground, and what each of its controls does to it."""

import math
import time
from dataclasses import replace
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.sources import BUILT_IN, dataset
from planefold.errors import PlanefoldError, check_choice
from planefold.learning.settings import Settings
from planefold.learning.trainer import CHANGEABLE, Diverged, settings_for
from planefold.options import real, whole
from planefold.playground import editing
from planefold.playground.experiment import Experiment
from planefold.playground.options import OWN, Options
from planefold.playground.upload import Upload
from planefold.run.run import Run
from planefold.views.dense_context import DenseContext
from planefold.views.parts.maps.chart import Chart
from planefold.views.parts.maps.neuron_lines import drawn_neurons

# In seconds: how long training may hold up a picture or a pause, and the lost time it makes up.
SLICE, FINISH, CATCH_UP = 0.008, 0.05, 1.5
LONGEST_STEP = 20


@final
class Session:
    """A method that raises a PlanefoldError leaves the work as it was.

    `source` is a Run to go on from, or anything that `dataset` takes. `chosen` is a neuron's
    layer, from 1, and its place there.
    """

    def __init__(self, source: Any = "fruit", options: dict[str, Any] | None = None) -> None:
        self.own: dict[str, Dataset] = {}
        self.upload: Upload | None = None
        self.pinned: Run | None = None
        self.playing, self.notice = False, ""
        self.tool, self.brush, self.chosen = "look", "0", (1, 0)
        # Painting leaves the frame where it was.
        self.bounds: Array | None = None
        self._stubs: Dataset | None = None  # The rows that clearing had to leave.
        self._grip: editing.Grip | None = None
        self._last_place: Array | None = None
        self._clock = self._goal = 0.0
        start = source if isinstance(source, Run) else None
        if start and not start.data:
            raise PlanefoldError("The playground needs data to train on, and this run has none.")
        if isinstance(source, str) and source in BUILT_IN:
            first = Options(data=source)
        else:
            first = Options(data="given")
            self.own["given"] = dataset(start.data if start else source)
        if start and start.data:
            known = {k: v for k, v in start.settings.items() if k in vars(Settings())}
            shaped = settings_for(start.network, start.data, Settings(**known))
            first = first.given(vars(shaped) | {"epochs": None, "restarts": None})
        self.options = first.given(options or {})
        data = self._data(self.options)
        settings = self.options.settings(len(data.features))
        if start and _outline(self.options) != _outline(first):
            raise PlanefoldError(
                "A run brings its own network, so leave out hidden, activation, output and derived."
            )
        self.experiment = Experiment(data, settings, start)

    @property
    def run(self) -> Run:
        return self.experiment.run

    def configure(
        self, options: Options, data: Dataset | None = None, afresh: bool = False
    ) -> None:
        """Take on other options. Training starts again only if the data or the network differ."""
        old, before = self.options, self.experiment.data
        if data is None and (options.data, options.shape) != (old.data, old.shape):
            data = self._data(options)
        afresh = afresh or data is not None or _recipe(options) != _recipe(old)
        data = before if data is None else data
        settings = options.settings(len(data.features))
        if afresh:
            self.experiment, self._goal = Experiment(data, settings), 0
            layers = self.experiment.network.layers
            depth = min(self.chosen[0], len(layers))
            self.chosen = depth, min(self.chosen[1], layers[depth - 1].width - 1)
            self._grip = None
        else:
            self.experiment.change(settings)
        if (data.features, data.classes) != (before.features, before.classes):
            self.tool, self.brush = "look", "0"
        if options.data in OWN:
            self.own[options.data] = data
        self.options = options

    def set(self, **values: Any) -> None:
        self.configure(self.options.changed(values))

    def use(self, name: str, data: Dataset | None = None) -> None:
        """Switch to other data, dropping the settings that only suited the last."""
        blank = dict.fromkeys(("noise", "rows", "classes", "turns", "inputs", "output", "loss"))
        self.configure(self.options.changed(blank | {"data": name}), data)

    def read_upload(self, **options: Any) -> None:
        if not self.upload:
            raise PlanefoldError("There is no table yet. Drop one on the page.")
        self.use("uploaded", self.upload.read(options))
        self.upload.options = options

    def play(self, playing: bool) -> None:
        if playing and self.experiment.epoch >= self._stop:
            raise PlanefoldError(
                f"Training stops at epoch {self._stop:,}. Raise or clear that under More settings, "
                "or press Reset."
            )
        if self.playing and not playing:
            # A run that rests at a whole epoch is one that `train` can give again.
            self._train(math.ceil(self.experiment.epoch), FINISH)
        self.playing, self._clock, self._goal = playing, time.monotonic(), self.experiment.epoch

    def step(self) -> None:
        self.playing = False
        self._train(math.floor(self.experiment.epoch) + 1, LONGEST_STEP)

    def tick(self) -> None:
        """Train for the time that has passed since the last tick."""
        if not self.playing:
            return
        now, speed = time.monotonic(), self.options.speed
        passed, self._clock = min(now - self._clock, CATCH_UP), now
        owed = min(self._goal, self.experiment.epoch + 1) + passed * speed
        self._goal = min(owed, self._stop)
        self._train(self._goal, max(SLICE, passed / 4))
        self.playing = self.playing and self.experiment.epoch < self._stop

    def rewind(self, position: Any) -> None:
        last = len(self.experiment.history) - 1
        self.experiment.rewind(min(whole("The checkpoint", position, 0, 10**6), last))
        self.playing = False

    def choose(self, depth: Any, place: Any) -> None:
        layers = self.experiment.network.layers
        depth = whole("The layer", depth, 1, len(layers))
        self.chosen = depth, whole("The neuron", place, 0, layers[depth - 1].width - 1)

    def set_weight(self, source: Any, value: Any) -> None:
        """Set one weight of the chosen neuron, or with `source` "bias" its bias."""
        network, (depth, place) = self.experiment.network, self.chosen
        parameters, value = network.parameters, real("A weight", value)
        weights, bias = network.split(parameters)[depth - 1]
        if source == "bias":
            bias[place] = value
        else:
            weights[whole("The input", source, 0, len(weights) - 1), place] = value
        self.experiment.edit(parameters)

    @property
    def can_paint(self) -> bool:
        data = self.experiment.data
        return len(data.features) <= 2 and len(data) <= editing.MOST_PAINTED

    def press(self, chart: Chart, place: Array | None) -> None:
        """The pointer is down at a place in the large picture, or with None it has let go."""
        last, network = self._last_place, self.experiment.network
        if place is None:
            self._grip = self._last_place = None
        elif self.tool == "paint":
            if last is None or np.hypot(*(place - last) / chart.frame.unit) >= editing.SPACING:
                self._last_place = place
                self.paint(chart, place)
        elif self.tool == "line" and not network.input_map and self.chosen[0] == 1:
            self._last_place = place
            if last is None and len(neurons := drawn_neurons(DenseContext.of(self.run), 1)):
                neurons = np.append(self.chosen[1], neurons)
                self._grip = editing.Grip.at(chart, network, place, neurons)
            if self._grip:
                self.chosen = 1, self._grip.neuron
                if (place != self._grip.start).any():
                    self.experiment.edit(self._grip.pulled(chart, network, place))

    def paint(self, chart: Chart, place: Array | None) -> None:
        """Use the brush at a place, or with None rub out everything."""
        if not self.can_paint:
            raise PlanefoldError("Points can be painted only where there are one or two features.")
        if self.options.data != "painted":
            self._stubs = None
        data, fresh = self.experiment.data, place is not None and self.brush == "new"
        rows = editing.with_new_class(data) if fresh else data, self.experiment.trainer.held_out
        if place is None or self.brush == "rubber":
            rows = editing.rubbed(rows, chart, place)
            self._stubs = rows[0] if place is None else self._stubs
        elif data.classes:
            brush = len(data.classes) if fresh else self.brush
            rows = editing.painted(rows, chart, place, int(brush))
            if self._stubs:
                rows = editing.less_stub(rows, self._stubs, int(brush))
        else:
            rows = editing.painted(rows, chart, place, float(self.brush))
        name = data.name.removesuffix(", painted") + ", painted"
        data, options = replace(rows[0], name=name), self.options.changed({"data": "painted"})
        if fresh:
            self.configure(options.changed({"output": None, "loss": None}), data)
            self.tool, self.brush = "paint", str(len(data.classes) - 1)
        else:
            self.experiment.take_rows(data, rows[1])
            self.own["painted"], self.options = data, options
        self.bounds = chart.frame.window[: 2 * len(data.features)]

    def set_brush(self, value: Any) -> None:
        """A class's position, "new", "rubber", or in regression a value."""
        if classes := self.experiment.data.classes:
            check_choice("brush", value, [*map(str, range(len(classes))), "new", "rubber"])
        elif value != "rubber":
            real("The value to paint", value, -1e100, 1e100)
        self.brush = str(value)

    @property
    def _stop(self) -> float:
        return self.options.training.epochs or math.inf

    def _train(self, goal: float, seconds: float) -> None:
        try:
            self.experiment.advance(goal, seconds, goal == self._stop)
        except Diverged as error:
            self.playing = False
            self.notice = f"{error} Paused at epoch {self.experiment.epoch:,g}, the last good one."

    def _data(self, options: Options) -> Dataset:
        if options.data in BUILT_IN:
            return dataset(options.data, **options.shape)
        if options.data not in self.own:
            raise PlanefoldError(
                f"These settings are for {options.data} data, which a link does not carry."
            )
        return self.own[options.data]


def _outline(options: Options) -> tuple[Any, ...]:
    training = options.training
    return (
        training.hidden,
        options.activations,
        training.perceptron,
        training.output,
        options.inputs,
    )


def _recipe(options: Options) -> tuple[Any, ...]:
    """The options that cannot change in mid-run."""
    free = {*CHANGEABLE, "epochs", "activation"}
    return _outline(options), [v for k, v in vars(options.training).items() if k not in free]
