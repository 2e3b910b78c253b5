"""The rules of one training step, for arrays, formulas and the compiled loop alike.

A rule takes the weights, their gradient, its two running moments, the step's number from 1 and
the learning rate. It returns the new weights and moments.
"""

from typing import Any

import numpy as np

from planefold.arrays import Numeric

Update = tuple[Numeric, Numeric, Numeric]

# The group lasso is rounded off within this distance of zero, where it has a point.
ROUNDING = 0.01


def sgd(
    weights: Numeric, gradient: Numeric, mean: Numeric, square: Numeric, step: Any, rate: Any
) -> Update:
    return weights - rate * gradient, mean, square


def momentum(
    weights: Numeric, gradient: Numeric, mean: Numeric, square: Numeric, step: Any, rate: Any
) -> Update:
    mean = 0.9 * mean + gradient
    return weights - rate * mean, mean, square


def adam(
    weights: Numeric, gradient: Numeric, mean: Numeric, square: Numeric, step: Any, rate: Any
) -> Update:
    mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient * gradient
    # The moments start from zero, so early ones are too small.
    rate, unbias = rate / (1 - 0.9**step), 1 / np.sqrt(1 - 0.999**step)
    return weights - rate * mean / (np.sqrt(square) * unbias + 1e-8), mean, square


RULES = {"sgd": sgd, "momentum": momentum, "adam": adam}
LABELS = {"sgd": "SGD", "momentum": "momentum", "adam": "Adam"}


def penalty(weights: Numeric, l1: Numeric, l2: Numeric) -> Numeric:
    """The gradient of `l1 * sum(|w|) + l2 / 2 * sum(w²)`."""
    return l1 * np.sign(weights) + l2 * weights


def averaged(average: Numeric, weights: Numeric, step: Numeric) -> Numeric:
    """The running average of the weights, which leans on about the last fifth of the steps."""
    return average + 10 / (step + 9) * (weights - average)
