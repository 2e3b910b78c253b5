"""NumPy's calls and indexing as operations. What cannot be done exactly is refused.

Each function is handed `apply`, which does one operation on arrays or formulas. No length is
written into an operation unless the caller wrote it, so a formula follows lengths that change.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from planefold.arrays import Numeric
from planefold.scene.operations import ARITHMETIC, COMPARISONS, REDUCTIONS

Apply = Callable[..., Numeric]

_ELEMENTWISE = {*ARITHMETIC, *COMPARISONS, "erf"}
# On truth values, each of these is the operation named.
_ON_TRUTH = {"bitwise_and": "minimum", "bitwise_or": "maximum", "add": "maximum"}


def _default(x: Numeric) -> Any:
    return np.asarray(getattr(x, "value", x))


def is_mask(x: Numeric) -> bool:
    """Whether NumPy would hold these values as booleans."""
    return bool(x.is_mask if hasattr(x, "is_mask") else np.asarray(x).dtype == bool)


def _is_truth(x: Numeric) -> bool:
    """A formula that is 0 or 1 at its default may not stay so."""
    return is_mask(x) or (not hasattr(x, "is_mask") and bool(np.isin(x, (0, 1)).all()))


def ufunc(apply: Apply, name: str, inputs: Sequence[Numeric]) -> Numeric:
    """A universal function by its name, or NotImplemented."""
    if name in ("logical_and", "logical_or"):
        name, inputs = name.replace("logical", "bitwise"), [np.not_equal(x, 0) for x in inputs]
    if name in ("bitwise_and", "bitwise_or"):
        if not all(map(_is_truth, inputs)):
            raise TypeError("& and | take truth values in a formula.")
        name = _ON_TRUTH[name]
    if all(map(is_mask, inputs)):
        if name in ("subtract", "negative", "sign", "matmul"):
            raise TypeError(f"{name} does not take truth values. Multiply them by 1.0 first.")
        name = "logical_not" if name == "invert" else _ON_TRUTH.get(name, name)
    if name in _ELEMENTWISE:
        return apply(name, *inputs)
    if name == "logical_not":
        return apply("equal", inputs[0], 0)
    if name == "isnan":
        return apply("not_equal", inputs[0], inputs[0])
    return _matmul(apply, *inputs) if name == "matmul" else NotImplemented


def _matmul(apply: Apply, a: Numeric, b: Numeric) -> Numeric:
    """The operation takes one matrix or vector on the right. A batch there is a sum of products."""
    if _default(b).ndim <= 2:
        return apply("matmul", a, b)
    np.matmul(_default(a), _default(b))  # Broadcasting would let some wrong shapes pass.
    if _default(a).ndim > 1:
        b = _expand_dims(apply, b, -3)
    return _reduce("sum", apply, apply("multiply", _expand_dims(apply, a, -1), b), -2)


def index(apply: Apply, a: Numeric, key: Any) -> Numeric:
    """`a[key]`, for whole numbers, slices, None, an ellipsis, and one array or formula."""
    keys = list(key) if isinstance(key, tuple) else [key]
    places = [i for i, k in enumerate(keys) if not (k is None or k is ... or isinstance(k, slice))]
    arrays = [i for i in places if _default(keys[i]).ndim]
    if len(arrays) > 1 or (arrays and places[-1] - places[0] >= len(places)):
        raise IndexError("A formula takes one array of positions at a time. Index it in steps.")
    used = [k for k in keys if k is not None and k is not ...]
    if len(used) > a.ndim or sum(k is ... for k in keys) > 1:
        raise IndexError(f"Too many indices for a formula of shape {a.shape}.")
    skipped, axis = a.ndim - len(used), 0
    for k in keys:
        if k is ...:
            axis += skipped
        elif k is None:
            a, axis = _expand_dims(apply, a, axis), axis + 1
        elif isinstance(k, slice):
            bounds = [None if n is None else n.__index__() for n in (k.start, k.stop, k.step)]
            a = a if k == slice(None) else apply("slice", a, axis=axis, bounds=bounds)
            axis += 1
        else:
            k = _positions(k, a.shape[axis])
            a, axis = apply("take", a, k, axis=axis, clip=False), axis + k.ndim
    return a


def _positions(k: Numeric, count: int) -> Numeric:
    """A key for an axis of this length, checked. A formula is checked at its default."""
    if type(k) is int and -count <= k < count:
        return np.asarray(k)
    k = k if hasattr(k, "is_mask") else np.asarray(k)
    if is_mask(k):
        if not isinstance(k, np.ndarray):
            raise IndexError("A mask that is a formula has no fixed count. Use np.where.")
        if k.shape != (count,):
            raise IndexError(f"A mask needs shape ({count},) here, but has {k.shape}.")
        return np.flatnonzero(k)
    given = _default(k)
    if len(bad := given[~((given >= -count) & (given < count) & (given == np.floor(given)))]):
        raise IndexError(f"{bad[0]} is no position in an axis of length {count}. take() clips.")
    return k


def _reshape(apply: Apply, a: Numeric, shape: Any) -> Numeric:
    return apply("reshape", a, shape=[int(n) for n in np.ravel(shape)])


def _transpose(apply: Apply, a: Numeric, axes: Sequence[int] | None = None) -> Numeric:
    axes = range(a.ndim)[::-1] if axes is None else axes
    return apply("transpose", a, axes=list(normalize_axis_tuple(axes, a.ndim)))


def _expand_dims(apply: Apply, a: Numeric, axis: int) -> Numeric:
    result = apply("expand_dims", a, axis=normalize_axis_index(axis, _default(a).ndim + 1))
    return result.astype(bool) if isinstance(result, np.ndarray) and is_mask(a) else result


def _concatenate(apply: Apply, parts: Sequence[Numeric], axis: int = 0) -> Numeric:
    return apply("concatenate", *parts, axis=normalize_axis_index(axis, _default(parts[0]).ndim))


def _stack(apply: Apply, parts: Sequence[Numeric], axis: int = 0) -> Numeric:
    return _concatenate(apply, [_expand_dims(apply, part, axis) for part in parts], axis)


def _reduce(
    op: str, apply: Apply, a: Numeric, axis: int | None = None, *, keepdims: bool = False
) -> Numeric:
    flat = _reshape(apply, a, -1) if axis is None else a
    along = normalize_axis_index(axis or 0, flat.ndim)
    result = apply(op, flat, axis=along)
    if not keepdims:
        return result
    return _reshape(apply, result, [1] * a.ndim) if axis is None else np.expand_dims(result, along)


def _mean(apply: Apply, a: Numeric, axis: int | None = None, *, keepdims: bool = False) -> Numeric:
    total, count = (np.sum(x, axis, keepdims=keepdims) for x in (a, apply("where", a, 1, 1)))
    return total / count


def _argsort(apply: Apply, a: Numeric, axis: int = -1, kind: str = "stable") -> Numeric:
    return apply("argsort", a, axis=normalize_axis_index(axis, a.ndim))


def _clip(apply: Apply, a: Numeric, low: Numeric, high: Numeric) -> Numeric:
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def _broadcast_to(apply: Apply, a: Numeric, shape: Any) -> Numeric:
    return apply("where", np.ones(np.broadcast_to(a.value, shape).shape), a, a)


FUNCTIONS: dict[Any, Callable[..., Numeric]] = {
    **{getattr(np, op): partial(_reduce, op) for op in REDUCTIONS},
    np.mean: _mean,
    np.argsort: _argsort,
    np.where: lambda apply, test, a, b: apply("where", test, a, b),
    np.clip: _clip,
    np.broadcast_to: _broadcast_to,
    np.shape: lambda apply, a: a.shape,
    np.reshape: _reshape,
    np.transpose: _transpose,
    np.expand_dims: _expand_dims,
    np.concatenate: _concatenate,
    np.stack: _stack,
}
