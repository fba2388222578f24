"""The scorers of a lone tree and of a linear learner."""

from functools import cached_property

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.kernels.linear import add_terms
from hedgerow.engine.kernels.walk import Splits, gather, walk
from hedgerow.engine.rules import Rules
from hedgerow.engine.scorers.base import Detail, Scorer
from hedgerow.model import Linear, Schema, Tree, term_offsets
from hedgerow.prediction import Breakdown


class TreeScorer(Scorer):
    cost = 50

    def __init__(self, tree: Tree, schema: Schema) -> None:
        super().__init__(tree.link, schema)
        self.tree = tree

    @cached_property
    def splits(self) -> Splits:
        return gather([self.tree], [np.arange(len(self.tree.leaves))])

    @cached_property
    def _outcomes(self) -> tuple[Floats, Array]:
        return self.outcomes()

    def outcomes(self) -> tuple[Floats, Array]:
        """The distinct scores of the leaves, and which of them each leaf has."""
        distinct, which = np.unique(self.tree.leaves, return_inverse=True)
        return self.tree.leaf_scores(len(self.schema.target.classes), distinct), which

    def leaves(self, x: Floats, rows: Array | None = None) -> Ints:
        """The leaf that each row, or each of the given rows, reaches."""
        rows = np.arange(len(x)) if rows is None else np.array(rows, np.intp)
        return walk(self.splits, x, rows)[0].view(np.int32)  # type: ignore[no-any-return]

    def scores(self, x: Floats) -> Floats:
        scores, which = self._outcomes
        return scores.take(which.take(self.leaves(x)), axis=0)

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        scores = self.scores(x)
        votes, contributions = self.votes(scores)[:, None], scores[:, None].copy()
        breakdown = Breakdown(("tree",), votes, None, contributions, np.zeros(self.width))
        return self._finish(x, scores, breakdown, [self], detail)

    def rules(self, x: Floats) -> list[str]:
        return self.in_words.describe(x, self.leaves(x))

    @cached_property
    def in_words(self) -> Rules:
        return Rules(self.tree, self.splits, self.schema.features)


class LinearScorer(Scorer):
    def __init__(self, linear: Linear, schema: Schema) -> None:
        super().__init__(linear.link, schema)
        self.linear = linear
        self.offsets = term_offsets(schema.features)
        self.cost = len(schema.features) * (1 + len(linear.intercept) / 4)
        categorical = np.array([feature.kind == "category" for feature in schema.features])
        self._terms = (
            self.offsets,
            categorical,
            np.array(linear.coefficients, np.float64, order="C"),
        )
        self._together = np.zeros(len(schema.features), np.int32)

    def parts(self, x: Floats, groups: Ints, count: int) -> Floats:
        """What each group of features adds to the intercept: rows x groups x scores."""
        parts = np.zeros((len(x), count, len(self.linear.intercept)))
        add_terms(x, *self._terms, groups, parts)
        return parts

    def scores(self, x: Floats) -> Floats:
        scores = self.parts(x, self._together, 1)[:, 0]
        scores += self.linear.intercept
        return scores

    def break_down(self, x: Floats, detail: Detail) -> tuple[Floats, Breakdown]:
        contributions, bias = self.parts(x, self._together, 1), self.linear.intercept.copy()
        scores = contributions[:, 0] + bias
        breakdown = Breakdown(("linear",), self.votes(scores)[:, None], None, contributions, bias)
        return self._finish(x, scores, breakdown, [], detail)
