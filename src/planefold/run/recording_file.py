"""A Recording as part of a run file."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.network import RecordedLayer
from planefold.run.archive import Arrays, Header, require, texts
from planefold.run.network_file import network_parts, read_network
from planefold.run.recording import Recording
from planefold.run.shares import read_shares, shares_parts

MOST_CHECKPOINTS = 50


def recording_parts(recording: Recording) -> tuple[Header, dict[str, Any]]:
    """The recording's entries in the header, and its arrays."""
    header, arrays = _state_parts(recording)
    header["checkpoints"] = []
    for number, (epoch, then) in enumerate(recording.checkpoints):
        facts, values = _state_parts(then)
        header["checkpoints"].append(facts | {"epoch": epoch})
        # What training has not changed, such as the input, is stored once.
        values = {k: v for k, v in values.items() if not np.array_equal(v, arrays.get(k, ()))}
        arrays |= _under(f"checkpoint_{number}_", values)
    arrays |= {"rows": recording.rows} | shares_parts(recording.shares)
    if recording.pictures is not None:
        arrays["thumbnails"] = recording.pictures
    return header, arrays


def read_recording(header: Header, arrays: Arrays, data: Dataset) -> Recording:
    rows = arrays.take("rows", None, kind=int)
    require(rows[0] >= 0 and rows[-1] < len(data) and (np.diff(rows) > 0).all(), "rows")
    limits.check(len(header["checkpoints"]), MOST_CHECKPOINTS, "checkpoints")
    checkpoints = tuple(
        (float(facts["epoch"]), _read_state(facts, _checkpoint(arrays, n), data, rows))
        for n, facts in enumerate(header["checkpoints"])
    )
    final = _read_state(header, arrays, data, rows)
    require((np.diff([0, *(epoch for epoch, _ in checkpoints)]) >= 0).all(), "an epoch")
    require(all(then.architecture == final.architecture for _, then in checkpoints), "a checkpoint")
    pictures = arrays.maybe("thumbnails", len(rows), None, None, 3, kind=np.uint8)
    require(pictures is None or pictures.size, "thumbnails")
    return replace(
        final, checkpoints=checkpoints, pictures=pictures, shares=read_shares(arrays, data)
    )


def _state_parts(recording: Recording) -> tuple[Header, dict[str, Any]]:
    """What changes as a model trains."""
    header: Header = {
        "layers": [{"name": layer.name, "pooling": layer.pooling} for layer in recording.layers],
        "cut": recording.cut,
        "graded": recording.graded,
        "margins": recording.margins,
        "head": None,
    }
    arrays = {f"values_{number}": layer.values for number, layer in enumerate(recording.layers)}
    if recording.scores is not None:
        arrays["scores"] = recording.scores
    if recording.head:
        header["head"], weights = network_parts(recording.head)
        arrays |= _under("head_", weights)
    return header, arrays


def _read_state(header: Header, arrays: Arrays, data: Dataset, rows: Array) -> Recording:
    layers = []
    for number, entry in enumerate(header["layers"]):
        name, pooling = texts([entry["name"], entry["pooling"]])
        values = arrays.take(f"values_{number}", len(rows), None, kind=np.float32)
        layers.append(RecordedLayer(name, values, pooling))
    require(layers and all(layer.values.size for layer in layers), "a layer")
    scores = arrays.maybe("scores", len(data), len(data.classes) or 1)
    head = read_network(header["head"], arrays.under("head_")) if header["head"] else None
    if head:
        fits = len(head.features) == layers[-1].values.shape[1] and head.classes == data.classes
        require(fits and scores is not None, "the head")
    cut, graded = float(header["cut"]), bool(header["graded"])
    margins = bool(header.get("margins"))
    return Recording(tuple(layers), rows, scores, head, cut=cut, graded=graded, margins=margins)


def _checkpoint(arrays: Arrays, number: int) -> Arrays:
    """A checkpoint's arrays, with the final recording's where it has none of its own."""
    own = f"{arrays.prefix}checkpoint_{number}_"
    changed = {
        arrays.prefix + k.removeprefix(own): v
        for k, v in arrays.stored.items()
        if k.startswith(own)
    }
    return Arrays({**arrays.stored, **changed}, arrays.prefix)


def _under(prefix: str, arrays: dict[str, Any]) -> dict[str, Any]:
    return {prefix + name: values for name, values in arrays.items()}
