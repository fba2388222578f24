"""Requests that are still arriving, and answers that have not yet left.

They hold no slot, so a caller that stalls keeps nobody out. They do hold memory, and gRPC tells
nothing of a request's size until all of it is here. So each event loop checks the budget often, and
when memory runs short it drops the transfers that it cannot afford.
"""

from itertools import takewhile
from math import ceil
from time import perf_counter
from typing import Protocol

from hedgerow.errors import HedgerowError
from hedgerow_proto.errors import DeadlineError
from hedgerow_server.memory import Budget

TICK_SECONDS = 0.01

_YOUNG_SECONDS = 0.02  # A small message arrives, or leaves, in less.
_STALLED_SECONDS = 2
_LONGEST_SECONDS = 60


class Transfer(Protocol):
    def drop(self, error: HedgerowError) -> None:
        """End it soon. It then takes itself out of its mapping."""


class Transfers:
    """Each mapping gives the time at which a transfer began, and is in that order."""

    def __init__(self, budget: Budget, largest_request: int) -> None:
        self._budget, self._largest = budget, largest_request
        self.arriving: dict[Transfer, float] = {}
        self.leaving: dict[Transfer, float] = {}
        # A stream may wait for as long as it likes, for its next request or to be read.
        self.listening: dict[Transfer, float] = {}
        self.unread: dict[Transfer, float] = {}

    def __bool__(self) -> bool:
        return bool(self.arriving or self.leaving or self.listening or self.unread)

    def tend(self) -> None:
        now = perf_counter()
        young, stalled = now - _YOUNG_SECONDS, now - _STALLED_SECONDS
        late = DeadlineError("the request did not arrive whole and in time")
        for transfers in self.arriving, self.leaving:
            _drop(_begun_before(transfers, now - _LONGEST_SECONDS), late)
        arriving = _begun_before(self.arriving, young)
        listening = _begun_before(self.listening, young)
        if arriving or _begun_before(self.leaving, young) or _begun_before(self.unread, young):
            self._budget.note_held()
        elif not listening:
            return
        budget = self._budget
        free, refusal = budget.free(), budget.refusal()
        if free < 0 or budget.is_awaited:
            for transfers in self.leaving, self.unread:
                _drop(_begun_before(transfers, stalled), refusal)
        if free < budget.room / 2:  # Keep about as many as could arrive in full.
            arriving.sort(key=lambda each: self.arriving[each] < stalled)
            _drop(arriving[ceil(max(0, free) / self._largest) :], refusal)
        if budget.is_at_edge():
            for transfers in self.leaving, self.unread:
                _drop(_begun_before(transfers, young), refusal)
            _drop(listening[len(listening) // 2 :], refusal)


def _begun_before(transfers: dict[Transfer, float], time: float) -> list[Transfer]:
    return list(takewhile(lambda each: transfers[each] < time, transfers))


def _drop(transfers: list[Transfer], error: HedgerowError) -> None:
    for each in transfers:
        each.drop(error)
