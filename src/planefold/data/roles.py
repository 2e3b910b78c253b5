"""The part that each of a table's columns plays: label, feature, name, split or text."""

import re
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import folded, is_gap
from planefold.data.features import default_features, matched_columns
from planefold.data.notes import named_columns
from planefold.data.options import Columns, Name
from planefold.data.table import RawTable
from planefold.data.unfit import name_words
from planefold.errors import NeedsOption, PlanefoldError, listed

_POSTCODE = re.compile(r"(.* )?((zip|post|postal|pin|area) ?code|zip5?|plz|fips)")
_TEST = {"test", "testing", "holdout", "held out", "held_out", "true", "yes", "y", "1", "1.0"}
_VALIDATION = {"validation", "valid", "val", "dev", "eval"}
_TRAINING = {"train", "training", "false", "no", "n", "0", "0.0"}


class Role(StrEnum):
    """What a column does instead of being a feature, in the words of a message."""

    NAME = "names the rows"  # The one role that a feature or the label can have too.
    SPLIT = "marks the test rows"
    TEXT = "holds the text"
    LABEL = "is the label"


class Chosen(NamedTuple):
    columns: list[Column]
    notes: list[str]  # On the columns that are not used.


def with_categorical(table: RawTable, choices: Columns) -> RawTable:
    """The table, with postcodes and the columns that the user calls categorical marked so."""
    marked = set(table.find_all(choices.categorical))

    def read(column: Column) -> Column:
        if column in marked:
            return replace(column, coded=True)
        # A trained model takes its columns as it was trained to.
        is_code = not choices.schema and _POSTCODE.fullmatch(name_words(column.name))
        return replace(column, categorical=True) if is_code and column.whole else column

    return replace(table, columns=list(map(read, table.columns)))


def reserved(table: RawTable, choices: Columns) -> dict[Column, Role]:
    """The columns that serve as neither feature nor label, each with what it does."""
    jobs = {Role.NAME: choices.name, Role.SPLIT: choices.split}
    found = {table.find(name): job for job, name in jobs.items() if name is not None}
    return found | dict.fromkeys(table.find_all(choices.text), Role.TEXT)


def choose(
    table: RawTable, label: Column | None, choices: Columns, *, numbers: bool = False
) -> Chosen:
    """The features. With `numbers`, every numeric column is one, even a constant or an id."""
    dropped, taken = set(table.find_all(choices.drop)), reserved(table, choices)
    if label in dropped:
        raise PlanefoldError(f"{label.name!r} is the label, so it cannot be dropped.")
    if label is not None:
        if taken.get(label, Role.NAME) is not Role.NAME:
            raise PlanefoldError(f"{label.name!r} {taken[label]}, so it cannot be the label too.")
        taken[label] = Role.LABEL
    rest = [column for column in table.columns if column not in taken and column not in dropped]
    if isinstance(choices.group, Name) and not isinstance(choices.group, bool):
        # A new subject's name could tell a model nothing.
        rest = [column for column in rest if column is not table.find(choices.group)]
    if choices.text is not None and choices.features is not None:
        raise PlanefoldError("With text, the sentences are the only input. Leave out features.")
    if choices.features is None and choices.text is None and not choices.schema:
        wanted = [c for c in rest if not c.empty and (c.coded or (numbers and c.numeric))]
        chosen, others = default_features(rest, label, wanted)
    else:
        chosen = _named_features(table, choices, taken=taken, dropped=dropped)
        used = set(chosen)
        others = {"not among the chosen features": [c.name for c in rest if c not in used]}
    others["dropped as asked"] = [column.name for column in table.columns if column in dropped]
    notes = [f"Left out {named_columns(names)}: {why}." for why, names in others.items() if names]
    if not chosen and choices.text is None:
        advice = "Name the columns to use with --features, or a column of sentences with --text."
        raise NeedsOption(" ".join([f"{table.name} has no features.", *notes]), "features", advice)
    return Chosen(chosen, notes)


def _named_features(
    table: RawTable, choices: Columns, *, taken: dict[Column, Role], dropped: set[Column]
) -> list[Column]:
    if choices.features is not None:
        chosen = [column for column in table.find_all(choices.features) if column not in dropped]
    else:
        names = [feature.name for feature in choices.schema]
        chosen = matched_columns(table, names, [*taken, *dropped], by_position=True)
    names = [column.name for column in chosen]
    if len(set(chosen)) < len(chosen):
        raise PlanefoldError(f"A feature is named twice in: {listed(names)}. Name each once.")
    if choices.schema and len(chosen) != len(choices.schema):
        raise PlanefoldError(
            f"The model takes {len(choices.schema)} features, but got {len(chosen)}: "
            f"{listed(names, 30)}."
        )
    for column in chosen:
        if taken.get(column, Role.NAME) is not Role.NAME:
            raise PlanefoldError(f"{column.name!r} {taken[column]}, so it cannot be a feature too.")
        if column.empty and not choices.schema:
            raise PlanefoldError(f"The column {column.name!r} is empty. Choose other features.")
    return chosen


def held_out_rows(table: RawTable, choices: Columns) -> Array | None:
    """A mask of the user's own test rows, from a mask or from a column such as train/test."""
    if choices.held_out is None:
        return None
    if choices.split is None:
        mask = np.asarray(choices.held_out)
        if (
            mask.shape != (len(table),)
            or mask.dtype.kind not in "biufO"
            or not set(mask.tolist()) <= {0, 1}
        ):
            raise PlanefoldError(
                f"held_out must be a column, or True or False for each of the {len(table):,} rows."
            )
        return mask.astype(bool)
    column = table.find(choices.split)
    words = [folded(str(cell)) for cell in column.levels.cells]
    if odd := [w for w in words if w not in _TEST | _VALIDATION | _TRAINING and not is_gap(w)]:
        raise PlanefoldError(
            f"The column {column.name!r} holds {listed(odd, 5)}. To mark the test rows, it must "
            "hold train and test, true and false, or 1 and 0."
        )
    held = _TEST if _TEST.intersection(words) else _VALIDATION
    return np.array([word in held for word in words])[column.levels.places]
