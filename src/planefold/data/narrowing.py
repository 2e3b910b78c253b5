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
    return RawTable(data.name, columns, np.zeros(len(data), bool))


def _column(feature: Feature, values: Array) -> Column:
    if not feature.categories:
        units = {feature.unit: np.flatnonzero(np.isfinite(values))} if feature.unit else {}
        return replace(column_of(feature.name, values), units=units)
    cells = np.array([*feature.categories, "", "other"], object)
    places = np.nan_to_num(values, nan=UNSEEN - 1).astype(int)
    return replace(column_of(feature.name, cells[places]), coded=True)


def narrowed(data: Dataset, choices: Columns) -> Dataset:
    """`data` with other options. Its own label counts as its last column."""
    label = choices.label
    if choices.group is False:
        data = replace(data, groups=None, group_by="")
    if choices.time is False:
        data = replace(data, times=None, time_by="")
    # The column that already gave them is no longer there to be found.
    if isinstance(choices.group, str) and choices.group == data.group_by:
        choices = replace(choices, group=False)
    if choices.time == data.time_by:
        choices = replace(choices, time=False)
    named_group, named_time = (not isinstance(c, bool) for c in (choices.group, choices.time))
    asked = (choices.features, choices.categorical, choices.name, choices.split, choices.text)
    same_columns = all(option is None for option in asked) and not choices.schema
    same_columns = same_columns and not (items(choices.drop) or named_group or named_time)
    same_task = choices.task in (None, data.task)
    if same_columns and same_task and label in (None, data.label):
        held_out = held_out_rows(RawTable(data.name, [], np.zeros(len(data), bool)), choices)
        return data if held_out is None else replace(data, held_out=held_out)
    table = with_categorical(dataset_table(data), choices)
    own = table.columns[-1] if data.label else None
    column = own if label is None else table.find(label)
    same_label = column is own and same_task
    if same_label and own is not None:
        choices = replace(choices, task="classification" if data.classes else "regression")
    if column is not own and own is not None and choices.features is None:
        table = replace(table, columns=table.columns[:-1])  # It would give the new label away.
    new = select(table, column, choices, numbers=True)
    old = data.subset(new.row_numbers - 1)
    if named_group:
        old = replace(old, groups=new.groups, group_by=new.group_by)
    if named_time:
        old = replace(old, times=new.times, time_by=new.time_by)
    if not same_label:
        old = replace(old, y=new.y, label=new.label, classes=new.classes)
    return replace(
        old,
        X=new.X,
        features=new.features,
        schema=new.schema,
        left_out=(*lasting_notes(data), *new.left_out),
        held_out=old.held_out if new.held_out is None else new.held_out,
        row_names=old.row_names if new.row_names is None else new.row_names,
    )
