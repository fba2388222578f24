import http.client
import json
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from hedgerow_cli import main
from hedgerow_client import ServerError, UnavailableError
from tests.server.models import X
from tests.server.wire import (
    PREDICT,
    STREAM,
    connect,
    health,
    json_matrix,
    matrix_request,
    refusal,
    stalled,
    under_load,
    v1,
)
from tests.serving import HEDGEROW, eventually, serving

REQUEST = matrix_request("numeric", X)
SEVERAL = pytest.param(2, marks=pytest.mark.slow)


def failure_to_start(*arguments):
    line = [*HEDGEROW, "serve", "--http-port", "0", *map(str, arguments)]
    ended = subprocess.run(line, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr.splitlines()[-1]


@pytest.mark.parametrize("workers", [1, SEVERAL])
def test_sigterm_fails_readiness_finishes_accepted_calls_and_exits_0(folder, local, workers):
    with (
        serving(
            folder / "numeric", drain_seconds=600, workers=workers, grace_seconds=600
        ) as server,
        stalled(server, REQUEST, 3) as held,
        stalled(server, REQUEST, 1, STREAM, "streams"),
        connect(server) as channel,
        server.client(retries=0) as client,
    ):
        body = json.dumps(json_matrix(X)).encode()
        rest = http.client.HTTPConnection(server.url.removeprefix("http://"))
        rest.request("POST", "/v2/models/numeric/infer", body[:9], {"Content-Length": len(body)})
        watch = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest())
        assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
        eventually(lambda: server.metric("hedgerow_in_flight", kind="arriving") == 4)

        def predict():
            try:
                return len(client.predict("numeric", X))
            except UnavailableError:
                return None

        with under_load(predict, 1) as answers:
            server.process.terminate()
            assert next(watch).status == health_pb2.HealthCheckResponse.NOT_SERVING
            eventually(lambda: len(server.events("Stopping")) == workers)
            assert (server.http("/readyz")[0], server.http("/healthz")[0]) == (503, 200)
            assert (health(server), health(server, "liveness")) == ("NOT_SERVING", "SERVING")
            count = len(answers)
            eventually(lambda: len(answers) > count)
            assert None not in answers
            server.process.send_signal(signal.SIGINT)  # It cuts the draining short.
            eventually(lambda: answers[-1] is None)
            if workers == 1:  # Another worker, with nothing to finish, may go in mid-call.
                assert server.http("/v2/models/numeric/infer", json_matrix(X))[0] == 503
                assert server.http("/healthz")[0] == 200
        held.release()
        rest.send(body[9:])
        assert all(v1.Prediction.FromString(each.result()).scores for each in held.calls)
        assert rest.getresponse().status == 200
        assert server.process.wait(30) == 0
        rest.close()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("workers", [1, SEVERAL])
def test_plain_callers_get_right_answers_or_unavailable_as_it_stops(folder, local, number, workers):
    data, scores = REQUEST.SerializeToString(), local["numeric"].predict(X).scores.ravel().tolist()
    heeding = (  # The tests themselves may be running under `nohup`.
        "import signal, sys, hedgerow_cli;"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL);"
        "sys.exit(hedgerow_cli.main())"
    )
    options = {"command": (sys.executable, "-c", heeding), "drain_seconds": 0.2}
    with (
        serving(folder / "numeric", workers=workers, **options) as server,
        connect(server) as channel,
    ):

        def burst():
            calls = [channel.unary_unary(PREDICT).future(data) for _ in range(50)]
            answers = (each.result() for each in calls if not each.exception())
            assert all(v1.Prediction.FromString(each).scores == scores for each in answers)
            return {each.code().name for each in calls}

        with under_load(burst, 3) as codes:
            server.process.send_signal(number)
            assert server.process.wait(30) == 0
            eventually(lambda: codes[-1] == {"UNAVAILABLE"})
        assert set().union(*codes) == {"OK", "UNAVAILABLE"}
        assert len(server.events("Stopping")) == workers
        assert not server.events("Internal error")


def test_grpc_callers_are_refused_and_not_left_waiting_while_a_rest_call_finishes(folder, local):
    body = json.dumps(json_matrix(X)).encode()
    with serving(folder / "numeric", grace_seconds=600) as server:
        rest = http.client.HTTPConnection(server.url.removeprefix("http://"))
        rest.request("POST", "/v2/models/numeric/infer", body[:9], {"Content-Length": len(body)})
        eventually(lambda: server.metric("hedgerow_in_flight", kind="arriving"))
        server.process.terminate()
        eventually(lambda: server.http("/v2/models/numeric")[0] == 503)
        time.sleep(0.5)
        assert refusal(server, PREDICT, REQUEST) == ("UNAVAILABLE", "the server is stopping")
        rest.send(body[9:])
        assert (rest.getresponse().status, server.process.wait(30)) == (200, 0)
        rest.close()


def test_a_heavy_call_that_was_accepted_is_finished(folder, local):
    x = np.random.default_rng(0).normal(size=(1500, 3))
    request = matrix_request("deep", x, rules=True).SerializeToString()
    with serving(folder / "deep") as server, connect(server, large=True) as channel:
        running = channel.unary_unary(PREDICT).future(request)
        eventually(lambda: running.done() or server.metric("hedgerow_in_flight", kind="calls"))
        assert server.stop() == 0
        assert len(v1.Prediction.FromString(running.result()).breakdown.rules.texts) == 1500 * 60


def test_a_fault_is_logged_in_full_and_reaches_the_caller_as_an_id(folder, local):
    sabotage = (
        "import sys, hedgerow_cli, hedgerow_server.service as s;"
        "s.Service._answer = lambda *_: {}['the cause'];"
        "assert not {'sklearn', 'scipy.stats', 'duckdb', 'hedgerow_trainer'} & set(sys.modules);"
        "sys.exit(hedgerow_cli.main())"
    )
    command = sys.executable, "-c", sabotage
    with serving(folder / "numeric", command=command) as server, server.client() as client:
        with pytest.raises(ServerError) as raised:
            client.predict("numeric", {"n0": "private"})
        status, answer = server.http("/v2/models/numeric/infer", json_matrix(X))
        first, second = server.events("Internal error")
        assert str(raised.value).endswith(first["id"])
        assert (status, answer["error"].endswith(second["id"])) == (500, True)
        assert "the cause" in first["traceback"]
        assert "the cause" not in f"{raised.value} {answer}"
        assert "private" not in server.log()
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) == 0


@pytest.mark.parametrize("workers", [1, SEVERAL])
def test_a_lone_model_that_is_damaged_is_an_error(tmp_path, workers):
    (tmp_path / "bad.msgpack").write_bytes(b"bad")
    message = failure_to_start(tmp_path / "bad.msgpack", "--port", 0, "--workers", workers)
    assert "cut short, damaged or not a Hedgerow model" in message


def test_a_port_in_use_is_an_error(folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        message = failure_to_start(folder, "--port", taken.getsockname()[1])
    assert "Address already in use" in message


def test_it_listens_on_loopback_by_default(server):
    assert server.address.startswith("127.0.0.1:")
    assert server.url.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["--workers", "0"], {}, "--workers must be at least 1, not 0"),
        ([], {"MAX_ROWS": "-5"}, "--max-rows must be at least 1, not -5"),
        (["--port", "70000"], {"PORT": "1"}, "--port must be from 0 to 65,535, not 70000"),
        (["--max-memory", "lots"], {}, 'a size such as 512MiB or 2GiB, not "lots"'),
        ([], {"MAX_MEMORY": "512"}, "a size such as 512MiB"),
        (["--port", "8080"], {}, "must differ"),
        (["--tls-cert", "a"], {}, "go together"),
        (["--tls-client-ca", "a"], {}, "needs --tls-cert"),
        (["--tls-cert", __file__, "--tls-key", __file__], {}, "must be PEM files"),
        ([], {"TOKEN": " "}, "must hold a token"),
        (["--token-file", "absent"], {}, "absent: No such file"),
    ],
)
def test_a_wrong_setting_gets_one_message(
    tmp_path, monkeypatch, capsys, arguments, variables, message
):
    for name, value in variables.items():
        monkeypatch.setenv(f"HEDGEROW_SERVE_{name}", value)
    assert main(["serve", str(tmp_path), *arguments]) == 1
    assert message in capsys.readouterr().err
