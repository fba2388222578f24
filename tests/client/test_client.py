import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from hedgerow_client import (
    Client,
    DeadlineError,
    InputError,
    ModelNotFoundError,
    UnavailableError,
)
from tests import generate
from tests.server.models import LABELS, X, columns_for
from tests.serving import assert_same


@pytest.mark.parametrize("model", ["mixed", "regressor", "stack", "cascade", *LABELS])
@pytest.mark.parametrize("ask", [{}, {"breakdown": True}, {"top": 2}, {"rules": True}], ids=str)
def test_a_served_answer_equals_the_local_one(client, local, model, ask):
    for count in 0, 1, 300:
        rows = columns_for(local[model], count)
        assert_same(client.predict(model, rows, **ask), local[model].predict(rows, **ask))


def test_attributions_equal_the_local_ones_over_many_slices(client, local):
    x = np.random.default_rng(0).normal(size=(2 + 50_000_000 // local["deep"].attribution_cost, 3))
    for rows in x, x[:0]:
        ask = {"attributions": True, "top": 1}
        assert_same(client.predict("deep", rows, **ask), local["deep"].predict(rows, **ask))


def test_a_model_with_no_exact_attributions_says_so(client, local):
    with pytest.raises(InputError, match="cascade has no exact attributions"):
        client.predict("cascade", columns_for(local["cascade"]), attributions=True)


def test_a_table_beyond_the_default_limits_is_split_with_no_refusal(server, client, local):
    frame = pd.concat([pd.DataFrame(columns_for(local["mixed"], 500))] * 420)
    before = server.metric("hedgerow_refusals_total")
    assert_same(client.predict("mixed", frame), local["mixed"].predict(frame))
    assert server.metric("hedgerow_refusals_total") == before


@pytest.mark.parametrize("cell", ["4O", "a in row 7", np.inf])
def test_an_error_counts_rows_from_the_start_of_the_table(client, local, cell):
    rows = {"n0": [1] * 400, "n1": [1] * 333 + [cell] * 67, "n2": [1] * 400}
    with pytest.raises(InputError) as expected:
        local["numeric"].predict(rows, breakdown=True)
    with pytest.raises(InputError, match="row 333") as raised:
        client.predict("numeric", rows, breakdown=True)
    assert str(raised.value) == str(expected.value)
    assert (raised.value.row, raised.value.column) == (333, "n1")


def test_describe_gives_the_schema_and_the_decision_rule(client, local):
    for name, predictor in local.items():
        described = client.describe(name)
        assert repr(described.schema) == repr(predictor.model.schema)
        assert described.decision == predictor.model.decision
        assert (described.fingerprint, described.versions) == (predictor.fingerprint, (1,))
    assert [model.name for model in client.list_models() if model.name in local] == sorted(local)
    with pytest.raises(ModelNotFoundError, match='no model "other"; the server has "cascade"'):
        client.describe("other")


def test_a_stream_answers_in_order(client, local):
    rows = generate.records(local["mixed"].model.schema.features, 50)
    for row, answer in zip(rows, client.stream("mixed", rows, top=1), strict=True):
        assert_same(answer, local["mixed"].predict(row, top=1))


@pytest.mark.parametrize("bad", [X[:, :2], "no table"], ids=["for the server", "for the client"])
def test_a_stream_raises_at_its_bad_batch(client, bad):
    answers = client.stream("numeric", [X, bad, X])
    assert len(next(answers)) == len(X)
    with pytest.raises(InputError):
        next(answers)


@pytest.mark.parametrize("table", [X, pd.DataFrame(X), {"n0": 1, "n1": 2, "n2": 3}])
def test_a_stream_refuses_one_table_for_its_batches(client, table):
    with pytest.raises(InputError, match="iterable of batches"):
        next(client.stream("numeric", table))


@pytest.mark.parametrize(
    ("name", "value"), [("model", 3), ("version", "latest"), ("version", 2**63), ("top", 1.5)]
)
def test_an_argument_of_the_wrong_type_is_named(client, name, value):
    with pytest.raises(InputError, match=f"^{name} must be .* not {value!r}"):
        client.predict(**{"model": "numeric", "rows": X, name: value})


def test_an_infinite_timeout_never_passes(server, local):
    expected = local["numeric"].predict(X)
    with server.client(timeout=np.inf) as client:
        assert_same(client.predict("numeric", X), expected)
        assert_same(client.predict("numeric", X, timeout=np.inf), expected)
        assert_same(next(client.stream("numeric", [X], timeout=np.inf)), expected)


def test_no_server_and_a_silent_one_are_typed_errors():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with Client(address, retries=1) as client, pytest.raises(UnavailableError, match=address):
            client.predict("numeric", X)
        silent.listen()
        with Client(address, timeout=0.1) as client, pytest.raises(DeadlineError, match=address):
            client.predict("numeric", X)


def test_a_process_may_fork_while_other_threads_call(server):
    script = f"""
import os, hedgerow_client
from tests.server.wire import under_load
client = hedgerow_client.Client({server.address!r})
with under_load(call := lambda: client.predict("numeric", [[1, 2, 3]])):
    for _ in range(15):
        if not (child := os.fork()):
            os._exit(len(call()) - 1)
        assert os.waitpid(child, 0)[1] == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_the_client_loads_no_engine():
    check = (
        "import sys, hedgerow_client;"
        "assert not {'numba', 'sklearn', 'hedgerow_server'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
