"""Arrays that depend on controls. NumPy code builds them, and any output can evaluate them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partialmethod
from itertools import count
from operator import attrgetter, is_
from typing import Any, final

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.lib.mixins import NDArrayOperatorsMixin

from planefold.arrays import Array, Numeric
from planefold.scene import translation
from planefold.scene.operations import COMPARISONS, KEEP_TRUTH, as_value, check_text, compute

_serials = count()


@final
class Formula(NDArrayOperatorsMixin):
    """An operation on arrays and formulas.

    `value` is its result with every control at its default. So a formula has a shape, and a
    mistake in building one fails on the line that made it. `controls` names the controls and
    states that it depends on. `is_mask` says that NumPy would hold its values as booleans. `serial`
    numbers formulas as they are made, so it is higher than that of any argument.
    """

    __slots__ = ("args", "controls", "is_mask", "op", "options", "serial", "value")
    __hash__ = object.__hash__

    def __init__(
        self,
        op: str,
        args: Sequence["Formula | Array"],
        options: dict[str, Any],
        *,
        value: Array,
        is_mask: bool = False,
    ) -> None:
        self.op, self.args, self.options = op, args, options
        self.value, self.is_mask, self.serial = value, is_mask, next(_serials)
        self.controls: frozenset[str] = frozenset([self.name] if op in ("control", "state") else [])
        for x in args:
            if isinstance(x, Formula):
                self.controls |= x.controls

    def __repr__(self) -> str:
        return f"<Formula {self.op}{self.shape} of {sorted(self.controls)}>"

    def __bool__(self) -> bool:
        raise TypeError("A formula cannot be branched on; use np.where.")

    def __array__(self, *args: Any, **kwargs: Any) -> Array:
        raise TypeError("A formula is not an array; use np.stack to gather several.")

    @property
    def name(self) -> str:
        """The name of a control or a state."""
        return str(self.options["name"])

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def T(self) -> Numeric:
        return self._call(np.transpose)

    def reshape(self, *shape: Any) -> Numeric:
        return self._call(np.reshape, shape)

    def _call(self, function: Any, *args: Any, **kwargs: Any) -> Numeric:
        return function(self, *args, **kwargs)

    sum, mean = partialmethod(_call, np.sum), partialmethod(_call, np.mean)
    max, min = partialmethod(_call, np.max), partialmethod(_call, np.min)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Numeric]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Numeric:
        """As in NumPy. A position that a control later moves out of range gives NaN, or ""."""
        return translation.index(apply, self, key)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        # `+=` and the like name their own left side as `out`, and give a new formula.
        if method != "__call__" or kwargs.pop("out", inputs)[0] is not inputs[0] or kwargs:
            return NotImplemented
        return translation.ufunc(apply, ufunc.__name__, inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        translate = translation.FUNCTIONS.get(function)
        return translate(apply, *args, **kwargs) if translate else NotImplemented


def default_value(x: Numeric) -> Array:
    """The value of an array or formula with every control at its default."""
    return x.value if isinstance(x, Formula) else as_value(x)


def apply(op: str, *operands: Numeric, **options: Any) -> Numeric:
    """Do an operation: at once if it has only arrays to work on, and otherwise as a formula."""
    args = [x if isinstance(x, Formula) else as_value(x) for x in operands]
    values = [x.value if isinstance(x, Formula) else x for x in args]
    check_text(op, values)
    value = compute(op, values, options)
    if all(map(is_, args, values)):
        return value
    kept = op in KEEP_TRUTH and all(map(translation.is_mask, operands[KEEP_TRUTH[op]]))
    return Formula(op, args, options, value=value, is_mask=kept or op in COMPARISONS)


def control(name: str, default: Numeric) -> Formula:
    """A value that a reader, or a film's clock, can set."""
    return Formula("control", (), {"name": name}, value=as_value(default))


def state(name: str, start: Numeric) -> Formula:
    """A value that a `Loop` changes. It begins as `start`, which may be a formula."""
    first = start if isinstance(start, Formula) else as_value(start)
    return Formula("state", (first,), {"name": name}, value=default_value(first))


def deferred(array: Array) -> Formula:
    """An array whose consequences a page computes, where storing them would take more room."""
    value = as_value(array)
    return Formula("defer", (value,), {}, value=value)


def settled(x: Numeric) -> Numeric:
    """`x`, which a page updates only when a drag pauses or ends, for what is slow to compute."""
    return apply("settled", x)


def take(a: Numeric, index: Numeric, axis: int = 0) -> Numeric:
    """`np.take` with mode "clip", for positions that are rounded down and may be a formula."""
    axis = normalize_axis_index(axis, default_value(a).ndim)
    return apply("take", a, index, axis=axis, clip=True)


def arange(count: Numeric) -> Numeric:
    """0, 1, ... below `count`. What is built on it changes length as `count` changes."""
    return apply("arange", count)


def pick(index: Numeric, count: int, case: Callable[[int], Numeric]) -> Numeric:
    """The array `case(index)`. Cases may differ in length, and are computed only when needed."""
    return apply("pick", index, case=cache(lambda i: as_value(case(i))), count=count)


def choose(index: Numeric, cases: Sequence[Numeric]) -> Numeric:
    """`cases[index]`, for formulas that may differ in length. A page computes only that one."""
    if len({default_value(case).ndim for case in cases}) > 1:
        raise ValueError("The cases of a choice need the same number of axes.")
    if len(cases) == 1 or not isinstance(index, Formula):
        return cases[int(default_value(index))]
    return apply("choose", index, *cases)


def formulas_in(
    roots: Iterable[Numeric], is_known: Callable[[Formula], bool] = lambda _: False
) -> list[Formula]:
    """Every formula among `roots` and their arguments, each once and after its arguments.

    One that `is_known` is left out, and not looked into.
    """
    # A stack of our own, as a deep network's formula is deeper than Python's.
    pending, found = list(roots), set()
    while pending:
        x = pending.pop()
        if isinstance(x, Formula) and x not in found and not is_known(x):
            found.add(x)
            pending += x.args
    return sorted(found, key=attrgetter("serial"))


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
        changed = frozenset(
            name
            for name, value in settings.items()
            if name not in old or not np.array_equal(old[name], value, equal_nan=True)
        )
        old.update({name: as_value(settings[name]) for name in changed})
        self._time += bool(changed)
        return changed

    def __call__(self, x: Numeric) -> Array:
        if not isinstance(x, Formula):
            return as_value(x)
        for node in formulas_in([x], lambda each: self._ready(each) is not None):
            values = [self._ready(arg) if isinstance(arg, Formula) else arg for arg in node.args]
            value, before, _ = self._known.get(node, (None, [], 0))
            if value is None or not all(map(is_, before, values)):
                fresh = compute(node.op, values, node.options)
                # A rounded number often stays the same, and then all that follows from it does.
                same = value is not None and fresh.size == 1 and identical(fresh, value)
                value = value if same else fresh
            self._known[node] = value, values, self._time
        return self._ready(x)

    def _ready(self, x: Formula) -> Any:
        """A formula's value, or None if that has yet to be checked against the controls."""
        if x.op in ("control", "state") and x.name in self._settings:
            return self._settings[x.name]
        if known := self._known.get(x):
            return known[0] if known[2] == self._time else None
        return x.value if x.controls.isdisjoint(self._settings) else None


def identical(a: Array, b: Array) -> bool:
    """Whether two arrays hold the same bits, so that NaN equals NaN."""
    return a is b or (a.shape == b.shape and a.tobytes() == b.tobytes())
