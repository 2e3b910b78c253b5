"""A model's health on data: measurements layer by layer, and the faults that they reveal."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np

from planefold.analysis.caching import once
from planefold.analysis.faults import Fault, find_faults
from planefold.analysis.origins import dated, has_stalled, stalled
from planefold.analysis.space_findings import space_findings
from planefold.analysis.vitals import LayerHealth, Vitals, measure
from planefold.arrays import Array
from planefold.errors import PlanefoldError, plural
from planefold.geometry.statistics import finite
from planefold.network import Network
from planefold.run.run import Run


@final
@dataclass(frozen=True, eq=False)
class Health(Vitals):
    """The measurements, with what is wrong. A sound model has no findings."""

    findings: tuple[Fault, ...] = ()

    @property
    def verdict(self) -> str:
        """What the check found, in a sentence or two."""
        if self.findings:
            return " ".join(map(str, self.findings))
        if not self.layers:
            return "A check for constant values, overflow and unused information found no fault."
        hidden = self.layers[:-1]
        total = sum(len(layer.active) for layer in hidden)
        counts = {
            "dead": sum(layer.dead_count for layer in hidden),
            "saturated": sum(int(layer.is_saturated.sum()) for layer in hidden),
        }
        idle = [f"{n:,} {'is' if n == 1 else 'are'} {state}" for state, n in counts.items() if n]
        checked = "A check of its neurons, its signal and the width of its layers found no fault."
        if not idle:
            return checked
        return (
            f"{checked} Of {total:,} hidden {plural('neuron', total)}, {' and '.join(idle)}, "
            "which is usual and does no harm while the rest do the work."
        )


@once
@np.errstate(over="ignore", invalid="ignore")  # Exploding values are a finding.
def health_of(run: Run) -> Health:
    """Examine a run on the rows of its spaces."""
    if not run.data:
        raise PlanefoldError("A model's health is measured on data, and there is none. Give some.")
    if run.is_dense and len(run.network.features) != len(run.data.features):
        raise PlanefoldError(
            f"The network has {len(run.network.features)} features, "
            f"but the data has {len(run.data.features)}."
        )
    rows, history = run.space_rows, run.history
    vitals = Vitals(len(rows), (), run.target)
    if run.target:
        folds = run.spaces[0].folds
        vitals = replace(
            vitals,
            separation=tuple(space.probe_score for space in run.spaces),
            score=folds.score(np.nan_to_num(run.decisions[rows])) if run.answers else np.nan,
            guess=folds.guess,
            neighbours=run.spaces[0].neighbour_score,
            scored=int(folds.scored.sum()),
            train_score=run.evaluation.train_score if run.evaluation else np.nan,
        )
    if not (run.is_dense and run.answers):
        return Health(**vars(vitals), findings=space_findings(run, vitals))
    X = run.data.X[rows]
    vitals = replace(vitals, layers=_layers(run.network, X))
    faults = find_faults(run.network, vitals)
    if faults and history and not history.epochs[0]:  # A later first checkpoint is not the start.
        start = _layers(run.at(0), X)
        faults = tuple(dated(fault, start[fault.layer], vitals) for fault in faults)
    if faults and history and has_stalled(history):
        faults = (stalled(faults[0], history), *faults[1:])
    return Health(**vars(vitals), findings=faults)


def _layers(network: Network, X: Array) -> tuple[LayerHealth, ...]:
    steps = zip(network.layers, network.trace(X), strict=True)
    return tuple(measure(layer, finite(sums)) for layer, (sums, _) in steps)
