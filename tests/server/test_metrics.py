import subprocess
import sys
from collections import Counter
from shutil import which

import numpy as np
import pytest

from hedgerow_client import InputError
from tests.server.models import X, columns_for
from tests.server.wire import PREDICT, connect, json_columns, matrix_request
from tests.serving import serving


def totals(server):
    return Counter({(s.name, *sorted(s.labels.values())): s.value for s in server.samples()})


def test_calls_rows_classes_and_gaps_are_counted(server, local):
    columns = columns_for(local["mixed"], 50)
    expected, before = local["mixed"].predict(columns), totals(server)
    with server.client() as client:
        client.predict("mixed", columns)
        list(client.stream("mixed", [columns]))
        with pytest.raises(InputError):
            client.predict("mixed", X)
    server.http("/v2/models/mixed/infer", json_columns(columns))
    grown = totals(server) - before

    for api in "grpc", "stream", "oip_rest":
        assert grown["hedgerow_requests_total", *sorted(["1", "OK", api, "mixed"])] == 1
        assert grown["hedgerow_rows_total", *sorted(["1", "OK", api, "mixed"])] == 50
        assert grown["hedgerow_batch_rows_sum", *sorted([api, "mixed"])] == 50
    assert grown["hedgerow_requests_total", "1", "INVALID_ARGUMENT", "grpc", "mixed"] == 1
    assert grown["hedgerow_request_duration_seconds_count", "grpc", "mixed"] == 2
    assert grown["hedgerow_batch_rows_bucket", "32.0", "grpc", "mixed"] == 0
    assert grown["hedgerow_batch_rows_bucket", "64.0", "grpc", "mixed"] == 1
    whole, scoring = (
        grown[f"hedgerow_{name}_duration_seconds_sum", "mixed", "stream"]
        for name in ("request", "scoring")
    )
    assert whole > scoring > 0
    for label, count in Counter(expected.labels).items():
        assert grown["hedgerow_predictions_total", label, "mixed"] == 3 * count
    assert (
        grown["hedgerow_missing_values_total", "mixed", "n1"] == 3 * columns["n1"].count(None) > 0
    )
    assert (
        grown["hedgerow_unseen_categories_total", "c1", "mixed"]
        == 3 * columns["c1"].count("new")
        > 0
    )


def test_latency_buckets_start_at_50_microseconds(server):
    with server.client() as client:
        client.predict("numeric", X)
    samples = (s for s in server.samples() if s.name == "hedgerow_request_duration_seconds_bucket")
    assert min(float(sample.labels["le"]) for sample in samples) == 50e-6


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.slow)])
def test_unknown_names_open_no_file_and_add_no_series(folder, local, count):
    spy = (
        "import sys, hedgerow_cli;"
        "sys.addaudithook(lambda event, about: event == 'open' and '.py' not in str(about[0])"
        " and not str(about[0]).endswith('/statm')"  # It keeps reading its own size.
        " and print('opened', about[0], file=sys.stderr));"
        "sys.exit(hedgerow_cli.main())"
    )
    outside = "../stack", "../stack/1.msgpack", str(folder / "stack"), "1.msgpack"
    options = {"command": (sys.executable, "-c", spy), "poll_seconds": 3600}
    with serving(folder / "numeric", **options) as server, connect(server) as channel:

        def code(name):
            request = matrix_request(name, np.zeros((1, 3))).SerializeToString()
            return channel.unary_unary(PREDICT).future(request).code().name

        assert f"opened {folder}/numeric/1.msgpack" in server.log()
        code("first")
        series, log = totals(server).keys(), server.log()
        assert {code(name) for name in (*outside, *map(str, range(count)))} == {"NOT_FOUND"}
        assert server.log() == log
        assert totals(server).keys() == series


@pytest.mark.skipif(not which("promtool"), reason="promtool is not installed")
def test_prometheus_finds_no_fault(server):
    subprocess.run(["promtool", "check", "metrics"], input=server.http("/metrics")[1], check=True)
