"""What ties a table's rows together: a subject who has several, or time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import FEW_VALUES, Column, column_of
from planefold.cells.dates import MONTHS, dates_in
from planefold.cells.spelling import folded, is_gap
from planefold.data.dataset import Dataset
from planefold.data.drift import drifts
from planefold.data.features import ReadColumn
from planefold.data.likeness import standardised, within
from planefold.data.options import Columns
from planefold.data.table import RawTable
from planefold.data.unfit import Unfit, is_named_as_id, name_words, unfit
from planefold.errors import PlanefoldError, listed

# An id is taken for a group if it has this many values, and this many for each class. With fewer,
# it is a code such as a region's, or the label again.
FEWEST_GROUPS, GROUPS_A_CLASS = 5, 3
# The likeness at which a subject's rows have one class but for slips, or one value. A make of car
# may come close to fixing its price, and still be a feature.
ONE_CLASS, ONE_VALUE = 0.95, 0.9999
# Subjects can be held out whole and still be the latest if most last under this share of the time.
BRIEF = 0.25
FILE_ORDER = "the order of the rows"

_CALENDAR = ("year|yr", "month|mo|mnth|mon", "day|day of month|dom", "hour|hr", "minute")
_CLOCK = re.compile(r"t|(.* )?(time|timestamp|date|day|week|month|quarter|year|period|step)")


class Clock(NamedTuple):
    """A number for each row that rises with time. `dated` says that it is surely time."""

    name: str
    times: Array
    dated: bool = True


def most_categories(classes: int) -> int:
    """Up to so many sets of like rows are categories, which new rows share, and not subjects."""
    return max(FEW_VALUES, GROUPS_A_CLASS * classes)


def subject_columns(columns: list[Column], label: ReadColumn) -> list[Column]:
    """The columns of text whose many values repeat, each with one label, as an animal's tag does.

    Whatever its name, a model could learn such a column by heart.
    """
    classes = label.feature.categories
    most = most_categories(len(classes))
    many = [c for c in columns if not c.numeric and len(c.levels.cells) > most]
    many = [column for column in many if not unfit(column)]
    known = np.isfinite(label.values)
    if not many or not known.any():
        return []
    labels = standardised(label.values[known], categorical=bool(classes))
    least = ONE_CLASS if classes else ONE_VALUE
    return [column for column in many if within(labels, column.levels.places[known]) > least]


def with_groups(
    data: Dataset, table: RawTable, choices: Columns, others: list[Column], subjects: list[Column]
) -> Dataset:
    """`data`, from `table`, with the `groups` that are named, or found among the `others`.

    Of several ids that repeat, the one whose rows have the most similar labels is the group.
    """
    rows = data.row_numbers - 1
    if not isinstance(choices.group, bool):
        name = choices.group_column
        column = column_of("group", choices.group) if name is None else table.find(name)
        if column.rows != len(table):
            raise PlanefoldError(
                f"group must be a column, or have {len(table):,} values: one a row."
            )
        if not np.ptp(groups := _subjects(column)[rows]):
            raise PlanefoldError(f"Every row has the same {column.name}, so it cannot be a group.")
        return replace(data, groups=groups, group_by=column.name)
    found, used = {}, set(data.features)
    for column in others if choices.group else ():
        is_open = column.name not in used or is_named_as_id(column)
        if is_open and (column in subjects or unfit(column) in (Unfit.IDS, Unfit.NAMES)):
            groups = _subjects(column)[rows]
            count = np.count_nonzero(np.bincount(groups))
            if max(FEWEST_GROUPS, GROUPS_A_CLASS * len(data.classes)) <= count < len(data):
                found[column.name] = groups
    if not found:
        return data
    labels = standardised(data.y, categorical=bool(data.classes))
    name = max(found, key=lambda name: within(labels, found[name]))
    return replace(data, groups=found[name], group_by=name)


def with_times(data: Dataset, table: RawTable, choices: Columns, others: list[Column]) -> Dataset:
    """`data`, from `table`, with the `times` that are named, or found among the `others`."""
    rows, clock = data.row_numbers - 1, None
    named_group, named_time = (not isinstance(c, bool) for c in (choices.group, choices.time))
    if named_time:
        clock = _named_clock(table.find_all(choices.time))
    elif choices.time and data.target:
        clocks = _clocks(others, data)
        clock = next((c for c in clocks if drifts(data, c.times[rows], dated=c.dated)), None)
    if clock is None:
        return data
    if data.groups is not None and not _are_brief(data.groups, clock.times[rows]):
        if named_group and not named_time:
            return data
        if not named_group:
            note = f"Rows of one {data.group_by} span the time, so they are split by time alone."
            data = replace(data, groups=None, group_by="", left_out=(*data.left_out, note))
    return replace(data, times=clock.times[rows], time_by=clock.name)


def _subjects(column: Column) -> Array:
    """A number for each row, shared by equal cells. A row with a gap is a subject of its own."""
    if column.numeric and not len(column.words) and np.abs(column.values).max() < 2**53:
        codes, is_blank = column.values.searchsorted(column.numbers), np.isnan(column.numbers)
    else:
        texts = [str(cell).strip() for cell in column.levels.cells]
        first: dict[str, int] = {}
        codes = np.array([first.setdefault(text.casefold(), len(first)) for text in texts])
        is_blank = np.fromiter(map(is_gap, texts), bool)[column.levels.places]
        codes = codes[column.levels.places]
    return np.where(is_blank, codes.max() + 1 + np.arange(len(codes)), codes)


def _are_brief(groups: Array, times: Array) -> bool:
    order = np.lexsort((times, groups))
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    spans = np.maximum.reduceat(times[order], starts) - times[order][starts]
    return bool(np.median(spans) < BRIEF * len(times))


def _clocks(columns: list[Column], data: Dataset) -> Iterator[Clock]:
    """What could be time, the likeliest first."""
    used, names = set(data.features), {name_words(column.name): column for column in columns}
    for column in columns:
        if column.name not in used and unfit(column) is Unfit.DATES:
            yield _named_clock([column])
    calendar: list[Column] = []
    for spellings in _CALENDAR:
        part = next((names[name] for name in spellings.split("|") if name in names), None)
        if part is None or _times_in(part) is None:
            break
        calendar.append(part)
    if len(calendar) > 1:
        yield _named_clock(calendar)
    for name, column in names.items():
        if _CLOCK.fullmatch(name) and column.numeric:
            yield _named_clock([column])._replace(dated=False)
    if columns:
        yield Clock(FILE_ORDER, np.arange(columns[0].rows), dated=False)


def _named_clock(columns: list[Column]) -> Clock:
    """The count of earlier rows, by the first column, then the second, and so on."""
    times = np.zeros(columns[0].rows, int)
    for column in columns:
        if (own := _times_in(column)) is None:
            raise PlanefoldError(
                f"time must name dates or numbers, but {column.name!r} holds "
                f"{listed(column.levels.cells, 3)}. Write dates as 2024-01-31."
            )
        own = np.nan_to_num(own, nan=-np.inf)  # A row with no date is never among the latest.
        times = times * len(own) + np.sort(own).searchsorted(own)
        times = np.sort(times).searchsorted(times)
    return Clock(", ".join(column.name for column in columns), times)


def _times_in(column: Column) -> Array | None:
    """Numbers, dates, or the names of months."""
    if column.holds_numbers:
        return column.numbers
    cells = column.levels.cells
    if len(cells) < 100 and {folded(str(cell))[:3] for cell in cells} - {""} <= set(MONTHS):
        months = [MONTHS.index(folded(str(cell))[:3]) if cell else np.nan for cell in cells]
        return np.array(months)[column.levels.places]
    return dates_in(column)
