"""One dense layer."""

from dataclasses import dataclass
from typing import final

import numpy as np
from numpy.typing import ArrayLike

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.network.activations import ACTIVATIONS, Activation


def frozen_numbers(values: ArrayLike, what: str) -> Array:
    """A read-only float64 copy of `values`, which must all be finite."""
    try:
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise PlanefoldError(f"{what} must be a rectangular array of numbers.") from error
    if not np.isfinite(array).all():
        raise PlanefoldError(f"{what} must be finite, but hold NaN or infinity.")
    array.flags.writeable = False
    return array


@final
@dataclass(frozen=True, eq=False, init=False)
class Layer:
    """`activation(x @ weights + bias)`, with weights (inputs, outputs) and bias (outputs,).

    `parameter` is leaky ReLU's slope or ELU's alpha. `names` optionally names the neurons.
    """

    weights: Array
    bias: Array
    activation: str
    parameter: float
    names: tuple[str, ...]

    def __init__(
        self,
        weights: ArrayLike,
        bias: ArrayLike,
        activation: str = "identity",
        parameter: float | None = None,
        names: tuple[str, ...] = (),
    ) -> None:
        check_choice("activation", activation, ACTIVATIONS)
        w, b = frozen_numbers(weights, "Weights"), np.atleast_1d(frozen_numbers(bias, "Biases"))
        if w.ndim != 2 or not w.size or b.shape != w.shape[1:]:
            raise PlanefoldError(
                f"A layer needs weights of shape (inputs, outputs) and one bias an output, "
                f"but got weights {w.shape} and bias {b.shape}."
            )
        if len(names) not in (0, len(b)):
            raise PlanefoldError(f"Got {len(names)} names for a layer of {len(b)} neurons.")
        a = ACTIVATIONS[activation].parameter if parameter is None else parameter
        a = float(frozen_numbers(a, "An activation's parameters"))
        vars(self).update(weights=w, bias=b, activation=activation, parameter=a, names=tuple(names))

    @property
    def inputs(self) -> int:
        return self.weights.shape[0]

    @property
    def width(self) -> int:
        return self.weights.shape[1]

    @property
    def function(self) -> Activation:
        return ACTIVATIONS[self.activation]

    def activate(self, sums: Numeric) -> Numeric:
        return self.function.value(sums, self.parameter)

    def slope(self, sums: Numeric) -> Numeric:
        return self.function.slope(sums, self.activate(sums), self.parameter)

    def __call__(self, x: Numeric) -> Numeric:
        return self.activate(x @ self.weights + self.bias)
