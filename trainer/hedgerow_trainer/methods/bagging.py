"""Bagging, and the random forest, which is bagged trees that draw features."""

from dataclasses import KW_ONLY, fields, replace
from functools import partial
from typing import Literal

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import probabilities_of
from hedgerow.model import PROBABILITIES, Learner
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.metrics import error_of
from hedgerow_trainer.evaluation.validation import checkpoints
from hedgerow_trainer.jobs.job import Fit, HeldOut, Job
from hedgerow_trainer.jobs.sampling import bootstrap
from hedgerow_trainer.members import average, numbered
from hedgerow_trainer.methods.method import Method, reading_for
from hedgerow_trainer.methods.options import Count, Fraction, Learners
from hedgerow_trainer.methods.trees import DecisionTree, Features, TreeOptions, Wrapping

_MIXED_LEAF = 5  # rows


class Bagging(Wrapping):
    """Each member learns from `max_samples` rows drawn with replacement."""

    name = "bagging"
    _: KW_ONLY
    n_estimators: Learners = 100
    max_samples: Count | Fraction | None = None
    voting: Literal["soft", "hard"] = "soft"
    oob_score: bool = False

    def graded(self) -> Method:
        return replace(self, estimator=self._weak(_MIXED_LEAF), max_depth=None)

    def learn(self, job: Job) -> Fit:
        data, weak = job.data, self._weak(_leaf_size(job))
        reads = reading_for(self.voting, data)
        scored = self.oob_score or job.assess
        sizes = checkpoints(self.n_estimators) if job.root and job.assess else [self.n_estimators]
        bag, learners = _OutOfBag(data, sizes) if scored else None, []
        work = partial(self._member, weak, scored)
        for learner, left_out in replace(job, reads=reads).spread(work, range(self.n_estimators)):
            learners.append(learner)
            if bag and left_out:
                bag.add(*left_out)
        vote = average(numbered(learners, reads, weak.name), data.classes)
        if bag is None or not bag.counts.any():
            return Fit(vote)
        held_out = bag.held_out()
        error = held_out.progress[self.n_estimators]
        return Fit(vote, {"out_of_bag": {"rows": len(held_out.rows), "error": error}}, held_out)

    def _weak(self, leaf_size: int) -> Method:
        return self.estimator or DecisionTree(max_depth=self.max_depth, min_samples_leaf=leaf_size)

    def _member(
        self, weak: Method, scored: bool, job: Job, key: int
    ) -> tuple[Learner, tuple[Array, Floats] | None]:
        drawing = job.part(key)
        weights = bootstrap(drawing, self.max_samples)
        learner = weak.learn(drawing.part(0, weights)).learner
        if not scored:
            return learner, None
        rows = np.flatnonzero((weights == 0) & (job.weights > 0))
        return learner, (rows, job.data.read(learner, job.reads, rows))


class Forest(TreeOptions):
    """Bagged trees that weigh a fresh random subset of the features at each node."""

    name = "forest"
    n_estimators: Learners = 100
    _: KW_ONLY
    max_features: Literal["auto"] | Features = "auto"  # type: ignore[assignment]
    min_samples_leaf: Count | None = None  # type: ignore[assignment]
    max_samples: Count | Fraction | None = None
    voting: Literal["soft", "hard"] = "soft"
    oob_score: bool = False

    def graded(self) -> Method:
        return replace(self, min_samples_leaf=self.min_samples_leaf or _MIXED_LEAF)

    def learn(self, job: Job) -> Fit:
        growing = {field.name: getattr(self, field.name) for field in fields(TreeOptions)}
        if self.max_features == "auto":
            growing["max_features"] = "sqrt" if job.data.classes else None
        growing["min_samples_leaf"] = self.min_samples_leaf or _leaf_size(job)
        return Bagging(
            DecisionTree(**growing),
            n_estimators=self.n_estimators,
            max_samples=self.max_samples,
            voting=self.voting,
            oob_score=self.oob_score,
        ).learn(job)


def _leaf_size(job: Job) -> int:
    """One row, unless a class's rows weigh half as much again as another's.

    Weights cannot sway a pure leaf, so with full trees class weights would do nothing.
    """
    if not job.data.classes:
        return 1
    counts = np.bincount(job.data.y, job.weights > 0)
    means = np.bincount(job.data.y, job.weights)[counts > 0] / counts[counts > 0]
    return _MIXED_LEAF if means.max() >= 1.5 * means.min() else 1


class _OutOfBag:
    """For each row, the mean reading of the members that did not draw it."""

    def __init__(self, data: Dataset, checkpoints: list[int]) -> None:
        self.counts = np.zeros(len(data))
        self._data, self._sums = data, np.zeros((len(data), data.width))
        self._members, self._checkpoints = 0, checkpoints
        self._progress: dict[int, float] = {}

    def add(self, rows: Array, readings: Floats) -> None:
        self._sums[rows] += readings
        self.counts[rows] += 1
        self._members += 1
        if self._members in self._checkpoints and self.counts.any():
            _, rows, answers, _ = self.held_out()
            self._progress[self._members] = error_of(answers, self._data.y[rows])

    def held_out(self) -> HeldOut:
        rows = np.flatnonzero(self.counts)
        means = self._sums[rows] / self.counts[rows, None]
        answers = probabilities_of(means, PROBABILITIES) if self._data.classes else means[:, 0]
        return HeldOut("out-of-bag", rows, answers, self._progress)
