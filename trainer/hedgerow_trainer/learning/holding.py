"""Answers on rows that a learner did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import Learner, Median, Vote
from hedgerow_trainer.learning.dataset import Dataset
from hedgerow_trainer.learning.jobs import Fit, HeldOut, Job
from hedgerow_trainer.learning.sampling import folds, holdout
from hedgerow_trainer.measures import error_of

FOLDS = 5
HOLDOUT = 0.2
AMPLE_HOLDOUT = 400  # rows; with fewer, figures come from folds, in which every row counts

_CHECKPOINTS = 16
_FEW_MEMBERS = 5  # Up to here an ensemble is a design, not a series whose progress means anything.


class Trial(NamedTuple):
    """A learner, and rows that it did not see."""

    learner: Learner
    rows: Array


def cross_validated(learn: Callable[[Job], Fit], job: Job, whole: bool = False) -> HeldOut:
    """Train again without some rows, and answer those.

    That is one holdout if it is ample, unless `whole` asks for every row, and otherwise folds.
    """
    if not whole and len(job.rows) * HOLDOUT >= AMPLE_HOLDOUT:
        rows = holdout(job, HOLDOUT)
        trial = Trial(learn(job.part(0).without(rows)).learner, rows)
        return held_out("holdout", job.data, [trial])
    trials = job.spread(partial(_trial, learn), folds(job, FOLDS))
    return held_out("out-of-fold", job.data, list(trials))


def _trial(learn: Callable[[Job], Fit], job: Job, rows: Array) -> Trial:
    return Trial(learn(job.without(rows)).learner, rows)


def held_out(source: str, data: Dataset, trials: Sequence[Trial]) -> HeldOut:
    rows = np.concatenate([trial.rows for trial in trials])

    def answers(members: int) -> Floats:
        return np.concatenate([data.answers(_first(members, each), at) for each, at in trials])

    longest = max(_length(trial.learner) for trial in trials)
    counts = checkpoints(longest) if longest > _FEW_MEMBERS else []
    progress = {count: error_of(answers(count), data.y[rows]) for count in counts}
    return HeldOut(source, rows, answers(longest), progress)


def checkpoints(members: int) -> list[int]:
    """The sizes at which an ensemble's error is noted: closer early on, when it moves most."""
    return sorted({round(count) for count in np.geomspace(1, members, _CHECKPOINTS).tolist()})


def _length(learner: Learner) -> int:
    match learner:
        case Median(members) | Vote(members, gate=None):
            return len(members)
    return 1


def _first(count: int, learner: Learner) -> Learner:
    """The ensemble of the first members, with the same total say."""
    if not isinstance(learner, Vote | Median) or count >= _length(learner):
        return learner
    weights = learner.weights[:count]
    scale = learner.weights.sum() / (weights.sum() or 1)
    return replace(learner, members=learner.members[:count], weights=weights * scale)
