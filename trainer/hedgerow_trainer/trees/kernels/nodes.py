"""The loop that grows a tree.

A node finds its best split as soon as it is made, and sorts its rows into the two sides. It then
waits in a queue: newest first, which keeps rows in the cache, or by gain if leaves are limited.
"""

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.jit import bare, kernel
from hedgerow.model.tree import CATEGORIES, HALF_SPACE, LEAF, THRESHOLD
from hedgerow_trainer.trees.kernels.candidates import draw, order, plan
from hedgerow_trainer.trees.kernels.criteria import ERROR, GINI, ROUNDING, unsplit
from hedgerow_trainer.trees.kernels.lanes import LANES
from hedgerow_trainer.trees.kernels.search import Cut, best_cut
from hedgerow_trainer.trees.kernels.tally import tally_of
from hedgerow_trainer.trees.kernels.workspace import (
    MAX_TERMS,
    Candidates,
    Growing,
    Problem,
    Sums,
    Tally,
)


@kernel
def grow_nodes(
    problem: Problem, growing: Growing, candidates: Candidates, sums: Sums, best_first: bool
) -> tuple[int, int, int]:
    """Return the numbers of nodes and of leaves with values, and a limit on the listed entries."""
    nodes, rows = growing.nodes, _weighted_rows(problem, growing)
    if not rows:
        return 0, 0, 0
    _open(nodes, 0, 0, rows, 0)
    made, examined, waiting, mixed, listed = 1, 0, 0, 0, 0
    while examined < made:
        node = nodes[examined]
        tally = tally_of(problem, growing, sums, examined)
        mixed += node.label < 0
        roomy = tally.size >= problem.min_split and node.depth < problem.max_depth
        if roomy and tally.scale > 0:
            gain = _find_split(problem, growing, candidates, sums, tally, examined)
            if node.kind != LEAF:
                _settle(growing, examined)
                node.priority = gain if best_first else examined
                waiting = _push(growing, waiting, examined)
        examined += 1
        if examined == made and waiting and made < 2 * problem.max_leaves - 1:
            parent = nodes[growing.queue[0]]
            waiting = _pop(growing, waiting)
            _open(nodes, made, parent.start, parent.middle, parent.depth + 1)
            _open(nodes, made + 1, parent.middle, parent.stop, parent.depth + 1)
            parent.left, made, mixed = made, made + 2, mixed - 1
            if parent.kind == CATEGORIES:
                listed += min(problem.traits[parent.feature], parent.stop - parent.start)
            listed += MAX_TERMS * (parent.kind == HALF_SPACE)
    return made, mixed, listed


@bare
def _weighted_rows(problem: Problem, growing: Growing) -> int:
    count, present = 0, bool(problem.weights[0] > 0)
    for row in range(1, len(problem.weights)):
        following = problem.weights[row] > 0
        growing.rows[np.uint64(count)] = row - 1
        count, present = count + present, following
    growing.rows[count] = len(problem.weights) - 1
    return count + present


@bare
def _open(nodes: Array, at: int, start: int, stop: int, depth: int) -> None:
    node = nodes[at]
    node.start, node.stop, node.depth, node.kind = start, stop, depth, LEAF
    node.left = node.feature = node.below = node.above = 0


@bare
def _find_split(
    problem: Problem, growing: Growing, candidates: Candidates, sums: Sums, tally: Tally, at: int
) -> float:
    """Give a node its best split, and return the gain. Draw more features while none can split."""
    node, features = growing.nodes[at], len(problem.traits)
    rows = growing.rows[tally.start : tally.start + tally.size]
    least, first, stop = np.inf, 0, problem.max_features
    while first < features:
        if problem.max_features < features:
            draw(candidates, first, stop)
        planned = plan(problem, candidates, sums, tally, rows, candidates.features[first:stop])
        for start in range(0, planned, LANES):
            plans = candidates.plans[start : min(start + LANES, planned)]
            order(problem, candidates, sums, tally, rows, plans)
            cut = best_cut(sums, tally, len(plans), least)
            if cut.lane >= 0:
                least = cut.impurity
                _describe(problem, growing, candidates, at, plans[cut.lane, 0], cut.lane)
                _divide(growing, sums, rows, at, cut)
        if least == np.inf:
            first, stop = stop, stop + 1
            continue
        gain = unsplit(sums, tally) - least
        if tally.criterion != ERROR or gain > ROUNDING or node.depth + 1 == problem.max_depth:
            return gain * tally.scale if tally.criterion == problem.criterion else 0.0
        # Often no one split changes the error. Gini then shows the way to splits that will.
        least, tally = np.inf, Tally(GINI, *tally[1:])
    return 0.0


@bare
def _describe(
    problem: Problem, growing: Growing, candidates: Candidates, at: int, feature: int, lane: int
) -> None:
    node = growing.nodes[at]
    node.feature, node.missing = abs(feature), candidates.missing[lane]
    if feature >= 0:
        node.kind = THRESHOLD if problem.traits[feature] < 0 else CATEGORIES
        return
    node.kind = HALF_SPACE
    for term in range(node.feature):
        growing.terms[at, term] = candidates.terms[node.feature, term]
        growing.coefficients[at, term] = candidates.coefficients[node.feature, term]


@bare
def _divide(growing: Growing, sums: Sums, rows: Array, at: int, cut: Cut) -> None:
    """Deal the rows to their sides, in order and without a branch, and find the nearest on each."""
    lefts = rights = below = above = np.uint64(0)
    below = above = ~below
    key = sums.keys[0, cut.lane]
    for position in range(len(rows)):
        row, beyond = rows[position], key - cut.edge - 1
        key = sums.keys[position + 1, np.uint64(cut.lane)]  # early, to wait for no store
        growing.sides[0, lefts] = growing.sides[1, rights] = row
        lefts, rights = lefts + np.uint64(beyond < 0), rights + np.uint64(beyond >= 0)
        # Unsigned, a distance of the wrong sign is huge.
        below = min(below, np.uint64(~beyond << 32 | row))
        above = min(above, np.uint64(beyond << 32 | row))
    node = growing.nodes[at]
    node.middle, node.below, node.above = node.start + np.int64(lefts), below, above


@bare
def _settle(growing: Growing, at: int) -> None:
    node = growing.nodes[at]
    lefts, rights = growing.rows[node.start : node.middle], growing.rows[node.middle : node.stop]
    for position in range(len(lefts)):
        lefts[position] = growing.sides[0, position]
    for position in range(len(rights)):
        rights[position] = growing.sides[1, position]


@bare
def _push(growing: Growing, waiting: int, node: int) -> int:
    queue, nodes, at = growing.queue, growing.nodes, waiting
    while at and nodes[queue[at - 1 >> 1]].priority < nodes[node].priority:
        queue[at], at = queue[at - 1 >> 1], at - 1 >> 1
    queue[at] = node
    return waiting + 1


@bare
def _pop(growing: Growing, waiting: int) -> int:
    queue, nodes, waiting = growing.queue, growing.nodes, waiting - 1
    last, at = queue[waiting], 0
    while 2 * at + 1 < waiting:
        child = 2 * at + 1
        child += nodes[queue[child]].priority < nodes[queue[child + 1]].priority
        if nodes[queue[child]].priority <= nodes[last].priority:
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return waiting
