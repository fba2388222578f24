"""The gRPC port: Hedgerow's API, the Open Inference Protocol, health and reflection."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from threading import Event, Thread
from time import time
from typing import Any

from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.reflection import ReflectionServicer

from hedgerow.errors import HedgerowError, InputError, ModelNotFoundError, quoted
from hedgerow_proto import messages
from hedgerow_proto.messages import parse, serialized
from hedgerow_server.apis import native, oip_grpc
from hedgerow_server.batch import Batch
from hedgerow_server.calls import Api, Call
from hedgerow_server.scheduler import Steps
from hedgerow_server.security import Credentials
from hedgerow_server.service import Service
from hedgerow_server.settings import Settings
from hedgerow_server.transports.grpc_core import Loop, Message, Method, Stream

_LIVENESS = "liveness"
_READINESS = "", messages.SERVICE, oip_grpc.SERVICE
_HEALTH = "grpc.health.v1.Health"
_REFLECTION = "grpc.reflection.{}.ServerReflection"
_STATUS = health_pb2.HealthCheckResponse
_PROBE_STREAMS = 1024
_LONGEST_QUERY = 2**18  # bytes

# gRPC refuses a message beyond its own limit unseen. Within this margin we do, by name and counted.
_MARGIN_BYTES = 2**24


class GrpcServer:
    def __init__(self, service: Service, credentials: Credentials, address: str) -> None:
        self._service, self._batch = service, Batch(service)
        self._watchers: dict[Stream, tuple[str, int]] = {}  # each one's service, and what it knows
        self.streams: dict[Stream, None] = {}  # of predictions, in both APIs
        methods = {
            f"/{name}/{method}": each
            for name, own in self._services().items()
            for method, each in own.items()
        }
        options = _options(service.settings)
        self.loop = Loop(
            service, self._batch, credentials, methods, address, options, self._tell_watchers
        )
        self._stopped = Event()
        Thread(target=self.loop.run, args=[self._stopped], name="grpc", daemon=True).start()

    def stop(self, grace: float) -> None:
        """Take no more calls, finish those accepted, and close streams between two messages."""
        self.loop.stop_by = time() + grace
        self._stopped.wait()

    def _services(self) -> dict[str, dict[str, Method]]:
        service, reflection = self._service, self._reflection()
        native_api = partial(native.NativeApi, max_rows=service.settings.max_rows)
        return {
            messages.SERVICE: {
                "Predict": self._prediction(native_api("grpc")),
                "PredictStream": self._stream(native_api(native.STREAM), native.failure_in_stream),
                "DescribeModel": self._query(native.describe_model),
                "ListModels": self._query(native.list_models),
            },
            oip_grpc.SERVICE: {
                "ModelInfer": self._prediction(oip_grpc.OipApi("oip_grpc")),
                "ModelStreamInfer": self._stream(
                    oip_grpc.OipApi(oip_grpc.STREAM), oip_grpc.failure_in_stream
                ),
                "ModelReady": self._query(oip_grpc.model_ready),
                "ModelMetadata": self._query(oip_grpc.model_metadata),
                "ModelConfig": self._query(oip_grpc.model_config),
                "ServerMetadata": self._at_once(
                    lambda *_: oip_grpc.server_metadata(service), False
                ),
                "ServerLive": self._at_once(lambda *_: oip_grpc.server_live(service)),
                "ServerReady": self._at_once(lambda *_: oip_grpc.server_ready(service)),
            },
            _HEALTH: {
                "Check": self._at_once(self._check),
                "Watch": self._at_once(self._watch, streams=_PROBE_STREAMS),
            },
            **{  # The two are the same on the wire.
                _REFLECTION.format(version): {
                    "ServerReflectionInfo": self._at_once(reflection, streams=_PROBE_STREAMS)
                }
                for version in ("v1alpha", "v1")
            },
        }

    def _prediction(self, api: Api) -> Method:
        return Method(partial(self._batch.add, api), api.name)

    def _stream(self, api: Api, failure: Callable[[HedgerowError, str], bytes]) -> Method:
        most = self._service.settings.max_streams
        return replace(
            self._prediction(api), max_streams=most, failure=failure, streams=self.streams
        )

    def _query(self, respond: Callable[[Service, bytes], Steps[bytes]]) -> Method:
        def steps(data: bytes) -> Steps[bytes]:
            _require_brief(data)
            return (yield from respond(self._service, data))

        return Method(lambda call, data: self._service.query(call, steps(data), len(data)))

    def _at_once(
        self, respond: Callable[[Any, bytes], bytes], public: bool = True, streams: int = 0
    ) -> Method:
        """It is answered on the loop, however full the server is."""

        def handle(call: Call, data: bytes) -> None:
            try:
                _require_brief(data)
                call.succeed(respond(call, data))
            except Exception as error:
                call.fail(self._service.count_failure(error, None))

        return Method(handle, public=public, max_streams=streams)

    def _health(self, name: str) -> int:
        if name not in (_LIVENESS, *_READINESS):
            return int(_STATUS.SERVICE_UNKNOWN)
        return int(
            _STATUS.SERVING if name == _LIVENESS or self._service.ready else _STATUS.NOT_SERVING
        )

    def _check(self, _: Call, data: bytes) -> bytes:
        name = parse(health_pb2.HealthCheckRequest, data).service
        if (status := self._health(name)) == _STATUS.SERVICE_UNKNOWN:
            raise ModelNotFoundError(f"there is no service {quoted(name)}")
        return serialized(_STATUS(status=status))

    def _watch(self, call: Message, data: bytes) -> bytes:
        name = parse(health_pb2.HealthCheckRequest, data).service
        self._watchers[call.stream] = name, (status := self._health(name))
        call.stream.keep_open()
        return serialized(_STATUS(status=status))

    def _tell_watchers(self) -> None:
        health = cache(self._health)
        for stream, (name, known) in list(self._watchers.items()):
            if stream.closed:
                del self._watchers[stream]
            elif (status := health(name)) != known:
                self._watchers[stream] = name, status
                stream.push(serialized(_STATUS(status=status)))

    def _reflection(self) -> Callable[[Call, bytes], bytes]:
        pool = DescriptorPool()
        for file in *messages.descriptors("hedgerow"), *messages.descriptors("inference"):
            pool.Add(file)
        for module in health_pb2, reflection_pb2:
            pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
        names = messages.SERVICE, oip_grpc.SERVICE, _HEALTH, _REFLECTION.format("v1alpha")
        servicer = ReflectionServicer(names, pool)

        def reflect(_: Call, data: bytes) -> bytes:
            request = parse(reflection_pb2.ServerReflectionRequest, data)
            return serialized(next(servicer.ServerReflectionInfo([request], None)))

        return reflect


def _require_brief(data: bytes) -> None:
    if len(data) > _LONGEST_QUERY:
        raise InputError(
            f"this request has {len(data):,} bytes, and its limit is {_LONGEST_QUERY:,}"
        )


def _options(settings: Settings) -> dict[str, int]:
    options = {
        "grpc.so_reuseport": settings.workers > 1,
        "grpc.max_receive_message_length": settings.max_request_bytes + _MARGIN_BYTES,
        "grpc.enable_channelz": False,  # Nothing serves its counts.
        # Else each stream may send 4 MiB or more that nobody has asked for.
        "grpc.http2.bdp_probe": False,
        "grpc.http2.lookahead_bytes": 2**18,
        "grpc.http2.max_frame_size": 2**18,
        # Beyond these gRPC cancels waiting calls itself, with no reason given and none counted.
        "grpc.server.max_pending_requests": 30_000,
        "grpc.server.max_pending_requests_hard_limit": 30_000,
        # Clients ping to notice a lost host, and so does the server, to free that host's calls.
        "grpc.http2.min_ping_interval_without_data_ms": 1_000,
        "grpc.keepalive_permit_without_calls": True,
        "grpc.keepalive_time_ms": 60_000,
    }
    if settings.max_connection_seconds:
        options["grpc.max_connection_age_ms"] = int(settings.max_connection_seconds * 1000)
    return options
