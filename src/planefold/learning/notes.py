"""What the reader of a run should know about how it was trained and tested."""

from collections.abc import Iterator

import numpy as np

from planefold.arrays import Array
from planefold.data.copies import few_are_possible, row_kinds
from planefold.data.dataset import Dataset
from planefold.data.outliers import wild_targets
from planefold.errors import listed, plural
from planefold.learning.checkpoints import SCORED_ROWS
from planefold.learning.trainer import Trainer

# Copies of fewer than this share of the rows are not worth a word.
FEW_COPIES = 0.05


def training_notes(trainer: Trainer) -> tuple[str, ...]:
    return (
        *_wild_notes(trainer),
        *_split_notes(trainer.data, trainer.held_out, trainer.settings.test_share),
        *_fit_notes(trainer),
    )


def _wild_notes(trainer: Trainer) -> Iterator[str]:
    data = trainer.data
    if data.classes:
        return
    tested = np.flatnonzero(wild_targets(data.y) & trainer.held_out)
    for rows, outcome in (
        (trainer.ignored, "Training and its loss curve leave this out."),
        (tested, "This is held out, and swamps the test score."),
    ):
        if len(rows):
            yield (
                f"{data.label} is {listed((f'{y:g}' for y in data.y[rows]), 5)} in "
                f"{plural('row', len(rows))} {listed(data.row_numbers[rows], 5)}, far from all its "
                f"other values. {outcome} Check it for a mistake."
            )


def _split_notes(data: Dataset, held_out: Array, share: float) -> Iterator[str]:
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
        else:
            yield (
                f"Of your {tested:,} held-out rows, {seen:,} repeat a training row's features, "
                "so the test score may be too high."
            )
    if max(tested, len(data) - tested) > SCORED_ROWS:
        yield f"The loss curves are measured on samples of at most {SCORED_ROWS:,} rows."


def _fit_notes(trainer: Trainer) -> Iterator[str]:
    settings = trainer.settings
    if settings.perceptron:
        if trainer.train_loss():
            yield "The perceptron rule did not settle: no line seems to part the classes."
    elif settings.epochs and trainer.train_loss() > 0.98 * trainer.baseline_loss:
        remedy = "a weaker penalty" if settings.penalised else "a lower learning rate"
        yield (
            "The network learnt next to nothing. If the features do bear on the label, "
            f"try {remedy}, more epochs or other layers."
        )
