"""A Dataset as a table again, so that `dataset`'s options apply to it too."""

from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.cells.categories import UNSEEN
from planefold.cells.column import Column, column_of
from planefold.data.dataset import Dataset
from planefold.data.options import Columns
from planefold.data.roles import held_out_rows, with_categorical
from planefold.data.selection import lasting_notes, select
from planefold.data.table import RawTable
from planefold.network import Feature
from planefold.options import items


def dataset_table(data: Dataset) -> RawTable:
    """The features, and then the label if there is one."""
    columns = [_column(feature, x) for feature, x in zip(data.schema, data.X.T, strict=True)]
    if data.label:
        columns.append(column_of(data.label, data.labels))
    return RawTable(data.name, columns, np.zeros(len(data), bool), is_input=True)


def _column(feature: Feature, values: Array) -> Column:
    if not feature.categories:
        units = {feature.unit: np.flatnonzero(np.isfinite(values))} if feature.unit else {}
        return replace(column_of(feature.name, values), units=units)
    cells = np.array([*feature.categories, "", "other"], object)
    places = np.nan_to_num(values, nan=UNSEEN - 1).astype(int)
    return replace(column_of(feature.name, cells[places]), categorical=True, wanted=True)


def narrowed(data: Dataset, choices: Columns) -> Dataset:
    """`data` with other options. Its own label counts as its last column."""
    if choices.group is False:
        data = replace(data, groups=None, group_by="")
    if choices.time is False:
        data = replace(data, times=None, time_by="")
    # Only new columns count: those that gave the groups and times are no longer there to be found.
    if choices.group is True or choices.group_column == data.group_by:
        choices = replace(choices, group=False)
    if choices.time is True or choices.time == data.time_by:
        choices = replace(choices, time=False)
    same_task = choices.task in (None, data.task)
    asked = (choices.features, choices.categorical, choices.name, choices.split, choices.text)
    same_columns = all(option is None for option in asked) and not items(choices.drop)
    same_rows = choices.group is False and choices.time is False and not choices.schema
    if same_columns and same_rows and same_task and choices.label in (None, data.label):
        held_out = held_out_rows(RawTable(data.name, [], np.zeros(len(data), bool)), choices)
        return data if held_out is None else replace(data, held_out=held_out)
    table = with_categorical(dataset_table(data), choices)
    own = table.columns[-1] if data.label else None
    label = own if choices.label is None else table.find(choices.label)
    if label is own and same_task:
        choices = replace(choices, task="classification" if data.classes else "regression")
    if label is not own and own is not None and choices.features is None:
        table = replace(table, columns=table.columns[:-1])  # It would give the new label away.
    new = select(table, label, choices)
    fields = ["X", "features", "schema", "held_out", "row_names", "groups", "times"]
    fields += [] if label is own and same_task else ["y", "label", "classes"]
    return replace(
        data.subset(new.row_numbers - 1),
        **{name: vars(new)[name] for name in fields if vars(new)[name] is not None},
        group_by=new.group_by or data.group_by,
        time_by=new.time_by or data.time_by,
        left_out=(*lasting_notes(data), *new.left_out),
    )
