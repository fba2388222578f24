"""Members in series: a cheap stage answers when it is sure, and the rest go on to the next."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from math import log2

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import InputError
from hedgerow.model import PROBABILITIES, Cascade, Learner, Tree, Vote
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.calibration import calibrated_on
from hedgerow_trainer.evaluation.validation import HOLDOUT
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import holdout
from hedgerow_trainer.methods.bagging import Forest
from hedgerow_trainer.methods.committees import Committee, as_members
from hedgerow_trainer.methods.method import CLASSIFYING, Method
from hedgerow_trainer.methods.options import Probability, ProperFraction

NEVER = 2.0  # A threshold that no probability reaches.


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
    validation_fraction: ProperFraction = HOLDOUT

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
        stages, notes = as_members(self.trained(job), job.reads)
        if self.thresholds is not None:
            return Fit(Cascade(stages, np.array(self.thresholds, np.float64)), notes)
        held = job.only(holdout(job, self.validation_fraction))
        judged = [fit.learner for fit in self.trained(job.without(held.rows)).values()]
        final = list(stages)
        for at, (each, stage) in enumerate(zip(judged[:-1], stages, strict=False)):
            judged[at], learner = _tempered(each, stage.learner, held)
            final[at] = replace(stage, learner=learner)
        thresholds, notes["answered"] = self._choose(judged, held)
        return Fit(Cascade(tuple(final), np.array(thresholds)), notes)

    def _choose(self, judged: list[Learner], held: Job) -> tuple[list[float], list[float]]:
        """The thresholds, and the fraction of the held-out rows that each stage then answers."""
        rows = held.rows
        *early, last = (held.data.answers(each, rows) for each in judged)
        truths, fractions = held.data.y[rows], held.weights[rows] / held.weights.sum()
        waiting, spent = np.ones(len(rows), bool), 0.0
        thresholds, answered = [], []
        for stage, answers in enumerate(early, 1):
            sureness = answers.max(axis=1)
            costs = fractions * (1.0 * (last.argmax(1) == truths) - (answers.argmax(1) == truths))
            budget = self.accuracy_loss * stage / len(early) - spent
            thresholds.append(_lowest_threshold(sureness[waiting], costs[waiting], budget))
            decided = waiting & (sureness >= thresholds[-1])
            answered.append(float(fractions[decided].sum()))
            spent += costs[decided].sum()
            waiting &= ~decided
        return thresholds, [*answered, float(fractions[waiting].sum())]


def _tempered(judged: Learner, final: Learner, held: Job) -> tuple[Learner, Learner]:
    """Both with a calibrated link, or else a few trees that agree would claim to be certain."""
    if not isinstance(judged, Tree | Vote) or judged.link != PROBABILITIES:
        return judged, final
    assert isinstance(final, Tree | Vote)
    link = calibrated_on(held, judged)
    return replace(judged, link=link), replace(final, link=link)


def _lowest_threshold(sureness: Floats, costs: Floats, budget: float) -> float:
    """Lower the threshold until the next step would overspend."""
    levels, level_of = np.unique(-sureness, return_inverse=True)
    affordable = np.cumsum(np.bincount(level_of, costs)) <= budget + 1e-12
    steps = int(np.logical_and.accumulate(affordable).sum())
    return float(-levels[steps - 1]) if steps else NEVER
