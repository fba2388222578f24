"""A binary decision tree, as flat arrays.

Nodes are in level order, so the shape needs no pointers: the children of the i-th split are nodes
2i + 1 (left) and 2i + 2 (right).
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from hedgerow.arrays import Array, Bytes, Floats, Ints
from hedgerow.model.links import Link

# Kinds of node.
LEAF = 0
THRESHOLD = 1  # right if the value is above the threshold
CATEGORIES = 2  # right if the category is listed
HALF_SPACE = 3  # right if the weighted sum of the listed features is above the threshold

# Flags of a split.
MISSING_RIGHT = 1  # a half-space is missing if any of its features is
UNSEEN_RIGHT = 2
ZERO_IS_MISSING = 4  # for a threshold: values within ZERO of zero go where missing ones do

ZERO = float(np.float32(1e-35))
MAX_DEPTH = 1000


def _empty(dtype: type) -> Callable[[], Any]:
    return partial(np.empty, 0, dtype)


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree whose scores are those of the leaf that a row reaches.

    A leaf is an index. From 0 up it names a row of `values`. Below 0 it names the class `~leaf`,
    whose scores are 1 for that class and 0 for the rest or, with two classes, -1 or +1. If `column`
    is set, `values` has one column and the tree adds to that class's score alone.

    Each category or half-space split owns the next `sizes[j]` entries of `listed`: ascending
    category codes, or the features of a half-space. Only the latter have `coefficients`.
    """

    kinds: Bytes  # for each node
    weights: Floats  # for each node: the training weight that reached it
    features: Ints  # for each split; 0 for a half-space
    thresholds: Floats  # for each split; 0 for categories
    flags: Bytes  # for each split
    leaves: Ints  # for each leaf
    values: Floats  # any number of rows x scores
    link: Link
    sizes: Ints = field(default_factory=_empty(np.int32))
    listed: Ints = field(default_factory=_empty(np.int32))
    coefficients: Floats = field(default_factory=_empty(np.float64))
    column: int | None = None

    @property
    def split_kinds(self) -> Bytes:
        return self.kinds.compress(self.kinds != LEAF)

    @property
    def depth(self) -> int:
        """The number of splits on the longest path."""
        splits = np.cumsum(self.kinds != LEAF)
        depth = last = 0
        while (deeper := 2 * int(splits[last])) > last:
            depth, last = depth + 1, deeper
        return depth

    def leaf_scores(self, classes: int, leaves: Ints | None = None) -> Floats:
        """The scores of each leaf, or of the given leaf indices. `classes` is 0 for regression."""
        leaves = self.leaves if leaves is None else leaves
        scores = np.zeros((len(leaves), classes if classes > 2 else 1))
        named = leaves < 0
        if classes == 2:
            scores[named, 0] = 2.0 * ~leaves[named] - 1
        else:
            scores[named, ~leaves[named]] = 1
        columns = slice(None) if self.column is None else slice(self.column, self.column + 1)
        scores[~named, columns] = self.values[leaves[~named]]
        return scores


def list_owners(kinds: Bytes, sizes: Ints) -> Array:
    """The split that owns each entry of `listed`, given the kinds of the splits."""
    return np.repeat(np.flatnonzero(kinds != THRESHOLD), sizes)
