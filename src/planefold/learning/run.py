"""A network with its data and the checkpoints of its training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.files import PathLike
from planefold.geometry.planes import Plane, best_plane
from planefold.geometry.statistics import score
from planefold.network import Network
from planefold.network.layer import frozen_numbers


@final
@dataclass(frozen=True, eq=False)
class History:
    """Checkpoints, from the start of training to the final network.

    `parameters` is (checkpoints, weights), each row laid out like `Network.parameters`, in the
    user's units. The rest are (checkpoints,); `test_loss` is None without test rows.
    """

    epochs: Array
    parameters: Array
    train_loss: Array
    test_loss: Array | None = None

    def __len__(self) -> int:
        return len(self.epochs)


@final
@dataclass(frozen=True, eq=False)
class Run:
    """What every view draws.

    `held_out` marks the rows of `data` that training never saw; it is None when that is not
    known, as for an imported model. `settings` holds the plain values of the options that
    training used. `notes` are sentences that the reader should see. Without data, `bounds`,
    (features, 2), says where to draw.
    """

    network: Network
    data: Dataset | None = None
    held_out: Array | None = None
    history: History | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    bounds: Array | None = None

    def __post_init__(self) -> None:
        if self.bounds is not None:
            vars(self)["bounds"] = frozen_numbers(self.bounds, "Bounds")

    def __repr__(self) -> str:
        return f"<Run of {self.network!r} on {self.data!r}>"

    def at(self, checkpoint: int) -> Network:
        """The network as it was at a checkpoint."""
        count = len(self.history or ())
        if self.history is None or checkpoint not in range(-count, count):
            raise PlanefoldError(
                f"There is no checkpoint {checkpoint}: this run has {count}, from 0."
            )
        return self.network.with_parameters(self.history.parameters[checkpoint])

    @cached_property
    def decisions(self) -> Array:
        """`network.decide` for each row of the data."""
        return self.network.decide(self.data.X) if self.data else np.zeros(0, int)

    @cached_property
    def plane(self) -> Plane:
        """The plane through the features that best shows this network on this data."""
        return best_plane(self.network, self.data.X if self.data else None, self.bounds)

    def summary(self) -> dict[str, Any]:
        """The facts of this run as plain values: what `--json` prints."""
        network, data = self.network, self.data
        facts: dict[str, Any] = {}
        if data:
            facts |= {"rows_read": data.rows_read, "rows_used": len(data), "label": data.label}
        facts["task"] = "classification" if network.classes else "regression"
        facts["features"] = list(network.features)
        if data and data.classes:
            facts["classes"] = dict(zip(map(str, data.classes), data.counts.tolist(), strict=True))
        facts["layers"] = network.sizes
        facts["activations"] = [layer.activation for layer in network.layers]
        facts["hyperplanes"] = network.hyperplanes
        if data:
            for name, rows in self.splits().items():
                facts[name] = self.score_on(rows)
            facts["slice_agreement"] = self.plane.agreement
            facts["left_out"] = list(data.left_out)
        return facts | {"settings": dict(self.settings), "notes": list(self.notes)}

    def splits(self) -> dict[str, Array]:
        """The rows behind each score. Where training is unknown, no score is called held-out."""
        if not self.data or not self.data.label:
            return {}
        if self.held_out is None:
            return {"score": np.ones(len(self.data), bool)}
        masks = {"train_score": ~self.held_out, "test_score": self.held_out}
        return {name: rows for name, rows in masks.items() if rows.any()}

    def fairest_split(self) -> tuple[str, Array] | None:
        """The name and rows of the split that says most: the test rows, if there are any."""
        return next(reversed(self.splits().items()), None)

    def score_on(self, rows: Array) -> float:
        """Accuracy on some of the data's rows, or R² for regression."""
        assert self.data
        return score(self.decisions[rows], self.data.y[rows], bool(self.network.classes))

    def save(self, path: PathLike) -> None:
        """Write a `.npz` file that `load` opens."""
        from planefold.learning.runfile import save

        save(self, path)
