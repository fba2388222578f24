"""Members that decide side by side: by average, majority, weighted vote or adaptive weights."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Literal

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.links import probabilities_of
from hedgerow.errors import InputError
from hedgerow.model import PROBABILITIES, SOFTMAX, Linear
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.validation import HOLDOUT
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import holdout
from hedgerow_trainer.members import average
from hedgerow_trainer.methods.committees import Committee, as_members
from hedgerow_trainer.methods.method import reading_for
from hedgerow_trainer.methods.options import ProperFraction, Weight
from hedgerow_trainer.methods.terms import Terms, one_blas_thread

_GATE_PENALTY = 1.0
_LEAST_LIKELIHOOD = 0.01  # A row that every member gets wrong must not dominate the gate's loss.


class Voting(Committee):
    """The mean of the members' probabilities or, with `voting="hard"`, of their labels.

    With `weights="adaptive"` a gate, fitted on held-out outputs, weighs the members for each row.
    """

    name = "vote"
    _: KW_ONLY
    voting: Literal["soft", "hard"] = "soft"
    weights: Literal["adaptive"] | Sequence[Weight] | None = None
    validation_fraction: ProperFraction = HOLDOUT

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        self.require_each("weights", self.weights, len(self.members(data)))
        if self.weights is not None and not any(self.weights):
            raise InputError("the members' weights are all zero")

    def learn(self, job: Job) -> Fit:
        job = job.part(0, reads=reading_for(self.voting, job.data))
        members, notes = as_members(self.trained(job), job.reads)
        if not isinstance(self.weights, str):
            return Fit(average(members, job.data.classes, self.weights), notes)
        vote = average(members, job.data.classes)
        gate = self._gate(job) if len(members) > 1 else None
        return Fit(replace(vote, weights=np.ones(len(members)), gate=gate), notes)

    def _gate(self, job: Job) -> Linear:
        data, held = job.data, holdout(job, self.validation_fraction)
        fits = self.trained(job.without(held)).values()
        readings = [data.read(fit.learner, job.reads, held) for fit in fits]
        truths, weights = data.y[held], job.weights[held]
        if data.classes:
            true = np.arange(len(held)), truths
            outputs = np.column_stack(
                [probabilities_of(each, PROBABILITIES)[true] for each in readings]
            )
        else:
            outputs = np.hstack(readings) - truths[:, None]
            outputs /= np.sqrt(np.mean(outputs**2)) or 1

        def loss(scores: Floats) -> tuple[float, Floats]:
            """The mixture's log loss or, where outputs are residuals, its squared error."""
            gated = probabilities_of(scores, SOFTMAX)
            mixed = (gated * outputs).sum(axis=1)
            if data.classes:
                likelihoods = mixed + _LEAST_LIKELIHOOD
                losses, slopes = -np.log(likelihoods), -1 / likelihoods
            else:
                losses, slopes = mixed**2 / 2, mixed
            pulls = gated * (outputs - mixed[:, None])
            return float(weights @ losses), (weights * slopes)[:, None] * pulls

        with one_blas_thread():
            terms = Terms(data, held, weights)
            return terms.linear(terms.minimise(loss, len(fits), _GATE_PENALTY, 0.02), SOFTMAX)
