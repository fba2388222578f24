"""Letting the event loops have the GIL before background work does.

A thread that wants the GIL waits for the switch interval, and then demands it. That wait starts
again whenever the holder lets go and takes it straight back, as NumPy does all the time. So while
background work runs, the interval is very short. Linux lets each thread's timers run late by a
slack of its own: a loop has none, and demands the GIL at once, while the rest wait a millisecond.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Lock

_LINUX = sys.platform == "linux"
_USUAL_SECONDS, _SHORT_SECONDS = 1e-3, 5e-6 if _LINUX else 2e-4
_PR_SET_TIMERSLACK = 29

_working: list[None] = []
_lock = Lock()


def set_up_process() -> None:
    """Threads that start later inherit this."""
    _set_slack(1_000_000)
    # gRPC's own threads read a connection, and wake the loop for each call. By default the loop
    # would take the core at once, and score that call alone, before the next had been read.
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # Some sandboxes have only one policy.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def favour_this_thread() -> None:
    _set_slack(1)


@contextmanager
def in_background() -> Iterator[None]:
    with _lock:
        _working.append(None)
        sys.setswitchinterval(_SHORT_SECONDS)
    try:
        yield
    finally:
        with _lock:
            _working.pop()
            if not _working:  # Else the two loops would snatch the GIL from each other.
                sys.setswitchinterval(_USUAL_SECONDS)


def _set_slack(nanoseconds: int) -> None:
    if _LINUX:
        ctypes.CDLL(None).prctl(_PR_SET_TIMERSLACK, ctypes.c_ulong(nanoseconds), 0, 0, 0)
