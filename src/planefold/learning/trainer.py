"""Training that can be paused, changed and resumed."""

import copy
import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, check_choice
from planefold.learning import loop
from planefold.learning.checkpoints import Losses, as_losses, scored_rows
from planefold.learning.layout import (
    AVERAGE,
    MEAN,
    PLAN,
    SQUARE,
    WEIGHTS,
    FlatRows,
    lay_out,
    layer_outputs,
)
from planefold.learning.loop import SEEN, STEPS
from planefold.learning.losses import (
    BLOWN,
    BLOWN_STEPS,
    HUGE,
    baseline_loss,
    goals,
    row_losses,
    wanted,
)
from planefold.learning.scaling import REACH, Scaling
from planefold.learning.settings import OPTIMIZERS, PENALTIES, Settings
from planefold.learning.split import training_rows
from planefold.learning.start import blank_network, first_weights, with_hidden
from planefold.network import Network

CHANGEABLE = ("learning_rate", *PENALTIES, "batch_size", "optimizer")
# Rows times weights in one call of the loop: some hundredths of a second, so Ctrl-C is prompt.
CHUNK_WORK = 300_000_000
# The reported loss of a row past this many standard deviations is computed in float64.
FLOAT32_REACH = 100.0


class Diverged(PlanefoldError):
    """Training blew up. The trainer has gone back to its last good weights."""


class Trainer:
    """One network learning from the rows of `data` that are not `held_out`.

    The result depends on the settings and the epochs run, and not on how they were divided
    among calls of `advance`. A `start` replaces the network that the settings describe.
    `ignored` holds the positions of the training rows that are left out for their outlying targets.
    `baseline_loss` is the `train_loss` of giving every row the same, best answer.
    """

    def __init__(
        self,
        data: Dataset,
        held_out: Array | None,
        settings: Settings,
        start: Network | None = None,
    ) -> None:
        self.data = data
        self.held_out = np.zeros(len(data), bool) if held_out is None else held_out
        rows, self.ignored = training_rows(data, self.held_out)
        if start:
            settings = settings_for(start, data, settings)
        self.settings = settings.resolved(data, len(rows))
        self._shape = start or blank_network(data, rows, self.settings)
        self.scaling = Scaling.measure(self._shape, data, rows)
        self._examples = self.examples(rows)
        # The rarer the other classes, the more rows it takes to see their loss.
        others = 1 - np.bincount(data.y[rows]).max() / len(rows) if data.classes else 1
        enough = int(np.clip(100 / (others + 1e-9), 4000, 40_000))
        self._sample = sample(len(rows), enough).astype(np.int32)
        self._spot_rows = sample(len(rows), 64).astype(np.int32)
        ideal = self._examples.goals[self._examples.y[self._sample]]
        self.baseline_loss = baseline_loss(ideal, self.settings.loss, self.settings.output)
        self._blown_at: int | None = None  # The step since which the loss has been blown up.
        self._begin(0)
        if start:
            self.resume(start)

    @property
    def count(self) -> int:
        """The number of rows that it learns from."""
        return len(self._examples.X)

    @property
    def epoch(self) -> float:
        return int(self._clock[SEEN]) / self.count

    @property
    def weights(self) -> Array:
        """The parameters in standard units. Training goes on changing this array."""
        return self._model.state[AVERAGE if self.settings.average else WEIGHTS, : self.size]

    @property
    def parameters(self) -> Array:
        """The weights and biases in the user's units, without the cost of making a Network."""
        return self.scaling.fold(self.weights)

    @property
    def network(self) -> Network:
        """The network as it is now, in the user's units."""
        return self._shape.with_parameters(self.parameters)

    def restarted(self, number: int) -> "Trainer":
        """A trainer at epoch 0 from another random start. Number 0 is the usual one."""
        other = copy.copy(self)
        other._begin(number)
        return other

    def copy(self) -> "Trainer":
        """A trainer that would go on exactly as this one would. It shares rows."""
        other = self.restarted(self.restart)
        other._model.state[:] = self._model.state
        other._order[:], other._clock[:] = self._order, self._clock
        other._asked, other._ceiling, other._outputs = self._asked, self._ceiling, self._outputs
        other._good, other._blown_at = self._good, self._blown_at
        return other

    def reshaped(self, settings: Settings) -> "Trainer":
        """A new trainer for settings that differ in hidden layers and penalties. It shares rows."""
        other = copy.copy(self)
        other.settings = settings.resolved(self.data, self.count)
        other._shape = with_hidden(self._shape, other.settings)
        other.scaling = replace(self.scaling, network=other._shape)
        other._begin(0)
        return other

    def advance(self, epochs: float = 1) -> None:
        """Train on, by whole batches. Raises `Diverged`, having kept the last good weights."""
        self._asked += epochs
        until, s = round(self._asked * self.count), self.settings
        plans, chunk = self._plans(), 1 + CHUNK_WORK // self.row_work
        while self._clock[SEEN] < until:
            stop = min(until, self._clock[SEEN] + chunk)
            loop.descend(
                self._model, self._examples, plans, order=self._order, clock=self._clock, until=stop
            )
            loss = self._spot_check()
            finite = math.isfinite(loss)
            # So strong an L1 flings weights to and fro, and looks well at every other step.
            oscillates = s.optimizer != "adam" and (s.l1 + s.group_lasso) * s.learning_rate > 1
            if finite and loss <= self._ceiling and not oscillates:
                self._mark_good()
                continue
            self._blown_at = self._blown_at or self._clock[STEPS]
            if not finite or self._clock[STEPS] - self._blown_at >= BLOWN_STEPS:
                raise self._roll_back()

    def check(self) -> None:
        """Raise `Diverged` if the loss is blown up now, however briefly. For a run's end."""
        if self._blown_at:
            raise self._roll_back()

    def change(self, **options: Any) -> None:
        """Set any of `CHANGEABLE` for the epochs to come. None asks for the default."""
        for name in options:
            check_choice("setting to change while training", name, CHANGEABLE)
        settings = replace(self.settings, **options).resolved(self.data, self.count)
        if settings.optimizer != self.settings.optimizer:
            self._reset_optimizer()
        self.settings = settings

    def resume(self, network: Network, epoch: float | None = None) -> None:
        """Go on from other weights of the same shape, and from `epoch` if that is given."""
        if network.architecture != self._shape.architecture:
            raise PlanefoldError(f"Cannot go on from {network!r}: training has {self._shape!r}.")
        weights = self.scaling.unfold(network.parameters)
        if not np.abs(weights).max() < HUGE:
            raise PlanefoldError("Those weights are too large to train from. Make them smaller.")
        self.weights[:] = weights
        if epoch is not None:
            self._clock[SEEN], self._asked = round(epoch * self.count), epoch
        self._reset_optimizer()

    def losses(self, parameters: Array | None = None) -> Losses:
        """The training and test loss in the user's units, now or with other parameters."""
        weights = self.weights if parameters is None else self.scaling.unfold(parameters)
        return self.losses_of(weights)

    def losses_of(self, weights: Array) -> Losses:
        """The training and test loss in the user's units, of parameters in standard units."""
        rounded, kind = weights.astype(np.float32, copy=False), self.settings.loss

        def mean_loss(near: FlatRows, far: Array) -> float:
            count, total = len(near.y), 0.0
            if count:
                total = count * self.loss(near, weights=rounded) * self.scaling.output_scale**2
            if len(far):
                sums = self._shape.trace(self.data.X[far], self.scaling.fold(weights))[-1][0]
                ideal = wanted(self._shape, self.data.y[far])
                total += row_losses(self._shape, sums, ideal, kind=kind).sum()
            return float(total / (count + len(far)))

        return as_losses(mean_loss(*part) for part in self._scored)

    def examples(self, positions: Array, reach: float = REACH) -> FlatRows:
        """Rows of the data in standard units, ready for `loss`."""
        X, y = self.scaling.rows(self.data, positions, reach)
        if self.data.classes:
            return FlatRows(X, goals(self._shape).astype(np.float32), y.astype(np.int32))
        return FlatRows(X, y[:, None].astype(np.float32), np.arange(len(y), dtype=np.int32))

    def loss(
        self, examples: FlatRows, rows: Array | None = None, weights: Array | None = None
    ) -> float:
        """The mean loss of the examples, or of some rows of them, in standard units."""
        rows = np.arange(len(examples.y), dtype=np.int32) if rows is None else rows
        weights = self.weights if weights is None else weights
        squared = self.settings.loss == "squared_error"
        return loop.mean_loss(self._model, weights, examples, rows=rows, squared=squared)

    def train_loss(self) -> float:
        """The loss in standard units on the training rows, or on a sample of many."""
        return self.loss(self._examples, self._sample)

    def outputs(self) -> list[Array]:
        """What the last two layers make of a few fixed rows, (rows, width), in standard units."""
        return self._outputs

    @cached_property
    def _scored(self) -> list[tuple[FlatRows, Array]]:
        """For the training and test rows: those safe in float32, and the others' positions."""
        parts = []
        for positions in scored_rows(self.held_out):
            positions = positions[~np.isin(positions, self.ignored)]
            X, ideal, y = self.examples(positions, FLOAT32_REACH)
            far = np.abs(X).max(axis=1) > 0.999 * FLOAT32_REACH
            parts.append((FlatRows(X[~far], ideal, y[~far]), positions[far]))
        return parts

    def _begin(self, restart: int) -> None:
        rng = np.random.default_rng([self.settings.seed, 1, restart])
        self._model = lay_out(self._shape, self.scaling.groups)
        rows = slice(0, len(self._spot_rows), 2)
        self._output_views = [outputs[rows] for outputs in layer_outputs(self._model)[-2:]]
        weights = first_weights(
            self._shape, self.scaling.varies, rng, fragile=self.settings.fragile
        )
        self.restart, self.size = restart, len(weights)
        # About how long a row takes to learn from, in weights. A layer fills a whole vector.
        self.row_work = 200 + sum(each.inputs * max(each.width, 16) for each in self._shape.layers)
        self.weights[:] = weights
        self._shuffle_seed = int(rng.integers(2**62))
        self._order = np.zeros(self.count, np.int32)
        self._clock, self._asked, self._ceiling = np.array([0, 0, -1]), 0.0, 0.0
        self._reset_optimizer()

    def _plans(self) -> Array:
        s = self.settings
        values = vars(s) | {
            "seed": self._shuffle_seed,
            "squared": s.loss == "squared_error" and not s.perceptron,
            "optimizer": OPTIMIZERS.index(s.optimizer),
        }
        return np.array([tuple(values[name] for name in PLAN.names or ())], PLAN)

    def _spot_check(self) -> float:
        """The loss on a few fixed rows, whose `outputs` it keeps."""
        loss = self.loss(self._examples, self._spot_rows)
        self._outputs = [view.copy() for view in self._output_views]
        return loss

    def _reset_optimizer(self) -> None:
        """Take the present weights as good, and forget the optimiser's memory of earlier ones."""
        self._model.state[[MEAN, SQUARE]] = self._clock[STEPS] = 0
        self._model.state[WEIGHTS, : self.size] = self.weights
        start = self._spot_check()
        self._ceiling = max(self._ceiling, BLOWN * start, BLOWN * self.baseline_loss)
        self._mark_good()

    def _mark_good(self) -> None:
        self._good, self._blown_at = (self.weights.copy(), self._clock[SEEN]), None

    def _roll_back(self) -> Diverged:
        epoch, s = self.epoch, self.settings
        self.weights[:], self._clock[SEEN] = self._good
        self._asked = self.epoch
        self._reset_optimizer()
        name = max(PENALTIES, key=lambda name: getattr(s, name))
        penalty = getattr(s, name)
        if penalty * s.learning_rate > 0.1 and penalty > s.learning_rate:
            cause = f"the {name} penalty {penalty:g} is too strong. Try 0.001"
        else:
            usual = replace(s, learning_rate=None).resolved(self.data, self.count).learning_rate
            lower = min(usual, s.learning_rate / 10)
            cause = f"the learning rate {s.learning_rate:g} is too high. Try {lower:g}"
        return Diverged(f"Training diverged by epoch {np.ceil(epoch):,.0f}: {cause}.")


def settings_for(network: Network, data: Dataset, settings: Settings) -> Settings:
    """`settings`, with the shape of a given network."""
    if (len(network.features), network.classes) != (len(data.features), data.classes):
        raise PlanefoldError(f"{network!r} does not have the features and classes of {data!r}.")
    *hidden, last = network.layers
    outputs = {"softmax": "softmax", "sigmoid": "sigmoid", "step": "sigmoid"}
    output: Any = outputs.get(last.activation, "softmax") if data.classes else "linear"
    fits = last.activation in outputs if data.classes else last.width == 1
    if network.targets is None and not fits:
        raise PlanefoldError(
            f"Cannot train {network!r}: it must end in a softmax, sigmoids, target points, "
            "or one number for regression."
        )
    return replace(
        settings,
        hidden=[layer.width for layer in hidden],
        activation="step" if last.activation == "step" else [h.activation for h in hidden],
        output=output if network.targets is None else network.targets,
        derived=network.input_map.terms if network.input_map else (),
    )
