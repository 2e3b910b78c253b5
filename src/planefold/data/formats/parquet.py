"""A Parquet file. Its cells are a program's values, and are read as a data frame's are."""

import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.cells.column import column_of
from planefold.data.formats.database import connect, file_literal
from planefold.data.formats.stored import Block, TableFile
from planefold.data.table import Reading, Table, check_size, unique_names
from planefold.errors import PlanefoldError

_KEPT = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|BOOLEAN")
_REAL = re.compile(r"U?HUGEINT|FLOAT|DOUBLE|DECIMAL\(.*\)")


def read_parquet(path: Path, reading: Reading) -> TableFile:
    file = file_literal(path)
    source = f"read_parquet({file}, hive_partitioning = false)"
    try:
        with connect() as database:
            ask = database.execute
            [(rows,)] = ask(f"SELECT num_rows FROM parquet_file_metadata({file})").fetchall()
            header, types, *_ = zip(*ask(f"DESCRIBE FROM {source}").fetchall(), strict=True)
            check_size(rows, len(header))
            sizes = (
                f"SELECT coalesce(sum(total_uncompressed_size), 0) FROM parquet_metadata({file})"
            )
            [(size,)] = ask(sizes).fetchall()
            limits.check(size, 10 * limits.CELLS, "bytes in the unpacked file")
            terms = [f"#{j + 1}::{_read_as(kind)} AS c{j}" for j, kind in enumerate(types)]
            found = ask(f"SELECT {', '.join(terms)} FROM {source}").fetchnumpy()
    except duckdb.OutOfMemoryException as error:
        raise PlanefoldError(f"{path.name} does not fit in memory. Save fewer rows.") from error
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0].replace(path.absolute().as_posix(), path.name)
        raise PlanefoldError(
            f"Cannot read {path.name}, which may be damaged or cut short ({cause[:200]})."
        ) from error
    if not rows:
        raise PlanefoldError(f"{path.name} has no rows of data.")
    columns = [
        column_of(name, _unmasked(found.pop(f"c{j}")), reading.mark)
        for j, name in enumerate(unique_names(header))
    ]

    def blocks() -> Iterator[Block]:
        texts = ", ".join(f"coalesce(#{j + 1}::VARCHAR, '')" for j in range(len(header)))
        with connect() as database:
            database.execute(f"SELECT {texts} FROM {source}")
            while block := database.fetchmany(max(200, 100_000 // len(header))):
                yield list(zip(*block, strict=True))

    table = Table(path.name, columns, np.zeros(rows, bool))
    return TableFile(table, list(header), np.arange(rows), blocks)


def _read_as(kind: str) -> str:
    return kind if _KEPT.fullmatch(kind) else "DOUBLE" if _REAL.fullmatch(kind) else "VARCHAR"


def _unmasked(values: Array) -> Array:
    gaps, data = np.ma.getmaskarray(values), np.ma.getdata(values)
    if not gaps.any():
        return data
    return np.where(gaps, np.nan, data) if data.dtype.kind in "iuf" else np.where(gaps, None, data)  # type: ignore[call-overload]
