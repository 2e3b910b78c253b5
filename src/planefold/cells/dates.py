"""A column's cells as dates, with or without a time of day."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import is_gap

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"
    rf"|{_DAY}\.?[- /]?{_MONTH}[-, /]*(?:\d{{4}}|\d\d)|{_MONTH}[- ](?:{_DAY},? )?\d{{4}}"
    r"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2]))"
    r"(?:[t, ]+(?P<hour>\d\d?)(?::(?P<minute>\d\d))?(?::(?P<second>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:[a-z]{1,4}|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?)?"
)
_ORDERS = ("dmy", "mdy", "ymd")
_CENTURY_TURNS = 69  # As in POSIX, the year 68 is 2068, and 69 is 1969.
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SAMPLE = 200


def holds_dates(column: Column) -> bool:
    """Whether most of a column's different cells are written as dates."""
    if column.holds_numbers:
        return False
    cells = column.levels.cells
    sample = [text for cell in cells[:: 1 + len(cells) // _SAMPLE] if not is_gap(text := str(cell))]
    return 2 * sum(bool(_DATE.fullmatch(text.strip().lower())) for text in sample) > len(sample)


def dates_in(column: Column) -> Array | None:
    """Each row's seconds since 1970, with NaN for a gap. None if the column does not hold dates."""
    if not holds_dates(column):
        return None
    days: dict[str, int] = {"": 0}
    day_of, clock = np.zeros(len(column.levels.cells), int), np.zeros(len(column.levels.cells))
    for place, cell in enumerate(column.levels.cells):
        if found := _DATE.fullmatch(str(cell).strip().lower()):
            day_of[place], clock[place] = days.setdefault(found["day"], len(days)), _clock(found)
    return (_midnights(list(days))[day_of] + clock)[column.levels.places]


def _clock(found: re.Match[str]) -> float:
    """The seconds since midnight, in universal time if the cell gives its offset."""
    _, hour, minute, second, half, sign, hours, minutes = found.groups("0")
    hour_of_day = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    offset = (60 * int(hours) + int(minutes)) * (-1 if sign == "-" else 1)
    return 3600 * hour_of_day + 60 * (int(minute) - offset) + float(second)


def _midnights(days: list[str]) -> Array:
    """The days as seconds since 1970, all read in the one order of day, month and year.

    That is the order which reads most of them. Where 01/02/2024 could still be either, it is the
    one that leaves the shortest gap, since the wrong one scatters a week's days over the year.
    """
    fields = [re.findall(rf"\d+|{'|'.join(MONTHS)}", day) for day in days]
    readings = [np.array([_midnight(each, order) for each in fields]) for order in _ORDERS]

    def faults(seconds: Array) -> tuple[int, float]:
        known = np.sort(seconds[np.isfinite(seconds)])
        return -len(known), np.diff(known).max(initial=0)

    return min(readings, key=faults)


def _midnight(fields: list[str], order: str) -> float:
    """NaN if a date's fields make no day in this order. A month's name says where it belongs."""
    parts = dict(zip(order if len(fields) == 3 else order.replace("d", ""), fields, strict=False))
    with suppress(KeyError, ValueError):
        year, month = int(parts["y"]), parts["m"]
        if len(parts["y"]) == 2:
            year += 1900 if year >= _CENTURY_TURNS else 2000
        number = MONTHS.index(month) + 1 if month.isalpha() else int(month)
        return datetime(year, number, int(parts.get("d", 1)), tzinfo=UTC).timestamp()
    return np.nan
