"""From a table to a Dataset: the label, the features, and an account of what is left out."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.features import (
    Feature,
    chosen_features,
    default_features,
    feature_values,
    names_in,
)
from planefold.data.labels import read_target
from planefold.data.table import Column, Table
from planefold.errors import PlanefoldError, listed, plural


def choose(
    table: Table, label: Column | None, features: Any, drop: Any, constants: bool = False
) -> tuple[list[Feature], list[str]]:
    """The features to use, and sentences on the columns that are not."""
    dropped = [table.find(name) for name in names_in(table, drop)]
    if label and label in dropped:
        raise PlanefoldError(f"{label.name!r} is the label, so it cannot be dropped.")
    rest = [column for column in table.columns if column is not label and column not in dropped]
    if features is None:
        chosen, others = default_features(rest, constants or len(table) == 1)
    else:
        chosen = [
            f for f in chosen_features(table, names_in(table, features)) if f.column not in dropped
        ]
        used = {feature.column for feature in chosen}
        if label and label in used:
            raise PlanefoldError(f"{label.name!r} is the label, so it cannot be a feature too.")
        others = {"not among the chosen features": [c.name for c in rest if c not in used]}
    others["dropped as asked"] = [column.name for column in dropped]
    notes = [f"Left out {_columns(names)}: {reason}." for reason, names in others.items() if names]
    if not chosen:
        raise PlanefoldError(
            " ".join([f"{table.name} has no numeric features.", *notes])
            + " Name the columns to use with --features; text columns are one-hot encoded."
        )
    return chosen, notes


def select(
    table: Table, label: Column, chosen: Sequence[Feature], task: str | None, notes: Sequence[str]
) -> Dataset:
    """The rows that have the label and every feature."""
    target = read_target(label, task)
    values = feature_values(table, chosen)
    unlabelled = np.isnan(target.y) & ~table.broken
    keep = ~table.broken & ~unlabelled
    incomplete = np.zeros(len(table), bool)
    lacking: dict[str, None] = {}
    for feature, column in zip(chosen, values, strict=True):
        if (gaps := np.isnan(column) & keep).any():
            incomplete |= gaps
            lacking[feature.column.name] = None
    keep &= ~incomplete
    reasons = {
        "too many or too few cells": table.broken,
        f"no readable value for {label.name}": unlabelled,
        f"a missing or unreadable value in {listed(lacking, 6)}": incomplete,
    }
    rows = [
        f"Left out {named_rows(mask)}: {reason}." for reason, mask in reasons.items() if mask.any()
    ]
    if not keep.any():
        raise PlanefoldError(" ".join([f"{table.name} has no rows that can be used.", *rows]))

    y, classes = target.y[keep], target.classes
    if classes:
        present, y = np.unique(y.astype(int), return_inverse=True)
        if lost := [name for i, name in enumerate(classes) if i not in present]:
            rows.append(f"No rows remain of {listed(lost)}.")
        classes = tuple(classes[i] for i in present)
    X = np.empty((len(y), len(values)))
    for start in range(0, len(values), 8):  # A few columns at a time, to spare memory and cache.
        X[:, start : start + 8] = np.array([v[keep] for v in values[start : start + 8]]).T
    return Dataset(
        X,
        y,
        tuple(feature.name for feature in chosen),
        label.name,
        classes,
        table.name,
        len(table),
        np.flatnonzero(keep) + 1,
        (*rows, *notes, *target.notes, *table.notes),
    )


def _columns(names: Sequence[str]) -> str:
    short = (re.sub(r"^column (?=\d+$)", "", name) for name in names)
    return f"{plural('column', len(names))} {listed(short)}"


def named_rows(mask: Array) -> str:
    """As in "rows 3, 8"."""
    numbers = np.flatnonzero(mask) + 1
    if len(numbers) > 8:
        return f"{len(numbers):,} rows ({listed(numbers[:6])}, …)"
    return f"{plural('row', len(numbers))} {listed(numbers)}"
