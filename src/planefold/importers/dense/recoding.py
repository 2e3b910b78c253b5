"""Letting a model that takes categories as numbers take the categories themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from planefold.data.dataset import Dataset
from planefold.data.dummies import Dummy, stem_features
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.chain import Chain
from planefold.importers.dense.imported import Imported
from planefold.network import UNSEEN, Encoder, Feature
from planefold.network.encoder import Term


class Lookup(NamedTuple):
    """A number that the model takes: `base`, plus the value of each flag that is 1."""

    flags: Mapping[Term, float]
    base: float = 0.0


def with_dummies(model: Imported, dummies: Mapping[str, Dummy]) -> Imported:
    """The model, reading the table's columns in place of the dummies that were made from them."""
    stems, places = stem_features(dummies), dict[Feature, int]()
    plan: list[int | Lookup] = []
    for feature in model.network().schema:
        if feature.name not in dummies:
            plan.append(places.setdefault(feature, len(places)))
            continue
        column, category, _ = dummies[feature.name]
        at = places.setdefault(stem := stems[column.name], len(places))
        term: Term = ("missing", (at,))
        if category is not None:
            term = ("one_hot", (at, stem.categories.index(category)))
        plan.append(Lookup({term: 1}))
    if absent := [name for name, dummy in dummies.items() if not dummy.occurs]:
        model = model.noting(f"No row is in the category of {listed(absent)}.")
    return _recoded(model, tuple(places), plan)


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
            plan[at] = Lookup(flags, base)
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
