"""From a table to a Dataset: the rows that can be used, and an account of the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.data.dataset import Dataset
from planefold.data.features import ReadColumn, read_features
from planefold.data.labels import read_label
from planefold.data.near_copies import with_near_copies
from planefold.data.notes import numbered_rows, on_gaps
from planefold.data.options import Columns
from planefold.data.roles import choose, held_out_rows
from planefold.data.structure import subject_columns, with_groups, with_times
from planefold.data.table import RawTable
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature

# Stands between the sentences of a pair, where they are shown as one text.
PAIR_MARK = " ‖ "


def select(table: RawTable, label: Column | None, choices: Columns) -> Dataset:
    """The rows that have a label and at least one feature. With no `label`, `y` is zeros."""
    truths = ReadColumn(Feature(""), np.zeros(len(table)), [])
    if label is not None:
        truths = read_label(label, choices.task, choices.known_classes)
    others = [column for column in table.columns if column is not label]
    subjects = subject_columns(others, truths) if label and choices.group is True else []
    # A trained model may have been given its subjects, and then it cannot do without them.
    chosen, unused = choose(table, label, choices, [] if choices.trained else subjects)
    given: Sequence[Feature | None] = choices.schema or [None] * len(chosen)
    schema, X, notes = read_features(chosen, given, len(table))
    texts, used = table.find_all(choices.text), set(chosen)
    data = Dataset(
        X,
        truths.values,
        tuple(feature.name for feature in schema),
        label="" if label is None else label.name or "label",
        classes=truths.feature.categories,
        name=table.name,
        left_out=(*unused, *notes, *truths.notes, *table.notes),
        schema=schema,
        other_columns=tuple(column for column in others if column not in used),
        held_out=held_out_rows(table, choices),
        row_names=None if choices.name is None else table.find(choices.name).texts(),
        examples=None if choices.text is None else joined(c.texts() for c in texts),
    )
    unusable = {"too many or too few cells": table.broken}
    unusable[f"no readable value for {data.label}"] = np.isnan(data.y)
    if data.examples is not None:
        unusable["no text"] = data.examples == ""
    elif not choices.schema:  # A trained model's imputer answers even a blank row.
        blank = np.isnan(X[:, 0])
        blank[blank] = np.isnan(X[blank]).all(axis=1)
        unusable["no value for any feature"] = blank
    data = with_groups(without_rows(data, unusable), table, choices, others, subjects)
    data = with_times(data, table, choices, others)
    return with_near_copies(data) if choices.group is True else data


def joined(columns: Iterable[Array]) -> Array:
    """One text for each row, from a column of sentences or from the two of a pair."""
    rows = zip(*columns, strict=True)
    return np.array([PAIR_MARK.join(row) if any(row) else "" for row in rows], object)


def without_rows(data: Dataset, unusable: Mapping[str, Array]) -> Dataset:
    """`data` less the rows that each reason marks, with notes on them and on the gaps that stay."""
    keep, notes, earlier = np.ones(len(data), bool), [], lasting_notes(data)
    for reason, mask in unusable.items():
        if (rows := mask & keep).any():
            notes.append(f"Left out {numbered_rows(data.row_numbers[rows])}: {reason}.")
            keep &= ~rows
    if not keep.any():
        raise PlanefoldError(" ".join([f"{data.name} has no rows that can be used.", *notes]))
    data = data if keep.all() else data.subset(keep)
    if data.classes:
        y = data.y.astype(int)
        present = np.bincount(y, minlength=len(data.classes)) > 0
        if not present.all():
            notes.append(f"No rows remain of {listed(compress(data.classes, ~present))}.")
            y = (present.cumsum() - 1)[y]
        data = replace(data, y=y, classes=tuple(compress(data.classes, present)))
    return replace(data, left_out=(*notes, *on_gaps(data.features, data.X), *earlier))


def lasting_notes(data: Dataset) -> list[str]:
    """The notes that still hold when rows or columns change: all but the count of gaps."""
    outdated = set(on_gaps(data.features, data.X)) if data.left_out else set()
    return [note for note in data.left_out if note not in outdated]
