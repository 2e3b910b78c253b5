"""Letting a model that takes categories as numbers take the categories themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from planefold.cells.spelling import ABSENT, folded, number
from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.network import UNSEEN, Encoder, Feature, Label
from planefold.network.encoder import Term

# What pandas, Polars and scikit-learn's DictVectorizer put between a column and a category.
SEPARATORS = ("_", "=")
GAP_NAMES = ("nan", "null", "<NA>", "None")


class Lookup(NamedTuple):
    """A number that the model takes: `base`, plus the value of each flag that is 1."""

    feature: int
    flags: Mapping[Term, float]
    base: float = 0.0


def with_dummies(
    model: Imported, cells: Mapping[str, Sequence[Label]], lacking: Sequence[str]
) -> Imported:
    """The model, reading the table's columns in place of the dummies that were made from them.

    `cells` holds each column's distinct cells, and `lacking` the inputs that the table lacks.
    """
    old = model.network().schema
    places = {feature.name: place for place, feature in enumerate(old) if feature.name in lacking}
    found: dict[int, tuple[str, Label | None]] = {}
    # The longest name first, so that soil_type_clay comes from soil_type and not from soil.
    for column in sorted(cells, key=len, reverse=True):
        for place, category in _dummies_of(column, cells[column], places).items():
            found.setdefault(place, (column, category))
    if not found:
        return model
    # A category may be in none of these rows, so that its name cannot be built from them.
    starts = [f"{column}{sign}" for column, _ in found.values() for sign in SEPARATORS]
    absent = [
        n for n, place in places.items() if place not in found and n.startswith(tuple(starts))
    ]
    for name in absent:
        start = max((start for start in starts if name.startswith(start)), key=len)
        found[places[name]] = start[:-1], name.removeprefix(start)
    if absent:
        model = model.noting(f"No row is in the category of {listed(absent)}.")
    schema: dict[str, Feature] = {}
    for place, feature in enumerate(old):
        if place not in found:
            schema[feature.name] = feature
        elif (column := found[place][0]) not in schema:
            own = [found[at][1] for at in sorted(found) if found[at][0] == column]
            coded = [cell for cell in own if cell is not None]
            others = [cell for cell in cells[column] if str(cell).strip() not in ABSENT]
            schema[column] = Feature(column, tuple(dict.fromkeys([*coded, *others])))
    order = {name: place for place, name in enumerate(schema)}
    plan: list[int | Lookup] = [order.get(feature.name, 0) for feature in old]
    for place, (column, category) in found.items():
        at, categories = order[column], schema[column].categories
        term: Term = ("missing", (at,))
        if category is not None:
            term = ("one_hot", (at, categories.index(category)))
        plan[place] = Lookup(at, {term: 1})
    return _recoded(model, tuple(schema.values()), plan)


def _dummies_of(
    column: str, cells: Sequence[Label], places: Mapping[str, int]
) -> dict[int, Label | None]:
    """The inputs that are named after a column's cells, each with its cell, or None for a gap."""
    spellings: dict[str, Label | None] = {}
    for cell in cells:
        spellings[str(cell).strip()] = cell
        if read := number(str(cell)):  # With a gap in its column, 3 is named 3.0.
            value = read.value(".")
            spellings |= {str(value): cell, f"{value:.0f}" if value.is_integer() else "": cell}
        if folded(str(cell)) in ("true", "false"):
            spellings |= {folded(str(cell)): cell, str(cell).title(): cell}
    spellings |= {str(cell): cell for cell in cells}
    spellings |= {name: None for name in GAP_NAMES if name == "nan" or name not in spellings}
    names = {f"{column}{sign}{text}": spellings[text] for sign in SEPARATORS for text in spellings}
    return {places[name]: cell for name, cell in names.items() if name in places}


def with_categorical(
    model: Imported, data: Dataset, names: Sequence[str]
) -> tuple[Imported, Dataset]:
    """The model and data, with the numbers in these features as categories."""
    schema, X = list(data.schema), data.X.copy()
    plan: list[int | Lookup] = list(range(len(schema)))
    for at, feature in enumerate(data.schema):
        present = ~np.isnan(X[:, at])
        if feature.name in names and not feature.categories and present.any():
            # All flags are 0 for a new category, which then counts as the average.
            base = X[present, at].mean()
            values, X[present, at] = np.unique(X[present, at], return_inverse=True)
            flags: dict[Term, float] = {
                ("one_hot", (at, code)): value - base for code, value in enumerate(values)
            }
            if model.fill is not None and model.takes_gaps[at]:
                flags["missing", (at,)] = model.fill[at] - base
            plan[at] = Lookup(at, flags, base)
            categories = tuple(c for c in map(feature.decode, values) if c is not None)
            schema[at] = Feature(feature.name, categories)
    if tuple(schema) == data.schema:
        return model, data
    return _recoded(model, tuple(schema), plan), replace(data, X=X, schema=tuple(schema))


def _recoded(
    model: Imported, schema: tuple[Feature, ...], plan: Sequence[int | Lookup]
) -> Imported:
    """`plan` gives each of the model's features its place in `schema`, or its Lookup."""
    zeros = np.zeros(model.inputs)
    plain = tuple(("x", (place,)) for place in range(model.inputs))
    old = model.input_map or Encoder(plain, zeros, zeros + 1, model.fill)
    moved = {place: new for place, new in enumerate(plan) if isinstance(new, int)}
    rows: dict[Term, int] = {}
    entries, shift = [], np.zeros(len(old.terms))
    for place, (kind, used) in enumerate(old.terms):
        features, codes = (used[:1], used[1:]) if kind == "one_hot" else (used, ())
        lookup = plan[used[0]]
        if all(feature in moved for feature in features):
            parts = {(kind, (*(moved[feature] for feature in features), *codes)): 1.0}
        elif kind == "missing" and isinstance(lookup, Lookup):
            # A dummy is never missing: it is 0 or 1 for a gap too.
            parts = {t: 1.0 for t in lookup.flags if t[0] == "missing" and len(lookup.flags) > 1}
        elif kind == "x" and isinstance(lookup, Lookup):
            parts = {term: value / old.scale[used[0]] for term, value in lookup.flags.items()}
            shift[place] = (lookup.base - old.centre[used[0]]) / old.scale[used[0]]
        else:
            names = listed(model.network().features[feature] for feature in features)
            raise PlanefoldError(f"The model computes with {names}, which must stay numbers.")
        entries += [(value, rows.setdefault(t, len(rows)), place) for t, value in parts.items()]
    values, *places = zip(*entries, strict=True)
    matrix = sparse.csr_array((values, places), shape=(len(rows), len(old.terms)))
    centre, scale, fill = (np.full(len(schema), value, float) for value in (0, 1, UNSEEN))
    for new, kept in ((centre, old.centre), (scale, old.scale), (fill, old.fill)):
        new[list(moved.values())] = kept[list(moved)]
    return replace(
        model.after(Chain(len(rows)).project(matrix, shift)),
        features=tuple(feature.name for feature in schema),
        schema=schema,
        input_map=Encoder(tuple(rows), centre, scale, fill),
        fill=fill,
        refuses_gaps=tuple(new for place, new in moved.items() if not model.takes_gaps[place]),
        refuses_unseen=tuple(moved[place] for place in model.refuses_unseen),
    )
