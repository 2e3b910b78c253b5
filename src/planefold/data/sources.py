"""From whatever a user names as data to a Dataset."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from planefold.cells.column import Column
from planefold.data.dataset import Dataset
from planefold.data.formats.read import read_file
from planefold.data.frames import is_frame, label_column, memory_table, rows_first
from planefold.data.generated import BUILT_IN, generate, refuse_options
from planefold.data.labels import NoLabel, count_values, default_label, likely_labels
from planefold.data.narrowing import dataset_table, narrowed
from planefold.data.roles import Choices, reserved, with_categorical
from planefold.data.selection import select
from planefold.data.table import Reading, Table
from planefold.errors import PlanefoldError, check_choice, listed
from planefold.files import expanded
from planefold.network import Feature, Label
from planefold.options import items, without_none

Names = Sequence[str | int] | str | None

TASKS = ("classification", "regression")


class ColumnInfo(NamedTuple):
    name: str
    numeric: bool
    distinct: int
    likely_label: bool
    default_label: bool  # Whether it is the label when none is named.
    letters: int  # In its different cells, if it is text. A review has many more than an id.


def dataset(
    source: Any = "fruit",
    y: Any = None,
    *,
    label: str | int | None = None,
    features: Names = None,
    drop: Names = None,
    task: str | None = None,
    categorical: Names = None,
    name: str | int | None = None,
    held_out: Any = None,
    text: str | int | None = None,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    schema: Sequence[Feature] = (),
    known_classes: Sequence[Label] = (),
    rows: int | None = None,
    noise: float | None = None,
    turns: float | None = None,
    classes: int | None = None,
    seed: int = 0,
) -> Dataset:
    """Labelled rows from a built-in name, a table's path, a data frame, (X, y) or a Dataset.

    `dataset(X, y)` is `dataset((X, y))`. A column is given by its name or its position from 1.
    `categorical` columns hold codes, the `name` column names the rows, `held_out` is a column or a
    mask of test rows, and `text` is a column of sentences to use in place of features.
    For a trained model, `schema` is its features and `known_classes` its classes: cells are read
    in their terms. `rows`, `noise`, `turns`, `classes` and `seed` shape the generated sets.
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
    shape = without_none({"rows": rows, "noise": noise, "turns": turns, "classes": classes})
    if _is_built_in(source):
        source = _built_in(source, seed, shape)
        shape = {}
    choices = Choices(
        features=features,
        drop=drop,
        task=task,
        categorical=categorical,
        name=name,
        held_out=held_out,
        text=text,
        schema=tuple(schema),
        known_classes=tuple(known_classes),
    )
    reading = Reading(sheet, decimal=decimal, encoding=encoding, names=_expected(label, choices))
    if isinstance(source, Dataset):
        _refuse_file_options(source.name, reading, shape)
        return narrowed(source, label, choices)
    source = rows_first(*source) if _is_pair(source) else source
    table = _table(source, reading, shape)
    if _is_pair(source):
        column = label_column(source[1], len(table), reading.mark)
        data = _paired(table, column, choices)
        return data if label is None else replace(data, label=str(label))
    if label is None and not table.headed and not _is_path(source):
        raise NoLabel("An array comes with no labels. Give (X, y), or a position as label=.")
    table = with_categorical(table, choices)
    column = _label(table, choices) if label is None else table.find(label)
    return select(table, column, choices)


def unlabelled(
    source: Any,
    *,
    sheet: str | int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Dataset:
    """Rows that come with no label: `label` is "" and `y` is zeros. Options are `dataset`'s."""
    choices = Choices(**options)
    reading = Reading(sheet, decimal=decimal, encoding=encoding, names=_expected(None, choices))
    table = _table(source, reading, {})
    table = with_categorical(table, choices)
    bare = _is_built_in(source) or not (_is_path(source) or is_frame(source))
    return select(table, None, choices, numbers=bare)


def columns_of(
    source: Any,
    sheet: str | int | None = None,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
) -> list[ColumnInfo]:
    """What each column of a table holds, for choosing a label."""
    source = dataset(source) if _is_built_in(source) else source
    table = _table(source, Reading(sheet, decimal, encoding), {})
    default = None
    if isinstance(source, Dataset) and source.label:
        table = dataset_table(source)
        default = table.columns[-1]
    with suppress(NoLabel):
        default = default or default_label(table)
    likely = {*likely_labels(table), default}
    return [
        ColumnInfo(
            c.name,
            c.numeric,
            count_values(c),
            likely_label=c in likely,
            default_label=c is default,
            letters=0 if c.numeric else sum(len(str(cell)) for cell in c.levels.cells),
        )
        for c in table.columns
        if not c.empty
    ]


def distinct_cells(
    source: Any,
    names: Sequence[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> dict[str, tuple[Label, ...]]:
    """The different cells of each named column, exactly as they are written."""
    table = _table(source, Reading(sheet, encoding=encoding), {})
    return {name: tuple(c for c in table.find(name).levels.cells if c != "") for name in names}


def _expected(label: str | int | None, choices: Choices) -> tuple[str, ...]:
    """The names of columns that the options mention."""
    named = [label, choices.name, choices.split, choices.text, *items(choices.features)]
    return tuple(n for n in [*named, *(f.name for f in choices.schema)] if isinstance(n, str))


def _label(table: Table, choices: Choices) -> Column:
    taken = list(reserved(table, choices))
    rest = [column for column in table.columns if not column.empty and column not in taken]
    if choices.text is not None and len(rest) == 1:
        return rest[0]
    return default_label(table, taken)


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


def _table(source: Any, reading: Reading, shape: dict[str, Any]) -> Table:
    source = _built_in(source, 0, {}) if _is_built_in(source) else source
    if _is_path(source):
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
        return read_file(path, reading).table
    _refuse_file_options("data in memory", reading, shape)
    if isinstance(source, Dataset):
        return dataset_table(replace(source, label=""))
    if hasattr(source, "shape") or is_frame(source) or isinstance(source, list | tuple):
        return memory_table(source[0] if _is_pair(source) else source, reading.mark)
    raise PlanefoldError(
        f"Cannot read data from a {type(source).__name__}. "
        "Give a built-in name, a path, a data frame or (X, y)."
    )


def _refuse_file_options(name: str, reading: Reading, shape: dict[str, Any]) -> None:
    given = {"sheet": reading.sheet, "encoding": reading.encoding}
    refuse_options(name, shape | without_none(given), {})


def _paired(table: Table, label: Column, choices: Choices) -> Dataset:
    """All of X was meant as features. `features` can name an array's columns."""
    names = table.names_in(choices.features)
    fresh = all(isinstance(n, str) and not n.isdigit() and not table.named(n) for n in names)
    if not table.headed and fresh and len(set(names)) == len(table.columns):
        renamed = [replace(c, name=name) for c, name in zip(table.columns, names, strict=True)]
        table = replace(table, columns=renamed, headed=True)
        choices = replace(choices, features=None)
    table = with_categorical(table, choices)
    return select(table, label, choices, numbers=True)
