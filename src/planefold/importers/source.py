"""Whatever a user gives as a model's data, with the options for reading it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.cells.spelling import folded
from planefold.data.dataset import Dataset
from planefold.data.dummies import SEPARATORS, Dummy, find_dummies
from planefold.data.labels import NoLabel
from planefold.data.options import Columns, Reading
from planefold.data.selection import without_rows
from planefold.data.sources import dataset, is_table, read_table, unlabelled
from planefold.data.table import RawTable
from planefold.data.unfit import Unfit, unfit
from planefold.errors import PlanefoldError, listed
from planefold.network import Feature, nameless
from planefold.network.features import named_schema


@dataclass(frozen=True)
class Source:
    """`given` is a table, (inputs, y), a loader, a folder or the like. It is None without data."""

    given: Any
    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        match self.given:
            case tuple([inputs, None]) if not isinstance(inputs, tuple):
                vars(self)["given"] = inputs
            case list([X, y]) if len(getattr(X, "shape", ())) > 1:
                vars(self)["given"] = X, y

    def parsed(self, expected: tuple[Feature, ...] = ()) -> "Source":
        """With a table parsed, once and for all. `expected` features help to find its header."""
        if not is_table(self.given):
            return self
        columns = replace(self.columns, schema=expected)
        return replace(self, given=read_table(self.given, self.reading, columns))

    def with_columns(self, **changes: Any) -> "Source":
        return replace(self, columns=replace(self.columns, **changes))

    @cached_property
    def table(self) -> RawTable:
        """The columns, less the y of (X, y)."""
        return read_table(self.given, self.reading)

    def read(self, *, labelled: bool = True, **changes: Any) -> Dataset:
        """The rows. Those with no label get an empty `label`, and zeros for `y`."""
        columns, names = replace(self.columns, trained=True, **changes), self.columns.name
        if names is not None and not isinstance(names, str | int):
            data = self.with_columns(name=None).read(labelled=labelled, **changes)
            return replace(data, row_names=texts_for(names, data, "name"))
        with suppress(NoLabel):
            if labelled:
                return dataset(self.given, columns=columns, reading=self.reading)
        return unlabelled(self.given, columns=replace(columns, label=None), reading=self.reading)

    def choices(self, usual: Dataset, *, takes_text: bool = False) -> list[list[str]]:
        """The columns that a model with unnamed inputs may take, the likeliest first.

        They are the `usual` features with any constants, which a trained model has most often
        kept; those without; and every column that has no other job.
        """
        coded = self.names(self.columns.categorical)
        kept = {f.name for f in usual.schema if takes_text or f.name in coded or not f.categories}
        jobs = (self.columns.drop, self.columns.name, self.columns.split)
        taken = {usual.label, *(name for job in jobs for name in self.names(job))}
        free = [c for c in self.table.columns if not c.empty and c.name not in taken]
        every = [c for c in free if c.name in kept or c.numeric or takes_text]
        constants = {c.name for c in every if c.name not in kept and unfit(c) is Unfit.CONSTANT}
        ways = [kept | constants, kept, {c.name for c in every}]
        lists = [tuple(c.name for c in self.table.columns if c.name in way) for way in ways]
        return [list(names) for names in dict.fromkeys(lists) if names]

    def by_position(self, count: int, schema: Sequence[Feature] = ()) -> Dataset:
        """The rows for a model with `count` unnamed inputs, whose kinds a `schema` may give."""
        data, has_words = self.read(), any(feature.categories for feature in schema)
        ways = [list(data.features)]
        if self.columns.features is None:
            may_be_feature = nameless([data.label]) and self.columns.label is None
            usual = [data, replace(data, label="")] if may_be_feature else [data]
            pairs = product(usual, [has_words] if schema else [False, True])
            ways = [way for rows, text in pairs for way in self.choices(rows, takes_text=text)]
        names = next((names for names in ways if len(names) == count), None)
        if names is None:
            has = ways[0] if ways else []
            raise PlanefoldError(
                f"The model takes {count} inputs, but the data has {len(has)} features "
                f"({listed(has, 30)}). Choose the label with label= (--label), and list the "
                "model's inputs in order with features= (--features)."
            )
        is_plain = not any(f.categories for f in data.schema) and not any(f.unit for f in schema)
        if tuple(names) == data.features and (not schema or (is_plain and not has_words)):
            return data
        schema = schema and named_schema(names, schema)
        return self.read(labelled=data.label not in names, features=names, schema=schema)

    def other_features(self, own: Sequence[str]) -> list[str]:
        """The columns that `features=` lists, unless they are just the model's `own`."""
        chosen = self.names(self.columns.features)
        return [] if sorted(map(folded, chosen)) == sorted(map(folded, own)) else chosen

    def dummies(self, names: Sequence[str]) -> dict[str, Dummy]:
        """Those of a model's inputs that are named as dummies of the table's columns."""
        may_be = any(sign in name for name in names for sign in SEPARATORS)
        return find_dummies(self.table, names) if may_be else {}

    def names(self, option: object) -> list[str]:
        """The columns that an option gives by name or by position. Other names stay as they are."""
        if not isinstance(option, str | int | tuple):
            return []
        known = {str(place): column for place, column in enumerate(self.table.columns, 1)}
        words = [str(word).strip() for word in self.table.names_in(option)]
        found = [self.table.named(word) or known.get(word) for word in words]
        return [column.name if column else word for column, word in zip(found, words, strict=True)]


def texts_for(values: Any, data: Dataset, option: str) -> Array:
    """An option with one value for each row that was read, as text for the rows of `data`."""
    check_length(values, data.rows_read, option)
    return np.array([str(value) for value in values], object)[data.row_numbers - 1]


def check_length(values: Any, count: int, option: str) -> None:
    length = 1 if isinstance(values, str) or not hasattr(values, "__len__") else len(values)
    if length != count:
        raise PlanefoldError(f"{option}= needs one for each of {count:,} rows, but has {length:,}.")


def order_note(data: Dataset) -> str:
    """Says which columns a model is given, where they have names and its inputs have none."""
    if nameless(data.features) or len(data.features) < 2:
        return ""
    return f"The model does not name its inputs, so they are taken as: {listed(data.features)}."


def without_gaps(data: Dataset, gaps: Array, unseen: Array | None = None) -> Dataset:
    """The data less the rows with a cell that the model refuses: a gap, or a new category."""
    refused = {
        "a missing value in {}, which the model has no imputer for": gaps,
        "a new category in {}, which the model's encoder refuses": unseen,
    }
    reasons = {
        reason.format(listed(np.array(data.features)[cells.any(axis=0)], 6)): np.any(cells, axis=1)
        for reason, cells in refused.items()
        if cells is not None and cells.any()
    }
    return without_rows(data, reasons) if reasons else data
