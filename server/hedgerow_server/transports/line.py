"""The order in which requests are read, while there is memory for only a few at a time.

A request's size is unknown until it has been read, so small ones must be guessed. A connection that
has not sent a large one goes first, and the last slot is kept for it. Otherwise the newest goes
first, so that a newcomer does not wait behind a whole crowd.
"""

from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Generic, NamedTuple, TypeVar

Request = TypeVar("Request")

_TURN_SECONDS = 0.1  # for which a request that is being read keeps the next one waiting
_MOST_SENDERS = 1024


class _Ticket(NamedTuple):
    connection: Hashable
    read: Callable[[], None]


class Line(Generic[Request]):
    def __init__(self, is_being_read: Callable[[Request], bool], size: int) -> None:
        self.size = size  # requests at a time, or 0 for any number
        self.waiting: dict[Request, float] = {}  # since when, in that order
        self._is_being_read = is_being_read
        self._tickets: dict[Request, _Ticket] = {}
        self._admitted: dict[Request, tuple[Hashable, float]] = {}
        self._large_senders: set[Hashable] = set()

    def join(self, request: Request, connection: Hashable, read: Callable[[], None]) -> None:
        self.waiting[request], self._tickets[request] = perf_counter(), _Ticket(connection, read)
        self.advance()

    def leave(self, request: Request) -> _Ticket:
        del self.waiting[request]
        return self._tickets.pop(request)

    def note_large(self, connection: Hashable) -> None:
        if len(self._large_senders) >= _MOST_SENDERS:
            self._large_senders.clear()
        self._large_senders.add(connection)

    def advance(self) -> None:
        while True:
            now = perf_counter()
            self._admitted = {
                request: (connection, began)
                for request, (connection, began) in self._admitted.items()
                if now - began < _TURN_SECONDS and self._is_being_read(request)
            }
            if (request := self._next()) is None:
                return
            connection, read = self.leave(request)
            self._admitted[request] = connection, now
            read()

    def _next(self) -> Request | None:
        free = self.size - len(self._admitted) if self.size else len(self.waiting) + 1
        if free < 1:
            return None
        busy = {connection for connection, _ in self._admitted.values()}
        for request, (connection, _) in reversed(self._tickets.items()):
            if connection not in busy and connection not in self._large_senders:
                return request
        return next(reversed(self.waiting), None) if free > 1 or not busy else None
