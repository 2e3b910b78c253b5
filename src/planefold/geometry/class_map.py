"""A map on which each class has a place, and a row lies among the classes that it may be."""

from collections.abc import Iterable

import numpy as np

from planefold.arrays import Array

# Up to this many classes stand in a ring, where no class lies between two others.
LARGEST_RING = 12


def class_places(readings: Iterable[Array]) -> Array:
    """A place for each class, (classes, 2), about 1 from the next and near those like it.

    Classes are alike if they share rows' probabilities, (rows, classes), in the `readings`.
    """
    shared = np.sum([probabilities.T @ probabilities for probabilities in readings], axis=0)
    sizes = np.sqrt(shared.sum(axis=0)) + 1e-9
    alike, count = shared / np.outer(sizes, sizes), len(shared)
    np.fill_diagonal(alike, 0)
    places = _slots(count)
    apart = np.sqrt(np.abs(places - places[:, None]))
    for _ in range(3 * count):
        # `costs[a, b]` is what class a would cost at the place of class b.
        costs = alike @ apart
        change = costs - np.diag(costs)[:, None] + alike * apart
        pair = np.array(np.unravel_index(np.argmin(change + change.T), change.shape))
        if change[pair, pair[::-1]].sum() > -1e-9:
            break
        places[pair], apart[pair] = places[pair[::-1]], apart[pair[::-1]]
        apart[:, pair] = apart[:, pair[::-1]]
    return np.column_stack([places.real, places.imag])


def _slots(count: int) -> Array:
    """Evenly spread places, as complex numbers: a ring, or a sunflower's seeds."""
    index = np.arange(count)
    if count <= LARGEST_RING:
        return np.exp(2j * np.pi * index / count) / (2 * np.sin(np.pi / max(count, 2)))
    return 0.6 * np.sqrt(index + 0.5) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * index)


def among_places(probabilities: Array, places: Array) -> Array:
    """The mean of the places, (rows, 2), weighted by a power of each row's probabilities.

    The more classes, the higher the power, since a row between two would land on a third.
    """
    power = 1 if len(places) <= 3 else 2 if len(places) <= LARGEST_RING else 4
    weights = probabilities**power
    return weights @ places / weights.sum(axis=1, keepdims=True)
