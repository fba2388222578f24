"""The temperature at which a learner's scores become honest probabilities."""

from functools import cache

import numpy as np
import scipy  # Its parts load on first use, which spares a forest the wait.

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import probabilities_of
from hedgerow.model import Learner, Link
from hedgerow_trainer.jobs.job import Job

_REACH = 100  # The temperature stays within this factor of the scores' typical size.


def calibrated_on(held: Job, learner: Learner) -> Link:
    """The link for a learner, from a job's rows, which it did not see."""
    rows = held.rows
    scores = held.data.read(learner, "scores", rows)
    return calibrated(scores, held.data.y[rows], held.weights[rows])


def calibrated(scores: Floats, truths: Array, weights: Floats) -> Link:
    """The softmax link with the least log loss.

    A little of each truth is spread over all classes, as in Platt's scaling. Otherwise a few rows
    without a mistake would pass for certainty.
    """
    logits = scores if scores.shape[1] > 1 else np.hstack([np.zeros_like(scores), scores])
    doubt = 2 / (len(truths) + 2)
    due = (1 - doubt) * logits[np.arange(len(truths)), truths] + doubt * logits.mean(axis=1)

    @cache
    def slope(log_temperature: float) -> float:
        probabilities = probabilities_of(scores, Link("softmax", np.exp(log_temperature)))
        return float((weights * (due - np.einsum("ij,ij->i", probabilities, logits))).sum())

    size = float(np.ptp(logits, axis=1).mean()) or 1.0
    low, high = np.log(size / _REACH), np.log(size * _REACH)
    if slope(low) >= 0:
        best = low
    elif slope(high) <= 0:
        best = high
    else:
        best = scipy.optimize.brentq(slope, low, high, xtol=0.01)
    return Link("softmax", float(np.exp(best)))
