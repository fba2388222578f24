"""The memory budget. The loads that are hard on it are in `tests.loads`."""

import json
import sys
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

import hedgerow
from hedgerow import storage
from hedgerow_client import ModelFileError
from hedgerow_server.memory import worker_limit
from hedgerow_server.settings import Settings
from tests import loads
from tests.loads import MIB
from tests.server.models import X, numeric
from tests.server.test_lifecycle import failure_to_start
from tests.server.wire import PREDICT, connect, json_matrix, matrix_request, refusal, under_load
from tests.serving import assert_same, eventually, serving

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="they read Linux's counts")


@pytest.mark.parametrize(
    ("file", "text", "options", "expected"),
    [
        ("memory.max", "1048576000\n", {}, 950 * MIB),
        ("memory/memory.limit_in_bytes", "1048576000", {"workers": 2}, 443 * MIB),
        ("memory.max", "max", {}, None),
        ("memory/memory.limit_in_bytes", "9223372036854771712", {}, None),
        ("memory.max", "1048576000", {"max_memory": "1.5Gi"}, 1536 * MIB),
        ("other", "", {"max_memory": "300 MB"}, 300_000_000),
    ],
)
def test_workers_divide_the_containers_limit(tmp_path, file, text, options, expected):
    (tmp_path / "memory").mkdir()
    (tmp_path / file).write_text(text)
    assert worker_limit(Settings(**options), tmp_path) == expected


def test_a_budget_in_which_no_model_fits_is_an_error(folder, local):
    message = failure_to_start(folder / "numeric", "--port", 0, "--max-memory", "50MiB")
    assert "does not fit in 50 MiB (--max-memory)" in message


@contextmanager
def with_room(root, mib, **shape):
    storage.save(numeric(**shape), root / "model")
    for _ in range(2):  # The first may have kernels to compile.
        with serving(root) as unbounded:
            limit = unbounded.memory() + mib * MIB
    with serving(root, max_memory=limit, poll_seconds=0.02) as server:
        yield server, limit


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    with with_room(root, 80, members=200) as (server, limit):
        yield server, root / "model", limit


@pytest.fixture(scope="module")
def roomy(tmp_path_factory):
    with with_room(tmp_path_factory.mktemp("roomy"), 200, numbers=14) as opened:
        yield opened


def test_the_client_splits_a_table_to_fit_the_budget(small):
    server, folder, limit = small
    x = np.random.default_rng(0).normal(size=(10_000, 3))
    request = matrix_request("model", x, breakdown=True)
    code, message = refusal(server, PREDICT, request)
    assert (code, "--max-memory" in message) == ("RESOURCE_EXHAUSTED", True)
    with server.client() as client:
        answer = client.predict("model", x, breakdown=True)
    assert_same(answer, hedgerow.load(folder, 1).predict(x, breakdown=True))
    assert server.peak_memory() <= limit


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_a_crowd_of_large_requests_is_answered_or_refused_within_a_small_budget(roomy, port):
    server, limit = roomy
    x = np.random.default_rng(0).normal(size=(100_000, 14)).round(3)
    request = matrix_request("model", x).SerializeToString()
    body = json.dumps(json_matrix(x)).encode()

    def send():
        if port == "http":
            return server.http("/v2/models/model/infer", body)[0]
        with connect(server, large=True) as channel:
            code = channel.unary_unary(PREDICT).future(request).code().name
        return {"OK": 200, "RESOURCE_EXHAUSTED": 429}[code]

    with under_load(send, 24) as statuses:
        eventually(lambda: len(statuses) > 100 and 200 in statuses)
    with server.client() as client:  # During the crowd, a new connection could not be told from it.
        assert len(client.predict("model", x[:1])) == 1
    assert set(statuses) <= {200, 429}
    assert server.peak_memory() <= limit


def test_a_version_that_does_not_fit_is_refused_while_the_old_one_serves(small):
    server, folder, limit = small
    large = replace(numeric(), record={"padding": "x" * 20 * MIB})
    file = storage.save(large, folder)
    (event,) = eventually(lambda: server.events("Cannot load"))
    assert "--max-memory" in event["reason"]
    with server.client() as client:
        assert client.predict("model", X).version == 1
        with pytest.raises(ModelFileError):
            client.predict("model", X, version=2)
    assert server.peak_memory() <= limit
    file.unlink()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with loads.site_in(tmp_path_factory.mktemp("site")) as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.parametrize("load", loads.LOADS)
def test_with_no_limit_calls_take_at_most_512_mib(site, load):
    before, peak, _ = loads.memory_around(load, site)
    assert peak <= before + 512 * MIB
