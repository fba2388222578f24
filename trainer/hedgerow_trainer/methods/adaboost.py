"""The variants of boosting: AdaBoost (SAMME and R2), Real AdaBoost and Hedge."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, replace
from math import ceil, exp, log
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, InstanceOf

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import choose, probabilities_of
from hedgerow.errors import InputError
from hedgerow.model import PROBABILITIES, Learner, Link, Tree
from hedgerow.model.tree import LEAF
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.methods.boosting import Boosting, Step
from hedgerow_trainer.methods.method import CLASSIFYING, Method
from hedgerow_trainer.methods.options import MAX_LEARNERS, Learners
from hedgerow_trainer.methods.pools import Pool
from hedgerow_trainer.methods.trees import DecisionTree

Rate = Annotated[float, Field(gt=0, le=10)]

_LARGEST_ALPHA = 100.0  # An alpha is an exponent, which a high learning rate would let overflow.


class AdaBoost(Boosting):
    """Learners vote with a weight that grows as their weighted error falls.

    That is SAMME for classes, and AdaBoost.R2, with its `loss`, for numbers.
    """

    name = "adaboost"
    _: KW_ONLY
    n_estimators: Learners = 200
    learning_rate: Rate = 1.0
    pool: Sequence[InstanceOf[Method]] | None = None
    loss: Literal["linear", "square", "exponential"] = "linear"

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        if self.pool is not None and (not self.pool or self.estimator or self.max_depth):
            raise InputError("a pool needs a learner or more, and replaces estimator and max_depth")

    def limit(self, job: Job) -> int:
        return self.n_estimators

    def learner_for(self, job: Job) -> Callable[[Job], Fit]:
        return Pool(self.pool, job).best if self.pool else super().learner_for(job)

    def step(self, fit: Fit, job: Job) -> Step:
        data, labels = job.data, fit.labels(job.data)
        if not data.classes:
            losses = self._losses(np.abs(labels - data.y) * (job.weights > 0))
            error = _mean(losses, job)
            alpha = self._alpha(_log_odds(error, job))
            return Step(fit.learner, error, alpha, np.exp(alpha * (losses - 1)))
        wrong = labels != data.y
        error = _mean(wrong, job)
        alpha = self._alpha((_log_odds(error, job) + log(data.classes - 1)) / 2)
        return Step(_hardened(fit, data), error, alpha, _factors(wrong, alpha))

    def _alpha(self, textbook: float) -> float:
        return min(max(float(self.learning_rate) * textbook, 0.0), _LARGEST_ALPHA)

    def _losses(self, distances: Floats) -> Floats:
        fractions: Floats = distances / (distances.max() or 1)
        if self.loss == "linear":
            return fractions
        return fractions**2 if self.loss == "square" else -np.expm1(-fractions)


class RealAdaBoost(Boosting):
    """AdaBoost over trees whose leaves vote half their log-odds."""

    name = "real-adaboost"
    tasks = CLASSIFYING
    reads = "scores"
    estimator: InstanceOf[DecisionTree] | None = None
    _: KW_ONLY
    n_estimators: Learners = 200
    learning_rate: Rate = 1.0

    def limit(self, job: Job) -> int:
        return self.n_estimators

    def default(self, data: Dataset) -> Method:
        """Leaves vote their probabilities, so even a stump must split by impurity, not by error."""
        tree = super().default(data)
        assert isinstance(tree, DecisionTree)
        return replace(tree, criterion="gini")

    def step(self, fit: Fit, job: Job) -> Step:
        tree, leaves, data = fit.learner, fit.leaves, job.data
        assert isinstance(tree, Tree)
        assert leaves is not None
        probabilities = probabilities_of(tree.leaf_scores(data.classes), PROBABILITIES)
        masses = probabilities * tree.weights[tree.kinds == LEAF, None]
        # One average row's weight, shared among the classes, keeps a pure leaf's vote finite.
        logs = np.log(masses + tree.weights[0] / np.count_nonzero(job.weights) / data.classes)
        logs -= logs.mean(axis=1, keepdims=True)
        values = logs[:, 1:] if data.classes == 2 else logs / 2
        indices = np.arange(len(values), dtype=np.int32)
        voter = replace(tree, leaves=indices, values=values.copy(), link=self.textbook_link())
        error = _mean(choose(values).take(leaves) != data.y, job)
        factors = np.exp(-self.learning_rate * logs).take(leaves * data.classes + data.y)
        return Step(voter, error, float(self.learning_rate), factors)


class Hedge(Boosting):
    """Boosting by regret minimisation: a majority of learners that beat chance by `edge`."""

    name = "hedge"
    tasks = ("two classes",)
    _: KW_ONLY
    edge: Annotated[float, Field(gt=0, le=0.5)] = 0.2
    n_estimators: Learners | None = None

    def limit(self, job: Job) -> int:
        rounds = self.n_estimators or ceil(4 * log(max(len(job.rows), 2)) / self.edge**2)
        if rounds > MAX_LEARNERS:
            raise InputError(
                f"an edge of {self.edge} needs {rounds:,} rounds, and the limit is {MAX_LEARNERS:,}"
            )
        return rounds

    def textbook_link(self) -> Link:
        return Link("softmax", 1 / (2 * self._rate))

    def step(self, fit: Fit, job: Job) -> Step:
        wrong = fit.labels(job.data) != job.data.y
        error = _mean(wrong, job)
        # A perfect learner would come back in every later round, so it casts those votes at once.
        votes = 1 if error else ceil(_log_odds(0, job) / 2 / self._rate)
        factors = _factors(wrong, votes * self._rate)
        return Step(_hardened(fit, job.data), error, float(votes), factors)

    @property
    def _rate(self) -> float:
        """Once normalised, exp(-rate) if right and exp(rate) if wrong is 1 - edge / 2 if right."""
        return -log(1 - self.edge / 2) / 2


def _mean(losses: Array, job: Job) -> float:
    return float((job.weights * losses).sum() / job.weights.sum())


def _log_odds(error: float, job: Job) -> float:
    """ln((1 - e) / e). A perfect learner's is finite, but enough to right every training row."""
    error = min(error, 1 - 1e-16) or 1 / (2 * np.count_nonzero(job.weights)) ** 2
    return log((1 - error) / error)


def _factors(wrong: Array, alpha: float) -> Floats:
    factors: Floats = wrong * (exp(alpha) - exp(-alpha))
    factors += exp(-alpha)
    return factors


def _hardened(fit: Fit, data: Dataset) -> Learner:
    """Only a new tree's labels will be read, so its leaves need hold no more than a class."""
    if not isinstance(fit.learner, Tree) or fit.leaves is None:
        return fit.learner
    named = ~choose(fit.learner.leaf_scores(data.classes)).astype(np.int32)
    return replace(fit.learner, leaves=named, values=np.empty((0, data.width)))
