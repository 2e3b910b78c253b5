"""Matching a table's columns to a model's inputs."""

from dataclasses import replace

import numpy as np

from planefold.data.dataset import Dataset
from planefold.errors import PlanefoldError
from planefold.importers.dense.imported import Imported
from planefold.importers.dense.recoding import with_categorical, with_dummies
from planefold.importers.source import Source, order_note, without_gaps
from planefold.network import UNSEEN, nameless


def matched_rows(model: Imported, source: Source) -> tuple[Imported, Dataset]:
    """The model and the rows that it can take, with the same features in the same order."""
    source = source.parsed(model.network().schema if model.features else ())
    if not (chosen := source.other_features(model.features)):
        source = source.with_columns(features=None)
    names = tuple(chosen) or model.features
    if len(names) == model.inputs and (dummies := source.dummies(names)):
        model = with_dummies(replace(model, features=names), dummies)
        source, chosen = source.with_columns(features=None), []
    data = None
    if model.features and not chosen:
        try:
            data = source.read(schema=model.network().schema)
        except PlanefoldError:
            if not nameless(model.features):
                raise
    if data is None:
        data = source.by_position(model.inputs, model.network().schema)
        model = model.noting("" if chosen else order_note(data))
    model = replace(model, features=data.features, schema=data.schema)
    unseen = np.zeros(data.X.shape, bool)
    unseen[:, model.refuses_unseen] = data.X[:, model.refuses_unseen] == UNSEEN
    data = without_gaps(data, np.isnan(data.X) & ~model.takes_gaps, unseen)
    coded = source.names(source.columns.categorical)
    return with_categorical(_with_typical_fills(model, data), data, coded)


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
