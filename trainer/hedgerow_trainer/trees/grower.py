"""From ranks, targets and weights to a `Tree`."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.errors import InputError
from hedgerow.model import IDENTITY, PROBABILITIES, Tree
from hedgerow.model.tree import MAX_DEPTH
from hedgerow_trainer.trees.kernels.assembly import assemble, parts_for
from hedgerow_trainer.trees.kernels.criteria import CRITERIA
from hedgerow_trainer.trees.kernels.nodes import grow_nodes
from hedgerow_trainer.trees.kernels.workspace import (
    Problem,
    candidates_for,
    growing_for,
    sums_for,
)
from hedgerow_trainer.trees.ranks import Ranks

_NO_LABELS, _NO_NUMBERS, _NO_MATRIX = np.empty(0, np.int32), np.empty(0), np.empty((0, 0))


@dataclass(frozen=True)
class Growth:
    """How a tree grows. Sizes count rows, whatever their weights."""

    criterion: Literal["gini", "entropy", "error", "variance"] = "gini"
    max_depth: int | None = None
    max_leaves: int | None = None  # If set, the split with the highest gain is made first.
    min_samples_leaf: int = 1
    min_samples_split: int = 2
    max_features: int | None = None  # drawn afresh at each node
    oblique: bool = False


class Grown(NamedTuple):
    tree: Tree
    leaves: Ints  # for each row: the leaf that it reached, or -1 if it has no weight


def grow(
    ranks: Ranks, targets: Array, classes: int, weights: Floats, growth: Growth, seed: int
) -> Grown:
    """Grow a tree on class indices or, if `classes` is 0, on numbers.

    A row of weight 0 is as if absent, which is how to express a fold or a bootstrap sample.
    """
    problem = _pose(ranks, targets, classes, weights, growth)
    growing, sums = growing_for(problem), sums_for(problem)
    candidates = candidates_for(problem, ranks.categories, seed)
    best_first = growth.max_leaves is not None
    count, mixed, listed = grow_nodes(problem, growing, candidates, sums, best_first)
    if not count:
        raise InputError("no row has a weight above zero")

    nodes = growing.nodes[:count]
    neighbours = np.empty((2, count))
    columns = nodes["feature"] % len(ranks.traits)
    neighbours[0], neighbours[1] = (
        ranks.x[nodes["below"], columns],
        ranks.x[nodes["above"], columns],
    )
    parts = parts_for(count, mixed, listed, classes)
    reached = np.full(len(weights), -1, np.int32)
    lists, listed, terms = assemble(problem, growing, sums, neighbours, parts, reached)
    tree = Tree(
        *parts[:7],
        link=PROBABILITIES if classes else IDENTITY,
        sizes=parts.sizes[:lists].copy(),
        listed=parts.listed[:listed].copy(),
        coefficients=parts.coefficients[:terms].copy(),
    )
    return Grown(tree, reached)


def _pose(ranks: Ranks, targets: Array, classes: int, weights: Floats, growth: Growth) -> Problem:
    rows, features = ranks.x.shape
    if not targets.shape == weights.shape == (rows,):
        raise ValueError("there must be one target and one weight for each row")
    if (growth.criterion == "variance") != (classes == 0):
        raise ValueError("variance is the criterion for numbers, and for them alone")
    depth = MAX_DEPTH if growth.max_depth is None else min(int(growth.max_depth), MAX_DEPTH)
    min_leaf = int(min(growth.min_samples_leaf, rows))
    return Problem(
        ranks=_plain(ranks.flat, np.int32),
        x=_plain(ranks.floats, np.float64) if growth.oblique else _NO_MATRIX,
        traits=_plain(ranks.traits, np.int32),
        labels=_plain(targets, np.int32) if classes else _NO_LABELS,
        numbers=_NO_NUMBERS if classes else _plain(targets, np.float64),
        weights=_plain(weights, np.float64),
        classes=int(classes),
        criterion=CRITERIA[growth.criterion],
        max_depth=depth,
        max_leaves=int(min(growth.max_leaves or rows, rows, 1 << depth)),
        min_leaf=min_leaf,
        min_split=int(min(max(growth.min_samples_split, 2 * min_leaf), rows + 1)),
        max_features=int(min(growth.max_features or features, features)),
    )


def _plain(array: Array, dtype: type) -> Array:
    """Any other layout, or a read-only array, would compile the kernels anew."""
    return (
        array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")
    )
