"""Vectors of float32 for compiled code, and a way to run NumPy formulas on them.

BLAS spends more on a call than a small network needs for a whole layer, and LLVM will not
vectorise `tanh`. Here a formula is called once, while compiling, on `Lanes` that write down the
vector instructions it asks for. That is how the one table of activations reaches the loop.
"""

from collections.abc import Callable, Sequence
from math import factorial, log, pi
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

# Two of the processor's registers, so that four sums in flight keep its multipliers busy.
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
HALF = LANES // 2

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


class VectorType(types.Type):
    pass


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


VECTOR = VectorType("Vector")


def _instruction(typing: Callable[..., Any]) -> Any:
    """`intrinsic`, whose own type would make callers seem to lack an argument."""
    return intrinsic(typing)


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [at]), _FLOATS.as_pointer())


@_instruction
def load(typing: Any, array: Any, at: Any) -> Any:
    """The vector that starts `at` numbers into a float32 array."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=4)

    return VECTOR(array, types.intp), write


@_instruction
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.intp, VECTOR), write


@_instruction
def transpose(typing: Any, source: Any, at: Any, target: Any, to: Any, count: Any) -> Any:
    """Copy a square of `HALF` a side, turned. Rows are `LANES` apart, and zero after `count`."""
    half_vector = ir.VectorType(ir.FloatType(), HALF)
    riffles = [
        ir.VectorType(ir.IntType(32), HALF)([s + i // 2 + i % 2 * HALF for i in range(HALF)])
        for s in (0, HALF // 2)
    ]

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def places(array: int) -> list[Any]:
            start = _address(context, builder, signature.args[array], *values[array : array + 2])
            steps = (builder.gep(start, [ir.IntType(32)(i)]) for i in range(HALF))
            return [builder.bitcast(step, half_vector.as_pointer()) for step in steps]

        rows = []
        for i, place in enumerate(places(0)):
            counts = builder.icmp_signed(">", values[4], values[4].type(i))
            rows.append(builder.select(counts, builder.load(place, align=4), half_vector(None)))
        for _ in range(HALF.bit_length() - 1):  # Riffling like cards, so often, is a transpose.
            pairs = zip(rows[: HALF // 2], rows[HALF // 2 :], strict=True)
            rows = [builder.shuffle_vector(a, b, riffle) for a, b in pairs for riffle in riffles]
        for row, place in zip(rows, places(2), strict=True):
            builder.store(row, place, align=4)

    return types.void(source, types.intp, target, types.intp, types.intp), write


def lanewise(formula: Callable[..., Any]) -> Any:
    """Let compiled code call a formula on vectors, and on numbers, which fill every lane."""
    return _compiled([formula], chosen=False)


def one_of(formulas: Sequence[Callable[..., Any]]) -> Any:
    """Like `lanewise`, with a first argument that picks a formula by its position."""
    return _compiled(formulas, chosen=True)


def _compiled(formulas: Sequence[Callable[..., Any]], chosen: bool) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        given = list(zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True))
        arguments = [
            Lanes(builder, v if kind == VECTOR else _fill(context, builder, v, kind))
            for v, kind in given[chosen:]
        ]
        if not chosen:
            return formulas[0](*arguments).value
        result, end = cgutils.alloca_once(builder, _FLOATS), builder.append_basic_block()
        switch = builder.switch(given[0][0], end)
        for position, formula in enumerate(formulas):
            block = builder.append_basic_block()
            switch.add_case(position, block)
            builder.position_at_end(block)
            builder.store(formula(*arguments).value, result)
            builder.branch(end)
        builder.position_at_end(end)
        return builder.load(result)

    return intrinsic(lambda typing, *given: (VECTOR(types.StarArgTuple.from_types(given)), write))


def _fill(context: Any, builder: Any, number: Any, kind: Any) -> Any:
    number = context.cast(builder, number, kind, types.float32)
    first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<="}
_BUILT_IN = {"absolute": "fabs", "sqrt": "sqrt", "rint": "rint"}


class Lanes(np.lib.mixins.NDArrayOperatorsMixin):
    """A vector in code that is being compiled. A comparison gives ones and zeros."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> "Lanes":
        builder, name = self.builder, ufunc.__name__
        if name in _DERIVED:
            return _DERIVED[name](*inputs)
        a, *rest = (x.value if isinstance(x, Lanes) else _constant(x) for x in inputs)
        if name in _ARITHMETIC:
            result = getattr(builder, _ARITHMETIC[name])(a, *rest, flags=["contract"])
        elif name in _COMPARISONS:
            holds = builder.fcmp_ordered(_COMPARISONS[name], a, *rest)
            result = builder.select(holds, _constant(1), _constant(0))
        elif name in ("maximum", "minimum"):  # A NaN on the left is kept, so divergence shows.
            beaten = builder.fcmp_ordered(">" if name == "maximum" else "<", *rest, a)
            result = builder.select(beaten, *rest, a)
        else:
            full_name = f"llvm.{_BUILT_IN[name]}.v{LANES}f32"
            kind = ir.FunctionType(_FLOATS, [_FLOATS])
            result = builder.call(
                cgutils.get_or_insert_function(builder.module, kind, full_name), [a]
            )
        return Lanes(builder, result)

    def as_power_of_two(self) -> "Lanes":
        """2 to the power of these whole numbers, made by writing a float's exponent."""
        exponent = self.builder.fptosi((self + 127).value, _INTEGERS)
        bits = self.builder.shl(exponent, _INTEGERS([23] * LANES))
        return Lanes(self.builder, self.builder.bitcast(bits, _FLOATS))


def _constant(number: float) -> Any:
    return _FLOATS([float(number)] * LANES)


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    first, *rest = coefficients
    return first + x * _polynomial(x, rest) if rest else first


def _exp(x: Any) -> Any:
    # Held to a range whose products never become denormal, which processors are slow at.
    x = np.minimum(np.maximum(x, -40), 40)
    doublings = np.rint(x * (1 / log(2)))
    series = _polynomial(x - doublings * log(2), [1 / factorial(n) for n in range(7)])
    return series * doublings.as_power_of_two()


def _sin(x: Any) -> Any:
    half_turns = np.rint(x * (1 / pi))
    odd, rest = abs(half_turns - 2 * np.rint(half_turns / 2)), x - half_turns * pi
    series = _polynomial(rest * rest, [(-1) ** n / factorial(2 * n + 1) for n in range(6)])
    return (1 - 2 * odd) * rest * series


def _log1p(x: Any) -> Any:
    """For x from 0 to 1, by the series of artanh."""
    ratio = x / (2 + x)
    return 2 * ratio * _polynomial(ratio * ratio, [1 / (2 * n + 1) for n in range(7)])


def _erf(x: Any) -> Any:
    """Abramowitz and Stegun's formula 7.1.26."""
    t = 1 / (1 + 0.3275911 * abs(x))
    tail = _polynomial(t, [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429])
    return np.sign(x) * (1 - t * tail * np.exp(-x * x))


_DERIVED: dict[str, Callable[..., Any]] = {
    "negative": lambda x: -1 * x,
    "sign": lambda x: (x > 0) - (x < 0),
    "exp": _exp,
    "log1p": _log1p,
    "tanh": lambda x: 1 - 2 / (np.exp(2 * x) + 1),
    "sin": _sin,
    "cos": lambda x: _sin(x + pi / 2),
    "erf": _erf,
}
