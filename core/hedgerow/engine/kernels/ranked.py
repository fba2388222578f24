"""The fast walk of many trees, on keys. It has no branch that depends on a row.

A tree's *top levels* are its busiest splits, or all of a small tree. A tile of rows goes through
all of them at once, in vector registers: each row has a position, and a *move* sends those at one
position whose key is above a limit to another. Each position is an exit into the rest of the tree.
Where there is no rest, no exit is looked up: exit i is reported as outcome `outcomes + i`.

The rest is 8-byte *nodes* with siblings adjacent, so a step is `child + (key > limit)`. Many rows
(or for few rows, many trees) step together so that their loads overlap, and those that have
finished drop out every few steps. The first nodes are the outcomes, which lead to themselves. A
leaf never goes right, and its child is its outcome.

Limits: no half-spaces, no zero as missing, and vocabularies of a few columns. `walk` takes those.
"""

from typing import NamedTuple

import numpy as np
from numba import uint16

from hedgerow.arrays import Array, Floats, Ints, Whole
from hedgerow.engine.jit import bare, kernel
from hedgerow.engine.kernels.keys import LANES, make_keys
from hedgerow.engine.kernels.vectors import accessors, prefetch, spreader, where

TWIN = 0x10001  # A 16-bit value times this is two of it, which fill a vector in one instruction.

_LINE = 8  # nodes in a cache line
_HIGH = np.uint64(32)
_STEPS = 3  # between two checks of which items have finished
_IN_FLIGHT = 1024  # pairs of a row and a tree
_ALL = 1 << 16  # columns. As a constant, it compiles the test for categories away.

_load, _store = accessors(LANES)
_spread = spreader(LANES, uint16)


class Ranked(NamedTuple):
    lines: Floats
    sources: Ints
    columns: Ints
    nodes: Array  # uint16 x 4: column, limit, and two for the child
    moves: Array  # uint32 x 4: column, then as twins limit, from and to
    exits: Array  # the node at each position
    trees: Ints  # (root, first move, first exit, whether it has more than top levels), and an end
    outcomes: int
    numeric: int  # the columns that come before those of categories


@kernel
def walk_ranked(
    lines: Floats,
    sources: Ints,
    columns: Ints,
    nodes: Array,
    moves: Array,
    exits: Array,
    trees: Ints,
    outcomes: int,
    numeric: int,
    x: Floats,
) -> Array:
    """The outcomes reached, trees x rows. The first arguments are a `Ranked`."""
    keys = make_keys(lines, sources, columns, x)
    rows, last, tile_size = len(x), len(trees) - 2, len(columns) * LANES
    reached, children = np.empty((last + 1) * rows + 1, np.uint32), nodes.view(np.uint32)
    reached[-1] = 0  # for idle items, which have finished from the start
    positions = np.empty(LANES, np.uint16)
    items = np.empty(_IN_FLIGHT + rows + 3, np.uint64)  # a slot of `reached`, a row of `keys`
    count = 0
    for tree in range(last + 1):
        if rows == 1:
            reached[tree], items[np.uintp(count)], count = trees[tree, 0], tree << 32, count + 1
        elif rows < 8 + (trees[tree + 1, 1] - trees[tree, 1]) // 3:  # Moves would not pay.
            for row in range(rows):
                reached[np.uintp(tree * rows + row)] = trees[tree, 0]
                items[np.uintp(count + row)] = (tree * rows + row) << 32 | row
            count += rows
        else:
            first_exit, deep = trees[tree, 2], trees[tree, 3]
            for first in range(0, rows, LANES):
                tile, slot = first // LANES * tile_size, tree * rows + first
                size = min(LANES, rows - first)
                _cross_top_levels(
                    keys, tile, moves, trees[tree, 1], trees[tree + 1, 1], numeric, positions
                )
                if deep:
                    ahead = trees[tree, 0] + _LINE * first  # Nodes come quicker in their order.
                    for node in range(ahead, min(ahead + _LINE * size, trees[tree + 1, 0]), _LINE):
                        prefetch(nodes, 4 * node)
                    for lane in range(size):
                        taken = np.uintp(first_exit + positions[lane])
                        reached[np.uintp(slot + lane)] = exits[taken]
                    for lane in range(size):
                        items[np.uintp(count + lane)] = (slot + lane) << 32 | tile + lane
                    count += size
                else:
                    for lane in range(size):
                        reached[np.uintp(slot + lane)] = outcomes + first_exit + positions[lane]
        while count and (count >= _IN_FLIGHT or tree == last):
            if numeric == len(columns):
                count = _advance(nodes, children, keys, reached, items, count, outcomes, _ALL)
            else:
                count = _advance(nodes, children, keys, reached, items, count, outcomes, numeric)
    return reached[:-1].reshape(last + 1, rows)


@bare
def _cross_top_levels(
    keys: Array, tile: int, moves: Array, start: int, stop: int, numeric: int, out: Array
) -> None:
    positions = _spread(np.uint32(0))
    for at in range(np.uintp(4 * start), np.uintp(4 * stop), np.uintp(4)):
        column, limit = moves[at], _spread(moves[at + np.uintp(1)])
        source, target = _spread(moves[at + np.uintp(2)]), _spread(moves[at + np.uintp(3)])
        key = _load(keys, tile + column * LANES)
        if column >= numeric:
            key = key | limit
        positions = where((positions == source) & (limit < key), target, positions)
    _store(out, 0, positions)


@bare
def _advance(
    nodes: Array,
    children: Array,
    keys: Array,
    reached: Array,
    items: Array,
    count: int,
    outcomes: int,
    numeric: int,
) -> Whole:
    """Take items a few steps on, four abreast. Keep the unfinished ones, and count them."""
    kept, idle = np.uintp(0), len(reached) - 1 << 32
    items[count] = items[count + 1] = items[count + 2] = idle
    for at in range(np.uintp(0), np.uintp(count), np.uintp(4)):
        a, b = items[at], items[at + np.uintp(1)]
        c, d = items[at + np.uintp(2)], items[at + np.uintp(3)]
        p, q = reached[a >> _HIGH], reached[b >> _HIGH]
        r, s = reached[c >> _HIGH], reached[d >> _HIGH]
        for _ in range(_STEPS):
            p = _step(nodes, children, keys, numeric, p, a)
            q = _step(nodes, children, keys, numeric, q, b)
            r = _step(nodes, children, keys, numeric, r, c)
            s = _step(nodes, children, keys, numeric, s, d)
        for item, node in (a, p), (b, q), (c, r), (d, s):
            reached[item >> _HIGH], items[kept] = node, item
            kept += np.uintp(node >= outcomes)
    return np.intp(kept)


@bare
def _step(
    nodes: Array, children: Array, keys: Array, numeric: int, node: Whole, item: Whole
) -> Whole:
    column, limit = nodes[np.uintp(4 * node)], nodes[np.uintp(4 * node + 1)]
    key = keys[np.uintp(np.uint32(item) + column * LANES)]
    key |= limit * (column >= numeric)
    return np.uint32(children[np.uintp(2 * node + 1)] + (key > limit))
