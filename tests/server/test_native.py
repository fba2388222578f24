import grpc
import numpy as np
import pytest
from google.protobuf.json_format import ParseDict
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from hedgerow_proto.messages import descriptors
from hedgerow_proto.parts import prefix, string
from tests import generate
from tests.server.models import X
from tests.server.wire import PREDICT, STREAM, call, connect, health, matrix_request, refusal, v1


def test_plain_rows_get_a_readable_answer(server, local):
    rows = generate.records(local["mixed"].model.schema.features, 20)
    request = ParseDict({"model": "mixed", "rows": rows, "breakdown": True}, v1.PredictRequest())
    answer = call(server, PREDICT, request, v1.Prediction)
    expected = local["mixed"].predict(rows, breakdown=True)
    assert answer.labels.texts == expected.labels.tolist()
    assert answer.probabilities == expected.probabilities.ravel().tolist()
    assert answer.breakdown.contributions == expected.breakdown.contributions.ravel().tolist()


def table(**column):
    columns = [{"name": "n0", **column}, *({"name": n, "doubles": [1]} for n in ("n1", "n2"))]
    return {"table": {"rows": 1, "columns": columns}}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"rows": [{"n0": 1, "n2": 1}]}, 'column "n1" is absent'),
        ({"rows": [{"n0": 1, "n1": "4O", "n2": 1}]}, '"n1" takes numbers, but holds "4O" in row 0'),
        ({"rows": [{"n0": [1], "n1": 1, "n2": 1}]}, '"n0" holds a list'),
        (
            {"matrix": {"rows": 1, "columns": 2, "floats": [1, 2]}},
            "2 columns, but the model takes 3",
        ),
        ({"matrix": {"rows": 2, "columns": 3, "floats": [1, 2]}}, "2 x 3, but holds 2 values"),
        ({"matrix": {"rows": 1, "columns": 3, "doubles": [1, "Infinity", 2]}}, '"n1" holds inf'),
        ({"matrix": {}, "table": {}}, "only one of"),
        ({"packed_rows": "wQ=="}, "not a msgpack array of maps"),
        ({"top": 0}, "top must be"),
        ({"top": -1}, "top must be"),
        (table(doubles=[1, 2]), '"n0" has 2 doubles for 1 rows'),
        (table(doubles=[1], floats=[1]), '"n0" holds both'),
        (table(texts=["1"], indices=[1]), '"n0" has an index outside its 1 texts'),
        (table(texts=["1"], indices=[-2]), '"n0" has an index outside its 1 texts'),
    ],
)
def test_bad_input_names_its_cause(server, fields, message):
    request = ParseDict({"model": "numeric", **fields}, v1.PredictRequest())
    code, details = refusal(server, PREDICT, request)
    assert code == "INVALID_ARGUMENT"
    assert message in details


@pytest.mark.parametrize("rows", [1, 2000])
@pytest.mark.parametrize("form", ["unpacked", "in chunks", "in two messages"])
def test_an_array_may_be_sent_in_any_valid_form(server, form, rows):
    x = np.random.default_rng(0).normal(size=(rows, 3))
    shape = v1.Matrix(rows=rows, columns=3).SerializeToString()
    chunks = [v1.Matrix(doubles=part).SerializeToString() for part in np.split(x.ravel(), [1])]
    matrices = {
        "unpacked": [shape + b"".join(b"\x21" + value.tobytes() for value in x.ravel())],
        "in chunks": [shape + b"".join(chunks)],
        "in two messages": [shape + chunks[0], chunks[1]],
    }[form]
    data = string(1, "numeric") + b"".join(prefix(5, len(each)) + each for each in matrices)
    whole = matrix_request("numeric", x)
    assert v1.PredictRequest.FromString(data) == whole
    assert [call(server, PREDICT, data) for _ in range(2)] == [call(server, PREDICT, whole)] * 2


def test_an_error_in_a_late_slice_names_its_row_in_details(server):
    x = np.zeros((100_000, 3))
    x[98_765, 2] = np.inf
    with pytest.raises(grpc.RpcError, match="in row 98765;") as raised:
        call(server, PREDICT, matrix_request("deep", x, top=1))
    details = dict(raised.value.trailing_metadata())
    assert (details["hedgerow-row"], details["hedgerow-column"]) == ("98765", "n2")


def test_bytes_that_are_no_request_are_the_callers_mistake(server):
    assert refusal(server, PREDICT, b"\xff\xff")[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize(
    "fields",
    [{"model": "other"}, {"model": "語" * 50_000}, *({"version": n} for n in (2, 0, -1))],
    ids=lambda fields: str(fields)[:20],
)
def test_an_unknown_model_or_version_is_not_found(server, fields):
    request = v1.PredictRequest(**{"model": "numeric"} | fields)
    assert refusal(server, PREDICT, request)[0] == "NOT_FOUND"


def test_a_stream_outlives_a_bad_request(server, local):
    requests = [matrix_request("numeric", x).SerializeToString() for x in (X, X[:, :2], X[:1])]
    with connect(server) as channel:
        first, bad, last = map(
            v1.StreamAnswer.FromString, channel.stream_stream(STREAM)(iter(requests))
        )
    scores = local["numeric"].predict(X).scores.ravel()
    np.testing.assert_array_equal(first.prediction.scores, scores)
    assert bad.failure.code == grpc.StatusCode.INVALID_ARGUMENT.value[0]
    assert last.prediction.scores == [scores[0]]


def test_standard_health(server):
    for service in "", "liveness", "hedgerow.v1.PredictionService":
        assert health(server, service) == "SERVING"
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        health(server, "other")


def test_reflection_gives_the_files_as_they_are_declared(server):
    with connect(server) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        services = set(database.get_services())
        files = {name: database.FindFileContainingSymbol(name) for name in services}
    assert {"inference.GRPCInferenceService", "grpc.health.v1.Health"} < services
    reflected = files["hedgerow.v1.PredictionService"]
    assert reflected.message_type == descriptors("hedgerow")[-1].message_type
