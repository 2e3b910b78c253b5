"""From data to a Run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.data.sources import dataset
from planefold.errors import check_choice
from planefold.learning.checkpoints import SCORED_ROWS, Checkpoints
from planefold.learning.search import choose
from planefold.learning.settings import Settings
from planefold.learning.split import hold_out
from planefold.learning.trainer import Trainer
from planefold.progress import progress
from planefold.run.history import History
from planefold.run.run import Run

READING = ("label", "features", "drop", "task", "sheet", "rows", "noise", "turns", "classes")


def train(
    data: Any = "fruit",
    *,
    hidden: Any = "auto",
    activation: Any = None,
    output: Any = None,
    derived: Any = (),
    loss: str | None = None,
    optimizer: str | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    l1: float = 0,
    l2: float = 0,
    restarts: int | None = None,
    test_share: float = 0.2,
    seed: int = 0,
    group_lasso: float = 0,
    average: bool = False,
    **reading: Any,
) -> Run:
    """Train a network on a Dataset, or on anything that `dataset` takes.

    `hidden` is a list of widths, "none" or "auto". `activation` is one name, or one a hidden
    layer. `output` is "softmax", "sigmoid", "points" or a point for each class. `derived` adds
    "square", "product" or "sine" features. What is left as None is chosen from the training
    rows, and `train(data, **run.settings)` gives the same run again. Options such as `label` go
    to `dataset`.
    """
    settings = Settings(
        hidden, activation, output, derived, loss, optimizer, learning_rate, batch_size, epochs,
        l1, l2, restarts, test_share, seed, group_lasso, average,
    )  # fmt: skip
    for name in reading:
        check_choice("option", name, [*vars(settings), *READING])
    data = dataset(data, **reading)
    held_out = hold_out(data, settings.test_share, settings.seed)
    with progress("Training") as report:
        trainer = choose(data, held_out, settings, lambda share: report(0.8 * share))
        history = _record(trainer, lambda share: report(0.8 + 0.2 * share))
    return Run(trainer.network, data, held_out, history, trainer.settings.plain(), _notes(trainer))


def _record(trainer: Trainer, report: Callable[[float], None]) -> History:
    """Run the trainer's epochs, offering checkpoints that thin out as learning slows."""
    epochs = trainer.settings.epochs
    kept = Checkpoints(trainer.network, trainer.data, trainer.held_out, losses=trainer.losses)
    kept.add(0, trainer.parameters)
    asked = 0.0
    for stop in epochs * np.linspace(0, 1, 2 * kept.most)[1:] ** 3:
        trainer.advance(stop - asked)
        asked = stop
        kept.add(trainer.epoch, trainer.parameters)
        report(stop / max(epochs, 1))
    trainer.check()
    return kept.history()


def _notes(trainer: Trainer) -> tuple[str, ...]:
    settings, held_out, notes = trainer.settings, trainer.held_out, []
    if settings.test_share and not held_out.any():
        notes.append(
            f"There are too few rows to hold any out, so all {len(held_out)} are trained on."
        )
    if max(held_out.sum(), (~held_out).sum()) > SCORED_ROWS:
        notes.append(f"The loss curves are measured on samples of at most {SCORED_ROWS:,} rows.")
    if settings.perceptron:
        if trainer.train_loss():
            notes.append("The perceptron rule did not settle: no line seems to part the classes.")
    elif settings.epochs and trainer.train_loss() > 0.98 * trainer.baseline_loss():
        remedy = "a weaker penalty" if settings.l1 or settings.l2 else "a lower learning rate"
        notes.append(
            "The network learnt next to nothing. If the features do bear on the label, "
            f"try {remedy}, more epochs or other layers."
        )
    return tuple(notes)
