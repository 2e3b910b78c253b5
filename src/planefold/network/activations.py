"""The one table of activations: each one's value and slope, for arrays and formulas alike."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf, isfinite, pi, sqrt

import numpy as np

from planefold.arrays import Numeric


@dataclass(frozen=True)
class Activation:
    """A function of a neuron's sum `z`. `a` is its parameter, and `y` its value at `z`.

    `piecewise_linear` means straight on either side of zero, which exact regions rely on. So it
    does not hold for ReLU6, which has a second crease. `rising` means that a larger sum always
    gives a larger output. `centred` means about straight through zero, unlike ReLU and its kin.
    `gain` is the spread of a layer's sums at a random start. The default suits ReLU, which passes
    on half.
    """

    label: str
    value: Callable[[Numeric, float], Numeric]
    slope: Callable[[Numeric, Numeric, float], Numeric]
    span: tuple[float, float] = (-inf, inf)
    parameter: float = 0.0
    piecewise_linear: bool = False
    rising: bool = False
    centred: bool = False
    gain: float = 1.4

    @property
    def squashes(self) -> bool:
        """Whether it runs from one limit up to another, so that its output reads as no or yes."""
        return (self.rising or self.piecewise_linear) and all(map(isfinite, self.span))


def erf(z: Numeric) -> Numeric:
    from scipy import special

    return special.erf(z)


def sigmoid(z: Numeric) -> Numeric:
    return 1 / (1 + np.exp(np.minimum(-z, 80)))


def softmax(z: Numeric) -> Numeric:
    powers = np.exp(z - np.max(z, axis=-1, keepdims=True))
    return powers / np.sum(powers, axis=-1, keepdims=True)


def _gelu_gate(z: Numeric) -> Numeric:
    return np.tanh(sqrt(2 / pi) * (z + 0.044715 * z * z * z))


def _gelu_tanh_slope(z: Numeric, y: Numeric, a: float) -> Numeric:
    gate = _gelu_gate(z)
    return (1 + gate + z * (1 - gate * gate) * sqrt(2 / pi) * (1 + 0.134145 * z * z)) / 2


def softplus(z: Numeric) -> Numeric:
    return np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))


def elu(z: Numeric, a: float) -> Numeric:
    return np.maximum(z, 0) + a * (np.exp(np.minimum(z, 0)) - 1)


def _mish_slope(z: Numeric, y: Numeric, a: float) -> Numeric:
    gate = np.tanh(softplus(z))
    return gate + z * (1 - gate * gate) * sigmoid(z)


SELU_SCALE, SELU_ALPHA = 1.0507009873554805, 1.6732632423543772

_centred = partial(Activation, centred=True, rising=True, gain=1.0)

ACTIVATIONS = {
    "identity": _centred(
        "identity", lambda z, a: z, lambda z, y, a: 0 * z + 1, piecewise_linear=True
    ),
    "step": Activation(
        "step", lambda z, a: (z > 0) * 1.0, lambda z, y, a: 0 * z, (0, 1), piecewise_linear=True
    ),
    "sigmoid": _centred(
        "sigmoid", lambda z, a: sigmoid(z), lambda z, y, a: y * (1 - y), (0, 1), gain=2.0
    ),
    "tanh": _centred("tanh", lambda z, a: np.tanh(z), lambda z, y, a: 1 - y * y, (-1, 1)),
    "relu": Activation(
        "ReLU",
        lambda z, a: np.maximum(z, 0),
        lambda z, y, a: (z > 0) * 1.0,
        (0, inf),
        piecewise_linear=True,
    ),
    "leaky_relu": Activation(
        "leaky ReLU",
        lambda z, a: np.maximum(z, 0) + a * np.minimum(z, 0),
        lambda z, y, a: a + (1 - a) * (z > 0),
        parameter=0.01,
        piecewise_linear=True,
    ),
    "relu6": Activation(
        "ReLU6",
        lambda z, a: np.minimum(np.maximum(z, 0), 6),
        lambda z, y, a: 1.0 * (z > 0) * (z < 6),
        (0, 6),
    ),
    "elu": Activation("ELU", elu, lambda z, y, a: (z > 0) + (z <= 0) * (y + a), parameter=1.0),
    "selu": Activation(
        "SELU",
        lambda z, a: SELU_SCALE * elu(z, SELU_ALPHA),
        lambda z, y, a: SELU_SCALE * (z > 0) + (z <= 0) * (y + SELU_SCALE * SELU_ALPHA),
    ),
    "gelu": Activation(
        "GELU",
        lambda z, a: z * (1 + erf(z / sqrt(2))) / 2,
        lambda z, y, a: (1 + erf(z / sqrt(2))) / 2 + z * np.exp(-z * z / 2) / sqrt(2 * pi),
    ),
    "gelu_tanh": Activation(
        "GELU (tanh form)", lambda z, a: z * (1 + _gelu_gate(z)) / 2, _gelu_tanh_slope
    ),
    "silu": Activation(
        "SiLU", lambda z, a: z * sigmoid(z), lambda z, y, a: y + sigmoid(z) * (1 - y)
    ),
    "mish": Activation("Mish", lambda z, a: z * np.tanh(softplus(z)), _mish_slope),
    "softplus": Activation(
        "softplus", lambda z, a: softplus(z), lambda z, y, a: sigmoid(z), (0, inf), rising=True
    ),
    "softsign": _centred(
        "softsign",
        lambda z, a: z / (1 + np.abs(z)),
        lambda z, y, a: 1 / ((1 + np.abs(z)) * (1 + np.abs(z))),
        (-1, 1),
    ),
    "sine": _centred(
        "sine", lambda z, a: np.sin(z), lambda z, y, a: np.cos(z), (-1, 1), rising=False
    ),
    # Softmax mixes a layer's neurons, so it only ends a network. This slope is its diagonal.
    "softmax": Activation(
        "softmax", lambda z, a: softmax(z), lambda z, y, a: y * (1 - y), (0, 1), rising=True
    ),
}
