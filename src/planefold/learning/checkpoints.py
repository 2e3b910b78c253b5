"""A bounded record of training, which keeps most where the network changes most."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from planefold.arrays import Array, Numeric, sample
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.geometry.statistics import standardiser
from planefold.learning.losses import loss
from planefold.network import Network
from planefold.run.history import History

MOST = 100
# All checkpoints together hold about this many weights at most.
STORED_WEIGHTS = 10_000_000
# On a larger table, the losses are those of a fixed sample of each part.
SCORED_ROWS = 10_000

Losses = tuple[float, float | None]


def scored_rows(held_out: Array) -> list[Array]:
    """The positions of the training rows and any test rows behind the recorded losses."""
    parts = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    return [rows[sample(len(rows), SCORED_ROWS)] for rows in parts if len(rows)]


def as_losses(measured: Iterable[float]) -> Losses:
    """The (training, test) pair, from a loss for each part that `scored_rows` gives."""
    with np.errstate(all="ignore"):
        train, *test = measured
    if not np.isfinite([train, *test]).all():
        raise PlanefoldError(
            "The loss is too large to compute. Mend or remove the rows that lie far from the rest."
        )
    return train, test[0] if test else None


@dataclass
class _Checkpoint:
    epoch: float
    parameters: Array
    outputs: Array  # What the layers make of a few rows.
    losses: Losses | None = None


class Checkpoints:
    """Takes any number of checkpoints, and keeps the first, the last and an evenly moving few.

    `network` gives the shape. A faster way to the
    (training, test) losses of given parameters may be passed as `losses`.
    """

    def __init__(
        self,
        network: Network,
        data: Dataset,
        held_out: Array | None = None,
        most: int = MOST,
        losses: Callable[[Array], Losses] | None = None,
    ) -> None:
        self.most = max(2, min(most, STORED_WEIGHTS // len(network.parameters)))
        parts = scored_rows(np.zeros(len(data), bool) if held_out is None else held_out)
        self._network, self._probe = network, data.X[parts[0][sample(len(parts[0]), 32)]]
        self._units: Numeric = (0, 1) if data.classes else standardiser(data.y[parts[0]])

        def measure(parameters: Array) -> Losses:
            then = network.with_parameters(parameters)
            return as_losses(loss(then, data.X[rows], data.y[rows]) for rows in parts)

        self._losses = losses or measure
        self._kept: list[_Checkpoint] = []
        self._gaps: list[float] = []  # What dropping each of `_kept[1:-1]` would leave.

    def __len__(self) -> int:
        return len(self._kept)

    def add(self, epoch: float, parameters: Array, outputs: list[Array] | None = None) -> None:
        """Record parameters. Any from this epoch on are forgotten first.

        Passing `Trainer.outputs()` with every checkpoint saves running the network.
        """
        kept = self._kept
        while kept and kept[-1].epoch >= epoch:
            kept.pop()
        del self._gaps[max(0, len(kept) - 2) :]
        # Squashed, so that a far row or an unbounded neuron does not drown the rest.
        parts = (part[:, :16] for part in outputs or self._outputs(parameters))
        flat = np.concatenate([np.tanh(part).ravel() / part.size**0.5 for part in parts])
        kept.append(_Checkpoint(epoch, np.array(parameters), flat))
        if len(kept) > 2:
            self._gaps.append(self._gap(len(kept) - 2))
        if len(kept) > self.most:
            least = self._gaps.index(min(self._gaps))
            del kept[least + 1], self._gaps[least]
            for neighbour in range(max(0, least - 1), min(least + 1, len(self._gaps))):
                self._gaps[neighbour] = self._gap(neighbour + 1)

    def history(self, fold: Callable[[Array], Array] = np.asarray) -> History:
        """What is kept now. Each checkpoint's losses are computed once.

        `fold` brings parameters that were added in other units into the user's.
        """
        losses = []
        for point in self._kept:
            point.losses = point.losses or self._losses(point.parameters)
            losses.append(point.losses)
        train, test = zip(*losses, strict=True)
        folded = (fold(point.parameters) for point in self._kept)
        return History(
            np.array([point.epoch for point in self._kept], float),
            np.fromiter(folded, (float, len(self._kept[0].parameters)), len(self._kept)),
            np.array(train),
            None if test[0] is None else np.array(test),
        )

    @np.errstate(over="ignore")
    def _outputs(self, parameters: Array) -> list[Array]:
        *hidden, last = (outputs for _, outputs in self._network.trace(self._probe, parameters))
        centre, scale = self._units
        return [*hidden[-1:], (last - centre) / scale]

    def _gap(self, position: int) -> float:
        before, after = self._kept[position - 1], self._kept[position + 1]
        change = after.outputs - before.outputs
        # Time counts a little, so that a loss curve keeps some points on its plateaus.
        elapsed = (after.epoch - before.epoch) / (after.epoch + 1)
        return float(change @ change) ** 0.5 + 0.03 * elapsed
