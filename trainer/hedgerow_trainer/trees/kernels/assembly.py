"""Grown nodes, written out in level order as the arrays of a `Tree`."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Bytes, Floats, Ints
from hedgerow.engine.jit import bare, kernel
from hedgerow.engine.kernels.walk import project
from hedgerow.model.tree import CATEGORIES, HALF_SPACE, LEAF, MISSING_RIGHT, UNSEEN_RIGHT
from hedgerow_trainer.trees.kernels.sorting import sort_items
from hedgerow_trainer.trees.kernels.workspace import RIGHT, UNTRIED, Growing, Problem, Sums


class Parts(NamedTuple):
    """The arrays of a `Tree`. The last three have room to spare."""

    kinds: Bytes
    weights: Floats
    features: Ints
    thresholds: Floats
    flags: Bytes
    leaves: Ints
    values: Floats
    sizes: Ints
    listed: Ints
    coefficients: Floats


def parts_for(nodes: int, mixed: int, listed: int, classes: int) -> Parts:
    splits = nodes // 2
    return Parts(
        kinds=np.empty(nodes, np.uint8),
        weights=np.empty(nodes),
        features=np.zeros(splits, np.int32),
        thresholds=np.zeros(splits),
        flags=np.empty(splits, np.uint8),
        leaves=np.empty(splits + 1, np.int32),
        values=np.zeros((mixed, classes if classes > 2 else 1)),
        sizes=np.empty(splits, np.int32),
        listed=np.empty(listed, np.int32),
        coefficients=np.empty(listed),
    )


@kernel
def assemble(
    problem: Problem, growing: Growing, sums: Sums, neighbours: Floats, parts: Parts, reached: Ints
) -> tuple[int, int, int]:
    """Return how many sizes, listed entries and coefficients were written.

    `neighbours` holds the two values that each node's threshold lies between.
    """
    nodes, order = growing.nodes, growing.queue
    order[0] = split = leaf = mixed = lists = listed = terms = 0
    for position in range(len(parts.kinds)):
        at = order[position]
        node = nodes[at]
        parts.kinds[position] = node.kind if node.left else LEAF
        parts.weights[position] = node.weight
        if not node.left:
            rows = growing.rows[node.start : node.stop]
            for row in rows:
                reached[row] = leaf
            parts.leaves[leaf] = mixed if node.label < 0 else ~node.label
            if node.label < 0:
                _average(problem, rows, node.weight, parts.values[mixed])
            leaf, mixed = leaf + 1, mixed + (node.label < 0)
            continue

        left, right = node.left, node.left + 1
        right_is_heavier = nodes[right].weight > nodes[left].weight
        missing_right = right_is_heavier if node.missing == UNTRIED else node.missing == RIGHT
        size = 0
        if node.kind == CATEGORIES:
            left, right = (right, left) if right_is_heavier else (left, right)
            rows = growing.rows[nodes[right].start : nodes[right].stop]
            size, missing_right = _list(problem, sums, rows, node.feature, parts.listed[listed:])
            parts.features[split] = node.feature
        elif node.kind == HALF_SPACE:
            size = node.feature
            for term in range(size):
                parts.listed[listed + term] = growing.terms[at, term]
                parts.coefficients[terms + term] = growing.coefficients[at, term]
            parts.thresholds[split], terms = _offset(problem, growing, at), terms + size
        else:
            parts.features[split] = node.feature
            parts.thresholds[split] = _between(neighbours[0, at], neighbours[1, at])
        unseen_right = missing_right and node.kind == CATEGORIES
        parts.flags[split] = MISSING_RIGHT * missing_right | UNSEEN_RIGHT * unseen_right
        parts.sizes[lists], listed = size, listed + size
        lists += node.kind == CATEGORIES or node.kind == HALF_SPACE
        order[2 * split + 1], order[2 * split + 2] = left, right
        split += 1
    return lists, listed, terms


@bare
def _average(problem: Problem, rows: Array, weight: float, values: Floats) -> None:
    """A leaf's mean target, or its class probabilities; with two classes, their difference."""
    if problem.classes > 2:
        for row in rows:
            values[np.uint32(problem.labels[row])] += problem.weights[row]
        for label in range(len(values)):
            values[label] /= weight
        return
    origin = 0.0 if problem.classes else problem.numbers[rows[0]]
    total = 0.0
    for row in rows:
        target = 2.0 * problem.labels[row] - 1 if problem.classes else problem.numbers[row]
        total += problem.weights[row] * (target - origin)
    values[0] = origin + total / weight


@bare
def _between(below: float, above: float) -> float:
    """A threshold that parts two values. If one is missing, it parts missing from present."""
    if below != below or above != above:
        return np.inf if below == below else -np.inf
    middle = below / 2 + above / 2
    if np.float32(below) == below and np.float32(above) == above:
        middle = float(np.float32(middle))  # A file stores these in half the space.
    return middle if below <= middle < above else below


@bare
def _offset(problem: Problem, growing: Growing, at: int) -> float:
    """A half-space's threshold, from the very sums that serving will compute."""
    node, below, above = growing.nodes[at], np.nan, np.nan
    terms, coefficients = growing.terms[at], growing.coefficients[at]
    for position in range(node.start, node.stop):
        value = project(problem.x, growing.rows[position], terms, coefficients, 0, node.feature)
        if position < node.middle:
            below = value if value > below or below != below else below
        else:
            above = value if value < above or above != above else above
    return _between(below, above)


@bare
def _list(
    problem: Problem, sums: Sums, rows: Array, feature: int, listed: Ints
) -> tuple[int, bool]:
    """List the rows' categories. Return their number, and whether any row has none."""
    items, bits = sums.items, 8
    for position in range(len(rows)):
        rank = problem.ranks[rows[position] * len(problem.traits) + feature]
        items[position] = np.int64(rank) << 32
    while problem.traits[feature] >> bits:
        bits += 8
    sort_items(items, sums.spare, sums.digits, len(rows), bits)
    size = last = 0
    for position in range(len(rows)):
        if items[position] != last:
            last = items[position]
            listed[size], size = (last >> 32) - 1, size + 1
    return size, items[0] == 0
