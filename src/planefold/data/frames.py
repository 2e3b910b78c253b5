"""Tables that are already in memory: data frames and arrays."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.spelling import decimal_marks
from planefold.data.table import Column, Table, check_size, read_column, unique_names
from planefold.errors import PlanefoldError


def is_frame(source: Any) -> bool:
    return hasattr(source, "columns") and not isinstance(source, np.ndarray)


def memory_table(source: Any) -> Table:
    """A data frame, or an array of shape (rows, features) whose columns become x1, x2 and so on."""
    if is_frame(source):
        columns = _frame_columns(source)
    else:
        X = _array(source, "X")
        X = X[:, None] if X.ndim == 1 else X
        if X.ndim != 2:
            raise PlanefoldError(f"X needs the shape (rows, features), but got {X.shape}.")
        check_size(*X.shape)
        columns = [column_of(f"x{j + 1}", X[:, j]) for j in range(X.shape[1])]
    if not columns or not len(columns[0].numbers):
        raise PlanefoldError(f"The data has no {'rows' if columns else 'columns'}.")
    return Table("data", columns, np.zeros(len(columns[0].numbers), bool), is_frame(source))


def label_column(y: Any, rows: int, name: str | None) -> Column:
    """The y of (X, y): a series, or an array of shape (rows,) or (rows, 1)."""
    if hasattr(y, "to_frame"):
        name = name or (None if y.name else "label")
        y = y.to_frame()
    if is_frame(y):
        columns = _frame_columns(y)
        shape = (len(y), len(columns))
    else:
        values = _array(y, "y")
        shape, columns = values.shape, [column_of("label", values.ravel())]
    if shape not in ((rows,), (rows, 1)):
        raise PlanefoldError(
            f"y needs one label for each of X's {rows:,} rows, but got the shape {shape}."
            + " For one-hot labels, give y.argmax(axis=1)." * (len(shape) == 2 and shape[0] == rows)
        )
    return replace(columns[0], name=name or columns[0].name)


def column_of(name: str, values: Array) -> Column:
    if values.dtype.kind in "iufb":
        numbers = values.astype(float)
        numbers[np.isinf(numbers)] = np.nan
        return Column(name, numbers, lambda: _cells(values), categorical=values.dtype.kind == "b")
    cells = _cells(values.astype(str) if values.dtype.kind in "mMS" else values)
    numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells], float)
    rest = [str(cells[i]) for i in np.flatnonzero(~np.isfinite(numbers))]
    [mark] = decimal_marks([rest[:: 1 + len(rest) // 1000]])
    column = read_column(name, numbers, rest, mark, lambda: cells)
    return replace(column, categorical=all(isinstance(cell, str | bool) for cell in cells))


def _cells(values: Array) -> list[Any]:
    def cell(value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, str):
            return value
        if isinstance(value, int | float):
            return value if abs(value) <= sys.float_info.max else ""  # NaN fails this too.
        return "" if value is None else str(value)

    return list(map(cell, values.tolist()))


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


def _frame_columns(source: Any) -> list[Column]:
    import narwhals as nw

    names = unique_names(list(getattr(source, "column_names", source.columns)))
    if hasattr(source, "set_axis"):  # pandas allows names that repeat, or are not text.
        source = source.set_axis(names, axis=1)
    try:
        frame = nw.from_native(source, eager_only=True)
    except TypeError as error:
        raise PlanefoldError(
            f"Cannot read a {type(source).__name__}. Give a pandas or Polars frame in memory."
        ) from error
    check_size(*frame.shape)
    columns = []
    for name, series in zip(names, frame.iter_columns(), strict=True):
        if series.dtype.is_numeric():
            values = series.cast(nw.Float64).to_numpy()
        else:
            values = np.fromiter(series.to_list(), object, len(series))
            values[series.is_null().to_numpy()] = None
        column = column_of(name, values)
        columns.append(
            replace(column, categorical=True) if series.dtype == nw.Categorical else column
        )
    return columns
