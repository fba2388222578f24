"""Linear learners. They scale, impute and one-hot encode inside the model."""

from dataclasses import KW_ONLY, replace
from functools import partial

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import IDENTITY, SOFTMAX, Linear
from hedgerow_trainer.evaluation.calibration import calibrated
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.methods.method import CLASSIFYING, Method
from hedgerow_trainer.methods.options import Positive, Weight
from hedgerow_trainer.methods.terms import Terms, one_blas_thread

_CALIBRATING_ROWS = 2_000  # Enough to fix one parameter.
_IMPOSSIBLE = -1_000  # a logit whose exponential is 0


class HalfSpace(Method):
    """Weighted least squares on targets of -1 and +1. For numbers, that is ridge regression."""

    name = "half-space"
    alpha: Weight = 1.0

    def learn(self, job: Job) -> Fit:
        data, rows = job.data, job.rows
        truths, weights = data.y[rows], job.weights[rows]
        codes = 2 * np.eye(data.classes)[:, -data.width :] - 1
        targets = codes.take(truths, axis=0) if data.classes else truths[:, None]
        link = SOFTMAX if data.classes else IDENTITY
        with one_blas_thread():
            terms = Terms(data, rows, weights)
            found = terms.least_squares(targets, self.alpha)
            if data.classes and job.reads == "probabilities":
                some = job.random().choice(len(rows), min(len(rows), _CALIBRATING_ROWS), False)
                link = calibrated(terms.scores(found)[some], truths[some], weights[some])
            return Fit(_ruling_out_absent_classes(terms.linear(found, link), job))


class Logistic(Method):
    """Multinomial logistic regression. A smaller `C` regularises more."""

    name = "logistic"
    tasks = CLASSIFYING
    _: KW_ONLY
    C: Positive = 1.0

    def learn(self, job: Job) -> Fit:
        data, rows = job.data, job.rows
        loss = _two_class_loss if data.classes == 2 else _log_loss
        with one_blas_thread():
            terms = Terms(data, rows, job.weights[rows])
            weighted = partial(loss, data.y[rows], terms.weights)
            found = terms.minimise(weighted, data.width, 1 / self.C, 0.2 / data.classes)
            return Fit(_ruling_out_absent_classes(terms.linear(found, SOFTMAX), job))


def _ruling_out_absent_classes(linear: Linear, job: Job) -> Linear:
    """A class that the rows lack gets probability 0, as it does in a tree."""
    data = job.data
    if not data.classes or job.reads != "probabilities":
        return linear
    logits = _IMPOSSIBLE * (np.bincount(data.y, job.weights, data.classes) == 0)
    shift = np.diff(logits) if data.classes == 2 else logits
    return replace(linear, intercept=linear.intercept + shift * linear.link.temperature)


def _two_class_loss(truths: Array, weights: Floats, scores: Floats) -> tuple[float, Floats]:
    score = scores[:, 0]
    totals = 1 + np.exp(-np.abs(score))
    losses = np.log(totals) + np.maximum(score, 0) - truths * score
    positive = 0.5 + np.copysign(1 / totals - 0.5, score)
    return float(weights @ losses), (weights * (positive - truths))[:, None]


def _log_loss(truths: Array, weights: Floats, scores: Floats) -> tuple[float, Floats]:
    true = np.arange(len(truths)), truths
    scores -= scores.max(axis=1, keepdims=True)
    earned = scores[true]
    slopes = np.exp(scores, out=scores)
    totals = slopes.sum(axis=1)
    slopes *= (weights / totals)[:, None]
    slopes[true] -= weights
    return float(weights @ (np.log(totals) - earned)), slopes
