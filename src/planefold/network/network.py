"""A chain of dense layers that takes and returns the user's own units."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, final

import numpy as np
from numpy.typing import ArrayLike

from planefold import limits
from planefold.arrays import Array, Numeric
from planefold.cells.categories import Label
from planefold.errors import PlanefoldError, listed
from planefold.network.encoder import Encoder
from planefold.network.features import Feature, named_schema
from planefold.network.inputs import read_rows
from planefold.network.layer import Layer, frozen_numbers
from planefold.network.model import RecordedLayer, cut_at
from planefold.network.notation import written_out

# Rows go through in blocks, so that a million of them need little memory.
BLOCK = 8192


@final
@dataclass(frozen=True, eq=False, init=False)
class Network:
    """Layers, with the names of what goes in and comes out.

    `classes` is empty for regression. Left out, one linear output means regression, and
    anything else means classes numbered from 0. With `targets`, (classes, outputs), the class
    is that of the point nearest to the output. `schema` gives the features their categories and
    units. Of two classes, the second wins only if its score leads by more than `cut`.

    `fill`, (features,), is what a gap stands for. An `input_map` brings its own, and a network
    with neither refuses gaps.
    """

    layers: tuple[Layer, ...]
    features: tuple[str, ...]
    classes: tuple[Label, ...]
    targets: Array | None
    input_map: Encoder | None
    schema: tuple[Feature, ...]
    cut: float
    fill: Array | None

    # The rest of what a `Model` has. A network's checkpoints are the rows of its run's `History`.
    noun: ClassVar = "network"
    graded: ClassVar = True
    rows: ClassVar = None
    pictures: ClassVar = None
    checkpoints: ClassVar = ()

    def __init__(
        self,
        layers: Sequence[Layer],
        features: Sequence[str] = (),
        classes: Sequence[Label] | None = None,
        targets: ArrayLike | None = None,
        input_map: Encoder | None = None,
        *,
        schema: Sequence[Feature] = (),
        cut: float = 0.0,
        fill: ArrayLike | None = None,
    ) -> None:
        _check_chain(layers, input_map)
        inputs, last = len(input_map.centre) if input_map else layers[0].inputs, layers[-1]
        points = None if targets is None else frozen_numbers(targets, "Target points")
        if points is not None and points.shape[1:] != (last.width,):
            raise PlanefoldError(f"Target points need shape (classes, {last.width}).")
        count = max(2, last.width) if points is None else len(points)
        if classes is None:
            classifies = last.function.squashes or last.width > 1 or points is not None
            classes = range(count) if classifies else ()
        if len(classes) not in (0, count):
            raise PlanefoldError(
                f"The network tells {count} classes apart, but got {len(classes)}: "
                f"{listed(classes)}."
            )
        limits.check(len(classes), limits.CLASSES, "classes")
        if len(features) not in (0, inputs):
            raise PlanefoldError(
                f"The network takes {inputs} features, but got {len(features)}: {listed(features)}."
            )
        fill = input_map.fill if input_map else fill
        fills = None if fill is None else frozen_numbers(fill, "Fills")
        if fills is not None and fills.shape != (inputs,):
            raise PlanefoldError(f"The network takes {inputs} features, so it needs as many fills.")
        names = tuple(map(str, features)) or tuple(f"x{i + 1}" for i in range(inputs))
        vars(self).update(
            layers=tuple(layers),
            features=names,
            classes=tuple(c.item() if isinstance(c, np.generic) else c for c in classes),
            targets=points,
            input_map=input_map,
            schema=named_schema(names, schema),
            cut=float(cut),
            fill=fills,
        )

    def __repr__(self) -> str:
        activations = ", ".join(layer.activation for layer in self.layers)
        return f"<Network {'-'.join(map(str, self.sizes))} ({activations})>"

    @property
    def sizes(self) -> list[int]:
        """The number of features, then each layer's width."""
        return [len(self.features), *(layer.width for layer in self.layers)]

    @property
    def hyperplanes(self) -> int:
        """One for each neuron."""
        return sum(self.sizes[1:])

    @property
    def input_names(self) -> tuple[str, ...]:
        """What the first layer reads: the features, or those derived from them."""
        return self.input_map.names(self.schema) if self.input_map else self.features

    @property
    def input_flags(self) -> Array:
        """Mark the first layer's inputs that are only ever 0 or 1, for a category or a gap."""
        return self.input_map.flags if self.input_map else np.zeros(len(self.features), bool)

    @property
    def parameters(self) -> Array:
        """One vector: each layer's weights, row by row, and then its biases."""
        return np.concatenate([np.append(layer.weights, layer.bias) for layer in self.layers])

    @property
    def architecture(self) -> list[tuple[Any, ...]]:
        """What two networks must share for one's `parameters` to serve the other."""
        return [(layer.weights.shape, layer.activation, layer.parameter) for layer in self.layers]

    @property
    def block_rows(self) -> int:
        """How many rows to take at a time, for their inputs to stay in the processor's cache."""
        return min(BLOCK, max(64, 32 * BLOCK // self.layers[0].inputs))

    @property
    def gives_probabilities(self) -> bool:
        """Whether the outputs are the classes' probabilities, or their logits."""
        fits = self.layers[-1].activation in ("softmax", "sigmoid", "identity")
        return fits and bool(self.classes) and self.targets is None

    def split(self, parameters: Numeric) -> list[tuple[Numeric, Numeric]]:
        """Each layer's (weights, bias) in a vector laid out like `parameters`."""
        pairs, start = [], 0
        for layer in self.layers:
            middle = start + layer.weights.size
            weights = parameters[start:middle].reshape(layer.weights.shape)
            start = middle + layer.width
            pairs.append((weights, parameters[middle:start]))
        return pairs

    def with_parameters(self, parameters: Array) -> "Network":
        pairs = zip(self.layers, self.split(parameters), strict=True)
        return replace(self, layers=tuple(replace(old, weights=w, bias=b) for old, (w, b) in pairs))

    def with_threshold(self, threshold: float | str) -> "Network":
        """This network, choosing the second of two classes only above that probability."""
        return replace(self, cut=cut_at(threshold, self, len(self.classes)))

    def after(self, depth: int, names: Sequence[str] = ()) -> "Network":
        """The rest of the network, as a function of the outputs of its first `depth` layers."""
        if not depth:
            return self
        return Network(self.layers[depth:], names, self.classes, self.targets, cut=self.cut)

    def collapsed(self) -> "Network":
        """The same function, with each linear layer merged into the layer after it."""
        layers: list[Layer] = []
        for layer in self.layers:
            if layers and layers[-1].activation == "identity":
                linear = layers.pop()
                bias = linear.bias @ layer.weights + layer.bias
                layer = replace(layer, weights=linear.weights @ layer.weights, bias=bias)
            layers.append(layer)
        return replace(self, layers=tuple(layers))

    def neuron_names(self, label: str = "") -> list[tuple[str, ...]]:
        """Each layer's names: the user's, or else h1, h2... and then what the outputs stand for."""
        *hidden, last = self.layers
        outputs = tuple(f"output {number + 1}" for number in range(last.width))
        if self.classes and self.targets is None:
            outputs = tuple(map(str, self.classes[-last.width :]))
        elif not self.classes and last.width == 1:
            outputs = (label or "output",)
        outputs = last.names or outputs
        taken = {*self.features, *outputs, *(name for layer in hidden for name in layer.names)}
        free = (name for number in itertools.count(1) if (name := f"h{number}") not in taken)
        names = [layer.names or tuple(itertools.islice(free, layer.width)) for layer in hidden]
        return [*names, outputs]

    def formula(self, latex: bool = False, digits: int = 4) -> str:
        """The network written out with its weights, to at least `digits` significant digits."""
        return written_out(self, latex=latex, digits=digits)

    def encode(self, x: Numeric) -> Numeric:
        """What the first layer reads for x, (rows, features)."""
        return self.input_map(x) if self.input_map else x

    def trace(self, x: Numeric, parameters: Numeric = None) -> list[tuple[Numeric, Numeric]]:
        """Each layer's (sums, outputs) for x, (rows, features), optionally with other weights."""
        own = [(layer.weights, layer.bias) for layer in self.layers]
        x, steps = self.encode(x), []
        pairs = own if parameters is None else self.split(parameters)
        for layer, (weights, bias) in zip(self.layers, pairs, strict=True):
            sums = x @ weights + bias
            x = layer.activate(sums)
            steps.append((sums, x))
        return steps

    def values(self, x: Numeric) -> list[Numeric]:
        """For x, (rows, features): what the first layer reads, then each layer's outputs."""
        return [self.encode(x), *(outputs for _, outputs in self.trace(x))]

    def read_scores(self, sums: Numeric, outputs: Numeric) -> Numeric:
        """A score for each class, from the last layer. The largest wins; a tie goes to the first.

        Sums decide where they can, because outputs round to equal values as they saturate.
        For regression, the scores are the outputs.
        """
        last = self.layers[-1]
        if not self.classes:
            return outputs
        if self.targets is not None:
            scores = outputs @ self.targets.T - (self.targets**2).sum(axis=1) / 2
        else:
            scores = sums if last.function.rising else outputs
            scores = scores @ np.array([[0.0, 1.0]]) if last.width == 1 else scores
        return scores + np.array([self.cut, 0]) if self.cut else scores

    def scores(self, X: Any) -> Array:
        """(rows, classes); see `read_scores`."""
        return np.concatenate([self.read_scores(*self.trace(x)[-1]) for x in self._blocks(X)])

    scores_for = scores

    def layers_for(self, X: Array) -> list[RecordedLayer]:
        """`values`, each under the name of its space."""
        names = ["input", *(f"layer {n}" for n in range(1, len(self.layers))), "output"]
        return list(map(RecordedLayer, names, self.values(X)))

    def __call__(self, X: Any) -> Array:
        """The outputs, (rows, outputs). A data frame's columns are matched by name."""
        return np.concatenate([self.trace(x)[-1][1] for x in self._blocks(X)])

    def decide(self, X: Any) -> Array:
        """Each row's class by its position in `classes`; for regression, the first output."""
        scores = self.scores(X)
        return scores.argmax(axis=1) if self.classes else scores[:, 0]

    def predict(self, X: Any) -> Array:
        """Each row's class in the user's own labels; for regression, the predicted values."""
        if self.classes:
            return np.array(self.classes)[self.decide(X)]
        outputs = self(X)
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def backward(self, x: Array, gradient: Array) -> tuple[Array, list[Array]]:
        """From a gradient by the last layer's sums, those by the features and by each layer's."""
        deltas = [gradient]
        steps = zip(self.layers, self.layers[1:], self.trace(x), strict=False)
        for layer, following, (sums, outputs) in reversed(list(steps)):
            slopes = layer.function.slope(sums, outputs, layer.parameter)
            deltas.insert(0, deltas[0] @ following.weights.T * slopes)
        by_inputs = deltas[0] @ self.layers[0].weights.T
        return self.input_map.pull_back(x, by_inputs) if self.input_map else by_inputs, deltas

    def _blocks(self, X: Any) -> list[Array]:
        x = read_rows(X, self.schema)
        if (bad := ~np.isfinite(x) if self.fill is None else np.isinf(x)).any():
            row = bad.any(axis=1).argmax() + 1
            raise PlanefoldError(f"Row {row} holds a missing or infinite value.")
        if self.fill is not None and not self.input_map and np.isnan(x).any():
            x = np.where(np.isnan(x), self.fill, x)
        return np.split(x, range(self.block_rows, len(x), self.block_rows))


def _check_chain(layers: Sequence[Layer], input_map: Encoder | None) -> None:
    if not layers or not all(isinstance(layer, Layer) for layer in layers):
        raise PlanefoldError("A network needs a list of one or more Layers.")
    limits.check(len(layers), limits.LAYERS, "layers")
    limits.check(sum(layer.weights.size for layer in layers), limits.WEIGHTS, "weights")
    given = len(input_map.terms) if input_map else layers[0].inputs
    for number, layer in enumerate(layers, 1):
        if layer.inputs != given:
            raise PlanefoldError(
                f"Layer {number} takes {layer.inputs} inputs, but is given {given}. "
                "Weights have the shape (inputs, outputs)."
            )
        if layer.activation == "softmax" and (number < len(layers) or layer.width == 1):
            raise PlanefoldError("Softmax can only end a network, with two or more outputs.")
        given = layer.width
