"""The Dataset of rows whose inputs are not a table: their labels, names and examples."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.images import fitted, is_image, open_image
from planefold.data.options import Columns
from planefold.data.sources import dataset, unlabelled
from planefold.data.thumbnails import as_pictures, channels_last, shrunk, thumbnail_size
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy


def labelled(y: Any, count: int, columns: Columns) -> Dataset:
    """`count` rows with no features, less those whose label is missing. `y` may be None."""
    if not count:
        raise PlanefoldError("The data has no rows.")
    if columns.split is not None:
        raise PlanefoldError("These inputs have no columns. Give held_out= as a mask of the rows.")
    held_out = None if columns.held_out is None else to_numpy(columns.held_out)
    places, chosen = np.arange(count)[:, None], replace(columns, name=None, held_out=held_out)
    if y is None:
        data = unlabelled(places, columns=replace(chosen, label=None), features=[1])
    else:
        data = dataset((places, y), columns=chosen, features=[1])
    data = replace(data, X=data.X[:, :0], features=(), schema=())
    if columns.name is None:
        return data
    return replace(data, row_names=_texts(columns.name, count, "name")[data.row_numbers - 1])


def with_examples(data: Dataset, examples: Any, rows: Array) -> tuple[Dataset, Array | None]:
    """The data with `examples` if they are text; if they are images, the pictures of `rows`."""
    if examples is None:
        return data, None
    _check_length(examples, data.rows_read, "examples")
    chosen = data.row_numbers[rows] - 1
    if len(getattr(examples, "shape", ())) <= 1:
        examples = list(examples)
    if is_image(examples[0]):
        size = thumbnail_size(open_image(examples[0]).size)
        return data, np.concatenate([fitted([open_image(examples[i])], size) for i in chosen])
    if isinstance(examples[0], str):
        texts = _texts(examples, data.rows_read, "examples")
        return replace(data, examples=texts[data.row_numbers - 1]), None
    images = channels_last(np.stack([to_numpy(examples[i]) for i in chosen]))
    if images is None:
        raise PlanefoldError(
            "examples= takes sentences, PIL images, or an array of images such as (rows, height, "
            f"width, 3), but its rows have the shape {tuple(np.shape(examples[0]))}."
        )
    return data, as_pictures(shrunk(images))


def _texts(values: Any, count: int, option: str) -> Array:
    _check_length(values, count, option)
    return np.array([str(value) for value in values], object)


def _check_length(values: Any, count: int, option: str) -> None:
    length = 1 if isinstance(values, str) or not hasattr(values, "__len__") else len(values)
    if length != count:
        raise PlanefoldError(f"{option}= needs one for each of {count:,} rows, but has {length:,}.")
