"""A `.npz` file of numbers with a JSON header, read without trusting it."""

import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, TypeVar, final

import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_input, whole_file

HEADER = "planefold"
HEADER_BYTES = 50_000_000
MOST_ARRAYS = 5000
# Runs are saved uncompressed. One that was packed later may swell by this much, and no more.
SWELLING, FREE_BYTES = 20, 50_000_000

# What zipfile, NumPy and json raise at bad bytes, and what a header of the wrong shape causes.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError, TokenError,
    ValueError, LookupError, TypeError, OverflowError, AttributeError,
)  # fmt: skip

Header = dict[str, Any]
T = TypeVar("T")


@final
@dataclass(frozen=True)
class Arrays:
    """A file's arrays whose names start with `prefix`. Each is checked as it is taken."""

    stored: Mapping[str, Array]
    prefix: str = ""

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.stored

    def under(self, prefix: str) -> "Arrays":
        return Arrays(self.stored, self.prefix + prefix)

    def take(self, name: str, *shape: int | None, kind: Any = float, gaps: bool = False) -> Array:
        """The array as `kind`. None in `shape` is any length, and `gaps` allows NaN."""
        name = self.prefix + name
        require(name in self.stored, name)
        array = self.stored[name]
        require(np.can_cast(array.dtype, kind, "same_kind") and array.ndim == len(shape), name)
        require(all(n in (None, m) for n, m in zip(shape, array.shape, strict=True)), name)
        require(len(array) and not (np.isinf(array) if gaps else ~np.isfinite(array)).any(), name)
        return array.astype(kind, copy=False)

    def maybe(self, name: str, *shape: int | None, kind: Any = float) -> Array | None:
        """Like `take`, for an array that may be absent."""
        return self.take(name, *shape, kind=kind) if name in self else None


def pack_json(value: Any) -> Array:
    """The UTF-8 bytes of `value` as JSON."""
    return np.frombuffer(json.dumps(value, allow_nan=False, default=_plain).encode(), np.uint8)


def texts(values: Any) -> tuple[str, ...]:
    require(isinstance(values, list) and all(isinstance(v, str) for v in values), "a name or note")
    return tuple(values)


def labels(values: Any) -> tuple[Any, ...]:
    plain = isinstance(values, list) and all(isinstance(v, str | int | float) for v in values)
    require(plain and len(set(values)) == len(values), "a list of classes or categories")
    return tuple(values)


def require(holds: Any, what: str) -> None:
    if not holds:
        raise PlanefoldError(f"{what} is missing, damaged, or at odds with the rest of the run.")


def write_archive(path: PathLike, header: Array, arrays: Mapping[str, Any]) -> None:
    """Write the file whole or not at all. `header` is from `pack_json`."""
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez(file, **{**arrays, HEADER: header})


def read_archive(path: PathLike, assemble: Callable[[Header, Arrays], T]) -> T:
    """What `assemble` makes of the file. Nothing in it is ever executed."""
    path = check_input(path, "a saved run")
    try:
        with zipfile.ZipFile(path) as archive:
            if f"{HEADER}.npy" not in archive.namelist():
                raise PlanefoldError("it is not a Planefold run, such as `planefold train` saves.")
            _check_claims(archive, path.stat().st_size)
            arrays = {name[:-4]: _read(archive, name) for name in archive.namelist()}
        limits.check(arrays[HEADER].nbytes, HEADER_BYTES, "bytes of header")
        header = json.loads(arrays[HEADER].tobytes())
        json.dumps(header, allow_nan=False)  # Raises at NaN and infinity.
        return assemble(header, Arrays(arrays))
    except PlanefoldError as error:
        raise PlanefoldError(f"Cannot open {path}: {error}") from error
    except _DAMAGE as error:
        raise PlanefoldError(
            f"Cannot open {path}: it is damaged, or is not a Planefold run. "
            "Copy it again, or train again."
        ) from error


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a number, a text or a list")


def _check_claims(archive: zipfile.ZipFile, size: int) -> None:
    members = archive.infolist()
    limits.check(len(members), MOST_ARRAYS, "arrays")
    claimed = sum(member.file_size for member in members)
    if claimed > FREE_BYTES + SWELLING * size:
        raise PlanefoldError(f"its {size:,} bytes claim to hold {claimed:,}, which no run does.")
    # Other methods unpack without a bound, whatever size is claimed.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile


def _read(archive: zipfile.ZipFile, name: str) -> Array:
    """One array, once its header is known to claim just the bytes that follow it."""
    with archive.open(name) as member:
        require(np.lib.format.read_magic(member) == (1, 0), "an array")
        shape, _, kind = np.lib.format.read_array_header_1_0(member)
        held = archive.getinfo(name).file_size - member.tell()
        require(kind.kind in "biuf" and math.prod(shape) * kind.itemsize == held, "an array")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
