"""Reading the options that every view takes: the plane, the point X, bounds and names."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.geometry.planes import Plane, feature_plane, plane_through
from planefold.geometry.statistics import standardiser
from planefold.network.layer import frozen_numbers
from planefold.options import items
from planefold.run.run import Run

Names = list[tuple[str, ...]]


def position(kind: str, wanted: Any, names: Sequence[Any]) -> int:
    """The place of a name, with case and outer spaces ignored, or of a number from 1."""
    text = str(wanted).strip()
    for fold in (str.strip, lambda name: name.strip().casefold()):
        if fold(text) in (folded := [fold(str(name)) for name in names]):
            return folded.index(fold(text))
    if not (text.isdecimal() and 1 <= int(text) <= len(names)):
        check_choice(kind, wanted, names)
    return int(text) - 1


def row_position(run: Run, number: Any) -> int:
    """The place in the data of the row that has this number in its source."""
    if not run.data:
        raise PlanefoldError("Rows can only be chosen when there is data.")
    found = np.flatnonzero(run.data.row_numbers == frozen_numbers(number, "Row numbers").ravel()[0])
    if not len(found):
        raise PlanefoldError(
            f"Row {number} is not among the rows used, which are numbered from "
            f"{run.data.row_numbers[0]} to {run.data.row_numbers[-1]}, less any left out."
        )
    return int(found[0])


def chosen_plane(run: Run, choice: Any, ranges: Array) -> Plane:
    """The best plane, that of two features, or that through three rows."""
    if choice is None or (isinstance(choice, str) and choice == "best"):
        return run.plane
    parts, features = items(choice), run.network.features
    X = run.data.X if run.data else np.zeros((0, len(features)))
    if len(parts) == 3 and len(features) > 1:
        rows = [row_position(run, part) for part in parts]
        return plane_through(X[rows], X).judged(run.network, X)
    axes = [position("feature", part, features) for part in parts]
    if len(set(axes)) != 2 or len(axes) != 2:
        raise PlanefoldError(
            f"A plane is best, two different features, or three row numbers, not {listed(parts)}."
        )
    rest = standardiser(X)[0] if len(X) else ranges.mean(axis=1)
    return feature_plane(rest, axes).judged(run.network, X)


def chosen_point(values: Any, default: Array, features: Sequence[str]) -> Array:
    """A value for each feature, or a mapping that changes some by name."""
    point = default.copy()
    if hasattr(values, "to_dict"):  # A row of a data frame, which may have other columns too.
        values = {name: values[name] for name in features if name in values} or list(values)
    named = isinstance(values, Mapping)
    numbers = frozen_numbers(list(values.values()) if named else items(values), "X's values")
    if not named and numbers.shape != point.shape:
        raise PlanefoldError(f"X needs one value for each of: {listed(features)}.")
    point[[position("feature", name, features) for name in values] if named else ...] = numbers
    return point


def chosen_window(bounds: Any) -> Array:
    """(x0, x1) or (x0, x1, y0, y1), from those numbers or from pairs."""
    edges = frozen_numbers(items(bounds), "Bounds").ravel()
    if len(edges) not in (2, 4) or not (edges[::2] < edges[1::2]).all():
        raise PlanefoldError(
            f"Bounds are ((x0, x1), (y0, y1)), each from low to high, not {bounds}."
        )
    return edges


def chosen_names(wanted: Any, shown: Names, plain: Names) -> Names:
    """The neurons' names, changed by a mapping from old names (as shown, or "h1") to new."""
    if not isinstance(wanted, Mapping):
        wanted = dict(str(pair).partition("=")[::2] for pair in items(wanted))
    for old in wanted:
        check_choice("neuron", old, dict.fromkeys(chain(*shown, *plain)))
    return [
        tuple(str(wanted.get(a, wanted.get(b, a))) for a, b in zip(*layer, strict=True))
        for layer in zip(shown, plain, strict=True)
    ]
