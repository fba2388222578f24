"""Two ways to sort: eight short columns at once, and one column of any length."""

import numpy as np

from hedgerow.arrays import Array, Ints
from hedgerow.engine.jit import bare
from hedgerow.engine.kernels.vectors import greater, lesser
from hedgerow_trainer.trees.kernels.lanes import load, store

SHORT_BITS = 7
SHORT = 1 << SHORT_BITS  # the longest column that `sort_lanes` takes

_FEW = 40  # Up to here, insertion is quicker than counting digits.


def _network(size: int) -> Array:
    """Batcher's merge exchange: the pairs to put in order, one after another."""
    positions = np.arange(size)
    top = 1 << max(size - 1, 1).bit_length() - 1
    stages = []
    for bit in (top >> shift for shift in range(top.bit_length())):
        reach, side, distance = top, 0, bit
        while distance:
            firsts = positions[(positions & bit == side) & (positions + distance < size)]
            stages.append(np.add.outer(firsts, (0, distance)))
            reach, side, distance = reach // 2, bit, reach - bit
    return np.concatenate(stages).astype(np.uint8)


_NETWORKS = [_network(size) for size in range(SHORT + 1)]
_PAIRS = np.concatenate(_NETWORKS)
_STARTS = np.cumsum([0, *map(len, _NETWORKS)]).astype(np.uint32)


@bare
def sort_lanes(keys: Ints, count: int) -> None:
    """Sort each lane of the first `count` vectors, with no branch that depends on them."""
    for pair in range(_STARTS[count], _STARTS[count + 1]):
        first, second = _PAIRS[pair, 0], _PAIRS[pair, 1]
        a, b = load(keys, first), load(keys, second)
        store(keys, first, lesser(a, b))
        store(keys, second, greater(a, b))


@bare
def sort_items(items: Array, spare: Array, digits: Array, count: int, bits: int) -> None:
    """Stably sort items of the form `key << 32 | payload` by their keys, of `bits` bits."""
    if count <= _FEW:
        for at in range(1, count):
            item = items[at]
            while at > 0 and items[at - 1] >> 32 > item >> 32:
                items[at] = items[at - 1]
                at -= 1
            items[at] = item
        return
    for shift in range(32, 32 + bits, 8):
        for digit in range(257):
            digits[digit] = 0
        for at in range(count):
            spare[at] = items[at]
            digits[(items[at] >> shift & 255) + 1] += 1
        for digit in range(256):
            digits[digit + 1] += digits[digit]
        for at in range(count):
            digit = spare[at] >> shift & 255
            items[digits[digit]] = spare[at]
            digits[digit] += 1
