"""From data to a Run."""

from collections.abc import Callable

import numpy as np

from planefold.data.options import Columns, Reading, Shape
from planefold.data.sources import Source, dataset
from planefold.learning.checkpoints import Checkpoints
from planefold.learning.notes import training_notes
from planefold.learning.search import choose
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import Trainer
from planefold.options import parsed
from planefold.progress import progress
from planefold.run.history import History
from planefold.run.run import Run


@parsed
def train(
    data: Source = "fruit", *, settings: Settings, columns: Columns, reading: Reading, shape: Shape
) -> Run:
    """Train a network on a Dataset, or on anything that `dataset` takes.

    The options are those of `Settings`, such as `hidden`, `activation`, `epochs` and `seed`, and
    those of `dataset`, such as `label`. What is left out is chosen from the training rows, and
    `train(data, **run.settings)` gives the same run again.
    """
    data = dataset(data, columns=columns, reading=reading, shape=shape)
    held_out = hold_out(data, settings.test_share, settings.seed)
    with progress("Training") as report:
        trainer = choose(data, held_out, settings, report=lambda share: report(0.8 * share))
        history = _record(trainer, lambda share: report(0.8 + 0.2 * share))
    return Run(
        trainer.network,
        data,
        held_out,
        history=history,
        settings=trainer.settings.plain(),
        notes=training_notes(trainer),
    )


def _record(trainer: Trainer, report: Callable[[float], None]) -> History:
    """Run the trainer's epochs, offering checkpoints that thin out as learning slows."""
    epochs = trainer.settings.epochs
    kept = Checkpoints(trainer.network, trainer.data, trainer.held_out, losses=trainer.losses_of)
    kept.add(0, trainer.weights, trainer.outputs())
    asked = 0.0
    for stop in (epochs * np.linspace(0, 1, 2 * kept.most)[1:] ** 3).tolist():
        trainer.advance(stop - asked)
        asked = stop
        kept.add(trainer.epoch, trainer.weights, trainer.outputs())
        report(stop / max(epochs, 1))
    trainer.check()
    return kept.history(fold=trainer.scaling.fold)
