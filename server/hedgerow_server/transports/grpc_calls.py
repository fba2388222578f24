"""A gRPC call's life around a transport: admission, reading, failing and giving up its slot.

Every handler is registered as taking a stream of requests, which on the wire is the same as taking
one. That way it always runs, so it can refuse without reading, and always frees its slot.
"""

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple, NoReturn

import grpc

from hedgerow.errors import HedgerowError, InputError
from hedgerow_proto.errors import DeadlineError, failure_of
from hedgerow_proto.messages import Message
from hedgerow_server.limits import LARGE_ANSWER, Gate
from hedgerow_server.security import Token
from hedgerow_server.service import Call, Service
from hedgerow_server.transports.native import serialized
from hedgerow_server.transports.threads import Inline

Context = grpc.ServicerContext
Handler = Any  # grpc.RpcMethodHandler, which is generic only in its stubs
Respond = Callable[[Call, bytes], bytes]

_INLINE = Inline()


class _Route(NamedTuple):
    handler: Handler
    gate: Gate
    public: bool = False  # It needs no token.
    api: str | None = None  # Set for predictions, which metrics count.


class Router(grpc.ServerInterceptor):
    def __init__(self, service: Service, token: Token | None) -> None:
        self._service, self._token = service, token
        self._routes: dict[str, _Route] = {}
        self._waiting: set[Context] = set()  # streams that are not sending an answer
        # Probes have slots of their own, so that they are answered however full the server is.
        self._probes = Gate("max-calls", 1024, "probes in flight")

    def register(self, server: grpc.Server) -> None:
        """gRPC keeps a queue for each registered method, so probes never stand behind a crowd."""
        for path, route in self._routes.items():
            _, service, method = path.split("/")
            server.add_registered_method_handlers(service, {method: route.handler})

    def intercept_service(self, _: object, details: grpc.HandlerCallDetails) -> Handler:
        """Admit or refuse. This runs on gRPC's polling thread, before any other is involved."""
        if (route := self._routes.get(details.method)) is None:
            return None
        try:
            if self._token and not route.public:
                self._token.check(str(dict(details.invocation_metadata).get("authorization", "")))
            route.gate.enter()
        except HedgerowError as error:
            return _refusal(self._service.turn_away(error, route.api))
        return route.handler

    def add_prediction(self, method: str, api: str, respond: Respond) -> None:
        service, leave = self._service, self._service.calls.leave

        def handle(requests: Iterator[bytes], context: Context) -> bytes:
            answer = b""
            try:
                call = Call(api, context.is_active, perf_counter())
                answer = service.answer(call, respond, _first(requests, context, service, call))
                return answer
            except HedgerowError as error:
                _abort(context, error)
            finally:
                if len(answer) < LARGE_ANSWER or not context.add_callback(leave):
                    leave()

        handler: Handler = grpc.stream_unary_rpc_method_handler(handle)
        self._routes[method] = _Route(handler, service.calls, api=api)

    def add_query(
        self, method: str, respond: Callable[[bytes], Message], probe: bool = False
    ) -> None:
        service, gate = self._service, self._probes if probe else self._service.calls

        def handle(requests: Iterator[bytes], context: Context) -> bytes:
            try:
                return serialized(respond(_first(requests, context, service)))
            except Exception as error:
                _abort(context, service.fail(error))
            finally:
                gate.leave()

        self._routes[method] = _Route(grpc.stream_unary_rpc_method_handler(handle), gate, probe)

    def add_stream(
        self,
        method: str,
        respond: Callable[[Iterator[bytes], Context], Iterator[bytes]],
        api: str | None = None,
    ) -> None:
        """A stream of predictions names its `api`. Any other is a probe."""
        gate = self._service.streams if api else self._probes

        def handle(requests: Iterator[bytes], context: Context) -> Iterator[bytes]:
            self._waiting.add(context)
            try:
                for answer in respond(requests, context):
                    self._waiting.discard(context)
                    yield answer
                    self._waiting.add(context)
            except grpc.RpcError:
                return  # The caller has left.
            except Exception as error:
                _abort(context, self._service.fail(error))
            finally:
                self._waiting.discard(context)
                gate.leave()

        handler: Handler = grpc.stream_stream_rpc_method_handler(handle)
        self._routes[method] = _Route(handler, gate, public=not api, api=api)

    def close_streams(self) -> None:
        for context in list(self._waiting):
            context.cancel()


def _first(
    requests: Iterator[bytes], context: Context, service: Service, call: Call | None = None
) -> bytes:
    try:
        return next(requests)
    except (StopIteration, grpc.RpcError):
        late = DeadlineError("the call ended before its request arrived")
        error = InputError("the call has no request") if context.is_active() else late
        raise service.fail(error, call) from None


def _abort(context: Context, error: HedgerowError) -> NoReturn:
    code, message, details = failure_of(error)
    context.set_trailing_metadata(tuple(details.items()))
    context.abort(code, message)


def _refusal(error: HedgerowError) -> Handler:
    def refuse(_: Iterator[bytes], context: Context) -> bytes:
        _abort(context, error)

    vars(refuse)["experimental_thread_pool"] = _INLINE
    return grpc.stream_unary_rpc_method_handler(refuse)
