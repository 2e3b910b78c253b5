"""Arrays and formulas of numbers as text. `planefold.numerals` writes one plain number."""

import numpy as np

from planefold.arrays import Numeric
from planefold.scene.formula import apply


def number(x: Numeric, decimals: Numeric = 2) -> Numeric:
    """`x` as text, to so many decimals."""
    return apply("number", x, decimals)


def significant(x: Numeric, digits: Numeric = 3) -> Numeric:
    """`x` as text, to at least so many significant digits."""
    return apply("significant", x, digits)


def count(x: Numeric) -> Numeric:
    """A whole number as text, with commas between its thousands."""
    return apply("count", x)


def percent(share: Numeric) -> Numeric:
    """A share from 0 to 1 as text, in whole percent, or in tenths from 95 up."""
    return apply("percent", share)


def compact(x: Numeric) -> Numeric:
    """`x` as text that is short enough for a circle in a diagram."""
    return np.where(x == 0, "0.00", significant(x, 2 + (np.abs(x) >= 1)))


def trimmed(x: Numeric, digits: int = 0) -> Numeric:
    """`x` as `compact` text, or to so many digits, less the zeros that a round number ends in."""

    def is_whole(y: Numeric) -> Numeric:
        return (np.abs(y - np.floor(y + 0.5)) <= 1e-9 * np.abs(y)) * (np.abs(y) < 1e6)

    full = significant(x, digits) if digits else compact(x)
    return np.where(is_whole(x), number(x, 0), np.where(is_whole(10 * x), number(x, 1), full))
