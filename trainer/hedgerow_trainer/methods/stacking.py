"""Stacking: a combiner learns from what the members say of rows that they did not see."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from pydantic import InstanceOf

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.model import Learner, Reading, Stack, Vote, combiner_schema
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.importances import spreads_of
from hedgerow_trainer.evaluation.validation import FOLDS, HOLDOUT, cross_validated
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import folds, holdout, sample
from hedgerow_trainer.methods.bagging import Bagging, Forest
from hedgerow_trainer.methods.committees import Committee, as_members, linear_for
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.methods.options import Count, Fraction, ProperFraction, Several

_AMPLE_BAG = 50  # members, of which about 18 have not drawn any one row


class _Outputs(NamedTuple):
    """The members, and their readings on rows that they, or their stand-ins, did not see."""

    fits: list[Fit]
    rows: Array
    readings: list[Floats]


class Stacking(Committee):
    """The combiner, `final_estimator`, learns from out-of-fold outputs.

    Those come from `cv` folds. If that is unset there are five, and a large bag or forest gives its
    out-of-bag outputs, which spares training it five more times.

    With `holdout` or `max_samples` it learns from one common holdout instead, and each member from
    its own sample of the other rows.
    """

    name = "stack"
    final_estimator: InstanceOf[Method] | None = None
    _: KW_ONLY
    cv: Several | None = None
    passthrough: bool = False
    reads: Reading = "scores"
    holdout: ProperFraction | None = None
    max_samples: Count | Fraction | Sequence[Count | Fraction] | None = None

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        self.require_each("max_samples", self.max_samples, len(self.members(data)))

    def learn(self, job: Job) -> Fit:
        data, named = job.data, self.members(job.data)
        reads = self.reads if data.classes else "label"
        gather = self._common_holdout if self.holdout or self.max_samples else self._out_of_fold
        fits, rows, readings = gather(list(named.values()), job.part(0, reads=reads))
        inputs = Dataset(
            combiner_schema(data.schema, tuple(named), self.passthrough),
            np.hstack([*readings, data.floats(rows)] if self.passthrough else readings),
            data.y[rows],
        )
        combiner = self.final_estimator or linear_for(data)
        combining = replace(job.part(1, job.weights[rows]), data=inputs)
        members, notes = as_members(dict(zip(named, fits, strict=True)), reads)
        stack = Stack(members, combiner.learn(combining).learner, self.passthrough)
        notes["combiner"] = {"rows": len(rows), "spreads": spreads_of(inputs.x)}
        if not job.assess:
            return Fit(stack, notes)
        scored = cross_validated(combiner.learn, combining, whole=True)
        source = "out-of-fold" if len(rows) == len(job.rows) else "holdout"
        return Fit(
            stack, notes, scored._replace(source=source, rows=rows[scored.rows], progress={})
        )

    def _out_of_fold(self, methods: list[Method], job: Job) -> _Outputs:
        parts = folds(job, self.cv or FOLDS)
        fits: dict[int, Fit] = {}
        readings = np.empty((len(methods), len(job.data), job.data.width))
        for member, method in enumerate(methods if self.cv is None else ()):
            if bagged := _out_of_bag(method, job.part(member)):
                fits[member], readings[member, job.rows] = bagged
        folded = [member for member in range(len(methods)) if member not in fits]
        tasks = list(product(folded, [*parts, None]))
        results = job.spread(partial(_fold, methods), tasks)
        for (member, rows), result in zip(tasks, results, strict=True):
            if isinstance(result, Fit):
                fits[member] = result
                readings[member, job.rows] *= _scale(result.learner, job.reads)
            else:
                readings[member, rows] = result
        return _Outputs([fits[at] for at in sorted(fits)], job.rows, [*readings[:, job.rows]])

    def _common_holdout(self, methods: list[Method], job: Job) -> _Outputs:
        held, given = holdout(job, self.holdout or HOLDOUT), self.max_samples
        sizes = given if isinstance(given, Sequence) else [given] * len(methods)
        fits = []
        for key, (method, size) in enumerate(zip(methods, sizes, strict=True)):
            rest = job.without(held).part(key, reads="probabilities")
            fits.append(method.learn(rest.only(sample(rest, size)).part(0)))
        return _Outputs(fits, held, [job.data.read(fit.learner, job.reads, held) for fit in fits])


def _out_of_bag(method: Method, job: Job) -> tuple[Fit, Floats] | None:
    """A large bag has folds of its own: each row is read from the members that did not draw it."""
    if not isinstance(method, Forest | Bagging) or method.n_estimators < _AMPLE_BAG:
        return None
    fit = method.learn(replace(job, reads="probabilities", assess=True))
    if fit.held_out is None or len(fit.held_out.rows) < len(job.rows):
        return None
    answers = fit.held_out.answers.reshape(len(job.rows), -1)
    scores = np.diff(answers) if job.data.classes == 2 else answers
    return fit, links.read(scores, fit.learner.link, job.reads)


def _fold(methods: list[Method], job: Job, task: tuple[int, Array | None]) -> Fit | Floats:
    """A member's readings on one fold's rows or, with no fold, the member itself, from all rows."""
    member, rows = task
    if rows is None:
        return methods[member].learn(job.part(member, reads="probabilities"))
    learner = methods[member].learn(job.part(member).without(rows).part(int(rows[0]))).learner
    return job.data.read(learner, job.reads, rows) / _scale(learner, job.reads)


def _scale(learner: Learner, reads: Reading) -> float:
    """A booster's scores and temperature grow with its total weight, which differs by fold."""
    if isinstance(learner, Vote) and reads == "scores":
        return float(learner.weights.sum()) or 1.0
    return 1.0
