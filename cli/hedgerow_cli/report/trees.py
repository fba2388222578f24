"""The top of a tree, as questions and answers in the user's own names and values."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.model import Learner, Linear, Model, Schema, Tree
from hedgerow.model.tree import (
    CATEGORIES,
    HALF_SPACE,
    LEAF,
    MISSING_RIGHT,
    THRESHOLD,
    ZERO_IS_MISSING,
)
from hedgerow_cli.summary import listed
from hedgerow_cli.values import moment, number

_LEVELS = 3  # of questions
_STUMPS = 4  # One alone says little, and several fit.


class Node(NamedTuple):
    text: str
    share: float  # of the training weight
    leaves: int  # under it
    remark: str = ""
    branches: tuple["Node", ...] = ()  # for yes, and for no


class Drawing(NamedTuple):
    name: str
    depth: int
    root: Node
    levels: int = _LEVELS


def drawings(model: Model) -> list[Drawing]:
    """The model's first tree or, if they are stumps, its first few."""
    first = list(islice(_trees(model.root, ()), _STUMPS))
    chosen = first if all(tree.depth < 2 for _, tree in first) else first[:1]
    return [
        Drawing(" / ".join(path) or "the tree", tree.depth, _Nodes(tree, model.schema).at(0, 0))
        for path, tree in chosen
    ]


def _trees(learner: Learner, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Tree]]:
    if isinstance(learner, Tree):
        yield path, learner
    elif not isinstance(learner, Linear):
        for member in learner.members:
            yield from _trees(member.learner, (*path, member.name))


class _Nodes:
    def __init__(self, tree: Tree, schema: Schema) -> None:
        self._tree, self._features, self._classes = tree, schema.features, schema.target.classes
        self._splits_before = np.append(0, np.cumsum(tree.kinds != LEAF))
        kinds = tree.kinds[tree.kinds != LEAF]
        sizes = np.zeros(len(kinds), int)
        sizes[kinds != THRESHOLD] = tree.sizes
        self._starts = np.append(0, sizes.cumsum())  # of each split's entries in `listed`
        self._terms_before = np.append(0, (sizes * (kinds == HALF_SPACE)).cumsum())

    def at(self, node: int, level: int) -> Node:
        tree, leaves = self._tree, self._leaves_under(node)
        share, kind = tree.weights[node] / (tree.weights[0] or 1), tree.kinds[node]
        if kind == LEAF or level == _LEVELS:
            return Node(self._answer(leaves), share, len(leaves))
        split = self._splits_before[node]
        question, yes = self._question(split, kind)
        children = [self.at(2 * split + 1 + side, level + 1) for side in (yes, 1 - yes)]
        absent = "missing or 0" if tree.flags[split] & ZERO_IS_MISSING else "missing"
        way = "yes" if bool(tree.flags[split] & MISSING_RIGHT) == yes else "no"
        return Node(question, share, len(leaves), f"{absent}: {way}", tuple(children))

    def _leaves_under(self, node: int) -> Array:
        """In level order, a node's descendants are one run of each level."""
        runs, start, stop = [], node, node + 1
        while start < stop:
            runs.append(np.arange(start, stop))
            start, stop = 2 * self._splits_before[[start, stop]] + 1
        nodes = np.concatenate(runs)
        return nodes.compress(self._tree.kinds[nodes] == LEAF)

    def _question(self, split: int, kind: int) -> tuple[str, int]:
        """The split in words, and the side that a yes takes: 0 for left, 1 for right."""
        tree = self._tree
        feature, threshold = self._features[tree.features[split]], tree.thresholds[split]
        entries = tree.listed[self._starts[split] : self._starts[split + 1]].tolist()
        if kind == HALF_SPACE:
            weights = tree.coefficients[self._terms_before[split] :]
            terms = (
                f"{weight:+.3g} * {self._features[at].name}"
                for at, weight in zip(entries, weights, strict=False)
            )
            return f"{' '.join(terms)} ≤ {number(threshold)}", 0
        if kind == CATEGORIES:
            right = set(entries)
            sides: tuple[list[str], list[str]] = [], []
            for code, word in enumerate(feature.vocabulary):
                sides[code in right].append(word)
            side = min(1, 0, key=lambda each: len(sides[each]) or np.inf)  # the shorter to name
            named = sides[side]
            return f"{feature.name} is {'one of ' * (len(named) > 1)}{listed(named)}", side
        if threshold == np.inf:
            return f"{feature.name} is present", 0
        return f"{feature.name} ≤ {(moment if feature.kind == 'time' else number)(threshold)}", 0

    def _answer(self, leaves: Array) -> str:
        """What these leaves answer, averaged by their training weight."""
        tree, classes = self._tree, self._classes
        scores = tree.leaf_scores(len(classes), tree.leaves[leaves - self._splits_before[leaves]])
        weights = tree.weights[leaves]
        mean = np.average(scores, axis=0, weights=weights if weights.any() else None)
        average = " on average" * (len(leaves) > 1)
        if not classes:
            return number(mean[0]) + average
        if tree.link.kind == "shares":
            shares = mean if len(mean) > 1 else np.array([1 - mean[0], 1 + mean[0]]) / 2
            label = classes[shares.argmax()]
            return str(label) if shares.max() == 1 else f"{label} ({shares.max():.0%})"
        score = int(mean.argmax()) if tree.column is None else tree.column
        return f"{mean[score]:+.3g} for class {classes[score if len(mean) > 1 else 1]}{average}"
