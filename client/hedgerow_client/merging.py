"""Merging the rows of concurrent callers into one call, and giving each its own answer.

No timer is involved. A call takes whoever has queued up by the event loop's next turn or, if a few
such calls are already in flight, by the time that one of them returns.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from itertools import chain
from time import monotonic
from typing import NamedTuple

import numpy as np

from hedgerow.batches import cut
from hedgerow.errors import HedgerowError, InputError
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow.rows.records import few_records
from hedgerow_client.plans import CallHead
from hedgerow_proto.errors import DeadlineError, TooLargeError
from hedgerow_proto.requests import FEW_ROWS

Predict = Callable[[CallHead, Rows, float | None], Awaitable[Prediction]]

_SMALL = 64  # rows; a larger call has little to gain
_SENDERS = 4  # merged calls in flight, for each kind of call


class _Caller(NamedTuple):
    rows: Rows
    deadline: float | None
    answer: asyncio.Future[Prediction]


@dataclass
class _Queue:
    """Callers who can share a call: they have the same head, timeout and form of rows."""

    callers: deque[_Caller] = field(default_factory=deque)
    senders: set[asyncio.Task[None]] = field(default_factory=set)
    starting: bool = False  # A sender is about to take them.


class Merger:
    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        self._queues: dict[Hashable, _Queue] = {}

    def predict(self, head: CallHead, rows: Rows, timeout: float | None) -> Awaitable[Prediction]:
        form: Hashable = None
        if type(rows) is np.ndarray and rows.ndim == 2:
            form = rows.dtype, rows.shape[1]
        elif records := few_records(rows, FEW_ROWS):
            form, rows = len(records[0]), records
        if form is None or not 0 < len(rows) <= _SMALL:
            return self._predict(head, rows, timeout)

        key, loop = (head, timeout, form), asyncio.get_running_loop()
        queue = self._queues.get(key) or self._queues.setdefault(key, _Queue())
        deadline = None if timeout is None else monotonic() + timeout
        queue.callers.append(caller := _Caller(rows, deadline, loop.create_future()))
        self._add_sender(key, head, queue)
        return caller.answer

    def _add_sender(self, key: Hashable, head: CallHead, queue: _Queue) -> None:
        if not queue.starting and len(queue.senders) < _SENDERS:
            queue.starting = True
            queue.senders.add(asyncio.create_task(self._send_all(key, head, queue)))

    async def _send_all(self, key: Hashable, head: CallHead, queue: _Queue) -> None:
        queue.starting = False
        try:
            while callers := _take(queue.callers):
                if queue.callers:
                    self._add_sender(key, head, queue)
                await self._send(head, callers)
        finally:
            queue.senders.discard(asyncio.current_task())
            if not queue.senders:
                del self._queues[key]

    async def _send(self, head: CallHead, callers: list[_Caller]) -> None:
        """A failure that may be one caller's alone is narrowed down by halves, until it is."""
        if not (callers := [caller for caller in callers if not caller.answer.done()]):
            return
        deadline = callers[0].deadline  # They share a timeout, so the first one's is the earliest.
        try:
            whole = await self._predict(head, _merged(callers), deadline and deadline - monotonic())
        except asyncio.CancelledError:
            for caller in callers:
                caller.answer.cancel()
            raise
        except Exception as error:
            if len(callers) > 1 and not _is_shared(error):
                half = len(callers) // 2
                await asyncio.gather(
                    self._send(head, callers[:half]), self._send(head, callers[half:])
                )
            else:
                _fail(callers, error)
        else:
            _deal_out(callers, whole)


def _take(waiting: deque[_Caller]) -> list[_Caller]:
    callers, room = [], FEW_ROWS
    while waiting and (room := room - len(waiting[0].rows)) >= 0:
        callers.append(waiting.popleft())
    return callers


def _merged(callers: list[_Caller]) -> Rows:
    parts = [caller.rows for caller in callers]
    if len(parts) == 1:
        return parts[0]
    return list(chain.from_iterable(parts)) if type(parts[0]) is list else np.concatenate(parts)


def _is_shared(error: Exception) -> bool:
    """True if each caller would have met it alone too, as with an unknown model."""
    own = InputError | TooLargeError | DeadlineError
    return isinstance(error, HedgerowError) and not isinstance(error, own)


def _fail(callers: list[_Caller], error: Exception) -> None:
    for caller in callers:
        if not caller.answer.done():
            caller.answer.set_exception(error)


def _deal_out(callers: list[_Caller], whole: Prediction) -> None:
    start = 0
    for caller in callers:
        stop = start + len(caller.rows)
        if not caller.answer.done():
            caller.answer.set_result(whole if len(callers) == 1 else cut(whole, start, stop))
        start = stop
