"""Numbers as text. `scene.numerals` writes arrays and formulas by the same rules."""

import math


def write_number(x: float, decimals: float) -> str:
    """`x` to so many decimals, or as many digits with an exponent when that would be long."""
    if not (math.isfinite(x) and math.isfinite(decimals)):
        return ""
    sign, size = "−" if x < 0 else "", abs(x)
    if size >= 1e7 or (size and size < 1e-4 and decimals > 6):
        digits = min(max(int(decimals) + math.floor(math.log10(size)), 0), 12)
        mantissa, exponent = f"{size * (1 + 1e-15):.{digits}e}".split("e")
        return f"{sign}{mantissa}e{int(exponent)}"
    # Python and JavaScript break ties differently, so both round by hand.
    places = min(max(int(decimals), 0), 12) if size or decimals <= 6 else 0
    rounded = math.floor(size * 10**places + 0.5)
    return f"{sign if rounded else ''}{rounded / 10**places:.{places}f}"


def amount(value: float, digits: int = 3) -> str:
    """To at least so many significant digits."""
    if not value or not math.isfinite(value):
        return write_number(value, 0)
    return write_number(value, digits - 1 - math.floor(math.log10(abs(value)) + 1e-9))


def rounded(value: float, decimals: int = 2) -> str:
    """To at most so many decimals, with no trailing zeros."""
    text = write_number(value, decimals)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def percent(share: float) -> str:
    """A share in whole percent, or tenths from 95 up. It says 100% only of all, and 0% of none."""
    if 0.95 <= share < 1:
        return f"{rounded(min(100 * share, 99.9), 1)}%"
    return "under 1%" if 0 < share < 0.005 else f"{write_number(100 * share, 0)}%"
