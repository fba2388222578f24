"""Vectors that Numba keeps in registers.

The types are LLVM's own, so they become AVX2, NEON or SSE code as the processor allows.
"""

from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel.models import PrimitiveModel
from numba.extending import intrinsic, register_model

LANES = 64  # rows in a tile


class _Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        super().__init__(f"{element} x {count}")  # type: ignore[no-untyped-call]
        self.element, self.count = element, count


@register_model(_Vector)
class _VectorModel(PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        vector = ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.count)
        super().__init__(manager, kind, vector)  # type: ignore[no-untyped-call]


_KEYS, _QUAD = _Vector(types.uint16, LANES), _Vector(types.float64, 4)
_VECTOR_OF = {types.uint16: _KEYS, types.float64: _QUAD}


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_VECTOR_OF[kind.dtype])
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _splat(builder: Any, value: Any) -> Any:
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, LANES)(None))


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
    """`keys | bits`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.or_(arguments[0], _splat(builder, arguments[1]))

    return _KEYS(_KEYS, types.uint16), generate


def _move(typing: Any, places: Any, keys: Any, limit: Any, source: Any, target: Any) -> Any:
    """`where((places == source) & (keys > limit), target, places)`, for values of 15 bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places, keys, *scalars = arguments
        limit, source, target = (_splat(builder, scalar) for scalar in scalars)
        here, above = (
            builder.icmp_signed("==", places, source),
            builder.icmp_signed(">", keys, limit),
        )
        return builder.select(builder.and_(here, above), target, places)

    return _KEYS(_KEYS, _KEYS, types.uint16, types.uint16, types.uint16), generate


def _times(typing: Any, first: Any, second: Any) -> Any:
    return _QUAD(_QUAD, _QUAD), lambda _, builder, signature, pair: builder.fmul(*pair)


def _plus(typing: Any, first: Any, second: Any) -> Any:
    return _QUAD(_QUAD, _QUAD), lambda _, builder, signature, pair: builder.fadd(*pair)


def _total(typing: Any, quad: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (builder.extract_element(arguments[0], ir.IntType(32)(at)) for at in range(4))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_QUAD), generate


load, store = map(intrinsic, (_load, _store))
zeros, either, move = map(intrinsic, (_zeros, _either, _move))
times, plus, total = map(intrinsic, (_times, _plus, _total))
