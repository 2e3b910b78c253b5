"""The closed set of operations that formulas are made of. `render/web/operations.js` mirrors it.

Every value is an array of float64 or of strings; truth is 1 and falsehood 0.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from planefold.arrays import Array
from planefold.numerals import amount, percent, write_number

COMPARISONS = ("greater", "greater_equal", "less", "less_equal", "equal", "not_equal")
REDUCTIONS = ("sum", "max", "min", "argmax", "argmin")
ARITHMETIC = """add subtract multiply divide power maximum minimum hypot arctan2 negative absolute
exp log log10 log1p tanh sin cos sqrt sign floor ceil""".split()  # noqa: SIM905

# For each operation that only moves items about, the operands that its items come from.
MOVERS = {
    **dict.fromkeys(("reshape", "expand_dims", "transpose", "slice", "take"), slice(1)),
    **dict.fromkeys(("where", "choose"), slice(1, None)),
    "concatenate": slice(None),
}
# Those whose result NumPy holds as booleans if it holds these operands so.
KEEP_TRUTH = MOVERS | dict.fromkeys(
    ("multiply", "maximum", "minimum", "absolute", "floor", "ceil", "max", "min"), slice(None)
)


def as_value(x: Any) -> Array:
    """As an array of float64, or of strings."""
    array = np.asarray(x)
    return array if array.dtype.char in "dU" else array.astype(float)


def is_text(value: Array) -> bool:
    return value.dtype.kind == "U"


def check_text(op: str, values: Sequence[Array]) -> None:
    """Refuse text where numbers are needed, and a mix of the two, which NumPy would convert."""
    texts = list(map(is_text, values))
    if True not in texts:
        return
    allowed = texts[MOVERS.get(op, slice(None if op in ("join", "equal", "not_equal") else 0))]
    if sum(allowed) != sum(texts) or any(allowed) != bool(allowed and all(allowed)):
        raise TypeError(f"{op} cannot mix text with numbers. Use number() and join().")


def _writer(write: Callable[..., str]) -> Callable[..., Array]:
    """The operation that writes each number of an array, with any settings that broadcast to it."""

    def each(*operands: Array) -> Array:
        items = np.broadcast(*operands)
        return np.array([write(*item) for item in items], str).reshape(items.shape)

    return each


def _erf(x: Array) -> Array:
    from scipy.special import erf

    return erf(x)


def clipped(index: Array, count: int) -> Array:
    """Each index rounded down, and moved to the nearest of `count` positions. NaN gives 0."""
    return np.fmin(np.fmax(index, 0), count - 1).astype(int)


def _take(a: Array, index: Array, *, axis: int, clip: bool) -> Array:
    count = a.shape[axis]
    if not index.ndim and 0 <= (one := float(index)) < count and one.is_integer():
        return a.take(int(one), axis)  # The usual case, at a tenth of the cost.
    if clip:
        return np.take(a, clipped(index, count), axis)
    place = np.where(index < 0, index + count, index)
    found = np.expand_dims(place == clipped(place, count), tuple(range(axis + 1 - a.ndim, 0)))
    return np.where(found, np.take(a, clipped(place, count), axis), "" if is_text(a) else np.nan)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in (*ARITHMETIC, *COMPARISONS, *REDUCTIONS)},
    "erf": _erf,
    "where": np.where,
    "number": _writer(write_number),
    "significant": _writer(amount),
    "percent": _writer(percent),
    "count": _writer(lambda x: f"{x:z,.0f}"),
    "join": np.strings.add,
    "matmul": np.matmul,
    "defer": lambda a: a,
    "settled": lambda a: a,
    "state": lambda start, name: start,
    "arange": lambda count: np.arange(np.floor(np.fmax(count, 0))),
    "reshape": lambda a, shape: a.reshape(shape),
    "expand_dims": np.expand_dims,
    "transpose": lambda a, axes: a.transpose(axes),
    "slice": lambda a, axis, bounds: a[(slice(None),) * axis + (slice(*bounds),)],
    "take": _take,
    "concatenate": lambda *parts, axis: np.concatenate(parts, axis),
    "argsort": lambda a, axis: np.argsort(a, axis, kind="stable"),
    "pick": lambda index, case, count: case(int(clipped(index, count))),
    "choose": lambda index, *cases: cases[int(clipped(index, len(cases)))],
}


@np.errstate(all="ignore")  # A branch that `where` discards may well divide by zero.
def compute(op: str, values: list[Array], options: dict[str, Any]) -> Array:
    return as_value(OPERATIONS[op](*values, **options))
