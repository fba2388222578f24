"""Keeping a fork and a blocking call apart. A child forked in mid-call can abort inside gRPC."""

import os
from threading import Lock
from time import monotonic, sleep

_LONGEST_WAIT_SECONDS = 5


class _NoFork:
    """While a thread is inside it, a fork waits. While a fork waits, no thread gets in."""

    def __init__(self) -> None:
        self._inside: list[None] = []  # Appending and popping are atomic.
        self._forking = Lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._wait, after_in_parent=self._forking.release, after_in_child=self._reset
            )

    def __enter__(self) -> None:
        with self._forking:
            self._inside.append(None)

    def __exit__(self, *_: object) -> None:
        self._inside.pop()

    def _wait(self) -> None:
        self._forking.acquire()
        deadline = monotonic() + _LONGEST_WAIT_SECONDS
        while self._inside and monotonic() < deadline:
            sleep(0.001)

    def _reset(self) -> None:
        self._inside.clear()
        self._forking.release()


NO_FORK = _NoFork()
