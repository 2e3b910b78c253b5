"""A network and its training step, as formulas of the knobs and of the weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import final

import numpy as np

from planefold.arrays import Numeric
from planefold.learning.optimizers import RULES, penalty
from planefold.network import ACTIVATIONS
from planefold.scene import Formula, arange, choose, state, take
from planefold.scene.controls import Then
from planefold.views.dense.live.knobs import Knobs
from planefold.views.parts.wiring.tiles import count

# Starting weights are read from this many normal numbers. The counts share no factor.
NOISE, PER_INPUT, PER_LAYER, PER_DRAW = 2003, 131, 457, 769


@final
@dataclass(frozen=True, eq=False)
class Learner:
    """It works in standard units, as `Trainer` does.

    Arrays have just the lengths that the knobs ask for. A hidden layer that is not in use hands on
    what it gets, and costs a page nothing.
    """

    knobs: Knobs

    @cached_property
    def in_use(self) -> list[Numeric]:
        """For each layer, whether the network has it. The last is the output layer."""
        return [*(self.knobs.depth > n for n in range(self.knobs.most_layers)), np.array(1)]

    @cached_property
    def units(self) -> list[Numeric]:
        """The positions of the inputs, and then of each layer's neurons."""
        units = [self.knobs.inputs]
        for used, width in zip(self.in_use, self.knobs.neurons, strict=False):
            units.append(choose(used, [units[-1], arange(np.maximum(width, 1))]))
        return [*units, self.knobs.by_task(lambda task: np.arange(task.outputs))]

    @cached_property
    def layers(self) -> list[tuple[Formula, Formula]]:
        """Each layer's weights and biases."""
        seed = self.knobs.tasks[0].settings.seed
        noise = np.random.default_rng(seed).normal(size=NOISE).astype(np.float32)
        layers = []
        for depth, (below, own) in enumerate(pairwise(self.units)):
            first = PER_DRAW * self.knobs.draws + PER_LAYER * depth + own
            weights = take(noise, _wrapped(first + PER_INPUT * (1 + below[:, None]), NOISE))
            gain, spread = 0.5, 0.0
            if depth < self.knobs.most_layers:
                gain = self.by_activation(depth, lambda f: f.gain)
                spread = gain * (0.1 if depth else 0.5)
            weights = weights * gain / np.sqrt(count(below))
            bias = take(noise, _wrapped(first, NOISE)) * spread
            layers.append(
                (state(f"weights {depth + 1}", weights), state(f"bias {depth + 1}", bias))
            )
        return layers

    @cached_property
    def moments(self) -> dict[Formula, list[Formula]]:
        """The optimiser's running mean and square for each array of weights or biases."""
        return {
            own: [state(f"{kind} of {own.name}", 0 * own.args[0]) for kind in ("mean", "square")]
            for layer in self.layers
            for own in layer
        }

    @cached_property
    def seen(self) -> Formula:
        """The rows trained on so far."""
        return state("rows seen", 0)

    @cached_property
    def steps(self) -> Formula:
        """The optimiser's steps so far."""
        return state("steps", 0)

    @cached_property
    def rows(self) -> tuple[Numeric, Numeric]:
        """Every row's inputs that are switched on, and its ideal outputs."""
        inputs = take(self.knobs.by_task(lambda task: task.rows[0]), self.knobs.inputs, 1)
        return inputs, self.knobs.by_task(lambda task: task.rows[1])

    @cached_property
    def row_count(self) -> Numeric:
        """How many rows are trained on."""
        return self.knobs.by_task(lambda task: np.sum(~task.tested))

    @cached_property
    def batch_size(self) -> Numeric:
        return np.minimum(self.knobs.value("batch_size"), self.row_count)

    @cached_property
    def batch(self) -> tuple[Numeric, Numeric]:
        """The next step's rows, and each one's share of it. Those past an epoch's end have none.

        An epoch visits each row once, in one random order shifted by the epoch's number.
        """
        rng, total = np.random.default_rng, self.row_count
        order = self.knobs.by_task(lambda task: rng(0).permutation(np.sum(~task.tested)))
        trained = self.knobs.by_task(lambda task: np.flatnonzero(~task.tested))
        places = _wrapped(self.seen, total) + arange(self.batch_size)
        shifted = _wrapped(take(order, places) + np.floor(self.seen / total), total)
        return take(trained, shifted), (places < total) / self.batch_size

    def trace(self, x: Numeric) -> list[tuple[Numeric, Numeric]]:
        """Each layer's (inputs, sums), for x, (rows, inputs switched on)."""
        steps = []
        for depth, (weights, bias) in enumerate(self.layers):
            steps.append((x, sums := x @ weights + bias))
            if depth < self.knobs.most_layers:
                outputs = self.by_activation(depth, lambda f, z=sums: f.value(z, f.parameter))
                x = choose(self.in_use[depth], [x, outputs])
        return steps

    @cached_property
    def step(self) -> Then:
        """Each state's value after one more batch."""
        rows, shares = self.batch
        inputs, ideal = (take(part, rows) for part in self.rows)
        trace = self.trace(inputs)
        delta = self.knobs.by_outputs(lambda t, *a: t.gradient(*a), trace[-1][1], ideal)
        by_outputs = delta = delta * shares[:, None]
        left = self.row_count - _wrapped(self.seen, self.row_count)
        step = {self.seen: self.seen + np.minimum(self.batch_size, left), self.steps: self._number}
        for depth, (weights, bias) in reversed(list(enumerate(self.layers))):
            (inputs, sums), used = trace[depth], self.in_use[depth]
            if depth < self.knobs.most_layers:
                outputs = trace[depth + 1][0]
                delta = by_outputs * self._slopes(depth, sums, outputs)
            step |= self._update(weights, self._penalised(inputs.T @ delta, weights), used)
            step |= self._update(bias, np.sum(delta, axis=0), used)
            by_outputs = choose(used, [by_outputs, delta @ weights.T])
        return step

    @property
    def forgetting(self) -> Then:
        """What a new optimiser starts from."""
        return {self.steps: 0} | {m: m.args[0] for pair in self.moments.values() for m in pair}

    def by_activation(self, depth: int, case: Callable[..., Numeric]) -> Numeric:
        """`case` of a hidden layer's `Activation`."""
        menu = self.knobs.menus["activation"]
        return menu.each(lambda names: case(ACTIVATIONS[names[: depth + 1][-1]]))

    def _slopes(self, depth: int, sums: Numeric, outputs: Numeric) -> Numeric:
        return self.by_activation(depth, lambda f: f.slope(sums, outputs, f.parameter))

    @cached_property
    def _number(self) -> Numeric:
        """The next step's number, from 1."""
        return self.steps + 1

    def _penalised(self, gradient: Numeric, weights: Formula) -> Numeric:
        l1, l2 = self.knobs.value("l1"), self.knobs.value("l2")
        return choose(l1 + l2 > 0, [gradient, gradient + penalty(weights, l1, l2)])

    def _update(self, own: Formula, gradient: Numeric, used: Numeric) -> dict[Formula, Numeric]:
        menu, rate = self.knobs.menus["optimizer"], self.knobs.value("learning_rate")
        mean, square = self.moments[own]
        by_rule = [RULES[n](own, gradient, mean, square, self._number, rate) for n in menu.values]
        return {
            old: choose(used, [old, choose(menu.widget.control, [new[place] for new in by_rule])])
            for place, old in enumerate((own, mean, square))
        }


def _wrapped(x: Numeric, length: Numeric) -> Numeric:
    return x - length * np.floor(x / length)
