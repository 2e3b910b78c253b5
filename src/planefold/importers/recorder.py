"""Checkpoints from the user's own training loop."""

import sys
from dataclasses import replace
from math import inf, isfinite
from os import PathLike
from typing import Any

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.dense.chain import NotFinite
from planefold.importers.dense.from_keras import keras_package
from planefold.importers.dense.joining import join
from planefold.importers.dense.preprocess import with_preprocess
from planefold.importers.dense.read import read_model
from planefold.importers.models import from_model
from planefold.learning.checkpoints import Checkpoints
from planefold.network import Network
from planefold.run.run import Run

# A call is skipped until their count has grown by this share, so a million read about 600 times.
GROWTH = 0.02

CHANGED_NOTE = (
    "The model's layers or activations changed while it trained, as a PReLU's slope does, "
    "so there are no checkpoints."
)


class Recorder:
    """Call `record()` after each epoch or step, then draw `run`. `options` are `from_model`'s."""

    def __init__(self, model: Any, data: Any, **options: Any) -> None:
        if data is None or isinstance(model, str | PathLike):
            raise PlanefoldError(
                "A Recorder needs the live model, and data to measure its loss on."
            )
        self._model, self._data, self._options = model, data, options
        self._start: Run | None = None
        self._calls, self._due, self._epoch = 0, 0.0, 0.0
        self._diverged = inf  # The epoch at which the weights stopped being finite.
        self._changed = False
        # scikit-learn, and Keras without an Input, make their weights in the first step.
        unfitted = hasattr(model, "partial_fit") and not hasattr(model, "n_features_in_")
        if not unfitted and getattr(model, "built", True):
            self._read()

    def record(self, epoch: float | None = None) -> None:
        """Note the weights. Each call is one more epoch, unless `epoch` says which it is."""
        epoch = self._epoch + 1 if epoch is None else float(epoch)
        if not isfinite(epoch) or epoch < 0:
            raise PlanefoldError(f"An epoch must be a number from 0 up, not {epoch}.")
        went_back = epoch < self._epoch
        self._epoch, self._calls = epoch, self._calls + 1
        if self._calls >= self._due or went_back:
            self._due = self._calls * (1 + GROWTH)
            self._read()

    def callback(self) -> Any:
        """For Keras: `model.fit(..., callbacks=[recorder.callback()])`."""
        if not (package := keras_package(self._model)):
            raise PlanefoldError("A callback is for Keras. In your own loop, call record().")
        callbacks = sys.modules[package].callbacks
        return callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: self.record())

    @property
    def run(self) -> Run:
        """The model as it is now, with its history. Training may go on afterwards."""
        self._read()
        if self._start is None:
            raise PlanefoldError("The model's weights hold NaN or infinity from the start.")
        history, start = self._kept.history(), self._start
        if not isfinite(self._diverged):
            options = dict(self._options)
            model = read_model(self._model, options.pop("activation", None))
            run = join(model, self._data, None if self._changed else history, **options)
            return replace(run, notes=(*run.notes, CHANGED_NOTE)) if self._changed else run
        note = (
            f"Training diverged: by epoch {self._diverged:g} the weights held NaN or infinity. "
            f"This is the model at epoch {history.epochs[-1]:g}. Lower the learning rate."
        )
        network = start.network.with_parameters(history.parameters[-1])
        return replace(start, model=network, history=history, notes=(note,))

    def _read(self) -> None:
        try:
            parameters = self._parameters()
        except NotFinite:  # The user's loop goes on, as it would without a recorder.
            self._diverged = min(self._diverged, self._epoch)
        else:
            self._diverged, self._changed = inf, parameters is None
            if parameters is not None:
                self._kept.add(self._epoch, parameters)

    def _parameters(self) -> Array | None:
        """The weights, or None if they no longer fit the first checkpoint's network."""
        if self._start is None:
            start = from_model(self._model, self._data, **self._options)
            if not start.data or not start.data.label:
                raise PlanefoldError("A Recorder needs labelled data, to measure the loss.")
            self._start, self._kept = start, Checkpoints(start.network, start.data)
            return start.network.parameters
        model = read_model(self._model, self._options.get("activation"), verify=False)
        layers = with_preprocess(model, self._options.get("preprocess")).layers
        network = Network(layers, classes=(), input_map=model.input_map)
        return (
            network.parameters if network.architecture == self._start.network.architecture else None
        )
