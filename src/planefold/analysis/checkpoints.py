"""A run as it was during training, whether its weights were kept or only its spaces."""

from dataclasses import replace

from planefold.run.recording import Recording
from planefold.run.run import Run


def epochs_of(run: Run) -> list[float]:
    """The epoch of each checkpoint. The last stands for the final model."""
    if isinstance(run.model, Recording):
        return [epoch for epoch, _ in run.model.checkpoints]
    return run.history.epochs.tolist() if run.history else []


def run_at(run: Run, checkpoint: int) -> Run:
    """The run at a checkpoint, with its history until then."""
    if isinstance(run.model, Recording):
        return replace(run, model=run.model.checkpoints[checkpoint][1])
    assert run.history
    return replace(run, model=run.at(checkpoint), history=run.history.until(checkpoint))
