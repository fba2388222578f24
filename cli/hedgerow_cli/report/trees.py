"""The top of a tree, as questions and answers in the user's own names and values."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array
from hedgerow.engine.links import classify
from hedgerow.engine.scorers import TreeScorer
from hedgerow.model import Model, Schema, Tree
from hedgerow.model.ensembles import weak_learners
from hedgerow.model.tree import LEAF, MISSING_RIGHT, ZERO_IS_MISSING
from hedgerow_cli.terminal import number

_LEVELS = 3  # of questions
_STUMPS = 4  # One alone says little, and several fit.


class Node(NamedTuple):
    text: str
    fraction: float  # of the training weight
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
    trees = ((path, each) for path, each in weak_learners(model.root) if isinstance(each, Tree))
    first = list(islice(trees, _STUMPS))
    chosen = first if all(tree.depth < 2 for _, tree in first) else first[:1]
    return [
        Drawing(" / ".join(path) or "the tree", tree.depth, _Nodes(tree, model.schema).at(0, 0))
        for path, tree in chosen
    ]


class _Nodes:
    def __init__(self, tree: Tree, schema: Schema) -> None:
        self._tree, self._classes = tree, schema.target.classes
        self._rules = TreeScorer(tree, schema).in_words
        self._splits_before = np.append(0, np.cumsum(tree.kinds != LEAF))

    def at(self, node: int, level: int) -> Node:
        tree, leaves = self._tree, self._leaves_under(node)
        fraction, kind = tree.weights[node] / (tree.weights[0] or 1), tree.kinds[node]
        if kind == LEAF or level == _LEVELS:
            return Node(self._answer(leaves), fraction, len(leaves))
        split = self._splits_before[node]
        question, yes = self._rules.question(split)
        children = [self.at(2 * split + 1 + side, level + 1) for side in (yes, 1 - yes)]
        absent = "missing or 0" if tree.flags[split] & ZERO_IS_MISSING else "missing"
        way = "yes" if bool(tree.flags[split] & MISSING_RIGHT) == yes else "no"
        return Node(question, fraction, len(leaves), f"{absent}: {way}", tuple(children))

    def _leaves_under(self, node: int) -> Array:
        """In level order, a node's descendants are one run of each level."""
        runs, start, stop = [], node, node + 1
        while start < stop:
            runs.append(np.arange(start, stop))
            start, stop = 2 * self._splits_before[[start, stop]] + 1
        nodes = np.concatenate(runs)
        return nodes.compress(self._tree.kinds[nodes] == LEAF)

    def _answer(self, leaves: Array) -> str:
        """What these leaves answer, averaged by their training weight."""
        tree, classes = self._tree, self._classes
        scores = tree.leaf_scores(len(classes), tree.leaves[leaves - self._splits_before[leaves]])
        weights = tree.weights[leaves]
        mean = np.average(scores, axis=0, weights=weights if weights.any() else None)
        average = " on average" * (len(leaves) > 1)
        if not classes:
            return number(mean[0]) + average
        if tree.link.kind == "probabilities":
            chances, [chosen] = classify(mean[None], tree.link)
            chance = chances[0, chosen]
            return str(classes[chosen]) + f" ({chance:.0%})" * bool(chance < 1)
        score = int(mean.argmax()) if tree.column is None else tree.column
        return f"{mean[score]:+.3g} for class {classes[score if len(mean) > 1 else 1]}{average}"
