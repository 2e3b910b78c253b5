"""Joining an imported model to data, or to bounds, as a Run."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold import limits
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.dense.bounds import default_bounds, described_bounds, given_bounds
from planefold.importers.dense.chance import chance_note
from planefold.importers.dense.columns import Source, matched_rows
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.labels import class_count, given_classes, relabelled, with_classes
from planefold.importers.dense.outputs import (
    EMBEDDING,
    known_task,
    likely_task,
    reconstruction_errors,
    with_one_output_read,
)
from planefold.importers.dense.pairs import Form, single_label
from planefold.importers.dense.preprocess import with_preprocess
from planefold.importers.errors import check_size
from planefold.network import Label
from planefold.options import items, without_none
from planefold.run.history import History
from planefold.run.run import Run

NO_DATA = "There is no data"
UNLABELLED_NOTE = (
    "No label was given, so the rows show what the model says of them, and there is no score. "
    "If a column holds the truth, name it with label= (--label)."
)
RECONSTRUCTION = "reconstruction error"
RECONSTRUCTION_NOTE = (
    "The model is an autoencoder, so there is no score. Each row is coloured by the mean squared "
    "difference between the model's inputs and its outputs."
)
MULTILABEL_NOTE = "Each row has several labels, so there is no one class to score."


def join(
    bare: Imported,
    source: Any,
    history: History | None = None,
    *,
    preprocess: Any = None,
    classes: Any = None,
    bounds: Any = None,
    threshold: Any = None,
    task: str | None = None,
    **options: Any,
) -> Run:
    """`options` are those of `dataset`. `history` is the model's training, if it was recorded."""
    model, given = with_preprocess(bare, preprocess), given_classes(classes)
    options = without_none(options)
    task, data = known_task(model, given, task), None
    if source is not None:
        model, data, task = _read(model, Source(source, options), task=task, given=given)
    elif "features" in options:
        model = replace(model, features=tuple(items(options["features"])))
    if task is None:
        task, note = likely_task(model, data)
        model = model.noting(note)
    model, data = _for_task(model, data, task=task, given=given)
    model = model if threshold is None else model.with_threshold(threshold)
    network, notes = model.network(), list(model.notes)
    box = None if bounds is None else given_bounds(bounds, model.inputs)
    if not data:
        box = default_bounds(network) if box is None else box
        notes.append(f"{NO_DATA}, so {described_bounds(network, box, bounds is not None)}")
    elif not data.label:
        data = replace(data, y=network.decide(data.X), classes=network.classes)
        notes += [] if task == EMBEDDING else [UNLABELLED_NOTE]
    elif task != EMBEDDING:
        unscaled = None
        if preprocess is not None and not model.input_map and bare.inputs == model.inputs:
            unscaled = replace(model, layers=bare.layers).network()
        notes[:0] = filter(None, [chance_note(Run(network, data, history=history), unscaled)])
    return Run(
        network,
        data,
        held_out=data.held_out if data else None,
        history=history,
        settings={"source": model.source},
        notes=tuple(notes),
        bounds=box,
        embeds=task == EMBEDDING,
    )


def _read(
    model: Imported, source: Source, *, task: str | None, given: tuple[Label, ...] | None
) -> tuple[Imported, Dataset, str | None]:
    """The rows, the model as it takes them, and the task as far as their form tells it."""
    width = model.layers[-1].width
    table, form = single_label(source.table, width)
    if form in (Form.INPUTS, Form.LABELS):
        model, data = _checked_rows(model, Source(table, source.options | {"task": "regression"}))
        if form is Form.LABELS:
            note = MULTILABEL_NOTE if model.answers else ""
            return model.noting(note), replace(data, label=""), EMBEDDING
        data = replace(data, y=reconstruction_errors(model, data.X), label=RECONSTRUCTION)
        return model.noting(RECONSTRUCTION_NOTE), data, EMBEDDING
    task = task or ("regression" if form is Form.VALUES else None)
    options = source.options | {"task": None if task == EMBEDDING else task}
    names = [c for c in (*(given or ()), *(model.classes or ())) if isinstance(c, str)]
    if task == "classification" and names:
        options["known_classes"] = tuple(dict.fromkeys(names))
    matched, data = _checked_rows(model, Source(table, options))
    # A label with too many values to pass for classes may yet have an output for each.
    is_whole = bool(data.label) and not data.classes and not (data.y % 1).any()
    if (
        task is None
        and model.classes != ()
        and is_whole
        and np.ptp(data.y) < width <= limits.CLASSES
    ):
        matched, data = _checked_rows(model, Source(table, options | {"task": "classification"}))
    return matched, data, task


@np.errstate(all="ignore")
def _checked_rows(model: Imported, source: Source) -> tuple[Imported, Dataset]:
    """An output that overflowed would give a class at random, and a NaN for R²."""
    model, data = matched_rows(model, source)
    sound = np.isfinite(model.network().scores(data.X)).all(axis=1)
    if not sound.all():
        raise PlanefoldError(
            f"The model's output for row {data.row_numbers[sound.argmin()]} is too large to "
            "compute. Check the columns' units, or remove that row."
        )
    return model, data


def _for_task(
    model: Imported, data: Dataset | None, *, task: str, given: tuple[Label, ...] | None
) -> tuple[Imported, Dataset | None]:
    """The model with its classes, if the task has any, and the data's labels in its terms."""
    if task == "classification":
        check_size(class_count(model), limits.CLASSES, "classes")
        named, data = with_classes(model, data, given)
        if not model.classes:
            was_regressor = model.classes == () and model.source != "network"
            named = with_one_output_read(named, data, was_regressor)
        return named, data
    model = replace(model, classes=())
    if task == "regression" and data and data.label:
        data = relabelled(data, ())
        if (width := model.layers[-1].width) > 1:
            model = model.noting(f"The first of {width} outputs is compared with {data.label}.")
    return model, data
