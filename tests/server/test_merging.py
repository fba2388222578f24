"""Calls that wait together are scored together, and each gets what it would have got alone."""

import json

import numpy as np
import pytest

from hedgerow_proto.requests import Extras, Outgoing
from hedgerow_server.apis.native import NativeApi
from hedgerow_server.apis.oip_grpc import OipApi
from hedgerow_server.apis.oip_rest import Body, RestApi
from hedgerow_server.batch import Batch
from tests import generate
from tests.server.inside import LocalCall, opened
from tests.server.models import LABELS, X, columns_for
from tests.server.test_oip import raw
from tests.server.wire import PREDICT, gathered, json_columns, json_matrix, matrix_request, oip, v1

MODELS = ["mixed", "numeric", "regressor", "stack", "cascade", *LABELS]
OPTIONS = [{}, {"breakdown": True}, {"top": 2}]


@pytest.fixture(scope="module")
def service(folder, local):
    return opened(folder).service


def outcomes(service, api, requests):
    batch, calls = Batch(service), [LocalCall() for _ in requests]
    for call, data in zip(calls, requests, strict=True):
        batch.add(api, call, data)
    groups = len(batch.waiting)
    batch.answer()
    found = [call.outcome() for call in calls]
    whole = (o._replace(pieces=b"".join(o.pieces)) if isinstance(o, Body) else o for o in found)
    return list(map(repr, whole)), groups


def assert_merged_as_alone(service, api, requests):
    alone = [outcomes(service, api, [data])[0][0] for data in requests]
    assert len(set(alone)) > 1
    assert outcomes(service, api, requests) == (alone, 1)
    return alone


def spans(columns, size):
    starts = range(0, len(next(iter(columns.values()))), size)
    return [{name: cells[at : at + size] for name, cells in columns.items()} for at in starts]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("size", [1, 3])
def test_hedgerows_api(service, local, model, size):
    features = local[model].model.schema.features
    forms = [generate.records(features, 6 * size)]
    forms += [X[: 6 * size].astype(np.float32)] * (len(features) == 3)
    for rows in forms:
        for name, options in ((n, o) for n in ("grpc", "stream") for o in OPTIONS):
            starts = range(0, len(rows), size)
            made = [
                Outgoing(rows).request(model, None, Extras(**options), s, s + size) for s in starts
            ]
            for requests in made, [each + b"\x58\x00" for each in made]:  # The last is not compact.
                assert "Error" not in str(
                    assert_merged_as_alone(service, NativeApi(name, 99), requests)
                )


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("size", [1, 3])
@pytest.mark.parametrize("outputs", [[], ["predict", "learners", "votes", "contributions", "bias"]])
def test_the_open_inference_protocol(service, local, model, size, outputs):
    named = [{"name": name} for name in outputs]
    parts = spans(columns_for(local[model], 6 * size), size)
    kinds = {f.name: f.kind for f in local[model].model.schema.features}
    rest, binary, packed, typed = [], [], [], []
    for at, columns in enumerate(parts):
        body = json_columns(columns, outputs=named, id="x" * at)
        request = oip.ModelInferRequest(model_name=model, outputs=named, id="x" * at)
        filled, blocks = oip.ModelInferRequest.FromString(request.SerializeToString()), []
        for tensor in body["inputs"]:
            text = kinds[tensor["name"]] == "category"
            tensor["datatype"], cells = "BYTES" if text else "FP64", tensor["data"]
            form = {key: tensor[key] for key in ("name", "datatype", "shape")}
            request.inputs.add(**form)
            blocks.append(raw([cell or "" for cell in cells] if text else cells))
            if text:
                filled.inputs.add(
                    **form, contents={"bytes_contents": [(c or "").encode() for c in cells]}
                )
            else:
                filled.inputs.add(**form, contents={"fp64_contents": np.array(cells, float)})
        request.raw_input_contents.extend(blocks)
        rest.append(json.dumps(body).encode())
        binary.append(json.dumps(body | {"parameters": {"binary_data_output": True}}).encode())
        packed.append(request.SerializeToString())
        typed.append(filled.SerializeToString())
    ways = (
        (RestApi(model, ""), rest),
        (RestApi(model, ""), binary),
        (OipApi("oip_grpc"), packed),
        (OipApi("oip_grpc"), typed),
    )
    for api, requests in ways:
        assert "Error" not in str(assert_merged_as_alone(service, api, requests))


def test_one_callers_values_never_spill_into_anothers(service):
    rows = [1, 2], [3, 4, 5, 6], [7, 8, 9], [1, "x", 2]
    bodies = [json_matrix(X[:1]) for _ in rows]
    for body, row in zip(bodies, rows, strict=True):
        body["inputs"][0]["data"] = row
    requests = [json.dumps(body).encode() for body in bodies]
    found = assert_merged_as_alone(service, RestApi("numeric", ""), requests)
    assert ["InputError" in each for each in found] == [True, True, False, True]


def test_a_known_request_is_told_from_one_that_only_looks_like_it(service, local):
    api, zeros = NativeApi("grpc", 99), np.zeros((1, 3))
    for model, x in ("numeric", zeros), ("numeric", X[:1]), ("cascade", X[:1]), ("numeric", X[1:2]):
        data = matrix_request(model, x).SerializeToString()
        assert outcomes(service, api, [data]) == outcomes(service, NativeApi("grpc", 99), [data])


def test_a_bad_row_among_waiting_calls_fails_its_caller_alone(server, local):
    x = X.copy()
    x[7, 1] = np.inf
    expected = local["numeric"].predict(X).scores
    with gathered(server, PREDICT, [matrix_request("numeric", row[None]) for row in x]) as calls:
        bad = calls.pop(7)
        assert (bad.code().name, "holds inf in row 0" in bad.details()) == (
            "INVALID_ARGUMENT",
            True,
        )
        scores = [v1.Prediction.FromString(each.result()).scores for each in calls]
    np.testing.assert_array_equal(scores, np.delete(expected, 7, axis=0))
