"""Naming hidden neurons for the class that they track."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.network import Layer, Network

MEASURED_ROWS = 2000
# A neuron tracks a class when one threshold puts this share of every class on the proper side...
TRACKED_SHARE = 0.85
# ...and the gap below that class is this share of the range of the classes' means.
CLEAR_GAP = 0.6


def neuron_names(
    network: Network, data: Dataset | None = None, spoken: Sequence[str] = ()
) -> list[tuple[str, ...]]:
    """Each layer's names. A hidden neuron that singles out one class is named for it.

    A name that any layer has had is numbered from then on.
    `spoken` replaces the classes' own labels.
    """
    names = network.neuron_names(data.label if data else "")
    if not data or not data.classes or all(layer.names for layer in network.layers[:-1]):
        return names
    labels = _brief(list(spoken or map(str, data.classes)))
    used = Counter[str]()
    for depth, (tracked, signs) in enumerate(_tracking(network, data.X, data.y)):
        chosen = list(names[depth])
        for neuron in np.flatnonzero(signs):
            label = labels[tracked[neuron]]
            name = _likeness(label) if signs[neuron] > 0 else f"not {label}"
            used[name] += 1
            chosen[neuron] = name if used[name] == 1 else f"{name} ({used[name]})"
        names[depth] = tuple(chosen)
    return names


def _tracking(network: Network, X: Array, y: Array) -> Iterator[tuple[Array, Array]]:
    """For each hidden layer, each neuron's class and a sign: 1 high for it, -1 low, 0 neither."""
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return
    # Sampling class by class keeps the rare ones.
    groups = [np.flatnonzero(y == c) for c in present]
    groups = [rows[sample(len(rows), MEASURED_ROWS // len(present))] for rows in groups]
    sizes = np.array([len(rows) for rows in groups])
    steps = network.trace(X[np.concatenate(groups)])
    for layer, (_, outputs) in zip(network.layers[:-1], steps, strict=False):
        top, is_high = _singled_out(layer, outputs, sizes)
        bottom, is_low = _singled_out(layer, -outputs, sizes)
        signs = np.where(is_high, 1, -1 * is_low) * (not layer.names)
        yield present[np.where(is_high, top, bottom)], signs


def _singled_out(layer: Layer, outputs: Array, sizes: Array) -> tuple[Array, Array]:
    """Each neuron's highest class, and whether it stands alone. Rows come grouped by class."""

    def by_class(values: Array) -> Array:
        return np.add.reduceat(values, sizes.cumsum() - sizes, dtype=float) / sizes[:, None]

    means = by_class(outputs)
    top, ranked = means.argmax(axis=0), np.sort(means, axis=0)
    gap = ranked[-1] - ranked[-2]
    # An unbounded neuron varies most where it fires, so the best threshold is not always midway.
    is_top = np.arange(len(sizes))[:, None] == top
    shares = [by_class(outputs > ranked[-2] + part * gap) for part in (0.25, 0.5, 0.75)]
    share = np.where(is_top, shares, 1 - np.array(shares)).min(axis=1).max(axis=0)
    low, high = layer.function.span
    # A bounded neuron that barely moves is neither high nor low, however steadily it does so.
    least = (high - low) / 4 if np.isfinite(high - low) else 0
    clear = gap > np.maximum(least, CLEAR_GAP * (ranked[-1] - ranked[0]))
    return top, clear & (share >= TRACKED_SHARE)


def _brief(labels: list[str]) -> list[str]:
    """The labels, cut to their first words if they are long and those differ."""
    firsts = [label.partition(" ")[0] for label in labels]
    return firsts if max(map(len, labels)) > 20 and len(set(firsts)) == len(labels) else labels


def _likeness(label: str) -> str:
    if re.fullmatch(r"[a-z]{2,6}[bdefghklmprtw]", label) and not label.endswith("er"):
        return f"{label}ness"
    if " = " in label or label.startswith("class "):
        return f"like {label}"
    return f"detects {label}" if " " in label else f"{label}-like"
