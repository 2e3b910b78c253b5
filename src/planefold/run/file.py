"""A Run as a `.npz` file. docs/run-file.md has the layout."""

import json
from dataclasses import fields
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_output
from planefold.network import UNSEEN, Network
from planefold.run.archive import (
    Arrays,
    Header,
    labels,
    pack_json,
    read_archive,
    require,
    texts,
    write_archive,
)
from planefold.run.history import History
from planefold.run.lens_file import lenses_parts, read_lenses
from planefold.run.migration import MIGRATIONS
from planefold.run.network_file import network_parts, read_network, read_schema, schema_parts
from planefold.run.recording_file import read_recording, recording_parts

Fields = dict[str, Any]  # Those of a Run.

FORMAT = 3
RECORDING = "recording/"


def write(run: Fields, path: PathLike) -> None:
    """Write a run, whole or not at all."""
    check_output(path, [".npz"])
    try:
        header, arrays = _take_apart(run)
        packed = pack_json(header)
        # Never write what could not be opened again.
        _assemble(json.loads(packed.tobytes()), Arrays(arrays))
    except (ValueError, TypeError) as error:
        raise PlanefoldError(f"Cannot save this run: {str(error).rstrip('.')}.") from error
    write_archive(path, packed, arrays)


def read(path: PathLike) -> Fields:
    return read_archive(path, _assemble)


def _take_apart(run: Fields) -> tuple[Header, dict[str, Array]]:
    header: Header = {"format": FORMAT, "settings": dict(run["settings"]), "notes": run["notes"]}
    header["embeds"] = run["embeds"]
    arrays: dict[str, Any]
    if isinstance(run["model"], Network):
        header["network"], arrays = network_parts(run["model"])
    else:
        header["recording"], own = recording_parts(run["model"])
        arrays = {RECORDING + name: array for name, array in own.items()}
    header["lenses"], of_lenses = lenses_parts(run["lenses"])
    arrays |= of_lenses | {"held_out": run["held_out"], "bounds": run["bounds"]}
    if (data := run["data"]) is not None:
        plain = (
            "label",
            "classes",
            "name",
            "rows_read",
            "left_out",
            "credit",
            "group_by",
            "time_by",
        )
        header["data"] = {name: getattr(data, name) for name in plain}
        header["data"]["features"] = schema_parts(data.schema)
        arrays |= {"X": data.X, "y": data.y, "row_numbers": data.row_numbers}
        arrays |= {"given_held_out": data.held_out, "groups": data.groups, "times": data.times}
        if data.row_names is not None:
            arrays["row_names"] = pack_json(data.row_names)
        if data.examples is not None and data.examples.ndim == 1:
            arrays["texts"] = pack_json(data.examples)
        else:
            arrays["pictures"] = data.examples
    if run["history"] is not None:
        arrays |= vars(run["history"])
    return header, {name: np.asarray(a) for name, a in arrays.items() if a is not None}


def _assemble(header: Header, arrays: Arrays) -> Fields:
    if header["format"] > FORMAT:
        raise PlanefoldError(
            f"it has format {header['format']}, and this Planefold reads up to {FORMAT}. "
            "Upgrade Planefold."
        )
    while header["format"] in MIGRATIONS:
        header, arrays = MIGRATIONS[header["format"]](header, arrays)
    require(header["format"] == FORMAT, "the format number")
    require(isinstance(header["settings"], dict), "settings")
    run: Fields = {"settings": header["settings"], "notes": texts(header["notes"])}
    run["lenses"] = read_lenses(header.get("lenses", []), arrays)
    run["embeds"] = header["embeds"] is True
    data = run["data"] = _data(header["data"], arrays) if header.get("data") else None
    run["held_out"] = arrays.maybe("held_out", len(data), kind=bool) if data else None
    if "recording" in header:
        require(data, "data")
        recording = read_recording(header["recording"], arrays.under(RECORDING), run["data"])
        return run | {"model": recording}
    network = run["model"] = read_network(header["network"], arrays)
    if data:
        require(len(data.features) == len(network.features), "the list of features")
        require(network.classes in ((), data.classes), "the list of classes")
        require(network.input_map or not np.isnan(data.X).any(), "X")
    bounds = run["bounds"] = arrays.maybe("bounds", len(network.features), 2)
    require(bounds is None or (bounds[:, 0] <= bounds[:, 1]).all(), "bounds")
    return run | {"history": _history(network, arrays)}


def _data(facts: Header, arrays: Arrays) -> Dataset:
    schema, classes = read_schema(facts["features"]), labels(facts["classes"])
    rows = len(X := arrays.take("X", None, len(schema), gaps=True))
    limits.check(rows, limits.ROWS, "rows")
    for feature, codes in zip(schema, X.T, strict=True):
        if feature.categories:
            known = np.isin(codes, np.arange(UNSEEN, len(feature.categories)))
            require((known | np.isnan(codes)).all(), "X")
    y = arrays.take("y", rows, kind=int if classes else float)
    require(not classes or 0 <= y.min() <= y.max() < len(classes), "y")
    require(type(facts["rows_read"]) is int and facts["rows_read"] >= 0, "rows_read")
    label, name, credit = texts([facts["label"], facts["name"], facts["credit"]])
    group_by, time_by = texts([facts.get("group_by", ""), facts.get("time_by", "")])
    pictures = arrays.maybe("pictures", rows, None, None, 3, kind=np.uint8)
    return Dataset(
        X,
        y,
        features=tuple(feature.name for feature in schema),
        label=label,
        classes=classes,
        name=name,
        rows_read=facts["rows_read"],
        row_numbers=arrays.take("row_numbers", rows, kind=int),
        left_out=texts(facts["left_out"]),
        credit=credit,
        schema=schema,
        held_out=arrays.maybe("given_held_out", rows, kind=bool),
        row_names=_row_texts(arrays, "row_names", rows),
        examples=_row_texts(arrays, "texts", rows) if pictures is None else pictures,
        groups=arrays.maybe("groups", rows, kind=int),
        group_by=group_by,
        times=arrays.maybe("times", rows, kind=int),
        time_by=time_by,
    )


def _row_texts(arrays: Arrays, name: str, rows: int) -> Array | None:
    if name not in arrays:
        return None
    found = texts(json.loads(arrays.take(name, None, kind=np.uint8).tobytes()))
    require(len(found) == rows, name)
    return np.array(found, object)


def _history(network: Network, arrays: Arrays) -> History | None:
    if not any(field.name in arrays for field in fields(History)):
        return None
    size = len(epochs := arrays.take("epochs", None))
    require(epochs[0] >= 0 and (epochs[1:] >= epochs[:-1]).all(), "epochs")
    return History(
        epochs,
        arrays.take("parameters", size, len(network.parameters)),
        arrays.take("train_loss", size),
        test_loss=arrays.maybe("test_loss", size),
    )
