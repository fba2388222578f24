"""Vectors of eight numbers for Numba, which LLVM maps onto whatever registers the processor has.

Operators work lane by lane, a number beside a vector stands for eight copies of itself, and
`vector[lane]` reads one lane. An array is addressed as a flat run of vectors.
"""

import operator
from contextlib import ExitStack
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

LANES = 8

Lanes = Any  # In annotations. A vector exists only inside compiled code.

_INDEX = ir.IntType(32)
_COMPARISONS = {operator.lt: "<", operator.le: "<=", operator.eq: "=="}
_ARITHMETIC = {  # LLVM's instruction for whole numbers, and for floats
    operator.add: ("add", "fadd"),
    operator.sub: ("sub", "fsub"),
    operator.mul: ("mul", "fmul"),
    operator.truediv: ("sdiv", "fdiv"),
    operator.lshift: ("shl", ""),
    operator.rshift: ("lshr", ""),
    operator.and_: ("and_", ""),
}


class _Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, LANES))


def _common(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _Vector)), None)


def _pack(builder: Any, elements: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(elements[0].type, LANES), None)
    for lane, element in enumerate(elements):
        vector = builder.insert_element(vector, element, _INDEX(lane))
    return vector


def _spread(context: Any, builder: Any, kinds: Any, values: Any, to: Any = None) -> list[Any]:
    """The values as vectors of one type."""
    to = to or _common(*kinds)
    return [
        value
        if kind == to
        else _pack(builder, [context.cast(builder, value, kind, to.dtype)] * LANES)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    whole = isinstance(a.type.element, ir.IntType)
    return (builder.icmp_signed if whole else builder.fcmp_ordered)(symbol, a, b)


def _define(function: Any) -> None:
    @infer_global(function)
    class Typing(AbstractTemplate):
        def generic(self, kinds: Any, _: Any) -> Any:
            vector = _common(*kinds)
            if vector and function in _COMPARISONS:
                vector = _Vector(types.boolean)
            return vector and vector(*kinds)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b = _spread(context, builder, signature.args, values)
        if function in _COMPARISONS:
            return _compare(builder, _COMPARISONS[function], a, b)
        return getattr(builder, _ARITHMETIC[function][not isinstance(a.type.element, ir.IntType)])(
            a, b
        )

    for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
        lower_builtin(function, *kinds)(emit)


for _function in _ARITHMETIC | _COMPARISONS:
    _define(_function)


@infer_global(operator.getitem)
class _LaneTyping(AbstractTemplate):
    def generic(self, kinds: Any, _: Any) -> Any:
        return kinds[0].dtype(*kinds) if isinstance(kinds[0], _Vector) else None


@lower_builtin(operator.getitem, _Vector, types.Integer)
def _lane(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_element(*values)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(_Vector(kind.dtype))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [at])


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *values), align=4)

    return _Vector(array.dtype)(array, types.intp), emit


@intrinsic
def load_from(_: Any, array: Any, start: Any) -> Any:
    """The vector that starts at any element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        vector = context.get_value_type(signature.return_type)
        return builder.load(
            builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer()), align=4
        )

    return _Vector(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        [vector] = _spread(context, builder, [value], values[2:], _Vector(array.dtype))
        builder.store(vector, _pointer(context, builder, array, *values[:2]), align=4)

    return types.none(array, types.intp, value), emit


@intrinsic
def gather(_: Any, array: Any, start: Any, offsets: Any) -> Any:
    """`array.flat[start + offsets]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        first = builder.gep(data, [values[1]])
        each = [builder.extract_element(values[2], _INDEX(lane)) for lane in range(LANES)]
        return _pack(builder, [builder.load(builder.gep(first, [offset])) for offset in each])

    return _Vector(array.dtype)(array, types.intp, offsets), emit


@intrinsic
def add_at(_: Any, array: Any, slots: Any, at: Any, amount: Any, lanes: Any) -> Any:
    """`array[slots[at, lane] + lane] += amount` for each of the first `lanes` lanes.

    All slots are read before the first write. A processor that is kept from speculating past stores
    would otherwise take the lanes one at a time.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        vector = _pointer(context, builder, slots, *values[1:3])
        first = builder.bitcast(vector, _INDEX.as_pointer())
        each = [builder.load(builder.gep(first, [_INDEX(lane)])) for lane in range(LANES)]
        with ExitStack() as branches:
            for lane, slot in enumerate(each):
                wanted = builder.icmp_signed(">", values[4], values[4].type(lane))
                branches.enter_context(builder.if_then(wanted, likely=True))
                cell = builder.gep(builder.gep(data, [slot]), [_INDEX(lane)])
                builder.store(builder.fadd(builder.load(cell), values[3]), cell)

    return types.none(array, slots, types.intp, array.dtype, types.intp), emit


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for the cache line of `array.flat[at]`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        address = builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.none(array, types.intp), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _pack(builder, [values[0]] * LANES)

    return _Vector(number)(number), emit


@intrinsic
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(values[0], *_spread(context, builder, (a, b), values[1:]))

    return _common(a, b)(mask, a, b), emit


def _extreme(symbol: str) -> Any:
    def extreme(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            x, y = _spread(context, builder, (a, b), values)
            return builder.select(_compare(builder, symbol, x, y), x, y)

        return _common(a, b)(a, b), emit

    return intrinsic(extreme)


lesser = _extreme("<")
greater = _extreme(">")


@intrinsic
def log(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [values[0].type])
        name = f"llvm.log.v{LANES}f64"
        return builder.call(builder.module.declare_intrinsic(name, fnty=kind), values)

    return vector(vector), emit
