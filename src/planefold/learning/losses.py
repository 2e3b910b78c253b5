"""A network's loss on rows, and its gradient, in the user's own units."""

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.learning.settings import LOSSES
from planefold.network import Network
from planefold.network.activations import sigmoid, softmax
from planefold.network.network import BLOCK

# A loss this many times an untrained network's has blown up, if it stays so for so many steps.
BLOWN, BLOWN_STEPS = 4, 500
# A weight past this, in standard units, has blown up whatever the loss.
HUGE = 1e6


def default_loss(network: Network) -> str:
    """Cross-entropy where the outputs are probabilities or logits, and otherwise squared error."""
    return "cross_entropy" if network.gives_probabilities else "squared_error"


def goals(network: Network) -> Array:
    """The ideal outputs for each class, (classes, outputs)."""
    if network.targets is not None:
        return network.targets
    last = network.layers[-1]
    marks = np.eye(last.width) if last.width > 1 else np.array([[0.0], [1.0]])
    return 2 * marks - 1 if last.function.span == (-1, 1) else marks


def wanted(network: Network, y: Array) -> Array:
    """The ideal outputs for each row, (rows, outputs). `y` is as in `Dataset.y`."""
    return goals(network)[y] if network.classes else np.asarray(y)[:, None]


def loss(network: Network, X: Array, y: Array, kind: str | None = None) -> float:
    """The mean loss of the rows, without penalties."""
    kind, total = _checked(network, kind), 0.0
    for start in range(0, len(X), BLOCK):
        sums = network.trace(X[start : start + BLOCK])[-1][0]
        total += row_losses(network, sums, wanted(network, y[start : start + BLOCK]), kind).sum()
    return float(total / len(X))


def row_losses(network: Network, sums: Array, ideal: Array, kind: str) -> Array:
    """Each row's loss, summed over the outputs, from the last layer's sums and `wanted`."""
    if kind == "squared_error":
        return ((network.layers[-1].activate(sums) - ideal) ** 2).sum(axis=-1)
    if not _exclusive(network):
        return (np.maximum(sums, 0) - ideal * sums + np.log1p(np.exp(-abs(sums)))).sum(axis=-1)
    behind = sums - sums.max(axis=-1, keepdims=True)
    return np.log(np.exp(behind).sum(axis=-1)) - (behind * ideal).sum(axis=-1)


def loss_gradient(network: Network, X: Array, y: Array, kind: str | None = None) -> Array:
    """The gradient of each row's own loss by the last layer's sums, for `Network.backward`.

    It is (rows, outputs). Divide by the number of rows for the gradient of `loss`.
    """
    sums = network.trace(X)[-1][0]
    return sums_gradient(network, sums, wanted(network, y), kind=_checked(network, kind))


def sums_gradient(network: Network, sums: Numeric, ideal: Numeric, kind: str) -> Numeric:
    """The gradient of `row_losses` by the sums, (rows, outputs)."""
    if kind == "cross_entropy":
        return (softmax if _exclusive(network) else sigmoid)(sums) - ideal
    outputs = network.layers[-1].activate(sums)
    by_outputs = 2 * (outputs - ideal)
    if network.layers[-1].activation == "softmax":
        return outputs * (by_outputs - (by_outputs * outputs).sum(axis=1, keepdims=True))
    return by_outputs * network.layers[-1].slope(sums)


def baseline_loss(ideal: Array, kind: str, output: object) -> float:
    """The mean loss of giving every row the same, best answer. `output` is as in `Settings`."""
    ideal = ideal.astype(float)
    if kind == "squared_error":
        return max(float(ideal.var(axis=0).sum()), 1e-3)
    shares = ideal.mean(axis=0).clip(1e-4, 1 - 1e-4)
    if output == "sigmoid":
        shares = np.append(shares, 1 - shares)
    return float(-shares @ np.log(shares))


def _exclusive(network: Network) -> bool:
    """Whether the classes share one probability, rather than each having its own."""
    return network.layers[-1].width > 1 and network.layers[-1].activation != "sigmoid"


def _checked(network: Network, kind: str | None) -> str:
    default = default_loss(network)
    check_choice("loss", kind or default, LOSSES)
    if kind == "cross_entropy" != default:
        raise PlanefoldError(
            "Loss cross_entropy needs probabilities, which this network does not give. "
            "Use squared_error."
        )
    return kind or default
