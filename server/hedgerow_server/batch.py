"""The small calls that are waiting on one event loop."""

from collections import defaultdict

from hedgerow_server.calls import Api, Call, Head
from hedgerow_server.service import Service

_SMALL_BYTES = 2**14  # A larger request is not even parsed on the loop.
_FULL_BYTES = 2**17
_CALL_BYTES = 2**10  # what any call counts for, beside its request


class Batch:
    """Its loop adds calls as they come, and answers them as soon as no more have come."""

    __slots__ = ("_bytes", "_service", "_small_bytes", "waiting")

    def __init__(self, service: Service) -> None:
        self._service = service
        self._small_bytes = min(_SMALL_BYTES, service.settings.max_request_bytes)
        self.waiting: defaultdict[Head, list[Call]] = defaultdict(list)
        self._bytes = 0

    def add(self, api: Api, call: Call, data: bytes) -> None:
        if (size := len(data)) > self._small_bytes:
            self._service.predict_large(call, api, data)
            return
        try:
            head, call.values, call.id = api.read(data)
        except Exception as error:
            call.fail(self._service.count_failure(error, api.name, call))
            return
        self.waiting[head].append(call)
        self._bytes += size + _CALL_BYTES
        if self._bytes > _FULL_BYTES:
            self.answer()

    def answer(self) -> None:
        waiting, self.waiting, self._bytes = self.waiting, defaultdict(list), 0
        for head, calls in waiting.items():
            self._service.predict(head, calls)
