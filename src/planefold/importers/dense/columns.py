"""Matching a table's columns to a model's inputs."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from planefold.data.dataset import Dataset
from planefold.data.selection import named_rows
from planefold.data.sources import NoLabel, columns_of, dataset, read_features
from planefold.data.spelling import folded
from planefold.errors import PlanefoldError, listed
from planefold.importers.dense.imported import Imported
from planefold.network import nameless
from planefold.options import items


def matched_rows(model: Imported, source: Any, **options: Any) -> tuple[Dataset, list[str]]:
    """Rows with one feature for each of the model's inputs, in order, and notes on the match.

    `options` are those of `dataset`. Rows with no label get an empty `label`, and zeros for `y`.
    """
    if isinstance(source, tuple) and source and getattr(source[0], "ndim", 0) > 2:
        source = (source[0].reshape(len(source[0]), -1), *source[1:])  # Images, as rows of pixels.
    if model.features and options["features"] is None:
        try:
            data = _rows(source, **options | {"features": list(model.features)})
            return _counted(model, data), []
        except PlanefoldError as error:
            columns = [column.name for column in columns_of(source, options["sheet"])]
            have = set(map(folded, columns))
            missing = [n for n in model.features if not {folded(n), folded(n.split("=")[0])} & have]
            if not missing:
                raise
            if not nameless(model.features) and not nameless(columns):
                raise PlanefoldError(
                    f"The data lacks {listed(missing)}. The model takes: "
                    f"{listed(model.features, 30)}. The data has: {listed(columns, 30)}. Rename "
                    "the columns, or list those to use with features= (--features), in order."
                ) from error
    data = _counted(model, _by_position(model, source, options))
    if sorted(map(folded, data.features)) == sorted(map(folded, model.features)):
        order = [list(map(folded, data.features)).index(folded(name)) for name in model.features]
        return replace(
            data, X=data.X[:, order], features=tuple(data.features[i] for i in order)
        ), []
    if nameless(data.features) and not nameless(model.features):
        return replace(data, features=model.features), []
    guessed = options["features"] is None and not nameless(data.features) and model.inputs > 1
    note = f"The model does not name its inputs, so they are taken as: {listed(data.features)}."
    return data, [note] * guessed


def _by_position(model: Imported, source: Any, options: dict[str, Any]) -> Dataset:
    data = _rows(source, **options)
    if len(data.features) >= model.inputs or options["features"] is not None:
        return data
    # The model may have been trained on the columns left out by default, such as constants.
    with suppress(PlanefoldError):
        numeric = [c.name for c in columns_of(source, options["sheet"]) if c.numeric]
        every = [name for name in numeric if name != data.label]
        if len((wider := _rows(source, **options | {"features": every})).features) == model.inputs:
            return wider
        if options["label"] is None and nameless([data.label]) and len(numeric) == model.inputs:
            return _unlabelled(source, numeric, options["drop"], options["sheet"])
    return data


def _counted(model: Imported, data: Dataset) -> Dataset:
    if len(data.features) != model.inputs:
        named = f" ({listed(model.features, 30)})" if model.features else ""
        raise PlanefoldError(
            f"The model takes {model.inputs} inputs{named}, but the data has {len(data.features)} "
            f"features ({listed(data.features, 30)}). Choose the label with label= (--label), and "
            "list the model's inputs in order with features= (--features)."
        )
    return data


def _rows(source: Any, **options: Any) -> Dataset:
    try:
        return dataset(source, **options)
    except NoLabel:
        return _unlabelled(source, options["features"], options["drop"], options["sheet"])


def _unlabelled(source: Any, features: Any, drop: Any, sheet: Any) -> Dataset:
    if features is not None:
        columns = [column.name for column in columns_of(source, sheet)]
        by_position = {str(position): name for position, name in enumerate(columns, 1)}
        names = list(map(str, items(features)))
        features = [name if name in columns else by_position.get(name, name) for name in names]
    X, features, name = read_features(source, features, sheet=sheet, drop=drop)
    whole = np.all(np.isfinite(X), axis=1)
    if not whole.any():
        raise PlanefoldError(f"{name} has no row with a value for each of {listed(features)}.")
    gaps = [] if whole.all() else [f"Left out {named_rows(~whole)}: a missing or unreadable value."]
    return Dataset(
        X[whole],
        np.zeros(whole.sum()),
        tuple(features),
        label="",
        name=name,
        rows_read=len(X),
        row_numbers=np.flatnonzero(whole) + 1,
        left_out=tuple(gaps),
    )
