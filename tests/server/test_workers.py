from collections import Counter

import psutil
import pytest

from hedgerow_client import InputError
from tests.server.models import X
from tests.server.test_lifecycle import failure_to_start
from tests.server.wire import health, under_load
from tests.serving import assert_same, eventually, serving


@pytest.fixture(scope="module")
def team(folder, local):
    with serving(folder / "numeric", workers=2) as running:
        yield running


def test_one_scrape_sums_all_workers(team):
    def counts():
        return [
            team.metric("hedgerow_requests_total", status=s) for s in ("OK", "INVALID_ARGUMENT")
        ]

    before = counts()
    with team.client(channels=32) as client:
        for _ in range(32):
            client.predict("numeric", X)
        for _ in range(32):
            with pytest.raises(InputError):
                client.predict("numeric", X[:, :2])
        port = int(team.address.rpartition(":")[2])
        for worker in team.workers():
            assert any(c.raddr and c.laddr.port == port for c in worker.net_connections())
    eventually(lambda: counts() == [before[0] + 32, before[1] + 32])
    assert team.metric("hedgerow_workers") == 2
    series = Counter((s.name, *sorted(s.labels.items())) for s in team.samples())
    assert set(series.values()) == {1}


def test_a_killed_worker_is_replaced_and_no_call_fails(team, local):
    victim = team.workers()[0]
    with team.client() as client, under_load(lambda: client.predict("numeric", X), 1) as answers:
        counted = team.metric("hedgerow_requests_total")
        victim.kill()
        eventually(lambda: team.events("Replacing a worker"))
        assert (health(team), team.http("/readyz")[0]) == ("SERVING", 200)
        assert team.metric("hedgerow_requests_total") >= counted
        eventually(lambda: team.metric("hedgerow_workers") == 2)
    assert team.metric("hedgerow_worker_restarts_total") == 1
    assert victim not in team.workers()
    assert_same(answers[-1], local["numeric"].predict(X))


@pytest.mark.parametrize("workers", [1, 2])
def test_another_server_cannot_share_the_port(team, folder, workers):
    port = team.address.rpartition(":")[2]
    message = failure_to_start(folder, "--port", port, "--workers", workers)
    assert message == f"hedgerow: cannot listen on {team.address}: Address already in use"


@pytest.mark.slow
def test_with_no_worker_left_it_is_not_ready_until_one_is(folder, local):
    with serving(folder / "numeric", workers=2) as server, server.client(retries=30) as client:
        for worker in server.workers():
            worker.kill()
        eventually(lambda: len(server.events("Replacing a worker")) == 2)
        assert server.http("/readyz")[0] == 200  # It waits, for none but a warm worker answers.
        assert len(server.events("Serving")) > 2
        assert_same(client.predict("numeric", X), local["numeric"].predict(X))


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_and_its_callers_move_on(folder, local):
    with serving(folder / "numeric", workers=2) as server, server.client(channels=16) as client:
        for _ in range(16):
            client.predict("numeric", X)
        victim = server.workers()[0]
        victim.suspend()
        for _ in range(16):
            assert_same(client.predict("numeric", X), local["numeric"].predict(X))
        (killed,) = eventually(lambda: server.events("Killing a frozen worker"))
        assert killed["worker"] == victim.pid
        eventually(lambda: server.events("Replacing a worker"))
        eventually(lambda: server.metric("hedgerow_workers") == 2)


@pytest.mark.slow
def test_workers_end_with_their_supervisor(folder, local):
    with serving(folder / "numeric", workers=2) as server:
        workers = server.workers()
        server.process.kill()

        def ended(worker):
            try:
                return worker.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True

        eventually(lambda: all(map(ended, workers)))
