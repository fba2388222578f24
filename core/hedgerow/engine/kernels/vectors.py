"""Vectors that Numba keeps in registers.

The types are LLVM's own, so they become AVX2, NEON or SSE code as the processor allows.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import intrinsic, register_model

from hedgerow.arrays import Floats

LANES = 64  # rows in a tile
LINE, QUAD = 8, 4  # float64 values
TWIN = 0x10001  # A 16-bit value times this is two of it, which fill a vector in one instruction.

_INDEX = ir.IntType(32)


def aligned(values: Floats) -> Floats:
    """A copy that starts on a cache line."""
    room = np.empty(values.size + LINE)
    start = -room.ctypes.data // room.itemsize % LINE
    room[start : start + values.size] = values.ravel()
    return room[start : start + values.size].reshape(values.shape)


class _Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        super().__init__(f"{element} x {count}")  # type: ignore[no-untyped-call]
        self.element, self.count = element, count


@register_model(_Vector)
class _VectorModel(PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        vector = ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.count)
        super().__init__(manager, kind, vector)  # type: ignore[no-untyped-call]


_KEYS, _QUAD = _Vector(types.uint16, LANES), _Vector(types.float64, QUAD)
_VECTOR_OF = {types.uint16: _KEYS, types.float64: _QUAD}


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_VECTOR_OF[kind.dtype])
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _splat(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, count)(None))


def _spread(builder: Any, twin: Any) -> Any:
    return builder.bitcast(_splat(builder, twin, LANES // 2), ir.VectorType(ir.IntType(16), LANES))


def _prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to fetch `array.flat[at]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[_INDEX] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, *map(_INDEX, (0, 3, 1))])  # to read, to keep, as data

    return types.void(array, types.uintp), generate


def _count_below(typing: Any, lines: Any, line: Any, value: Any) -> Any:
    """`(lines[line] < value).sum()`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(lines)(context, builder, arguments[0]).data
        whole = builder.bitcast(data, ir.VectorType(ir.DoubleType(), LINE).as_pointer())
        cuts = builder.load(builder.gep(whole, [arguments[1]]), align=8)
        below = builder.fcmp_ordered("<", cuts, _splat(builder, arguments[2], LINE))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(LINE)), _INDEX))

    return types.uint32(lines, types.intp, types.float64), generate


def _load(typing: Any, array: Any, at: Any) -> Any:
    """LANES of uint16, or four of float64, from `array.flat[at]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=1)

    return _VECTOR_OF[array.dtype](array, types.intp), generate


def _store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write `vector` from `array.flat[at]` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, vector), generate


def _zeros(typing: Any) -> Any:
    return _KEYS(), lambda context, *_: context.get_value_type(_KEYS)(None)


def _either(typing: Any, keys: Any, bits: Any) -> Any:
    """`keys | bits`, given a twin."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.or_(arguments[0], _spread(builder, arguments[1]))

    return _KEYS(_KEYS, types.uint32), generate


def _move(typing: Any, places: Any, keys: Any, limit: Any, source: Any, target: Any) -> Any:
    """`where((places == source) & (keys > limit), target, places)`, given twins of 15 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places, keys, *scalars = arguments
        limit, source, target = (_spread(builder, scalar) for scalar in scalars)
        here = builder.icmp_signed("==", places, source)
        above = builder.icmp_signed(">", keys, limit)
        return builder.select(builder.and_(here, above), target, places)

    return _KEYS(_KEYS, _KEYS, types.uint32, types.uint32, types.uint32), generate


def _times(typing: Any, first: Any, second: Any) -> Any:
    return _QUAD(_QUAD, _QUAD), lambda _, builder, signature, pair: builder.fmul(*pair)


def _plus(typing: Any, first: Any, second: Any) -> Any:
    return _QUAD(_QUAD, _QUAD), lambda _, builder, signature, pair: builder.fadd(*pair)


def _total(typing: Any, quad: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], _INDEX(at)) for at in range(QUAD))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_QUAD), generate


load, store, prefetch, count_below = map(intrinsic, (_load, _store, _prefetch, _count_below))
zeros, either, move = map(intrinsic, (_zeros, _either, _move))
times, plus, total = map(intrinsic, (_times, _plus, _total))
