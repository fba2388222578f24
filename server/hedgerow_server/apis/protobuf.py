"""What the two APIs in protobuf share."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

from hedgerow_proto.messages import Message, classes, parse, serialized
from hedgerow_server.apis import structure
from hedgerow_server.calls import Head

_MOST_KNOWN = 4096
_LONGEST, _LONGEST_WRAPPING = 2**14, 2**10  # bytes, of a request that is remembered


class ProtobufApi(ABC):
    """Its requests are a `message` of `file`, whose first field names the model."""

    file: str
    message: str

    def __init__(self, name: str) -> None:
        self.name = name
        self._spans: dict[int, tuple[int, int]] = {}  # by the request's length
        self._heads: dict[tuple[bytes, bytes, int], Head] = {}

    def model_hint(self, data: bytes) -> str:
        return data[2 : 2 + data[1]].decode(errors="replace") if len(data) > 1 else ""

    def parsing_bytes(self, data: bytes) -> int:
        return structure.of_protobuf(data, self.file, self.message).parsing_bytes(len(data))

    def regular(self, data: bytes) -> bytes:
        """The message with each array in one block. A sender may split one, or not pack it."""
        if structure.of_protobuf(data, self.file, self.message).regular:
            return data
        return serialized(parse(_as_declared(self.file, self.message), data))

    def read(self, data: bytes) -> tuple[Head, Any, str]:
        """A request that differs from an earlier one only in its block of numbers is not parsed."""
        if span := self._spans.get(size := len(data)):
            start, stop = span
            if head := self._heads.get((data[:start], data[stop:], size)):
                return head, data[start:stop], ""
        return self.parse(data)

    @abstractmethod
    def parse(self, data: bytes) -> tuple[Head, Any, str]: ...

    def remember(self, data: bytes, block: bytes, head: Head) -> None:
        """All of this request but `block`, which is its values, is what `head` says."""
        if len(data) > _LONGEST or len(data) - len(block) > _LONGEST_WRAPPING:
            return
        if len(self._heads) >= _MOST_KNOWN:
            self._spans, self._heads = {}, {}
        if 0 <= (start := data.find(block)) == data.rfind(block):
            stop = start + len(block)
            self._spans[len(data)] = start, stop
            self._heads[data[:start], data[stop:], len(data)] = head


@cache
def _as_declared(file: str, message: str) -> Message:
    return getattr(classes(file, as_declared=True), message)
