"""The plain walk, which takes any tree as it is stored and needs next to no preparation.

It serves lone trees, training, and the trees that `ranked` cannot take. Rows go down together, a
level at a time, so that their loads overlap, and finished ones drop out without a branch.

Layout: the trees' splits stand end to end. A *step* is a split's index, or `~outcome` at a leaf.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Bytes, Floats, Ints
from hedgerow.engine.jit import bare, kernel
from hedgerow.model.tree import (
    CATEGORIES,
    HALF_SPACE,
    LEAF,
    MISSING_RIGHT,
    THRESHOLD,
    UNSEEN_RIGHT,
    ZERO,
    ZERO_IS_MISSING,
    Tree,
    list_owners,
)

_BLOCK = 256


class Splits(NamedTuple):
    roots: Ints  # a step for each tree
    children: Ints  # splits x 2: the steps to the left and to the right
    kinds: Bytes
    features: Ints
    thresholds: Floats
    flags: Bytes
    starts: Array  # where each split's entries start in `listed`, and then their number
    listed: Ints
    coefficients: Floats  # beside `listed`, or none if there is no half-space


def gather(trees: Sequence[Tree], outcomes: Sequence[Array]) -> Splits:
    """Lay trees end to end. `outcomes` has, for each tree, what the walk reports for each leaf."""
    nodes = np.concatenate([tree.kinds for tree in trees])
    is_split = nodes != LEAF
    steps = np.cumsum(is_split, dtype=np.int32) - 1
    steps[~is_split] = ~np.concatenate(outcomes)
    roots = np.cumsum([0, *(len(tree.kinds) for tree in trees[:-1])])
    kinds = nodes[is_split]
    features, thresholds, flags, sizes, listed, weights = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("features", "thresholds", "flags", "sizes", "listed", "coefficients")
    )
    starts, coefficients = (
        np.zeros(len(kinds) + 1, np.int64),
        np.zeros(len(weights) and len(listed)),
    )
    if len(listed):
        owners = list_owners(kinds, sizes)
        starts[1:] = np.bincount(owners, minlength=len(kinds)).cumsum()
        if len(weights):
            coefficients[kinds[owners] == HALF_SPACE] = weights
    children = np.delete(steps, roots).reshape(-1, 2)
    return Splits(
        steps[roots], children, kinds, features, thresholds, flags, starts, listed, coefficients
    )


@bare
def project(
    x: Floats, row: int, listed: Ints, coefficients: Floats, start: int, stop: int
) -> float:
    """A half-space's sum. Training calls this too, so that both round alike."""
    total = 0.0
    for at in range(start, stop):
        total += coefficients[at] * x[row, listed[at]]
    return total


@bare
def goes_right(splits: Splits, split: np.uintp, x: Floats, row: int) -> bool:
    kind, flags = splits.kinds[split], splits.flags[split]
    value = x[np.uintp(row), np.uintp(splits.features[split])]
    if kind == HALF_SPACE:
        start, stop = splits.starts[split], splits.starts[split + np.uintp(1)]
        value = project(x, row, splits.listed, splits.coefficients, start, stop)
    if value != value or (flags & ZERO_IS_MISSING and kind == THRESHOLD and abs(value) <= ZERO):
        return bool(flags & MISSING_RIGHT)
    if kind != CATEGORIES:
        return bool(value > splits.thresholds[split])
    if value < 0:
        return bool(flags & UNSEEN_RIGHT)
    at = splits.starts[split]
    size = splits.starts[split + np.uintp(1)] - at
    while size > 1:
        half = size >> 1
        at += half * (splits.listed[np.uintp(at + half)] <= value)
        size -= half
    return bool(size and splits.listed[np.uintp(at)] == value)


@kernel
def walk(splits: Splits, x: Floats, rows: Array) -> Array:
    """The outcomes that the given rows of `x` reach, trees x rows."""
    reached = np.empty((len(splits.roots), len(rows)), np.uint32)
    active, steps = np.empty(_BLOCK, np.uintp), np.empty(_BLOCK, np.int32)
    for tree, root in enumerate(splits.roots):
        for start in range(0, len(rows), _BLOCK):
            count = min(_BLOCK, len(rows) - start)
            for at in range(count):
                active[at], steps[at], reached[tree, start + at] = start + at, root, ~root
            while count and root >= 0:
                kept = np.uintp(0)
                for at in range(count):
                    slot, split = active[at], np.uintp(steps[at])
                    right = goes_right(splits, split, x, rows[slot])
                    step = splits.children[split, np.uintp(right)]
                    active[kept], steps[kept], reached[tree, slot] = slot, step, ~step
                    kept += np.uintp(step >= 0)
                count = np.intp(kept)  # type: ignore[assignment]
    return reached
