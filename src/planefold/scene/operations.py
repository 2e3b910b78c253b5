"""The closed set of operations that formulas are made of. `render/web/operations.js` mirrors it.

Every value is an array of float64 or of strings; truth is 1 and falsehood 0.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.arrays import Array

UFUNCS = """add subtract multiply divide power maximum minimum hypot arctan2 greater greater_equal
less less_equal equal not_equal negative absolute exp log log10 log1p tanh sin cos sqrt sign
floor ceil""".split()  # noqa: SIM905


def as_value(x: Any) -> Array:
    array = np.asarray(x)
    return array if array.dtype.kind == "U" else array.astype(float, copy=False)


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


def _number(x: Array, decimals: Array) -> Array:
    pairs = np.broadcast(x, decimals)
    return np.array([write_number(*pair) for pair in pairs], str).reshape(pairs.shape)


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return erf(x)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in UFUNCS},
    **{name: getattr(np, name) for name in ("sum", "max", "min", "argmax", "argmin")},
    "erf": _erf,
    "where": np.where,
    "number": _number,
    "join": np.strings.add,
    "matmul": np.matmul,
    "defer": lambda a: a,
    "reshape": lambda a, shape: a.reshape(shape),
    "transpose": lambda a, axes: a.transpose(axes),
    "slice": lambda a, axis, start, stop: a[(slice(None),) * axis + (slice(start, stop),)],
    "take": lambda a, index, axis: np.take(a, np.floor(index).astype(int), axis, mode="clip"),
    "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
    "argsort": lambda a: np.argsort(a, kind="stable"),
    "pick": lambda index, case, count: case(int(min(max(index, 0), count - 1))),
}


@np.errstate(all="ignore")  # A branch that `where` discards may well divide by zero.
def compute(op: str, values: list[Array], options: dict[str, Any]) -> Array:
    return as_value(OPERATIONS[op](*values, **options))
