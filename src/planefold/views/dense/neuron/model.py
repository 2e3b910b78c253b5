"""One neuron taken out of its network, with a control on each input, weight and bias."""

from typing import final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.network.activations import sigmoid
from planefold.scene import Formula, Slider, Switch, control, default_value, number
from planefold.scene.controls import Widget
from planefold.scene.panel import around
from planefold.views.dense_context import DenseContext
from planefold.views.parts.wiring.inputs import Inputs

MOST_INPUTS = 4


@final
class NeuronModel:
    """Neuron `index` of layer `depth`. With `by_threshold`, its sum leaves the bias out.

    The inputs `shown` get controls, and each has one of `names` and `ranges`. The `others` are
    held at their values for X, and add `rest` to the sum. The sum must pass `threshold`. `levels`
    (of the inputs) and `firing` run from 0 to 1, and the largest of `strengths` starts at 1.
    """

    def __init__(
        self, context: DenseContext, depth: int, index: int, *, by_threshold: bool
    ) -> None:
        self.context, self.depth, self.index = context, depth, index
        self.layer, self.name = context.network.layers[depth - 1], context.names[depth][index]
        self.by_threshold, self._at_x = by_threshold, default_value(context.x_values[depth - 1])[0]
        # These mark the inputs that stand for a category or a gap.
        flags = context.network.input_flags if depth == 1 else np.zeros(self.layer.inputs, bool)
        self.shown = shown = self._strongest(flags)
        self.names = [context.names[depth - 1][i] for i in shown]
        count = Inputs(context, MOST_INPUTS).count if depth == 1 else self.layer.inputs
        self.others, own = count - len(shown), self.layer.weights[:, index]
        self.rest = float(np.delete(self._at_x * own, shown).sum())

        typical, start = context.values[depth - 1][:, shown], self._at_x[shown]
        self.is_binary = bool(np.isin(typical, (0, 1)).all())
        if depth == 1 and not context.run.data and context.run.bounds is None:
            # A step with nothing to say what its inputs are is taken for a gate.
            self.is_binary = self.layer.activation == "step" and not context.network.input_map
        self._switched = flags[shown] | self.is_binary
        ranges = around(np.vstack([typical, start])).reshape(-1, 2)
        self.ranges = np.where(self._switched[:, None], [0.0, 1.0], ranges)
        if self.is_binary:
            is_given = context.is_x_chosen or flags.any()
            start = start > 0.5 if is_given else np.arange(len(start)) % 2 == 0
        # The line turns about this as a weight moves. About a far zero, it would fly out of sight.
        middles, spans = self.ranges.mean(axis=1), np.ptp(self.ranges, axis=1)
        self.pivot = middles * (np.abs(middles) > spans)

        self._inputs = [control(f"input {i}", value) for i, value in enumerate(start, 1)]
        self._weights = [control(f"weight {i}", value) for i, value in enumerate(own[shown], 1)]
        # The control behind the bias is the bias or the threshold itself, unless there is a pivot.
        name = "level" if self.pivot.any() else "threshold" if by_threshold else "bias"
        sign = -1 if by_threshold else 1
        self._level = control(name, sign * (self.layer.bias[index] + own[shown] @ self.pivot))
        self.inputs, self.weights = np.stack(self._inputs), np.stack(self._weights)
        self.bias = sign * self._level - np.sum(self.weights * self.pivot)
        self.threshold = -self.bias if by_threshold else 0 * self.bias
        self.output = self.activate(self.excess(self.inputs), self.inputs)

        self.levels = (self.inputs - self.ranges[:, 0]) / spans
        self._largest_effect = float(np.abs(own[shown] * spans).max() or 1)
        self.strengths = np.abs(self.weights) * spans / self._largest_effect
        if not np.isfinite(most := self.layer.function.span[1]):
            most = np.abs(context.values[depth][:, index]).max() or 1
        self.firing = np.clip(self.output / most, 0, 1)

    def _strongest(self, flags: Array) -> Array:
        """The inputs that move this neuron's sum most.

        Of a column's categories only X's own is offered, so that no two can be on at once.
        """
        spans = np.ptp(self.context.values[self.depth - 1], axis=0)
        offered, encoder = ~flags, self.context.network.input_map
        if encoder and self.depth == 1:
            offered |= (self._at_x > 0) & ~np.isin(encoder.owners, encoder.owners[offered])
        order = np.argsort(-np.abs(spans * self.layer.weights[:, self.index]), kind="stable")
        return np.sort(order[offered[order] | ~offered.any()][:MOST_INPUTS])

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

    @property
    def widgets(self) -> list[Widget]:
        inputs, weights = list[Widget](), []
        for i, (name, (low, high)) in enumerate(zip(self.names, self.ranges, strict=True)):
            value, reach = self._inputs[i], 2 * self._largest_effect / (high - low)
            is_switch = self._switched[i]
            inputs.append(Switch(value, name) if is_switch else _slider(value, name, low, high))
            weights.append(_slider(self._weights[i], f"weight of {name}", -reach, reach))
        reach = max(2 * self._largest_effect, 1.5 * abs(float(default_value(self._level))))
        label, shown = ("threshold", -self.bias) if self.by_threshold else ("bias", self.bias)
        level = _slider(self._level, label, -reach, reach, shown if self.pivot.any() else None)
        return [*inputs, *weights, level]


def _slider(value: Formula, label: str, low: float, high: float, shown: Numeric = None) -> Slider:
    """A slider with round ends and steps. `shown` is its number, if not the control's own."""
    decimals = np.ceil(1.8 - np.log10(high - low))
    step = float(f"1e{-int(decimals)}")
    low, high = (float(f"{n * step:.13g}") for n in (np.floor(low / step), np.ceil(high / step)))
    text = number(value if shown is None else shown, decimals)
    return Slider(value, label, low, high, step, text=text, typed=shown is None)
