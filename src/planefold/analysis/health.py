"""A network's health on data: measurements layer by layer, and the faults that they reveal."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.analysis.findings import Finding, findings
from planefold.analysis.origins import dated, has_stalled, stalled
from planefold.analysis.vitals import LayerHealth, Vitals, measure
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.probes import linear_probe, nearest_neighbours
from planefold.geometry.statistics import inliers, sample, score
from planefold.network import Network
from planefold.run.history import History

# At most this many rows are used, and fewer if they would hold more than this many values.
MOST_ROWS = 4000
MOST_VALUES = 10_000_000
# Larger values are cut to this, so that their squares are finite.
HUGE = 1e150


@final
@dataclass(frozen=True, eq=False)
class Health(Vitals):
    """The measurements, with what is wrong. A sound network has no findings."""

    findings: tuple[Finding, ...]


def health(network: Network, data: Dataset | None, history: History | None = None) -> Health:
    """Examine a network on the rows of `data`, or on a sample of `Health.rows` of them.

    The run's `history` tells a fault of the starting weights from one that training brought on.
    """
    if not data:
        raise PlanefoldError(
            "A network's health is measured on data, and there is none. Give some."
        )
    if data.X.shape[1] != len(network.features) or len(data.classes) != len(network.classes):
        raise PlanefoldError(
            f"The network has {len(network.features)} features and {len(network.classes)} "
            f"classes, but the data has {data.X.shape[1]} and {len(data.classes)}."
        )
    rows = sample(len(data), min(MOST_ROWS, max(100, MOST_VALUES // sum(network.sizes))))
    X, y, classifies = data.X[rows], data.y[rows], bool(network.classes)
    layers, stages = _examined(network, X)
    with np.errstate(over="ignore", invalid="ignore"):
        own_score = score(np.nan_to_num(network.decide(X)), y, classifies)
    guess, usual = float(np.bincount(y).max() / len(y)) if classifies else 0.0, inliers(stages[0])
    # A cut that misses every row is still a cut, so none does worse than the guess.
    separation = [max(guess, linear_probe(values, y, classifies, usual)) for values in stages]
    neighbours = nearest_neighbours(stages[0], y, classifies, usual)
    vitals = Vitals(len(y), layers, tuple(separation), own_score, guess, neighbours)

    def with_origin(fault: Finding) -> Finding:
        if history is None or history.epochs[0]:  # A later first checkpoint is not the start.
            return fault
        start, _ = _examined(network.with_parameters(history.parameters[0]), X)
        return dated(fault, start[fault.layer], vitals)

    faults = findings(network, vitals, with_origin)
    if faults and history is not None and has_stalled(history):
        faults = (stalled(faults[0], history), *faults[1:])
    return Health(**vars(vitals), findings=faults)


@np.errstate(over="ignore", invalid="ignore")  # Exploding sums are a finding.
def _examined(network: Network, X: Array) -> tuple[tuple[LayerHealth, ...], list[Array]]:
    """Each layer's health, and the values at the input and after each layer."""
    steps = [np.nan_to_num(np.clip(step, -HUGE, HUGE), nan=HUGE) for step in network.trace(X)]
    layers = [measure(a, sums) for a, (sums, _) in zip(network.layers, steps, strict=True)]
    return tuple(layers), [network.encode(X), *(outputs for _, outputs in steps)]
