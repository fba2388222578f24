"""The fast walk of many trees, on keys. It has no branch that depends on a row.

A tree's *crown* is its busiest splits, or all of a small tree. A tile of rows goes through every
split of the crown at once, in vector registers: each row has a place, and a *move* sends those at
one place whose key is above a limit to another. Each place is an exit into the rest of the tree.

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

_FEWEST_FOR_CROWNS = 16  # rows
_IN_FLIGHT = 1024  # pairs of a row and a tree


class Ranked(NamedTuple):
    cuts: Floats
    sources: Ints
    columns: Ints
    nodes: Array  # uint16 x 4: column, limit, and two for the child
    moves: Array  # uint16 x 4: column, limit, from, to
    exits: Array  # the node at each place
    trees: Ints  # (root, first move, first exit, whether it has more than a crown), and an end
    outcomes: int
    numeric: int  # the columns that come before those of categories


@kernel
def walk_ranked(
    cuts: Floats,
    sources: Ints,
    columns: Ints,
    nodes: Array,
    moves: Array,
    exits: Array,
    trees: Ints,
    outcomes: int,
    numeric: int,
    x: Floats,
    reached: Array,
) -> None:
    """Fill `reached`, trees x rows, with outcomes. The first arguments are a `Ranked`."""
    keys = make_keys(cuts, sources, columns, x)
    rows, tile_size, flat = len(x), len(columns) * LANES, reached.reshape(-1)
    children = nodes.view(np.uint32)
    places, items, count = np.empty(LANES, np.uint16), np.empty(_IN_FLIGHT + rows, np.uint64), 0
    for tree in range(len(reached)):
        root, first_move, first_exit, deep = (
            trees[tree, 0],
            trees[tree, 1],
            trees[tree, 2],
            trees[tree, 3],
        )
        for first in range(0, rows, LANES):
            tile, slot, size = (
                first // LANES * tile_size,
                tree * rows + first,
                min(LANES, rows - first),
            )
            if rows < _FEWEST_FOR_CROWNS:
                deep = True
                for lane in range(size):
                    flat[np.uintp(slot + lane)] = root
            else:
                _cross_crown(keys, tile, moves, first_move, trees[tree + 1, 1], numeric, places)
                for lane in range(size):
                    flat[np.uintp(slot + lane)] = exits[np.uintp(first_exit + places[lane])]
            if deep:
                for lane in range(size):
                    items[np.uintp(count + lane)] = (slot + lane) << 32 | tile + lane
                count += size
        if count >= _IN_FLIGHT or tree == len(reached) - 1:
            while count:
                if numeric == len(columns):
                    count = _advance(nodes, children, keys, flat, items, count, outcomes, 1 << 16)
                else:
                    count = _advance(nodes, children, keys, flat, items, count, outcomes, numeric)


@bare
def _cross_crown(
    keys: Array, tile: int, moves: Array, start: int, stop: int, numeric: int, out: Array
) -> None:
    places = vectors.zeros()
    for at in range(np.uintp(start), np.uintp(stop)):
        column, limit = moves[at, 0], moves[at, 1]
        key = vectors.load(keys, tile + column * LANES)
        if column >= numeric:
            key = vectors.either(key, limit)
        places = vectors.move(places, key, limit, moves[at, 2], moves[at, 3])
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
) -> int:
    """Take each item a few steps on, keep those that have not finished, and count them."""
    kept = np.uintp(0)
    for at in range(count):
        item = items[at]
        slot, row = item >> np.uintp(32), np.uint32(item)
        node = np.uintp(reached[slot])
        for _ in range(3):
            column, limit = nodes[np.uintp(4 * node)], nodes[np.uintp(4 * node + 1)]
            key = keys[np.uintp(row + column * LANES)]
            key |= limit * (column >= numeric)
            node = children[np.uintp(2 * node + 1)] + np.uintp(key > limit)
        reached[slot], items[kept] = node, item
        kept += np.uintp(node >= outcomes)
    return int(kept)
