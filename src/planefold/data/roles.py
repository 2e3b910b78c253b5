"""The part that each of a table's columns plays: label, feature, name, split or text."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import folded, is_gap
from planefold.data.features import matched_columns
from planefold.data.notes import named_columns
from planefold.data.options import Columns
from planefold.data.table import RawTable
from planefold.data.unfit import Unfit, is_named_as_id, name_words, restates, unfit
from planefold.errors import NeedsOption, PlanefoldError, listed

_POSTCODE = re.compile(r"(.* )?((zip|post|postal|pin|area) ?code|zip5?|plz|fips)")
_TEST = {"test", "testing", "holdout", "held out", "held_out", "true", "yes", "y", "1", "1.0"}
_VALIDATION = {"validation", "valid", "val", "dev", "eval"}
_TRAINING = {"train", "training", "false", "no", "n", "0", "0.0"}


def with_categorical(table: RawTable, choices: Columns) -> RawTable:
    """The table, with postcodes and the columns that the user calls categorical marked so."""
    marked = set(table.find_all(choices.categorical))

    def read(column: Column) -> Column:
        if column in marked:
            return replace(column, categorical=True, wanted=True)
        # A trained model takes its columns as it was trained to.
        is_code = not choices.schema and _POSTCODE.fullmatch(name_words(column.name))
        return replace(column, categorical=True) if is_code and column.whole else column

    return replace(table, columns=list(map(read, table.columns)))


def reserved(table: RawTable, choices: Columns) -> list[Column]:
    """The columns that the options keep from being the label or a feature by default."""
    single = [table.find(name) for name in (choices.name, choices.split) if name is not None]
    return [*single, *table.find_all(choices.text), *table.find_all(choices.drop)]


def choose(
    table: RawTable, label: Column | None, choices: Columns, subjects: Collection[Column]
) -> tuple[list[Column], list[str]]:
    """The features, and notes on the columns that are not used. `subjects` are none by default."""
    dropped = set(table.find_all(choices.drop))
    jobs = dict.fromkeys(table.find_all(choices.text), "holds the text")
    if choices.split is not None:
        jobs[table.find(choices.split)] = "marks the test rows"
    if label in dropped:
        raise PlanefoldError(f"{label.name!r} is the label, so it cannot be dropped.")
    if label in jobs:
        raise PlanefoldError(f"{label.name!r} {jobs[label]}, so it cannot be the label too.")
    if choices.text is not None and choices.features is not None:
        raise PlanefoldError("With text, the sentences are the only input. Leave out features.")
    jobs |= {label: "is the label"} if label else {}
    taken = {*jobs, *reserved(table, choices)}
    # A new subject's name could tell a model nothing.
    group = None if choices.group_column is None else table.find(choices.group_column)
    rest = [column for column in table.columns if column not in taken and column is not group]
    if choices.features is None and choices.text is None and not choices.schema:
        reasons: dict[Column, str] = {**_unfit_columns(table, rest, label, subjects)}
        chosen = [column for column in rest if column not in reasons]
    else:
        if choices.features is None:
            names = [feature.name for feature in choices.schema]
            chosen = matched_columns(table, names, taken, by_position=True)
        else:
            chosen = [c for c in table.find_all(choices.features) if c not in dropped]
        _check_features(chosen, jobs, len(choices.schema))
        used = set(chosen)
        reasons = {c: "not among the chosen features" for c in rest if c not in used}
    notes = _notes(reasons | {c: "dropped as asked" for c in table.columns if c in dropped})
    if not chosen and choices.text is None:
        advice = "Name the columns to use with --features, or a column of sentences with --text."
        raise NeedsOption(" ".join([f"{table.name} has no features.", *notes]), "features", advice)
    return chosen, notes


def _unfit_columns(
    table: RawTable, columns: list[Column], label: Column | None, subjects: Collection[Column]
) -> dict[Column, Unfit]:
    """Those of `columns` that are no features by default, each with the reason."""
    # With no label, or one row, the rows are for a trained model, which may take a constant.
    constants = label is None or label.rows == 1
    judged = [c for c in columns if c.empty or not (c.wanted or (table.is_input and c.numeric))]
    reasons = {c: reason for c in judged if (reason := unfit(c, constants=constants))}
    if label and len(columns) - len(reasons) > 1:
        reasons |= {c: Unfit.LABEL for c in judged if c not in reasons and restates(c, label)}
    if any(column not in reasons and column not in subjects for column in columns):
        reasons = {column: Unfit.SUBJECTS for column in judged if column in subjects} | reasons
    counters = [column for column, reason in reasons.items() if reason is Unfit.IDS]
    if len(reasons) == len(columns) and len(counters) == 1 and not is_named_as_id(counters[0]):
        del reasons[counters[0]]  # With nothing else to go on, 1, 2, 3 is a day or a dose.
    return {column: reasons[column] for column in columns if column in reasons}


def _notes(reasons: dict[Column, str]) -> list[str]:
    """A sentence for each reason for leaving columns out."""
    names: dict[str, list[str]] = {}
    for column, reason in reasons.items():
        # A margin or a trailing separator is no column of the user's.
        if not (reason is Unfit.EMPTY and re.fullmatch(r"column \d+", column.name)):
            names.setdefault(reason, []).append(column.name)
    return [f"Left out {named_columns(own)}: {reason}." for reason, own in names.items()]


def _check_features(chosen: list[Column], jobs: dict[Column, str], model_inputs: int) -> None:
    """Refuse named features that cannot serve. Without a trained model, `model_inputs` is 0."""
    names = listed((column.name for column in chosen), 30)
    if len(set(chosen)) < len(chosen):
        raise PlanefoldError(f"A feature is named twice in: {names}. Name each once.")
    if model_inputs and len(chosen) != model_inputs:
        raise PlanefoldError(
            f"The model takes {model_inputs} features, but got {len(chosen)}: {names}."
        )
    for column in chosen:
        if column in jobs:
            raise PlanefoldError(f"{column.name!r} {jobs[column]}, so it cannot be a feature too.")
        if column.empty and not model_inputs:
            raise PlanefoldError(f"The column {column.name!r} is empty. Choose other features.")


def held_out_rows(table: RawTable, choices: Columns) -> Array | None:
    """A mask of the user's own test rows, from a mask or from a column such as train/test."""
    if choices.held_out is None:
        return None
    if choices.split is None:
        mask = np.asarray(choices.held_out)
        is_flat = mask.shape == (len(table),) and mask.dtype.kind in "biufO"
        if not (is_flat and set(mask.tolist()) <= {0, 1}):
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
