"""Vectors of float32 for compiled code, and a way to run NumPy formulas on them.

BLAS spends more on a call than a small network needs for a whole layer, and LLVM will not
vectorise `tanh`. Here a formula is called once, while compiling, on `Lanes` that write down the
vector instructions it asks for. That is how the one table of activations reaches the loop.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from math import factorial, log, pi
from operator import mul
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

# Two of the processor's registers, so that a few sums in flight keep its multipliers busy.
# NUMBA_CPU_FEATURES holds Numba to fewer features than the processor has.
_FEATURES = getattr(config, "CPU_FEATURES", None) or binding.get_host_cpu_features().flatten()
LANES = 32 if "+avx512f" in _FEATURES else 8 if "-avx," in _FEATURES else 16
HALF = LANES // 2
# Whether six sums in flight fit in the registers. SSE needs more for a product, and NEON for a sum.
SIX_FIT = "+fma," in _FEATURES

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
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to bring a number of a float32 array into the cache, without waiting for it."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address, whole = _address(context, builder, array, *values), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, whole(0), whole(2), whole(1)])  # To read, level 2, data.

    return types.void(array, types.intp), write


@_instruction
def lane_sum(typing: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number, name = _FLOATS.element, f"llvm.vector.reduce.fadd.v{LANES}f32"
        kind = ir.FunctionType(number, [number, _FLOATS])
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(function, [number(-0.0), values[0]], fastmath=["reassoc"])

    return types.float32(VECTOR), write


@_instruction
def transpose(typing: Any, source: Any, target: Any) -> Any:
    """Copy a square of `HALF` a side, turned. Each is an (array, start, distance between rows)."""
    half_vector = ir.VectorType(ir.FloatType(), HALF)
    riffles = [
        ir.VectorType(ir.IntType(32), HALF)([s + i // 2 + i % 2 * HALF for i in range(HALF)])
        for s in (0, HALF // 2)
    ]

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def places(which: int) -> list[Any]:
            array, start, down = cgutils.unpack_tuple(builder, values[which])
            starts = (builder.add(start, builder.mul(down, down.type(i))) for i in range(HALF))
            found = (_address(context, builder, source[0], array, at) for at in starts)
            return [builder.bitcast(place, half_vector.as_pointer()) for place in found]

        rows = [builder.load(place, align=4) for place in places(0)]
        for _ in range(HALF.bit_length() - 1):  # Riffling like cards, so often, is a transpose.
            pairs = zip(rows[: HALF // 2], rows[HALF // 2 :], strict=True)
            rows = [builder.shuffle_vector(a, b, riffle) for a, b in pairs for riffle in riffles]
        for row, place in zip(rows, places(1), strict=True):
            builder.store(row, place, align=4)

    return types.void(source, target), write


def lanewise(formula: Callable[..., Any]) -> Any:
    """Let compiled code call a formula on vectors, and on numbers, which fill every lane."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return formula(*_arguments(context, builder, signature, values)).value

    return intrinsic(lambda typing, *given: (VECTOR(types.StarArgTuple.from_types(given)), write))


def one_of(formulas: Sequence[Callable[..., Any]], results: int = 1) -> Any:
    """Like `lanewise`, with a first argument that picks a formula by its position."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        position = builder.extract_value(values[0], 0)
        arguments = _arguments(context, builder, signature, values)[1:]
        kind = signature.return_type
        result = cgutils.alloca_once(builder, context.get_value_type(kind))
        end = builder.append_basic_block()
        switch = builder.switch(position, end)
        for case, formula in enumerate(formulas):
            block = builder.append_basic_block()
            switch.add_case(case, block)
            builder.position_at_end(block)
            made = formula(*arguments)
            if results > 1:
                builder.store(context.make_tuple(builder, kind, [m.value for m in made]), result)
            else:
                builder.store(made.value, result)
            builder.branch(end)
        builder.position_at_end(end)
        return builder.load(result)

    kind = types.UniTuple(VECTOR, results) if results > 1 else VECTOR
    return intrinsic(lambda typing, *given: (kind(types.StarArgTuple.from_types(given)), write))


def _arguments(context: Any, builder: Any, signature: Any, values: Any) -> list["Lanes"]:
    given = zip(cgutils.unpack_tuple(builder, values[0]), signature.args[0], strict=True)
    return [
        Lanes(builder, value if kind == VECTOR else _fill(context, builder, value, kind))
        for value, kind in given
    ]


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
        if name not in {*_ARITHMETIC, *_COMPARISONS, *_BUILT_IN, "maximum", "minimum"}:
            raise _lacking(name)
        a, *rest = map(_vector, inputs)
        if name in _ARITHMETIC:
            result = getattr(builder, _ARITHMETIC[name])(a, *rest, flags=["contract"])
        elif name in _COMPARISONS:
            holds = builder.fcmp_ordered(_COMPARISONS[name], a, *rest)
            result = builder.select(holds, _vector(1), _vector(0))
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

    def __array_function__(self, function: Any, kinds: Any, given: Any, options: Any) -> "Lanes":
        if function is np.clip:
            return np.minimum(np.maximum(given[0], given[1]), given[2])
        if function is not np.where:
            raise _lacking(function.__name__)
        condition, yes, no = map(_vector, given)
        holds = self.builder.fcmp_ordered(">", condition, _vector(0))
        return Lanes(self.builder, self.builder.select(holds, yes, no))

    def as_power_of_two(self) -> "Lanes":
        """2 to the power of these whole numbers, made by writing a float's exponent."""
        exponent = self.builder.fptosi((self + 127).value, _INTEGERS)
        bits = self.builder.shl(exponent, _INTEGERS([23] * LANES))
        return Lanes(self.builder, self.builder.bitcast(bits, _FLOATS))


def _lacking(name: str) -> NotImplementedError:
    return NotImplementedError(
        f"The training loop has no np.{name}. Add it to _DERIVED in learning/lanes.py."
    )


def _vector(x: Any) -> Any:
    return x.value if isinstance(x, Lanes) else _FLOATS([float(x)] * LANES)


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    first, *rest = coefficients
    return first + x * _polynomial(x, rest) if rest else first


def _exp(x: Any) -> Any:
    # Held to a range whose products never become denormal, which processors are slow at.
    x = np.minimum(np.maximum(x, -40), 40)
    doublings = np.rint(x * (1 / log(2)))
    series = _polynomial(x - doublings * log(2), [1 / factorial(n) for n in range(7)])
    return series * doublings.as_power_of_two()


def _power(base: Any, exponent: Any) -> Any:
    """A number to the power of a vector, or a vector to a whole power."""
    if not isinstance(base, Lanes):
        return _exp(exponent * log(base))
    if isinstance(exponent, Lanes) or exponent % 1 or not exponent:
        raise _lacking(f"power of a vector by {exponent}")
    product = reduce(mul, [base] * int(abs(exponent)))
    return product if exponent > 0 else 1 / product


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
    "power": _power,
    "square": lambda x: x * x,
    "log1p": _log1p,
    "tanh": lambda x: 1 - 2 / (np.exp(2 * x) + 1),
    "sin": _sin,
    "cos": lambda x: _sin(x + pi / 2),
    "erf": _erf,
}
