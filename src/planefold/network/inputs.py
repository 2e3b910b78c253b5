"""Reading the rows that a network is asked about."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, listed
from planefold.network.features import Feature


def read_rows(X: Any, schema: Sequence[Feature]) -> Array:
    """(rows, features) of numbers, category codes and NaN.

    A data frame, a row of one or a dictionary is matched by name. It holds the user's own values,
    as do rows with text in them. Rows of numbers alone hold codes.
    """
    features = [feature.name for feature in schema]
    names = list(X.columns if hasattr(X, "columns") else X.keys() if hasattr(X, "keys") else ())
    if set(features) <= set(names):
        return _encoded([X[name] for name in features], schema)
    if set(features) & set(names) or not (nameless(names) or nameless(features)):
        raise PlanefoldError(
            f"The network takes {listed(features)}, but got {listed(names)}. "
            "Rename the columns, or give an array in the network's order."
        )
    if len(names) == len(features):
        return _encoded([X[name] for name in names], schema)
    try:
        x = np.asarray(X, dtype=float)
    except (TypeError, ValueError):
        x = np.asarray(X, dtype=object)
    if x.ndim < 2:
        x = x.reshape(-1, 1) if len(features) == 1 else x.reshape(1, -1)
    if x.shape[1:] != (len(features),):
        raise PlanefoldError(
            f"The network takes rows of {len(features)} features ({listed(features)}), "
            f"but got shape {x.shape}."
        )
    return _encoded(list(x.T), schema) if x.dtype == object else x


def nameless(names: Iterable[object]) -> bool:
    """Whether these are the names that columns get when they come with none."""
    return all(not isinstance(n, str) or re.fullmatch(r"(x|column )\d+", n) for n in names)


def _encoded(columns: list[Any], schema: Sequence[Feature]) -> Array:
    encoded = [feature.encode(cells) for feature, cells in zip(schema, columns, strict=True)]
    if len({len(column) for column in encoded}) > 1:
        raise PlanefoldError("The columns must all have the same number of rows.")
    return np.column_stack(encoded)
