"""The grower's vectors, which have a lane for each of eight candidate splits.

`load` and `store` address an array as a run of whole vectors, and `load_from` by element.
"""

from contextlib import ExitStack
from typing import Any

from numba import types

from hedgerow.engine.jit import intrinsic
from hedgerow.engine.kernels.vectors import INDEX, accessors, address, spreader

LANES = 8

load, store = accessors(LANES, step=LANES)
load_from, _ = accessors(LANES)
spread = spreader(LANES)


@intrinsic
def add_at(_: Any, array: Any, slots: Any, at: Any, amount: Any, lanes: Any) -> Any:
    """`array[slots[at, lane] + lane] += amount` for each of the first `lanes` lanes.

    All slots are read before the first write. A processor that is kept from speculating past stores
    would otherwise take the lanes one at a time.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        table, offsets, row, addend, count = values
        first = address(context, builder, slots, offsets, builder.mul(row, row.type(LANES)))
        each = [builder.load(builder.gep(first, [INDEX(lane)])) for lane in range(LANES)]
        with ExitStack() as branches:
            for lane, slot in enumerate(each):
                wanted = builder.icmp_signed(">", count, count.type(lane))
                branches.enter_context(builder.if_then(wanted, likely=True))
                cell = builder.gep(address(context, builder, array, table, slot), [INDEX(lane)])
                builder.store(builder.fadd(builder.load(cell), addend), cell)

    return types.none(array, slots, types.intp, array.dtype, types.intp), emit
