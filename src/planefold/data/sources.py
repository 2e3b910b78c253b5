"""From whatever a user names as data to a Dataset."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.data.dataset import Dataset
from planefold.data.features import feature_matrix, matched_features, names_in
from planefold.data.frames import column_of, is_frame, label_column, memory_table
from planefold.data.generated import BUILT_IN, generate, refuse_options
from planefold.data.labels import NoLabel, count_values, default_label, likely_labels
from planefold.data.selection import choose, select
from planefold.data.table import Column, Table
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.files import expanded

__all__ = ["BUILT_IN", "ColumnInfo", "NoLabel", "columns_of", "dataset", "read_features"]

TASKS = ("classification", "regression")


class ColumnInfo(NamedTuple):
    name: str
    numeric: bool
    distinct: int
    likely_label: bool
    default_label: bool  # Whether it is the label when none is named.


def dataset(
    source: Any = "fruit",
    y: Any = None,
    *,
    label: str | int | None = None,
    features: Sequence[str | int] | str | None = None,
    drop: Sequence[str | int] | str | None = None,
    task: str | None = None,
    sheet: str | int | None = None,
    rows: int | None = None,
    noise: float | None = None,
    turns: float | None = None,
    classes: int | None = None,
    seed: int = 0,
) -> Dataset:
    """Labelled rows from a built-in name, a table's path, a data frame, (X, y) or a Dataset.

    `dataset(X, y)` is `dataset((X, y))`.
    A column is given by its name or its position from 1. `rows`, `noise`, `turns`, `classes` and
    `seed` shape the generated sets.
    """
    if y is not None:
        if _is_path(source) or isinstance(y, str | int):
            raise PlanefoldError(
                "A second argument is the labels of an array, as in dataset(X, y). "
                "Name a table's label column with label=."
            )
        source = (source, y)
    if task is not None:
        check_choice("task", task, TASKS)
    shape = {"rows": rows, "noise": noise, "turns": turns, "classes": classes}
    shape = {option: value for option, value in shape.items() if value is not None}
    if _is_built_in(source):
        source = _built_in(source, seed, shape)
        shape = {}
    with _opened(source, sheet, shape) as table:
        if isinstance(source, Dataset):
            return _narrowed(source, table, label, features, drop, task)
        if _is_pair(source):
            return _paired(table, source[1], label, features, drop, task)
        if label is None and not table.headed and not _is_path(source):
            raise NoLabel("An array comes with no labels. Give (X, y), or a position as label=.")
        column = default_label(table) if label is None else table.find(label)
        chosen, notes = choose(table, column, features, drop)
        return select(table, column, chosen, task, notes)


def read_features(
    source: Any,
    features: Sequence[str] | None,
    *,
    sheet: str | int | None = None,
    drop: Sequence[str | int] | str | None = None,
) -> tuple[Array, tuple[str, ...], str]:
    """Rows that need no label: X, with NaN where a cell cannot be read, its names, and the data's.

    Every row keeps its place. With no `features`, they are the numeric columns, less ids.
    """
    with _opened(source, sheet, {}) as table:
        if features is not None:
            return (
                feature_matrix(table, matched_features(table, features)),
                tuple(features),
                table.name,
            )
        bare = _is_built_in(source) or not (_is_path(source) or is_frame(source))
        chosen, _ = choose(table, None, _numeric(table) if bare else None, drop, constants=True)
        return feature_matrix(table, chosen), tuple(f.name for f in chosen), table.name


def columns_of(source: Any, sheet: str | int | None = None) -> list[ColumnInfo]:
    """What each column of a table holds, for choosing a label."""
    source = dataset(source) if _is_built_in(source) else source
    with _opened(source, sheet, {}) as table:
        default = None
        if isinstance(source, Dataset) and source.label:
            default = column_of(source.label, source.labels)
            table = replace(table, columns=[*table.columns, default])
        with suppress(NoLabel):
            default = default or default_label(table)
        likely = likely_labels(table)
        return [
            ColumnInfo(
                c.name, c.numeric, count_values(c), c in likely or c is default, c is default
            )
            for c in table.columns
            if c.filled or c.words
        ]


def _is_built_in(source: Any) -> bool:
    return isinstance(source, str) and source in BUILT_IN


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_pair(source: Any) -> bool:
    """(X, y), or [X, y] where that cannot be two rows of numbers."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    return isinstance(source, tuple) or len(getattr(source[0], "shape", ())) > 1


def _built_in(name: str, seed: int, shape: dict[str, Any]) -> Dataset:
    recipe = BUILT_IN[name]
    refuse_options(name, shape, recipe.options)
    if recipe.draw:
        return generate(name, seed, **shape)
    data = dataset(Path(__file__).with_name(f"{name}.csv"), label=recipe.label)
    return replace(data, name=name, credit=recipe.credit)


@contextmanager
def _opened(source: Any, sheet: str | int | None, shape: dict[str, Any]) -> Iterator[Table]:
    source = _built_in(source, 0, {}) if _is_built_in(source) else source
    if _is_path(source):
        from planefold.data.store import open_store

        path = expanded(source)
        if str(source) == path.stem and not os.path.exists(path):
            near = "".join(
                f" Did you mean {n}?" for n in get_close_matches(path.stem.lower(), BUILT_IN, 1)
            )
            raise PlanefoldError(
                f"There is no file or built-in data set called {path.stem!r}.{near} "
                f"The built-in sets are: {listed(BUILT_IN, 30)}."
            )
        refuse_options(path.name, shape, {})
        with open_store(path, sheet) as store:
            yield store.table
        return
    name = source.name if isinstance(source, Dataset) else "data in memory"
    refuse_options(name, shape if sheet is None else {**shape, "sheet": sheet}, {})
    if isinstance(source, Dataset):
        columns = [Column(n, x, x.tolist) for n, x in zip(source.features, source.X.T, strict=True)]
        yield Table(source.name, columns, np.zeros(len(source), bool))
    elif hasattr(source, "shape") or is_frame(source) or isinstance(source, list | tuple):
        yield memory_table(source[0] if _is_pair(source) else source)
    else:
        raise PlanefoldError(
            f"Cannot read data from a {type(source).__name__}. "
            "Give a built-in name, a path, a data frame or (X, y)."
        )


def _numeric(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.numeric]


def _paired(
    table: Table, y: Any, label: Any, features: Any, drop: Any, task: str | None
) -> Dataset:
    """All of X was meant as features. `label` names y; `features` can name an array's columns."""
    column = label_column(y, len(table), None if label is None else str(label))
    names = names_in(table, features)
    fresh = all(isinstance(n, str) and not n.isdigit() and not table.named(n) for n in names)
    if not table.headed and fresh and len(set(names)) == len(table.columns):
        renamed = [replace(c, name=name) for c, name in zip(table.columns, names, strict=True)]
        table = replace(table, columns=renamed, headed=True)
    chosen, notes = choose(table, column, _numeric(table) if features is None else names, drop)
    if features is None:
        notes = [note.replace("not among the chosen features", "not numbers") for note in notes]
    return select(table, column, chosen, task, notes)


def _narrowed(
    data: Dataset, table: Table, label: Any, features: Any, drop: Any, task: str | None
) -> Dataset:
    """A Dataset with other options. Its own label counts as its last column."""
    own = (
        column_of(data.label, data.labels)
        if label is not None or task not in (None, data.task)
        else None
    )
    if own:
        table = replace(table, columns=[*table.columns, own])
    column = own if label is None else table.find(label)
    same = column is own and task in (None, data.task)
    if same and features is None and not names_in(table, drop):
        return data
    every = [c.name for c in table.columns if c is not column and c.numeric]
    chosen, notes = choose(table, column, every if features is None else features, drop)
    if same or column is None:
        names = tuple(feature.name for feature in chosen)
        X = feature_matrix(table, chosen)
        return replace(data, X=X, features=names, schema=(), left_out=(*data.left_out, *notes))
    new = select(table, column, chosen, task, notes)
    return replace(
        new,
        rows_read=data.rows_read,
        row_numbers=data.row_numbers[new.row_numbers - 1],
        left_out=data.left_out + new.left_out,
        credit=data.credit,
    )
