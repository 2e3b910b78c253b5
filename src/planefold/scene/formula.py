"""Arrays that depend on controls. NumPy code builds them, and any output can evaluate them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from operator import is_
from typing import Any, final

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from planefold.arrays import Array, Numeric
from planefold.scene.operations import OPERATIONS, as_value, compute


@final
class Formula(NDArrayOperatorsMixin):
    """An operation on arrays and formulas.

    `value` is its result with every control at its default. So a formula has a shape, and a
    mistake in building one fails on the line that made it.
    """

    __slots__ = ("args", "controls", "op", "options", "value")
    __hash__ = object.__hash__

    def __init__(
        self,
        op: str,
        args: Sequence["Formula | Array"],
        options: dict[str, Any],
        value: Array,
        controls: frozenset[str],
    ) -> None:
        self.op, self.args, self.options = op, args, options
        self.value, self.controls = value, controls

    def __repr__(self) -> str:
        return f"<Formula {self.op}{self.shape} of {sorted(self.controls)}>"

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot be branched on; use np.where.")

    def __array__(self, *args: Any, **kwargs: Any) -> Array:
        raise TypeError("A formula is not an array; use np.stack to gather several.")

    @property
    def name(self) -> str:
        """The name of a control."""
        return str(self.options["name"])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def T(self) -> Numeric:
        return _transpose(self)

    def reshape(self, *shape: Any) -> Numeric:
        return _reshape(self, shape[0] if isinstance(shape[0], tuple | list) else shape)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Numeric]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Numeric:
        """Whole numbers, slices, None, an ellipsis and one array or formula of positions."""
        keys = list(key) if isinstance(key, tuple) else [key]
        result, axis = self, 0
        for place, k in enumerate(keys):
            if k is Ellipsis:
                axis = result.ndim - sum(later is not None for later in keys[place + 1 :])
            elif k is None:
                result, axis = _expand_dims(result, axis), axis + 1
            elif isinstance(k, slice):
                start, stop, step = k.indices(result.shape[axis])
                if step != 1:
                    result = take(result, np.arange(start, stop, step), axis)
                elif k != slice(None):
                    result = apply("slice", result, axis=axis, start=start, stop=stop)
                axis += 1
            else:
                k = k if isinstance(k, Formula) else np.asarray(k) % result.shape[axis]
                result, axis = take(result, k, axis), axis + k.ndim
        return result

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        op = _SYNONYMS.get(ufunc.__name__, ufunc.__name__)
        # `out` comes from `+=` and the like, which give a new formula.
        if method != "__call__" or op not in OPERATIONS or set(kwargs) - {"out"}:
            return NotImplemented
        return apply(op, *inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _FUNCTIONS[function](*args, **kwargs) if function in _FUNCTIONS else NotImplemented


def default_value(x: Numeric) -> Array:
    """The value of an array or formula with every control at its default."""
    return x.value if isinstance(x, Formula) else as_value(x)


def apply(op: str, *operands: Numeric, **options: Any) -> Numeric:
    """Do an operation: at once if it has only arrays to work on, and otherwise as a formula."""
    args = [x if isinstance(x, Formula) else as_value(x) for x in operands]
    value = compute(op, [default_value(x) for x in args], options)
    controls = [x.controls for x in args if isinstance(x, Formula)]
    return Formula(op, args, options, value, frozenset().union(*controls)) if controls else value


def control(name: str, default: Numeric) -> Formula:
    """A value that a reader, or a film's clock, can set."""
    return Formula("control", (), {"name": name}, as_value(default), frozenset([name]))


def deferred(array: Array) -> Formula:
    """An array whose consequences a page computes, where storing them would take more room."""
    value = as_value(array)
    return Formula("defer", (value,), {}, value, frozenset())


def take(a: Numeric, index: Numeric, axis: int = 0) -> Numeric:
    """`np.take`, which NumPy does not hand over to a formula that is only the index."""
    return apply("take", a, index, axis=axis % default_value(a).ndim)


def pick(index: Numeric, count: int, case: Callable[[int], Numeric]) -> Numeric:
    """`case(index)`. Cases may differ in length, and each is computed only when it is needed."""
    return apply("pick", index, case=cache(lambda i: as_value(case(i))), count=count)


@final
class Evaluator:
    """Formulas' values under given controls, each computed again only when its inputs change."""

    def __init__(self, settings: Mapping[str, Numeric] | None = None) -> None:
        self._settings: dict[str, Array] = {}
        # For each formula: its value, the values that gave it, and when it was last checked.
        self._known: dict[Formula, tuple[Any, list[Array], int]] = {}
        self._time = 0
        self.set(settings or {})

    def set(self, settings: Mapping[str, Numeric]) -> frozenset[str]:
        """Change controls, and return the names of those that differ from before."""
        old = self._settings
        changed = frozenset(k for k, v in settings.items() if not np.array_equal(old.get(k, ()), v))
        old.update({name: as_value(settings[name]) for name in changed})
        self._time += bool(changed)
        return changed

    def __call__(self, x: Numeric) -> Array:
        # A stack of our own, as a deep network's formula is deeper than Python's.
        pending = [x] if self._ready(x) is None else []
        while pending:
            node = pending[-1]
            values = [self._ready(arg) for arg in node.args]
            if missing := [a for a, v in zip(node.args, values, strict=True) if v is None]:
                pending += missing
                continue
            value, before, _ = self._known.get(pending.pop(), (None, [], 0))
            if value is None or not all(map(is_, before, values)):
                fresh = compute(node.op, values, node.options)
                # A rounded number often stays the same, and then all that follows from it does.
                same = value is not None and fresh.size == 1 and np.array_equal(fresh, value)
                value = value if same else fresh
            self._known[node] = value, values, self._time
        return self._ready(x)

    def _ready(self, x: Numeric) -> Any:
        if not isinstance(x, Formula) or x.controls.isdisjoint(self._settings):
            return default_value(x)
        if x.op == "control":
            return self._settings[x.name]
        value, _, time = self._known.get(x, (None, [], -1))
        return value if time == self._time else None


def _reshape(a: Numeric, shape: Sequence[int]) -> Numeric:
    return apply("reshape", a, shape=[int(n) for n in shape])


def _transpose(a: Numeric, axes: Sequence[int] | None = None) -> Numeric:
    return apply("transpose", a, axes=list(axes or range(default_value(a).ndim)[::-1]))


def _expand_dims(a: Numeric, axis: int) -> Numeric:
    return _reshape(a, np.expand_dims(default_value(a), axis).shape)


def _concatenate(parts: Sequence[Numeric], axis: int = 0) -> Numeric:
    return apply("concatenate", *parts, axis=axis % default_value(parts[0]).ndim)


def _stack(parts: Sequence[Numeric], axis: int = 0) -> Numeric:
    return _concatenate([_expand_dims(part, axis) for part in parts], axis)


def _reduce(op: str, a: Numeric, axis: int | None = None, keepdims: bool = False) -> Numeric:
    if axis is None:
        a, axis = _reshape(a, [-1]), 0
    result = apply(op, a, axis=axis % a.ndim)
    return _expand_dims(result, axis) if keepdims else result


def _mean(a: Numeric, axis: int | None = None) -> Numeric:
    return _reduce("sum", a, axis) / (a.value.size if axis is None else a.shape[axis])


_SYNONYMS = {"bitwise_and": "multiply", "bitwise_or": "maximum"}

_FUNCTIONS: dict[Any, Callable[..., Numeric]] = {
    **{getattr(np, op): partial(_reduce, op) for op in ("sum", "max", "min", "argmax", "argmin")},
    np.mean: _mean,
    np.argsort: partial(apply, "argsort"),
    np.where: partial(apply, "where"),
    np.clip: lambda a, low, high: np.minimum(np.maximum(a, low), high),
    np.broadcast_to: lambda a, shape: a + np.zeros(shape),
    np.shape: lambda a: a.shape,
    np.reshape: _reshape,
    np.transpose: _transpose,
    np.expand_dims: _expand_dims,
    np.concatenate: _concatenate,
    np.stack: _stack,
}
