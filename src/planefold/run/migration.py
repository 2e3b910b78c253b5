"""Run files of earlier formats, rewritten as today's."""

import re
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.geometry.statistics import standardiser
from planefold.run.archive import Arrays, Header, require, texts

# Format 1 had no categories: it gave each value of a text column a feature named like this.
DUMMY = re.compile(r"([^=]*[^=<>! ])=([^= ].*)", re.DOTALL)


def from_format_1(old: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """The same weights in the same order, with each text column's dummies as one feature."""
    names, stored = texts(old["features"]), dict(arrays.stored)
    X = arrays.take("X", None, len(names)) if old["data"] else None
    network = {key: old[key] for key in ("layers", "classes", "terms")} | {"cut": 0}
    features, columns = [_feature(name) for name in names], _columns(names, X)
    if old["terms"]:  # An encoder derives nothing from a category, so these dummies stay numbers.
        stored["fill"] = arrays.take("centre", None)
    elif any(values for _, values in columns.values()):
        features, network["terms"], changed = _encoded(columns, X)
        stored |= changed
        if (bounds := arrays.maybe("bounds", len(names), 2)) is not None:
            stored["bounds"] = bounds[[places[0] for places, _ in columns.values()]]
    header = {"format": 2, "embeds": False, "network": network | {"features": features}}
    if data := old["data"]:
        require(data["classes"] == old["classes"], "the list of classes")
        header["data"] = data | {"features": features}
    return header | {"settings": old["settings"], "notes": old["notes"]}, Arrays(stored)


def _feature(name: str, categories: Any = ()) -> Header:
    return {"name": name, "categories": list(categories), "unit": ""}


Columns = dict[str, tuple[list[int], list[str]]]


def _columns(names: tuple[str, ...], X: Array | None) -> Columns:
    """For each column, the places of its old features and, if it was text, their values."""
    groups: Columns = {}
    for place, name in enumerate(names):
        found = DUMMY.fullmatch(name)
        if found and found[1] not in names:
            places, values = groups.setdefault(found[1], ([], []))
            places.append(place)
            values.append(found[2])
        else:
            groups[name] = [place], []
    columns: Columns = {}
    for name, (places, values) in groups.items():
        if X is None:
            is_text = len(values) > 1
        else:
            flags = X[:, places]
            is_text = bool(np.isin(flags, (0, 1)).all() and flags.sum(axis=1).max() <= 1)
        if values and is_text:
            columns[name] = places, values
        else:
            columns |= {names[place]: ([place], []) for place in places}
    return columns


def _encoded(columns: Columns, X: Array | None) -> tuple[list[Header], list[Any], dict[str, Array]]:
    """The features, the terms that give the old inputs back, and the arrays that change."""
    features, terms, cells = [], {}, []
    fill: list[Any] = []
    for index, (name, (places, values)) in enumerate(columns.items()):
        old = np.zeros((1, len(places))) if X is None else X[:, places]
        if not values:
            terms[places[0]] = ["x", [index]]
            cells.append(old[:, 0])
            fill.append(standardiser(old[:, 0])[0])
        else:
            terms |= {place: ["one_hot", [index, code]] for code, place in enumerate(places)}
            codes = np.where(old.any(axis=1), old.argmax(axis=1), len(values))
            if X is not None and codes.max() == len(values):
                values = [*values, "not " + " or ".join(values)]
            cells.append(codes)
            fill.append(0 if X is None else np.bincount(codes).argmax())
        features.append(_feature(name, values))
    arrays = {"centre": np.zeros(len(fill)), "scale": np.ones(len(fill)), "fill": np.array(fill)}
    if X is not None:
        arrays["X"] = np.column_stack(cells)
    return features, [terms[place] for place in sorted(terms)], arrays


def from_format_2(old: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Format 3 only adds to format 2."""
    return old | {"format": 3}, arrays


# Each gives the next format.
MIGRATIONS = {1: from_format_1, 2: from_format_2}
