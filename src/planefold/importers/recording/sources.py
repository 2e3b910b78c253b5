"""From whatever a user gives as a model's data to a Feed."""

import os
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import sample
from planefold.data.dataset import Dataset
from planefold.data.frames import is_frame
from planefold.data.images import is_folder, is_image, read_folder
from planefold.data.options import Columns
from planefold.data.selection import joined
from planefold.errors import PlanefoldError, listed
from planefold.files import expanded
from planefold.importers.frameworks import DenseRows, to_numpy
from planefold.importers.options import ModelOptions
from planefold.importers.recording.batches import arrays, describe, is_real, mapped
from planefold.importers.recording.feeds import Feed, Numbers, Sentences
from planefold.importers.recording.images import Images
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.loaders import Loader, split_labels
from planefold.importers.recording.runner import Runner
from planefold.importers.recording.shapes import TRIED_ROWS, as_taken
from planefold.importers.recording.tables import table_feed
from planefold.importers.scaling import scaling_of
from planefold.importers.source import Source

# The options that make sense without a table's columns.
ROW_OPTIONS = ("label", "task", "held_out", "group", "name", "known_classes")
# An array of real numbers with more columns than this is a signal or an image, and not a table.
MOST_TABLE_COLUMNS = 1024


def open_feed(source: Source, runner: Runner, options: ModelOptions) -> tuple[Feed, list[str]]:
    """The rows on their way to the model, and notes on what was assumed of them."""
    given, columns = source.given, source.columns
    if _has_columns(given) or _is_plain_array(given):
        return table_feed(source.parsed(), runner, options)
    asked = columns.given() | source.reading.given()
    if others := [f"{name}=" for name in asked if name not in ROW_OPTIONS]:
        raise PlanefoldError(f"Leave out {listed(others)}: this data is not a table.")
    if is_folder(given):
        folder = read_folder(given)
        names, held_out = np.array(folder.names), folder.held_out
        usual = Columns(name=names, label="class", held_out=held_out, task="classification")
        data = labelled(folder.labels, len(folder.paths), replace(usual, **columns.given()))
        name = expanded(given).resolve().name
        data = replace(data, name=name, left_out=(*folder.left_out, *data.left_out))
        return Images.of(data, folder.paths, runner, options), []
    if is_loader(given):
        return Loader(given, columns, scaling_of(options.preprocess)), []
    unpaired = isinstance(given, list) and not _is_pair(given)
    inputs, y = (given, None) if unpaired else split_labels(given, columns.label)
    return _stored(_as_arrays(inputs), y, runner, options, columns), []


def is_loader(source: Any) -> bool:
    """Whether this gives batches or pairs one after another, as a DataLoader or a Dataset does."""
    if isinstance(source, list):
        batches = [item for item in source[:2] if isinstance(item, tuple | list | Mapping)]
        filled = [item for item in batches if any(array.ndim for array in arrays(item))]
        return 0 < len(filled) == len(source[:2])
    stored = _has_columns(source) or is_folder(source) or hasattr(source, "shape")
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


def _has_columns(source: Any) -> bool:
    if isinstance(source, str | os.PathLike):
        return not is_folder(source)
    inputs = source[0] if isinstance(source, tuple) and source else source
    return isinstance(source, Dataset) or is_frame(inputs)


def _is_plain_array(given: Any) -> bool:
    """Whether the inputs are one array of real numbers, (rows, features), which is a table too."""
    X = given[0] if isinstance(given, tuple) and len(given) == 2 else given
    shape: tuple[int, ...] = getattr(X, "shape", ())
    return len(shape) == 2 and is_real(X) and shape[1] <= MOST_TABLE_COLUMNS


def _as_arrays(inputs: Any) -> Any:
    """Lists and series become arrays. Images, sentences and their pairs become objects."""
    if hasattr(inputs, "tocsr"):
        return DenseRows(inputs)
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
    if isinstance(inputs[0], tuple | list) and any(isinstance(part, str) for part in inputs[0][:1]):
        pairs = np.array(inputs, object)
        return pairs.T if isinstance(inputs, tuple) and len(inputs) == 2 else pairs
    # A tuple holds a model's several inputs, and a list holds rows, unless they are few and long.
    if isinstance(inputs, tuple) or (hasattr(inputs[0], "shape") and len(inputs) <= 3):
        return tuple(map(_as_arrays, inputs))
    try:
        return np.stack([to_numpy(row) for row in inputs])
    except ValueError as error:
        raise PlanefoldError("The rows have different shapes. Pad them to one length.") from error


def _stored(inputs: Any, y: Any, runner: Runner, options: ModelOptions, columns: Columns) -> Feed:
    main, count = arrays(inputs)[0], len(y) if isinstance(y, Sized) else None
    if main.ndim in (2, 3) and len(main) != count == main.shape[1]:  # The steps come first.
        inputs = mapped(lambda x: x if len(x) == count else x.swapaxes(0, 1), inputs)
        main = arrays(inputs)[0]
    if any(len(array) != len(main) for array in arrays(inputs)):
        raise PlanefoldError(f"Each input needs the same rows, first, but got {describe(inputs)}.")
    data = labelled(y, len(main), columns)
    places, scaling = data.row_numbers - 1, scaling_of(options.preprocess)
    if main is inputs and isinstance(main, np.ndarray) and main.dtype.kind in "OUT":
        if is_image(main[0]):
            return Images.of(data, main, runner, options)
        texts = main.astype(object)
        parts = texts[places].reshape(len(places), -1)
        for row, own in zip(data.row_numbers, parts, strict=True):
            if len(own) > 2 or not all(isinstance(text, str) for text in own):
                raise PlanefoldError(
                    f"Row {row} of the inputs is not text, or a pair: {main[row - 1]!r:.60}."
                )
        return Sentences(replace(data, examples=joined(parts.T)), texts, places, runner)
    if main is inputs and main.ndim in (2, 3):
        some = main[places[sample(len(places), TRIED_ROWS)]]
        scaling = as_taken(runner, some, scaling) or scaling
    return Numbers(data, inputs, places, scaling)
