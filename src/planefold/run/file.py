"""A Run as a `.npz` file: arrays of numbers and a JSON header. docs/training.md has the layout."""

import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from tokenize import TokenError
from typing import Any

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_input, check_output, whole_file
from planefold.network import Encoder, Layer, Network
from planefold.run.history import History

Fields = dict[str, Any]  # Those of a Run.

FORMAT = 1
HEADER = "planefold"
HEADER_BYTES = 10_000_000
# Runs are saved uncompressed. One that was packed later may swell by this much, and no more.
SWELLING, FREE_BYTES = 20, 50_000_000

# What zipfile, NumPy and json raise at bad bytes, and what a header of the wrong shape causes.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError,
    ValueError, LookupError, TypeError, OverflowError,
)  # fmt: skip


def write(run: Fields, path: PathLike) -> None:
    """Write a run, whole or not at all."""
    check_output(path, [".npz"])
    try:
        header, arrays = _take_apart(run)
        text = json.dumps(header, allow_nan=False, default=_plain)
        _assemble(json.loads(text), arrays)  # Never write what could not be opened again.
    except (ValueError, TypeError) as error:
        raise PlanefoldError(f"Cannot save this run: {str(error).rstrip('.')}.") from error
    arrays[HEADER] = np.frombuffer(text.encode(), np.uint8)
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez(file, **arrays)


def read(path: PathLike) -> Fields:
    """Open a saved run. Nothing in the file is ever executed."""
    path = check_input(path, "a saved run")
    try:
        with zipfile.ZipFile(path) as archive:
            if f"{HEADER}.npy" not in archive.namelist():
                raise PlanefoldError("it is not a Planefold run, such as `planefold train` saves.")
            _check_claims(archive, path.stat().st_size)
            header = _header(_read(archive, f"{HEADER}.npy"))
            arrays = {name[:-4]: _read(archive, name) for name in archive.namelist()}
        return _assemble(header, arrays)
    except PlanefoldError as error:
        raise PlanefoldError(f"Cannot open {path}: {error}") from error
    except _DAMAGE as error:
        raise PlanefoldError(
            f"Cannot open {path}: it is damaged, or is not a Planefold run. "
            "Copy it again, or train again."
        ) from error


def _take_apart(run: Fields) -> tuple[dict[str, Any], dict[str, Any]]:
    network, data, input_map = run["model"], run["data"], run["model"].input_map
    header = {
        "format": FORMAT,
        "layers": [
            {"activation": layer.activation, "parameter": layer.parameter, "names": layer.names}
            for layer in network.layers
        ],
        "features": network.features,
        "classes": network.classes,
        "terms": input_map and input_map.terms,
        "data": None,
        "settings": dict(run["settings"]),
        "notes": run["notes"],
    }
    arrays = {"targets": network.targets, "held_out": run["held_out"], "bounds": run["bounds"]}
    for number, layer in enumerate(network.layers):
        arrays |= {f"weights_{number}": layer.weights, f"bias_{number}": layer.bias}
    if input_map:
        arrays |= {"centre": input_map.centre, "scale": input_map.scale}
    if data is not None:
        arrays |= {"X": data.X, "y": data.y, "row_numbers": data.row_numbers}
        header["data"] = {
            f.name: getattr(data, f.name)
            for f in fields(data)
            if f.name not in (*arrays, "schema", "held_out", "row_names", "examples")
        }
    if run["history"] is not None:
        arrays |= {f.name: getattr(run["history"], f.name) for f in fields(History)}
    return header, {name: np.asarray(a) for name, a in arrays.items() if a is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a number, a text or a list")


def _check_claims(archive: zipfile.ZipFile, size: int) -> None:
    members = archive.infolist()
    limits.check(len(members), 2 * limits.LAYERS + 20, "arrays")
    claimed = sum(member.file_size for member in members)
    if claimed > FREE_BYTES + SWELLING * size:
        raise PlanefoldError(f"its {size:,} bytes claim to hold {claimed:,}, which no run does.")
    # Other methods unpack without a bound, whatever size is claimed.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    """One array, once its header is known to claim just the bytes that follow it."""
    with archive.open(name) as member:
        _require(np.lib.format.read_magic(member) == (1, 0), "an array")
        shape, _, kind = np.lib.format.read_array_header_1_0(member)
        held = archive.getinfo(name).file_size - member.tell()
        _require(kind.kind in "biuf" and math.prod(shape) * kind.itemsize == held, "an array")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def _header(text: Array) -> dict[str, Any]:
    limits.check(text.nbytes, HEADER_BYTES, "bytes of header")
    header = json.loads(text.tobytes())
    if header["format"] > FORMAT:
        raise PlanefoldError(
            f"it has format {header['format']}, and this Planefold reads up to {FORMAT}. "
            "Upgrade Planefold."
        )
    _require(header["format"] == FORMAT, "the format number")
    json.dumps(header, allow_nan=False)  # Raises at NaN and infinity.
    return header


def _assemble(header: Mapping[str, Any], arrays: Mapping[str, Array]) -> Fields:
    def take(name: str, *shape: int | None, kinds: str = "fiu", optional: bool = False) -> Any:
        """An array, having checked it. None in a shape is any length."""
        if name not in arrays:
            _require(optional, name)
            return None
        array = arrays[name]
        _require(array.dtype.kind in kinds and array.ndim == len(shape), name)
        _require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        _require(array.size > 0 and np.isfinite([array.min(), array.max()]).all(), name)
        return array.astype({"f": float, "i": int, "b": bool}[kinds[0]], copy=False)

    layers = [
        Layer(
            take(f"weights_{number}", None, None),
            take(f"bias_{number}", None),
            layer["activation"],
            float(layer["parameter"]),
            _texts(layer["names"]),
        )
        for number, layer in enumerate(header["layers"])
    ]
    terms = header["terms"]
    input_map = Encoder(terms, take("centre", None), take("scale", None)) if terms else None
    features, classes = _texts(header["features"]), _labels(header["classes"])
    targets = take("targets", None, None, optional=True)
    network = Network(layers, features, classes, targets, input_map)
    count = len(network.features)
    limits.check(count, limits.COLUMNS, "features")

    data = held_out = history = None
    if facts := header["data"]:
        rows = len(X := take("X", None, count))
        limits.check(rows, limits.ROWS, "rows")
        y = take("y", rows, kinds="iu" if classes else "fiu")
        _require(not classes or 0 <= y.min() <= y.max() < len(classes), "y")
        _require(_labels(facts["classes"]) == classes, "the list of classes")
        _require(len(facts["features"]) == count, "the list of features")
        _require(type(facts["rows_read"]) is int and facts["rows_read"] >= 0, "rows_read")
        label, name, credit = _texts([facts["label"], facts["name"], facts["credit"]])
        data = Dataset(
            X, y, _texts(facts["features"]), label, _labels(facts["classes"]), name,
            facts["rows_read"], take("row_numbers", rows, kinds="iu"), _texts(facts["left_out"]),
            credit,
        )  # fmt: skip
        held_out = take("held_out", rows, kinds="b", optional=True)
    if any(field.name in arrays for field in fields(History)):
        size = len(epochs := take("epochs", None))
        _require(epochs[0] >= 0 and (epochs[1:] >= epochs[:-1]).all(), "epochs")
        parameters = take("parameters", size, len(network.parameters))
        losses = take("train_loss", size), take("test_loss", size, optional=True)
        history = History(epochs, parameters, *losses)
    bounds = take("bounds", count, 2, optional=True)
    _require(bounds is None or (bounds[:, 0] <= bounds[:, 1]).all(), "bounds")
    _require(isinstance(header["settings"], dict), "settings")
    return {
        "model": network,
        "data": data,
        "held_out": held_out,
        "history": history,
        "settings": header["settings"],
        "notes": _texts(header["notes"]),
        "bounds": bounds,
    }


def _texts(values: Any) -> tuple[str, ...]:
    _require(isinstance(values, list) and all(isinstance(v, str) for v in values), "a name or note")
    return tuple(values)


def _labels(values: Any) -> tuple[Any, ...]:
    plain = isinstance(values, list) and all(isinstance(v, str | int | float) for v in values)
    _require(plain and len(set(values)) == len(values), "the list of classes")
    return tuple(values)


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise PlanefoldError(f"{what} is missing, damaged, or at odds with the rest of the run.")
