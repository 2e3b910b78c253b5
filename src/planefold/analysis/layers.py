"""What a model's spaces say of its layers, its classes and its labels."""

from dataclasses import dataclass
from itertools import pairwise
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.run.run import Run
from planefold.run.scores import confusion
from planefold.run.space import Space

# A model has memorised its rows if it scores this much better on them than on test rows.
MEMORISED = 0.2
FEWEST_TEST_ROWS = 30


@final
@dataclass(frozen=True)
class Gain:
    """The probe scores `before` in the space ahead of `space`, and `after` in it."""

    space: Space
    before: float
    after: float


@final
@dataclass(frozen=True)
class Tangle:
    """Two positions in the classes. Of their `rows`, `mixed` are taken for the other."""

    first: int
    second: int
    mixed: int
    rows: int


def leading_layer(run: Run) -> int:
    """The position in `run.spaces` of the space that says most about the model.

    That is the one its answers are read from, an autoencoder's narrowest, or else the one that
    tells the labels best. With no labels it is the last.
    """
    widths = [space.width for space in run.spaces]
    if run.answers:
        return len(widths) - 2 if run.is_dense else len(widths) - 1
    if widths[0] == widths[-1] > min(widths):
        return int(np.argmin(widths))
    return best_layer(run) if run.target else len(widths) - 1


def best_layer(run: Run) -> int:
    """The position of the space with the best probe score, the latest if several tie."""
    return max(range(len(run.spaces)), key=lambda depth: (run.spaces[depth].probe_score, depth))


def best_layers(run: Run) -> list[Space]:
    """The spaces whose probes no other's beats by more than luck. Only a lone one is the best."""
    best = run.spaces[best_layer(run)]
    return [space for space in run.spaces if not best.probe.beats(space.probe)]


def working_layers(run: Run, most: int = 3) -> list[Gain]:
    """The few layers that bring most of the probe's gain, the largest gain first.

    There are none if the gain is within luck, or is spread evenly over many layers.
    """
    first, best = run.spaces[0], run.spaces[best_layer(run)]
    if not (best.probe.beats_chance and best.probe.beats(first.probe)):
        return []
    gain, steps, reached = best.probe_score - first.probe_score, [], first
    for before, after in pairwise(run.spaces):
        # Winning back what an earlier layer lost is no gain.
        if after.probe.beats(reached.probe):
            steps.append((after.probe_score - reached.probe_score, before, after))
        reached = max(reached, after, key=lambda space: space.probe_score)
    steps.sort(key=lambda step: -step[0])
    enough = int(np.searchsorted(np.cumsum([step[0] for step in steps]), 2 / 3 * gain)) + 1
    steps = steps[: min(most, enough)]
    if sum(step[0] for step in steps) <= gain / 2:
        return []
    return [Gain(b, a.probe_score, b.probe_score) for _, a, b in steps]


def confused_pairs(decisions: Array, y: Array, classes: int) -> list[Tangle]:
    """Every pair of classes that have rows, those with most rows mixed up first."""
    counts = confusion(decisions, y, classes)
    mixed, sizes = counts + counts.T, counts.sum(axis=1)
    pairs = [
        Tangle(a, b, int(mixed[a, b]), int(sizes[a] + sizes[b]))
        for a in range(classes)
        for b in range(a + 1, classes)
        if sizes[a] and sizes[b]
    ]
    return sorted(pairs, key=lambda pair: -pair.mixed)


def tangled_classes(run: Run, most: int = 3) -> list[Tangle]:
    """The pairs of classes that the probe still mixes up in the leading layer, the worst first.

    There are none if it mixes up all alike, or hardly any.
    """
    space = run.spaces[leading_layer(run)]
    if len(run.classes) < 3 or not space.probe.beats_chance:
        return []
    scored = space.folds.scored
    pairs = confused_pairs(space.probe.decisions[scored], space.folds.y[scored], len(run.classes))
    return [pair for pair in pairs if pair.mixed >= max(3, 0.02 * pair.rows)][:most]


def has_memorised(run: Run) -> bool:
    """Whether the layers have learnt the training rows by heart, and so flatter those rows."""
    on = run.evaluation
    return bool(on and on.overfit > MEMORISED and on.rows[run.space_rows].sum() >= FEWEST_TEST_ROWS)


def isolated_rows(space: Space, most: int = 10) -> Array:
    """The places among the space's rows of those furthest from any other, the furthest first."""
    cloud = space.cloud
    if cloud.is_one_point:
        return np.zeros(0, int)
    gaps = np.where(cloud.has_copy, 0, cloud.distances[:, 0])
    return np.argsort(-gaps, kind="stable")[: min(most, np.count_nonzero(gaps))]
