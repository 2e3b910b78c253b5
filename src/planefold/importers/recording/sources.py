"""From whatever a user gives as a model's data to a Feed."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.frames import is_frame
from planefold.data.images import is_folder, is_image, read_folder
from planefold.data.options import Columns
from planefold.data.sources import columns_of
from planefold.errors import PlanefoldError, listed
from planefold.files import expanded
from planefold.importers.dense.preprocess import means_and_scales
from planefold.importers.frameworks import to_numpy
from planefold.importers.options import ModelOptions
from planefold.importers.recording.batches import arrays, describe, is_real
from planefold.importers.recording.feeds import (
    Feed,
    Images,
    Loader,
    Numbers,
    Scaling,
    Texts,
    split_labels,
)
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.runner import Runner
from planefold.importers.source import Source, order_note, without_gaps

# The options that make sense without a table's columns.
ROW_OPTIONS = ("label", "task", "held_out", "name", "known_classes")
# An array of real numbers with more columns than this is a signal or an image, and not a table.
MOST_COLUMNS = 1024


def open_feed(source: Source, runner: Runner, options: ModelOptions) -> tuple[Feed, list[str]]:
    """The rows on their way to the model, and notes on what was assumed of them."""
    given, columns, preprocess = source.given, source.columns, options.preprocess
    if _is_table(given) or _is_plain_array(source):
        return _table(source.parsed(), runner, preprocess)
    asked = columns.given() | source.reading.given()
    if others := [f"{name}=" for name in asked if name not in ROW_OPTIONS]:
        raise PlanefoldError(f"Leave out {listed(others)}: this data is not a table.")
    if is_folder(given):
        folder = read_folder(given)
        usual = Columns(name=np.array(folder.names), label="class", task="classification")
        data = labelled(folder.labels, len(folder.paths), replace(usual, **columns.given()))
        name = expanded(given).resolve().name
        data = replace(data, name=name, left_out=(*folder.left_out, *data.left_out))
        scaling = _means_and_scales(preprocess)
        return Images(data, folder.paths, data.row_numbers - 1, runner, *scaling), []
    if is_loader(given):
        as_dataset = partial(labelled, columns=columns)
        return Loader(given, columns.label, as_dataset, _scaling(preprocess)), []
    unpaired = isinstance(given, list) and not _is_pair(given)
    inputs, y = (given, None) if unpaired else split_labels(given, columns.label)
    return _stored(_as_arrays(inputs), y, runner, preprocess, columns), []


def is_loader(source: Any) -> bool:
    """Whether this gives batches or pairs one after another, as a DataLoader or a Dataset does."""
    if isinstance(source, list):
        batches = [item for item in source[:2] if isinstance(item, tuple | list | Mapping)]
        filled = [item for item in batches if any(array.ndim for array in arrays(item))]
        return 0 < len(filled) == len(source[:2])
    stored = _is_table(source) or is_folder(source) or hasattr(source, "shape")
    gives = isinstance(source, Iterable) or hasattr(source, "__getitem__")
    return gives and not stored and not isinstance(source, tuple | Mapping)


def has_images(source: Any) -> bool:
    """Whether the inputs are image files or PIL images."""
    inputs = source[0] if isinstance(source, tuple) and source else source
    return is_folder(source) or (
        isinstance(inputs, list | tuple) and any(map(is_image, inputs[:1]))
    )


def _is_pair(source: list[Any]) -> bool:
    return len(source) == 2 and (hasattr(source[0], "shape") or isinstance(source[0], list))


def _is_table(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return not is_folder(source)
    inputs = source[0] if isinstance(source, tuple) and source else source
    return isinstance(source, Dataset) or is_frame(inputs)


def _is_plain_array(source: Source) -> bool:
    """Whether the inputs are one array of real numbers, (rows, features), which is a table too."""
    given, is_named = source.given, source.columns.name is not None
    X = given[0] if isinstance(given, tuple) and len(given) == 2 else given
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return len(shape) == 2 and is_real(X) and shape[1] <= MOST_COLUMNS and not is_named


def _table(source: Source, runner: Runner, preprocess: Any) -> tuple[Feed, list[str]]:
    options = source.columns
    if runner.reads_text and options.text is None and not isinstance(source.given, Dataset):
        texts = [column for column in columns_of(source.table) if not column.numeric]
        if not texts:
            raise PlanefoldError(f"The {runner.source} reads text, but the table has none.")
        source = source.with_columns(text=max(texts, key=lambda column: column.letters).name)
    data = source.read()
    if data.examples is not None and not data.features:
        return Texts(data, data.examples, np.arange(len(data)), runner), []
    if words := [feature.name for feature in data.schema if feature.categories]:
        if options.features is not None or len(words) == len(data.features):
            raise PlanefoldError(
                f"The {runner.source} takes numbers, but {listed(words)} hold words. Encode them "
                "as the model expects, or name a column of sentences with text= (--text)."
            )
        data = source.read(features=[name for name in data.features if name not in words])
    data = without_gaps(data, np.isnan(data.X))
    notes = [note] if options.features is None and (note := order_note(data)) else []
    return Numbers(data, data.X, np.arange(len(data)), runner, _scaling(preprocess)), notes


def _as_arrays(inputs: Any) -> Any:
    """Lists and series become arrays. Text and images become an array of objects."""
    if isinstance(inputs, Mapping):
        return {name: _as_arrays(part) for name, part in inputs.items()}
    if hasattr(inputs, "to_numpy"):
        inputs = inputs.to_numpy()
    if hasattr(inputs, "shape") and len(inputs.shape):
        return inputs
    if not isinstance(inputs, Sequence) or isinstance(inputs, str) or not inputs:
        raise PlanefoldError(
            f"Cannot use {inputs!r:.60} as a model's inputs. Give (inputs, y) with arrays, "
            "sentences or images, a DataLoader, a table, or a folder of images."
        )
    if isinstance(inputs[0], str) or is_image(inputs[0]):
        return np.fromiter(inputs, object, len(inputs))
    # A tuple holds a model's several inputs, and a list holds rows, unless they are few and long.
    if isinstance(inputs, tuple) or (hasattr(inputs[0], "shape") and len(inputs) <= 3):
        return tuple(map(_as_arrays, inputs))
    try:
        return np.stack([to_numpy(row) for row in inputs])
    except ValueError as error:
        raise PlanefoldError("The rows have different shapes. Pad them to one length.") from error


def _stored(inputs: Any, y: Any, runner: Runner, preprocess: Any, columns: Columns) -> Feed:
    main = arrays(inputs)[0]
    if any(len(array) != len(main) for array in arrays(inputs)):
        raise PlanefoldError(f"Each input needs the same rows, first, but got {describe(inputs)}.")
    data = labelled(y, len(main), columns)
    places = data.row_numbers - 1
    if main is inputs and isinstance(main, np.ndarray) and main.dtype.kind in "OUT":
        if is_image(main[0]):
            return Images(data, main, places, runner, *_means_and_scales(preprocess))
        if odd := [row + 1 for row in places if not isinstance(main[row], str)]:
            raise PlanefoldError(
                f"Row {odd[0]} of the inputs is not text: {main[odd[0] - 1]!r:.60}."
            )
        texts = main.astype(object)
        return Texts(replace(data, examples=texts[places]), texts, places, runner)
    return Numbers(data, inputs, places, runner, _scaling(preprocess))


def _means_and_scales(preprocess: Any) -> tuple[Array, Array]:
    pair = (0, 1) if preprocess is None else preprocess
    given = means_and_scales(pair, allowed="(means, scales) here")
    means, scales = (part.astype(np.float32) for part in given)
    if not scales.all():
        raise PlanefoldError("No scale can be 0.")
    return means, scales


def _scaling(preprocess: Any) -> Scaling:
    """What `preprocess` does to a batch of one array: a scaler, or (means, scales)."""
    if preprocess is None:
        return lambda batch: batch
    is_scaler = hasattr(preprocess, "transform")
    means, scales = _means_and_scales(None if is_scaler else preprocess)

    def scale(batch: Any) -> Array:
        if not hasattr(batch, "shape"):
            raise PlanefoldError("preprocess= is for one array of inputs. Scale several yourself.")
        x = to_numpy(batch)
        if is_scaler:
            return preprocess.transform(x)
        size = max(len(means), len(scales))
        paired = min(len(means), len(scales)) in (1, size)
        if paired and size in (1, x.shape[-1]):
            return (x - means) / scales
        if not paired or size != x.shape[1]:
            raise PlanefoldError(
                f"Rows of the shape {x.shape[1:]} need a mean and a scale for each feature or "
                f"channel. Got {len(means)} means and {len(scales)} scales."
            )
        return np.moveaxis((np.moveaxis(x, 1, -1) - means) / scales, -1, 1)

    return scale
