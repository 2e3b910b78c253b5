"""Choosing a table's features, and reading them as numbers."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.data.labels import categories, is_whole, spelling_key
from planefold.data.spelling import folded, tidy
from planefold.data.table import Column, Table, check_size
from planefold.errors import PlanefoldError, listed

_ID = re.compile(
    r"(.*[ _.-])?(id|uuid)|id[ _.-].*|unnamed: \d+|__index_level_\d+__|row ?names?|rowid"
    r"|(sample|row|record|case|serial|subject|patient)[ _.-]*(code )?(id|number|num|no\.?|nr\.?|#)"
)
_CAMEL_ID = re.compile(r"[a-z](Id|ID)$")
_COUNTER = re.compile(r"index|idx|row|no\.?|nr\.?|#|number")


class Feature(NamedTuple):
    """A column's numbers or, given a `value`, whether it holds that value."""

    column: Column
    value: str | None = None

    @property
    def name(self) -> str:
        return self.column.name if self.value is None else f"{self.column.name}={self.value}"


def names_in(table: Table, given: Any) -> list[Any]:
    """An option that names columns, as a list. It may also be one name, or "a,b"."""
    if given is None:
        return []
    if isinstance(given, str):
        return [given] if table.named(given) else [n for n in given.split(",") if n.strip()]
    return list(given) if isinstance(given, Iterable) else [given]


def unfit(column: Column, constants: bool = False) -> str:
    """Why a column is not a feature by default, or "" if it is one."""
    if not column.filled + column.words:
        return "empty"
    if not column.numeric:
        return "a mix of numbers and text" if column.filled > column.words else "text"
    if 2 * column.filled < len(column.numbers):
        return "mostly empty"
    if not constants and np.nanmin(column.numbers) == np.nanmax(column.numbers):
        return "constant"
    if re.search(r"(^|[ _])date($|[ _])", folded(column.name)) and np.nanmin(column.numbers) > 9999:
        return "dates"  # As a spreadsheet numbers them. Spelt out, they would be text.
    return "row numbers or ids" if _is_id(column) else ""


def is_named_as_id(column: Column) -> bool:
    name = folded(column.name)
    return bool(_ID.fullmatch(name) or _COUNTER.fullmatch(name) or _CAMEL_ID.search(column.name))


def _is_id(column: Column) -> bool:
    name = folded(column.name)
    if not is_whole(column.numbers):
        return False
    if _ID.fullmatch(name) or _CAMEL_ID.search(column.name):
        return True
    values = column.numbers[np.isfinite(column.numbers)]
    if len(np.unique(values)) < len(values) or abs(values).max() > 2**53:
        return False
    counting = len(values) >= 5 and (np.diff(values) == 1).all()
    shuffled = len(values) >= 20 and np.ptp(values) < 1.2 * len(values)
    return bool(counting or shuffled or _COUNTER.fullmatch(name))


def default_features(
    columns: Sequence[Column], constants: bool = False
) -> tuple[list[Feature], dict[str, list[str]]]:
    """The columns that are fit to be features, and the names of the others by reason."""
    reasons = {column: unfit(column, constants) for column in columns}
    counters = [c for c, reason in reasons.items() if reason == "row numbers or ids"]
    if all(reasons.values()) and len(counters) == 1 and not is_named_as_id(counters[0]):
        reasons[counters[0]] = ""  # With nothing else to go on, 1, 2, 3 is a day or a dose.
    others: dict[str, list[str]] = {}
    for column, reason in reasons.items():
        # A margin or a trailing separator is no column of the user's.
        if reason and not (reason == "empty" and re.fullmatch(r"column \d+", column.name)):
            others.setdefault(reason, []).append(column.name)
    return [Feature(column) for column, reason in reasons.items() if not reason], others


def by_name(table: Table, name: object) -> Feature | None:
    """The feature called "column" or "column=value"."""
    if column := table.named(name):
        return Feature(column)
    text = str(name)
    for sign in re.finditer("=", text):
        if column := table.named(text[: sign.start()]):
            return Feature(column, tidy(text[sign.end() :]))
    return None


def chosen_features(table: Table, names: Sequence[Any]) -> list[Feature]:
    """The features that a user names. A text column gives one for each of its values."""
    features = []
    for name in names:
        feature = by_name(table, name) or Feature(table.find(name))
        column = feature.column
        if feature.value is not None or (column.filled and column.filled >= column.words):
            features.append(feature)
        elif not column.words:
            raise PlanefoldError(f"The column {column.name!r} is empty. Choose other features.")
        else:
            features += [Feature(column, str(value)) for value in categories(column)[0]]
    if len(set(features)) < len(features):
        raise PlanefoldError(f"A feature is named twice in: {listed(names)}. Name each once.")
    return features


def matched_features(table: Table, names: Sequence[str]) -> list[Feature]:
    """The features that a network takes, which must all be in the table."""
    found = [by_name(table, name) for name in names]
    if not any(found) or (not table.headed and not all(found)):
        filled = [column for column in table.columns if column.filled]
        # An array has no names to match, and nor has a network that was trained on one.
        numbered = all(name == f"x{j}" for j, name in enumerate(names, 1))
        array = not table.headed and table.columns[0].name == "x1"
        if len(filled) == len(names) and (array or (numbered and not table.headed)):
            return [Feature(column) for column in filled]
    if missing := [name for name, feature in zip(names, found, strict=True) if not feature]:
        has = listed((column.name for column in table.columns), 30)
        raise PlanefoldError(
            f"{table.name} lacks {listed(missing)}. The network takes: {listed(names, 30)}. "
            + (f"The table has: {has}." if table.headed else f"The table has no header: {has}.")
            + " Give its columns the network's names."
        )
    features = [feature for feature in found if feature]
    for column, value in features:
        if value is None and column.words > 1 and not column.filled:
            raise PlanefoldError(f"The network takes numbers for {column.name!r}, but it is text.")
    return features


def feature_values(table: Table, features: Sequence[Feature]) -> list[Array]:
    """Each feature's values, with NaN where a cell is missing or unreadable."""
    check_size(len(table), len(features))
    wanted: dict[Column, list[str]] = {}
    for column, value in features:
        if value is not None:
            wanted.setdefault(column, []).append(value)
    hot = {column: _one_hot(column, values) for column, values in wanted.items()}
    return [c.trusted() if value is None else hot[c][value] for c, value in features]


def _one_hot(column: Column, values: list[str]) -> dict[str, Array]:
    names, rows, _ = categories(column)
    places = {spelling_key(value): i for i, value in enumerate(values)}
    exact = {value: i for i, value in enumerate(values)}
    # Beside one value, any other is its opposite. Beside several, it is one never trained on.
    other = -1 if len(values) == 1 else np.nan
    found = [exact.get(str(name), places.get(spelling_key(str(name)), other)) for name in names]
    place = np.array([*found, np.nan])[np.nan_to_num(rows, nan=-1).astype(int)]
    return {value: np.where(np.isnan(place), np.nan, place == i) for value, i in exact.items()}


def feature_matrix(table: Table, features: Sequence[Feature]) -> Array:
    """(rows, features), with every row in its place and NaN where it cannot be read."""
    return np.stack(feature_values(table, features), axis=1)
