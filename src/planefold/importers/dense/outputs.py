"""Deciding what a model's outputs are: classes, values, or no answer to the label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from planefold import limits
from planefold.analysis.scores import mean_recall
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.sources import TASKS
from planefold.errors import PlanefoldError, check_choice
from planefold.geometry.statistics import sample, score
from planefold.importers.dense.chance import TRIED_ROWS, usual_scalings
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.labels import (
    MOST_UNKNOWN,
    is_numbered,
    output_labels,
    positions,
    unknown_share,
)
from planefold.network import Label

EMBEDDING = "embedding"
# Outputs that differ in number from the classes stand for them only with this mean recall.
LEAST_RECALL = 2 / 3


def known_task(model: Imported, classes: Sequence[Label] | None, task: str | None) -> str | None:
    """The task, if the user or the model tells it. Otherwise the data may."""
    last = model.layers[-1]
    if task is not None:
        check_choice("task", task, (*TASKS, EMBEDDING))
        if classes is not None and bool(classes) != (task == "classification"):
            raise PlanefoldError(f"classes= (--classes) does not go with the task {task}.")
        return task
    if classes is not None:
        return "classification" if classes else "regression"
    if not model.answers:
        return EMBEDDING
    if last.activation in ("softmax", "step") and model.classes != ():
        return "classification"
    # A Network that is given no classes numbers its outputs, whatever they are.
    is_default = model.source == "network" and model.targets is None
    if model.classes is None or (is_default and is_numbered(model.classes)):
        return None
    if model.classes:
        return "classification"
    return "regression" if last.width == 1 else None


def likely_task(model: Imported, data: Dataset | None) -> tuple[str, str]:
    """The task that the data bears out, and a note on it if it is in doubt."""
    rows = data and data.subset(sample(len(data), TRIED_ROWS))
    if not rows or not rows.label:
        return _task_without_labels(model, rows)
    if model.layers[-1].width > 1:
        return _task_of_several_outputs(model, rows)
    if len(rows.classes) <= 2 or any(isinstance(label, str) for label in rows.classes):
        return "classification" if rows.classes else "regression", ""
    # Many numbers are a score, such as 1 to 5, unless they are 0 and 1 with a few strays.
    is_sigmoid = model.layers[-1].activation == "sigmoid"
    is_binary = is_sigmoid and unknown_share(rows, (0, 1)) <= MOST_UNKNOWN
    return "classification" if is_binary else "regression", ""


def _task_of_several_outputs(model: Imported, data: Dataset) -> tuple[str, str]:
    last, outputs = model.layers[-1], _outputs(model, data.X)
    labels = output_labels(model, data) if data.classes and model.classes != () else ()
    knows_labels = bool(labels) and unknown_share(data, labels) <= MOST_UNKNOWN
    one_each = knows_labels and len(labels) <= len(data.classes)
    recall = mean_recall(outputs.argmax(axis=1), positions(data, labels)) if knows_labels else 0
    if _reconstructs(outputs, data.X) and not (one_each and recall >= LEAST_RECALL):
        finding = "reproduce its inputs, as an autoencoder's do"
        return EMBEDDING, _embedding_note(model, data, finding)
    if recall >= LEAST_RECALL:
        return "classification", ""
    if one_each and last.activation in ("identity", "sigmoid"):
        return "classification", (
            f"The model's {last.width} outputs are read as scores of the classes. "
            "If it is an encoder, give task='embedding' (--task)."
        )
    if not labels and not any(isinstance(label, str) for label in data.classes):
        fits = [score(output, data.labels.astype(float), False) for output in outputs.T]
        if fits[0] == max(fits) > 0:
            return "regression", ""
    return EMBEDDING, _embedding_note(model, data, f"do not match {data.label}")


def _task_without_labels(model: Imported, data: Dataset | None) -> tuple[str, str]:
    *hidden, last = model.layers
    narrows = last.width == model.inputs and any(layer.width < last.width for layer in hidden)
    if last.width > 1 and (_reconstructs(_outputs(model, data.X), data.X) if data else narrows):
        return EMBEDDING, "The model has an output for each input, so it is read as an autoencoder."
    if model.classes is not None:
        return "classification" if model.classes else "regression", ""
    if last.activation == "sigmoid" and last.width <= limits.CLASSES:
        return "classification", ""
    note = (
        f"The model does not say what its {last.width} outputs mean, so they are read as "
        "values, and the first is drawn. If they score classes, give classes= (--classes)."
    )
    return "regression", note if last.width > 1 else ""


def _embedding_note(model: Imported, data: Dataset, finding: str) -> str:
    return (
        f"The model's {model.layers[-1].width} outputs {finding}, so there is no score, and "
        f"{data.label} only colours the points. To score them, give task= (--task) or classes=."
    )


def _outputs(model: Imported, X: Array) -> Array:
    return replace(model, classes=()).network()(X)


def reconstruction_errors(model: Imported, X: Array) -> Array:
    """Each row's mean squared difference between an autoencoder's inputs and its outputs."""
    outputs, inputs = _outputs(model, X), model.prepare(X) if model.prepare else X
    if outputs.shape != inputs.shape or np.isnan(inputs).any():
        raise PlanefoldError(
            f"The model's {outputs.shape[1]} outputs cannot be compared with its inputs. "
            "Give X alone, with task='embedding'."
        )
    return np.mean((outputs - inputs) ** 2, axis=1)


@np.errstate(all="ignore")
def _reconstructs(outputs: Array, X: Array) -> bool:
    """Whether the outputs explain most of the inputs, as they are or scaled in a usual way."""
    if outputs.shape != X.shape:
        return False
    ways = (X, *usual_scalings(X).values())
    return any(np.mean((outputs - x) ** 2) < x.var(axis=0).mean() / 2 for x in ways)


def with_one_output_read(model: Imported, data: Dataset | None, was_regressor: bool) -> Imported:
    """A classifier's lone output is a logit, unless it lies nearer to the labels themselves."""
    last = model.layers[-1]
    if last.width > 1 or model.targets is not None or last.activation in ("sigmoid", "step"):
        return model
    pairs = [(0.0, 1.0)]
    numbers = [float(c) for c in model.classes or () if not isinstance(c, str)]
    if len(numbers) == 2 and numbers != [0, 1]:
        pairs.append((numbers[0], numbers[1]))
    fitted = pairs[-1] if was_regressor else None
    if data and data.label:
        z, y = _outputs(model, data.X)[:, 0], data.y
        shares = {pair: (z - pair[0]) / (pair[1] - pair[0]) for pair in pairs}
        errors = {pair: np.mean((share - y) ** 2) for pair, share in shares.items()}
        best = min(errors, key=errors.__getitem__)
        as_logit = special.expit(z) if last.activation == "identity" else z > 0
        # Least squares beats a constant, or at least gets the mean right. Untrained weights do not.
        is_fit = errors[best] < y.var() or abs(shares[best].mean() - y.mean()) < y.var() / 4
        if was_regressor or (is_fit and errors[best] < np.mean((as_logit - y) ** 2)):
            fitted = best
    if fitted is None:
        note = "The model's one output is read as a logit: above 0 is the second class."
        return model.noting(note) if last.activation == "identity" else model
    note = (
        f"The model's one output is read as fitted to {fitted[0]:g} and {fitted[1]:g}, "
        "so the nearer of the two is its class."
    )
    return replace(model, targets=np.array(fitted)[:, None]).noting(note)
