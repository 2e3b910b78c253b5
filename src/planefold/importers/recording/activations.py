"""Activations that the user recorded, as a Run."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from planefold import limits
from planefold.arrays import Array, sample
from planefold.data.options import Columns
from planefold.errors import PlanefoldError, listed
from planefold.importers.answers import read_outputs
from planefold.importers.assembly import as_run
from planefold.importers.frameworks import DenseRows
from planefold.importers.options import Classes, ModelOptions
from planefold.importers.outputs import Asked, Outputs
from planefold.importers.recording.capture import KEPT_ROWS, Capture
from planefold.importers.recording.labels import labelled, with_examples
from planefold.importers.recording.pooling import Pooling, seems_channels_first
from planefold.importers.recording.predictions import read_predictions
from planefold.importers.source import Source
from planefold.network import RecordedLayer
from planefold.options import parsed
from planefold.run.run import Run

BATCH = 64


@parsed
def from_activations(
    activations: Mapping[str, ArrayLike],
    y: ArrayLike | None = None,
    *,
    predictions: object = None,
    examples: object = None,
    classes: Classes = None,
    task: Literal["classification", "regression"] | None = None,
    label: str | None = None,
    name: object = None,
    held_out: object = None,
    group: object = None,
    threshold: float | None = None,
) -> Run:
    """A run from arrays or tensors, by layer name and in order, each with one entry a row.

    Tokens, (rows, tokens, width), and feature maps are pooled. `predictions` are the model's
    labels or values, (rows,), or its logits or probabilities, (rows, classes), whose order
    `classes` or a frame's columns may give. `examples` are the rows' sentences or images, and
    `name` their names. Rows that share a value in `group` share a fold in every probe. Without `y`,
    the rows have no labels.
    """
    arrays = _checked(activations)
    count = len(next(iter(arrays.values())))
    columns = Columns(label=label, task=task, name=name, held_out=held_out, group=group)  # type: ignore[arg-type]
    options = ModelOptions(classes=classes, threshold=threshold)
    source, asked = Asked.of(Source((None, y), columns), options, Outputs(0))
    data = labelled(None if y is None else source.given[1], count, source.columns)
    rows = sample(len(data), KEPT_ROWS)
    layers = [_layer(layer, values, data.row_numbers[rows] - 1) for layer, values in arrays.items()]
    data, pictures = with_examples(data, examples, rows)
    if predictions is None:
        kept = asked.task if asked.task == "multilabel" else None
        outputs, asked = Outputs(0), replace(asked, task=kept, classes=None)
    else:
        outputs = read_predictions(predictions, data, classes)
    found = Capture(layers, rows, outputs, pictures).checked(data)
    answers = read_outputs(outputs, data, asked)
    if predictions is not None and not answers.answers and asked.task != "multilabel":
        raise PlanefoldError(
            f"predictions= has {outputs.width} columns, which do not match {data.label}: "
            f"{listed(data.classes) or 'a number'}. Name the columns with classes=, or give labels."
        )
    return as_run(found.recording(data, answers), answers, source="activations")


def _checked(activations: Any) -> dict[str, Any]:
    if not isinstance(activations, Mapping) or not activations:
        raise PlanefoldError(
            'Give the activations as a dictionary of arrays, as in {"block 1": a, "block 2": b}.'
        )
    limits.check(len(activations), limits.LAYERS, "layers")
    arrays = {}
    for name, values in activations.items():
        try:
            values = DenseRows(values) if hasattr(values, "tocsr") else values
            is_ready = isinstance(values, DenseRows) or hasattr(values, "detach")
            values = values if is_ready else np.asarray(values)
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
