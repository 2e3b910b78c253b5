"""How well predictions match the truth."""

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset


def confusion(decisions: Array, y: Array, classes: int) -> Array:
    """Counts of rows, (true class, predicted class)."""
    return np.bincount(y * classes + decisions, minlength=classes**2).reshape(classes, classes)


def mean_recall(decisions: Array, y: Array) -> float:
    """Accuracy with each class counting alike. Rows whose `y` is -1 are left out."""
    return float(np.mean([np.mean(decisions[y == c] == c) for c in np.unique(y[y >= 0])]))


def beats_chance(reached: float, data: Dataset) -> bool:
    """Whether an accuracy or R² on the data is above a constant guess's by more than luck."""
    chance = chance_level(data)
    return reached > chance + min(2 * np.sqrt(chance * (1 - chance) / len(data)), (1 - chance) / 10)


def chance_level(data: Dataset) -> float:
    return data.counts.max() / len(data) if data.classes else 0


def best_order(decisions: Array, y: Array, classes: int) -> tuple[float, Array]:
    """The best accuracy under any order of the outputs, and the class that each then stands for."""
    from scipy.optimize import linear_sum_assignment

    agreements = confusion(decisions, y, classes).T
    outputs, truths = linear_sum_assignment(agreements, maximize=True)
    return agreements[outputs, truths].sum() / len(y), truths
