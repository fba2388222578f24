"""Answers on rows that a learner did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError
from hedgerow.model import Learner, Median, Vote
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.evaluation.metrics import error_of
from hedgerow_trainer.jobs.job import Fit, HeldOut, Job
from hedgerow_trainer.jobs.sampling import folds, holdout

FOLDS = 5
HOLDOUT = 0.2
AMPLE_HOLDOUT = 400  # rows; with fewer, metrics come from folds, in which every row counts

_CHECKPOINTS = 16
_FEW_MEMBERS = 5  # Up to here an ensemble is a design, not a series whose progress means anything.


class Fold(NamedTuple):
    """A learner, and rows that it did not see."""

    learner: Learner
    rows: Array


def cross_validated(learn: Callable[[Job], Fit], job: Job, whole: bool = False) -> HeldOut:
    """Train again without some rows, and answer those.

    That is one holdout if it is ample, unless `whole` asks for every row, and otherwise folds.
    """
    if not whole and len(job.rows) * HOLDOUT >= AMPLE_HOLDOUT:
        rows = holdout(job, HOLDOUT)
        fold = Fold(learn(job.part(0).without(rows)).learner, rows)
        return held_out("holdout", job.data, [fold])
    fitted = job.spread(partial(_fold, learn), folds(job, FOLDS))
    return held_out("out-of-fold", job.data, list(fitted))


def _fold(learn: Callable[[Job], Fit], job: Job, rows: Array) -> Fold:
    return Fold(learn(job.without(rows)).learner, rows)


def held_out(source: str, data: Dataset, fitted: Sequence[Fold]) -> HeldOut:
    rows = np.concatenate([fold.rows for fold in fitted])

    def answers(members: int) -> Floats:
        return np.concatenate([data.answers(_first(members, each), at) for each, at in fitted])

    longest = max(_length(fold.learner) for fold in fitted)
    counts = checkpoints(longest) if longest > _FEW_MEMBERS else []
    progress = {count: error_of(answers(count), data.y[rows]) for count in counts}
    return HeldOut(source, rows, answers(longest), progress)


def apart(validation: Dataset, training: Dataset) -> tuple[Dataset, int]:
    """The validation rows that are no copies of training rows, and the number of those that are.

    Where rows repeat by nature, new ones match training rows about as often as those match each
    other. Such matches stay, since production will have them too.
    """
    own, theirs = (
        np.fromiter(
            map(hash, zip(map(bytes, each.x + 0.0), each.y.tolist(), strict=True)), np.int64
        )
        for each in (validation, training)
    )
    distinct, counts = np.unique(theirs, return_counts=True)
    copies, natural = np.isin(own, distinct), counts[counts > 1].sum() / len(theirs)
    margin = 4 * np.sqrt(natural * (1 - natural) * (1 / len(own) + 1 / len(theirs)))
    if copies.mean() <= natural + margin and not np.array_equal(own, theirs):
        return validation, 0
    if copies.mean() > 0.9:
        raise InputError(
            f"{copies.sum():,} of the {len(own):,} rows of the validation table are in the "
            "training table, so its metrics would flatter the model. Give other rows."
        )
    return Dataset(training.schema, validation.x[~copies], validation.y[~copies]), int(copies.sum())


def checkpoints(members: int) -> list[int]:
    """The sizes at which an ensemble's error is noted: closer early on, when it moves most."""
    return sorted({round(count) for count in np.geomspace(1, members, _CHECKPOINTS).tolist()})


def _length(learner: Learner) -> int:
    match learner:
        case Median(members) | Vote(members, gate=None):
            return len(members)
    return 1


def _first(count: int, learner: Learner) -> Learner:
    """The ensemble of the first members, with the same total weight."""
    if not isinstance(learner, Vote | Median) or count >= _length(learner):
        return learner
    weights = learner.weights[:count]
    scale = learner.weights.sum() / (weights.sum() or 1)
    return replace(learner, members=learner.members[:count], weights=weights * scale)
