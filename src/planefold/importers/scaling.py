"""`preprocess=`: what a model's inputs went through in training."""

from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.frameworks import to_numpy
from planefold.network.layer import frozen_numbers
from planefold.options import items


def means_and_scales(preprocess: object, *, allowed: str) -> tuple[Array, Array]:
    """The two vectors of `preprocess`. `allowed` is what the error says that it may be."""
    if not isinstance(preprocess, tuple | list | np.ndarray) or len(preprocess) != 2:
        raise PlanefoldError(f"preprocess must be {allowed}, not {preprocess!r:.60}.")
    means, scales = map(items, preprocess)
    pair = frozen_numbers(means, "Means").ravel(), frozen_numbers(scales, "Scales").ravel()
    if not pair[1].all():
        raise PlanefoldError("Inputs are divided by their scales, so give no scale of 0.")
    return pair


def scaling_of(preprocess: Any) -> Callable[[Any], Any]:
    """What a scaler, or (means, scales) for each feature or channel, does to a batch of rows."""
    if preprocess is None:
        return lambda batch: batch
    is_scaler = hasattr(preprocess, "transform")
    pair = means_and_scales((0, 1) if is_scaler else preprocess, allowed="a scaler or two vectors")
    means, scales = (part.astype(np.float32) for part in pair)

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
