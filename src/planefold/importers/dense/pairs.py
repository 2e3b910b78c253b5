"""The (X, y) that a model was fitted to, where X holds images or y has several columns."""

from enum import Enum, auto
from typing import Any

import numpy as np


class Form(Enum):
    """What y holds for each row."""

    LABEL = auto()  # One label, perhaps one-hot.
    LABELS = auto()  # Any number of labels.
    VALUES = auto()  # A value for each output.
    INPUTS = auto()  # The row itself.


def single_label(source: Any, outputs: int) -> tuple[Any, Form]:
    """`source` as `dataset` takes it, and the form of its y. A y with no one label gives zeros."""
    if not isinstance(source, tuple) or len(source) != 2:
        return _flat(source), Form.LABEL
    X, y = map(_flat, source)
    if outputs == 1 or tuple(getattr(y, "shape", ())) != (len(X), outputs):
        return (X, y), Form.LABEL
    values = np.asarray(y)
    if source[0] is source[1] or np.array_equal(values, X):
        return (X, np.zeros(len(X))), Form.INPUTS
    if not np.isin(values, (0, 1)).all():
        return (X, y[y.columns[0]] if hasattr(y, "columns") else values[:, 0]), Form.VALUES
    if (values.sum(axis=1) == 1).all():
        return (X, y), Form.LABEL
    return (X, np.zeros(len(X))), Form.LABELS


def _flat(rows: Any) -> Any:
    """Images, as rows of pixels."""
    return rows.reshape(len(rows), -1) if getattr(rows, "ndim", 0) > 2 else rows
