"""Which columns are not features by default: constants, ids, dates and free text."""

import re
from enum import StrEnum
from functools import lru_cache

import numpy as np

from planefold import limits
from planefold.cells.categories import read_categories
from planefold.cells.column import FEW_VALUES, Column
from planefold.cells.dates import holds_dates
from planefold.cells.spelling import ABSENT, folded
from planefold.cells.units import unit_in_name


class Unfit(StrEnum):
    """Why a column is not a feature by default, in the words of the note that says so."""

    EMPTY = "empty"
    CONSTANT = "constant"
    DATES = "dates"
    IDS = "row numbers or ids"  # By its name or its form, however often a value repeats.
    NAMES = "names or ids"  # Most of its cells come only once.
    SUBJECTS = "subjects, each with one label"
    FREE_TEXT = "free text"
    MIXED = "a mix of numbers and text"
    LABEL = "the label in another form"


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
# These name a person or a thing if there are many: "subject" may be one of a school's few.
_ENTITY = re.compile(
    r"(customer|client|account|user|member|patient|subject|participant|person|student|employee"
    r"|household|device|session|speaker)( ?(name|number|num|no|nr|code|key))?"
    r"|((first|last|full|family|given|sur) ?)?name"
)
# These are ids if they hold many texts or long numbers: "address" may count the years at one.
_CONTACT_NAME = re.compile(
    r"(.* )?(e ?mail|(tele|cell ?)?phone|mobile|tel|fax|address|street|url|ip|ssn|iban|passport)"
    r"( ?(address|number|num|no|nr|line))?( ?\d)?"
)
_SHORTEST_PHONE = 1e6
_CONTACT = re.compile(
    r"[^@ ]+@[^@ ]+\.\w+|(https?://|www\.)\S+|(\d{1,3}\.){3}\d{1,3}|[\da-f]{8}-[\da-f-]{27}"
    r"|[+(0][\d ()./-]{8,}|(\d{1,3}[-. ]){1,3}\d{4}( ?x\d+)?"
    r"|\d+\w?,? ([\w.'-]+ ){1,3}(street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd)\b.*"
    r"|\D+(strasse|str\.|weg|straat) \d+.*"
)
# A column of text is judged by about this many of its different cells.
_SAMPLE = 200
# A spreadsheet's day numbers have had five digits since 1927, and a year has four.
_LAST_YEAR, _USUAL_YEARS = 9999, (1800, 2100)
# Ids may have a few repeats, and row numbers may skip the rows that were deleted.
_DISTINCT_IDS, _SPAN_OF_ROW_NUMBERS = 0.9, 1.2
# Fewer rows than the first count up by chance, and fewer than the second rise evenly by chance.
_FEWEST_COUNTED, _FEWEST_JUDGED = 5, 20


def unfit(column: Column, *, constants: bool = False) -> Unfit | None:
    """Why a column is not a feature by default, if it is not. `constants` allows those."""
    if column.empty:
        return Unfit.EMPTY
    if not column.numeric:
        return _unfit_text(column, constants=constants)
    start = column.numbers[:_SAMPLE]  # This spares sorting most columns.
    varies = np.fmin.reduce(start) < np.fmax.reduce(start) or len(column.values) > 1
    if not (varies or len(column.units) > 1 or constants or _is_tick(column)):
        return Unfit.CONSTANT
    is_dated = re.search(r"\b(date|timestamp)\b", name_words(column.name))
    if is_dated and column.values[0] > _LAST_YEAR:
        return Unfit.DATES  # As a spreadsheet or a computer numbers them.
    return Unfit.IDS if column.whole and not column.units and _is_id(column) else None


def restates(column: Column, label: Column) -> bool:
    """Whether a column shares a word of the label's name, and is the label recoded or rescaled.

    A perfect match under an unrelated name may be the very thing to learn, and is only reported.
    """
    own, its = (set(re.findall(r"[^\W\d]{2,}", name_words(c.name))) for c in (column, label))
    if not own & its - {"column"} or column.rows <= FEW_VALUES:
        return False
    if column.numeric and label.numeric and len(label.values) > FEW_VALUES:
        known = np.isfinite(column.numbers) & np.isfinite(label.numbers)
        order = np.argsort(label.numbers[known])
        rises, steps = (np.sign(np.diff(c.numbers[known][order])) for c in (column, label))
        return bool(steps.any() and ((rises == steps).all() or (rises == -steps).all()))
    first, second = column.levels, label.levels
    pairs = np.unique(first.places * len(second.cells) + second.places)
    return len(pairs) == len(first.cells) == len(second.cells) <= column.rows / 2


def is_named_as_id(column: Column) -> bool:
    name = name_words(column.name)
    return bool(_ID.fullmatch(name) or _LIKE_ID.fullmatch(name))


@lru_cache(limits.COLUMNS)
def name_words(name: str) -> str:
    """A name as lower-case words: "customerID" gives "customer id"."""
    return folded(re.sub(r"[_.-]|(?<=[a-z])(?=[A-Z])", " ", name))


def _is_tick(column: Column) -> bool:
    """Whether a column with one value tells something by where it is left blank."""
    return column.rows - column.filled - len(column.words) > max(2, column.rows / 10)


def _is_id(column: Column) -> bool:
    name = name_words(column.name)
    if _ID.fullmatch(name):
        return True
    if _ENTITY.fullmatch(name) and len(column.values) > FEW_VALUES:
        return True
    if _CONTACT_NAME.fullmatch(name) and np.median(column.values) >= _SHORTEST_PHONE:
        return True
    start = column.numbers[:1000]
    if 2 * len(np.unique(start, equal_nan=False)) < len(start):
        return False  # This spares sorting most columns.
    values, count = column.values, column.filled
    if len(values) < _DISTINCT_IDS * count or abs(values).max() > 2**53:
        return False
    if _LIKE_ID.fullmatch(name):
        return True
    are_years = _USUAL_YEARS[0] <= values[0] and values[-1] <= _USUAL_YEARS[1]
    if _AMOUNT.search(name) or unit_in_name(column.name) or are_years:
        return False
    steps = np.diff(column.numbers[np.isfinite(column.numbers)])
    if count < _FEWEST_JUDGED:
        return count >= _FEWEST_COUNTED and bool((steps == 1).all())
    is_counting = len(values) == count > np.ptp(values) / _SPAN_OF_ROW_NUMBERS
    # Long numbers that share their first digits were issued, unless a name says what they measure.
    # Shorter ones were too, if they only ever rise, and by little.
    low, high = np.quantile(values, [0.25, 0.75])
    is_issued = low >= 1e5 and high < 1.05 * low and re.fullmatch(r"column \d+", name)
    is_serial = values[0] >= 1000 and (steps > 0).all() and high < 1.5 * low
    return bool((steps == steps[0]).all() or is_counting or is_issued or is_serial)


def _unfit_text(column: Column, *, constants: bool) -> Unfit | None:
    cells, counts, name = column.levels.cells, column.levels.counts, name_words(column.name)
    present = [i for i in np.flatnonzero(counts).tolist() if str(cells[i]).strip() not in ABSENT]
    counts = counts[present]
    sample = [folded(str(cells[i])) for i in present[:: 1 + len(present) // _SAMPLE]]
    is_constant = len(present) <= FEW_VALUES and len(read_categories(column)[0]) < 2
    if is_constant and not constants and not _is_tick(column):
        return Unfit.CONSTANT
    if holds_dates(column):
        return Unfit.DATES
    named = len(present) > FEW_VALUES and (_ENTITY.fullmatch(name) or _CONTACT_NAME.fullmatch(name))
    contacts = 2 * sum(bool(_CONTACT.fullmatch(text[:200])) for text in sample) > len(sample)
    if _ID.fullmatch(name) or named or contacts:
        return Unfit.IDS
    once = int((counts == 1).sum())
    sentences = 2 * sum(text.count(" ") > 2 for text in sample) > len(sample)
    if once > 2 and (2 * once > counts.sum() or (sentences and 3 * once > len(counts))):
        if 2 * column.filled > counts.sum():
            return Unfit.MIXED
        return Unfit.FREE_TEXT if sentences else Unfit.NAMES
    return None
