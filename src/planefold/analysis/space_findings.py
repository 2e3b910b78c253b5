"""The faults that show in a model's spaces alone, without its weights."""

from collections.abc import Iterator

import numpy as np

from planefold.analysis.faults import REVIVE, Fault
from planefold.analysis.vitals import Vitals
from planefold.data.copies import FEWEST_ROWS, row_kinds
from planefold.run.run import Run

# The share of a layer's values that must be the same for every row to count as a fault.
CONSTANT = 0.5


def space_findings(run: Run, vitals: Vitals) -> tuple[Fault, ...]:
    """The first finding of each kind. Its `layer` is a position in `run.spaces`."""
    by_kind: dict[str, Fault] = {}
    for finding in _faults(run, vitals):
        by_kind.setdefault(finding.kind, finding)
    return tuple(by_kind.values())


def _are_few(run: Run) -> bool:
    """Whether so few rows differ that values may well be the same for all."""
    return all(row_kinds(space.values).max() + 1 < FEWEST_ROWS for space in run.spaces)


def _faults(run: Run, vitals: Vitals) -> Iterator[Fault]:
    for depth, space in enumerate(run.spaces):
        if broken := int(np.sum(~np.isfinite(space.values).all(axis=1))):
            yield Fault(
                "exploding",
                depth,
                f"In {space.name}, {broken:,} of {vitals.rows:,} rows hold NaN or infinity.",
                "Check the scaling of the inputs, and lower the learning rate.",
            )
            return
        if depth and space.varying_share <= 1 - CONSTANT and not _are_few(run):
            yield Fault(
                "dead",
                depth,
                f"In {space.name}, {1 - space.varying_share:.0%} of the {space.width:,} values are "
                f"the same for all {vitals.rows:,} rows tried.",
                REVIVE,
            )
    # A model that was never asked for this label may drop it without fault.
    if not run.answers or vitals.fit >= max(vitals.separation) - vitals.margin:
        return
    best = int(np.argmax(vitals.separation))
    yield Fault(
        "undertrained",
        best,
        f"The model scores {vitals.written(vitals.score)}, yet {vitals.probe_name} scores "
        f"{vitals.written(vitals.separation[best])} at {run.spaces[best].name}, so what follows "
        "does not use all that it is given.",
        "Train for longer, and check that the inputs are scaled, and the labels numbered, as they "
        "were in training.",
    )
