"""Where to draw a model that comes with no data."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.imported import slopes
from planefold.network import Network
from planefold.network.layer import frozen_numbers
from planefold.options import items
from planefold.run.run import Run


def with_bounds(run: Run, given: Any) -> Run:
    """The run with the `given` bounds. With no data it needs some, and a note states them."""
    network = run.network
    if run.data and given is None:
        return run
    box = _default_bounds(network) if given is None else _given_bounds(given, len(network.features))
    if run.data:
        return replace(run, bounds=box)
    spans = [
        "in each category" if feature.categories else f"from {low:g} to {high:g}"
        for feature, (low, high) in zip(network.schema, box, strict=True)
    ]
    each = listed(map(" ".join, zip(network.features, spans, strict=True)), 6)
    where = f"every feature {spans[0]}" if len(set(spans)) == 1 else each
    advice = "\nGive data, or bounds= (--bounds), to draw it elsewhere." if given is None else ""
    note = f"There is no data, so the model is drawn with {where}.{advice}"
    return replace(run, bounds=box, notes=(*run.notes, note))


def _default_bounds(network: Network) -> Array:
    """From -1 to 1, unless scaling has moved the first layer's hyperplanes far from there."""
    encoder, count = network.input_map, len(network.features)
    centre, reach, size = np.zeros(count), np.ones(count), np.abs(slopes(network))
    bias = network.layers[0].bias
    are_far = np.mean(np.abs(bias) <= 2 * size.sum(axis=0)) < 0.5
    if encoder and (encoder.centre.any() or (encoder.scale != 1).any()):
        centre, reach = encoder.centre, 2 * np.abs(encoder.scale)
    elif size.any() and (network.fill is not None or are_far):
        # Around a typical row, or the point nearest to all the hyperplanes, as far as changes a
        # sum by about 4.
        reach = 4 / np.clip(np.where(size.any(axis=1), size.max(axis=1), 4), 1e-100, 1e100)
        nearest = reach * np.linalg.lstsq(slopes(network).T * reach, -bias)[0]
        centre = nearest if network.fill is None else network.fill
    unit = 10 ** np.floor(np.log10(reach))
    low, high = np.floor((centre - reach) / unit), np.ceil((centre + reach) / unit)
    box = np.stack([low * unit, high * unit], axis=1)
    for place, feature in enumerate(network.schema):
        if feature.categories:
            box[place] = 0, max(1, len(feature.categories) - 1)
    return box


def _given_bounds(given: Any, count: int) -> Array:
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
