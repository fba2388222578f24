"""What the gRPC loop assumes of grpcio's private layer, seen from outside."""

import sys
from functools import partial
from queue import SimpleQueue

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.server.models import X
from tests.server.wire import PREDICT, STREAM, call, connect, matrix_request, refusal, v1
from tests.serving import eventually

REQUEST = matrix_request("numeric", X)


def test_an_unknown_method_is_unimplemented(server):
    for _ in range(3):
        assert refusal(server, "/hedgerow.v1.PredictionService/Train", b"")[0] == "UNIMPLEMENTED"


def test_a_call_with_no_request_is_the_callers_mistake(server):
    mistakes = partial(server.metric, "hedgerow_requests_total", status="INVALID_ARGUMENT")
    before = mistakes()
    with connect(server) as channel:
        empty = channel.stream_unary(PREDICT).future(iter(()))
        assert empty.code() is grpc.StatusCode.INVALID_ARGUMENT
    eventually(lambda: mistakes() == before + 1)


def test_a_compressed_request(server):
    assert call(server, PREDICT, REQUEST, compression=grpc.Compression.Gzip) == call(
        server, PREDICT, REQUEST
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a peak")
def test_a_compressed_request_is_not_unpacked_beyond_the_limit(server):
    server.peak_memory()
    before = server.memory()
    code, _ = refusal(server, PREDICT, bytes(300_000_000), compression=grpc.Compression.Gzip)
    assert code == "RESOURCE_EXHAUSTED"
    assert server.peak_memory() < before + 150e6


def test_a_stream_keeps_its_order_through_light_heavy_and_bad_requests(server, local):
    rng, x = np.random.default_rng(0), np.random.default_rng(1).normal(size=(3000, 3))
    sizes = rng.choice([1, 1, 1, 2, 0, 40, 3000], 300, p=[0.3, 0.3, 0.2, 0.1, 0.04, 0.04, 0.02])
    batches = [x[rng.permutation(len(x))[:size]] if size else x[:1, :2] for size in sizes]
    requests = (
        matrix_request("numeric", b, rules=len(b) == 40).SerializeToString() for b in batches
    )
    with connect(server) as channel:
        answers = list(map(v1.StreamAnswer.FromString, channel.stream_stream(STREAM)(requests)))
    for rows, answer in zip(batches, answers, strict=True):
        expected = (
            local["numeric"].predict(rows).scores.ravel().tolist() if rows.shape[1] == 3 else []
        )
        assert (answer.prediction.scores, answer.HasField("failure")) == (expected, not expected)


def test_a_stream_answers_each_message_without_waiting_for_the_next(server):
    requests = SimpleQueue()
    with connect(server) as channel:
        answers = channel.stream_stream(STREAM)(iter(requests.get, None), timeout=30)
        for count in 1, 50, 1:
            for _ in range(count):
                requests.put(REQUEST.SerializeToString())
            assert all(next(answers) for _ in range(count))
        requests.put(None)
        assert list(answers) == []


def test_a_message_beyond_grpcs_own_limit_ends_its_stream_with_an_error(server):
    with connect(server) as channel:
        answers = channel.stream_stream(STREAM)(iter([bytes(2**25 + 1)]))
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            list(answers)


def test_an_answer_is_in_transit_until_it_is_read(server):
    request = matrix_request("deep", np.zeros((20_000, 3)), breakdown=True).SerializeToString()
    with connect(server, large=True) as channel:
        answers = channel.stream_stream(STREAM)(iter([request] * 3))
        eventually(lambda: server.metric("hedgerow_in_flight", kind="leaving"))
        assert len(list(answers)) == 3
    eventually(lambda: not server.metric("hedgerow_in_flight"))


def test_watching_an_unknown_service_stays_open(server):
    with connect(server) as channel:
        request = health_pb2.HealthCheckRequest(service="other")
        watch = health_pb2_grpc.HealthStub(channel).Watch(request, timeout=1.5)
        assert next(watch).status == health_pb2.HealthCheckResponse.SERVICE_UNKNOWN
        with pytest.raises(grpc.RpcError, match="DEADLINE_EXCEEDED"):
            next(watch)
