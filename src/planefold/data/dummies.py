"""Dummies: columns of 0 and 1 that are named after a column and a category, as soil_clay is."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import Label, codes_in
from planefold.cells.column import Column, column_of
from planefold.cells.spelling import ABSENT
from planefold.data.table import RawTable
from planefold.errors import listed
from planefold.network import Feature
from planefold.progress import remark

# What pandas, Polars and scikit-learn's DictVectorizer put between a column and a category.
SEPARATORS = ("=", "_")
GAP_NAMES = ("nan", "null", "<NA>", "None")


class Dummy(NamedTuple):
    """1 where `column` holds the `category`, or a gap for None. It `occurs` if some row does."""

    column: Column
    category: Label | None
    occurs: bool


def find_dummies(table: RawTable, names: Sequence[str]) -> dict[str, Dummy]:
    """Those of `names` that the table lacks but can give, in their order."""
    lacking, taken = [name for name in names if not table.named(name)], set(map(table.named, names))
    stems = sorted((c for c in table.columns if c not in taken), key=lambda c: -len(c.name))
    found: dict[str, Dummy] = {}
    # soil_type_a comes from the column that has such a cell, and otherwise from the longer name.
    for column, sign in product(stems, SEPARATORS):
        for name, dummy in _dummies_of(column, sign, lacking).items():
            if name not in found or dummy.occurs > found[name].occurs:
                found[name] = dummy
    return {name: found[name] for name in lacking if name in found}


def _dummies_of(column: Column, sign: str, names: Sequence[str]) -> dict[str, Dummy]:
    """Those of `names` that could be the column's name, the sign and a category."""
    start = column.name + sign
    texts = {name: name.removeprefix(start) for name in names if name.startswith(start)}
    if not texts or column.empty:
        return {}
    cells = [cell for cell in column.levels.cells if cell != ""]
    exact = dict.fromkeys(GAP_NAMES) | {str(cell): cell for cell in cells if cell != "nan"}
    # A name may spell its cell otherwise: with a gap in its column, 3 is named 3.0.
    codes = codes_in(column_of(column.name, cells), list(texts.values()))
    loose = dict(zip(codes.tolist(), cells, strict=True))
    dummies = {
        name: Dummy(column, exact.get(text, loose.get(code, text)), text in exact or code in loose)
        for code, (name, text) in enumerate(texts.items())
    }
    # An underscore joins all sorts of words, so some row must bear it out.
    return dummies if sign == "=" or any(dummy.occurs for dummy in dummies.values()) else {}


def stem_features(dummies: Mapping[str, Dummy]) -> dict[str, Feature]:
    """The dummies' columns by name, each with their categories and then any others that it has."""
    features = {}
    for column in {dummy.column for dummy in dummies.values()}:
        own = [cell for stem, cell, _ in dummies.values() if stem is column and cell is not None]
        others = [cell for cell in column.levels.cells if str(cell).strip() not in ABSENT]
        features[column.name] = Feature(column.name, tuple(dict.fromkeys(own + others)))
    return features


def marks(dummies: Mapping[str, Dummy], codes: Mapping[str, Array]) -> dict[str, Array]:
    """Each dummy's values, (rows,), from the codes of `stem_features`."""
    features, values = stem_features(dummies), {}
    for name, (column, category, _) in dummies.items():
        x, categories = codes[column.name], features[column.name].categories
        values[name] = 1.0 * (np.isnan(x) if category is None else x == categories.index(category))
    return values


def with_dummies(table: RawTable, names: Sequence[str]) -> RawTable:
    """The table with the dummies among `names`. One that is named with "=" keeps a gap a gap."""
    dummies, added = find_dummies(table, names), []
    codes = {name: stem.read(table.find(name)) for name, stem in stem_features(dummies).items()}
    for name, values in marks(dummies, codes).items():
        if name.startswith(f"{(stem := dummies[name].column.name)}="):
            values[np.isnan(codes[stem])] = np.nan
        added.append(column_of(name, values))
    if absent := [name for name, dummy in dummies.items() if not dummy.occurs]:
        remark(f"{listed(absent)}: taken for a category that no row is in.")
    return replace(table, columns=[*table.columns, *added]) if added else table
