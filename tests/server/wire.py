"""Calls as another language makes them: from the .proto files as declared, with no `Client`."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import grpc
import numpy as np
import pytest
from google.protobuf.message_factory import GetMessages
from grpc_health.v1 import health_pb2, health_pb2_grpc

from hedgerow_proto.messages import descriptors
from tests.serving import eventually

v1, oip = (
    SimpleNamespace(**{kind.__name__: kind for kind in GetMessages(descriptors(name)).values()})
    for name in ("hedgerow", "inference")
)
PREDICT = "/hedgerow.v1.PredictionService/Predict"
STREAM = "/hedgerow.v1.PredictionService/PredictStream"
OIP = "/inference.GRPCInferenceService/"


def connect(server, large=False):
    options = [("grpc.use_local_subchannel_pool", 1)]
    return grpc.insecure_channel(
        server.address, options + [("grpc.max_receive_message_length", -1)] * large
    )


def call(server, method, request, answer_type=None, **options):
    data = request if isinstance(request, bytes) else request.SerializeToString()
    with connect(server) as channel:
        answer = channel.unary_unary(method)(data, timeout=30, **options)
    return answer_type.FromString(answer) if answer_type else answer


def refusal(server, method, request, **options):
    """The name of the status code, and the message."""
    with pytest.raises(grpc.RpcError) as raised:
        call(server, method, request, **options)
    return raised.value.code().name, raised.value.details()


def health(server, service=""):
    with connect(server) as channel:
        request = health_pb2.HealthCheckRequest(service=service)
        answer = health_pb2_grpc.HealthStub(channel).Check(request, timeout=30)
    return health_pb2.HealthCheckResponse.ServingStatus.Name(answer.status)


def matrix_request(model, x, **fields):
    matrix = {"rows": len(x), "columns": x.shape[1], "doubles": x.ravel()}
    return v1.PredictRequest(model=model, matrix=matrix, **fields)


def json_matrix(x, **fields):
    tensor = {"name": "x", "datatype": "FP64", "shape": x.shape, "data": x.tolist()}
    return {"inputs": [tensor], **fields}


def json_columns(columns, **fields):
    def tensor(name, data):
        datatype = "BYTES" if any(isinstance(cell, str) for cell in data) else "FP64"
        return {"name": name, "datatype": datatype, "shape": [len(data)], "data": data}

    return {"inputs": [tensor(*each) for each in columns.items()], **fields}


def json_outputs(answer):
    return {each["name"]: np.reshape(each["data"], each["shape"]) for each in answer["outputs"]}


@contextmanager
def stalled(server, request, count, method=PREDICT, kind="arriving"):
    """Calls that the server has accepted, whose requests are held back until `release()`."""
    released = threading.Event()

    def requests():
        released.wait(60)
        yield request.SerializeToString()

    with connect(server) as channel:
        calls = [channel.stream_unary(method).future(requests()) for _ in range(count)]
        try:
            eventually(lambda: server.metric("hedgerow_in_flight", kind=kind) == count)
            yield SimpleNamespace(calls=calls, release=released.set)
        finally:
            released.set()


@contextmanager
def gathered(server, method, requests):
    """Calls that all reach a paused server, and so are waiting together when it goes on."""
    with connect(server) as channel:
        channel.unary_unary("/grpc.health.v1.Health/Check")(b"")
        with server.paused():
            calls = [channel.unary_unary(method).future(r.SerializeToString()) for r in requests]
            time.sleep(0.05)
        yield calls


@contextmanager
def under_load(work, threads=2):
    """Call `work` over and over meanwhile. It gives the results so far, and fails if one did."""
    results, failures, stop = [], [], threading.Event()

    def repeat():
        while not stop.is_set() and not failures:
            try:
                results.append(work())
            except Exception as error:
                failures.append(error)

    running = [threading.Thread(target=repeat) for _ in range(threads)]
    for thread in running:
        thread.start()
    try:
        eventually(lambda: results or failures)
        yield results
    finally:
        stop.set()
        for thread in running:
            thread.join()
        if failures:
            raise failures[0]
