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
from planefold.data.selection import without_rows
from planefold.data.sources import columns_of, dataset
from planefold.errors import PlanefoldError, listed
from planefold.files import expanded
from planefold.importers.dense.preprocess import means_and_scales
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import arrays, describe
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

# The options that make sense without a table's columns.
ROW_OPTIONS = ("label", "task", "held_out", "name")


def open_feed(source: Any, runner: Runner, preprocess: Any, options: Mapping[str, Any]) -> Feed:
    """`options` are those of `dataset` that were given."""
    if _is_table(source):
        return _table(source, runner, preprocess, options)
    if others := [f"{name}=" for name in options if name not in ROW_OPTIONS]:
        raise PlanefoldError(f"Leave out {listed(others)}: this data is not a table.")
    if is_folder(source):
        folder = read_folder(source)
        given: dict[str, Any] = {"name": folder.names, "label": "class", "task": "classification"}
        given |= options
        data = labelled(folder.labels, len(folder.paths), **given)
        name = expanded(source).resolve().name
        data = replace(data, name=name, left_out=(*folder.left_out, *data.left_out))
        return Images(
            data, folder.paths, data.row_numbers - 1, runner, *_means_and_scales(preprocess)
        )
    if is_loader(source):
        as_dataset = partial(labelled, **options)
        return Loader(source, options.get("label"), as_dataset, _scaling(preprocess))
    unpaired = isinstance(source, list) and not _is_pair(source)
    inputs, y = (source, None) if unpaired else split_labels(source, options.get("label"))
    return _stored(_as_arrays(inputs), y, runner, preprocess, options)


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


def _table(source: Any, runner: Runner, preprocess: Any, options: Mapping[str, Any]) -> Feed:
    if runner.reads_text and "text" not in options and not isinstance(source, Dataset):
        reading = {name: options[name] for name in ("sheet", "encoding") if name in options}
        texts = [column for column in columns_of(source, **reading) if not column.numeric]
        if not texts:
            raise PlanefoldError(f"The {runner.source} reads text, but the table has none.")
        options = {**options, "text": max(texts, key=lambda column: column.letters).name}
    data = dataset(source, **options)
    if data.examples is not None and not data.features:
        return Texts(data, data.examples, np.arange(len(data)), runner)
    if words := [feature.name for feature in data.schema if feature.categories]:
        if "features" in options or len(words) == len(data.features):
            raise PlanefoldError(
                f"The {runner.source} takes numbers, but {listed(words)} hold words. Encode them "
                "as the model expects, or name a column of sentences with text= (--text)."
            )
        numeric = [name for name in data.features if name not in words]
        data = dataset(source, **{**options, "features": numeric})
    data = without_rows(data, {"a missing or unreadable value": np.isnan(data.X).sum(axis=1) > 0})
    return Numbers(data, data.X, np.arange(len(data)), runner, _scaling(preprocess))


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


def _stored(
    inputs: Any, y: Any, runner: Runner, preprocess: Any, options: Mapping[str, Any]
) -> Feed:
    main = arrays(inputs)[0]
    if any(len(array) != len(main) for array in arrays(inputs)):
        raise PlanefoldError(f"Each input needs the same rows, first, but got {describe(inputs)}.")
    data = labelled(y, len(main), **options)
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
