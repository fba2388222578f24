"""Background work on storage, where any one step may never return."""

from collections.abc import Callable, Hashable
from threading import Lock, Thread
from time import monotonic

from hedgerow_server import logs, priority


class Tasks:
    """Runs `size` tasks at a time. One that has outlasted its `patience` no longer counts.

    A key is queued at most once, and never runs beside itself.
    """

    def __init__(self, size: int, patience: float) -> None:
        self._size, self._patience = size, patience
        self._queued: dict[Hashable, Callable[[], None]] = {}
        self._running: dict[Hashable, float] = {}
        self._lock = Lock()

    def __len__(self) -> int:
        with self._lock:
            return len(self._queued.keys() | self._running.keys())

    def __contains__(self, key: Hashable) -> bool:
        with self._lock:
            return key in self._queued or key in self._running

    def submit(self, tasks: dict[Hashable, Callable[[], None]]) -> None:
        with self._lock:
            self._queued |= tasks
        self.tend()

    def tend(self) -> None:
        """Start threads, in place of any that are stuck."""
        with self._lock:
            while first := self._next():
                Thread(target=self._work, args=first, name="storage", daemon=True).start()

    def _next(self) -> tuple[Hashable, Callable[[], None]] | None:
        now = monotonic()
        if sum(now - since < self._patience for since in self._running.values()) < self._size:
            for key in self._queued:
                if key not in self._running:
                    self._running[key] = now
                    return key, self._queued.pop(key)
        return None

    @priority.in_background()
    def _work(self, key: Hashable, task: Callable[[], None]) -> None:
        while True:
            with logs.faults():
                task()
            with self._lock:
                del self._running[key]
                if not (following := self._next()):
                    return
            key, task = following
