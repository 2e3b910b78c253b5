"""Tables that are already in memory: data frames and arrays."""

from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column, column_of
from planefold.data.table import RawTable, check_size, unique_names
from planefold.errors import PlanefoldError


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and not isinstance(source, np.ndarray)


def memory_table(source: Any, decimal: str = "") -> RawTable:
    """A data frame, or an array of shape (rows, features) whose columns become x1, x2 and so on."""
    if is_frame(source):
        columns = frame_columns(source, decimal)
    else:
        X = _array(source, "X")
        X = X[:, None] if X.ndim == 1 else X
        if X.ndim != 2:
            raise PlanefoldError(f"X needs the shape (rows, features), but got {X.shape}.")
        check_size(*X.shape)
        columns = [column_of(f"x{j + 1}", X[:, j], decimal) for j in range(X.shape[1])]
    if not columns or not columns[0].rows:
        raise PlanefoldError(f"The data has no {'rows' if columns else 'columns'}.")
    broken, headed = np.zeros(columns[0].rows, bool), is_frame(source)
    return RawTable("data", columns, broken, headed=headed, is_input=not headed)


def rows_first(X: Any, y: Any) -> tuple[Any, Any]:
    """(X, y) with a row for each example, where they come as (features, rows) and (1, rows)."""
    across, down = list(getattr(X, "shape", ())), list(getattr(y, "shape", ()))
    turned = len(across) == len(down) == 2 and across[1] == down[1] > 1
    # With as many features as rows of y, one-hot labels could lie either way.
    if turned and (across[0] != down[0] or down[0] == 1):
        return _array(X, "X").T, _array(y, "y").T
    return X, y


def label_column(y: Any, rows: int, decimal: str = "") -> Column:
    """The y of (X, y): one label a row, or one-hot rows. Its name is "" if it has none."""
    if hasattr(y, "to_frame"):
        columns = frame_columns(y.to_frame(), decimal)
        columns = [replace(column, name=column.name if y.name else "") for column in columns]
    elif is_frame(y):
        columns = frame_columns(y, decimal)
    else:
        values = np.atleast_1d(_array(y, "y"))
        if values.ndim > 2 or len(values) != rows:
            raise _wrong_labels(rows, values.shape)
        columns = [column_of("", cells, decimal) for cells in values.reshape(rows, -1).T]
    if not columns or columns[0].rows != rows:
        raise _wrong_labels(rows, y.shape)
    if len(columns) == 1:
        return columns[0]
    hot = np.transpose([column.numbers for column in columns])
    if not np.isin(hot, (0, 1)).all() or (hot.sum(axis=1) != 1).any():
        raise _wrong_labels(rows, hot.shape)
    names = [column.name or place for place, column in enumerate(columns)]
    return replace(column_of("", np.array(names)[hot.argmax(axis=1)]), categorical=True)


def _wrong_labels(rows: int, shape: tuple[int, ...]) -> PlanefoldError:
    return PlanefoldError(
        f"y needs one label, or one one-hot row, for each of X's {rows:,} rows, but got the "
        f"shape {shape}."
    )


def _array(values: Any, what: str) -> Array:
    if hasattr(values, "toarray"):  # A sparse matrix.
        check_size(*values.shape)
        return values.toarray()
    if hasattr(values, "detach"):  # A tensor.
        values = values.detach().cpu()
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise PlanefoldError(f"{what} must be an array, with rows of equal length.") from error
    if np.ma.is_masked(values):
        return np.where(values.mask, None, array)  # type: ignore[call-overload]
    # NumPy would turn a list's numbers into text if one item were text.
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def frame_columns(frame: Any, decimal: str) -> list[Column]:
    """The columns of a pandas or Polars frame, or of an Arrow table."""
    if not isinstance(getattr(frame, "shape", (None,))[0], int):
        raise PlanefoldError(
            f"Cannot read a {type(frame).__name__}. Give a pandas or Polars frame in memory."
        )
    check_size(*frame.shape)
    given = list(getattr(frame, "column_names", frame.columns))
    # pandas allows names that repeat, so its columns cannot be looked up.
    parts = [s for _, s in frame.items()] if hasattr(frame, "items") else [frame[n] for n in given]
    columns = []
    for name, series in zip(unique_names(given), parts, strict=True):
        kind = str(getattr(series, "dtype", None) or series.type).lower()
        # NumPy has no such integers.
        column = column_of(name, series.to_list() if "int128" in kind else series, decimal)
        columns.append(replace(column, categorical=kind.startswith(("categor", "enum", "dict"))))
    return columns
