"""A network and its training step, as formulas of the knobs and of the weights."""

from collections.abc import Callable
from itertools import chain
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.optimizers import RULES, penalty
from planefold.network import ACTIVATIONS
from planefold.scene import Formula, arange, choose, state, take
from planefold.scene.controls import Then
from planefold.views.dense.live.knobs import Knobs
from planefold.views.dense.live.task import Task
from planefold.views.parts.wiring.tiles import count

# Starting weights are read from this many normal numbers. The counts share no factor.
NOISE, PER_INPUT, PER_LAYER, PER_DRAW = 2003, 131, 457, 769


@final
class Learner:
    """It works in standard units, as `Trainer` does.

    Arrays have just the lengths that the knobs ask for. A hidden layer that is not in use hands on
    what it gets, and costs a page nothing.
    """

    def __init__(self, knobs: Knobs) -> None:
        self.knobs, by_task = knobs, knobs.by_task
        # For each layer, whether the network has it. The last is the output layer.
        self.in_use = [*(knobs.depth > n for n in range(knobs.most_layers)), np.array(1)]
        # The positions of the inputs, and then of each layer's neurons.
        self.units = [knobs.inputs]
        for used, width in zip(self.in_use, knobs.neurons, strict=False):
            self.units.append(choose(used, [self.units[-1], arange(np.maximum(width, 1))]))
        self.units.append(by_task(lambda task: np.arange(task.outputs)))
        self.layers = [self._layer(depth) for depth in range(len(self.in_use))]
        # The optimiser's running mean and square for each array of weights or biases.
        self.moments = {
            own: [state(f"{kind} of {own.name}", 0 * own.args[0]) for kind in ("mean", "square")]
            for own in chain(*self.layers)
        }
        self.seen, self.steps = state("rows seen", 0), state("steps", 0)
        # Every row's inputs that are switched on, and its ideal outputs.
        self.inputs = take(by_task(lambda task: task.inputs), knobs.inputs, 1)
        self.ideal = by_task(lambda task: task.ideal)
        self.row_count = by_task(lambda task: len(task.trained))
        self.batch_size = np.minimum(knobs.value("batch_size"), self.row_count)

    def batch(self) -> tuple[Numeric, Numeric]:
        """The next step's rows, and each one's share of it. Those past an epoch's end have none.

        An epoch visits each row once, in one random order shifted by the epoch's number.
        """
        by_task, total = self.knobs.by_task, self.row_count
        order = by_task(lambda task: np.random.default_rng(0).permutation(len(task.trained)))
        places = _wrapped(self.seen, total) + arange(self.batch_size)
        shifted = _wrapped(take(order, places) + np.floor(self.seen / total), total)
        return take(by_task(lambda task: task.trained), shifted), (places < total) / self.batch_size

    def trace(self, x: Numeric) -> list[tuple[Numeric, Numeric]]:
        """Each layer's (inputs, sums), for x, (rows, inputs switched on)."""
        steps = []
        for depth, (weights, bias) in enumerate(self.layers):
            steps.append((x, sums := x @ weights + bias))
            if depth < self.knobs.most_layers:
                outputs = self.by_activation(depth, lambda f, z=sums: f.value(z, f.parameter))
                x = choose(self.in_use[depth], [x, outputs])
        return steps

    def step(self) -> Then:
        """Each state's value after one more batch."""
        knobs, (rows, shares) = self.knobs, self.batch()
        trace, l1, l2 = self.trace(take(self.inputs, rows)), knobs.value("l1"), knobs.value("l2")
        delta = knobs.by_outputs(Task.gradient, trace[-1][1], take(self.ideal, rows))
        by_outputs = delta = delta * shares[:, None]
        taken = np.minimum(self.batch_size, self.row_count - _wrapped(self.seen, self.row_count))
        step = {self.seen: self.seen + taken, self.steps: self.steps + 1}
        for depth, (weights, bias) in reversed(list(enumerate(self.layers))):
            (inputs, sums), used = trace[depth], self.in_use[depth]
            if depth < knobs.most_layers:
                delta = by_outputs * self._slopes(depth, sums, trace[depth + 1][0])
            gradient = inputs.T @ delta
            gradient = choose(l1 + l2 > 0, [gradient, gradient + penalty(weights, l1, l2)])
            step |= self._update(weights, gradient, used)
            step |= self._update(bias, np.sum(delta, axis=0), used)
            by_outputs = choose(used, [by_outputs, delta @ weights.T])
        return step

    def by_activation(self, depth: int, case: Callable[..., Numeric]) -> Numeric:
        """`case` of a hidden layer's `Activation`."""
        menu = self.knobs.menus["activation"]
        return menu.each(lambda names: case(ACTIVATIONS[names[: depth + 1][-1]]))

    def _layer(self, depth: int) -> tuple[Formula, Formula]:
        """A layer's weights and biases, as states that start at random."""
        knobs, (below, own) = self.knobs, self.units[depth : depth + 2]
        noise = np.random.default_rng(knobs.settings.seed).normal(size=NOISE).astype(np.float32)
        first = PER_DRAW * knobs.draws + PER_LAYER * depth + own
        weights = take(noise, _wrapped(first + PER_INPUT * (1 + below[:, None]), NOISE))
        gain, spread = 0.5, 0.0
        if depth < knobs.most_layers:
            gain = self.by_activation(depth, lambda f: f.gain)
            spread = gain * (0.1 if depth else 0.5)
        weights = weights * gain / np.sqrt(count(below))
        bias = take(noise, _wrapped(first, NOISE)) * spread
        return state(f"weights {depth + 1}", weights), state(f"bias {depth + 1}", bias)

    def _slopes(self, depth: int, sums: Numeric, outputs: Numeric) -> Numeric:
        return self.by_activation(depth, lambda f: f.slope(sums, outputs, f.parameter))

    def _update(self, own: Formula, gradient: Numeric, used: Numeric) -> dict[Formula, Numeric]:
        menu, rate = self.knobs.menus["optimizer"], self.knobs.value("learning_rate")
        mean, square = self.moments[own]
        by_rule = [RULES[n](own, gradient, mean, square, self.steps + 1, rate) for n in menu.values]
        return {
            old: choose(used, [old, choose(menu.place, [new[part] for new in by_rule])])
            for part, old in enumerate((own, mean, square))
        }


def _wrapped(x: Numeric, length: Numeric) -> Numeric:
    return x - length * np.floor(x / length)
