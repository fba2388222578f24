"""Requests that are still arriving, and answers that have not yet left.

They hold no slot, so a caller that stalls keeps nobody out. They do hold memory, and gRPC tells
nothing of a request's size until all of it is here. So each event loop checks the budget often.
When memory is short it reads only a few requests at a time, and drops what it cannot afford.
"""

from itertools import takewhile
from math import ceil
from time import perf_counter
from typing import Protocol

from hedgerow.errors import HedgerowError
from hedgerow_proto.errors import DeadlineError
from hedgerow_server.memory import WAIT_SECONDS, Budget
from hedgerow_server.transports.line import Line

TICK_SECONDS = 0.01

_YOUNG_SECONDS = 0.02  # A small message arrives, or leaves, in less.
_STALLED_SECONDS = 2
_LONGEST_SECONDS = 60
_MOST_WAITING = 256  # Each has sent its first part, so with no memory free a quarter may wait.
_BURST = 14  # requests of the largest size
_COPIES = 3  # of a request, for the moment in which its pieces are joined


class Transfer(Protocol):
    def drop(self, error: HedgerowError) -> None:
        """End it soon. It then takes itself out of its mappings."""


class Transfers:
    """Each mapping gives the time at which a transfer began, and is in that order."""

    def __init__(self, budget: Budget, largest_request: int) -> None:
        self._budget, self._largest = budget, largest_request
        self.arriving: dict[Transfer, float] = {}
        self.leaving: dict[Transfer, float] = {}
        # A stream may wait for as long as it likes, for its next request or to be read.
        self.listening: dict[Transfer, float] = {}
        self.unread: dict[Transfer, float] = {}
        self.line = Line(self._is_being_read, self._affordable(budget.room))
        self._was_short = False

    def __bool__(self) -> bool:
        return any((self.arriving, self.leaving, self.listening, self.unread, self.line.waiting))

    def tend(self) -> None:
        now, budget = perf_counter(), self._budget
        young, stalled = now - _YOUNG_SECONDS, now - _STALLED_SECONDS
        late = DeadlineError("the request did not arrive whole and in time")
        for transfers in self.arriving, self.leaving:
            _drop(_begun_before(transfers, now - _LONGEST_SECONDS), late)
        arriving = _begun_before(self.arriving, young)
        listening = _begun_before(self.listening, young)
        if arriving or _begun_before(self.leaving, young) or _begun_before(self.unread, young):
            budget.note_held()
        elif not (listening or self.line.waiting or self._was_short or budget.is_busy):
            return
        free, refusal = budget.free(), budget.refusal()
        self.line.size, self._was_short = self._affordable(free), free < budget.room / 2
        if self._was_short:  # Keep about as many as could arrive in full.
            arriving.sort(key=lambda each: self.arriving[each] < stalled)
            _drop(arriving[ceil(max(0, free) / self._largest) :], refusal)
        if free < 0 or budget.is_awaited:
            for transfers in self.leaving, self.unread:
                _drop(_begun_before(transfers, stalled), refusal)
        if budget.is_at_edge():
            for transfers in self.leaving, self.unread:
                _drop(_begun_before(transfers, young), refusal)
            _drop(listening[len(listening) // 2 :], refusal)
        waiting = self.line.waiting
        overdue = len(_begun_before(waiting, now - WAIT_SECONDS))
        most = _MOST_WAITING if free > 0 else _MOST_WAITING // 4
        for transfer in list(waiting)[: max(overdue, len(waiting) - most)]:
            self.line.leave(transfer)
            transfer.drop(refusal)
        self.line.advance()

    def _affordable(self, free: int) -> int:
        """A small budget is always short, since a burst could fill it between two ticks."""
        is_short = free < max(self._budget.room / 2, _BURST * self._largest)
        return max(1, free // (_COPIES * self._largest)) if is_short else 0

    def _is_being_read(self, transfer: Transfer) -> bool:
        return transfer in self.arriving or transfer in self.listening


def _begun_before(transfers: dict[Transfer, float], time: float) -> list[Transfer]:
    return list(takewhile(lambda each: transfers[each] < time, transfers))


def _drop(transfers: list[Transfer], error: HedgerowError) -> None:
    for each in transfers:
        each.drop(error)
