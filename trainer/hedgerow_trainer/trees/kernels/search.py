"""The exact best cut of a node's rows, for eight candidates at once.

A candidate is one lane of `sums.keys`: a whole number for each row, of which a cut sends the lower
ones left. The search knows nothing else of features. It sums the rows into bins, accumulates the
bins, and weighs the cut after each, with the candidates side by side in the lanes of a vector.

In a small node the keys are sorted, and each row is a bin. In a large one the bins divide the
range that the keys span in that node. Where a bin then holds several keys, a bound tells whether a
better cut could lie inside it, and only the rows of such bins are sorted.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from hedgerow.arrays import Whole
from hedgerow.engine.jit import bare
from hedgerow.engine.kernels.vectors import Vector, greater, lesser, where
from hedgerow_trainer.trees.kernels.criteria import ROUNDING, bound, impurity
from hedgerow_trainer.trees.kernels.lanes import LANES, add_at, load, spread, store
from hedgerow_trainer.trees.kernels.sorting import SHORT, SHORT_BITS, sort_items, sort_lanes
from hedgerow_trainer.trees.kernels.workspace import BIN_BITS, BLOCK, MAX_BINS, Sums, Tally

_ROWS_PER_BIN = 8
_NEAR_BINS = 256  # So many stay in the first cache. Only a large node repays more.
_ROWS_PER_FAR_BIN = 64


class Cut(NamedTuple):
    """Rows go left if their key in `lane` is at most `edge`. Lane -1 is an earlier search's cut."""

    impurity: float
    lane: int
    edge: Whole


@bare
def best_cut(sums: Sums, tally: Tally, lanes: int, bar: float) -> Cut:
    """The best cut in the first `lanes` lanes that has less impurity than `bar`."""
    low = high = load(sums.keys, 0)
    for position in range(1, tally.size):
        low, high = lesser(low, load(sums.keys, position)), greater(high, load(sums.keys, position))
    span = _largest(high - low, lanes)
    best = Cut(bar, -1, 0)
    if span == 0:
        return best

    room = max(_NEAR_BINS, tally.size // _ROWS_PER_FAR_BIN)
    room = min(room, MAX_BINS, len(sums.table) // (LANES * tally.channels) - 2)
    by_row = tally.size <= min(span, room, SHORT) and span < 1 << 31 - SHORT_BITS
    if by_row:
        bins, shifts = tally.size, low - low
        _bin_by_row(sums, tally, lanes, low)
    else:
        if span > min(room, tally.size):
            room = min(room, tally.size // _ROWS_PER_BIN + 2)
        bins, shifts = _bin_by_range(sums, tally, lanes, low, high, room)
    best = _best_between_bins(sums, tally, lanes, bins, best)
    if bins <= span and not by_row:
        floors = spread(np.inf)
        for at in range(1, bins):
            floor = bound(sums, tally, (at - 1) * tally.channels, at * tally.channels)
            floor = where(load(sums.edges, at - 1) + 1 < load(sums.edges, at), floor, np.inf)
            store(sums.bounds, at, floor)
            floors = lesser(floors, floor)
        for lane in range(lanes):
            if floors[lane] < best.impurity + ROUNDING:
                best = _best_inside_bins(sums, tally, lane, bins, shifts[lane], best)
    return best


@bare
def _largest(values: Vector, lanes: int) -> int:
    largest = 0
    for lane in range(LANES):
        largest = max(largest, values[lane] * (lane < lanes))
    return largest


@bare
def _bin_by_row(sums: Sums, tally: Tally, lanes: int, low: Vector) -> None:
    edges, table = sums.edges, sums.table
    for position in range(tally.size):
        store(edges, position, (load(sums.keys, position) - low << SHORT_BITS) + position)
    sort_lanes(edges, tally.size)
    for at in range(tally.size * tally.channels):
        store(table, at, 0.0)
    for layer in range(tally.layers):
        for at in range(tally.size):
            for lane in range(LANES):
                if lane < lanes:
                    position = edges[at, lane] & SHORT - 1
                    slot = (at * tally.channels + sums.channels[layer, position]) * LANES + lane
                    table[np.uint64(slot)] = sums.amounts[layer, position]
    for at in range(tally.size):
        store(edges, at, (load(edges, at) >> SHORT_BITS) + low)


@bare
def _bin_by_range(
    sums: Sums, tally: Tally, lanes: int, low: Vector, high: Vector, room: int
) -> tuple[int, Vector]:
    """The lowest key, which is often most rows' own, gets bin 0. The next `room` share the rest."""
    one = spread(np.int32(1))
    shifts = one - one
    lasts = high - low
    last = _largest(lasts, lanes)
    while last > room:
        shifts = where(room < lasts, shifts + 1, shifts)
        lasts, last = where(room < lasts, lasts + 1 >> 1, lasts), last + 1 >> 1
    bins = _largest(lasts, lanes) + 1
    for at in range(bins):
        store(sums.edges, at, lesser(low + (at << shifts), high))
    for at in range(bins * tally.channels):
        store(sums.table, at, 0.0)

    origin = low + 1 - (one << shifts)
    for layer in range(tally.layers):
        for first in range(0, tally.size, BLOCK):
            size = min(BLOCK, tally.size - first)
            channels, amounts = sums.channels[layer, first:], sums.amounts[layer, first:]
            for at in range(size):
                found = load(sums.keys, first + at) - origin >> shifts
                store(sums.slots, at, (found * tally.channels + channels[at]) * LANES)
            for at in range(size):
                add_at(sums.table, sums.slots, at, amounts[at], lanes)
    return bins, shifts


@bare
def _weigh(sums: Sums, tally: Tally, cut: int) -> Vector:
    """The impurity of a cut, which is infinite if it leaves too few rows on a side."""
    found = impurity(sums, tally, cut)
    if tally.min_leaf > 1:
        on_left = load(sums.table, cut + tally.channels - 1)
        return where(lesser(on_left, tally.size - on_left) < tally.min_leaf, np.inf, found)
    return found


@bare
def _beats(found: float, lane: int, edge: int, best: Cut) -> bool:
    """Among equals, the lower lane wins, and then the lower edge."""
    earlier = (lane < best.lane) | (lane == best.lane) & (edge < best.edge)
    return found < best.impurity + (ROUNDING if earlier else -ROUNDING)


@bare
def _best_between_bins(sums: Sums, tally: Tally, lanes: int, bins: int, best: Cut) -> Cut:
    """Also turns the table's bins into running sums."""
    table, channels = sums.table, tally.channels
    least, edges = spread(np.inf), load(sums.edges, 0)
    for at in range(bins - 1):
        cut = at * channels
        for channel in range(cut, cut + channels):
            store(table, channel + channels, load(table, channel + channels) + load(table, channel))
        found, edge = _weigh(sums, tally, cut), load(sums.edges, at)
        better = (found < least - ROUNDING) & (edge < load(sums.edges, at + 1))
        least, edges = where(better, found, least), where(better, edge, edges)
    for lane in range(lanes):
        if least[lane] < best.impurity - ROUNDING:
            best = Cut(least[lane], lane, np.int64(edges[lane]))
    return best


@bare
def _best_inside_bins(sums: Sums, tally: Tally, lane: int, bins: int, shift: int, best: Cut) -> Cut:
    """Sort the rows of the bins that could hold a better cut, and weigh every cut among them."""
    table, items, channels, is_open = sums.table, sums.items, tally.channels, sums.digits
    is_open[0] = opened = 0
    for at in range(1, bins):
        is_open[at] = _beats(sums.bounds[at, lane], lane, sums.edges[at - 1, lane] + 1, best)
        opened += is_open[at]
    if not opened:
        return best

    origin = sums.edges[0, lane] + 1 - (1 << shift)
    count = 0
    for first in range(0, tally.size, 64):
        keys, marks = sums.keys[first:], np.uint64(0)
        for at in range(min(64, tally.size - first) - 1, -1, -1):
            key = keys[np.uint64(at), np.uint64(lane)] - origin
            marks = marks + marks + is_open[np.uint64(key >> shift)]
        while marks:
            position = np.int64(trailing_zeros(marks))  # type: ignore[call-arg]
            items[np.uint64(count)] = keys[position, lane] - origin << 32 | first + position
            count, marks = count + 1, marks & marks - np.uint64(1)
    sort_items(items, sums.spare, sums.digits, count, shift + BIN_BITS + 1)

    running, current = bins * channels, 0
    for at in range(count - 1):
        key, position, following = items[at] >> 32, items[at] & 0xFFFFFFFF, items[at + 1] >> 32
        if key >> shift != current:
            current = key >> shift
            for channel in range(channels):
                store(table, running + channel, load(table, (current - 1) * channels + channel))
        for layer in range(tally.layers):
            slot = running + sums.channels[layer, position]
            store(table, slot, load(table, slot) + sums.amounts[layer, position])
        if key != following and following >> shift == current:
            found = _weigh(sums, tally, running)[lane]
            if _beats(found, lane, key + origin, best):
                best = Cut(found, lane, key + origin)
    return best
