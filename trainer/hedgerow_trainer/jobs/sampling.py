"""Every way that rows are drawn: bootstraps, samples, holdouts and folds."""

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.errors import InputError
from hedgerow_trainer.jobs.job import Job


class TooFewRowsError(InputError):
    """A method cannot draw the rows that it needs."""


def count_of(size: float | None, total: int, option: str) -> int:
    """A size as a number: an int is a count, a float a fraction of `total`, and None all of it."""
    if size is None:
        return total
    if isinstance(size, float | np.floating):
        return max(1, round(size * total))
    if size > total:
        raise TooFewRowsError(f"{option} is {size:,}, but there are only {total:,} to draw from")
    return int(size)


def bootstrap(job: Job, size: float | None) -> Floats:
    """The job's weights, each multiplied by how often its row was drawn with replacement."""
    rows = job.rows
    drawn = job.random().integers(len(rows), size=count_of(size, len(rows), "max_samples"))
    return job.weights * np.bincount(rows[drawn], minlength=len(job.weights))


def sample(job: Job, size: float | None) -> Array:
    """Rows drawn without replacement."""
    rows = job.rows
    return job.random().permutation(rows)[: count_of(size, len(rows), "max_samples")]


def holdout(job: Job, fraction: float) -> Array:
    """About that fraction of each class's rows. Some row is held out, and some row is not."""
    rows = _shuffled(job)
    count = min(max(1, round(fraction * len(rows))), len(rows) - 1)
    return np.sort(rows[((np.arange(count) + 0.5) * len(rows) / count).astype(int)])


def folds(job: Job, count: int) -> list[Array]:
    """Disjoint parts of the rows, with each class dealt evenly among them."""
    rows = _shuffled(job)
    return [np.sort(rows[first::count]) for first in range(min(count, len(rows)))]


def _shuffled(job: Job) -> Array:
    rows = job.random().permutation(job.rows)
    if len(rows) < 2:
        raise TooFewRowsError("this method holds rows out, so it cannot learn from 1 sample")
    if not job.data.classes:
        return rows
    return rows[np.argsort(job.data.y[rows].astype(np.int16), kind="stable")]
