"""The memory that growing one tree works in."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.kernels.vectors import empty_lines
from hedgerow_trainer.trees.kernels.lanes import LANES

BIN_BITS = 11
MAX_BINS = 1 << BIN_BITS
BLOCK = 64  # rows whose bins are worked out together
MAX_TERMS = 4  # features in one half-space
MAX_ORDERS = 8  # ways to order one feature's categories

_TABLE = 1 << 16  # Vectors of sums. With very many classes there are fewer bins, not more memory.
_FEWEST_CUTS = 18

# Where a split sends missing values.
UNTRIED, LEFT, RIGHT = 0, 1, 2

NODE = np.dtype(
    [
        ("weight", "f8"),
        ("priority", "f8"),  # The highest is split next.
        ("start", "i4"),  # its rows are rows[start:stop]; those from `middle` on go right
        ("middle", "i4"),
        ("stop", "i4"),
        ("depth", "i4"),
        ("left", "i4"),  # its first child, or 0 in a leaf
        ("label", "i4"),  # its one class, or -1
        ("feature", "i4"),  # of a half-space: how many it has
        ("below", "i4"),  # the two rows that its threshold lies between
        ("above", "i4"),
        ("kind", "i2"),
        ("missing", "i2"),
    ],
    align=True,
)


class Problem(NamedTuple):
    """What a tree learns from, and within which limits."""

    ranks: Ints  # rows x features, flat, and a vector to spare
    x: Floats  # the encoded matrix if splits may be half-spaces, else empty
    traits: Ints  # for each feature: its number of categories, or as below
    labels: Ints  # for each row, or empty
    numbers: Floats  # the targets of a regression, or empty
    weights: Floats
    classes: int
    criterion: int
    max_depth: int
    max_leaves: int
    min_leaf: int
    min_split: int
    max_features: int


# The traits of a number feature.
COMPLETE, GAPPED = -1, -2


class Tally(NamedTuple):
    """How a node's rows add up.

    In each of `layers`, a row adds an amount to one of `channels`. The first `classes` channels
    are the weights of the classes in the node, scaled to sum to 1. A regression has no classes,
    but channels for the weighted deviations below the mean, for those above it, and for weight.
    If leaves need several rows, a last channel counts them.
    """

    criterion: int
    start: int
    size: int
    classes: int
    layers: int
    channels: int
    min_leaf: int
    scale: float  # turns the impurity of these amounts into that of the rows


class Sums(NamedTuple):
    """One node's rows, by their position in the node, and their sums on the left of each cut."""

    channels: Ints  # layers x positions
    amounts: Floats  # layers x positions
    totals: Floats  # for each channel
    keys: Ints  # positions x lanes: what each candidate orders the rows by
    slots: Ints  # BLOCK x lanes: where in the table those rows add their amounts
    table: Floats  # cuts x channels x lanes, flat
    edges: Ints  # cuts x lanes: the highest key on the left of each cut
    bounds: Floats  # cuts x lanes: the least impurity that a cut inside each bin could have
    items: Array  # for `sort_items`
    spare: Array
    digits: Array


class Candidates(NamedTuple):
    """The orders of a node's rows that are worth searching, and room to work them out."""

    features: Ints  # shuffled, so that the drawn ones come first
    random: Array  # the state of the generator
    plans: Ints  # for each candidate: its feature or, below 0, a half-space's size; its variant
    columns: Ints  # for each lane: the column of ranks that it starts from
    missing: Ints  # for each lane: where it sends missing values
    pulls: Floats  # for each category: three channels, which are zero between uses, and its key
    terms: Ints  # sizes x MAX_TERMS: the features of the node's half-space of each size
    coefficients: Floats
    moments: Floats  # for fitting half-spaces


class Growing(NamedTuple):
    """The tree so far. Each node's rows are one run of `rows`."""

    nodes: Array
    terms: Ints  # nodes x MAX_TERMS, for half-spaces
    coefficients: Floats
    queue: Ints  # a heap of the nodes that can be split
    rows: Array
    sides: Array  # 2 x rows: those that the best cut so far sends each way
    channel_of: Ints  # for each class


def sums_for(problem: Problem) -> Sums:
    rows = len(problem.weights)
    layers = 1 + (problem.classes == 0) + (problem.min_leaf > 1)
    channels = (problem.classes or 3) + 1
    cuts = MAX_BINS + 2
    return Sums(
        channels=np.empty((layers, rows + 1), np.int32),
        amounts=np.empty((layers, rows)),
        totals=np.empty(channels),
        keys=empty_lines((rows + 1) * LANES // 2).view(np.int32).reshape(-1, LANES),
        slots=np.empty((BLOCK, LANES), np.int32),
        table=empty_lines(max(min(cuts * channels, _TABLE), _FEWEST_CUTS * channels) * LANES),
        edges=np.empty((cuts, LANES), np.int32),
        bounds=np.empty((cuts, LANES)),
        items=np.empty(rows, np.int64),
        spare=np.empty(rows, np.int64),
        digits=np.empty(cuts, np.uint32),
    )


def candidates_for(problem: Problem, categories: int, seed: int) -> Candidates:
    features = len(problem.traits)
    return Candidates(
        features=np.arange(features, dtype=np.int32),
        random=np.array([seed], np.uint64),
        plans=np.empty((features * MAX_ORDERS + 2 * MAX_TERMS, 2), np.int32),
        columns=np.empty(LANES, np.int32),
        missing=np.empty(LANES, np.int32),
        pulls=np.zeros((categories + 1, 4)),
        terms=np.empty((MAX_TERMS + 1, MAX_TERMS), np.int32),
        coefficients=np.empty((MAX_TERMS + 1, MAX_TERMS)),
        moments=np.empty((MAX_TERMS + 1, MAX_TERMS + 5)),
    )


def growing_for(problem: Problem) -> Growing:
    rows = len(problem.weights)
    nodes = 2 * problem.max_leaves
    half_spaces = (nodes if len(problem.x) else 0, MAX_TERMS)
    return Growing(
        nodes=np.empty(nodes, NODE),
        terms=np.empty(half_spaces, np.int32),
        coefficients=np.empty(half_spaces),
        queue=np.empty(nodes, np.int32),
        rows=np.empty(rows, np.uint32),
        sides=np.empty((2, rows), np.uint32),
        channel_of=np.empty(problem.classes, np.int32),
    )
