"""Files whose cells are a program's values: Parquet, JSON Lines and NumPy's own."""

import json
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column, column_of
from planefold.data.formats.stored import TableFile
from planefold.data.frames import frame_columns, label_column
from planefold.data.table import LABEL_NAMES, RawTable, check_bytes, check_size, unique_names
from planefold.data.writing import BATCH, csv_lines, frame_lines
from planefold.errors import PlanefoldError, listed

SAVE_AS = "Save it as CSV, JSON Lines, XLSX or Parquet."
_RUN_HEADER = "planefold"  # The array that every saved run has.


def read_parquet(path: Path, mark: str) -> TableFile:
    import polars as pl

    try:
        scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        header = scan.collect_schema().names()
        check_size(scan.select(pl.len()).collect().item(), len(header))
        sizes = scan.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
        check_bytes(sum(size.item() for size in sizes.collect(engine="streaming")))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0].replace(path.absolute().as_posix(), path.name)
        raise PlanefoldError(
            f"Cannot read {path.name}, which may be damaged or cut short ({cause[:200]})."
        ) from error
    file = _file(path.name, frame_columns(frame, mark))
    if any(kind.is_nested() or kind in (pl.Binary, pl.Duration) for kind in frame.dtypes):
        return file  # Polars has no text for these.
    frame.columns = list(map(str, range(frame.width)))  # A name could be taken for a pattern.
    return file._replace(lines=lambda: map(frame_lines, frame.iter_slices(BATCH)))


def read_json_lines(lines: Iterable[str], name: str, mark: str) -> TableFile:
    """An object a line. Its keys name the columns, and one that is missing is a gap."""
    cells: dict[str, list[object]] = {}
    rows = 0
    for number, line in enumerate(lines, 1):
        line = line.strip("\ufeff, \t\n")
        if line and not line.startswith(("#", "//", "```")):
            for key, value in _record(line, number, name, is_first=not rows).items():
                if key not in cells:
                    check_size(rows, len(cells) + 1)
                column = cells.setdefault(key, [])
                column += [None] * (rows - len(column)) + [value]
            rows += 1
    if rows == 1 and any(isinstance(column[0], list | dict) for column in cells.values()):
        raise _plain_json(name)
    check_size(rows, len(cells))
    padded = (column + [None] * (rows - len(column)) for column in cells.values())
    named = zip(unique_names([*cells]), padded, strict=True)
    return _file(name, [_as_typed(column_of(key, values, mark)) for key, values in named])


def _as_typed(column: Column) -> Column:
    """People type into a text file, so its words are read as a CSV file's are: "Yes " is yes."""
    is_words = not column.filled and all(isinstance(cell, str) for cell in column.levels.cells)
    return replace(column, literal=not is_words)


def _record(line: str, number: int, name: str, *, is_first: bool) -> dict[str, object]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if isinstance(record, dict):
        return record
    if is_first:
        raise _plain_json(name)
    raise PlanefoldError(f"Line {number} of {name} is not a whole JSON object. Mend or remove it.")


def _plain_json(name: str) -> PlanefoldError:
    return PlanefoldError(f"{name} is JSON, but not one object a line. {SAVE_AS}")


def packed_arrays(path: Path | BinaryIO) -> list[str]:
    """The names of the arrays in a `.npz` file. Any other file has none."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return []
    return [name[:-4] for name in names] if all(name.endswith(".npy") for name in names) else []


def holds_arrays(path: Path | BinaryIO) -> bool:
    """Whether this is a `.npz` file of the user's own arrays, and not a saved run."""
    return _RUN_HEADER not in (packed_arrays(path) or [_RUN_HEADER])


def read_arrays(path: Path, mark: str) -> TableFile:
    """A `.npy` file is a table with no header. The arrays of a `.npz` file stand side by side."""
    if _RUN_HEADER in (packed := packed_arrays(path)):
        raise PlanefoldError(f"{path.name} is a saved run. Its rows are load(path).data.")
    try:
        if packed:
            with np.load(path, allow_pickle=False) as archive:
                check_bytes(sum(member.file_size for member in archive.zip.infolist()))
                arrays = dict(archive)
        else:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
            arrays = {field: array[field] for field in array.dtype.names or ()} or {"arr_0": array}
    except PlanefoldError:
        raise
    except (ValueError, EOFError, MemoryError, TokenError, zipfile.BadZipFile, zlib.error) as error:
        raise PlanefoldError(
            f"{path.name} is damaged, or holds Python objects, which could run code. "
            "Save it again with arrays of numbers or text alone."
        ) from error
    if len(lengths := {array.shape[:1] for array in arrays.values()}) > 1 or lengths == {()}:
        shapes = listed(f"{name} {array.shape}" for name, array in arrays.items())
        raise PlanefoldError(
            f"The arrays of {path.name} need the same rows, but are: {shapes}. "
            "Load it in Python, and give (X, y)."
        )
    rows = len(next(iter(arrays.values())))
    check_size(rows, sum(math.prod(array.shape[1:]) for array in arrays.values()))
    columns = [c for name, array in arrays.items() if rows for c in _columns(name, array, mark)]
    headed = not all(name.startswith("arr_") for name in arrays)  # NumPy's own names say nothing.
    names = unique_names([column.name if headed else "" for column in columns])
    named = [replace(column, name=name) for column, name in zip(columns, names, strict=True)]
    return _file(path.name, named, headed=headed)


def _columns(name: str, array: Array, mark: str) -> list[Column]:
    """One column, or several called x1, x2 and so on. The label may be one-hot."""
    if (single := name.lower().removesuffix("s")) in LABEL_NAMES:
        return [replace(label_column(array, len(array), mark), name=single)]
    if array.ndim == 1:
        return [column_of(name, np.array(array), mark)]
    stem, flat = "x" if name == "X" else name, np.array(array).reshape(len(array), -1)
    return [column_of(f"{stem}{j}", values, mark) for j, values in enumerate(flat.T, 1)]


def _file(name: str, columns: Sequence[Column], *, headed: bool = True) -> TableFile:
    if not columns or not (rows := columns[0].rows):
        raise PlanefoldError(f"{name} has no rows of data.")

    def lines() -> Iterator[list[str]]:
        texts = [np.array(list(map(str, column.levels.cells)), object) for column in columns]
        for start in range(0, rows, BATCH):
            places = (column.levels.places[start : start + BATCH] for column in columns)
            yield csv_lines([own[at].tolist() for own, at in zip(texts, places, strict=True)])

    table = RawTable(name, columns, np.zeros(rows, bool), headed=headed)
    return TableFile(table, [], np.arange(rows), np.full(rows, len(columns)), lines)
