"""What can be measured of a network on data, layer by layer."""

from dataclasses import dataclass
from typing import final

import numpy as np

from planefold.analysis.probes import FEWEST_ROWS
from planefold.arrays import Array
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
    of a sigmoid or tanh. A dead neuron is off and passes no gradient for every row. `size` is
    the median size of a sum, and `spread` how much a typical neuron's sum varies between rows.
    """

    active: Array
    saturated: Array
    is_dead: Array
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

    @property
    def saturated_count(self) -> int:
        return int(self.is_saturated.sum())


def measure(layer: Layer, sums: Array) -> LayerHealth:
    """The health of a layer whose sums are `sums`, (rows, neurons)."""
    active, slopes = (sums > 0).mean(axis=0), abs(layer.slope(sums))
    steepest = STEEPEST.get(layer.activation, 0.0)
    saturated = (slopes < FLAT * steepest).mean(axis=0)
    is_dead = (active == 0) & (slopes.max(axis=0) < 1e-3) & (layer.activation != "softmax")
    size, spread = float(np.median(abs(sums))), float(sums.std(axis=0).mean())
    return LayerHealth(active, saturated, is_dead & (not steepest), size, spread)


@dataclass(frozen=True, eq=False)
class Vitals:
    """A network on the `rows` rows used. Scores are accuracy, or R² for regression.

    `separation` scores a straight cut through the input, and then through each layer's outputs;
    it is cross-validated unless the rows are very few. `score` is the network's own, `guess`
    that of always giving one answer, and `neighbours` that of asking a row's nearest rows.
    """

    rows: int
    layers: tuple[LayerHealth, ...]
    separation: tuple[float, ...]
    score: float
    guess: float
    neighbours: float

    @property
    def is_cross_validated(self) -> bool:
        return self.rows >= FEWEST_ROWS
