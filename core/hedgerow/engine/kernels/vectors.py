"""Vectors that Numba keeps in registers, for the kernels of the engine and of the trainer.

The types are LLVM's own, so they become AVX, NEON or SSE code as the processor allows. Operators
work lane by lane, a number beside a vector stands for copies of itself, and `vector[lane]` reads
one lane. Arrays are addressed as flat runs of elements.
"""

# mypy: allow-untyped-calls, allow-untyped-decorators

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_jitable, register_model

from hedgerow.arrays import Floats
from hedgerow.engine.jit import intrinsic

Vector = Any  # In annotations. A vector exists only inside compiled code.

INDEX = ir.IntType(32)
LINE = 8  # float64 values in a cache line

_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}
_ARITHMETIC = {  # LLVM's instruction for whole numbers, and for floats
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.lshift: ("shl", ""),
    operator.rshift: ("lshr", ""),
    operator.and_: ("and_", ""),
    operator.or_: ("or_", ""),
}


@register_jitable
def empty_lines(size: int) -> Floats:
    """Room for floats that starts on a cache line, so that no vector straddles two."""
    room = np.empty(size + LINE)
    start = -np.intp(room.ctypes.data) // room.itemsize % LINE
    return room[start : start + size]


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{dtype} x {lanes}")


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INDEX, lanes)(None))


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, VectorType)), None)


def _alike(context: Any, builder: Any, kinds: Any, values: Any, to: Any = None) -> list[Any]:
    """The values as vectors of one type."""
    to = to or _common(*kinds)

    def vector(kind: Any, value: Any) -> Any:
        if kind == to:
            return value
        return _splat(builder, context.cast(builder, value, kind, to.dtype), to.lanes)

    return list(map(vector, kinds, values))


def _is_whole(vector: Any) -> bool:
    return isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    """Whole numbers compare as signed, which every processor can do in one instruction."""
    return (builder.icmp_signed if _is_whole(a) else builder.fcmp_ordered)(symbol, a, b)


def _define(function: Any) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            vector = _common(*kinds)
            if vector and function in _COMPARISONS:
                vector = VectorType(types.boolean, vector.lanes)
            return vector and vector(*kinds)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = _alike(context, builder, signature.args, values)
        if function in _COMPARISONS:
            return _compare(builder, _COMPARISONS[function], a, b)
        return getattr(builder, _ARITHMETIC[function][not _is_whole(a)])(a, b)

    for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(function, *kinds)(emit)


for _function in _ARITHMETIC | _COMPARISONS:
    _define(_function)


@infer_global(operator.getitem)
class _LaneTyping(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        return kinds[0].dtype(*kinds) if isinstance(kinds[0], VectorType) else None


@lower_builtin(operator.getitem, VectorType, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def accessors(lanes: int, step: int = 1) -> tuple[Callable[..., Vector], Callable[..., None]]:
    """`load(array, at)` and `store(array, at, value)`, of the vector at element `at * step`."""

    def pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
        first = address(context, builder, kind, array, builder.mul(at, at.type(step)))
        vector = context.get_value_type(VectorType(kind.dtype, lanes))
        return builder.bitcast(first, vector.as_pointer())

    def load(_: Any, array: Any, at: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(pointer(context, builder, array, *values), align=1)

        return VectorType(array.dtype, lanes)(array, types.intp), emit

    def store(_: Any, array: Any, at: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            [vector] = _alike(context, builder, [value], values[2:], VectorType(array.dtype, lanes))
            builder.store(vector, pointer(context, builder, array, *values[:2]), align=1)

        return types.none(array, types.intp, value), emit

    return intrinsic(load), intrinsic(store)


def spreader(lanes: int, dtype: Any = None) -> Callable[..., Vector]:
    """`spread(number)`, which repeats a number's bytes to fill a vector, by default of its type."""

    def spread(_: Any, number: Any) -> Any:
        kind = VectorType(dtype or number, lanes)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            copies = _splat(builder, values[0], lanes * kind.dtype.bitwidth // number.bitwidth)
            return builder.bitcast(copies, context.get_value_type(kind))

        return kind(number), emit

    return intrinsic(spread)


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_alike(context, builder, (a, b), values[1:]))

    return _common(a, b)(mask, a, b), emit


def _extreme(symbol: str) -> Callable[..., Vector]:
    def extreme(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            x, y = _alike(context, builder, (a, b), values)
            return builder.select(_compare(builder, symbol, x, y), x, y)

        return _common(a, b)(a, b), emit

    return intrinsic(extreme)


lesser, greater = _extreme("<"), _extreme(">")


@intrinsic
def count_true(_: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(mask.lanes))
        return builder.ctpop(builder.zext(bits, INDEX))

    return types.uint32(mask), emit


@intrinsic
def log(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.log.v{vector.lanes}f64"
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)

    return vector(vector), emit


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offsets]`"""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = address(context, builder, array, *values[:2])

        def insert(vector: Any, lane: int) -> Any:
            offset = builder.extract_element(values[2], INDEX(lane))
            element = builder.load(builder.gep(first, [offset]))
            return builder.insert_element(vector, element, INDEX(lane))

        empty = context.get_value_type(signature.return_type)(None)
        return reduce(insert, range(offsets.lanes), empty)

    return VectorType(array.dtype, offsets.lanes)(array, types.intp, offsets), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line of `array.flat[at]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = builder.bitcast(address(context, builder, array, *values), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [line.type, INDEX, INDEX, INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [line, INDEX(0), INDEX(3), INDEX(1)])  # to read, to keep, as data

    return types.none(array, types.intp), emit
