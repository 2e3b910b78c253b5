"""Checkpoints from the user's own training loop."""

import sys
from dataclasses import replace
from math import inf, isfinite
from os import PathLike
from typing import Any

import numpy as np

from planefold.data.options import Columns, Reading
from planefold.errors import PlanefoldError
from planefold.importers.choice import dense_or_session, gathered
from planefold.importers.dense.chain import NotFinite
from planefold.importers.dense.load import from_dense
from planefold.importers.dense.preprocess import with_preprocess
from planefold.importers.dense.read import read_model
from planefold.importers.frameworks import KERAS, framework_of
from planefold.importers.options import ModelOptions
from planefold.importers.recording.capture import INPUT, Capture
from planefold.importers.recording.session import RecordingSession
from planefold.importers.source import Source
from planefold.learning.checkpoints import Checkpoints
from planefold.network import Network
from planefold.options import parsed
from planefold.run.history import History
from planefold.run.run import Run

SNAPSHOT_ROWS, MOST_SNAPSHOTS = 1000, 12
CHANGED_NOTE = (
    "The model's layers or activations changed while it trained, as a PReLU's slope does, "
    "so there are no checkpoints."
)
NO_LOSS_NOTE = (
    "The outputs do not answer the label, so there is no loss, and there are no checkpoints.\n"
    "To follow its layers through training, give the Recorder layers='*'."
)


class Recorder:
    """Call `record()` after each epoch or step, then draw `run`. `options` are `from_model`'s.

    Of a dense network it keeps the weights. Any other model is run on a fixed sample of `data`.
    """

    @parsed
    def __init__(
        self,
        model: object,
        data: object,
        *,
        options: ModelOptions,
        columns: Columns,
        reading: Reading,
    ) -> None:
        if data is None or isinstance(model, str | PathLike):
            raise PlanefoldError(
                "A Recorder needs the live model, and data to measure its loss on."
            )
        self._model, self._source, self._options = model, Source(data, columns, reading), options
        self._kept: _Weights | _Snapshots | None = None
        self._calls, self._due, self._epoch = 0, 0.0, 0.0
        self._diverged = inf  # The epoch at which the model stopped being finite.
        # scikit-learn, and Keras without an Input, make their weights in the first step.
        unfitted = hasattr(model, "partial_fit") and not hasattr(model, "n_features_in_")
        if not unfitted and getattr(model, "built", True):
            self._read()

    def record(self, epoch: float | None = None) -> None:
        """Note the model as it is. Each call is one more epoch, unless `epoch` says which it is."""
        epoch = self._epoch + 1 if epoch is None else float(epoch)
        if not isfinite(epoch) or epoch < 0:
            raise PlanefoldError(f"An epoch must be a number from 0 up, not {epoch}.")
        went_back = epoch < self._epoch
        self._epoch, self._calls = epoch, self._calls + 1
        if self._calls >= self._due or went_back:
            self._read()
            self._due = self._calls * (1 + (self._kept or _Weights).growth)

    def callback(self) -> Any:
        """For Keras: `model.fit(..., callbacks=[recorder.callback()])`."""
        if (package := framework_of(self._model)) not in KERAS:
            raise PlanefoldError("A callback is for Keras. In your own loop, call record().")
        callbacks = sys.modules[package].callbacks
        return callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: self.record())

    @property
    def run(self) -> Run:
        """The model as it is now, with its history. Training may go on afterwards."""
        self._read()
        if self._kept is None or self._kept.last_epoch is None:
            raise PlanefoldError("The model holds NaN or infinity from the start.")
        if not isfinite(self._diverged):
            return self._kept.run()
        note = (
            f"Training diverged: by epoch {self._diverged:g} the model held NaN or infinity. "
            f"This is the model at epoch {self._kept.last_epoch:g}. Lower the learning rate."
        )
        return replace(self._kept.last_good_run(), notes=(note,))

    def _read(self) -> None:
        try:
            self._kept = self._kept or self._start()
            self._kept.add(self._epoch)
        except NotFinite:  # The user's loop goes on, as it would without a recorder.
            self._diverged = min(self._diverged, self._epoch)
        else:
            self._diverged = inf

    def _start(self) -> "_Weights | _Snapshots":
        self._source = gathered(self._model, self._source, self._options)
        found = dense_or_session(self._model, self._source, self._options)
        if not isinstance(found, Run):
            return _Snapshots(found)
        if not found.is_dense:
            raise PlanefoldError(f"A {type(self._model).__name__} has no layers to follow.")
        return _Weights(self._model, self._source, found, self._options)


class _Weights:
    """The checkpoints of a dense network. `start` is its run when recording began."""

    # A call is skipped until their count has grown by this share: a million read about 600 times.
    growth = 0.02

    def __init__(self, model: object, source: Source, start: Run, options: ModelOptions) -> None:
        if not start.data or not start.data.label:
            raise PlanefoldError("A Recorder needs labelled data, to measure the loss.")
        if source.columns.categorical is not None:
            raise PlanefoldError(
                "Leave out categorical=: a Recorder keeps the weights as they are."
            )
        self._model, self._source, self._start, self._options = model, source, start, options
        # What the outputs mean may show only once they are trained, so the losses wait for that.
        self._checkpoints = Checkpoints(start.network, start.data, losses=lambda _: (0.0, None))
        self._changed = False
        self.last_epoch: float | None = None

    def add(self, epoch: float) -> None:
        model = read_model(self._model, self._options, verify=False)
        layers = with_preprocess(model, self._options.preprocess).layers
        network = Network(layers, classes=())
        self._changed = network.architecture != self._start.network.architecture
        if not self._changed:
            self._checkpoints.add(epoch, network.parameters)
            self.last_epoch = epoch

    def run(self) -> Run:
        run = from_dense(self._model, self._source, self._options)
        if self._changed:
            return replace(run, notes=(*run.notes, CHANGED_NOTE))
        if not run.answers:
            return replace(run, notes=(*run.notes, NO_LOSS_NOTE))
        # Read again, as its notes can tell from the history why it learnt nothing.
        return from_dense(self._model, self._source, self._options, self._history(run))

    def last_good_run(self) -> Run:
        history = self._history(self._start)
        network = self._start.network.with_parameters(history.parameters[-1])
        return replace(self._start, model=network, history=history)

    def _history(self, run: Run) -> History:
        assert run.data
        kept = self._checkpoints.history()
        measured = Checkpoints(run.network, run.data, run.held_out)
        for epoch, parameters in zip(kept.epochs, kept.parameters, strict=True):
            measured.add(epoch, parameters)
        return measured.history()


class _Snapshots:
    """What any other model makes of the same rows. The first, last and most early ones stay."""

    growth = 0.1  # More, as each costs a forward pass.

    def __init__(self, session: RecordingSession) -> None:
        session.feed = session.feed.sampled(SNAPSHOT_ROWS)
        if SNAPSHOT_ROWS == len(data := session.feed.data) < data.rows_read:
            session.notes[:0] = [
                f"Training was followed on a random sample of {SNAPSHOT_ROWS:,} of the "
                f"{data.rows_read:,} rows, and the scores are theirs."
            ]
        self._session, self._kept = session, dict[float, Capture]()
        self.last_epoch: float | None = None

    def add(self, epoch: float) -> None:
        """Run the model now. Any snapshots from this epoch on are forgotten."""
        found = self._session.capture()
        if first := next(iter(self._kept.values()), None):  # One copy of the inputs serves all.
            inputs = [layer for layer in first.layers[:1] if layer.name == INPUT.name]
            layers = [*inputs, *found.layers[len(inputs) :]]
            found = replace(found, layers=layers, pictures=first.pictures)
        self._kept = {e: then for e, then in self._kept.items() if e < epoch} | {epoch: found}
        self.last_epoch = epoch
        if len(epochs := list(self._kept)) > MOST_SNAPSHOTS:
            times = np.sqrt(epochs)
            del self._kept[epochs[1 + np.argmin(times[2:] - times[:-2])]]

    def run(self) -> Run:
        """The last snapshot, with all of them as its checkpoints."""
        history = [(epoch, replace(then, pictures=None)) for epoch, then in self._kept.items()]
        return self._session.run(self._kept[max(self._kept)], history)

    last_good_run = run
