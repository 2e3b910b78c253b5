"""Arrays and formulas of numbers as text. `planefold.numerals` writes one plain number."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.formula import apply
from planefold.scene.words import join


def number(x: Numeric, decimals: Numeric = 2) -> Numeric:
    """To so many decimals."""
    return apply("number", x, decimals)


def significant(x: Numeric, digits: Numeric = 3) -> Numeric:
    """To at least so many significant digits."""
    size = np.where(x == 0, 10.0**digits, np.abs(x))
    return number(x, digits - 1 - np.floor(np.log10(size) + 1e-9))


def count(x: Numeric) -> Numeric:
    """A whole number under a billion, with commas between its thousands."""
    text: Numeric = ""
    for unit in (1e6, 1e3, 1):
        group = np.floor(x / unit) - 1000 * np.floor(x / unit / 1000)
        lead = np.where(group < 10, ",00", np.where(group < 100, ",0", ","))
        written = join(np.where(x >= 1000 * unit, lead, ""), number(group, 0))
        text = join(text, np.where((x >= unit) | (unit == 1), written, ""))
    return text


def percent(share: Numeric) -> Numeric:
    """As `planefold.numerals.percent` writes a share from 0 to 1."""
    tenths = np.where(share < 1, np.minimum(np.floor(1000 * share + 0.5), 999), 1000)
    is_fine = (share >= 0.95) & (tenths > 10 * np.floor(tenths / 10))
    text = join(np.where(is_fine, number(tenths / 10, 1), number(100 * share, 0)), "%")
    return np.where((share > 0) & (share < 0.005), "under 1%", text)


def compact(x: Numeric) -> Numeric:
    """Short enough for a circle in a diagram."""
    return np.where(
        (np.abs(x) < 10) * ((np.abs(x) >= 0.1) + (x == 0)),
        number(x, 2),
        significant(x, 2 + (np.abs(x) >= 10)),
    )


def trimmed(x: Numeric, digits: int = 0) -> Numeric:
    """Compact, or to so many digits, without the zeros that round numbers do not need."""

    def is_whole(y: Numeric) -> Numeric:
        return (np.abs(y - np.floor(y + 0.5)) <= 1e-9 * np.abs(y)) * (np.abs(y) < 1e6)

    full = significant(x, digits) if digits else compact(x)
    return np.where(is_whole(x), number(x, 0), np.where(is_whole(10 * x), number(x, 1), full))
