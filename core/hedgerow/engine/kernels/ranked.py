"""The fast walk of many trees, on keys. It has no branch that depends on a row.

A tree's *crown* is its busiest splits, or all of a small tree. A tile of rows goes through every
split of the crown at once, in vector registers: each row has a place, and a *move* sends those at
one place whose key is above a limit to another. Each place is an exit into the rest of the tree.
Where a crown is the whole tree no exit is looked up: exit i is reported as outcome `outcomes + i`.

The rest is 8-byte *nodes* with siblings adjacent, so a step is `child + (key > limit)`. Many rows
(or for few rows, many trees) step together so that their loads overlap, and those that have
finished drop out every few steps. The first nodes are the outcomes, which lead to themselves. A
leaf never goes right, and its child is its outcome.

Limits: no half-spaces, no zero as missing, and vocabularies of a few columns. `walk` takes those.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import bare, kernel
from hedgerow.engine.kernels import vectors
from hedgerow.engine.kernels.keys import make_keys
from hedgerow.engine.kernels.vectors import LANES

_FEWEST_FOR_CROWNS = 8  # rows
_IN_FLIGHT = 1024  # pairs of a row and a tree
_ALL = 1 << 16  # columns. As a constant, it compiles the test for categories away.


class Ranked(NamedTuple):
    lines: Floats
    sources: Ints
    columns: Ints
    nodes: Array  # uint16 x 4: column, limit, and two for the child
    moves: Array  # uint32 x 4: column, then as twins limit, from and to
    exits: Array  # the node at each place
    trees: Ints  # (root, first move, first exit, whether it has more than a crown), and an end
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
    reached, children = np.empty((last + 1) * rows, np.uint32), nodes.view(np.uint32)
    places = np.empty(LANES, np.uint16)
    items, count = np.empty(_IN_FLIGHT + rows, np.uint64), 0  # a slot of `reached`, a row of `keys`
    for tree in range(last + 1):
        if rows < _FEWEST_FOR_CROWNS:
            for row in range(rows):
                reached[np.uintp(tree * rows + row)] = trees[tree, 0]
                items[np.uintp(count + row)] = (tree * rows + row) << 32 | row
            count += rows
        else:
            first_exit, deep = trees[tree, 2], trees[tree, 3]
            for first in range(0, rows, LANES):
                tile, slot = first // LANES * tile_size, tree * rows + first
                size = min(LANES, rows - first)
                _cross_crown(keys, tile, moves, trees[tree, 1], trees[tree + 1, 1], numeric, places)
                if deep:
                    for lane in range(size):
                        reached[np.uintp(slot + lane)] = exits[np.uintp(first_exit + places[lane])]
                    for lane in range(size):
                        items[np.uintp(count + lane)] = (slot + lane) << 32 | tile + lane
                    count += size
                else:
                    for lane in range(size):
                        reached[np.uintp(slot + lane)] = outcomes + first_exit + places[lane]
        while count and (count >= _IN_FLIGHT or tree == last):
            if numeric == len(columns):
                count = _advance(nodes, children, keys, reached, items, count, outcomes, _ALL)
            else:
                count = _advance(nodes, children, keys, reached, items, count, outcomes, numeric)
    return reached.reshape(last + 1, rows)


@bare
def _cross_crown(
    keys: Array, tile: int, moves: Array, start: int, stop: int, numeric: int, out: Array
) -> None:
    places = vectors.zeros()
    for at in range(np.uintp(4 * start), np.uintp(4 * stop), np.uintp(4)):
        column, limit = moves[at], moves[at + np.uintp(1)]
        key = vectors.load(keys, tile + column * LANES)
        if column >= numeric:
            key = vectors.either(key, limit)
        places = vectors.move(places, key, limit, moves[at + np.uintp(2)], moves[at + np.uintp(3)])
    vectors.store(out, 0, places)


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
) -> np.intp:
    """Take each item a few steps on, keep those that have not finished, and count them."""
    kept = np.uintp(0)
    for at in range(count):
        item = items[at]
        slot, row = item >> np.uintp(32), np.uint32(item)
        node = np.uintp(reached[slot])
        for _ in range(3):
            column, limit = nodes[np.uintp(4) * node], nodes[np.uintp(4) * node + np.uintp(1)]
            key = keys[np.uintp(row + column * LANES)]
            key |= limit * (column >= numeric)
            node = children[np.uintp(2) * node + np.uintp(1)] + np.uintp(key > limit)
        vectors.prefetch(nodes, np.uintp(4) * node)
        reached[slot], items[kept] = node, item
        kept += np.uintp(node >= np.uintp(outcomes))
    return np.intp(kept)
