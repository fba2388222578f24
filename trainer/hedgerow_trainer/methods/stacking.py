"""Stacking: a combiner learns from what the members say of rows that they did not see."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import Learner, Reading, Stack, Vote, combiner_schema
from hedgerow_trainer.importances import spreads_of
from hedgerow_trainer.learning.dataset import Dataset
from hedgerow_trainer.learning.holding import FOLDS, HOLDOUT, cross_validated
from hedgerow_trainer.learning.jobs import Fit, Job
from hedgerow_trainer.learning.options import Count, Part, Several, Share
from hedgerow_trainer.learning.sampling import folds, holdout, sample
from hedgerow_trainer.methods.committees import Committee, linear_for, seated
from hedgerow_trainer.methods.method import Method, options


class _Outputs(NamedTuple):
    """The members, and their readings on rows that they, or their stand-ins, did not see."""

    fits: list[Fit]
    rows: Array
    readings: list[Floats]


@options
class Stacking(Committee):
    """The combiner, `final_estimator`, learns from out-of-fold outputs.

    With `holdout` or `max_samples` it learns from one common holdout instead, and each member from
    its own sample of the other rows.
    """

    name = "stack"
    final_estimator: Method | None = None
    _: KW_ONLY
    cv: Several = FOLDS
    passthrough: bool = False
    reads: Reading = "scores"
    holdout: Part | None = None
    max_samples: Count | Share | Sequence[Count | Share] | None = None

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
        members, notes = seated(dict(zip(named, fits, strict=True)), reads)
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
        parts = folds(job, self.cv)
        tasks = list(product(range(len(methods)), [None, *range(len(parts))]))
        results = job.spread(partial(_fold, methods, parts), tasks)
        fits: list[Fit] = []
        readings: list[list[Floats]] = [[] for _ in methods]
        for (member, _), result in zip(tasks, results, strict=True):
            if isinstance(result, Fit):
                fits.append(result)
            else:
                readings[member].append(result)
        scales = (_scale(fit.learner, job.reads) for fit in fits)
        scaled = [scale * np.vstack(each) for scale, each in zip(scales, readings, strict=True)]
        return _Outputs(fits, np.concatenate(parts), scaled)

    def _common_holdout(self, methods: list[Method], job: Job) -> _Outputs:
        held, given = holdout(job, self.holdout or HOLDOUT), self.max_samples
        sizes = given if isinstance(given, Sequence) else [given] * len(methods)
        fits = []
        for key, (method, size) in enumerate(zip(methods, sizes, strict=True)):
            rest = job.without(held).part(key, reads="probabilities")
            fits.append(method.learn(rest.only(sample(rest, size)).part(0)))
        return _Outputs(fits, held, [job.data.read(fit.learner, job.reads, held) for fit in fits])


def _fold(
    methods: list[Method], parts: list[Array], job: Job, task: tuple[int, int | None]
) -> Fit | Floats:
    """A member's readings on one fold or, with no fold, the member itself, from all rows."""
    member, fold = task
    if fold is None:
        return methods[member].learn(job.part(member, reads="probabilities"))
    learner = methods[member].learn(job.part(member).without(parts[fold]).part(fold)).learner
    return job.data.read(learner, job.reads, parts[fold]) / _scale(learner, job.reads)


def _scale(learner: Learner, reads: Reading) -> float:
    """A booster's scores and temperature grow with its total say, which differs between folds."""
    if isinstance(learner, Vote) and reads == "scores":
        return float(learner.weights.sum()) or 1.0
    return 1.0
