"""Columns of 0 and 1, for a network that takes one input for each value of a text column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.cells.categories import codes_in
from planefold.cells.column import Column, column_of
from planefold.data.table import RawTable
from planefold.errors import listed
from planefold.progress import remark


def with_dummies(table: RawTable, names: Sequence[str]) -> RawTable:
    """The table, with those of `names` that it lacks but can give, as soil gives soil_clay."""
    lacking = [name for name in names if not table.named(name)]
    if not lacking:
        return table
    taken = set(map(table.named, names))
    stems = sorted((c for c in table.columns if c not in taken), key=lambda c: -len(c.name))
    offers = [
        offer for column in stems for sign in "=_" for offer in _dummies(column, sign, lacking)
    ]
    # soil_type_a comes from the column that has such a cell, and otherwise from the longer name.
    added: dict[str, Column] = {}
    for offer in sorted(offers, key=lambda offer: not _occurs(offer)):
        added.setdefault(offer.name, offer)
    if absent := [name for name, dummy in added.items() if not _occurs(dummy)]:
        remark(f"{listed(absent)}: taken for a category that no row is in.")
    return replace(table, columns=[*table.columns, *added.values()])


def _dummies(column: Column, sign: str, names: Sequence[str]) -> list[Column]:
    """Those of `names` that could be the column's name, the sign and a category."""
    start = column.name + sign
    own = [name for name in names if name.startswith(start)]
    if not own or (column.numeric and sign == "_" and not column.whole):
        return []
    codes = codes_in(column, [name.removeprefix(start) for name in own])
    if sign == "_" and not (codes >= 0).any():
        return []  # An underscore joins all sorts of words, so some row must bear it out.
    gap = np.nan if sign == "=" else 0  # As pandas.get_dummies has it.
    marks = (np.where(np.isnan(codes), gap, codes == code) for code in range(len(own)))
    return list(map(column_of, own, marks))


def _occurs(dummy: Column) -> bool:
    return bool((dummy.numbers == 1).any())
