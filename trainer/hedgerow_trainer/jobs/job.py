"""What a method is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hedgerow.arrays import Array, Floats, Ints
from hedgerow.engine.links import choose
from hedgerow.model import Learner, Reading, Tree
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.jobs.workers import ALONE, Workers

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False)
class Job:
    """Rows to learn from. A row of weight 0 is absent, so folds and samples copy no table."""

    data: Dataset
    weights: Floats
    seed: int
    workers: Workers = ALONE
    reads: Reading = "probabilities"  # Only probabilities are worth the cost of calibrating.
    root: bool = False  # The learner will be the whole model.
    assess: bool = False  # The caller wants `Fit.held_out`, if the method has it nearly for free.

    @cached_property
    def rows(self) -> Array:
        """The rows that are present."""
        return np.flatnonzero(self.weights > 0)

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def part(self, key: int, weights: Floats | None = None, reads: Reading | None = None) -> Job:
        """A job within this one. Each `key` gives it a random stream of its own."""
        seed = int(np.random.SeedSequence([self.seed, key]).generate_state(1, np.uint64)[0]) >> 1
        weights = self.weights if weights is None else weights
        return Job(self.data, weights, seed, self.workers, reads or self.reads)

    def only(self, rows: Array) -> Job:
        weights = np.zeros_like(self.weights)
        weights[rows] = self.weights[rows]
        return replace(self, weights=weights)

    def without(self, rows: Array) -> Job:
        weights = self.weights.copy()
        weights[rows] = 0
        return replace(self, weights=weights)

    def alone(self) -> Job:
        """The same job, on one thread and reporting no progress."""
        return replace(self, workers=ALONE)

    def spread(
        self, work: Callable[[Job, _Item], _Result], items: Sequence[_Item]
    ) -> Iterator[_Result]:
        """`work(job, item)` for each item, on the workers."""
        rest = partial(Job, weights=self.weights, seed=self.seed, reads=self.reads)
        return self.workers.map(partial(_resume, work, rest), self.data, items)


def _resume(
    work: Callable[[Job, _Item], _Result], job: Callable[[Dataset], Job], data: Dataset, item: _Item
) -> _Result:
    return work(job(data), item)


class HeldOut(NamedTuple):
    """Answers for rows that their learner did not see."""

    source: str
    rows: Array
    answers: Floats  # as `Dataset.answers` gives them
    progress: Mapping[int, float] = {}  # the error on these rows, by the number of learners


@dataclass(frozen=True, eq=False)
class Fit:
    """A learner, and `notes` on its training for the model's record."""

    learner: Learner
    notes: Mapping[str, Any] = field(default_factory=dict)
    held_out: HeldOut | None = None
    leaves: Ints | None = None  # for a tree that was just grown: where each present row ended

    def labels(self, data: Dataset) -> Array:
        """Each row's class index, or number. Those of rows that were absent may mean nothing."""
        if isinstance(self.learner, Tree) and self.leaves is not None:
            scores = self.learner.leaf_scores(data.classes)
            return (choose(scores) if data.classes else scores[:, 0]).take(self.leaves)
        readings = data.read(self.learner, "label")
        return choose(readings) if data.classes else readings[:, 0]
