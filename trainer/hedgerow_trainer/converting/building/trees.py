"""Another library's tree, over its inputs, as a Tree over raw columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import Link, Tree
from hedgerow.model import tree as node
from hedgerow_trainer.converting.building.inputs import Scaling, refusal
from hedgerow_trainer.converting.building.scope import Scope

_LARGEST = np.finfo(np.float64).max
_MAGNITUDE = np.int64(2**63 - 1)  # every bit but the sign


@dataclass(frozen=True)
class Nodes:
    """An entry for each node, the root first. A value above its threshold goes right."""

    left: Array  # below zero for a leaf
    right: Array
    inputs: Array
    thresholds: Floats
    missing_right: Array
    zero_is_missing: Array
    weights: Array
    values: Floats  # nodes x scores
    listed: Mapping[int, Array] = field(default_factory=dict)  # the codes of each category split
    listed_right: bool = False

    def goes_right(self, at: int, values: Floats) -> Array:
        if at in self.listed:
            right = np.isin(np.trunc(values), self.listed[at]) == self.listed_right
        else:
            right = values > self.thresholds[at]
        missing = np.isnan(values) | (self.zero_is_missing[at] & (abs(values) <= node.ZERO))
        return np.asarray(np.where(missing, self.missing_right[at], right))

    def level_order(self) -> Array:
        levels, count = [np.zeros(1, np.intp)], 1
        while len(splits := levels[-1][self.left[levels[-1]] >= 0]):
            if len(levels) > node.MAX_DEPTH:
                raise refusal(f"a tree deeper than {node.MAX_DEPTH:,}")
            if (count := count + 2 * len(splits)) > len(self.left):
                raise refusal("a damaged tree, whose nodes form a loop,")
            levels.append(np.column_stack([self.left[splits], self.right[splits]]).ravel())
        return np.concatenate(levels)


def through_float32(thresholds: Array) -> Floats:
    """The largest float64 values that are at most `thresholds` once they are cast to float32."""
    with np.errstate(over="ignore"):
        below = thresholds.astype(np.float32)
        below = np.where(below > thresholds, np.nextafter(below, -np.inf), below)
        halfway = (below.astype(np.float64) + np.nextafter(below, np.inf)) / 2
        return np.where(halfway.astype(np.float32) > below, np.nextafter(halfway, -np.inf), halfway)


def set_bits(words: Array) -> Array:
    """The codes in a bitset of 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


class TreeBuilder:
    """Builds the trees of one estimator."""

    def __init__(self, scope: Scope) -> None:
        layout, inputs = scope.layout(), scope.inputs
        positions = {column: at for at, column in enumerate(layout)}
        self._scope, self._features = scope, [layout[each.column] for each in inputs]
        self._positions = np.array([positions[each.column] for each in inputs], np.int32)
        self._coded = np.array([each.codes is not None for each in inputs])
        self._scaled = np.array([bool(each.scalings) for each in inputs]) & ~self._coded
        self._fills = np.array([each.missing for each in inputs], np.float64)
        steps = zip_longest(*(each.scalings for each in inputs), fillvalue=Scaling())
        self._scalings = [np.array(step).T for step in steps]
        self._tables: dict[int, Floats] = {}

    def __call__(self, nodes: Nodes, link: Link, column: int | None = None) -> Tree:
        order = nodes.level_order()
        inner = nodes.left[order] >= 0
        splits = order[inner]
        inputs = nodes.inputs[splits]
        thresholds, flags = self._numbers(nodes, splits)
        kinds, lists = np.full(len(splits), node.THRESHOLD, np.uint8), []
        for at in np.flatnonzero(self._coded[inputs]):
            right = nodes.goes_right(splits[at], self._table(inputs[at]))
            if self._features[inputs[at]].kind == "category":
                kinds[at], thresholds[at] = node.CATEGORIES, 0
                flags[at] = right[0] * node.MISSING_RIGHT | right[1] * node.UNSEEN_RIGHT
                lists.append(np.flatnonzero(right[2:]))
            else:  # It only tells whether a number is missing.
                thresholds[at] = -np.inf if right[1] else np.inf
                flags[at] = right[0] * node.MISSING_RIGHT
        every = np.full(len(order), node.LEAF, np.uint8)
        every[inner] = kinds
        return Tree(
            every,
            nodes.weights[order].astype(np.float64),
            self._positions[inputs],
            thresholds,
            flags,
            *self._leaves(nodes.values[order[~inner]], link),
            link,
            sizes=np.array([len(each) for each in lists], np.int32),
            listed=np.concatenate([np.empty(0, np.int32), *lists], dtype=np.int32),
            column=column,
        )

    def _table(self, at: int) -> Floats:
        if at not in self._tables:
            self._tables[at] = self._scope.inputs[at].table(self._features[at].vocabulary)
        return self._tables[at]

    def _numbers(self, nodes: Nodes, splits: Array) -> tuple[Floats, Array]:
        """The splits' thresholds and flags, were they all on numbers."""
        inputs, thresholds = nodes.inputs[splits], nodes.thresholds[splits].astype(np.float64)
        default, zero = nodes.missing_right[splits], nodes.zero_is_missing[splits]
        fills = self._fills[inputs]
        unfilled = np.isnan(fills) | (zero & (abs(fills) <= node.ZERO))
        missing_right = np.where(unfilled, default, fills > thresholds)
        zero = zero & ~self._coded[inputs] & np.where(default, thresholds >= 0, thresholds < 0)
        for at in inputs[zero & (self._scaled[inputs] | (missing_right != default))][:1]:
            raise refusal(
                f"{self._scope.name(self._scope.inputs[at])}, scaled or imputed for a model "
                "that takes zero as missing,",
                "XGBoost does so with sparse input: fit it with sparse_threshold=0",
            )
        if (scaled := self._scaled[inputs]).any():
            steps = [Scaling(*step[:, inputs[scaled]]) for step in self._scalings]
            limits = thresholds[scaled]
            thresholds[scaled] = _largest(lambda x: self._scale(x, steps) <= limits, len(limits))
        flags = missing_right * node.MISSING_RIGHT | zero * node.ZERO_IS_MISSING
        return thresholds, flags.astype(np.uint8)

    def _scale(self, values: Floats, steps: list[Scaling]) -> Floats:
        with np.errstate(over="ignore"):
            for step in steps:
                values = step.apply(values, self._scope.columns.precision)
        return values

    def _leaves(self, values: Floats, link: Link) -> tuple[Array, Floats]:
        """A leaf that is sure of its class names it, and needs no row of values."""
        leaves, kept = np.zeros(len(values), np.int32), np.ones(len(values), bool)
        if link.kind == "probabilities":
            kept = abs(values).max(axis=1) != 1
            classes = values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] > 0
            leaves[:] = ~classes.astype(np.int32)
        leaves[kept] = np.arange(kept.sum())
        return leaves, values[kept].astype(np.float64)


def _largest(holds: Callable[[Floats], Array], count: int) -> Floats:
    """For tests that hold up to some float and fail above it, those floats, by bisection."""
    low, high = (_ordinal(np.full(count, end).view(np.int64)) for end in (-_LARGEST, np.inf))
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + (low & high & 1)
        held = holds(_ordinal(middle).view(np.float64))
        low, high = np.where(held, middle, low), np.where(held, high, middle)
    return _ordinal(low).view(np.float64)


def _ordinal(bits: Array) -> Array:
    """The bits of floats as integers that sort as the floats do, and back again."""
    return np.asarray(bits ^ (bits >> 63 & _MAGNITUDE))
