"""Following data through a graph of tensor operations, as ONNX and PyTorch describe a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike

from planefold import limits
from planefold.arrays import Array
from planefold.importers.dense.chain import Chain
from planefold.importers.errors import NotDense
from planefold.network import ACTIVATIONS

# An activation, even one spelt in several operations, is recognised by its values at these sums.
_SIZES = np.concatenate([np.geomspace(1e-28, 1e28, 113), np.linspace(0.05, 25, 200)])
PROBES = np.concatenate([[1, -1, 1e28, -1e28, 0], _SIZES, -_SIZES])
# More operations than any exporter takes to spell one activation.
LONGEST_SPELLING = 24
# Curves are the same if they differ by no more than constants in single precision explain.
TOLERANCE = 1e-6


@final
@dataclass(frozen=True, eq=False)
class Flow:
    """A tensor that depends on the model's input.

    `cells` has the tensor's shape, and holds `row * width + column` for each element, so reshaping
    it shows where each value went. `chain` computes the columns; in the middle of a spelt-out
    activation it is the name of the operation that has yet to be explained. `curves` gives this
    tensor as a function, at `PROBES`, of each chain that it follows from element by element.
    """

    known: Chain | str
    cells: Array
    rows: int
    curves: Mapping[Chain, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, chain: Chain, shape: Sequence[int], rows: int) -> "Flow":
        """A chain's outputs, row after row."""
        limits.check(rows * chain.width, limits.WEIGHTS, "values in one batch of the model")
        return cls(chain, np.arange(rows * chain.width).reshape(shape), rows)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    @property
    def chain(self) -> Chain:
        if isinstance(self.known, str):
            raise NotDense(self.known)
        return self.known

    def moved(self, cells: Array) -> "Flow":
        """After an operation that only reshapes, reorders or picks elements."""
        cells = np.asarray(cells)
        if np.array_equal(cells.ravel(), self.cells.ravel()):
            return replace(self, cells=cells)
        return Flow(self.chain, cells, self.rows)

    def along(self, axis: int, what: str) -> Chain:
        """The chain of the values along `axis`, which must be a whole row's and no other's."""
        lines = np.moveaxis(np.atleast_1d(self.cells), axis, -1)
        return self._checked(lines.reshape(-1, lines.shape[-1]), what)

    def mapped(self, axis: int, what: str, step: Callable[[Chain], Chain]) -> "Flow":
        """After a step that turns the values along `axis` into others."""
        chain = step(self.along(axis, what))
        others = np.delete(self.shape or (1,), axis).tolist()
        flow = Flow.of(chain, (*others, chain.width), self.rows)
        return replace(flow, cells=np.moveaxis(flow.cells, -1, axis))

    def softmax(self, axis: int, *, logarithm: bool = False) -> "Flow":
        if logarithm:
            return self.mapped(axis, "log-softmax", Chain.log_softmax)
        return self.mapped(axis, "softmax", lambda chain: chain.activate("softmax"))

    def log(self, name: str) -> "Flow":
        """The logarithm, which can only be read after a softmax."""
        if not self.chain.ends_in_softmax:
            raise NotDense(name)
        return Flow(replace(self.chain, logarithm=True), self.cells, self.rows)

    def activate(self, name: str, parameter: float | None = None) -> "Flow":
        function = ACTIVATIONS[name]
        a = function.parameter if parameter is None else parameter
        known = self.known if isinstance(self.known, str) else self.chain.activate(name, parameter)
        return _follow(known, lambda z: function.value(z, a), [self])

    def result(self) -> Chain:
        """The chain that ends in this tensor, which must hold whole rows."""
        return self._checked(self.by_row(self.cells), "an output")

    def by_row(self, values: Array) -> Array:
        """Values laid out like this tensor, as (rows, columns)."""
        row = self.cells.ravel() // self.chain.width
        return values.ravel()[np.argsort(row, kind="stable")].reshape(self.rows, -1)

    def _checked(self, lines: Array, what: str) -> Chain:
        """The chain of `lines` of cells, which must pick the same columns from each row."""
        chain = self.chain
        columns = lines - np.arange(len(lines))[:, None] * chain.width
        if len(lines) != self.rows or (columns != lines[0]).any() or lines[0].max() >= chain.width:
            raise NotDense(f"{what} across rows, or on part of a row at a time")
        return chain.take(lines[0])

    def _scaled(self, name: str, factor: ArrayLike, shift: ArrayLike) -> Chain:
        """The chain after `x * factor + shift`, with constants that broadcast over the tensor."""
        chain, columns = self.chain, self.cells % self.chain.width
        by_column = np.zeros((2, chain.width))
        for target, values in zip(by_column, (factor, shift), strict=True):
            target[columns] = values
            spread = np.broadcast_to(values, self.shape)
            if not np.array_equal(target[columns], spread, equal_nan=True):
                raise NotDense(f"{name} with a constant that differs from row to row")
        return chain.scale(*by_column)


def product(left: Any, right: Any) -> Flow:
    """A dense layer: a matrix product with the weights on either side."""
    if isinstance(left, Flow) and isinstance(right, Flow):
        raise NotDense("a matrix product of two computed tensors, as in attention")
    if isinstance(left, Flow):
        flow, weights, axis = left, right, -1
    else:
        flow, weights, axis = right, left.T, -min(2, len(right.shape))
    if weights.ndim == 1:
        flow = flow.mapped(axis, "a matrix product", lambda chain: chain.dense(weights[:, None]))
        return flow.moved(flow.cells.squeeze(axis))
    return flow.mapped(axis, "a matrix product", lambda chain: chain.dense(weights))


def concatenate(parts: Sequence[Any], axis: int) -> Flow:
    if not all(isinstance(part, Flow) for part in parts):
        raise NotDense("a concatenation with a constant")
    chains = [part.along(axis, "a concatenation") for part in parts]
    return parts[0].mapped(axis, "a concatenation", lambda _: Chain.side_by_side(chains))


# Each operation's (factor, shift), given its constant, with the tensor first or second.
_LINEAR: dict[tuple[Any, int], Callable[[Array], tuple[Any, Any]]] = {
    (np.add, 0): lambda c: (1, c),
    (np.add, 1): lambda c: (1, c),
    (np.subtract, 0): lambda c: (1, -c),
    (np.subtract, 1): lambda c: (-1, c),
    (np.multiply, 0): lambda c: (c, 0),
    (np.multiply, 1): lambda c: (c, 0),
    (np.divide, 0): lambda c: (1 / c, 0),
}


def elementwise(name: str, function: Callable[..., Any], *operands: Any) -> Any:
    """Apply a NumPy function to tensors and constants. `name` is the source's word for it."""
    shape = np.broadcast_shapes(*map(np.shape, operands))
    limits.check(np.prod(shape, dtype=float), limits.WEIGHTS, "values in one tensor of the model")
    flows = [x for x in operands if isinstance(x, Flow)]
    if not flows:
        return function(*operands)
    what = name
    if len(flows) > 1:
        what += " of two computed tensors" + (" (a skip connection)" if function is np.add else "")
    if any(np.prod(shape) != flow.cells.size for flow in flows):
        raise NotDense(what if len(flows) > 1 else f"{name} that repeats a value")
    operands = tuple(
        x.moved(x.cells.reshape(shape)) if isinstance(x, Flow) else x for x in operands
    )
    position = [isinstance(x, Flow) for x in operands].index(True)
    flow = operands[position]
    # Blame the first operation that could not be explained, not those after it.
    known: Chain | str = next((x.known for x in flows if isinstance(x.known, str)), what)
    if len(flows) == 1 and isinstance(flow.known, Chain) and (function, position) in _LINEAR:
        constant = np.asarray(operands[1 - position], float)
        known = flow._scaled(name, *_LINEAR[function, position](constant))
    return _follow(known, function, operands)


def _follow(known: Chain | str, function: Callable[..., Any], operands: Sequence[Any]) -> Flow:
    """The result of an element-wise step, explained as an activation if it completes one."""
    flows = [x for x in operands if isinstance(x, Flow)]
    each = [_curves(x) if isinstance(x, Flow) else np.unique(x) for x in operands]
    curves = {}
    uniform = all(isinstance(c, dict) or c.size == 1 for c in each)
    if uniform and all(np.array_equal(flow.cells, flows[0].cells) for flow in flows):
        for base in _curves(flows[0]):
            values = [c.get(base) if isinstance(c, dict) else c for c in each]
            if all(value is not None for value in values):
                curves[base] = np.asarray(function(*values), float)
    if isinstance(known, str):
        explanations = (_explain(base, curve) for base, curve in reversed(curves.items()))
        known = next(filter(None, explanations), known)
    return Flow(known, flows[0].cells, flows[0].rows, curves)


def _curves(flow: Flow) -> dict[Chain, Array]:
    own = {} if isinstance(flow.known, str) else {flow.chain: PROBES}
    return dict([*flow.curves.items(), *own.items()][-LONGEST_SPELLING:])


def _explain(base: Chain, curve: Array) -> Chain | None:
    """`base` followed by the activation, times a constant, that has this curve."""
    # Those with a parameter come last: ReLU is a leaky ReLU too, and SELU a scaled ELU.
    for name, activation in sorted(ACTIVATIONS.items(), key=lambda item: bool(item[1].parameter)):
        if name == "softmax":
            continue
        # Rounding to float32 drops the error of the constants that spelt the activation.
        factor = float(np.float32(curve[0] / activation.value(1.0, 0.0)))
        factor = round(factor) if abs(factor - np.rint(factor)) < TOLERANCE else factor
        parameter = {"leaky_relu": -curve[1], "elu": -curve[3]}.get(name, 0) / np.float64(factor)
        expected = activation.value(PROBES, parameter)
        if (np.abs(curve / factor - expected) <= TOLERANCE * (1 + np.abs(expected))).all():
            chain = base if name == "identity" else base.activate(name, parameter)
            return chain if factor == 1 else chain.scale(factor)
    return None
