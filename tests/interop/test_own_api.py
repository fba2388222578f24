"""Clients built from hedgerow.proto, or from reflection, get the local model's answers."""

import numpy as np
import pytest

import hedgerow
from tests import generate
from tests.interop.callers import RefusedError, documents, grpcurl, predict_with_node, prediction_of
from tests.server.wire import STREAM
from tests.serving import assert_same

pytestmark = pytest.mark.interop


def rows_for(predictor, count=20):
    return generate.records(predictor.model.schema.features, count)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mixed", {"rules": True, "attributions": True}),
        ("accented", {"top": 2}),
        ("regressor", {"breakdown": True}),
        ("stack", {"breakdown": True}),
        ("cascade", {"breakdown": True}),
        ("truths", {}),
        ("integers", {}),
    ],
)
def test_the_same_rows_give_the_same_answers(predict, server, local, name, options):
    rows = rows_for(local[name], 100)
    expected = local[name].predict(rows, **options)
    assert_same(predict(server, model=name, rows=rows, **options), expected)


def test_a_call_may_name_a_version(predict, server, folder):
    older = hedgerow.load(folder / "twice", 1)
    rows = rows_for(older)
    assert_same(predict(server, model="twice", version=1, rows=rows), older.predict(rows))


def test_a_refusal_reaches_the_caller_with_its_cause(predict, server):
    with pytest.raises(
        RefusedError, match=r'(?s)(InvalidArgument|INVALID_ARGUMENT).*"n1" is absent'
    ):
        predict(server, model="numeric", rows=[{"n0": 1, "n2": 2}])


def test_tls_and_a_token(predict, secured, local):
    (known, stranger), rows = secured, rows_for(local["numeric"])
    assert_same(predict(known, model="numeric", rows=rows), local["numeric"].predict(rows))
    with pytest.raises(RefusedError, match="bearer token"):
        predict(stranger, model="numeric", rows=rows)


def test_a_stream_outlives_a_bad_request(server, local):
    rows = rows_for(local["mixed"])
    requests = [{"model": name, "rows": rows} for name in ("absent", "mixed")]
    failed, answered = documents(grpcurl(server, STREAM[1:], requests=requests))
    assert "there is no model" in failed["failure"]["message"]
    assert_same(prediction_of(answered["prediction"]), local["mixed"].predict(rows))


def test_node_takes_an_answer_beyond_the_default_limit_of_grpc(server, local):
    rows = rows_for(local["deep"], 6000)
    answer = predict_with_node(server, model="deep", rows=rows, breakdown=True)
    assert answer.breakdown.contributions.size * (8 + 4) > 4 * 2**20  # and its votes
    np.testing.assert_array_equal(answer.scores, local["deep"].predict(rows).scores)
