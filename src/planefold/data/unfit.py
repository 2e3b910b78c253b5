"""Which columns are not features by default: constants, ids, dates and free text."""

import re

import numpy as np

from planefold.cells.column import Column
from planefold.cells.spelling import ABSENT, folded, tidy
from planefold.cells.units import unit_in_name

IDS = "row numbers or ids"

# Names are matched as lower-case words: "customerID" and "customer_id" are "customer id".
_ID = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|unnamed: \d+|index level \d+|row ?names?|rowid"
    r"|(sample|row|record|case|serial|subject|patient) ?(code )?(id|number|num|no|nr|#)"
)
# These name an id only if nearly every row has a value of its own.
_LIKE_ID = re.compile(
    r"index|idx|row|#|(.* )?(number|num|no|nr|#|code|key|ref|reference)"
    r"|customer|client|account|user|member|patient|subject|order|invoice|ticket|serial|phone"
)
# These may rise by even steps and still be what the label depends on.
_AMOUNT = re.compile(
    r"\b(year|month|week|day|hour|minute|second|time|age|t|x\d*|dose|temp|temperature|depth"
    r"|distance|length|height|weight|size|speed|angle|wavelength|frequency|price|level)s?\b"
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = re.compile(
    r"(\w+,? )?(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    rf"|\d\d?[- ]{_MONTH}[-, ]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([t, ].*)?"
)


def unfit(column: Column, constants: bool = False) -> str:
    """Why a column is not a feature by default, or "" if it is one."""
    if column.empty:
        return "empty"
    if not column.numeric:
        return _unfit_text(column, constants)
    low, high = np.fmin.reduce(column.numbers), np.fmax.reduce(column.numbers)
    if low == high and len(column.units) < 2 and not constants and not _is_tick(column):
        return "constant"
    if low > 9999 and re.search(r"\b(date|timestamp)\b", _words(column.name)):
        return "dates"  # As a spreadsheet or a computer numbers them.
    return IDS if column.whole and not column.units and _is_id(column) else ""


def is_named_as_id(column: Column) -> bool:
    name = _words(column.name)
    return bool(_ID.fullmatch(name) or _LIKE_ID.fullmatch(name))


def _words(name: str) -> str:
    return folded(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", name))


def _is_tick(column: Column) -> bool:
    """Whether a column with one value tells something by where it is left blank."""
    return column.rows - column.filled - len(column.words) > max(2, column.rows / 10)


def _is_id(column: Column) -> bool:
    name = _words(column.name)
    if _ID.fullmatch(name):
        return True
    start = column.numbers[:1000]
    if 2 * len(np.unique(start, equal_nan=False)) < len(start):
        return False  # This spares sorting most columns.
    values, count = column.values, column.filled
    if len(values) < 0.9 * count or abs(values).max() > 2**53:
        return False
    if _LIKE_ID.fullmatch(name):
        return True
    if _AMOUNT.search(name) or unit_in_name(column.name) or 1800 <= values[0] <= values[-1] <= 2100:
        return False
    steps = np.diff(column.numbers[np.isfinite(column.numbers)])
    if count < 20:
        return count >= 5 and bool((steps == 1).all())
    counting = (steps == steps[0]).all() or (len(values) == count > np.ptp(values) / 1.2)
    # Long numbers that share their first digits were issued, unless a name says what they measure.
    low, high = np.quantile(values, [0.25, 0.75])
    issued = low >= 1e5 and high < 1.05 * low and re.fullmatch(r"column \d+", name)
    return bool(
        counting or issued or (values[0] >= 1000 and (steps > 0).all() and high < 1.5 * low)
    )


def _unfit_text(column: Column, constants: bool) -> str:
    cells, counts = column.levels.cells, column.levels.counts
    present = [i for i in np.flatnonzero(counts).tolist() if str(cells[i]).strip() not in ABSENT]
    counts = counts[present]
    sample = [tidy(str(cells[i])) for i in present[:: 1 + len(present) // 200]]
    if len(present) < 2 and not constants and not _is_tick(column):
        return "constant"
    if 2 * sum(bool(_DATE.fullmatch(text.lower())) for text in sample) > len(sample):
        return "dates"
    if _ID.fullmatch(_words(column.name)):
        return IDS
    once = int((counts == 1).sum())
    sentences = 2 * sum(text.count(" ") > 2 for text in sample) > len(sample)
    if (once > 2 and 2 * once > counts.sum()) or (
        sentences and once > 2 and 3 * once > len(counts)
    ):
        if 2 * column.filled > counts.sum():
            return "a mix of numbers and text"
        return "free text" if sentences else "names or ids"
    return ""
