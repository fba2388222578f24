"""The boosting loop. A variant supplies one step: from a learner to its alpha and row weights."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine.links import choose
from hedgerow.errors import InputError
from hedgerow.model import Learner, Link, Median, Reading, Vote
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.calibration import calibrated_on
from hedgerow_trainer.evaluation.validation import AMPLE_HOLDOUT, HOLDOUT, Fold, held_out
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import holdout
from hedgerow_trainer.members import numbered
from hedgerow_trainer.methods.options import Count, Fraction, ProperFraction
from hedgerow_trainer.methods.trees import Wrapping

_FEWEST_HELD = 20  # rows; a table that cannot spare them gets the textbook link
_LIGHTEST = 1e-100  # of a row's first weight; at zero the row would vanish, and its errors with it
_ROUNDING = 1e-12

LIMIT = "it reached the round limit"
PERFECT = "a learner made no mistake"
CHANCE = "a learner was no better than chance"
ACCURATE = "it reached the target accuracy"
STALLED = "the error on held-out rows stopped falling"


class Step(NamedTuple):
    learner: Learner
    error: float
    alpha: float
    factors: Floats  # what each row's weight is multiplied by; the loop reuses this array


class Run(NamedTuple):
    ensemble: Vote | Median
    rounds: list[dict[str, float]]
    stopped: str


class Boosting(Wrapping):
    """Each round fits a learner to weights that stress the mistakes of those before it."""

    reads: ClassVar[Reading] = "label"
    _: KW_ONLY
    target_accuracy: Fraction | None = None
    early_stopping: bool = False
    n_iter_no_change: Count = 20
    validation_fraction: ProperFraction = HOLDOUT

    @abstractmethod
    def limit(self, job: Job) -> int:
        """The most rounds to run."""

    @abstractmethod
    def step(self, fit: Fit, job: Job) -> Step:
        """Judge a learner that was just fitted to the job's weights."""

    def textbook_link(self) -> Link:
        return Link("softmax", 0.5)

    def learner_for(self, job: Job) -> Callable[[Job], Fit]:
        """What gives each round of a run its learner."""
        return self.weak(job.data).learn

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        if self.target_accuracy is not None and not data.classes:
            raise InputError("target_accuracy needs classes, but the target is a number")

    def learn(self, job: Job) -> Fit:
        """A calibration fit without some rows sets the temperature and, if asked, when to stop."""
        limit = self.limit(job)
        calibrating = bool(job.data.classes) and job.reads == "probabilities"
        spare = len(job.rows) * self.validation_fraction >= _FEWEST_HELD
        if not (spare and (calibrating or self.early_stopping)):
            return self._finish(self._run(job, limit), job)
        held = holdout(job, self.validation_fraction)
        run_without = partial(self._run, job.without(held), limit)
        if self.early_stopping:
            calibration = run_without(_Score(job.only(held)))
            run = self._run(job, len(calibration.rounds))
            if run.stopped == LIMIT and len(run.rounds) < limit:
                run = run._replace(stopped=STALLED)
        else:
            calibration, run = job.workers.together(run_without, partial(self._run, job, limit))
        judged = calibration.ensemble
        if isinstance(judged, Vote) and isinstance(run.ensemble, Vote):
            judged = replace(judged, link=calibrated_on(job.only(held), judged))
            run = run._replace(ensemble=replace(run.ensemble, link=_carried(judged, run.ensemble)))
        fit = self._finish(run, job)
        if job.assess and len(held) >= AMPLE_HOLDOUT:
            return replace(fit, held_out=held_out("holdout", job.data, [Fold(judged, held)]))
        return fit

    def _run(self, job: Job, limit: int, watched: "_Score | None" = None) -> Run:
        data, learn, total = job.data, self.learner_for(job), job.weights.sum()
        weights, lightest = job.weights, job.weights * _LIGHTEST
        chance = (1 - 1 / data.classes if data.classes else 0.5) - _ROUNDING
        trained = _Score(job) if self.target_accuracy else None
        learners: list[Learner] = []
        rounds: list[dict[str, float]] = []
        stopped = LIMIT
        job.workers.report(expected=limit)
        for key in range(limit):
            part = job.part(key, weights, "label").alone()
            step = self.step(learn(part), part)
            if step.error >= chance and learners:
                stopped = CHANCE
                break
            weights = np.multiply(step.factors, weights, out=step.factors)
            z = float(weights.sum() / total)
            weights = np.maximum(np.divide(weights, z, out=weights), lightest, out=weights)
            learners.append(step.learner)
            rounds.append({"error": step.error, "alpha": step.alpha, "z": z})
            job.workers.report(done=1)
            stalled = watched and watched.stalls(step, self.reads, self.n_iter_no_change)
            if step.error >= chance or step.error == 0:
                stopped = CHANCE if step.error else PERFECT
            elif trained and 1 - trained.add(step, self.reads) >= (self.target_accuracy or 1):
                stopped = ACCURATE
            elif stalled:
                stopped = STALLED
            if stopped != LIMIT:
                break
        job.workers.report(expected=len(rounds) - limit)
        kept = watched.best_round if watched else len(rounds)
        return Run(self._ensemble(learners[:kept], rounds[:kept], data), rounds[:kept], stopped)

    def _ensemble(
        self, learners: list[Learner], rounds: list[dict[str, float]], data: Dataset
    ) -> Vote | Median:
        members = numbered(learners, self.reads, "round")
        alphas = np.array([each["alpha"] for each in rounds])
        if not data.classes:
            return Median(members, alphas if alphas.any() else alphas + 1)
        return Vote(members, alphas, np.zeros(data.width), self.textbook_link())

    def _finish(self, run: Run, job: Job) -> Fit:
        classes = job.data.classes
        if job.root and classes and run.rounds[0]["error"] >= 1 - 1 / classes - _ROUNDING:
            raise InputError(
                "the first weak learner is no better than chance, so boosting cannot start. "
                "Try deeper trees: --max-depth 3 (in Python, max_depth=3)."
            )
        notes = {"rounds": run.rounds, "stopped": run.stopped}
        temperature = {"temperature": run.ensemble.link.temperature} if classes else {}
        return Fit(run.ensemble, notes | temperature)


def _carried(calibration: Vote, final: Vote) -> Link:
    """The calibration fit's link, for an ensemble whose scores have another scale.

    The two runs may stop at very different rounds, so what carries over is the meaning of a margin
    as a fraction of the total weight.
    """
    before, after = float(calibration.weights.sum()), float(final.weights.sum())
    if not before or not after:
        return final.link
    return Link("softmax", calibration.link.temperature * after / before)


class _Score:
    """The error on a job's rows, as rounds are added. For numbers it is that of the mean answer."""

    def __init__(self, job: Job) -> None:
        rows: Array = job.rows
        self._data = Dataset(job.data.schema, job.data.x[rows], job.data.y[rows])
        self._weights = job.weights[rows]
        self._scores, self._alpha = np.zeros((len(rows), job.data.width)), 0.0
        self._errors: list[float] = []

    @property
    def best_round(self) -> int:
        return int(np.argmin(self._errors)) + 1

    def add(self, step: Step, reads: Reading) -> float:
        self._scores += step.alpha * self._data.read(step.learner, reads)
        self._alpha += step.alpha
        if self._data.classes:
            losses = choose(self._scores) != self._data.y
        else:
            losses = (self._scores[:, 0] / (self._alpha or 1) - self._data.y) ** 2
        self._errors.append(float(np.average(losses, weights=self._weights)))
        return self._errors[-1]

    def stalls(self, step: Step, reads: Reading, patience: int) -> bool:
        self.add(step, reads)
        return len(self._errors) - self.best_round >= patience
