"""Keys: a row's values as 15-bit integers, on which every split is one comparison.

A number becomes its rank among the thresholds that the trees have for its feature, which keeps
float64 exact. A *column* of keys is a window of 32,767 ranks, with missing values at its bottom or
at its top. So the split at the j-th threshold of the window is `key > j`.

A category has a *slot*: missing, unseen, then its vocabulary. Each column holds 15 slots, as one
bit or none. With `left` for the slots that go left, the split is `key | left > left`.

Layout: tiles of LANES rows; in a tile, column after column, with those of categories last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import kernel
from hedgerow.engine.kernels.vectors import LANES
from hedgerow.engine.kernels.walk import Splits
from hedgerow.model import Feature
from hedgerow.model.tree import CATEGORIES, MISSING_RIGHT

TOP = 2**15 - 1
SLOTS = 15


class Keying(NamedTuple):
    cuts: Floats  # each feature's thresholds, padded with infinity to a power of two
    sources: Ints  # the features in use, most cuts first: (feature, start in cuts, padded length)
    columns: Ints  # (source, first rank or slot, the key of a missing number or -1 for categories)


def plan_keys(splits: Splits, features: Sequence[Feature]) -> tuple[Keying, Array, Array]:
    """How to make the keys; and each split's column (of a category, its first) and limit."""
    used = np.flatnonzero(counts := np.bincount(splits.features))
    owned = np.split(np.argsort(splits.features, kind="stable"), counts[used].cumsum()[:-1])
    cuts = [np.unique(splits.thresholds[at], return_inverse=True) for at in owned]
    is_category = [splits.kinds[at[0]] == CATEGORIES for at in owned]
    lengths = [
        1 if cat else 1 << len(c[0]).bit_length() for c, cat in zip(cuts, is_category, strict=True)
    ]
    table = np.full(sum(lengths), np.inf)
    split_columns, limits = np.zeros((2, len(splits.kinds)), np.int32)
    sources: list[tuple[int, int, int]] = []
    columns: list[tuple[int, int, int]] = []
    start = 0
    for source, index in enumerate(np.argsort(np.negative(lengths), kind="stable")):
        at, (thresholds, ranks) = owned[index], cuts[index]
        sources.append((used[index], start, lengths[index]))
        if is_category[index]:
            split_columns[at] = len(columns)
            slots = len(features[used[index]].vocabulary) + 2
            columns += [(source, first, -1) for first in range(0, slots, SLOTS)]
        else:
            table[start : start + len(thresholds)] = thresholds
            views = 2 * (ranks // TOP) + (splits.flags[at] & MISSING_RIGHT)
            needed = np.bincount(views) > 0
            split_columns[at], limits[at] = len(columns) + needed.cumsum()[views] - 1, ranks % TOP
            columns += [
                (source, v // 2 * TOP, v % 2 * TOP) for v in np.flatnonzero(needed).tolist()
            ]
        start += lengths[index]
    keying = Keying(table, np.array(sources, np.int32), np.array(columns, np.int32))
    return keying, split_columns, limits


@kernel
def make_keys(cuts: Floats, sources: Ints, columns: Ints, x: Floats) -> Array:
    tile_size = len(columns) * LANES
    keys = np.empty(-(-len(x) // LANES) * tile_size, np.uint16)
    values, found = np.empty(len(sources) * LANES), np.empty(len(sources) * LANES, np.uint32)
    for first in range(0, len(x), LANES):
        rows = min(LANES, len(x) - first)
        for source in range(len(sources)):
            feature, start = np.uintp(sources[source, 0]), sources[source, 1]
            for row in range(rows):
                item = np.uintp(source * rows + row)
                values[item], found[item] = x[np.uintp(first + row), feature], start

        # All binary searches advance together. A shorter table joins when the stride fits it.
        stride, searching = sources[0, 2] >> 1, 0
        while stride:
            while searching < len(sources) and sources[searching, 2] > stride:
                searching += 1
            for item in range(searching * rows):
                above = cuts[np.uintp(found[item] + stride - 1)] < values[item]
                found[item] += stride * above
            stride >>= 1

        for column in range(len(columns)):
            source, lowest, missing = columns[column, 0], columns[column, 1], columns[column, 2]
            base = np.int32(sources[source, 1] + lowest)
            into = first // LANES * tile_size + column * LANES
            for row in range(rows):
                item = np.uintp(source * rows + row)
                value = values[item]
                if missing < 0:
                    bit = np.int32(value + 2 if value == value else 0.0) - lowest
                    key = np.int32(0 <= bit < SLOTS) << (bit & 15)
                else:
                    rank = min(
                        max(np.int32(np.int32(found[item]) - base), np.int32(0)), np.int32(TOP)
                    )
                    key = rank if value == value else missing
                keys[np.uintp(into + row)] = key
    return keys
