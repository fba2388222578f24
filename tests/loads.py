"""Legal loads that are hard on a server's memory, or on its other callers.

Each takes a `Site`, raises unless the server does right by it, and leaves nothing behind. The tests
run them with the default settings, the soak within a budget, and a benchmark beside other calls.
"""

import asyncio
import gzip
import json
import shutil
import socket
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import grpc
import msgpack
import numpy as np

import hedgerow
from hedgerow import storage
from hedgerow_proto.parts import prefix, string
from hedgerow_proto.requests import Extras, Outgoing
from hedgerow_trainer import RandomForestRegressor
from tests import generate
from tests.server.models import X, numeric
from tests.server.wire import (
    OIP,
    PREDICT,
    STREAM,
    connect,
    json_matrix,
    matrix_request,
    refusal,
    v1,
)
from tests.serving import eventually, serving

MIB = 2**20
BYSTANDER = "small"  # No load calls this model.

# MiB that may stay: a model's tables for attributions or rules, and the models that were added.
_KEPT = {"first_attributions": 100, "late_rules": 40, "many_models": 400}
_FULL = "RESOURCE_EXHAUSTED"


@contextmanager
def site_in(folder, **options):
    root, rng = folder / "models", np.random.default_rng(0)
    x = rng.normal(size=(40_000, 8))
    forest = RandomForestRegressor(n_estimators=42, random_state=0)
    forest.fit(x, x[:, 0] * x[:, 1] + rng.normal(size=len(x))).save(root / "forest")
    models = {
        BYSTANDER: numeric(),
        "many": numeric(classes=3, members=500),
        "wide": numeric(members=100, depth=6, numbers=28),
        "deep": numeric(members=40, depth=10, numbers=12),
        "words": generate.model(members=40, depth=6, numbers=1, vocabularies=(20_000,)),
    }
    for name, model in models.items():
        storage.save(model, root / name)
    with serving(root, **options) as server:
        yield SimpleNamespace(root=root, server=server, models=models)


def releases(site):
    """Five releases of a 26 MiB forest."""
    for _ in range(5):
        version = max(storage.versions(folder := site.root / "forest")) + 1
        shutil.copy(folder / "1.msgpack", folder / "copy")
        (folder / "copy").rename(folder / f"{version}.msgpack")
        served = {"model": "forest", "version": version}
        eventually(
            lambda s=served: any(s.items() < e.items() for e in site.server.events("Serving"))
        )
    assert not site.server.metric("hedgerow_model_loaded", role="other")


def unread_streams(site):
    """24 streams that ask for large breakdowns and do not read."""
    request = matrix_request("many", np.zeros((3000, 3)), breakdown=True).SerializeToString()
    with ExitStack() as stack:
        channels = [stack.enter_context(connect(site.server, large=True)) for _ in range(24)]
        streams = [each.stream_stream(STREAM)(iter([request] * 4)) for each in channels]
        eventually(lambda: site.server.metric("hedgerow_refusals_total", limit="max-memory"))
        time.sleep(3)
        eventually(lambda: not _in_flight(site, "calls"))
        with site.server.client() as client:  # Those that do not read give way.
            assert len(client.predict("many", np.zeros((3000, 3)), breakdown=True)) == 3000
        del streams


def large_calls(site):
    """128 calls of 100,000 rows."""
    x = np.random.default_rng(0).normal(size=(100_000, 28)).astype(np.float32)
    request = Outgoing(x).request("wide", None, Extras(), 0, len(x))
    expected = hedgerow.load(site.root / "wide").predict(x).scores.tobytes()
    with ExitStack() as stack:
        channels = [stack.enter_context(connect(site.server, large=True)) for _ in range(8)]
        calls = [each.unary_unary(PREDICT).future(request, timeout=60) for each in channels * 16]
        codes = Counter(each.code().name for each in calls)
        assert codes.keys() <= {"OK", _FULL}, codes
        assert codes["OK"], codes
        assert all(expected in each.result() for each in calls if not each.exception())


def callers_that_leave(site):
    """16 REST callers that leave without reading."""
    body = json.dumps(json_matrix(np.zeros((2000, 3)), outputs=[{"name": "contributions"}]))
    head = f"POST /v2/models/many/infer HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n"
    address = site.server.url.removeprefix("http://").split(":")
    with ExitStack() as stack:
        for _ in range(16):
            stack.enter_context(socket.create_connection(address)).sendall((head + body).encode())
        eventually(lambda: _in_flight(site, "leaving"))
        time.sleep(2)


def empty_arrays(site):
    """One row, with an ignored column or parameter of millions of empty arrays."""
    count, refused = 5_000_000, "arrays, maps or messages"
    text = json.dumps(json_matrix(X[:1], parameters={"a": "?"})).encode()
    body = gzip.compress(text.replace(b'"?"', b"[" + b"[]," * count + b"[]]"))
    packed = msgpack.packb([{"n0": 1, "n1": 1, "n2": 1, "a": [()] * 3 * count}])
    values = prefix(6, 4 * 10**6 * 3) + b"\x0a\x02\x32\x00" * 3 * 10**6
    entry = string(1, "a") + prefix(2, len(values)) + values
    row = prefix(1, len(entry)) + entry
    model = string(1, "many")
    requests = [
        (PREDICT, v1.PredictRequest(model="many", packed_rows=packed).SerializeToString()),
        (PREDICT, model + prefix(3, len(row)) + row),
        (PREDICT, model + prefix(6, 2 * count) + b"\x12\x00" * count),
        (OIP + "ModelInfer", model + b"\x2a\x00" * count),
    ]
    for _ in range(3):
        status, answer = site.server.http(
            "/v2/models/many/infer", body, {"Content-Encoding": "gzip"}
        )
        assert (status, refused in answer["error"]) == (400, True)
        for method, data in requests:
            code, message = refusal(site.server, method, data, compression=grpc.Compression.Gzip)
            assert (code, refused in message) == ("INVALID_ARGUMENT", True)


def late_rules(site):
    """Three calls for rules of 3,000 rows with a 1 s deadline, on 20,000 categories."""
    rows = generate.records(site.models["words"].schema.features, 3000)
    request = Outgoing(rows).request("words", None, Extras(rules=True), 0, len(rows))
    with connect(site.server, large=True) as channel, site.server.client(timeout=10) as client:
        calls = [channel.unary_unary(PREDICT).future(request, timeout=1) for _ in range(3)]
        assert len(client.predict("wide", np.zeros((2000, 28)))) == 2000
        codes = Counter(each.code().name for each in calls)
    eventually(lambda: not _in_flight(site, "calls"), seconds=5)
    assert codes["DEADLINE_EXCEEDED"]
    assert site.server.metric("hedgerow_requests_total", model="words", status="OK") == codes["OK"]


def many_rules(site):
    """48 calls for rules of 255 rows."""
    x = np.random.default_rng(0).normal(size=(255, 12))
    request = matrix_request("deep", x, rules=True).SerializeToString()
    with connect(site.server, large=True) as channel, site.server.client() as client:
        calls = [channel.unary_unary(PREDICT).future(request, timeout=120) for _ in range(48)]
        assert len(client.predict("deep", x[:1])) == 1
        assert not all(each.done() for each in calls)
        assert {each.code().name for each in calls} == {"OK"}


def silent_callers(site):
    """256 calls that never send their message, and 64 idle streams."""

    def others_are_answered():
        eventually(
            lambda: _in_flight(site, "arriving") >= 256 and _in_flight(site, "streams") >= 64
        )
        with site.server.client() as client:
            assert len(client.predict("many", X, rules=True)) == len(X)
            assert len(list(client.stream("many", [X, X]))) == 2
        time.sleep(1)

    async def hold():
        async with grpc.aio.insecure_channel(site.server.address) as channel:
            held = [channel.stream_unary(PREDICT)() for _ in range(256)]
            held += [channel.stream_stream(STREAM)() for _ in range(64)]
            await asyncio.to_thread(others_are_answered)
            assert not any(each.done() for each in held)
        await asyncio.sleep(0.2)  # Their ends come back to this loop.

    asyncio.run(hold())


def first_attributions(site):
    """The first REST call for a 26 MiB forest's attributions."""
    body = json_matrix(np.zeros((1, 8)), outputs=[{"name": "attributions"}])
    assert site.server.http("/v2/models/forest/infer", body)[0] == 200


def many_models(site):
    """500 more models, and scrapes of them."""
    names = [f"copy-{number}" for number in range(500)]
    for name in names:
        shutil.copytree(site.root / "wide", site.root / name)
    with site.server.client() as client:
        before = len(site.models) + 1
        eventually(
            lambda: time.sleep(0.2) or len(client.list_models()) == before + 500, seconds=120
        )
        for name in names:
            client.predict(name, np.zeros((1, 28)))
        for _ in range(3):
            assert site.server.http("/metrics")[1].count(b"hedgerow_batch_rows_count") >= 500


LOADS = [
    unread_streams,
    large_calls,
    callers_that_leave,
    empty_arrays,
    late_rules,
    many_rules,
    silent_callers,
    first_attributions,
    releases,
    many_models,
]


def memory_around(load, site):
    """Run a load, and give the server's memory before it, at its peak, and once it has settled."""
    server = site.server
    server.peak_memory()
    before = server.memory()
    load(site)
    eventually(lambda: time.sleep(0.1) or not server.metric("hedgerow_in_flight"))
    allowed = before + _KEPT.get(load.__name__, 25) * MIB
    deadline = time.monotonic() + 4
    while (after := server.memory()) > allowed and time.monotonic() < deadline:
        time.sleep(0.1)
    assert after <= allowed, f"it holds {after // MIB} MiB, after {before // MIB} before the load"
    assert not server.events("Internal error")
    return before, server.peak_memory(), after


def _in_flight(site, kind):
    time.sleep(0.02)
    return site.server.metric("hedgerow_in_flight", kind=kind)
