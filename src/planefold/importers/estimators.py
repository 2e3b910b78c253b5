"""Anything with `predict_proba` or `predict`, as a model with no layers."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, final

import numpy as np

from planefold.arrays import Array, sample
from planefold.errors import PlanefoldError
from planefold.importers.answers import Answers, read_outputs
from planefold.importers.assembly import as_run
from planefold.importers.dense.imported import margin_targets
from planefold.importers.errors import one_line
from planefold.importers.estimator_rows import (
    CHECKED_ROWS,
    EstimatorRows,
    estimator_rows,
    input_layer,
)
from planefold.importers.options import ModelOptions
from planefold.importers.outputs import Asked, Outputs, Task, form_of
from planefold.importers.recording.capture import KEPT_ROWS, Capture
from planefold.importers.recording.predictions import read_predictions
from planefold.importers.source import Source
from planefold.network import Feature
from planefold.run.recording import InputKind
from planefold.run.run import Run

# A forest gives probabilities of exactly 0, whose logarithm would swamp every other score.
PROBABILITY_FLOOR = 1e-7

# From rows to a model's outputs, (rows, width).
Read = Callable[[Any], Array]


@final
@dataclass(frozen=True, eq=False)
class LiveEstimator:
    """An estimator that is still at hand. `outputs` takes a Dataset's `X`, or sentences."""

    kind: InputKind
    outputs: Read
    answers: Answers

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        return type(None), ()  # A copy of a run, like a saved one, is without its model.

    def scores(self, inputs: Any) -> Array:
        return self.answers.scores(self.outputs(inputs))

    def pixels(self, given: Any) -> NoReturn:
        raise PlanefoldError("The model's inputs are not images.")

    pixel_scores = pixels


def from_estimator(model: Any, source: Source, options: ModelOptions) -> Run:
    """The run of a fitted model on a table or on sentences. Its one space is the input."""
    if unused := set(options.given()) - {"classes", "threshold", "preprocess"}:
        raise PlanefoldError(f"Leave out {min(unused)}=: a {type(model).__name__} has no layers.")
    known = getattr(model, "classes_", ())  # A model of several labels has an array for each.
    classes = () if any(map(np.ndim, known)) else tuple(np.asarray(known).tolist())
    stated = Outputs(0, task="classification", classes=classes, fitted=True)
    stated = stated if classes else Outputs(0)
    source, asked = Asked.of(source, options, stated)
    faults = []
    for rows in estimator_rows(model, source, options.preprocess).ways():
        try:
            read, outputs, threshold = _outputs(model, rows, stated, asked)
            break
        except PlanefoldError as fault:
            faults.append(fault)
    else:
        raise faults[0]
    is_rerunnable = _decodes(rows, read, outputs)
    if is_rerunnable and rows.names:
        rows = rows.without_ignored_ids(read)
    data = rows.data

    def rerun(X: Any) -> Array:
        return read(rows.decoded(X))

    outputs = replace(outputs, rerun=rerun) if is_rerunnable and data.features else outputs
    kept = sample(len(data), KEPT_ROWS)
    found = Capture([input_layer(data, rows.given, kept)], kept, outputs).checked(data)
    asked = asked if asked.threshold is not None else replace(asked, threshold=threshold)
    answers = read_outputs(outputs, data, asked)
    recording, notes = found.recording(data, answers), list(rows.notes)
    if outputs.form == "votes" and hasattr(model, "predict_proba"):
        notes.append("The model's probabilities do not give its predictions, so they are not used.")
    if answers.answers and is_rerunnable:
        kind: InputKind = "table" if data.features else "text"
        live = LiveEstimator(kind, rerun, replace(answers, cut=0.0))
        recording = replace(recording, live=live)
    return as_run(recording, answers, source=type(model).__name__, notes=notes)


def _outputs(
    model: Any, rows: EstimatorRows, stated: Outputs, asked: Asked
) -> tuple[Read, Outputs, float | None]:
    """A function from rows to outputs, the outputs of `rows`, and any threshold that cuts them.

    They are the first of probabilities, margins and predictions that give the model's predictions.
    """
    inputs = rows.original()
    said = _call(model, "predict", inputs) if hasattr(model, "predict") else None
    classes = stated.classes
    is_wide = said is not None and said.dtype.kind in "biuf" and said.size > len(said)
    methods = ("predict_proba", "decision_function") if classes else ("predict_proba",)
    for method in (name for name in methods if hasattr(model, name) and not is_wide):
        values = (read := partial(_numbers, model, method))(inputs)
        outputs = replace(stated, width=values.shape[1], values=values, form="probabilities")
        if method == "decision_function":
            outputs = replace(outputs, form="logits", targets=margin_targets(outputs.width))
        if said is None or not classes:
            return read, outputs, None
        chosen = Feature("class", classes).encode(said.ravel())
        scores = Answers(outputs, None, classes=classes, targets=outputs.targets).scores(values)
        if np.array_equal(scores.argmax(axis=1), chosen):
            return read, outputs, None
        if len(classes) == 2 and (threshold := _threshold(values[:, -1], chosen)) is not None:
            return read, outputs, threshold
    assert said is not None
    read = partial(_numbers, model, "predict")
    if is_wide or (not classes and said.dtype.kind == "f"):
        values = said.astype(float).reshape(len(said), -1)
        # scikit-learn's own word for it, so that 0 and 1 are not taken for classes.
        is_regressor = "RegressorMixin" in (kind.__name__ for kind in type(model).__mro__)
        outputs = Outputs(values.shape[1], values, form_of(values))
        if is_regressor or (hasattr(model, "classes_") and np.isin(said, (0, 1)).all()):
            task: Task = "regression" if is_regressor else "multilabel"
            outputs = replace(outputs, task=task, fitted=True)
        return read, outputs, None
    every = replace(rows.data, row_numbers=np.arange(1, len(said) + 1), rows_read=len(said))
    outputs = read_predictions(said, every, classes or asked.classes)

    def votes(x: Any) -> Array:
        places = Feature("class", outputs.classes).encode(_call(model, "predict", x).ravel())
        return (places[:, None] == np.arange(outputs.width)).astype(float)

    return votes if outputs.form == "votes" else read, replace(outputs, fitted=stated.fitted), None


def _threshold(values: Array, chosen: Array) -> float | None:
    """A value that parts the rows given the second class from the others, if one does."""
    low = values[chosen == 0].max(initial=np.nextafter(values.min(), -np.inf))
    high = values[chosen == 1].min(initial=np.nextafter(values.max(), np.inf))
    return float(low + high) / 2 if low < high else None


def _call(model: Any, method: str, inputs: Any) -> Array:
    try:
        with warnings.catch_warnings(action="ignore"):  # Unnamed columns, and unseen categories.
            result = np.asarray(getattr(model, method)(inputs))
    except Exception as error:  # The user's code may raise anything.
        raise PlanefoldError(
            f"The {type(model).__name__}'s {method} raised {type(error).__name__}: "
            f"{one_line(error)}. Check that it is fitted, and takes these columns."
        ) from error
    count = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    if result.ndim not in (1, 2) or len(result) != count:
        raise PlanefoldError(
            f"The {type(model).__name__}'s {method} gives the shape {result.shape} for {count:,} "
            "rows. It must give one label, or one row of numbers, for each."
        )
    return result


def _numbers(model: Any, method: str, inputs: Any) -> Array:
    """What a method gives, as (rows, width)."""
    values = _call(model, method, inputs).astype(float)
    values = values.clip(min=PROBABILITY_FLOOR) if method == "predict_proba" else values
    return values.reshape(len(values), -1)


def _decodes(rows: EstimatorRows, read: Read, outputs: Outputs) -> bool:
    """Whether the run's data holds all that the model reads, so that it can score other rows."""
    data, some = rows.data, sample(len(rows.data), CHECKED_ROWS)
    if not data.features:
        return data.examples is not None
    assert outputs.values is not None
    try:
        return np.allclose(read(rows.decoded(data.X[some])), outputs.values[some])
    except PlanefoldError:  # It may refuse the stand-in for a rare category.
        return False
