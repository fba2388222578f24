import socket
from contextlib import ExitStack

import psutil
import pytest

from hedgerow_client import Client, InputError, Tls
from tests.server.models import X
from tests.server.wire import under_load
from tests.serving import eventually, serving


def answered(server):
    return server.metric("hedgerow_requests_total", status="OK")


def test_calls_are_balanced_and_survive_the_loss_of_a_server(server, folder):
    with (
        serving(folder / "numeric") as other,
        Client(f"{server.address}, {other.address}") as client,
    ):
        for _ in range(40):
            client.predict("numeric", X)
        assert answered(other) == 20
        with under_load(lambda: client.predict("numeric", X)) as answers:
            other.process.kill()
            other.process.wait()
            count = len(answers)
            eventually(lambda: len(answers) > count + 100)
        assert len(next(client.stream("numeric", [X]))) == len(X)


@pytest.mark.slow
def test_restarting_each_server_in_turn_fails_no_call(folder, local):
    with ExitStack() as stack:
        servers = [stack.enter_context(serving(folder / "numeric")) for _ in range(2)]
        client = stack.enter_context(Client([each.address for each in servers]))
        with under_load(lambda: client.predict("numeric", X)):
            for old in servers:
                assert old.stop() == 0
                port = old.address.rpartition(":")[2]
                new = stack.enter_context(serving(folder / "numeric", port=port))
            eventually(lambda: answered(new))


@pytest.mark.slow
def test_a_server_that_hangs_with_its_connections_open_is_left(server, folder):
    with (
        serving(folder / "numeric") as other,
        Client([server.address, other.address], channels=1) as client,
    ):
        for _ in range(2):
            client.predict("numeric", X)
        with other.paused():
            assert [len(client.predict("numeric", X)) for _ in range(8)] == [len(X)] * 8


@pytest.mark.slow
def test_connections_that_age_out_fail_no_call(folder, local):
    with serving(folder / "numeric", max_connection_seconds=1) as server, server.client() as client:
        process, seen = psutil.Process(server.process.pid), set()

        def connections():
            seen.update(each.raddr for each in process.net_connections() if each.raddr)
            return len(seen)

        with under_load(lambda: client.predict("numeric", X)):
            eventually(lambda: connections() > 8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"address": ""}, "needs an address"),
        ({"address": []}, "needs an address"),
        ({"channels": 0}, "and a channel"),
        ({"token": "é"}, "ASCII"),
        ({"address": "http://localhost:8081"}, "HOST:PORT"),
        ({"tls": "ca.pem"}, "tls must be"),
        ({"tls": Tls("absent.pem")}, "absent.pem.*No such file"),
        ({"tls": Tls(__file__)}, "takes PEM files"),
        ({"tls": Tls(None, __file__, __file__)}, "takes PEM files"),
    ],
)
def test_a_wrong_setting_is_told_before_any_call(settings, message):
    with pytest.raises(InputError, match=message):
        Client(**settings)


def test_a_loopback_call_skips_the_proxy(server, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        with server.client(timeout=5) as client:
            assert client.list_models()
