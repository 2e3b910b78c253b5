"""From a table to a Dataset: the rows that can be used, and an account of the rest."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.data.dataset import Dataset
from planefold.data.features import read_features
from planefold.data.labels import Truths, read_truths
from planefold.data.notes import numbered_rows, on_gaps
from planefold.data.options import Columns
from planefold.data.roles import choose, held_out_rows
from planefold.data.structure import with_structure
from planefold.data.table import RawTable
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature, Label

# Stands between the sentences of a pair, where they are shown as one text.
PAIR_MARK = " ‖ "


def select(
    table: RawTable, label: Column | None, choices: Columns, *, numbers: bool = False
) -> Dataset:
    """The rows that have a label and at least one feature. With no `label`, `y` is zeros.

    With `numbers`, every numeric column is a feature, even a constant or an id.
    """
    chosen = choose(table, label, choices, numbers=numbers)
    if label is None:
        truths = Truths(np.zeros(len(table)))
    else:
        truths = read_truths(label, choices.task, choices.known_classes)
    given: Sequence[Feature | None] = choices.schema or [None] * len(chosen.columns)
    schema, X, notes = read_features(chosen.columns, given, len(table))
    texts = table.find_all(choices.text)
    used = {label, *chosen.columns}
    data = Dataset(
        X,
        truths.y,
        tuple(feature.name for feature in schema),
        label="" if label is None else label.name or "label",
        classes=truths.classes,
        name=table.name,
        left_out=(*chosen.notes, *notes, *truths.notes, *table.notes),
        schema=schema,
        other_columns=tuple(column for column in table.columns if column not in used),
        held_out=held_out_rows(table, choices),
        row_names=None if choices.name is None else table.find(choices.name).texts(),
        examples=None if choices.text is None else joined(c.texts() for c in texts),
    )
    data = _usable_rows(data, table.broken, keep_blank=bool(choices.schema))
    return with_structure(data, table, label, choices)


def joined(columns: Iterable[Array]) -> Array:
    """One text for each row, from a column of sentences or from the two of a pair."""
    rows = zip(*columns, strict=True)
    return np.array([PAIR_MARK.join(row) if any(row) else "" for row in rows], object)


def _usable_rows(data: Dataset, broken: Array, *, keep_blank: bool) -> Dataset:
    """`data` less the rows that are `broken`, or have no label or no input, with notes on both.

    `keep_blank` keeps rows with no feature, since a trained model's imputer answers those too.
    """
    unusable = {
        "too many or too few cells": broken,
        f"no readable value for {data.label}": np.isnan(data.y),
    }
    if data.features and not keep_blank:
        blank = np.flatnonzero(np.isnan(data.X[:, 0]))
        no_input = np.zeros(len(data), bool)
        no_input[blank] = np.isnan(data.X[blank]).all(axis=1)
        unusable["no value for any feature"] = no_input
    elif data.examples is not None and data.examples.ndim == 1:
        unusable["no text"] = data.examples == ""
    return without_rows(data, unusable)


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
            notes.append(f"No rows remain of {listed(_among(data.classes, ~present))}.")
        data = replace(data, y=(present.cumsum() - 1)[y], classes=_among(data.classes, present))
    return replace(data, left_out=(*notes, *on_gaps(data.features, data.X), *earlier))


def lasting_notes(data: Dataset) -> list[str]:
    """The notes that still hold when rows or columns change: all but the count of gaps."""
    outdated = set(on_gaps(data.features, data.X)) if data.left_out else set()
    return [note for note in data.left_out if note not in outdated]


def _among(classes: Sequence[Label], mask: Array) -> tuple[Label, ...]:
    return tuple(name for name, marked in zip(classes, mask, strict=True) if marked)
