"""One neuron taken out of its network, with a control on each input, weight and bias."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.network import Layer
from planefold.network.activations import sigmoid
from planefold.scene import Formula, Slider, Switch, control, default_value, number
from planefold.scene.controls import Widget
from planefold.scene.panel import around
from planefold.views.dense_context import DenseContext
from planefold.views.parts.wiring.inputs import Inputs

MOST_INPUTS = 4


@final
@dataclass(frozen=True, eq=False)
class NeuronModel:
    """Neuron `index` of layer `depth`. With `by_threshold`, its sum leaves the bias out."""

    context: DenseContext
    depth: int
    index: int
    by_threshold: bool

    @property
    def layer(self) -> Layer:
        return self.context.network.layers[self.depth - 1]

    @property
    def name(self) -> str:
        return self.context.names[self.depth][self.index]

    @cached_property
    def _flags(self) -> Array:
        """Marks the layer's inputs that stand for a category or a gap."""
        network = self.context.network
        return network.input_flags if self.depth == 1 else np.zeros(self.layer.inputs, bool)

    @cached_property
    def shown(self) -> Array:
        """The inputs that get controls: those that move this neuron's sum most.

        Of a column's categories only X's own is offered, so that no two can be on at once.
        """
        spans = np.ptp(self.context.values[self.depth - 1], axis=0)
        effects = spans * self.layer.weights[:, self.index]
        offered, encoder = ~self._flags, self.context.network.input_map
        if encoder and self.depth == 1:
            offered |= (self._at_x > 0) & ~np.isin(encoder.owners, encoder.owners[offered])
        order = np.argsort(-np.abs(effects), kind="stable")
        return np.sort(order[offered[order] | ~offered.any()][:MOST_INPUTS])

    @property
    def others(self) -> int:
        """How many inputs are held at their values for X."""
        count = Inputs(self.context, MOST_INPUTS).count if self.depth == 1 else self.layer.inputs
        return count - len(self.shown)

    @cached_property
    def names(self) -> list[str]:
        return [self.context.names[self.depth - 1][i] for i in self.shown]

    @cached_property
    def is_binary(self) -> bool:
        """Whether its inputs are all 0 or 1. A step with no data or bounds is taken for a gate."""
        run = self.context.run
        if self.depth == 1 and not run.data and run.bounds is None:
            return self.layer.activation == "step" and not run.network.input_map
        return bool(np.isin(self.context.values[self.depth - 1][:, self.shown], (0, 1)).all())

    @cached_property
    def ranges(self) -> Array:
        """(inputs shown, 2)."""
        if self.is_binary:
            return np.tile([0.0, 1.0], (len(self.shown), 1))
        typical = np.vstack([self.context.values[self.depth - 1], self._at_x])
        ranges = around(typical[:, self.shown]).reshape(-1, 2)
        return np.where(self._flags[self.shown, None], [0.0, 1.0], ranges)

    @cached_property
    def _at_x(self) -> Array:
        return default_value(self.context.x_values[self.depth - 1])[0]

    @cached_property
    def _input_controls(self) -> list[Formula]:
        start = self._at_x[self.shown]
        if self.is_binary:
            chosen = self.context.is_x_chosen or self._flags.any()
            start = start > 0.5 if chosen else np.arange(len(start)) % 2 == 0
        return [control(f"input {i}", value) for i, value in enumerate(start, 1)]

    @cached_property
    def _weight_controls(self) -> list[Formula]:
        own = self.layer.weights[self.shown, self.index]
        return [control(f"weight {i}", value) for i, value in enumerate(own, 1)]

    @cached_property
    def inputs(self) -> Numeric:
        return np.stack(self._input_controls)

    @cached_property
    def weights(self) -> Numeric:
        return np.stack(self._weight_controls)

    @cached_property
    def pivot(self) -> Array:
        """Where the line turns as a weight moves. About a far zero, it would fly out of sight."""
        middle = self.ranges.mean(axis=1)
        return middle * (np.abs(middle) > np.ptp(self.ranges, axis=1))

    @cached_property
    def _level(self) -> Formula:
        """The control behind the bias, which is the bias itself unless there is a pivot."""
        level = self.layer.bias[self.index] + default_value(self.weights) @ self.pivot
        name = "level" if self.pivot.any() else "threshold" if self.by_threshold else "bias"
        return control(name, -level if self.by_threshold else level)

    @cached_property
    def bias(self) -> Numeric:
        level = -self._level if self.by_threshold else self._level
        return level - np.sum(self.weights * self.pivot)

    @cached_property
    def rest(self) -> float:
        """What the inputs that are held add to the sum."""
        return float(np.delete(self._at_x * self.layer.weights[:, self.index], self.shown).sum())

    @cached_property
    def threshold(self) -> Numeric:
        """What the sum, as it is shown, must pass."""
        return -self.bias if self.by_threshold else 0 * self.bias

    def total(self, inputs: Numeric) -> Numeric:
        """The sum as it is shown, for (..., inputs shown)."""
        weighted = np.sum(inputs * self.weights, axis=-1) + self.rest
        return weighted if self.by_threshold else weighted + self.bias

    def excess(self, inputs: Numeric) -> Numeric:
        """The sum less the threshold, which is what the activation takes."""
        # Sliders move in decimal steps, where 0.1 + 0.2 must not pass a threshold of 0.3.
        excess = self.total(inputs) - self.threshold
        return excess * (np.abs(excess) > 1e-12 * np.abs(self.bias))

    def activate(self, excess: Numeric, inputs: Numeric) -> Numeric:
        """The output. Under softmax it depends on the layer's other sums for those inputs."""
        layer = self.layer
        if layer.activation != "softmax":
            return layer.activate(excess)
        weights = np.delete(layer.weights, self.index, axis=1)
        rivals = self._at_x @ weights + np.delete(layer.bias, self.index)
        change = (inputs - self._at_x[self.shown])[..., None] * weights[self.shown]
        rivals = rivals + np.sum(change, axis=-2)
        best = np.max(rivals, axis=-1)
        return sigmoid(excess - best - np.log(np.sum(np.exp(rivals - best[..., None]), axis=-1)))

    @cached_property
    def output(self) -> Numeric:
        return self.activate(self.excess(self.inputs), self.inputs)

    @cached_property
    def firing(self) -> Numeric:
        """The output as a share, from 0 to 1, of the most that it reaches."""
        most = self.layer.function.span[1]
        if not np.isfinite(most):
            most = np.abs(self.context.values[self.depth][:, self.index]).max() or 1
        return np.clip(self.output / most, 0, 1)

    @cached_property
    def levels(self) -> Numeric:
        """How far up its range each input is, from 0 to 1."""
        return (self.inputs - self.ranges[:, 0]) / np.ptp(self.ranges, axis=1)

    @cached_property
    def _largest_effect(self) -> float:
        """The most that one input moves the sum."""
        return float(np.abs(default_value(self.weights) * np.ptp(self.ranges, axis=1)).max() or 1)

    @cached_property
    def strengths(self) -> Numeric:
        """Each weight's effect, where the largest starts at 1."""
        return np.abs(self.weights) * np.ptp(self.ranges, axis=1) / self._largest_effect

    @property
    def widgets(self) -> list[Widget]:
        inputs: list[Widget] = [
            Switch(value, name) if self.is_binary or flag else _slider(value, name, *edges)
            for value, name, edges, flag in zip(
                self._input_controls, self.names, self.ranges, self._flags[self.shown], strict=True
            )
        ]
        reaches = 2 * self._largest_effect / np.ptp(self.ranges, axis=1)
        weights = [
            _slider(value, f"weight of {name}", -reach, reach)
            for value, name, reach in zip(self._weight_controls, self.names, reaches, strict=True)
        ]
        reach = max(2 * self._largest_effect, 1.5 * abs(float(default_value(self._level))))
        label, shown = ("threshold", -self.bias) if self.by_threshold else ("bias", self.bias)
        level = _slider(self._level, label, -reach, reach, shown if self.pivot.any() else None)
        return [*inputs, *weights, level]


def _slider(value: Formula, label: str, low: float, high: float, shown: Numeric = None) -> Slider:
    """`shown` is the number beside it, if that is not the control's own."""
    decimals = np.ceil(1.8 - np.log10(high - low))
    step = float(f"1e{-int(decimals)}")
    low, high = (float(f"{n * step:.13g}") for n in (np.floor(low / step), np.ceil(high / step)))
    text = number(value if shown is None else shown, decimals)
    return Slider(value, label, low, high, step, text=text, typed=shown is None)
