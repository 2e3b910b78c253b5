"""Matching a table's columns to a model's inputs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.cells.spelling import folded
from planefold.data.dataset import Dataset
from planefold.data.labels import NoLabel
from planefold.data.selection import without_rows
from planefold.data.sources import ColumnInfo, columns_of, dataset, distinct_cells, unlabelled
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.recoding import SEPARATORS, with_categorical, with_dummies
from planefold.network import UNSEEN, nameless
from planefold.network.features import named_schema
from planefold.options import items


@dataclass(frozen=True)
class Source:
    """Whatever the user gave as data, with the options of `dataset`."""

    table: Any
    options: dict[str, Any]

    def read(self, labelled: bool = True, **changes: Any) -> Dataset:
        """Rows with no label get an empty `label`, and zeros for `y`."""
        options = self.options | changes
        with suppress(NoLabel):
            if labelled:
                return dataset(self.table, **options)
        return unlabelled(self.table, **{k: v for k, v in options.items() if k != "label"})

    def columns(self) -> list[ColumnInfo]:
        return columns_of(self.table, **self._only("sheet", "decimal", "encoding"))

    def cells(self, names: Sequence[str]) -> dict[str, tuple[Any, ...]]:
        return distinct_cells(self.table, names, **self._only("sheet", "encoding"))

    def names(self, option: str) -> list[str]:
        """The columns that an option gives by name, or by position from 1."""
        given = self.options.get(option)
        if given is None:
            return []
        columns = [column.name for column in self.columns()]
        known = {str(position): name for position, name in enumerate(columns, 1)}
        known |= {folded(name): name for name in columns}
        words = [given] if isinstance(given, str) and folded(given) in known else items(given)
        return [known.get(folded(str(word)), str(word)) for word in words]

    def _only(self, *names: str) -> dict[str, Any]:
        return {name: self.options.get(name) for name in names}


def matched_rows(model: Imported, source: Source) -> tuple[Imported, Dataset]:
    """The model and the rows that it can take, with the same features in the same order."""
    chosen = source.names("features")
    if sorted(map(folded, chosen)) == sorted(map(folded, model.features)):
        source, chosen = replace(source, options=source.options | {"features": None}), []
    if len(chosen) == model.inputs and not model.input_map:
        joined = _with_raw_columns(replace(model, features=tuple(chosen)), source)
        if joined.input_map:
            model, chosen = joined, []
            source = replace(source, options=source.options | {"features": None})
    elif not chosen and not nameless(model.features):
        model = _with_raw_columns(model, source)
    data = None
    if model.features and not chosen:
        try:
            data = source.read(schema=model.network().schema)
        except PlanefoldError:
            if not nameless(model.features):
                raise
    if data is None:
        data = _by_position(model, source)
        if not chosen and not nameless(data.features) and model.inputs > 1:
            names = listed(data.features)
            note = f"The model does not name its inputs, so they are taken as: {names}."
            model = model.noting(note)
    model = replace(model, features=data.features, schema=data.schema)
    data = _usable(model, data)
    return with_categorical(_with_typical_fills(model, data), data, source.names("categorical"))


def _with_raw_columns(model: Imported, source: Source) -> Imported:
    """The model, taking the table's own columns if its inputs are named as dummies of them."""
    if not any(sign in name for name in model.features for sign in SEPARATORS):
        return model
    columns = [column.name for column in source.columns()]
    present, taken = set(map(folded, columns)), set(map(folded, model.features))
    lacking = [name for name in model.features if folded(name) not in present]
    stems = [c for c in columns if folded(c) not in taken and any(n.startswith(c) for n in lacking)]
    return with_dummies(model, source.cells(stems), lacking) if stems else model


def _by_position(model: Imported, source: Source) -> Dataset:
    """The table's usual features or, failing those, all the columns that could have been used."""
    data, schema = source.read(), model.network().schema
    takes_text = any(feature.categories for feature in schema)
    coded, chosen = source.names("categorical"), source.options.get("features") is not None
    usable = [f.name for f in data.schema if takes_text or f.name in coded or not f.categories]
    names, labelled = list(data.features) if chosen else usable, True
    if len(names) < model.inputs and not chosen:
        every = [column.name for column in source.columns() if takes_text or column.numeric]
        reserved = [name for job in ("drop", "name") for name in source.names(job)]
        every = [name for name in every if name not in reserved]
        if len(wider := [name for name in every if name != data.label]) == model.inputs:
            names = wider
        elif len(every) == model.inputs and nameless([data.label]) and not source.names("label"):
            names, labelled = every, False
    if len(names) != model.inputs:
        named = f" ({listed(model.features, 30)})" if model.features else ""
        raise PlanefoldError(
            f"The model takes {model.inputs} inputs{named}, but the data has {len(names)} "
            f"features ({listed(names, 30)}). Choose the label with label= (--label), and "
            "list the model's inputs in order with features= (--features)."
        )
    is_plain = not any(f.categories for f in data.schema) and not any(f.unit for f in schema)
    if tuple(names) == data.features and is_plain and not takes_text:
        return data
    return source.read(labelled, features=names, schema=named_schema(names, schema))


def _usable(model: Imported, data: Dataset) -> Dataset:
    """The data less the rows for which the model has no output."""
    gaps = np.isnan(data.X) & ~model.takes_gaps
    unseen = np.zeros_like(gaps)
    unseen[:, model.refuses_unseen] = data.X[:, model.refuses_unseen] == UNSEEN

    def where(cells: Array) -> str:
        return listed(np.array(data.features)[cells.any(axis=0)], 6)

    if not gaps.any() and not unseen.any():
        return data
    reasons = {
        f"a missing value in {where(gaps)}, which the model has no imputer for": gaps,
        f"a new category in {where(unseen)}, which the model's encoder refuses": unseen,
    }
    return without_rows(data, {reason: np.any(cells, axis=1) for reason, cells in reasons.items()})


def _with_typical_fills(model: Imported, data: Dataset) -> Imported:
    """A network fills every feature or none. Where the source fills none, it takes the median."""
    places = [place for place in model.refuses_gaps if not data.schema[place].categories]
    if model.fill is None or not places:
        return model
    fill = model.fill.copy()
    fill[places] = np.median(data.X[:, places], axis=0)
    return replace(
        model, fill=fill, input_map=model.input_map and replace(model.input_map, fill=fill)
    )
