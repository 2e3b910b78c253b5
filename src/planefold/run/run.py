"""A model with its data and the checkpoints of its training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, final

import numpy as np

from planefold.arrays import Array, sample
from planefold.data.dataset import Dataset
from planefold.data.outliers import outlier_rows
from planefold.data.target import NoTarget, Target
from planefold.errors import PlanefoldError
from planefold.files import PathLike
from planefold.geometry.planes import best_plane
from planefold.geometry.slices import Plane
from planefold.geometry.statistics import missed_classes
from planefold.network import Label, Model, Network
from planefold.network.layer import frozen_numbers
from planefold.network.model import probability
from planefold.run import file
from planefold.run.history import History
from planefold.run.lens import Lens
from planefold.run.recording import Recording
from planefold.run.scores import Evaluation
from planefold.run.space import Space, spaces_of

# The spaces of a dense network hold a sample of at most this many rows.
SPACE_ROWS = 4000


@final
@dataclass(frozen=True, eq=False)
class Run:
    """What every view draws: a dense network, or a recording of any other model.

    `held_out` marks the rows of `data` that training never saw; it is None when that is not
    known, as for an imported model. `settings` holds the plain values of the options that
    training used. `notes` are sentences that the reader should see; a note's second line is advice
    on options, which pages leave out. Without data, `bounds`, (features, 2), says where to draw.
    `embeds` marks a dense network whose outputs answer no label, such as an autoencoder.
    A language model has one of `lenses` for each prompt.
    """

    model: Model
    data: Dataset | None = None
    held_out: Array | None = None
    history: History | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    bounds: Array | None = None
    embeds: bool = False
    lenses: tuple[Lens, ...] = ()

    def __post_init__(self) -> None:
        if self.bounds is not None:
            vars(self)["bounds"] = frozen_numbers(self.bounds, "Bounds")

    def __repr__(self) -> str:
        return f"<Run of {self.model!r} on {self.data!r}>"

    @property
    def is_dense(self) -> bool:
        return isinstance(self.model, Network)

    @property
    def network(self) -> Network:
        if not isinstance(self.model, Network):
            raise PlanefoldError(
                "This model is not a chain of dense layers, so only its spaces were kept."
            )
        return self.model

    @property
    def recording(self) -> Recording:
        """The model, for code that has made sure that it is no dense network."""
        assert isinstance(self.model, Recording)
        return self.model

    @property
    def lens(self) -> Lens:
        """The first prompt's."""
        if not self.lenses:
            raise PlanefoldError("Only a language model has a lens. Give from_model a prompt=.")
        return self.lenses[0]

    @property
    def classes(self) -> tuple[Label, ...]:
        """The classes that colour the rows. There are none in regression."""
        return self.data.classes if self.data else self.network.classes

    @property
    def target(self) -> Target:
        """What colours the rows: their labels or, where they have none, the model's answers."""
        is_blank = self.data and not self.data.target and not self.answers
        return NoTarget() if is_blank else Target.of(self.classes)

    @property
    def answers(self) -> bool:
        """Whether the model's outputs are answers to the label, as an autoencoder's are not."""
        if isinstance(self.model, Recording):
            return self.model.scores is not None
        return not self.embeds and len(self.network.classes) == len(self.classes)

    @cached_property
    def scores(self) -> Array:
        """For each row of the data, each class's score or the predicted value, (rows, outputs)."""
        scores = self.model.scores_for(self.data.X) if self.data and self.answers else None
        return np.zeros((0, self.target.outputs)) if scores is None else scores

    @cached_property
    def space_rows(self) -> Array:
        """The positions in the data of the rows that spaces hold. A sample lacks no class."""
        if self.model.rows is not None:
            return self.model.rows
        rows = sample(len(self.data or ()), SPACE_ROWS)
        if self.data and self.data.classes and len(rows) < len(self.data):
            rows = np.union1d(rows, missed_classes(self.data.y, rows))
        return rows

    @cached_property
    def spaces(self) -> tuple[Space, ...]:
        """The rows at the input, where that is numeric, and after each layer."""
        if not self.data:
            return ()
        rows = self.space_rows
        layers = self.model.layers_for(self.data.X[rows])
        return spaces_of(layers, rows, self.data, target=self.target, held_out=self.held_out)

    @cached_property
    def head(self) -> "Run | None":
        """The dense layers that end the model, as a run on the rows as those layers get them."""
        if not isinstance(self.model, Recording):
            return self
        if not self.data or not self.model.head:
            return None
        rows, X = self.model.rows, self.model.layers[-1].values.astype(float)
        data = replace(self.data.subset(rows), X=X, features=self.model.head.features, schema=())
        if self.model.pictures is not None:
            data = replace(data, examples=self.model.pictures)
        return Run(self.model.head, data, None if self.held_out is None else self.held_out[rows])

    @property
    def epochs(self) -> list[float]:
        """The epoch of each checkpoint. The last stands for the final model."""
        if self.history:
            return self.history.epochs.tolist()
        return [epoch for epoch, _ in self.model.checkpoints]

    def at(self, checkpoint: int) -> Any:
        """The model as it was at a checkpoint: a `Network` or a `Recording`, as `model` is."""
        count = len(self.epochs)
        if checkpoint not in range(-count, count):
            raise PlanefoldError(
                f"There is no checkpoint {checkpoint}: this run has {count}, from 0."
            )
        if self.history:
            return self.network.with_parameters(self.history.parameters[checkpoint])
        return self.model.checkpoints[checkpoint][1]

    def until(self, checkpoint: int) -> "Run":
        """The run as it was at a checkpoint, with that model's scores and spaces."""
        model = self.at(checkpoint)
        history = self.history and self.history.until(checkpoint % len(self.history))
        return replace(self, model=model, history=history)

    def with_threshold(self, threshold: float | str) -> "Run":
        """This run, with the second of two classes winning only above that probability."""
        settings = {**self.settings, "threshold": probability(threshold)}
        return replace(self, model=self.model.with_threshold(threshold), settings=settings)

    @cached_property
    def decisions(self) -> Array:
        """The model's answer for each row: a position in `classes`, or the predicted value."""
        return self.target.decide(self.scores)

    @cached_property
    def plane(self) -> Plane:
        """The plane through the features that best shows this network on this data."""
        return best_plane(self.network, self.data.X if self.data else None, self.bounds)

    def positions(self, numbers: Sequence[Any]) -> Array:
        """The places in the data of the rows that have these numbers in their source."""
        if not self.data:
            raise PlanefoldError("Rows can only be chosen when there is data.")
        known, wanted = self.data.row_numbers, frozen_numbers(numbers, "Row numbers").ravel()
        order = np.argsort(known, kind="stable")
        places = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(known) - 1)]
        if (lacking := wanted[known[places] != wanted]).size:
            raise PlanefoldError(
                f"Row {lacking[0]:g} is not among the rows used, which are numbered from "
                f"{known.min()} to {known.max()}, less any left out."
            )
        return places

    def table(self) -> dict[str, Array]:
        """Equal columns, for pandas or Polars, with an entry for each row of the data.

        They are `row`, its number, and where they apply `name`, `label`, `prediction`,
        `confidence` (the model's probability of its prediction), `held_out`, and `doubt` (the
        chance that the label is wrong).
        """
        from planefold.analysis.rows import row_table

        return row_table(self)

    def summary(self) -> dict[str, Any]:
        """The facts of this run as plain values: what `--json` prints."""
        data = self.data
        facts: dict[str, Any] = {}
        if data:
            facts |= {"rows_read": data.rows_read, "rows_used": len(data), "label": data.label}
        facts["task"] = self.target.task
        facts["features"] = list(
            self.network.features if self.is_dense or not data else data.features
        )
        if data and data.classes:
            facts["classes"] = dict(zip(map(str, data.classes), data.counts.tolist(), strict=True))
        if isinstance(self.model, Network):
            facts["layers"] = self.model.sizes
            facts["activations"] = [layer.activation for layer in self.model.layers]
            facts["hyperplanes"] = self.model.hyperplanes
        else:
            facts["layers"] = [space.values.shape[1] for space in self.spaces]
            if self.target:
                facts["probe_scores"] = {space.name: space.probe_score for space in self.spaces}
        if data:
            facts |= {name: self.score_on(rows) for name, rows in self.splits().items()}
            if on := self.evaluation:
                if len(self.classes) == 2:
                    facts[on.split.replace("score", "auc")] = on.auc
                facts["baselines"] = {name: b.score for name, b in on.baselines.items()}
            if self.is_dense and self.answers:
                facts["slice_agreement"] = self.plane.agreement
            facts["left_out"] = list(data.left_out)
        return facts | {"settings": dict(self.settings), "notes": list(self.notes)}

    def splits(self) -> dict[str, Array]:
        """The rows behind each score. Where training is unknown, no score is called held-out."""
        if not self.data or not self.data.label or not self.answers:
            return {}
        if self.held_out is None:
            return {"score": np.ones(len(self.data), bool)}
        masks = {"train_score": ~self.held_out, "test_score": self.held_out}
        if "epochs" in self.settings:  # Training here ignored these rows.
            masks["train_score"] &= ~outlier_rows(self.data)
        return {name: rows for name, rows in masks.items() if rows.any()}

    @cached_property
    def evaluation(self) -> Evaluation | None:
        """The answers on the split that says most: the test rows, if there are any."""
        if not self.data or not (splits := self.splits()):
            return None
        split, rows = list(splits.items())[-1]
        trained = splits.get("train_score")
        train_score = np.nan if trained is None else self.score_on(trained)
        return Evaluation(self.data, split, rows, self.scores[rows], trained, train_score)

    def score_on(self, rows: Array) -> float:
        """Accuracy on some of the data's rows, or R² for regression."""
        assert self.data
        return self.target.score(self.decisions[rows], self.data.y[rows])

    def save(self, path: PathLike) -> None:
        """Write a `.npz` file that `load` opens."""
        file.write({field.name: getattr(self, field.name) for field in fields(self)}, path)


def load(path: PathLike) -> Run:
    """Open a saved run. Nothing in the file is ever executed."""
    return Run(**file.read(path))
