"""What a client does, written once for both kinds.

A plan is a generator that does no I/O. It yields a call to make, or seconds to wait, and is sent
the call's answer or thrown its error. `Client` runs plans by blocking, `AsyncClient` by awaiting.
"""

from collections.abc import Generator, Mapping
from numbers import Integral
from random import uniform
from time import monotonic
from typing import Any, NamedTuple, TypeVar

import grpc

from hedgerow.batches import join
from hedgerow.errors import HedgerowError, InputError, ModelFileError, ModelNotFoundError, quoted
from hedgerow.prediction import Prediction
from hedgerow.rows import Rows
from hedgerow_client.channels import Channel, ChannelPool
from hedgerow_proto.descriptions import Description, ServedModel, read_description, read_served
from hedgerow_proto.errors import (
    DeadlineError,
    Failure,
    TooLargeError,
    UnavailableError,
    error_of,
    read_failure,
)
from hedgerow_proto.messages import serialized, v1
from hedgerow_proto.predictions import read_prediction
from hedgerow_proto.requests import PLAIN, Extras, Outgoing


class Send(NamedTuple):
    method: Any
    data: bytes
    timeout: float | None


class CallHead(NamedTuple):
    """All of a call but its rows."""

    model: str
    version: int | None
    options: Extras


def call_head(model: str, version: int | None, options: Extras = PLAIN) -> CallHead:
    """Refuse by name what a request could not hold."""
    if not isinstance(model, str):
        raise InputError(f"model must be a name, as text, not {model!r}")
    for name, value in ("version", version), ("top", options.top):
        if value is not None and not (isinstance(value, Integral) and abs(value) < 2**63):
            raise InputError(f"{name} must be a whole number or None, not {value!r}")
    return CallHead(model, version, options)


Result = TypeVar("Result")
Plan = Generator[Send | float, bytes, Result]

# A table goes in calls of about this size. Larger ones are slower, as they leave the caches.
_CELLS_A_CALL, _ANSWER_BYTES = 2**18, 2**21
# The first call for a table holds at most so many rows. Its answer says how many the next may.
_FIRST_ROWS, _FIRST_DETAILED_ROWS = 10_000, 128
_RESTARTS = 4
_ROUNDS_FOR_A_PART = 4  # One channel may stand for several servers, and take them in turn.
_SETTLING_SECONDS = 0.3  # for every worker to have noticed the new file
_FIRST_WAIT, _LONGEST_WAIT = 0.05, 1.0


class _Replaced(Exception):
    """The version that answered a table's first rows is gone."""


class Plans:
    def __init__(self, pool: ChannelPool, retries: int) -> None:
        self._pool, self._retries = pool, retries

    def predict(self, head: CallHead, rows: Rows, timeout: float | None) -> Plan[Prediction]:
        outgoing = Outgoing(rows)
        for _ in range(_RESTARTS):
            try:
                return (yield from self._predict_in_parts(head, outgoing, timeout))
            except _Replaced:
                yield _SETTLING_SECONDS
        raise UnavailableError(
            f"{quoted(head.model)} kept being replaced while it answered a table"
        )

    def describe(self, head: CallHead, timeout: float | None) -> Plan[Description]:
        request = _describing(head)
        answer, _ = yield from self._call_around("DescribeModel", request, timeout, head.version)
        return read_description(v1.Description.FromString(answer))

    def list_models(self, timeout: float | None) -> Plan[list[ServedModel]]:
        answer, _ = yield from self._call("ListModels", b"", timeout)
        return [read_served(each) for each in v1.ModelList.FromString(answer).models]

    def reach(self, head: CallHead, timeout: float | None) -> Plan[Channel]:
        """A channel that has just answered, and has any version that is named, for a stream."""
        if head.version is None:
            _, channel = yield from self._call("ListModels", b"", timeout)
        else:
            request = _describing(head)
            _, channel = yield from self._call_around(
                "DescribeModel", request, timeout, head.version
            )
        return channel

    def _predict_in_parts(
        self, head: CallHead, rows: Outgoing, timeout: float | None
    ) -> Plan[Prediction]:
        model, version, options = head
        longest = max(1, _CELLS_A_CALL // max(1, rows.width))
        size = min(longest, _FIRST_ROWS if options == PLAIN else _FIRST_DETAILED_ROWS)
        parts: list[Prediction] = []
        start, fingerprint = 0, b""
        while start < rows.size or not parts:
            stop = min(start + size, rows.size)
            request = rows.request(model, version, options, start, stop)
            try:
                answer, _ = yield from self._call_around(
                    "Predict", request, timeout, version, fingerprint
                )
            except TooLargeError as error:
                if stop - start <= 1 or error.max_rows == 0:
                    raise
                longest = size = min(error.max_rows or (stop - start) // 2, stop - start - 1)
                continue
            except InputError as error:
                raise error.shifted(start) from None
            message = v1.Prediction.FromString(answer)
            parts.append(read_prediction(message))
            handy = (stop - start) * _ANSWER_BYTES // len(answer)
            size = max(1, min(longest, message.max_rows, handy))
            start, version, fingerprint = stop, message.version, message.fingerprint.encode()
        return join(parts)

    def _call_around(
        self,
        method: str,
        data: bytes,
        timeout: float | None,
        version: int | None,
        fingerprint: bytes = b"",
    ) -> Plan[tuple[bytes, Channel]]:
        """Servers see a release at different times, so one that lacks it is not the last word.

        With a `fingerprint`, the answer must come from that file.
        """
        untried: list[Channel] | None = None
        channel, started = self._pool.take(), monotonic()
        assert channel is not None
        while True:
            left = timeout if untried is None else timeout and timeout - (monotonic() - started)
            try:
                answered = yield from self._call(method, data, left, channel)
                if fingerprint in answered[0]:
                    return answered
            except (ModelNotFoundError, ModelFileError) as error:
                lacking = error
            if untried is None:
                untried = self._pool.others(channel, same_address=version is not None)
                if fingerprint:
                    untried = [channel, *untried] * _ROUNDS_FOR_A_PART
            if not untried:
                raise _Replaced if fingerprint else lacking
            channel = untried.pop()

    def _call(
        self, method: str, data: bytes, timeout: float | None, channel: Channel | None = None
    ) -> Plan[tuple[bytes, Channel]]:
        """Try each channel in turn, then wait and go round again. Every method is idempotent."""
        deadline = None if timeout is None else monotonic() + timeout
        tried: list[Channel] = []
        rounds, channel = 0, channel or self._pool.take()
        while True:
            assert channel is not None
            if timeout is not None and timeout <= 0:
                raise DeadlineError("the deadline passed before the call could be sent")
            try:
                return (yield Send(channel.methods[method], data, timeout)), channel
            except grpc.RpcError as failed:
                error = typed(failed, channel)
            if not isinstance(error, UnavailableError):
                raise error
            channel.rest()
            tried.append(channel)
            if not (channel := self._pool.take(tried)):
                wait = min(_FIRST_WAIT * 2**rounds, _LONGEST_WAIT) * uniform(0.8, 1.2)
                if rounds >= self._retries or (deadline and monotonic() + wait >= deadline):
                    raise error
                yield wait
                rounds, tried, channel = rounds + 1, [], self._pool.take()
            timeout = deadline and deadline - monotonic()


def _describing(head: CallHead) -> bytes:
    return serialized(v1.DescribeModelRequest(model=head.model, version=head.version))


def require_batches(batches: object) -> None:
    """One table is iterable too, but gives its columns."""
    if isinstance(batches, Mapping) or (hasattr(batches, "shape") and len(batches.shape) == 2):
        raise InputError("stream takes an iterable of batches; for one table or row, use predict")


def stream_request(head: CallHead, rows: Rows) -> bytes:
    outgoing = Outgoing(rows)
    return outgoing.request(*head, 0, outgoing.size)


def stream_answer(data: bytes) -> Prediction:
    answer = v1.StreamAnswer.FromString(data)
    if answer.HasField("failure"):
        raise read_failure(answer.failure)
    return read_prediction(answer.prediction)


def typed(failed: Any, channel: Channel) -> HedgerowError:
    """Hedgerow's error for one of gRPC's."""
    details = dict(iter(failed.trailing_metadata() or ()))  # Each kind iterates as pairs.
    error = error_of(Failure(failed.code(), failed.details() or "", details))
    if isinstance(error, UnavailableError):
        return UnavailableError(f"no server is available at {channel.address}: {error}")
    if isinstance(error, DeadlineError):
        return DeadlineError(f"{channel.address} did not answer before the deadline")
    return error
