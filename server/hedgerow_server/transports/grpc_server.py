"""The gRPC port: Hedgerow's API, the Open Inference Protocol, health and reflection."""

from collections.abc import Iterator
from functools import partial
from time import perf_counter

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2
from grpc_health.v1.health import HealthServicer
from grpc_reflection.v1alpha import reflection_pb2
from grpc_reflection.v1alpha.reflection import ReflectionServicer

from hedgerow.errors import HedgerowError, ModelNotFoundError, quoted
from hedgerow_proto import messages
from hedgerow_proto.errors import UnavailableError
from hedgerow_proto.messages import Message, parse
from hedgerow_server import security
from hedgerow_server.service import Call, Service
from hedgerow_server.settings import Settings
from hedgerow_server.transports import oip_grpc
from hedgerow_server.transports.grpc_calls import Context, Router
from hedgerow_server.transports.native import NativeApi, serialized
from hedgerow_server.transports.threads import ThreadEach

_LIVENESS = "liveness"
_READINESS = "", messages.SERVICE, oip_grpc.SERVICE
_HEALTH = "grpc.health.v1.Health"
_REFLECTION = "grpc.reflection.{}.ServerReflection"
_STATUS = health_pb2.HealthCheckResponse

# gRPC refuses a message beyond its own limit unseen. Within this margin we do, by name and counted.
_MARGIN_BYTES = 2**24


class GrpcServer:
    def __init__(self, service: Service, token: security.Token | None, address: str) -> None:
        self._service, self._health = service, HealthServicer()
        self._router = Router(service, token)
        self._add_native(NativeApi(service))
        self._add_oip(oip_grpc.OipApi(service))
        self._add_health()
        self._add_reflection()
        options = _options(service.settings)
        self._server = grpc.server(ThreadEach(), interceptors=[self._router], options=options)
        self._router.register(self._server)
        if credentials := security.grpc_credentials(service.settings):
            self._server.add_secure_port(address, credentials)
        else:
            self._server.add_insecure_port(address)
        self._announced: bool | None = None
        self._stopping = False
        self.announce()
        self._server.start()

    def announce(self) -> None:
        """Tell the health service, and those who watch it, whether the server is ready."""
        if (ready := self._service.ready) != self._announced:
            self._announced = ready
            for name in _READINESS:
                self._health.set(name, _STATUS.SERVING if ready else _STATUS.NOT_SERVING)

    def stop(self, grace: float) -> None:
        """Take no more calls, finish those accepted, and close streams between two messages."""
        self._stopping = True
        stopped = self._server.stop(grace)
        self._service.wait_until_idle(grace)
        while not stopped.wait(0.1):
            self._router.close_streams()

    def _add_native(self, api: NativeApi) -> None:
        router, path = self._router, f"/{messages.SERVICE}/"
        router.add_prediction(path + "Predict", "grpc", api.predict)
        router.add_stream(path + "PredictStream", partial(self._predict_stream, api), "stream")
        router.add_query(path + "DescribeModel", api.describe_model)
        router.add_query(path + "ListModels", api.list_models)

    def _add_oip(self, api: oip_grpc.OipApi) -> None:
        router, path = self._router, f"/{oip_grpc.SERVICE}/"
        router.add_prediction(path + "ModelInfer", "oip_grpc", api.model_infer)
        router.add_query(path + "ModelReady", api.model_ready)
        router.add_query(path + "ModelMetadata", api.model_metadata)
        router.add_query(path + "ServerMetadata", api.server_metadata)
        router.add_query(path + "ServerLive", api.server_live, probe=True)
        router.add_query(path + "ServerReady", api.server_ready, probe=True)

    def _add_health(self) -> None:
        def read(data: bytes) -> Message:
            request = parse(health_pb2.HealthCheckRequest, data)
            if request.service not in (_LIVENESS, *_READINESS):
                raise ModelNotFoundError(f"there is no service {quoted(request.service)}")
            return request

        def check(data: bytes) -> Message:
            return self._health.Check(read(data), None)

        def watch(requests: Iterator[bytes], context: Context) -> Iterator[bytes]:
            return map(serialized, self._health.Watch(read(next(requests, b"")), context))

        self._health.set(_LIVENESS, _STATUS.SERVING)
        self._router.add_query(f"/{_HEALTH}/Check", check, probe=True)
        self._router.add_stream(f"/{_HEALTH}/Watch", watch)

    def _add_reflection(self) -> None:
        pool = DescriptorPool()
        for file in *messages.descriptors("hedgerow"), *messages.descriptors("inference"):
            pool.Add(file)
        for module in health_pb2, reflection_pb2:
            pool.AddSerializedFile(module.DESCRIPTOR.serialized_pb)
        names = messages.SERVICE, oip_grpc.SERVICE, _HEALTH, _REFLECTION.format("v1alpha")
        servicer = ReflectionServicer(names, pool)

        def reflect(requests: Iterator[bytes], context: Context) -> Iterator[bytes]:
            parsed = (parse(reflection_pb2.ServerReflectionRequest, data) for data in requests)
            return map(serialized, servicer.ServerReflectionInfo(parsed, context))

        for version in "v1alpha", "v1":  # They are the same on the wire.
            method = f"/{_REFLECTION.format(version)}/ServerReflectionInfo"
            self._router.add_stream(method, reflect)

    def _predict_stream(
        self, api: NativeApi, requests: Iterator[bytes], context: Context
    ) -> Iterator[bytes]:
        service = self._service
        for data in requests:
            if self._stopping:
                raise UnavailableError("the server is stopping")
            try:
                service.calls.enter()
            except HedgerowError as error:
                yield api.fail_in_stream(service.turn_away(error, "stream"))
                continue
            try:
                call = Call("stream", context.is_active, perf_counter())
                answer = service.answer(call, api.predict_in_stream, data)
            except HedgerowError as error:
                answer = api.fail_in_stream(error)
            finally:
                service.calls.leave()
            yield answer


def _options(settings: Settings) -> list[tuple[str, int]]:
    options = {
        "grpc.so_reuseport": settings.workers > 1,
        "grpc.max_receive_message_length": settings.max_request_bytes + _MARGIN_BYTES,
        "grpc.enable_channelz": False,  # Nothing serves its counts.
        # Beyond these gRPC cancels waiting calls itself, with no reason given and none counted.
        "grpc.server.max_pending_requests": 30_000,
        "grpc.server.max_pending_requests_hard_limit": 30_000,
        # Clients ping to notice a lost host, and so does the server, to free that host's slots.
        "grpc.http2.min_ping_interval_without_data_ms": 1_000,
        "grpc.keepalive_permit_without_calls": True,
        "grpc.keepalive_time_ms": 60_000,
    }
    if settings.max_connection_seconds:
        options["grpc.max_connection_age_ms"] = int(settings.max_connection_seconds * 1000)
    return [(name, int(value)) for name, value in options.items()]
