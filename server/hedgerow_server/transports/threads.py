"""Where gRPC runs handlers.

grpcio accepts only a ThreadPoolExecutor, but uses no more of it than `submit`, and nothing of the
result. The standard one spends more on each call's future and queue than a model does on one row.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from threading import Thread
from typing import Any

_Job = tuple[Callable[..., Any], tuple[Any, ...]]

_DONE: Future[Any] = Future()
_DONE.set_result(None)


class ThreadEach(ThreadPoolExecutor):
    """A thread for each call, so that none waits behind a slow sender. Gates bound their number.

    The thread that finished last is used first, as its stack is still in the processor's cache.
    """

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[SimpleQueue[_Job]] = []

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        try:
            inbox = self._idle.pop()
        except IndexError:
            inbox = SimpleQueue()
            Thread(target=self._work, args=(inbox,), name="call", daemon=True).start()
        inbox.put((function, arguments))
        return _DONE

    def _work(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            function, arguments = inbox.get()
            function(*arguments)
            del function, arguments
            self._idle.append(inbox)


class Inline(ThreadPoolExecutor):
    """No thread at all, for a handler that never waits."""

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        function(*arguments)
        return _DONE
