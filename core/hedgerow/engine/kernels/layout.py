"""Building the top levels and nodes that `ranked` walks, once, when a model is loaded."""

from collections.abc import Sequence

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.jit import bare, kernel
from hedgerow.engine.kernels.keys import SLOTS, TOP, plan_keys
from hedgerow.engine.kernels.ranked import TWIN, Ranked
from hedgerow.engine.kernels.walk import Splits
from hedgerow.model import Feature
from hedgerow.model.tree import (
    CATEGORIES,
    HALF_SPACE,
    LEAF,
    MAX_DEPTH,
    MISSING_RIGHT,
    UNSEEN_RIGHT,
    ZERO_IS_MISSING,
    Tree,
)

_MOST_CHUNKS = 16  # columns for one category feature
_SMALL_TREE = 160  # splits
_BUSY = 1 / 48  # A move costs about what this fraction of the rows would pay for a step.
_MOST_POSITIONS = 512


def lay_out(
    trees: Sequence[Tree], splits: Splits, features: Sequence[Feature], outcomes: int
) -> Ranked | None:
    """The fast layout of trees, or None if they are beyond its limits."""
    sizes = np.array([len(feature.vocabulary) + 2 for feature in features])
    chunks = np.where(splits.kinds == CATEGORIES, -(-sizes // SLOTS)[splits.features], 1)
    plain = (splits.kinds == HALF_SPACE) | (splits.flags & ZERO_IS_MISSING > 0)
    if not len(chunks) or plain.any() or chunks.max() > _MOST_CHUNKS:
        return None
    keying, columns, limits = plan_keys(splits, features)
    if len(keying.columns) >= 2**16:
        return None
    busy = np.concatenate([_busyness(tree) for tree in trees])
    nodes = np.zeros((outcomes + len(trees) + 2 * chunks.sum(), 2), np.uint32)
    nodes[:outcomes, 0], nodes[:outcomes, 1] = TOP << 16, np.arange(outcomes)
    moves = np.empty((chunks[busy >= _BUSY].sum(), 4), np.uint32)
    exits = np.zeros(len(moves) + len(trees), np.uint32)
    table = np.zeros((len(trees) + 1, 4), np.int32)
    _emit(splits, columns, limits, chunks, busy, outcomes, nodes, moves, exits, table)
    moves[:, 1:] *= TWIN
    numeric = int((keying.columns[:, 1] >= 0).sum())
    halves = nodes.view(np.uint16).ravel()
    return Ranked(*keying, halves, moves.ravel(), exits, table, outcomes, numeric)


def meanings(ranked: Ranked) -> Array:
    """The outcome for which each number that the walk can report stands."""
    ends = np.where(ranked.exits < ranked.outcomes, ranked.exits, 0)
    return np.append(np.arange(ranked.outcomes), ends)


def _busyness(tree: Tree) -> Floats:
    """The fraction of the rows that reach each split. In a small tree all count as busy."""
    with np.errstate(all="ignore"):
        fractions = tree.weights[tree.kinds != LEAF] / tree.weights[0]
    busy: Floats = np.where(fractions >= 0, fractions, 0)
    return busy + (len(fractions) <= _SMALL_TREE)


@kernel
def _emit(
    splits: Splits,
    columns: Ints,
    limits: Ints,
    chunks: Array,
    busy: Floats,
    outcomes: int,
    nodes: Array,
    moves: Array,
    exits: Array,
    trees: Ints,
) -> None:
    """Depth first and the busier child first, so that a common path shares cache lines."""
    stack = np.empty((MAX_DEPTH + 2, 3), np.int64)  # a step, its node, its position on top or -1
    tests = np.empty((_MOST_CHUNKS, 2), np.int64)
    free, move, first_exit = outcomes, 0, 0
    for tree in range(len(splits.roots)):
        trees[tree, 0], trees[tree, 1], trees[tree, 2] = free, move, first_exit
        stack[0, 0], stack[0, 1], stack[0, 2] = splits.roots[tree], free, 0
        free, height, positions = free + 1, 1, 1
        while height:
            height -= 1
            step, node, position = stack[height, 0], stack[height, 1], stack[height, 2]
            if position >= 0:
                exits[first_exit + position] = node if step >= 0 else ~step
            if step < 0:
                nodes[node, 0], nodes[node, 1] = TOP << 16, ~step
                continue
            tests[0, 0], tests[0, 1], count = columns[step], limits[step], 1
            if splits.kinds[step] == CATEGORIES:
                count = _category_tests(splits, step, columns[step], chunks[step], tests)

            # A split of several tests is a chain: left to the next, right to a jump to the child.
            pair = free + 2 * (count - 1)
            on_top = position >= 0 and busy[step] >= _BUSY * count and positions < _MOST_POSITIONS
            for test in range(count):
                nodes[node, 0], nodes[node, 1] = tests[test, 1] << 16 | tests[test, 0], free
                nodes[free + 1, 0], nodes[free + 1, 1] = TOP << 16, pair + 1
                node, free = free, free + 2
                if on_top:
                    moves[move, 0], moves[move, 1] = tests[test, 0], tests[test, 1]
                    moves[move, 2], moves[move, 3] = position, positions
                    move += 1
            trees[tree, 3] |= not on_top

            left, right = splits.children[step, 0], splits.children[step, 1]
            right_first = left < 0 or (right >= 0 and busy[right] > busy[left])
            for side in range(2):
                at = height + (side == right_first)
                stack[at, 0], stack[at, 1] = splits.children[step, side], pair + side
                stack[at, 2] = (positions if side else position) if on_top else -1
            height, positions = height + 2, positions + on_top
        first_exit += positions
    trees[-1, 0], trees[-1, 1] = free, move


@bare
def _category_tests(splits: Splits, split: int, first: int, chunks: int, tests: Array) -> int:
    """Fill in (column, slots that go left) for each column in which some slot goes right."""
    for chunk in range(chunks):
        tests[chunk, 1] = TOP
    tests[0, 1] ^= splits.flags[split] & (MISSING_RIGHT | UNSEEN_RIGHT)  # slots 0 and 1
    for at in range(splits.starts[split], splits.starts[split + 1]):
        slot = splits.listed[at] + 2
        tests[slot // SLOTS, 1] ^= 1 << slot % SLOTS
    count = 0
    tests[0, 0] = first
    for chunk in range(chunks):
        if tests[chunk, 1] != TOP:
            tests[count, 0], tests[count, 1] = first + chunk, tests[chunk, 1]
            count += 1
    return max(count, 1)
