"""The shortest way to a plain prediction, for a model that is one tree or one vote of trees."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links, threads
from hedgerow.engine.kernels.fused import answer
from hedgerow.engine.scorers import Scorer, TreeScorer
from hedgerow.engine.scorers.ensembles import VoteScorer
from hedgerow.engine.scorers.tree_ensemble import TreeEnsemble, TreeMember
from hedgerow.model import Decision
from hedgerow.prediction import Prediction

_FEW_ROWS = 8  # Planning spans would cost these more than scoring them does.


class FusedKernel:
    """Runs the kernels that the scorer would, but in one call, and into the final arrays."""

    def __init__(
        self, scorer: Scorer, trees: TreeEnsemble, bias: Floats, decision: Decision
    ) -> None:
        assert trees.ranked is not None
        self._classes, self._link, self._width = scorer.classes, scorer.link, scorer.width
        self._class_count = len(scorer.schema.target.classes)
        self._cost, self._block = trees.cost, trees.block
        rule = links.decision_rule(scorer.link, decision)
        fixed: tuple[Any, ...] = *trees.ranked, *trees.outcomes, bias, *rule
        self._kernel: Callable[..., bool] = partial(cast(Any, answer), *fixed)

    def predict(self, matrix: Array, most_threads: int | None) -> Prediction | None:
        """None if the rows must be refused."""
        rows = len(matrix)
        scores, probabilities = np.empty((rows, self._width)), np.empty((rows, self._class_count))
        indices = np.empty(rows, np.int32)
        if rows < _FEW_ROWS:
            sound = self._kernel(matrix.astype(np.float64, "C"), scores, probabilities, indices)
        else:

            def fill(span: slice) -> bool:
                x = matrix[span].astype(np.float64, "C")
                return self._kernel(x, scores[span], probabilities[span], indices[span])

            sound = all(threads.in_spans(fill, rows, self._cost, self._block, most_threads))
        if not sound:
            return None
        if self._classes is None:
            return Prediction(links.number(scores, self._link), scores)
        labels = self._classes.take(indices)
        return Prediction(labels, scores, self._classes, probabilities, indices)


def fused_for(scorer: Scorer, decision: Decision) -> FusedKernel | None:
    trees, bias = None, np.zeros(scorer.width)
    if isinstance(scorer, TreeScorer):
        trees = TreeEnsemble([TreeMember(0, scorer, "scores", 1.0)], None)
    elif isinstance(scorer, VoteScorer):
        trees, bias = scorer.trees, np.array(scorer.bias)
    return FusedKernel(scorer, trees, bias, decision) if trees and trees.ranked else None
