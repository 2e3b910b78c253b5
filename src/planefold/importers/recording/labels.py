"""The Dataset of rows whose inputs are not a table: their labels, names and examples."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.images import fitted, is_image, open_image
from planefold.data.options import Columns
from planefold.data.thumbnails import as_pictures, channels_last, shrunk, thumbnail_size
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.source import Source, check_length, texts_for


def labelled(y: Any, count: int, columns: Columns) -> Dataset:
    """`count` rows with no features, less those whose label is missing. `y` may be None."""
    if not count:
        raise PlanefoldError("The data has no rows.")
    if columns.split is not None or isinstance(columns.name, str | int):
        raise PlanefoldError("These inputs have no columns. Give held_out= and name= for each row.")
    held_out = None if columns.held_out is None else to_numpy(columns.held_out)
    places = np.arange(count)[:, None]
    source = Source(places if y is None else (places, y), replace(columns, held_out=held_out))
    data = source.read(labelled=y is not None, features=[1])
    return replace(data, X=data.X[:, :0], features=(), schema=())


def with_examples(data: Dataset, examples: Any, rows: Array) -> tuple[Dataset, Array | None]:
    """The data with `examples` if they are text; if they are images, the pictures of `rows`."""
    if examples is None:
        return data, None
    check_length(examples, data.rows_read, "examples")
    chosen = data.row_numbers[rows] - 1
    if len(getattr(examples, "shape", ())) <= 1:
        examples = list(examples)
    if is_image(examples[0]):
        size = thumbnail_size(open_image(examples[0]).size)
        return data, np.concatenate([fitted([open_image(examples[i])], size) for i in chosen])
    if isinstance(examples[0], str):
        return replace(data, examples=texts_for(examples, data, "examples")), None
    images = channels_last(np.stack([to_numpy(examples[i]) for i in chosen]))
    if images is None:
        raise PlanefoldError(
            "examples= takes sentences, PIL images, or an array of images such as (rows, height, "
            f"width, 3), but its rows have the shape {tuple(np.shape(examples[0]))}."
        )
    return data, as_pictures(shrunk(images))
