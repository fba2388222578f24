"""The threads that share a large batch. Kernels drop the GIL, so ordinary threads serve."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path
from typing import TypeVar

from hedgerow.engine.kernels.keys import LANES

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_WORTH_A_THREAD = 150_000  # nanoseconds of work
_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


@cache
def available(cgroup: Path = _CGROUP) -> int:
    """The processors that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # No such cgroup, or its quota is "max".
            quota, period = map(int, " ".join((cgroup / f).read_text() for f in files).split())
            if quota > 0:
                return min(cores or 1, ceil(quota / period))
    return cores or 1


def in_spans(
    work: Callable[[slice], _Result], rows: int, cost: float, longest: int, threads: int | None
) -> list[_Result]:
    """Work through equal spans of rows, on as many threads as pay. `cost` is a row's, in ns."""
    threads = max(1, min(threads or available(), int(rows * cost // _WORTH_A_THREAD)))
    if threads == 1 and rows <= longest:
        return [work(slice(0, rows))]
    size = ceil(rows / (threads * ceil(rows / (threads * longest))))
    size = min(longest, ceil(size / LANES) * LANES) if size > LANES else size
    return _share(work, [slice(start, start + size) for start in range(0, rows, size)], threads)


def _share(work: Callable[[_Job], _Result], jobs: Sequence[_Job], threads: int) -> list[_Result]:
    """Each job's result. The caller works too, so a busy pool never makes it wait to start."""
    results: dict[int, _Result] = {}
    waiting = iter(list(enumerate(jobs)))

    def drain() -> None:
        for index, job in waiting:
            results[index] = work(job)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, len(jobs)) - 1)]
    try:
        drain()
    finally:
        started = [future for future in helpers if not future.cancel()]
    for future in started:
        future.result()
    return [results[index] for index in range(len(jobs))]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(available(), thread_name_prefix="hedgerow-score")
