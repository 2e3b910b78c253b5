"""What the reader of a run should know about how it was trained and tested."""

from collections.abc import Iterator

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import few_are_possible, row_kinds
from planefold.data.dataset import Dataset
from planefold.data.near_copies import NEAR_COPIES
from planefold.data.notes import numbered_rows
from planefold.data.outliers import outlier_rows
from planefold.errors import listed
from planefold.learning.checkpoints import SCORED_ROWS
from planefold.learning.encoding import stale_columns
from planefold.learning.trainer import Trainer

# Copies of fewer than this share of the rows are not worth a word.
FEW_COPIES = 0.05


def training_notes(trainer: Trainer) -> tuple[str, ...]:
    data, held_out = trainer.data, trainer.held_out
    return (
        *_outlier_notes(data, held_out),
        *_structure_notes(data, held_out),
        *_copy_notes(data, held_out, trainer.settings.test_share),
        *_fit_notes(trainer),
    )


def _outlier_notes(data: Dataset, held_out: Array) -> Iterator[str]:
    is_outlier = outlier_rows(data)
    for marked, outcome in (
        (is_outlier & ~held_out, "Training and the scores leave this out."),
        (is_outlier & held_out, "This is held out, and swamps the test score."),
    ):
        if marked.any():
            values = listed(dict.fromkeys(f"{y:g}" for y in data.y[marked][:1000]), 5)
            yield (
                f"{data.label} is {values} in {numbered_rows(data.row_numbers[marked])}, far from "
                f"all its other values. {outcome} Check it for a mistake."
            )


def _structure_notes(data: Dataset, held_out: Array) -> Iterator[str]:
    if not held_out.any():
        return
    if data.groups is not None:
        name, count = data.group_by or "group", len(np.unique(data.groups))
        if data.held_out is None:
            sets = "groups of near copies" if name == NEAR_COPIES else f"values of {name}"
            yield (
                f"The {len(data):,} rows have {count:,} {sets}. "
                "The rows of each were either all held out or all trained on.\n"
                "If new rows will come from the same ones, give group=False (--group false)."
            )
        elif seen := np.isin(data.groups[held_out], data.groups[~held_out]).sum():
            yield (
                f"Of your {held_out.sum():,} held-out rows, {seen:,} have the same {name} as a "
                "training row, so the test score may be too high."
            )
    if data.times is None:
        return
    if data.held_out is None:
        yield f"The test rows are the latest, by {data.time_by}, since rows near in time are alike."
    elif np.median(data.times[held_out]) < data.times[~held_out].max():
        yield (
            f"Rows near in time, by {data.time_by}, are alike, and your held-out rows are not the "
            "latest, so the test score may be too high."
        )


def _copy_notes(data: Dataset, held_out: Array, share: float) -> Iterator[str]:
    kinds = row_kinds(data.X)
    distinct, tested = kinds.max() + 1, held_out.sum()
    if not tested:
        if share and data.held_out is None:
            rows = "rows" if distinct == len(data) else "different rows"
            yield f"There are too few {rows} to hold any out, so all {len(data):,} are trained on."
    elif distinct < (1 - FEW_COPIES) * len(data):
        seen = np.isin(kinds[held_out], kinds[~held_out]).sum()
        if not seen:
            yield (
                f"Of the {len(data):,} rows, {distinct:,} differ in their features. "
                "Copies of a row were either all held out or all trained on."
            )
        elif few_are_possible(data.X, kinds):
            yield (
                f"The columns allow only a few different rows ({distinct:,} occur), so {seen:,} of "
                f"the {tested:,} held-out rows have the features of a training row. The score says "
                "how well the network answers those cases, not new ones."
            )
        elif data.held_out is not None:
            yield (
                f"Of your {tested:,} held-out rows, {seen:,} repeat a training row's features, "
                "so the test score may be too high."
            )
    if max(tested, len(data) - tested) > SCORED_ROWS:
        yield f"The loss curves are measured on samples of at most {SCORED_ROWS:,} rows."


def _fit_notes(trainer: Trainer) -> Iterator[str]:
    settings, data = trainer.settings, trainer.data
    for column in stale_columns(data, np.flatnonzero(~trainer.held_out)):
        yield (
            f"{data.features[column]} moves only with time and did not help to predict later rows, "
            "so the network gives it no weight."
        )
    if settings.perceptron:
        if trainer.train_loss():
            yield "The perceptron rule did not settle: no line seems to part the classes."
    elif settings.epochs and trainer.train_loss() > 0.98 * trainer.baseline_loss:
        remedy = "a weaker penalty" if settings.penalised else "a lower learning rate"
        yield (
            "The network learnt next to nothing.\nIf the features do bear on the label, "
            f"try {remedy}, more epochs or other layers."
        )
