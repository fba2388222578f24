"""Keys: a row's values as 15-bit integers, on which every split is one comparison.

A number becomes its rank among the thresholds that the trees have for its feature, which keeps
float64 exact. A *column* of keys is a window of 32,767 ranks, with missing values at its bottom or
at its top. So the split at the j-th threshold of the window is `key > j`.

Ranks come from a search tree of cache lines: a line holds eight thresholds, and the count of those
below a value is the next digit of its rank, in base nine.

A category has a *slot*: missing, unseen, then its vocabulary. Each column holds 15 slots, as one
bit or none. With `left` for the slots that go left, the split is `key | left > left`.

Layout: tiles of LANES rows; in a tile, column after column, with those of categories last.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import kernel
from hedgerow.engine.kernels.vectors import LINE, accessors, count_true, empty_lines
from hedgerow.engine.kernels.walk import Splits
from hedgerow.model import Feature
from hedgerow.model.tree import CATEGORIES, MISSING_RIGHT

LANES = 128  # rows in a tile
TOP = 2**15 - 1
SLOTS = 15

_BASE = LINE + 1
_SEARCHES = 256  # that advance together, so that their loads overlap

_load_line, _ = accessors(LINE, step=LINE)


class Keying(NamedTuple):
    lines: Floats  # of thresholds, padded with infinity
    sources: (
        Ints  # (feature, first column, each level's first line from the last up, or -1); an end
    )
    columns: Ints  # (first rank or slot, the key of a missing number or -1 for categories)


def plan_keys(splits: Splits, features: Sequence[Feature]) -> tuple[Keying, Array, Array]:
    """How to make the keys; and each split's column (of a category, its first) and limit."""
    used = np.flatnonzero(counts := np.bincount(splits.features))
    owned = np.split(np.argsort(splits.features, kind="stable"), counts[used].cumsum()[:-1])
    cuts = [np.unique(splits.thresholds[at], return_inverse=True) for at in owned]
    levels = [
        [] if splits.kinds[at[0]] == CATEGORIES else _levels(thresholds)
        for at, (thresholds, _) in zip(owned, cuts, strict=True)
    ]
    depths = np.array([len(each) for each in levels])
    sources = np.full((len(used) + 1, 2 + depths.max()), -1, np.int32)
    split_columns, limits = np.zeros((2, len(splits.kinds)), np.int32)
    columns: list[tuple[int, int]] = []
    lines, count = [np.empty((0, LINE))], 0
    for source, index in enumerate(np.argsort(-depths, kind="stable")):
        at, ranks = owned[index], cuts[index][1]
        sources[source, :2] = used[index], len(columns)
        for height, level in enumerate(levels[index]):
            sources[source, 2 + height], count = count, count + len(level)
            lines.append(level)
        if levels[index]:
            views = 2 * (ranks // TOP) + (splits.flags[at] & MISSING_RIGHT)
            needed = np.bincount(views) > 0
            split_columns[at], limits[at] = len(columns) + needed.cumsum()[views] - 1, ranks % TOP
            columns += [(v // 2 * TOP, v % 2 * TOP) for v in np.flatnonzero(needed).tolist()]
        else:
            split_columns[at] = len(columns)
            slots = len(features[used[index]].vocabulary) + 2
            columns += [(first, -1) for first in range(0, slots, SLOTS)]
    sources[-1, 1] = len(columns)
    table = np.concatenate(lines, out=empty_lines(count * LINE).reshape(count, LINE))
    return Keying(table, sources, np.array(columns, np.int32)), split_columns, limits


def _levels(thresholds: Floats) -> list[Floats]:
    """A search tree's lines, from the last level up. Every ninth threshold moves up a level."""
    levels = []
    while len(thresholds):
        padded = np.full((len(thresholds) // _BASE + 1, _BASE), np.inf)
        padded.flat[: len(thresholds)] = thresholds
        levels.append(padded[:, :LINE])
        thresholds = padded[:-1, LINE]
    return levels


@kernel
def make_keys(lines: Floats, sources: Ints, columns: Ints, x: Floats) -> Array:
    tile_size, count = len(columns) * LANES, len(sources) - 1
    keys = np.empty(-(-len(x) // LANES) * tile_size, np.uint16)
    values, ranks = np.empty(_SEARCHES), np.empty(_SEARCHES, np.uint32)
    for first in range(0, len(x), LANES):
        rows = min(LANES, len(x) - first)
        for low in range(0, count, _SEARCHES // rows):
            high = min(low + _SEARCHES // rows, count)
            for source in range(low, high):
                feature, start = np.uintp(sources[source, 0]), (source - low) * rows
                for row in range(rows):
                    item = np.uintp(start + row)
                    values[item], ranks[item] = x[np.uintp(first + row), feature], 0

            for level in range(sources.shape[1] - 1, 1, -1):
                for source in range(low, high):
                    line, start = sources[source, level], (source - low) * rows
                    if line < 0:  # The deepest come first.
                        break
                    for row in range(rows):
                        item = np.uintp(start + row)
                        below = count_true(_load_line(lines, line + ranks[item]) < values[item])
                        ranks[item] = ranks[item] * _BASE + below

            for source in range(low, high):
                for column in range(sources[source, 1], sources[source + 1, 1]):
                    lowest, missing = columns[column, 0], columns[column, 1]
                    start, into = (source - low) * rows, first // LANES * tile_size + column * LANES
                    for row in range(rows):
                        value = values[np.uintp(start + row)]
                        if missing < 0:
                            bit = np.int32(value + 2 if value == value else 0.0) - lowest
                            key = np.int32(0 <= bit < SLOTS) << (bit & 15)
                        else:
                            rank = np.int32(np.int32(ranks[np.uintp(start + row)]) - lowest)
                            rank = min(max(rank, np.int32(0)), np.int32(TOP))
                            key = rank if value == value else missing
                        keys[np.uintp(into + row)] = key
    return keys
