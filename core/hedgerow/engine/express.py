"""The shortest way to a plain prediction, for a model that is one tree or one vote of trees."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links, threads
from hedgerow.engine.kernels.express import answer
from hedgerow.engine.scorers import Scorer, TreeScorer
from hedgerow.engine.scorers.ensembles import VoteScorer
from hedgerow.engine.scorers.grove import Grove, Seat
from hedgerow.model import Decision
from hedgerow.prediction import Prediction

_FEW_ROWS = 8  # Planning spans would cost these more than scoring them does.


class Express:
    """Runs the kernels that the scorer would, but in one call, and into the final arrays."""

    def __init__(self, scorer: Scorer, grove: Grove, bias: Floats, decision: Decision) -> None:
        assert grove.ranked is not None
        self._classes, self._link, self._width = scorer.classes, scorer.link, scorer.width
        self._shares = len(scorer.schema.target.classes)
        self._cost, self._block = grove.cost, grove.block
        rule = links.rule(scorer.link, decision)
        fixed: tuple[Any, ...] = *grove.ranked, *grove.outcomes, bias, *rule
        self._kernel: Callable[..., bool] = partial(cast(Any, answer), *fixed)

    def predict(self, matrix: Array, most_threads: int | None) -> Prediction | None:
        """None if the rows must be refused."""
        rows = len(matrix)
        scores, shares = np.empty((rows, self._width)), np.empty((rows, self._shares))
        indices = np.empty(rows, np.int32)
        if rows < _FEW_ROWS:
            sound = self._kernel(matrix.astype(np.float64, "C"), scores, shares, indices)
        else:

            def fill(span: slice) -> bool:
                x = matrix[span].astype(np.float64, "C")
                return self._kernel(x, scores[span], shares[span], indices[span])

            sound = all(threads.in_spans(fill, rows, self._cost, self._block, most_threads))
        if not sound:
            return None
        if self._classes is None:
            return Prediction(links.number(scores, self._link), scores)
        return Prediction(self._classes.take(indices), scores, self._classes, shares, indices)


def express_for(scorer: Scorer, decision: Decision) -> Express | None:
    grove, bias = None, np.zeros(scorer.width)
    if isinstance(scorer, TreeScorer):
        grove = Grove([Seat(0, scorer, "scores", 1.0)], None)
    elif isinstance(scorer, VoteScorer):
        grove, bias = scorer.grove, np.array(scorer.bias)
    return Express(scorer, grove, bias, decision) if grove and grove.ranked else None
