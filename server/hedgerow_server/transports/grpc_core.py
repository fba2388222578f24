"""A gRPC server whose loop drives grpcio's completion queue.

`grpc.server` spends several times a prediction's cost on threads and locks. This uses the layer on
which it is built. That layer is private, so no other file imports it, pyproject.toml bounds its
version, and tests/server/test_grpc.py checks what is assumed of it here.

Each operation is started with a function as its tag, and the loop calls that when it completes.
An empty batch of operations completes at once, which puts a function at the back of the queue.

gRPC joins and decompresses a message on the thread that receives it, which for a large one takes
tens of milliseconds. A standby thread answers others meanwhile. All state belongs to whichever
thread holds `turn`, which is let go during those two operations.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from threading import Event, RLock, Thread
from time import perf_counter, sleep, time
from typing import Any

import grpc
from grpc._cython import cygrpc  # type: ignore[attr-defined]

from hedgerow.errors import HedgerowError, InputError
from hedgerow_proto.errors import DeadlineError, UnavailableError, failure_of
from hedgerow_server import logs, priority
from hedgerow_server.batch import Batch
from hedgerow_server.calls import Call
from hedgerow_server.limits import overloaded
from hedgerow_server.security import Credentials
from hedgerow_server.service import Service
from hedgerow_server.transports.transfers import TICK_SECONDS, Transfers

_Receive, _AwaitClose = cygrpc.ReceiveMessageOperation, cygrpc.ReceiveCloseOnServerOperation
_Headers, _Send = cygrpc.SendInitialMetadataOperation, cygrpc.SendMessageOperation
_Status = cygrpc.SendStatusFromServerOperation
# These hold no state that is ever read, so all calls can share them.
_HEADERS, _OK, _CLOSE = _Headers(None, 0), _Status(None, 0, b"", 0), _AwaitClose(0)
_MORE_FOLLOWS = cygrpc.WriteFlag.buffer_hint  # Its write waits for the next, and so is free.

_INVITATIONS = 64  # calls of one method that may come in between two batches
_READ_AHEAD = 32  # messages of one stream
_SMALL_BYTES, _LARGE_BYTES = 2**14, 2**18
_IDLE_SECONDS = 5  # after which a stream gives way to a new one, if there are too many
_QUIET_TICK_SECONDS = 0.1
_STANDBY_SECONDS = 0.004
_NO_REQUEST = "the call has no request"
_STOPPING = "the server is stopping"


@dataclass(eq=False)
class Method:
    """`handle` is given each request. It, or whoever it passes the call to, must answer."""

    handle: Callable[[Any, bytes], None]
    api: str | None = None  # set for predictions, which the metrics count
    public: bool = False  # It needs no token.
    max_streams: int = 0  # Above 0, it streams both ways.
    failure: Callable[[HedgerowError, str], bytes] | None = None  # It lets a stream outlive one.
    streams: dict["Stream", None] = field(default_factory=dict)


class Unary(Call):
    __slots__ = ("_call", "_left", "_loop", "_method")

    def __init__(self, loop: "Loop", method: Method, event: Any) -> None:
        self._loop, self._method, self._call = loop, method, event.call
        self.deadline = event.call_details.deadline
        self._left: bool | None = None  # None until the call's end is awaited
        self.started = perf_counter()
        if loop.line.size and method.api:
            loop.line.join(self, self._call.peer(), self._read)
        else:
            self._read()

    def succeed(self, answer: bytes) -> None:
        self._finish(_HEADERS, _Send(answer, 0), _OK)

    def fail(self, error: HedgerowError) -> None:
        self._finish(_HEADERS, _status(error))

    def defer(self, start: Callable[[], None]) -> None:
        self._left = False
        self._loop.deferred.add(self)
        self._call.start_server_batch((_AwaitClose(0),), self._closed)
        start()

    def wanted(self) -> bool:
        return not self._left and time() < self.deadline

    def hand_back(self, finish: Callable[[], None]) -> None:
        with self._loop.turn:
            finish()

    def drop(self, error: HedgerowError) -> None:
        """Its request, or its end, may be waiting in the queue. So this waits its turn there."""
        loop, answered = self._loop, self in self._loop.leaving
        own, api = (loop.leaving, None) if answered else (loop.arriving, self._method.api)

        def cancel(_: Any) -> None:
            if own.pop(self, None):
                loop.line.note_large(self._call.peer())
                _cancel(self._call, loop.service.count_failure(error, api))

        if self in own:
            self._call.start_server_batch((), cancel)
        else:  # It was waiting to be read.
            self.fail(loop.service.count_failure(error, api))

    def _read(self) -> None:
        self._loop.arriving[self] = perf_counter()
        self._loop.receive(self._call, self._received)

    def _received(self, event: Any) -> None:
        if not self._loop.arriving.pop(self, None):
            return  # It was dropped.
        if (data := event.batch_operations[0].message()) is not None:
            if len(data) > _LARGE_BYTES:
                self._loop.line.note_large(self._call.peer())
            self._method.handle(self, data)
        else:
            _refuse(self._call, _status(InputError(_NO_REQUEST)), self._count_empty)
        if self._loop.line.waiting:
            self._loop.line.advance()

    def _count_empty(self, event: Any) -> None:
        """Only the call's end tells a caller that sent nothing from one that left."""
        left = event.batch_operations[-1].cancelled()
        error = DeadlineError("the call ended first") if left else InputError(_NO_REQUEST)
        self._loop.service.count_failure(error, self._method.api, self)

    def _finish(self, *operations: Any) -> None:
        self.values = None
        if self._left is None:
            operations = *operations, _CLOSE
        else:
            self._loop.deferred.discard(self)
        self._loop.leaving[self] = perf_counter()
        self._call.start_server_batch(operations, self._sent)

    def _sent(self, _: Any) -> None:
        self._loop.leaving.pop(self, None)

    def _closed(self, _: Any) -> None:
        self._left = True


class Message(Call):
    """One request of a stream."""

    __slots__ = ("answer", "start", "stream")

    def __init__(self, stream: "Stream", answer: bytes | None = None) -> None:
        self.stream, self.deadline, self.started = stream, stream.deadline, perf_counter()
        self.answer: bytes | HedgerowError | None = answer
        self.start: Callable[[], None] | None = None
        self.id = ""

    def succeed(self, answer: bytes | HedgerowError) -> None:
        self.answer, self.values = answer, None
        self.stream.wake()

    def fail(self, error: HedgerowError) -> None:
        as_answer = self.stream.method.failure
        self.succeed(as_answer(error, self.id) if as_answer else error)

    def defer(self, start: Callable[[], None]) -> None:
        """It starts once all before it have left, so a caller that does not read gets no more."""
        self.start, self.stream.heavy = start, self
        self.stream.wake()

    def wanted(self) -> bool:
        return not self.stream.closed and time() < self.deadline

    def hand_back(self, finish: Callable[[], None]) -> None:
        self.stream.call.start_server_batch((), lambda _: finish())


class Stream:
    """It reads ahead, so that its messages are scored together, and answers in order."""

    def __init__(self, loop: "Loop", method: Method, event: Any) -> None:
        self._loop, self.method, self.call = loop, method, event.call
        self.deadline, self.active_at = event.call_details.deadline, perf_counter()
        self.closed = self._reading = self._sending = self._all_read = False
        self._sends_much = bool(method.api)  # until a request shows otherwise
        self.heavy: Message | None = None  # Nothing more is read until its answer has left.
        self._messages: deque[Message] = deque()
        self._ending: HedgerowError | None = None
        method.streams[self] = None
        self.call.start_server_batch((_AwaitClose(0),), self._closed)
        self.call.start_server_batch((_HEADERS,), _ignore)
        self._read()

    @property
    def is_idle(self) -> bool:
        """True if it has long been waiting for its caller, to send or to read."""
        waiting = self._sending or not self._messages
        return waiting and perf_counter() - self.active_at > _IDLE_SECONDS

    def wake(self) -> None:
        self._loop.woken[self] = None

    def keep_open(self) -> None:
        """Read no more, not even the end of the requests, so that answers can still be pushed."""
        self._reading = True

    def push(self, answer: bytes) -> None:
        self._messages.append(Message(self, answer))
        self.wake()

    def end(self, error: HedgerowError) -> None:
        """Take no more requests, and close once those taken are answered."""
        self._ending = error
        self.wake()

    def drop(self, error: HedgerowError) -> None:
        _cancel(self.call, self._loop.service.count_failure(error, None))
        self._closed(None)

    def advance(self) -> None:
        """Send the next answer, start the next heavy call, or close."""
        messages = self._messages
        if self._sending or self.closed:
            return
        if not messages:
            if self._all_read or self._ending:
                self._close(self._ending)
        elif type(answer := messages[0].answer) is bytes:
            if messages.popleft() is self.heavy:
                self.heavy = None
            more = len(answer) < _SMALL_BYTES and messages and type(messages[0].answer) is bytes
            self._sending, self._loop.unread[self] = True, perf_counter()
            self.call.start_server_batch((_Send(answer, _MORE_FOLLOWS if more else 0),), self._sent)
        elif isinstance(answer, HedgerowError):
            self._close(answer)
        elif start := messages[0].start:
            messages[0].start = None
            start()

    def _read(self) -> None:
        paused = self._reading or self.heavy or len(self._messages) >= _READ_AHEAD
        if not (paused or self._all_read or self._ending or self.closed):
            self._reading = True
            if self._loop.line.size and self._sends_much:
                self._loop.line.join(self, self.call.peer(), self._listen)
            else:
                self._listen()

    def _listen(self) -> None:
        self._loop.listening[self] = perf_counter()
        self._loop.receive(self.call, self._received)

    def _received(self, event: Any) -> None:
        self._reading = False
        self._loop.listening.pop(self, None)
        if self._ending or self.closed:
            return
        if (data := event.batch_operations[0].message()) is None:
            self._all_read = True
            self.wake()
            return
        self._messages.append(message := Message(self))
        self.active_at, self._sends_much = message.started, len(data) > _LARGE_BYTES
        self.method.handle(message, data)
        self._read()

    def _sent(self, _: Any) -> None:
        self._sending, self.active_at = False, perf_counter()
        self._loop.unread.pop(self, None)
        self.advance()
        if not (self._sending and self._messages):
            self._read()

    def _close(self, error: HedgerowError | None) -> None:
        self._sending = True
        self.call.start_server_batch((_status(error) if error else _OK,), _ignore)

    def _closed(self, _: Any) -> None:
        self.closed, self.heavy = True, None
        self._messages.clear()
        for streams in self.method.streams, self._loop.listening, self._loop.unread:
            streams.pop(self, None)


class Loop:
    def __init__(
        self,
        service: Service,
        batch: Batch,
        credentials: Credentials,
        methods: dict[str, Method],
        address: str,
        options: dict[str, int],
        on_tick: Callable[[], None],
    ) -> None:
        self.service, self._batch, self._credentials = service, batch, credentials
        self._methods, self._on_tick = methods, on_tick
        self.transfers = transfers = Transfers(service.budget, service.settings.max_request_bytes)
        self.arriving, self.leaving = transfers.arriving, transfers.leaving
        self.listening, self.unread = transfers.listening, transfers.unread
        self.line = transfers.line
        self.deferred: set[Unary] = set()
        self.woken: dict[Stream, None] = {}
        self.stop_by: float | None = None  # Another thread sets it.
        self.ticks = self._polls = 0
        self.turn = RLock()
        self._invitations: list[Callable[[], None]] = []  # Each lets one more call in.
        self._queue = cygrpc.CompletionQueue()
        self._server = cygrpc.Server([(k.encode(), int(v)) for k, v in options.items()], False)
        self._server.register_completion_queue(self._queue)
        for path in methods:
            self._server.register_method(path)
        if not self._server.add_http2_port(address.encode(), _tls(credentials)):
            raise InputError(f"cannot listen on {address}")
        self._server.start()
        # Each method has a queue of its own, so a probe never stands behind a crowd.
        for path, method in methods.items():
            self._invitations += [self._inviter(path, method)] * _INVITATIONS
        self._invite_unknown()
        self._catch_up()

    def run(self, drained: Event) -> None:
        """Serve for ever. Once `stop_by` is set and the accepted calls are done, set `drained`.

        gRPC's own shutdown would cancel the calls that it has yet to hand over. So they are
        refused as UNAVAILABLE, until the process ends and closes their connections.
        """
        priority.favour_this_thread()
        self.turn.acquire()
        Thread(target=self._stand_by, name="grpc standby", daemon=True).start()
        while True:
            with logs.faults():
                if not self.transfers:
                    self._handle_next(time() + _QUIET_TICK_SECONDS)
                self._serve_until(time() + TICK_SECONDS)
                self.ticks += 1
                self.transfers.tend()
                self._on_tick()
                if self._is_done():
                    drained.set()

    def halt(self) -> None:
        """Leave both threads waiting for their turn, so that Python can exit around them."""
        self.turn.acquire()
        sleep(_QUIET_TICK_SECONDS + TICK_SECONDS)  # By then any poll has returned.

    def receive(self, call: Any, then: Callable[[Any], None]) -> None:
        self.turn.release()
        call.start_server_batch((_Receive(0),), then)
        self.turn.acquire()

    def _serve_until(self, tick: float) -> None:
        while time() < tick:
            self._polls += 1
            owed = self._batch.waiting or self.woken or self._invitations
            # Requests that are on their way join the batch, but only if they are here already.
            expecting = not owed or self.arriving or self.listening
            if not (expecting and self._handle_next(0 if owed else tick)):
                self._catch_up()
        self._catch_up()

    def _stand_by(self) -> None:
        """Take what the loop leaves in the queue. With no calls about, it looks less often."""
        busy_until = 0.0
        while True:
            polls = self._polls
            sleep(_STANDBY_SECONDS if perf_counter() < busy_until else _QUIET_TICK_SECONDS / 2)
            if self._polls > polls + 1:
                busy_until = perf_counter() + 1
            elif self._polls == polls:
                with self.turn, logs.faults():
                    while self._polls == polls and self._handle_next(0):
                        self._catch_up()

    def _handle_next(self, deadline: float) -> bool:
        self.turn.release()
        event = self._queue.poll(deadline)
        self.turn.acquire()
        if tag := event.tag:
            tag(event)
        return tag is not None

    def _catch_up(self) -> None:
        if self.line.waiting:
            self.line.advance()
        if self._batch.waiting:
            self._batch.answer()
        while self.woken:
            self.woken.popitem()[0].advance()
        while self._invitations:
            self._invitations.pop()()

    def _inviter(self, path: str, method: Method) -> Callable[[], None]:
        token = None if method.public else self._credentials.token
        kind, invitations = Stream if method.max_streams else Unary, self._invitations

        def opened(event: Any) -> None:
            invitations.append(invite)
            try:
                if token:
                    token.check(str(dict(event.invocation_metadata).get("authorization", "")))
                if self.stop_by:
                    raise UnavailableError(_STOPPING)
                if method.max_streams:
                    _make_room(method)
            except HedgerowError as error:
                _refuse(event.call, _status(self.service.count_failure(error, method.api)))
            else:
                kind(self, method, event)

        invite = partial(
            self._server.request_registered_call, self._queue, self._queue, path, opened
        )
        return invite

    def _invite_unknown(self, event: Any = None) -> None:
        self._server.request_call(self._queue, self._queue, self._invite_unknown)
        if event:
            code = cygrpc.StatusCode.unimplemented
            _refuse(event.call, _Status(None, code, b"no such method", 0))

    def _is_done(self) -> bool:
        if not self.stop_by:
            return False
        streams = [stream for method in self._methods.values() for stream in method.streams]
        for stream in streams:
            stream.end(UnavailableError(_STOPPING))
        busy = streams or self.transfers or self.deferred or self._batch.waiting
        return not busy or time() > self.stop_by


def _make_room(method: Method) -> None:
    if len(method.streams) < method.max_streams:
        return
    if not (idle := [stream for stream in method.streams if stream.is_idle]):
        raise overloaded("max-streams", method.max_streams, "open streams")
    idlest = min(idle, key=lambda stream: stream.active_at)
    idlest.drop(UnavailableError("this stream was idle, and another needed its slot"))


def _tls(credentials: Credentials) -> Any:
    """gRPC asks for the certificate at each handshake, so a renewed one is used at once."""
    if not (used := credentials.tls):
        return None

    def renewed() -> Any:
        nonlocal used
        if credentials.tls is used:
            return None
        used = credentials.tls
        return configuration()

    def configuration() -> Any:
        assert used is not None
        return grpc.ssl_server_certificate_configuration([(used.key, used.chain)], used.authority)

    wrapped: Any = grpc.dynamic_ssl_server_credentials(
        configuration(), renewed, bool(used.authority)
    )
    return wrapped._credentials


def _status(error: HedgerowError) -> Any:
    code, message, details = failure_of(error)
    return _Status(tuple(details.items()), code.value[0], message, 0)


def _ignore(_: Any) -> None:
    pass


def _refuse(call: Any, status: Any, then: Callable[[Any], None] = _ignore) -> None:
    call.start_server_batch((_HEADERS, status, _AwaitClose(0)), then)


def _cancel(call: Any, error: HedgerowError) -> None:
    code, message, _ = failure_of(error)
    call.cancel(code.value[0], message)
