"""What happens to the server while it is called. Each returns once the server has dealt with it."""

from contextlib import ExitStack

from hedgerow import storage
from hedgerow.storage.files import pack
from hedgerow_client import OverloadedError
from hedgerow_proto.messages import v1
from hedgerow_proto.predictions import read_prediction
from hedgerow_proto.requests import PLAIN, Outgoing
from tests.server.wire import PREDICT, connect
from tests.serving import eventually
from tests.soak.ledger import require_same
from tests.soak.site import MAX_CALLS, MAX_ROWS, MODEL, WORKERS

_FLOOD_CONNECTIONS = 12  # Enough to reach every worker.
_FLOOD_CALLS = 10 * WORKERS * MAX_CALLS
_REPLACING = "Replacing a worker"


def release(site):
    site.publish()
    _until_serving(site, site.latest)


def slow_copy(site):
    """A version that is seen while half of it is there."""
    version, data = site.latest + 1, pack(site.next_model())
    file = site.folder / f"{version}{storage.SUFFIX}"
    file.write_bytes(data[: len(data) // 2])
    _until_every_worker(site, "hedgerow_model_failing", version=str(version))
    file.write_bytes(data)
    site.latest = version
    _until_serving(site, version)


def rollback(site):
    storage.promote(site.folder, site.latest - 1)
    _until_serving(site, site.latest - 1)
    storage.promote(site.folder, None)
    _until_serving(site, site.latest)


def killed_worker(site):
    """The youngest dies, so that one lives from start to end and shows any leak."""
    victim = by_age(site)[-1]
    with site.kill:
        victim.kill()
        eventually(lambda: victim.pid in (e["worker"] for e in site.server.events(_REPLACING)))
    _until_serving(site, site.latest)


def flood(site, rng, ledger):
    """Ten times the calls that the server admits, all at once. Some must be refused."""
    rows = site.rows(rng, MAX_ROWS)
    request = Outgoing(rows).request(MODEL, None, PLAIN, 0, MAX_ROWS)
    expected = site.local(site.latest).predict(rows)

    def settle(call):
        if call.code().name == "RESOURCE_EXHAUSTED":
            raise OverloadedError(call.details())
        require_same(read_prediction(v1.Prediction.FromString(call.result())), expected)

    refusals = site.server.metric("hedgerow_refusals_total", limit="max-calls")
    with site.flood, ExitStack() as stack:
        channels = [stack.enter_context(connect(site.server)) for _ in range(_FLOOD_CONNECTIONS)]
        methods = (rng.choice(channels).unary_unary(PREDICT) for _ in range(_FLOOD_CALLS))
        for call in [method.future(request, timeout=30) for method in methods]:
            ledger.record("flooding_call", settle, call)
    assert site.server.metric("hedgerow_refusals_total", limit="max-calls") > refusals


def stop(site):
    """With the callers gone, no place is still taken, and no fault has been logged."""
    eventually(lambda: site.server.metric("hedgerow_in_flight") == 0)
    faults = [line for line in site.server.log().splitlines() if "Traceback" in line]
    assert not faults, faults[0]
    assert site.server.stop() == 0


def by_age(site):
    return sorted(site.server.workers(), key=lambda worker: worker.create_time())


def _until_serving(site, version):
    _until_every_worker(site, "hedgerow_model_loaded", version=str(version), role="current")


def _until_every_worker(site, metric, **labels):
    eventually(lambda: site.server.metric(metric, **labels) == WORKERS, seconds=60)
