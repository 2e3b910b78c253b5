from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError
from planefold.learning.losses import default_loss, loss, loss_gradient, row_losses, wanted
from planefold.network import Network
from planefold.numerals import amount
from planefold.options import Within, real
from planefold.scene import Mark, Panel, Part, Paths, Points, Scene, pick_marks, significant
from planefold.scene.theme import ACCENT, FAINT
from planefold.views.dense_context import DenseContext
from planefold.views.naming import class_names
from planefold.views.needs import DENSE, Need, require
from planefold.views.options import Name, position
from planefold.views.parts.motion.stage_clock import StageClock
from planefold.views.parts.wiring.diagram import Diagram
from planefold.views.parts.wiring.signs import sign_colour
from planefold.views.view import view
from planefold.views.wording import layer_name, recipe

# The weights move through this many real networks, from before the step to after it.
GLIDE = 7
# The squares of gradients must stay finite.
HUGE = 1e140
SIGNED = "weight or gradient"
# From 1 downwards: 1, 0.3, 0.1, 0.03…
RATES = [float(f"{digit}e{-power}") for power in range(300) for digit in (3, 1)][1:]


@final
class Update:
    """A step on the row `x`, (features,), whose label is `y`, as in `Dataset.y`.

    `values` are what the first layer reads, then each layer's outputs. `deltas` and `by_weights`
    are the gradients of the loss `kind` by each layer's sums and by its weights.
    """

    @np.errstate(over="ignore", invalid="ignore")
    def __init__(self, network: Network, x: Array, y: float, kind: str) -> None:
        self.network, self.x, self.y, self.kind = network, x[None], np.array([y]), kind
        self.values = [values[0] for values in network.values(self.x)]
        last = loss_gradient(network, self.x, self.y, kind)
        self.deltas = [gradient[0] for gradient in network.backward(self.x, last)[1]]
        self.by_weights = list(map(np.outer, self.values, self.deltas))
        self._gradient = np.concatenate(list(map(np.append, self.by_weights, self.deltas)))
        if not np.abs(self._gradient).max() < HUGE:
            raise PlanefoldError(
                "This row's gradients are too large to compute with. Change the units of the "
                "data, or choose another row. Try graph for the forward pass alone."
            )

    def moved(self, rate: float) -> Network:
        return self.network.with_parameters(self.network.parameters - rate * self._gradient)

    def loss(self, rate: float = 0) -> float:
        """The row's loss after a step at this rate."""
        return loss(self.moved(rate), self.x, self.y, self.kind)

    @property
    def safe_rate(self) -> float:
        """The largest round rate at which the loss falls by half of what the gradient promises."""
        before, steepness = self.loss(), float(self._gradient @ self._gradient)
        # A loss cannot fall below zero, which rules most rates out at no cost.
        hopeful = [rate for rate in RATES if rate * steepness / 2 <= before][:16] or RATES[-1:]
        good = (r for r in hopeful if self.loss(r) <= before - r * steepness / 2)
        return next(good, hopeful[-1])


@view(*DENSE)
def backprop(
    context: DenseContext,
    *,
    epoch: Annotated[float, Within(0)] | None = None,
    target: Name | None = None,
    learning_rate: Annotated[float, Within(0, 1e12)] | None = None,
    stage: float | None = None,
) -> Scene:
    """One step: values flow forward, the error appears, gradients flow back, and weights move.

    The step starts from the checkpoint nearest `epoch`, by default the first. It is on X,
    by default a row with a high loss, and aims at `target`, by default that row's label. `stage`
    counts the moves made, from 0.
    """
    if any(layer.activation == "step" for layer in context.network.layers):
        raise PlanefoldError(
            "A step has no slope, so no gradient flows back through it. Try neuron."
        )
    context, when = _at_epoch(context, epoch)
    step, which = _lesson(context, target)
    rate = step.safe_rate if learning_rate is None else learning_rate
    diagram, count = Diagram(context, step.x[0], roomy=True), len(context.network.layers)
    last = 2 * count + 2
    clock = StageClock(stage, last - 1, last, 2)
    told, before, after = _told(context, step, rate), amount(step.loss()), amount(step.loss(rate))
    outcome = f"{which} A step at rate {rate:g} takes its loss from {before} to {after}."
    return Scene(
        "One step of learning",
        "Values flow forward and give an error. Gradients flow back: each says how fast the loss "
        "rises with a weight, which then moves the other way.",
        [_forward(diagram, step, rate, clock.done), _backward(diagram, step, clock.done)],
        widgets=[clock.slider],
        status=np.stack([clock.of_stage(told), outcome]),
        notes=[
            *when,
            "The gradient by a circle is that of its sum, and so of its bias.",
            "Widths and fillings are scaled layer by layer.",
            "This is plain gradient descent on one row, in the data's own units.",
            recipe(context),
        ],
        film=clock.film,
        stages=clock.stages(told),
    )


def _at_epoch(context: DenseContext, epoch: float | None) -> tuple[DenseContext, list[str]]:
    """The context with earlier weights, as a trained network has little error left to show."""
    if epoch is None and not context.run.history:
        return context, []
    if epoch is not None:
        require(context.run, "backprop with an epoch", Need.HISTORY)
    history = context.history
    index = int(np.abs(history.epochs - (epoch or 0)).argmin())
    run = replace(context.run, model=context.run.at(index))
    choices = replace(context.choices, plane=context.plane, names=context.names[1:])
    note = f"The weights are those of epoch {history.epochs[index]:,.6g}"
    return replace(context, run=run, choices=choices), [f"{note}. Neurons have their final names."]


def _lesson(context: DenseContext, target: Name | None) -> tuple[Update, str]:
    """The row to learn from and its right answer, with a sentence that says what they are."""
    network, data = context.network, context.run.data
    if not network.classes and network.sizes[-1] > 1:
        raise PlanefoldError(
            "backprop needs one right answer, but this network predicts several numbers. Try graph."
        )
    kind = context.run.settings.get("loss") or default_loss(network)
    x, rows = context.start, np.zeros(0, int)
    if context.row is not None and not context.choices.x:
        rows = np.array([context.row])
    elif data and not context.choices.x:
        rows = context.shown[context.near]
        sums = network.trace(data.X[rows])[-1][0]
        losses = row_losses(network, sums, wanted(network, data.y[rows]), kind)
        rows = rows[np.argsort(losses, kind="stable")[len(rows) * 9 // 10 :]]
        x = data.X[rows[0]]
    elif data:
        rows = np.flatnonzero((np.equal(data.X, x) | np.isnan(data.X) & np.isnan(x)).all(axis=1))
    elif not context.choices.x:
        # Inputs of zero would give the first layer no gradient.
        x = context.domain.snap(context.ranges @ [0.25, 0.75])
    who, why = f"row {data.row_numbers[rows[0]]}" if data and len(rows) else "X", ""
    if target is not None and network.classes:
        y: float = position("class", target, network.classes)
    elif target is not None:
        y = real("target", target)
    elif data and len(rows):
        y = data.y[rows[0]]
    else:
        scores, why = network.scores(x[None])[0], ", for the sake of example"
        y = np.argsort(-scores)[1] if network.classes else scores[0] + 1
    answer = class_names(context.run)[int(y)] if network.classes else amount(y)
    said = f"The right answer for {who} is {answer}{why}."
    return Update(network, x, y, kind), said


def _told(context: DenseContext, step: Update, rate: float) -> list[str]:
    """What happens in the move that ends at each stage."""
    network = context.network
    layers = [layer_name(network, d) for d in range(1, len(network.layers) + 1)]
    outputs, ideal = step.values[-1], wanted(network, step.y)[0]
    worst = int(np.abs(outputs - ideal).argmax())
    name, got, right = context.names[-1][worst], amount(outputs[worst]), amount(ideal[worst])
    gap = f"the output for {name} is {got}, and should be {right}"
    if network.layers[-1].activation == "identity" and step.kind == "cross_entropy":
        gap = "the scores, read as chances, are set against the right class"
    forward = "Forward: {} weighs its inputs, adds its bias and gives its outputs."
    product = "an edge's gradient is the value at its left end times the gradient at its right"
    return [
        "The row's values enter on the left.",
        *map(forward.format, layers),
        f"The error: {gap}. The loss is {amount(step.loss())}.",
        *(f"Back through {name}: {product}." for name in reversed(layers)),
        f"Each weight and bias moves by −{rate:g} times its gradient, and the values follow.",
    ]


def _faded(marks: list[Mark], share: Numeric) -> list[Mark]:
    return [replace(mark, alpha=mark.alpha * share) for mark in marks]


def _pulses(diagram: Diagram, depth: int, share: Numeric, sizes: Array) -> Mark:
    """Beads on their way along the edges, each as large as what it carries."""
    sizes = np.abs(diagram.drawn(depth, sizes))
    start, end = diagram.lines(depth).transpose(1, 0, 2)
    beads, moving = start + share * (end - start), (share > 0) * (share < 1)
    return Points(beads, ACCENT, 3 + 7 * sizes / (sizes.max() or 1), alpha=moving)


def _forward(diagram: Diagram, step: Update, rate: float, done: Callable[[int], Numeric]) -> Panel:
    depths, values = range(1, len(diagram.units)), step.values
    moved = cache(lambda i: step.moved(rate * i / (GLIDE - 1)))
    glide = np.floor(done(2 * len(depths) + 2) * (GLIDE - 1) + 0.5)

    def live(draw: Callable[[Network], list[Mark]]) -> list[Mark]:
        return pick_marks(glide, GLIDE, lambda i: draw(moved(i)))

    def edges(depth: int) -> Part:
        carried = values[depth - 1][:, None] * step.network.layers[depth - 1].weights
        lines = live(lambda network: diagram.edges(depth, network.layers[depth - 1].weights))
        return [lines, _pulses(diagram, depth, done(depth), carried)]

    def nodes(depth: int) -> Part:
        circles = live(lambda network: diagram.nodes(depth, network.values(step.x)[depth][0]))
        biases = live(lambda network: diagram.biases(depth, network.layers[depth - 1].bias))
        return [_faded(circles, done(depth) > 0.85), diagram.captions(depth), biases]

    inputs = [diagram.nodes(0, values[0]), diagram.captions(0)]
    parts = [*map(edges, depths), diagram.blanks(), inputs, *map(nodes, depths)]
    return diagram.panel(parts, "Forward: weights and values", SIGNED)


def _backward(diagram: Diagram, step: Update, done: Callable[[int], Numeric]) -> Panel:
    count = len(step.deltas)
    under: list[Mark] = []
    over = [*diagram.nodes(0, step.values[0]), *diagram.captions(0)]
    for depth, (by_weights, deltas) in enumerate(zip(step.by_weights, step.deltas, strict=True), 1):
        arrived, passed = done(2 * count + 1 - depth) > 0.85, done(2 * count + 2 - depth)
        sizes, own = np.abs(diagram.drawn(depth, by_weights)), deltas[diagram.units[depth]]
        under += [
            Paths(diagram.lines(depth), FAINT, 0.6, alpha=0.6 * (1 - passed)),
            *_faded(diagram.edges(depth, by_weights, sizes / (sizes.max() or 1)), passed),
            _pulses(diagram, depth, 1 - passed, by_weights),
        ]
        # A gradient can be too long for a circle, so it stands where the bias did.
        texts = diagram.subscripts(depth, significant(own), sign_colour(own), f"deltas {depth}")
        over += _faded([*diagram.discs(depth, own / (np.abs(own).max() or 1)), *texts], arrived)
        over += diagram.captions(depth)
    return diagram.panel([under, diagram.blanks(), over], "Backward: gradients of the loss", SIGNED)
