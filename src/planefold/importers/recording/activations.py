"""Activations that the user recorded, as a Run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.geometry.statistics import sample
from planefold.importers.dense.labels import encoder_order, given_classes, positions
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.answers import Answers, match_outputs
from planefold.importers.recording.assembly import as_recording, as_run, check_finite
from planefold.importers.recording.capture import KEPT_ROWS, Capture
from planefold.importers.recording.labels import labelled, with_examples
from planefold.importers.recording.pooling import Pooling, seems_channels_first
from planefold.run.recording import RecordedLayer
from planefold.run.run import Run

BATCH = 64


def from_activations(
    activations: Mapping[str, Any],
    y: Any,
    *,
    predictions: Any = None,
    examples: Any = None,
    classes: Any = None,
    task: str | None = None,
    label: str | None = None,
    name: Any = None,
    held_out: Any = None,
    threshold: float | None = None,
) -> Run:
    """A run from arrays or tensors, by layer name and in order, each with one entry a row.

    Tokens, (rows, tokens, width), and feature maps are pooled. `predictions` are the model's
    labels or values, (rows,), or its logits or probabilities, (rows, classes), whose order
    `classes` may give. `examples` are the rows' sentences or images, and `name` their names.
    """
    arrays = _checked(activations)
    count = len(next(iter(arrays.values())))
    if y is None:
        raise PlanefoldError("from_activations needs y: a label or a value for each row.")
    data = labelled(y, count, label=label, task=task, held_out=held_out, name=name)
    rows = sample(len(data), KEPT_ROWS)
    layers = [_layer(layer, values, data.row_numbers[rows] - 1) for layer, values in arrays.items()]
    data, pictures = with_examples(data, examples, rows)
    given, outputs, graded = given_classes(classes), None, True
    if predictions is not None:
        said = _predictions(predictions, count)[data.row_numbers - 1]
        if graded := _are_scores(said, data):
            outputs = said.reshape(len(said), -1).astype(float)
        else:
            outputs, given = _as_votes(said.ravel(), data)
    found = Capture(layers, rows, outputs, pictures=pictures)
    check_finite(found, data)
    if threshold is not None and not graded:
        raise PlanefoldError("threshold= needs predictions= as probabilities or logits.")
    width = None if outputs is None else outputs.shape[1]
    matched = match_outputs(outputs, data, width=width, given=given, task=task)
    if outputs is None:
        matched = Answers(matched.data, False, ["No predictions were given, so there is no score."])
    elif not matched.answers:
        raise PlanefoldError(
            f"predictions= has {width} columns, which do not match {data.label}: "
            f"{listed(data.classes) or 'a number'}. Name the columns with classes=, or give labels."
        )
    recording = replace(as_recording(found, matched, threshold), graded=graded)
    return as_run(recording, matched, source="activations", threshold=threshold)


def _checked(activations: Any) -> dict[str, Any]:
    if not isinstance(activations, Mapping) or not activations:
        raise PlanefoldError(
            'Give the activations as a dictionary of arrays, as in {"block 1": a, "block 2": b}.'
        )
    limits.check(len(activations), limits.LAYERS, "layers")
    arrays = {}
    for name, values in activations.items():
        try:
            values = values if hasattr(values, "detach") else np.asarray(values)
        except ValueError:  # Rows of unequal length.
            values = np.zeros(())
        numeric = not isinstance(values, np.ndarray) or values.dtype.kind in "biuf"
        if not numeric or not values.ndim or 0 in values.shape:
            raise PlanefoldError(
                f"Layer {name!r} must be an array of numbers, with the rows first."
            )
        arrays[str(name)] = values
    if len({len(values) for values in arrays.values()}) > 1:
        counts = listed(f"{name} has {len(values):,}" for name, values in arrays.items())
        raise PlanefoldError(f"Every layer needs the same rows, as its first axis: {counts}.")
    return arrays


def _layer(name: str, values: Any, places: Array) -> RecordedLayer:
    pooling = Pooling.of(tuple(values.shape), channels_first=seems_channels_first(values.shape))
    parts = [pooling(values[places[i : i + BATCH]]) for i in range(0, len(places), BATCH)]
    return RecordedLayer(name, np.concatenate(parts), pooling.description)


def _predictions(predictions: Any, count: int) -> Array:
    said = to_numpy(predictions)
    if said.ndim not in (1, 2) or len(said) != count:
        raise PlanefoldError(
            f"predictions= needs the shape ({count},) or ({count}, classes), not {said.shape}."
        )
    return said


def _are_scores(said: Array, data: Dataset) -> bool:
    """Whether these are numbers to be read as a model's outputs, and not as labels."""
    if said.dtype.kind not in "iuf":
        return False
    if said.size > len(said):
        return True
    return bool((said % 1).any()) or (not data.classes and said.dtype.kind == "f")


def _as_votes(said: Array, data: Dataset) -> tuple[Array, tuple[Any, ...] | None]:
    """Outputs that mark each row's predicted label, and the classes that they stand for."""
    if not data.classes and len(np.unique([*said, *data.y])) > min(limits.CLASSES, len(said) / 4):
        return said[:, None].astype(float), None
    own = encoder_order(data.classes) or tuple(np.unique(data.y).astype(int).tolist())
    guesses = labelled(said, len(said), label="predictions", task="classification")
    if len(guesses) < len(said):
        raise PlanefoldError(f"predictions= needs a label for each row. {guesses.left_out[0]}")
    if isinstance(own[0], str) and set(guesses.classes) <= set(range(len(own))):
        guesses = replace(guesses, classes=tuple(own[int(place)] for place in guesses.classes))
    strangers = tuple(c for c in guesses.classes if c not in own)
    if len(strangers) == len(guesses.classes):
        raise PlanefoldError(
            f"predictions= has {listed(strangers)}, but the labels are {listed(own)}."
        )
    classes = (data.classes or own) + strangers
    return np.eye(len(classes))[positions(guesses, classes)], classes
