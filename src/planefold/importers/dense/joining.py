"""Joining an imported model to data, or to bounds, as a Run."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.chance import chance_note
from planefold.importers.dense.columns import matched_rows
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.outputs import given_classes, known_task, read_outputs, relabelled
from planefold.importers.dense.preprocess import with_preprocess
from planefold.network import Network
from planefold.network.layer import frozen_numbers
from planefold.options import items
from planefold.run.history import History
from planefold.run.run import Run

NO_DATA = "There is no data"
UNLABELLED_NOTE = (
    "No label was given, so the rows show what the model says of them, and there is no score. "
    "If a column holds the truth, name it with label= (--label)."
)


def join(
    bare: Imported,
    source: Any,
    history: History | None = None,
    *,
    preprocess: Any = None,
    classes: Any = None,
    bounds: Any = None,
    **options: Any,
) -> Run:
    """`options` are those of `dataset`. `history` is the model's training, if it was recorded."""
    options = dict.fromkeys(("task", "label", "features", "drop", "sheet")) | options
    model, given = with_preprocess(bare, preprocess), given_classes(classes)
    task = options["task"] = known_task(model, given, options["task"])
    data, notes = (None, []) if source is None else matched_rows(model, source, **options)
    if data and not task and _numbers_classes(data, model.layers[-1].width):
        data, notes = matched_rows(model, source, **options | {"task": "classification"})
    classes, assumed = read_outputs(model, data, given, task)
    notes = [*model.notes, *notes, *assumed]
    features = data.features if data else items(options["features"]) or model.features
    targets = model.targets if classes else None
    network = Network(model.layers, features, classes, targets, model.input_map)
    if data:
        _check_in_range(network, data)
    if data and data.label:
        data = relabelled(data, classes)
        unscaled = None if preprocess is None else Network(bare.layers, (), classes, targets)
        notes[:0] = filter(None, [chance_note(network, data, unscaled, history)])
    elif data:
        data = replace(data, y=network.decide(data.X), classes=network.classes)
        notes.append(UNLABELLED_NOTE)
    if bounds is not None or not data:
        box = _default_bounds(network) if bounds is None else _bounds(bounds, model.inputs)
        notes += [] if data else [_bounds_note(network, box, bounds is not None)]
        bounds = box
    return Run(network, data, None, history, {"source": model.source}, tuple(notes), bounds)


@np.errstate(all="ignore")
def _check_in_range(network: Network, data: Dataset) -> None:
    """A score that overflowed would give a class at random, and a NaN for R²."""
    sound = np.isfinite(network.scores(data.X)).all(axis=1)
    if not sound.all():
        raise PlanefoldError(
            f"The model's output for row {data.row_numbers[sound.argmin()]} is too large to "
            "compute. Check the columns' units, or remove that row."
        )


def _numbers_classes(data: Dataset, outputs: int) -> bool:
    """Whether a label that has too many values to pass for classes has one output for each."""
    is_regression = data.label and not data.classes
    return bool(is_regression and not (data.y % 1).any() and np.ptp(data.y) < outputs)


def _default_bounds(network: Network) -> Array:
    """From -1 to 1, unless scaling has moved the first layer's hyperplanes far from there."""
    first = network.layers[0]
    centre, reach = np.zeros(first.inputs), np.ones(first.inputs)
    size = np.abs(first.weights)
    if network.input_map:
        centre, reach = network.input_map.centre, 2 * np.abs(network.input_map.scale)
    elif np.mean(np.abs(first.bias) <= 2 * size.sum(axis=0)) < 0.5 and size.any():
        # Around the point nearest to all the hyperplanes, as far as changes a sum by about 4.
        reach = 4 / np.clip(np.where(size.any(axis=1), size.max(axis=1), 4), 1e-100, 1e100)
        centre = reach * np.linalg.lstsq(first.weights.T * reach, -first.bias)[0]
    unit = 10 ** np.floor(np.log10(reach))
    return (
        np.stack([np.floor((centre - reach) / unit), np.ceil((centre + reach) / unit)], 1)
        * unit[:, None]
    )


def _bounds(given: Any, count: int) -> Array:
    """(features, 2), from one pair for all features or a pair for each."""
    box = frozen_numbers(items(given), "Bounds")
    if box.shape not in ((2,), (1, 2), (count, 2), (2 * count,)):
        raise PlanefoldError(
            f"Bounds need one (low, high), or one for each of {count} features, "
            f"but got {box.size} numbers."
        )
    box = np.broadcast_to(box.reshape(-1, 2), (count, 2)).copy()
    if (box[:, 0] >= box[:, 1]).any():
        low, high = box[(box[:, 0] >= box[:, 1]).argmax()]
        raise PlanefoldError(f"In bounds, low must be below high, but got ({low:g}, {high:g}).")
    return box


def _bounds_note(network: Network, box: Array, given: bool) -> str:
    spans = [f"from {low:g} to {high:g}" for low, high in box]
    each = listed(map(" ".join, zip(network.features, spans, strict=True)), 6)
    where = f"every feature {spans[0]}" if len(set(spans)) == 1 else each
    advice = "" if given else " Give data, or bounds= (--bounds), to draw it elsewhere."
    return f"{NO_DATA}, so the model is drawn with {where}.{advice}"
