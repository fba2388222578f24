"""A worker's memory budget.

What is in use is not added up, but read from the system, so nothing can be left out: models,
requests that are still arriving inside gRPC, answers that nobody reads. Work that is about to
allocate first gets a promise for that much, which counts until the work ends.
"""

import ctypes
import gc
import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock, RLock
from time import monotonic, sleep

import numpy as np
import psutil

from hedgerow.errors import ModelFileError
from hedgerow_proto.errors import OverloadedError
from hedgerow_server.settings import Settings, size_in_bytes

WAIT_SECONDS = 3  # for which a call waits for memory

_MIB = 2**20
_CGROUP = Path("/sys/fs/cgroup")
_LIMIT_FILES = "memory.max", "memory/memory.limit_in_bytes"
_SUPERVISOR = 64 * _MIB
_HEADROOM = 0.05  # of a container, for its kernel's buffers and its probes
_FOR_CALLS = 512 * _MIB  # where there is no limit
_LEAST_FOR_CALLS = 16 * _MIB
_MARGIN = 64 * _MIB  # It is never promised, since requests arrive before they can be refused.
_TRIFLE = _MIB // 4
_SLACK = 8 * _MIB  # of freed memory, which the heap may keep
_LOAD_WAIT_SECONDS = 30
_FRESH_SECONDS = 0.005  # The margin covers what can be allocated in so long.
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def worker_limit(settings: Settings, cgroup: Path = _CGROUP) -> int | None:
    """--max-memory, or else a worker's part of the container's limit, if there is one."""
    if settings.max_memory:
        return size_in_bytes(settings.max_memory)
    for file in _LIMIT_FILES:
        with suppress(OSError, ValueError):  # No such cgroup, or its limit is "max".
            if (limit := int((cgroup / file).read_text())) < 2**60:
                usable = limit * (1 - _HEADROOM) - _SUPERVISOR * (settings.workers > 1)
                return int(usable / settings.workers)
    return None


class Budget:
    def __init__(self, limit: int | None) -> None:
        self._limit, self._process = limit, psutil.Process()
        self._lock, self._load_turn = RLock(), Lock()
        self._floor = self._last_used = self.used()  # what the worker takes with no calls
        self._promised = self._loading = 0
        self._busy_at = self._held_at = self._trimmed_at = self._refused_at = self._read_at = 0.0
        self._stale = False  # A model has come or gone since the floor was measured.

    def used(self) -> int:
        resident: int = self._process.memory_info().rss
        return resident

    @property
    def limit(self) -> int:
        return self._limit or self._floor + self._loading + _FOR_CALLS

    @property
    def room(self) -> int:
        """The most that calls can be promised."""
        return (self._limit - self._floor if self._limit else _FOR_CALLS) - self.margin

    @property
    def margin(self) -> int:
        return min(_MARGIN, max(0, self.limit - self._floor) // 3)

    @property
    def is_awaited(self) -> bool:
        """True if some work has just been kept waiting for memory."""
        return monotonic() - self._refused_at < 0.1

    @property
    def is_busy(self) -> bool:
        """True if large work is under way, or has lately been."""
        return self._promised > _TRIFLE or self.is_awaited or monotonic() - self._busy_at < 1

    @property
    def is_idle(self) -> bool:
        """True if no large work is under way, or has just ended and is about to free its memory."""
        return self._promised <= _TRIFLE and monotonic() - self._busy_at > 0.02

    def free(self) -> int:
        return self.limit - self.margin - self._lately_used() - self._promised

    def is_at_edge(self) -> bool:
        """True if half of the margin is in use, even once freed memory has been given back."""
        edge = self.limit - self.margin // 2
        if self._lately_used() > edge:
            self.trim()
        return self._lately_used() > edge

    def promise(self, size: int) -> bool:
        with self._lock:
            if size > _TRIFLE and not self._has_free(size, may_trim=self.is_idle):
                return False
            self._promised += size
            return True

    def release(self, size: int) -> None:
        with self._lock:
            self._promised -= size
            if size > _TRIFLE:
                self._busy_at = monotonic()

    def refusal(self) -> OverloadedError:
        limit = f"{self.limit // _MIB:,} MiB of memory (--max-memory)"
        return OverloadedError(
            f"the server is at its limit of {limit}; try again later", "max-memory"
        )

    @contextmanager
    def loading(self, peak: int) -> Iterator[None]:
        """Memory for loading a model. It comes before that of calls which have yet to start."""
        with self._load_turn:
            if not self.could_load(peak):
                raise self._does_not_fit(peak)
            self._add_load(peak)
            deadline = monotonic() + _LOAD_WAIT_SECONDS
            while self._limit and not self._has_free(-self.margin, may_trim=True):
                if monotonic() > deadline:
                    self._add_load(-peak)
                    raise self._does_not_fit(peak)
                sleep(0.02)
        try:
            yield
        finally:
            self.trim()  # A server that is never quiet would keep the peak.
            self._add_load(-peak)

    def could_load(self, peak: int) -> bool:
        return not self._limit or self._floor + peak + _LEAST_FOR_CALLS <= self._limit

    def move_floor(self, change: int) -> None:
        """A model of about this size has come, or gone. The next quiet moment tells the truth."""
        with self._lock:
            self._floor += change
            self._stale = True

    def note_held(self) -> None:
        """Some call's request or answer is in transit, so what is in use is not the floor."""
        self._held_at = monotonic()

    def settle(self, quiet_seconds: float = 1) -> None:
        """If no large work is under way, give freed memory back, and measure the floor."""
        since = monotonic() - quiet_seconds
        if self._promised > _TRIFLE or max(self._busy_at, self._trimmed_at) > since:
            return
        if self._stale or self.used() > self._floor + _SLACK:
            self._stale = False
            gc.collect()  # It also empties Python's free lists, which pin whole blocks of memory.
            self.trim(again=True)
        with self._lock:
            used = self.used()
            self._floor = min(self._floor, used) if self._held_at > since else used

    def trim(self, again: bool = False) -> None:
        """Give freed memory back. If that has only just been done, do it only if told to."""
        if again or monotonic() - self._trimmed_at > 0.1:
            give_back()
            self._trimmed_at, self._read_at = monotonic(), 0

    def _lately_used(self) -> int:
        if (now := monotonic()) - self._read_at > _FRESH_SECONDS:
            self._last_used, self._read_at = self.used(), now
        return self._last_used

    def _has_free(self, size: int, may_trim: bool) -> bool:
        if may_trim and self.free() < size:
            self.trim()
        if self.free() < size:
            self._refused_at = monotonic()
            return False
        return True

    def _add_load(self, size: int) -> None:
        with self._lock:
            self._promised += size
            self._loading += size

    def _does_not_fit(self, peak: int) -> ModelFileError:
        return ModelFileError(
            f"it needs about {peak // _MIB + 1:,} MiB to load, "
            f"which does not fit in {self.limit // _MIB:,} MiB (--max-memory) "
            f"beside the {self._floor // _MIB:,} MiB of the worker's libraries and other models"
        )


def use_one_heap() -> None:
    """Have glibc keep all memory in one heap, and reuse what is freed until `give_back`.

    Else each of many heaps creeps up to the largest call that one of its threads has served, and
    each large array is made of fresh pages, which take many times longer to fill.
    """
    with suppress(AttributeError):
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**31 - 1):
            ctypes.CDLL(None).mallopt(option, value)


def touch(size: int) -> None:
    """Have the system map so much of the heap now, without the GIL.

    Parsers and gRPC copy with the GIL held, and a copy into fresh pages is ten times as slow.
    """
    if size > 4 * _MIB:
        np.empty(size + _MIB, np.uint8)[:: mmap.PAGESIZE] = 0


def give_back() -> None:
    """Have glibc return freed memory to the system."""
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
