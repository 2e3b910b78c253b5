"""A chain of dense layers, joined to data or to bounds, as a Run."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.answers import read_outputs
from planefold.importers.assembly import as_run
from planefold.importers.dense.bounds import with_bounds
from planefold.importers.dense.columns import matched_rows
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.preprocess import with_preprocess
from planefold.importers.dense.read import read_model
from planefold.importers.errors import check_size
from planefold.importers.options import ModelOptions
from planefold.importers.outputs import Asked, Form, Outputs
from planefold.importers.source import Source
from planefold.options import items
from planefold.run.history import History
from planefold.run.run import Run


def from_dense(
    given: object, source: Source, options: ModelOptions, history: History | None = None
) -> Run:
    """The run of a dense model. `history` is its training, if that was recorded.

    Any other kind of model raises `NotDense`, before the data is touched.
    """
    model, data = with_preprocess(read_model(given, options), options.preprocess), None
    source = replace(source, given=_flat(source.given))
    source, asked = Asked.of(source, options, _outputs(model, None))
    if not asked.task and model.layers[-1].activation == "softmax":
        check_size(model.layers[-1].width, limits.CLASSES, "classes")
    if source.given is not None:
        model, data = matched_rows(model, source)
    elif source.columns.features is not None:
        model = replace(model, features=tuple(items(source.columns.features)))
    answers = read_outputs(_outputs(model, data), data, asked)
    cut = model.cut if asked.threshold is None else answers.cut
    network = replace(model, classes=answers.classes, targets=answers.targets, cut=cut).network()
    if asked.threshold is not None and answers.targets is None:
        network = network.with_threshold(asked.threshold)  # It refuses if there is no probability.
    run = as_run(network, answers, source=model.source, notes=model.notes, history=history)
    return with_bounds(run, options.bounds)


@np.errstate(all="ignore")
def _outputs(model: Imported, data: Dataset | None) -> Outputs:
    """What a model says of its outputs, with their values for the data's rows."""
    *hidden, last = model.layers
    task = model.task
    if not task and model.classes is not None:
        task = "classification" if model.classes else "regression"
    is_share = last.activation in ("softmax", "sigmoid", "step")
    form: Form = "probabilities" if is_share else "logits" if model.classes else "linear"
    outputs = Outputs(
        last.width,
        form=form,
        task=task,
        classes=model.classes or (),
        targets=model.targets,
        fitted=model.fitted and task is not None,
        logarithm=model.logarithm,
    )
    if not data:
        narrows = last.width == model.inputs and any(layer.width < last.width for layer in hidden)
        classifies = last.activation == "softmax" or (outputs.fitted and task == "classification")
        return replace(outputs, task="autoencoder") if narrows and not classifies else outputs
    network = replace(model, classes=()).network()
    _check_finite(values := network(data.X), data)
    return replace(outputs, values=values, rerun=network, prepare=model.prepare)


def _check_finite(values: Array, data: Dataset) -> None:
    """An output that overflowed would give a class at random, and a NaN for R²."""
    if not (sound := np.isfinite(values).all(axis=1)).all():
        raise PlanefoldError(
            f"The model's output for row {data.row_numbers[sound.argmin()]} is too large to "
            "compute. Check the columns' units, or remove that row."
        )


def _flat(source: Any) -> Any:
    """Rows, or (X, y), with images as rows of pixels."""
    if isinstance(source, tuple):
        return tuple(map(_flat, source))
    return source.reshape(len(source), -1) if getattr(source, "ndim", 0) > 2 else source
