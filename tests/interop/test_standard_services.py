"""gRPC's own services, through the clients that gRPC ships and through grpcurl."""

import json

import grpc
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from tests.interop.callers import ROOT, grpcurl, prediction_of
from tests.server.wire import PREDICT
from tests.serving import assert_same, serving

pytestmark = pytest.mark.interop

OWN, OIP = "hedgerow.v1.PredictionService", "inference.GRPCInferenceService"
HEALTH = "grpc.health.v1.Health"
ROW = {"n0": 0.5, "n1": None, "n2": -1}


@pytest.fixture
def channel(server):
    with grpc.insecure_channel(server["address"]) as opened:
        yield opened


@pytest.mark.parametrize("service", ["", "liveness", OWN, OIP])
def test_the_health_client_finds_it_serving(channel, service):
    answer = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=30)
    assert answer.status == HealthCheckResponse.SERVING


def test_the_health_client_is_told_of_an_unknown_service(channel):
    with pytest.raises(grpc.RpcError) as raised:
        HealthStub(channel).Check(HealthCheckRequest(service="absent"), timeout=30)
    assert raised.value.code() is grpc.StatusCode.NOT_FOUND


def test_a_health_watcher_hears_that_the_server_is_stopping(folder, local):
    with (
        serving(folder / "numeric", drain_seconds=30) as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        changes = HealthStub(channel).Watch(HealthCheckRequest(), timeout=60)
        assert next(changes).status == HealthCheckResponse.SERVING
        server.process.terminate()
        assert next(changes).status == HealthCheckResponse.NOT_SERVING


def test_a_probe_needs_no_token(secured):
    assert json.loads(grpcurl(secured[1], f"{HEALTH}/Check")) == {"status": "SERVING"}


def test_reflection_describes_every_service_that_it_lists(server):
    services = grpcurl(server, "list").split()
    assert {OWN, OIP, HEALTH} <= set(services)
    for service in services:
        assert f"{service} is a service" in grpcurl(server, "describe", service)


def test_reflection_is_enough_to_make_a_call(channel, local):
    pool = DescriptorPool(ProtoReflectionDescriptorDatabase(channel))
    method = pool.FindServiceByName(OWN).methods_by_name["Predict"]
    request = GetMessageClass(method.input_type)(model="numeric")
    request.rows.add().update(ROW)
    data = channel.unary_unary(PREDICT)(request.SerializeToString(), timeout=30)
    answer = GetMessageClass(method.output_type).FromString(data)
    assert list(answer.scores) == local["numeric"].predict(ROW).scores.ravel().tolist()


def test_the_proto_file_stands_in_for_reflection(server, local):
    flags = "-import-path", ROOT / "proto/hedgerow_proto/protos", "-proto", "hedgerow.proto"
    text = grpcurl(server, PREDICT[1:], requests=[{"model": "numeric", "rows": [ROW]}], flags=flags)
    assert_same(prediction_of(json.loads(text)), local["numeric"].predict(ROW))
