"""From whatever a user names as data to a Dataset."""

import os
from collections.abc import Collection
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from planefold.data.dataset import Dataset
from planefold.data.formats.read import read_file
from planefold.data.formats.stored import Request
from planefold.data.frames import is_frame, label_column, memory_table, rows_first
from planefold.data.generated import BUILT_IN
from planefold.data.labels import NoLabel, default_label
from planefold.data.narrowing import dataset_table, narrowed
from planefold.data.options import Columns, Reading, Shape
from planefold.data.roles import reserved, with_categorical
from planefold.data.selection import select
from planefold.data.table import RawTable
from planefold.errors import PlanefoldError, listed
from planefold.files import expanded
from planefold.options import Within, parsed

# A built-in name, a path, a RawTable, a Dataset, (X, y), or any library's array or data frame.
Source = Any


@parsed
def dataset(
    source: Source = "fruit",
    y: ArrayLike | None = None,
    *,
    columns: Columns,
    reading: Reading,
    shape: Shape,
    seed: Annotated[int, Within(0, 2**64)] = 0,
) -> Dataset:
    """Labelled rows from a built-in name, a table's path, a data frame, (X, y) or a Dataset.

    `dataset(X, y)` is `dataset((X, y))`. A column is given by its name or its position from 1.
    `label` is the column to predict, from `features` or else from all that suit but those to
    `drop`. `categorical` columns hold codes, the `name` column names the rows, `held_out` is a
    column or a mask of test rows, and `text` is a column of sentences to use in place of features.
    `sheet`, `decimal` and `encoding` say how to read a file. `rows`, `noise`, `turns`, `classes`
    and `seed` shape the generated sets.
    """
    if y is not None:
        if _is_path(source) or isinstance(y, str | int):
            raise PlanefoldError(
                "A second argument is the labels of an array, as in dataset(X, y). "
                "Name a table's label column with label=."
            )
        source = (source, y)
    if columns.task == "embedding":
        raise PlanefoldError("Only a trained model's task can be embedding. Leave it out.")
    if _is_built_in(source):
        source = _built_in(source, seed, shape)
    else:
        _refuse_options(Path(source).name if _is_path(source) else "this data", shape.given())
    if isinstance(source, Dataset):
        _refuse_options(source.name, replace(reading, decimal=None).given())
        return narrowed(source, columns)
    if _is_pair(source):
        return _paired(*rows_first(*source), columns, reading)
    table = with_categorical(read_table(source, reading, columns), columns)
    if columns.label is False or (columns.label is None and table.is_input):
        raise NoLabel(
            "The rows come with no labels.", "label", "Give (X, y), or a column as label=."
        )
    if columns.label is not None:
        return select(table, table.find(columns.label), columns)
    label = default_label(table, reserved(table, columns), beside_text=columns.text is not None)
    return select(table, label, columns)


@parsed
def unlabelled(source: Source, *, columns: Columns, reading: Reading) -> Dataset:
    """Rows that come with no label: `label` is "" and `y` is zeros. Options are `dataset`'s."""
    table = with_categorical(read_table(source, reading, columns), columns)
    return select(table, None, columns)


def is_table(source: Source) -> bool:
    """Whether this is a path, a data frame or a RawTable, and not a built-in set or a pair."""
    return (_is_path(source) or is_frame(source)) and not _is_built_in(source)


def read_table(
    source: Source, reading: Reading | None = None, columns: Columns | None = None
) -> RawTable:
    """A source's columns, which `dataset` and `unlabelled` take without parsing them again.

    The names that `columns` mention help to find a file's header. A Dataset gives its features.
    """
    reading = reading or Reading()
    if isinstance(source, RawTable):
        return source
    source = _built_in(source, 0, Shape()) if _is_built_in(source) else source
    if _is_path(source):
        path = expanded(source)
        if str(source) == path.stem and not os.path.exists(path):
            near = get_close_matches(path.stem.lower(), BUILT_IN, 1)
            hint = f" Did you mean {near[0]}?" if near else ""
            raise PlanefoldError(
                f"There is no file or built-in data set called {path.stem!r}.{hint} "
                f"The built-in sets are: {listed(BUILT_IN, 30)}."
            )
        names = columns.mentioned if columns else ()
        return read_file(path, Request(**reading.given(), names=names)).table
    _refuse_options("data in memory", replace(reading, decimal=None).given())
    if isinstance(source, Dataset):
        return dataset_table(replace(source, label=""))
    if _is_pair(source):
        return replace(memory_table(source[0], reading.mark), is_input=True)
    if hasattr(source, "shape") or is_frame(source) or isinstance(source, list | tuple):
        return memory_table(source, reading.mark)
    raise PlanefoldError(
        f"Cannot read data from a {type(source).__name__}. "
        "Give a built-in name, a path, a data frame or (X, y)."
    )


def _is_built_in(source: Source) -> bool:
    return isinstance(source, str) and source in BUILT_IN


def _is_path(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_pair(source: Source) -> bool:
    """(X, y), or [X, y] where that cannot be two rows of numbers."""
    if not isinstance(source, tuple | list) or len(source) != 2:
        return False
    return isinstance(source, tuple) or len(getattr(source[0], "shape", ())) > 1


def _built_in(name: str, seed: int, shape: Shape) -> Dataset:
    recipe = BUILT_IN[name]
    _refuse_options(name, shape.given(), recipe.options)
    if not recipe.draw:
        data = dataset(Path(__file__).with_name(f"{name}.csv"), label=recipe.label)
        return replace(data, name=name, credit=recipe.credit)
    X, y, classes = recipe.draw(np.random.default_rng(seed), **{**recipe.options, **shape.given()})
    if len(X) < len(classes):
        raise PlanefoldError(f"{name} needs at least {len(classes)} rows, but got {len(X)}.")
    return Dataset(X, y, recipe.features, recipe.label, classes, name, credit=recipe.credit)


def _refuse_options(name: str, given: Collection[str], allowed: Collection[str] = ()) -> None:
    """An option that would have no effect is a mistake worth hearing of."""
    if extra := [option for option in given if option not in allowed]:
        takes = f" It takes {listed(allowed)}." if allowed else ""
        raise PlanefoldError(f"{listed(extra)} cannot be set for {name}. Leave it out.{takes}")


def _paired(X: Source, y: ArrayLike, columns: Columns, reading: Reading) -> Dataset:
    """All of X was meant as features. `features` can name an array's columns, and `label` y."""
    table = read_table((X, y), reading)
    names = table.names_in(columns.features)
    fresh = all(isinstance(n, str) and not n.isdigit() and not table.named(n) for n in names)
    if not table.headed and fresh and len(set(names)) == len(table.columns):
        renamed = [replace(c, name=str(n)) for c, n in zip(table.columns, names, strict=True)]
        table = replace(table, columns=renamed, headed=True)
        columns = replace(columns, features=None)
    label = label_column(y, len(table), reading.mark)
    data = select(with_categorical(table, columns), label, columns)
    return data if columns.label in (None, False) else replace(data, label=str(columns.label))
