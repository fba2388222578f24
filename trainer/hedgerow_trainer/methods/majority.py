"""The two boosters from the proof that weak learning is strong learning."""

from dataclasses import KW_ONLY
from functools import partial
from math import ceil, log, log2
from typing import Annotated

import numpy as np
from pydantic import Field

from hedgerow.arrays import Array, Floats
from hedgerow.model import Learner
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.validation import Fold, held_out
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import TooFewRowsError, folds, sample
from hedgerow_trainer.members import average, numbered
from hedgerow_trainer.methods.method import CLASSIFYING, Method
from hedgerow_trainer.methods.options import Count, Fraction, ProperFraction
from hedgerow_trainer.methods.trees import DecisionTree, Wrapping


class MajorityOfThree(Wrapping):
    """A second learner studies the first one's mistakes, and a third settles their disagreements.

    With `max_samples` the first two learn from samples, not from weights. With `levels` above 1,
    each of the three is itself such a majority.
    """

    name = "majority-of-three"
    tasks = CLASSIFYING
    _: KW_ONLY
    levels: Annotated[int, Field(ge=1, le=8)] = 1
    max_samples: Count | Fraction | None = None

    def default(self, data: Dataset) -> Method:
        """Three votes are too few for stumps to be of much use."""
        return DecisionTree(max_depth=self.max_depth or round(3 + 3 * log2(data.classes)))

    def learn(self, job: Job) -> Fit:
        return self._majority(self.levels, job)

    def _majority(self, levels: int, job: Job) -> Fit:
        data, present = job.data, job.weights > 0
        learn = partial(self._majority, levels - 1) if levels > 1 else self.weak(data).learn

        def trained(key: int, weights: Floats) -> tuple[Learner, Array]:
            learner = learn(job.part(key, weights, "label")).learner
            return learner, Fit(learner).labels(data)

        seen = job.weights if self.max_samples is None else self._sample(job)
        first, its_labels = trained(0, seen)
        wrong = its_labels != data.y
        learners = [first]
        if (wrong & present).any() and (~wrong & present).any():
            second, other_labels = trained(1, self._half_wrong(job, wrong, seen))
            if (disputed := job.weights * (its_labels != other_labels)).any():
                learners += [second, trained(2, disputed)[0]]
        # With more than two classes all three may differ, and then the third must win.
        alphas = np.array([1, 1, 1 + 0.01 * (data.classes > 2)])[: len(learners)]
        return Fit(average(numbered(learners, "label", "learner"), data.classes, alphas))

    def _sample(self, job: Job) -> Floats:
        size = self.max_samples
        if isinstance(size, int):  # Deeper levels are handed fewer and fewer rows.
            size = min(size, len(job.rows))
        return job.only(sample(job, size)).weights

    def _half_wrong(self, job: Job, wrong: Array, seen: Floats) -> Floats:
        """Weights under which the first learner is no better than a coin."""
        if self.max_samples is None:
            masses = np.bincount(wrong, job.weights)
            return np.asarray(job.weights * (masses.sum() / 2 / masses)[wrong.view(np.uint8)])
        rows = job.part(3).random().permutation(job.rows)
        fresh = rows[seen[rows] == 0]
        rows = fresh if 0 < wrong[fresh].sum() < len(fresh) else rows
        missed, hit = rows[wrong[rows]], rows[~wrong[rows]]
        half = min(len(missed), len(hit))
        return job.only(np.concatenate([missed[:half], hit[:half]])).weights


class ConfidenceBoosting(Wrapping):
    """The best of several runs on disjoint rows, for a learner that succeeds only half the time.

    With probability 1 - `delta`, some run succeeds and the winner is within `epsilon` of the best.
    """

    name = "confidence"
    tasks = CLASSIFYING
    _: KW_ONLY
    epsilon: Annotated[float, Field(ge=0.0001, le=1)] = 0.1
    delta: ProperFraction = 0.05

    def default(self, data: Dataset) -> Method:
        return DecisionTree(max_depth=self.max_depth, min_samples_leaf=5)

    def learn(self, job: Job) -> Fit:
        runs = ceil(1 - log2(self.delta))
        fresh = ceil(2 / self.epsilon**2 * (log(4 * runs) - log(self.delta)))
        if (found := len(job.rows)) < fresh + runs:
            raise TooFewRowsError(
                f"confidence boosting needs at least {fresh + runs:,} rows: {fresh:,} to score its "
                f"{runs} runs, and more to train them. It has {found:,} sample{'s' * (found > 1)}. "
                "Bring more, or raise epsilon or delta."
            )
        held = np.sort(sample(job, fresh))
        parts = folds(job.without(held), runs)
        learners, errors = zip(*job.spread(partial(self._run, held), parts), strict=True)
        best = learners[int(np.argmin(errors))]
        guarantee = (
            f"with probability {1 - self.delta / 2:g}, the error of the run that was kept is "
            f"within {self.epsilon:g} of the best run's"
        )
        notes = {"runs": runs, "scored_on": fresh, "errors": list(errors), "guarantee": guarantee}
        scored = held_out("holdout", job.data, [Fold(best, held)]) if job.assess else None
        return Fit(best, notes, scored)

    def _run(self, held: Array, job: Job, rows: Array) -> tuple[Learner, float]:
        learner = self.weak(job.data).learn(job.only(rows).part(int(rows[0]))).learner
        wrong = job.data.answers(learner, held).argmax(axis=1) != job.data.y[held]
        return learner, float(np.average(wrong, weights=job.weights[held]))
