"""Finding the shape in which a model takes rows of pixels, by running it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from math import prod

import numpy as np

from planefold.arrays import Array
from planefold.data.thumbnails import pixel_layouts
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.importers.recording.batches import Tensor
from planefold.importers.recording.calling import outputs_of, plain_outputs
from planefold.importers.recording.feeds import Prepare
from planefold.importers.recording.runner import Runner

# Enough rows to tell how a table's columns are pixels.
TRIED_ROWS = 256


def takes(runner: Runner, inputs: Array) -> bool:
    """Whether the model runs on these rows in any way, such as one at a time."""
    with suppress(PlanefoldError):
        return bool(outputs_of(runner, inputs))
    return False


def as_taken(runner: Runner, some: Array, scaling: Prepare) -> Prepare | None:
    """`scaling`, and then the first layout in which the model takes `some` rows. None if none."""
    X = to_numpy(scaling(some))
    pair = X[[0, -1]].reshape(2, -1)
    # A convolution takes a lone row with no channel axis for an image of one channel, so the ways
    # that suit a whole batch come first.
    for is_taken in (_takes_as_batch, takes):
        for layout in _layouts(X):
            if is_taken(runner, pair[:, layout]):
                return partial(_laid_out, scaling, layout)
    return None


def _takes_as_batch(runner: Runner, pair: Array) -> bool:
    return any(x.shape[:1] == (2,) for x in plain_outputs(runner, pair).values())


def _laid_out(scaling: Prepare, layout: Array, batch: Tensor) -> Tensor:
    """The scaled rows in the shape of `layout`, which holds their values' places."""
    rows = scaling(batch).reshape(len(batch), -1)
    is_in_order = np.array_equal(layout.ravel(), np.arange(layout.size))
    return (rows if is_in_order else to_numpy(rows)[:, layout]).reshape(-1, *layout.shape)


def _layouts(X: Array) -> Iterator[Array]:
    """The rows as they are, as images with their channels first or last, flat, and as a signal."""
    places = np.arange(prod(X.shape[1:])).reshape(X.shape[1:])
    yield places
    images = [places[..., None]] if X.ndim == 3 else pixel_layouts(X)
    for image in images:
        yield from (np.moveaxis(image, 2, 0), image)
        if X.ndim == 2 and image.shape[2] == 1:
            yield image[..., 0]
    yield from [places.ravel()] if X.ndim == 3 else [places[None], places[:, None]]
