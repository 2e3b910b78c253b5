"""What a model did to some rows, kept without the model."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, final

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.network import Network, RecordedLayer
from planefold.network.model import cut_at
from planefold.run.shares import InputKind, RowShares


class Live(Protocol):
    """The recorded model itself. Its scores are as a Recording's, before any `cut`."""

    @property
    def kind(self) -> InputKind:
        """What its rows are. Those of a loader, or of several arrays, are "other"."""

    def scores(self, inputs: Any) -> Array:
        """For inputs like the recorded ones: a list of texts, pairs or images, or an array."""

    def pixels(self, position: int) -> Array:
        """A row of the data as the model gets it, (height, width, channels), if it is an image."""

    def pixel_scores(self, pixels: Array) -> Array:
        """For a stack of images such as `pixels` gives."""


@final
@dataclass(frozen=True, eq=False)
class Recording:
    """`layers` hold the rows of the data at the ascending positions `rows`, in the order they ran.

    `scores`, (all rows of the data, classes), is None if the model does not answer the label; for
    regression it has one column. As in a Network, `cut` has been added to the first of two scores.
    Unless `graded`, the scores only mark the model's answers, and say nothing of its confidence.
    `margins` are graded, but are no logits: they give no probabilities.
    `head` is the dense network that makes those scores from the last of `layers`, if there is one.
    `checkpoints` pairs epochs with recordings of the same rows, from the first to the final one.
    `pictures`, uint8 (len(rows), height, width, 3), show the rows if they are images.
    `live` is the model, if it answers and is still at hand. It is not saved, so `shares` keeps
    what it has explained so far, by the rows' positions.
    """

    layers: tuple[RecordedLayer, ...]
    rows: Array
    scores: Array | None = None
    head: Network | None = None
    checkpoints: tuple[tuple[float, "Recording"], ...] = ()
    pictures: Array | None = None
    cut: float = 0.0
    graded: bool = True
    margins: bool = False
    live: Live | None = None
    shares: dict[int, RowShares] = field(default_factory=dict)

    noun: ClassVar = "model"

    def __repr__(self) -> str:
        return f"<Recording of {len(self.layers)} layers on {len(self.rows)} rows>"

    @property
    def architecture(self) -> tuple[object, ...]:
        """What a checkpoint shares with the final recording: the layers' names and shapes."""
        return self.scores is None, *((layer.name, layer.values.shape) for layer in self.layers)

    @property
    def gives_probabilities(self) -> bool:
        classifies = self.scores is not None and self.scores.shape[1] > 1
        return classifies and self.graded and not self.margins

    def scores_for(self, X: Array) -> Array | None:
        return self.scores

    def layers_for(self, X: Array) -> tuple[RecordedLayer, ...]:
        return self.layers

    def scores_of(self, inputs: Any, *, pixels: bool = False) -> Array:
        """Scores for other inputs, or for prepared `pixels`, that compare with `scores`."""
        if self.live is None:
            raise PlanefoldError(
                "This needs the model itself, which a saved run does not hold. Give the model and "
                "its data again, to planefold.from_model or with --model."
            )
        scores = self.live.pixel_scores(inputs) if pixels else self.live.scores(inputs)
        scores[:, 0] += self.cut
        return scores

    def subset(self, kept: Array) -> "Recording":
        """The recording of those of the data's rows that are marked `kept`."""
        shown = kept[self.rows]
        return replace(
            self,
            layers=tuple(replace(layer, values=layer.values[shown]) for layer in self.layers),
            rows=(kept.cumsum() - 1)[self.rows[shown]],
            scores=None if self.scores is None else self.scores[kept],
            pictures=None if self.pictures is None else self.pictures[shown],
            live=None,
            shares={},
        )

    def with_threshold(self, threshold: float | str) -> "Recording":
        cut = cut_at(threshold, self, 0 if self.scores is None else self.scores.shape[1])
        assert self.scores is not None
        return replace(
            self,
            cut=cut,
            scores=self.scores + np.array([cut - self.cut, 0]),
            head=self.head and replace(self.head, cut=cut),
            checkpoints=tuple((e, then.with_threshold(threshold)) for e, then in self.checkpoints),
        )
