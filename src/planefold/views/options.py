"""Reading the options that every view takes: the plane, the point X, bounds and names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, final

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.geometry.embedding import Embedding
from planefold.geometry.planes import feature_plane, plane_through
from planefold.geometry.slices import Plane
from planefold.network import Feature, Network
from planefold.network.layer import frozen_numbers
from planefold.options import as_float, items, matching
from planefold.run.run import Run
from planefold.views.naming import Names, layer_names

# A column, class or neuron in an option: its name, or its number from 1. See `position`.
Name = str | int | float | bool
# How a gap in X may be spelt, in lower case.
GAPS = ("", "missing", "?", "na", "nan", "none", "<na>")


@final
@dataclass(frozen=True, eq=False)
class Choices:
    """What the user chose, checked against a run. `x` maps features' positions to values."""

    plane: Plane | None = None
    x: Mapping[int, float] = field(default_factory=dict)
    bounds: Array | None = None
    names: Names | None = None

    @staticmethod
    def read(run: Run, *, plane: object, x: object, bounds: object, names: object) -> "Choices":
        return Choices(
            plane=None if plane is None else _plane(run, plane),
            x={} if x is None else _point(run.network, x),
            bounds=None if bounds is None else _window(bounds),
            names=_names(run, names) if names else None,
        )


def position(kind: str, wanted: object, names: Sequence[object]) -> int:
    """The place of a name, with case and outer spaces ignored, or of a number from 1.

    A class that is spoken as "churn = 1" or "class 1" also answers to its label alone.
    """
    text = str(wanted).strip()
    if (place := matching(text, names)) is not None:
        return place
    if (place := matching(text, [re.sub("^(.* =|class) ", "", str(n)) for n in names])) is not None:
        return place
    if not (text.isdecimal() and 1 <= int(text) <= len(names)):
        check_choice(kind, wanted, names)
    return int(text) - 1


def row_position(run: Run, number: object) -> int:
    """The place in the data of the row that has this number in its source."""
    if len(places := run.positions(items(number))) != 1:
        raise PlanefoldError(f"row takes one row number, not {number!r}.")
    return int(places[0])


def layer_number(network: Network, number: int) -> int:
    """A layer's number, checked. The first is 1, and the output layer the last."""
    check_choice("layer", number, range(1, len(network.layers) + 1))
    return number


def _plane(run: Run, choice: object) -> Plane:
    """The best plane, that of two features, or that through three rows."""
    if isinstance(choice, str) and choice == "best":
        return run.plane
    parts, network = items(choice), run.network
    embedding, count = Embedding.of(network), len(network.features)
    X = run.data.X if run.data else np.zeros((0, count))
    if len(parts) == 3 and len(embedding.owners) > 1:
        return plane_through(X[run.positions(parts)], X, embedding).measured(network, X)
    features = [position("feature", part, network.features) for part in parts]
    if len(set(features)) != 2 or len(features) != 2:
        raise PlanefoldError(
            f"A plane is best, two different features, or three row numbers, not {listed(parts)}."
        )
    if coded := [network.features[i] for i in features if i not in embedding.numbers]:
        raise PlanefoldError(
            f"{coded[0]} holds categories, which have no order to draw along. Choose two numeric "
            "features or three rows, or leave plane out."
        )
    middle = np.zeros(count) if run.bounds is None else run.bounds.mean(axis=1)
    rest = embedding.standardiser(embedding(X))[0] if len(X) else embedding(middle)
    axes = np.searchsorted(embedding.numbers, features).tolist()
    return feature_plane(rest, axes, embedding).measured(network, X)


def _point(network: Network, values: Any) -> dict[int, float]:
    """From a value for each feature, or from a mapping or "name=value" text that gives some."""
    features, schema = network.features, network.schema
    if hasattr(values, "to_dict"):  # A row of a data frame, which may have other columns too.
        values = {name: values[name] for name in features if name in values} or list(values)
    if isinstance(values, str) and "=" in values:
        values = _pairs(values, features)
    if isinstance(values, Mapping):
        cells = {position("feature", name, features): cell for name, cell in values.items()}
    elif len(cells := dict(enumerate(items(values)))) != len(features):
        raise PlanefoldError(f"X needs one value for each of: {listed(features)}.")
    # An array of numbers is a row of `Dataset.X`, which holds categories as codes.
    coded = isinstance(values, np.ndarray) and values.dtype.kind in "fi"
    point = {i: _value(schema[i], cell, coded=coded) for i, cell in cells.items()}
    if not network.input_map and (gaps := [features[i] for i in point if np.isnan(point[i])]):
        raise PlanefoldError(f"X needs a value for {gaps[0]}, as this network reads no gaps.")
    return point


def _pairs(text: str, names: Sequence[str]) -> dict[str, str]:
    """Text such as "a=1, b=x" as a mapping. A value may hold commas, and either side an =."""
    pairs = {}
    for part in re.split(r",(?=[^,]*=)", text):
        cuts = [found.start() for found in re.finditer("=", part)] or [len(part)]
        cut = next((c for c in cuts if matching(part[:c], names) is not None), cuts[0])
        pairs[part[:cut].strip()] = part[cut + 1 :].strip()
    return pairs


def _value(feature: Feature, cell: object, *, coded: bool) -> float:
    """One of X's values as a number, a category's code, or NaN for a gap."""
    text, number, categories = str(cell).strip(), as_float(cell), feature.categories
    if coded and categories and number in range(UNSEEN, len(categories)):
        return number
    if cell is not None and (code := matching(text, categories)) is not None:
        return code
    if number in categories:
        return categories.index(number)
    if text.lower() in GAPS:
        return np.nan
    if categories:
        check_choice(f"value of {feature.name}", cell, categories)
    if isinstance(cell, bool | np.bool_):
        return float(cell)
    if not np.isfinite(number):
        raise PlanefoldError(f"X's value for {feature.name} must be a finite number, not {cell!r}.")
    return number


def _window(bounds: object) -> Array:
    """(x0, x1) or (x0, x1, y0, y1), from those numbers or from pairs."""
    edges = frozen_numbers(items(bounds), "Bounds").ravel()
    if len(edges) not in (2, 4) or not (edges[::2] < edges[1::2]).all():
        raise PlanefoldError(
            f"Bounds are ((x0, x1), (y0, y1)), each from low to high, not {bounds}."
        )
    return edges


def _names(run: Run, wanted: Any) -> Names:
    """The neurons' names, changed by a mapping from old names (as shown, or "h1") to new."""
    shown, plain = layer_names(run), run.network.neuron_names()
    known = list(dict.fromkeys(chain(*shown, *plain)))
    if not isinstance(wanted, Mapping):
        wanted = _pairs(",".join(map(str, items(wanted))), known)
    for old in wanted:
        check_choice("neuron", old, known)
    return [
        tuple(str(wanted.get(a, wanted.get(b, a))) for a, b in zip(*layer, strict=True))
        for layer in zip(shown, plain, strict=True)
    ]
