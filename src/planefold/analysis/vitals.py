"""What can be measured of a network on data, layer by layer."""

from dataclasses import dataclass
from math import sqrt
from typing import final

import numpy as np

from planefold.arrays import Array
from planefold.data.target import Target
from planefold.network import Layer

# The greatest slope of each activation that saturates at both ends.
STEEPEST = {"sigmoid": 0.25, "tanh": 1.0}
# A neuron is saturated for a row when it has this little of its greatest slope left...
FLAT = 0.02
# ...and counts as a saturated neuron when that holds for this share of rows.
MOSTLY = 0.9


@final
@dataclass(frozen=True, eq=False)
class LayerHealth:
    """One layer on the rows used. The arrays have an entry for each neuron.

    `active` is the share of rows with a sum above zero, and `saturated` the share on a flat end
    of a sigmoid or tanh. A dead neuron is off and passes no gradient for every row. A constant
    one has the same sum for every row, and a twin the weights and bias of another. `size` is the
    median size of a sum, and `spread` how much a typical neuron's sum varies between rows.
    """

    active: Array
    saturated: Array
    is_dead: Array
    is_constant: Array
    is_twin: Array
    size: float
    spread: float

    @property
    def is_saturated(self) -> Array:
        return self.saturated >= MOSTLY

    @property
    def is_stuck(self) -> Array:
        """Saturated at the same end for every row."""
        return self.is_saturated & np.isin(self.active, (0, 1))

    @property
    def dead_count(self) -> int:
        return int(self.is_dead.sum())


def measure(layer: Layer, sums: Array) -> LayerHealth:
    """The health of a layer whose sums are `sums`, (rows, neurons)."""
    active, slopes = (sums > 0).mean(axis=0), abs(layer.slope(sums))
    steepest = STEEPEST.get(layer.activation, 0.0)
    saturated = (slopes < FLAT * steepest).mean(axis=0)
    is_dead = (active == 0) & (slopes.max(axis=0) < 1e-3) & (layer.activation != "softmax")
    size, spread = float(np.median(abs(sums))), float(sums.std(axis=0).mean())
    is_constant = (np.ptp(sums, axis=0) <= 1e-14 * abs(sums[0])) & (len(sums) > 1)
    is_dead, is_twin = is_dead & (not steepest), alike(layer, by_bias=True) > 1
    return LayerHealth(
        active,
        saturated,
        is_dead=is_dead,
        is_constant=is_constant,
        is_twin=is_twin,
        size=size,
        spread=spread,
    )


def alike(layer: Layer, *, by_bias: bool) -> Array:
    """For each neuron, how many have its weights, counting itself."""
    columns = np.vstack([layer.weights, layer.bias * by_bias])
    marks = np.random.default_rng(0).uniform(1, 2, len(columns)) @ columns
    order, groups = marks.argsort(), np.empty(layer.width, int)
    is_new = abs(np.diff(marks[order])) > 1e-5 * abs(marks[order][1:])
    groups[order] = np.r_[0, is_new.cumsum()]
    # One mark can be close by luck, so the weights themselves must agree with the group's first.
    first = np.unique(groups, return_index=True)[1][groups]
    agrees = abs(columns - columns[:, first]).max(axis=0) <= 1e-3 * abs(columns).max(axis=0)
    # A penalty takes unused neurons to zero, which is no fault unless it takes them all.
    counts = agrees & (layer.weights.any(axis=0) | (not layer.weights.any()))
    return np.where(counts, np.bincount(groups, counts)[groups], 1).astype(int)


@dataclass(frozen=True, eq=False)
class Vitals:
    """A model on the `rows` rows used. Scores are accuracy, or R² for regression.

    `separation` holds each space's probe score. `score` is the model's own (NaN if it gives no
    answers), `guess` that of always giving one answer, and `neighbours` that of asking a row's
    nearest rows in the first space. `layers` is empty unless the model is a dense network. All
    scores count the same `scored` rows: the test rows, if any are known. With no target there are
    no scores.
    """

    rows: int
    layers: tuple[LayerHealth, ...]
    target: Target
    separation: tuple[float, ...] = ()
    score: float = np.nan
    guess: float = np.nan
    neighbours: float = np.nan
    scored: int = 0
    train_score: float = np.nan

    @property
    def fit(self) -> float:
        """The better of its scores. A model that fits its training rows has no fault of layers."""
        return float(np.fmax(self.score, self.train_score))

    @property
    def rival(self) -> float:
        """The best score that is known to be within reach."""
        return max(*self.separation[:-1], self.separation[0], self.neighbours)

    @property
    def margin(self) -> float:
        """The least gap between scores that both matters and is more than luck."""
        rival, rows = self.rival, max(1, self.scored)
        if not self.target.classes:
            return max(0.1, 2.5 * (1 - rival) / sqrt(rows))
        luck = 2.5 * sqrt(rival * (1 - rival) / rows) + 2 / rows
        return max(luck, min(0.06, (rival - self.guess) / 2))

    @property
    def probe_name(self) -> str:
        return "a straight cut" if self.target.classes else "a linear fit"

    def written(self, score: float) -> str:
        return self.target.label_score(score)
