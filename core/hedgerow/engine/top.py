"""Cutting a breakdown to the learners that mattered most."""

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.kernels.decide import add_up, largest
from hedgerow.prediction import Breakdown

_MOST_TO_INSERT = 64  # Beyond this, sorting each row is quicker.


def keep_top(breakdown: Breakdown, scores: Floats, count: int) -> None:
    """Keep each row's largest contributions to its predicted class, and sum the rest."""
    contributions = breakdown.contributions
    rows, count = np.arange(len(scores)), min(count, len(breakdown.learners))
    if scores.shape[1] == 1:
        decisive = contributions[:, :, 0]
    else:
        decisive = contributions[rows, :, scores.argmax(axis=1)]
    if count <= _MOST_TO_INSERT:
        indices = np.empty((len(rows), count), np.int32)
        largest(np.ascontiguousarray(decisive), indices)
    else:
        indices = np.argsort(-np.abs(decisive), kind="stable")[:, :count].astype(np.int32)
    kept = rows[:, None], indices
    breakdown.indices = indices
    breakdown.votes, breakdown.contributions = breakdown.votes[kept], contributions[kept]
    if breakdown.weights is not None:
        breakdown.weights = breakdown.weights[kept]
    breakdown.remainder = scores - breakdown.bias
    add_up(-breakdown.contributions, breakdown.remainder)
