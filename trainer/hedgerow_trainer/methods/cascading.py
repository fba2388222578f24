"""Members in series: a cheap stage answers when it is sure, and the rest go on to the next."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from math import log2

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import InputError
from hedgerow.model import SHARES, Cascade, Learner, Tree, Vote
from hedgerow_trainer.learning.calibration import calibrated_on
from hedgerow_trainer.learning.dataset import Dataset
from hedgerow_trainer.learning.holding import HOLDOUT
from hedgerow_trainer.learning.jobs import Fit, Job
from hedgerow_trainer.learning.options import Part, Probability
from hedgerow_trainer.learning.sampling import holdout
from hedgerow_trainer.methods.bagging import Forest
from hedgerow_trainer.methods.committees import Committee, seated
from hedgerow_trainer.methods.method import CLASSIFYING, Method, options

NEVER = 2.0  # A threshold that no probability reaches.


@options
class Cascading(Committee):
    """A stage answers if its largest probability reaches its threshold.

    Unless `thresholds` are given, they are the lowest that cost at most `accuracy_loss`, beside the
    last stage alone, on held-out rows.
    """

    name = "cascade"
    tasks = CLASSIFYING
    _: KW_ONLY
    thresholds: Sequence[Probability] | None = None
    accuracy_loss: Probability = 0.002
    validation_fraction: Part = HOLDOUT

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        stages = len(self.members(data))
        if self.thresholds is not None and len(self.thresholds) != stages - 1:
            raise InputError(
                "a cascade needs a threshold for each stage but the last: "
                f"here {stages - 1}, not {len(self.thresholds)}"
            )

    def defaults(self, data: Dataset) -> dict[str, Method]:
        depth = self.max_depth or round(8 * log2(data.classes))
        return {"scout": Forest(8, max_depth=depth), "forest": self.sized(Forest())}

    def learn(self, job: Job) -> Fit:
        job = job.part(0, reads="probabilities")
        stages, notes = seated(self.trained(job), job.reads)
        if self.thresholds is not None:
            return Fit(Cascade(stages, np.array(self.thresholds, np.float64)), notes)
        held = job.only(holdout(job, self.validation_fraction))
        trials = [fit.learner for fit in self.trained(job.without(held.rows)).values()]
        final = list(stages)
        for at, (trial, stage) in enumerate(zip(trials[:-1], stages, strict=False)):
            trials[at], learner = _tempered(trial, stage.learner, held)
            final[at] = replace(stage, learner=learner)
        thresholds, notes["answered"] = self._choose(trials, held)
        return Fit(Cascade(tuple(final), np.array(thresholds)), notes)

    def _choose(self, trials: list[Learner], held: Job) -> tuple[list[float], list[float]]:
        """The thresholds, and the share of the held-out rows that each stage then answers."""
        rows = held.rows
        *early, last = (held.data.answers(trial, rows) for trial in trials)
        truths, shares = held.data.y[rows], held.weights[rows] / held.weights.sum()
        waiting, spent = np.ones(len(rows), bool), 0.0
        thresholds, answered = [], []
        for stage, answers in enumerate(early, 1):
            sureness = answers.max(axis=1)
            costs = shares * (1.0 * (last.argmax(1) == truths) - (answers.argmax(1) == truths))
            budget = self.accuracy_loss * stage / len(early) - spent
            thresholds.append(_lowest_threshold(sureness[waiting], costs[waiting], budget))
            decided = waiting & (sureness >= thresholds[-1])
            answered.append(float(shares[decided].sum()))
            spent += costs[decided].sum()
            waiting &= ~decided
        return thresholds, [*answered, float(shares[waiting].sum())]


def _tempered(trial: Learner, final: Learner, held: Job) -> tuple[Learner, Learner]:
    """Both with a calibrated link, or else a few trees that agree would claim to be certain."""
    if isinstance(trial, Tree | Vote) and isinstance(final, Tree | Vote) and trial.link == SHARES:
        link = calibrated_on(held, trial)
        return replace(trial, link=link), replace(final, link=link)
    return trial, final


def _lowest_threshold(sureness: Floats, costs: Floats, budget: float) -> float:
    """Lower the threshold until the next step would overspend."""
    levels, level_of = np.unique(-sureness, return_inverse=True)
    affordable = np.cumsum(np.bincount(level_of, costs)) <= budget + 1e-12
    steps = int(np.logical_and.accumulate(affordable).sum())
    return float(-levels[steps - 1]) if steps else NEVER
