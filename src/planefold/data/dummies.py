"""Columns of 0 and 1, for a network that takes one input for each value of a text column."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planefold.cells.categories import codes_in
from planefold.cells.column import Column, column_of
from planefold.data.table import Table


def with_dummies(table: Table, names: Sequence[str]) -> Table:
    """The table, with those of `names` that it lacks but can give, as soil gives soil_clay."""
    lacking = [name for name in names if not table.named(name)]
    added: dict[str, Column] = {}
    # The longest name first, so that soil_type_clay comes from soil_type and not from soil.
    for column in sorted(table.columns, key=lambda column: -len(column.name)) if lacking else ():
        for sign in "=_":
            start = column.name + sign
            own = [name for name in lacking if name.startswith(start) and name not in added]
            if not own or (column.numeric and sign == "_" and not column.whole):
                continue
            codes = codes_in(column, [name.removeprefix(start) for name in own])
            # An underscore joins all sorts of words, so some row must bear it out.
            if sign == "=" or (codes >= 0).any():
                gap = np.nan if sign == "=" else 0  # As pandas.get_dummies has it.
                for code, name in enumerate(own):
                    added[name] = column_of(name, np.where(np.isnan(codes), gap, codes == code))
    return replace(table, columns=[*table.columns, *added.values()]) if added else table
