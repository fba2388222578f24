import gzip
import json
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from itertools import count
from queue import SimpleQueue

import grpc
import numpy as np
import psutil
import pytest

import hedgerow
from hedgerow import storage
from hedgerow_client import OverloadedError, TooLargeError
from tests.server.models import X, numeric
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
from tests.serving import assert_same, eventually, serving

INFER = "/v2/models/{}/infer".format
REQUEST = matrix_request("numeric", X)


@pytest.fixture(scope="module")
def tight(folder, local):
    limits = {"max_rows": 100, "max_request_bytes": 10_000, "max_answer_bytes": 50_000}
    steps = 5 * local["deep"].attribution_cost
    with serving(
        folder, max_calls=4, max_streams=2, max_attribution_steps=steps, **limits
    ) as running:
        yield running


def refusals(server, limit):
    return server.metric("hedgerow_refusals_total", limit=limit)


@pytest.mark.parametrize(
    ("limit", "rows", "option", "output"),
    [
        ("max-request-bytes", 1000, None, "predict"),
        ("max-rows", 101, None, "predict"),
        ("max-answer-bytes", 100, "breakdown", "contributions"),
        ("max-attribution-steps", 6, "attributions", "attributions"),
    ],
)
def test_a_large_call_is_refused_by_name_and_counted(tight, limit, rows, option, output):
    x, before = np.ones((rows, 3)), refusals(tight, limit)
    request = matrix_request("deep", x, **{option: True} if option else {})
    code, message = refusal(tight, PREDICT, request)
    assert (code, f"--{limit}" in message) == ("RESOURCE_EXHAUSTED", True)
    status, answer = tight.http(INFER("deep"), json_matrix(x, outputs=[{"name": output}]))
    assert (status, f"--{limit}" in answer["error"]) == (413, True)
    assert refusals(tight, limit) == before + 2


def test_a_body_is_measured_after_it_is_unpacked(tight):
    body = gzip.compress(b" " * 1_000_000)
    assert tight.http(INFER("deep"), body, {"Content-Encoding": "gzip"})[0] == 413


@pytest.mark.parametrize("ask", [{}, {"breakdown": True}, {"attributions": True}])
def test_the_client_splits_a_table_to_fit_any_limits(tight, local, ask):
    x = np.random.default_rng(1).normal(size=(60 if ask else 1500, 3))
    with tight.client() as client:
        assert_same(client.predict("deep", x, **ask), local["deep"].predict(x, **ask))


@pytest.mark.parametrize("size", [20_000, 20_000_000])
def test_one_row_that_cannot_fit_is_an_error(tight, size):
    with tight.client() as client, pytest.raises(TooLargeError, match="--max-request-bytes"):
        client.predict("numeric", {"n0": "1" * size})


@contextmanager
def occupied(server, count, model="deep"):
    """Heavy calls that last until they are cancelled, on leaving."""
    endless = matrix_request(model, np.zeros((100_000, 3)), rules=True).SerializeToString()
    with connect(server) as channel:
        calls = [channel.unary_unary(PREDICT).future(endless) for _ in range(count)]
        eventually(lambda: server.metric("hedgerow_in_flight", kind="calls") == count)
        yield calls
    eventually(lambda: server.metric("hedgerow_in_flight") == 0)


@pytest.fixture(scope="module")
def few(folder, local):
    with serving(folder, max_calls=4, max_answer_bytes=2**30, max_memory="64GiB") as running:
        yield running


def test_a_full_server_refuses_heavy_calls_on_both_ports_and_answers_the_rest(few):
    before, rules = refusals(few, "max-calls"), json_matrix(X, outputs=[{"name": "rules"}])
    with occupied(few, 4), few.client() as client:
        with pytest.raises(OverloadedError, match="--max-calls"):
            client.predict("deep", X, rules=True)
        assert few.http(INFER("deep"), rules)[0] == 429
        assert refusals(few, "max-calls") == before + 2
        assert (health(few), few.http("/readyz")[0]) == ("SERVING", 200)
        assert len(client.predict("deep", X[:1])) == 1


def test_one_models_heavy_calls_give_way_to_anothers(few, local):
    with occupied(few, 4) as calls, few.client() as client:
        answer = client.predict("numeric", X, rules=True)
        assert_same(answer, local["numeric"].predict(X, rules=True))
        (refused,) = eventually(lambda: [each for each in calls if each.done()])
        assert refused.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_short_heavy_call_passes_long_ones(few):
    with occupied(few, 3) as calls, few.client() as client:
        assert len(client.predict("deep", X, rules=True)) == len(X)
        assert not any(each.done() for each in calls)


def test_work_that_nobody_waits_for_stops_and_is_not_counted_as_ok(few):
    answered, late = few.metric("hedgerow_requests_total", status="OK"), late_calls(few)
    body = json.dumps(json_matrix(np.zeros((100_000, 3)), outputs=[{"name": "rules"}]))
    rest = HTTPConnection(few.url.removeprefix("http://"))
    with occupied(few, 2):
        rest.request("POST", INFER("deep"), body)
        eventually(lambda: few.metric("hedgerow_in_flight", kind="calls") == 3)
        rest.close()
    assert late_calls(few) == late + 3
    assert few.metric("hedgerow_requests_total", status="OK") == answered


def test_calls_that_stall_hold_no_slot(tight):
    with stalled(tight, REQUEST, 40) as held, tight.client() as client:
        assert len(client.predict("numeric", X[:1], rules=True)) == 1
        held.release()
        assert all(v1.Prediction.FromString(each.result()).scores for each in held.calls)


def test_calls_that_are_abandoned_leave_nothing_behind(tight):
    with stalled(tight, REQUEST, 4) as held:
        for each in held.calls:
            each.cancel()
        eventually(lambda: tight.metric("hedgerow_in_flight") == 0)


def test_streams_are_bounded_and_an_idle_one_gives_way(tight):
    with stalled(tight, REQUEST, 2, STREAM, "streams") as held, tight.client() as client:
        with pytest.raises(OverloadedError, match="--max-streams"):
            list(client.stream("numeric", [X]))
        assert len(client.predict("numeric", X)) == len(X)

        def streamed():
            with suppress(OverloadedError):
                return list(client.stream("numeric", [X]))

        eventually(streamed)
        (closed,) = eventually(lambda: [each for each in held.calls if each.done()])
        assert closed.code() is grpc.StatusCode.UNAVAILABLE


def late_calls(server):
    return server.metric("hedgerow_requests_total", status="DEADLINE_EXCEEDED")


def until_one_is_late(server, call):
    """On a busy machine a short deadline may pass before the server has even seen the call."""
    before, timeouts = late_calls(server), (0.05 * 1.3**attempt for attempt in count())

    def attempt():
        assert call(next(timeouts)).code() is grpc.StatusCode.DEADLINE_EXCEEDED
        eventually(lambda: not server.metric("hedgerow_in_flight"))
        return late_calls(server) > before

    eventually(attempt)


def test_no_work_is_done_after_a_deadline(tight):
    scored = tight.metric("hedgerow_scoring_duration_seconds_count")
    with connect(tight) as channel:

        def call(timeout):
            requests = SimpleQueue()
            late = channel.stream_unary(PREDICT).future(iter(requests.get, None), timeout=timeout)
            late.add_done_callback(lambda _: requests.put(REQUEST.SerializeToString()))
            return late

        until_one_is_late(tight, call)
    assert tight.metric("hedgerow_scoring_duration_seconds_count") == scored


def test_ten_times_too_many_calls_are_answered_or_refused(tight):
    request = matrix_request("numeric", X, rules=True)
    data, process = request.SerializeToString(), psutil.Process(tight.process.pid)
    before, codes = refusals(tight, "max-calls"), Counter()
    with connect(tight) as channel:

        def burst():
            calls = [channel.unary_unary(PREDICT).future(data, timeout=60) for _ in range(40)]
            codes.update([each.code().name for each in calls])

        def enough():
            assert (health(tight), tight.http("/readyz")[0]) == ("SERVING", 200)
            return codes.total() > 1200 and len(codes) > 1

        with under_load(burst, 1):
            memory = process.memory_info().rss
            eventually(enough)
    assert set(codes) == {"OK", "RESOURCE_EXHAUSTED"}
    assert refusals(tight, "max-calls") == before + codes["RESOURCE_EXHAUSTED"]
    assert process.memory_info().rss < memory + 20e6


def test_a_probe_does_not_queue_behind_a_crowd(tight):
    request = v1.PredictRequest(model="numeric")
    for row in np.tile(X, (2, 1)):  # Maps are slow to read, so a queue is sure to form.
        request.rows.add().update(dict(zip(("n0", "n1", "n2"), row.tolist(), strict=True)))
    data = request.SerializeToString()
    with connect(tight) as channel:
        predict = channel.unary_unary(PREDICT)
        predict(data)
        with tight.paused():
            crowd = [predict.future(data) for _ in range(1500)]
            probe = channel.unary_unary("/grpc.health.v1.Health/Check").future(b"")
            finished = []
            for each in *crowd, probe:
                each.add_done_callback(finished.append)
        eventually(lambda: len(finished) > len(crowd))
    assert probe.code() is grpc.StatusCode.OK
    assert finished.index(probe) < 1400


def test_attributions_have_their_own_limit_and_stop_at_the_deadline(tmp_path):
    slow = hedgerow.load(storage.save(numeric(members=400, depth=9), tmp_path / "slow"))
    endless = matrix_request("slow", np.zeros((100_000, 3)), attributions=True).SerializeToString()
    limits = {"max_attribution_calls": 1, "max_attribution_steps": 10**15}
    with (
        serving(tmp_path, **limits) as server,
        server.client() as client,
        connect(server) as channel,
    ):
        attribute = partial(channel.unary_unary(PREDICT).future, endless)
        running = attribute()
        eventually(lambda: server.metric("hedgerow_in_flight", kind="attributions"))
        assert_same(client.predict("slow", X), slow.predict(X))
        with pytest.raises(OverloadedError, match="--max-attribution-calls"):
            client.predict("slow", X, attributions=True)
        assert running.cancel()
        eventually(lambda: late_calls(server))
        assert not server.metric("hedgerow_in_flight", kind="attributions")
        until_one_is_late(server, attribute)
        assert server.metric("hedgerow_requests_total", status="OK") == 1
