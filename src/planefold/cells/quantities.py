"""A column's numbers in one unit: converted where that is certain, and otherwise refused."""

from typing import NoReturn

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import number
from planefold.cells.units import CURRENCIES, MULTIPLIERS, ratio, scaled, unit_in_name
from planefold.errors import PlanefoldError


@np.errstate(over="ignore")
def own_unit(column: Column) -> str:
    """The unit in which to read a column: its commonest, or "" for plain numbers."""
    if not (units := column.units):
        return ""
    main, sizes = max(units, key=lambda unit: len(units[unit])), abs(column.numbers)
    is_bare = sizes > 0  # Zero is zero in any unit.
    is_bare[np.concatenate(list(units.values()))] = False
    bare, marked = sizes[is_bare], sizes[units[main]]
    if units.keys() <= MULTIPLIERS.keys():
        # A capital alone may be a unit, as K is kelvin. 950 beside 1.2K, or 3M, shows a count.
        if len(units) == 1 and not len(bare):
            return main if main.isupper() else ""
        if len(units) > 1 or 10 * bare.max() >= marked.min() * MULTIPLIERS[main]:
            return ""
    elif not len(bare) or (len(units) == 1 and _unit_was_omitted(main, bare, marked)):
        return main
    odd, usual = sorted([np.flatnonzero(is_bare), units[main]], key=len)
    _refuse(column, odd[0], f"row {usual[0] + 1} holds {column.cell(usual[0])}")


def _unit_was_omitted(unit: str, bare: Array, marked: Array) -> bool:
    """Whether numbers with no unit are plainly on the scale of those with one."""
    if unit in ("%", "‰") and np.median(bare) <= 1:
        return False
    few, many = sorted([bare, marked[marked > 0]], key=len)
    return unit in CURRENCIES or bool(((many.min() / 10 <= few) & (few <= many.max() * 10)).all())


def numbers_in(column: Column, unit: str) -> Array:
    """The column's numbers in `unit`. A cell that names no unit is taken to be in it already."""
    column.check_mark()
    if not column.units:
        return column.numbers
    numbers = column.numbers.copy()
    for written, rows in column.units.items():
        factor = ratio(written, unit) or (None if unit else _ratio_to_plain(column, written))
        if factor is None:
            _refuse(column, rows[0], f"its numbers are {f'in {unit}' if unit else 'plain'}")
        if factor != 1:
            values, places = np.unique(numbers[rows], return_inverse=True)
            numbers[rows] = np.array([scaled(value, factor) for value in values.tolist()])[places]
    numbers[np.isinf(numbers)] = np.nan
    return numbers


def converted(column: Column, unit: str) -> Array:
    """`numbers_in`, but 950 beside 1.2K is not 950K, and 0.05 beside 7% is refused."""
    own = own_unit(column) if column.units and unit in (*MULTIPLIERS, "%", "‰") else unit
    if not own and unit in MULTIPLIERS:
        return numbers_in(column, "") / MULTIPLIERS[unit]
    numbers = numbers_in(column, unit)
    if unit and len(column.words):  # A few cells in a unit that is not known passed for typos.
        numbers = numbers.copy()
        for row in column.words:
            if (read := number(column.cell(row))) and read.unit == unit and not read.ambiguous:
                numbers[row] = read.value("")
    return numbers


def _ratio_to_plain(column: Column, unit: str) -> float | None:
    """Plain numbers are in the unit that their name states. A lone currency sign is only a sign."""
    if named := unit_in_name(column.name):
        return ratio(unit, named)
    return 1 if unit in CURRENCIES and len(column.units) == 1 else None


def _refuse(column: Column, row: int, contrast: str) -> NoReturn:
    raise PlanefoldError(
        f"Row {row + 1} of column {column.name!r} holds {column.cell(row)}, but {contrast}, and no "
        "conversion is certain. Write the column in one unit."
    )
