"""Predictions that a model has already made, as its outputs."""

from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.options import Columns
from planefold.errors import PlanefoldError, listed
from planefold.importers.frameworks import to_numpy
from planefold.importers.labels import Labels, is_text, positions, with_whole_classes
from planefold.importers.outputs import Outputs, form_of
from planefold.importers.recording.labels import labelled


def read_predictions(predictions: Any, data: Dataset, given: Labels | None) -> Outputs:
    """Outputs from labels, values, or scores (rows read, classes). `given` names the classes."""
    said, count = to_numpy(predictions), data.rows_read
    if said.ndim not in (1, 2) or len(said) != count:
        raise PlanefoldError(
            f"predictions= needs the shape ({count},) or ({count}, classes), not {said.shape}."
        )
    said = said[data.row_numbers - 1].reshape(len(data), -1)
    if said.shape[1] == 1 and _are_labels(said[:, 0], data, given):
        return _votes(said[:, 0], data, given)
    if said.dtype.kind not in "biuf":
        raise PlanefoldError("predictions= must be one label a row, or numbers.")
    values, names = said.astype(float), tuple(getattr(predictions, "columns", ()))
    # Columns called "p0" and "p1" name no class, unless the labels are only numbered.
    are_classes = not is_text(data.classes) or not set(names).isdisjoint(data.classes)
    return Outputs(values.shape[1], values, form_of(values), classes=names if are_classes else ())


def _are_labels(said: Array, data: Dataset, given: Labels | None) -> bool:
    """Whether one prediction a row is a label, and not a probability, a logit or a value."""
    if said.dtype.kind not in "iuf":
        return True
    if (said % 1).any() or data.classes or given:
        return not (said % 1).any()
    is_few = len(np.unique([*said, *data.y])) <= min(limits.CLASSES, len(said) / 4)
    return said.dtype.kind != "f" and is_few and not (data.y % 1).any()


def _votes(said: Array, data: Dataset, given: Labels | None) -> Outputs:
    """Outputs that mark each row's predicted label. Numbers may be positions among the classes."""
    guesses = labelled(said, len(said), Columns(label="predictions", task="classification"))
    if len(guesses) < len(said):
        raise PlanefoldError(f"predictions= needs a label for each row. {guesses.left_out[0]}")
    own = data.classes or (with_whole_classes(data).classes if data.label else ())
    named, numbers = set(guesses.classes), tuple(range(len(given or own)))
    if given and named <= set(given):
        classes = given
    elif named <= set(numbers) and (given or is_text(own)):
        classes = numbers
    elif own and named.isdisjoint(own):
        raise PlanefoldError(
            f"predictions= has {listed(guesses.classes)}, but the labels are {listed(own)}."
        )
    else:
        classes = own + tuple(label for label in guesses.classes if label not in own)
    values = np.eye(max(2, len(classes)))[positions(guesses, classes)]
    return Outputs(values.shape[1], values, "votes", "classification", classes)
