"""Turning a column into classes, or into values to predict."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from planefold import limits
from planefold.cells.categories import Label
from planefold.cells.column import FEW_VALUES, Column
from planefold.cells.spelling import ABSENT, folded
from planefold.data.features import ReadColumn, as_amounts, as_categories
from planefold.data.table import LABEL_NAMES, RawTable
from planefold.data.unfit import Unfit, unfit
from planefold.errors import NeedsOption, PlanefoldError, listed

_CLASS_NAME = re.compile(
    r"(.*[ _.-])?(class|category|cluster|species|type|kind)([ _.-]?(id|code))?"
)


class NoLabel(NeedsOption):
    """No label column was named, and none could be told from the table."""


def default_label(
    table: RawTable, taken: Sequence[Column] = (), *, beside_text: bool = False
) -> Column:
    """The column with a label's name, among those that are not `taken`.

    It is the last if there is no header, or if it is the only one `beside_text`, but never an id.
    """
    filled = [column for column in table.columns if not column.empty and column not in taken]
    is_settled = (not table.headed and len(filled) > 1) or (beside_text and len(filled) == 1)
    if is_settled and unfit(filled[-1]) in (None, Unfit.CONSTANT, Unfit.MIXED):
        return filled[-1]
    found = [column for column in filled if folded(column.name) in LABEL_NAMES]
    if len(found) > 1:  # Beside "label", "y" is a coordinate.
        found = [column for column in found if folded(column.name) != "y"] or found
    elif found and folded(found[0].name) == "y" and table.named("x"):
        # In "x, y, colour" too, and fitting y to x would be a quiet wrong answer.
        others = [c for c in filled if has_few_values(c) and folded(c.name) not in ("x", "y")]
        found = [] if others and not has_few_values(found[0]) else found
    if len(found) == 1:
        return found[0]
    likely = found or likely_labels(filled)
    names = listed(column.name for column in likely or table.columns)
    raise NoLabel(
        f"Which column of {table.name} is the label? "
        f"{'Likely' if likely else 'The columns are'}: {names}.",
        "label",
        "Name it with --label (label= in Python).",
    )


def guessed_label(table: RawTable) -> str | None:
    """The default label's name, or else a guess to offer."""
    with suppress(NoLabel):
        return default_label(table).name
    filled = [column for column in table.columns if not column.empty]
    guesses = likely_labels(filled) or filled[-1:]
    return guesses[0].name if guesses else None


def likely_labels(columns: list[Column]) -> list[Column]:
    """Those that could be the label, the likeliest first: labels mostly come last, or first."""
    few = [column for column in columns if has_few_values(column)]
    ends = sorted([*columns[-1:], *columns[:1]], key=count_values)
    ranked = [
        *(c for c in ends if c in few and not c.numeric),
        *(c for c in columns[-1:] if c.numeric and not unfit(c)),
        *(c for c in columns if folded(c.name) in LABEL_NAMES),
        *sorted(few, key=lambda c: c.numeric),
    ]
    return list(dict.fromkeys(ranked))


def count_values(column: Column) -> int:
    """How many different values a column holds."""
    if column.numeric:
        return len(column.values)
    return len({str(cell).strip() for cell in column.levels.cells} - ABSENT)


def has_few_values(column: Column) -> bool:
    if column.numeric and not column.whole:
        return False
    most = FEW_VALUES if column.numeric else limits.CLASSES
    filled = column.filled + len(column.words)
    return 2 * filled > column.rows and 1 < count_values(column) <= min(most, filled / 2)


def read_label(column: Column, task: str | None, known: Sequence[Label] = ()) -> ReadColumn:
    """Words, or a few whole numbers, are classes. Other numbers are values to predict.

    A cell that spells one of the `known` classes is that class, whatever else it might be.
    """
    numeric = column.numeric or column.filled >= max(1, len(column.words))
    if task == "regression" and not numeric:
        raise PlanefoldError(
            f"Regression needs numbers, but the label {column.name!r} holds text. "
            "Choose another label, or classification."
        )
    if task == "regression" or (task is None and numeric and not known and _is_amount(column)):
        return as_amounts(column)
    if numeric:
        column.check_mark()
    if (count := count_values(column)) <= 20 * limits.CLASSES:  # Spellings may yet merge.
        read = as_categories(column, known)
        if (count := len(read.feature.categories)) <= limits.CLASSES:
            return read
    raise PlanefoldError(
        f"Too many classes: {column.name!r} has {count:,} different values. The limit is "
        f"{limits.CLASSES}. Choose {'regression' if column.numeric else 'another column'}."
    )


def _is_amount(column: Column) -> bool:
    """Whether a label's numbers are values to predict, rather than codes of classes."""
    if column.categorical:
        return False
    if not column.whole:
        return True
    values, name = column.values, folded(column.name)
    codes = values[0] in (0, 1) and np.ptp(values) < len(values)
    named = _CLASS_NAME.fullmatch(name) or (name == "label" and codes)
    return len(values) > (limits.CLASSES if named else FEW_VALUES)


def named_labels(table: RawTable) -> list[Column]:
    """The columns whose names say that they are no inputs. Beside x, y is a coordinate."""
    names = set(LABEL_NAMES) - ({"y"} if table.named("x") else set())
    return [column for column in table.columns if folded(column.name) in names]
