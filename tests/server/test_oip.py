import gzip
import json
import socket
import struct

import numpy as np
import pytest

from hedgerow_proto.parts import prefix
from hedgerow_server.apis.oip import _OUTPUTS
from tests.server.models import LABELS, X, columns_for
from tests.server.wire import (
    OIP,
    call,
    connect,
    json_columns,
    json_matrix,
    json_outputs,
    oip,
    refusal,
)

LENGTH = "Inference-Header-Content-Length"


def infer(server, model, body, headers=None):
    return server.http(f"/v2/models/{model}/infer", body, headers)


def raw(cells):
    if not any(isinstance(cell, str) for cell in cells):
        return np.array(cells, "<f8").tobytes()
    return b"".join(struct.pack("<I", len(c or "")) + (c or "").encode() for c in cells)


def test_every_output_equals_the_local_one(server, local):
    columns = columns_for(local["mixed"], 100)
    p = local["mixed"].predict(columns, top=2, rules=True, attributions=True)
    shares = p.attributions
    expected = {
        "predict": p.labels,
        "predict_proba": p.probabilities,
        "scores": p.scores,
        "classes": p.classes,
        "attributions": shares.values,
        "baseline": shares.baseline,
        "features": shares.features,
    }
    for name in [
        "learners",
        "votes",
        "weights",
        "contributions",
        "bias",
        "indices",
        "remainder",
        "rules",
    ]:
        expected[name] = getattr(p.breakdown, name)
    body = json_columns(columns, outputs=[{"name": n} for n in expected], parameters={"top": 2})
    status, answer = infer(server, "mixed", body | {"id": "seven"})
    assert (status, answer["id"], answer["model_version"]) == (200, "seven", "1")
    assert answer["parameters"]["warnings"] == "; ".join(map(str, p.warnings)) != ""
    np.testing.assert_equal(json_outputs(answer), {n: np.asarray(v) for n, v in expected.items()})


@pytest.mark.parametrize("model", [*LABELS, "regressor"])
def test_labels_keep_their_type(server, local, model):
    columns = columns_for(local[model])
    _, answer = infer(server, model, json_columns(columns))
    expected = local[model].predict(columns).labels.tolist()
    assert repr(answer["outputs"][0]["data"]) == repr(expected)
    metadata = server.http(f"/v2/models/{model}")[1]
    assert metadata["outputs"][0]["datatype"] == answer["outputs"][0]["datatype"]


def test_nan_and_null_are_missing(server, local):
    x = np.array([[np.nan, 1, np.nan]])
    expected = local["numeric"].predict(x).probabilities
    for data in [np.nan, 1, np.nan], [[None, 1, None]]:
        body = {"inputs": [{"name": "any", "datatype": "FP32", "shape": [1, 3], "data": data}]}
        outputs = json_outputs(infer(server, "numeric/versions/1", body)[1])
        np.testing.assert_array_equal(outputs["predict_proba"], expected)


def test_the_binary_extension(server, local):
    columns = columns_for(local["mixed"])
    body = json_columns(columns, parameters={"binary_data_output": True})
    blocks = [raw(tensor.pop("data")) for tensor in body["inputs"]]
    for tensor, block in zip(body["inputs"], blocks, strict=True):
        tensor["parameters"] = {"binary_data_size": len(block)}
    text = json.dumps(body).encode()
    status, answer = infer(server, "mixed", b"".join([text, *blocks]), {LENGTH: str(len(text))})
    expected = local["mixed"].predict(columns)
    assert status == 200
    assert answer.endswith(b"}" + raw(expected.labels) + expected.probabilities.tobytes())


def test_a_compressed_body(server):
    body = json_matrix(X)
    packed, headers = gzip.compress(json.dumps(body).encode()), {"Content-Encoding": "gzip"}
    assert infer(server, "numeric", packed, headers) == infer(server, "numeric", body)


def test_grpc_answers_in_the_form_that_it_was_asked(server, local):
    columns = columns_for(local["mixed"])
    expected = local["mixed"].predict(columns)
    typed = oip.ModelInferRequest(model_name="mixed", id="seven")
    packed = oip.ModelInferRequest(
        model_name="mixed", raw_input_contents=map(raw, columns.values())
    )
    for tensor in json_columns(columns)["inputs"]:
        data = tensor.pop("data")
        packed.inputs.add(**tensor)
        contents = typed.inputs.add(**tensor).contents
        if tensor["datatype"] == "BYTES":
            contents.bytes_contents.extend((cell or "").encode() for cell in data)
        else:
            contents.fp64_contents.extend(np.array(data, float))

    answer = call(server, OIP + "ModelInfer", typed, oip.ModelInferResponse)
    labels, probabilities = (tensor.contents for tensor in answer.outputs)
    assert answer.id == "seven"
    assert [label.decode() for label in labels.bytes_contents] == expected.labels.tolist()
    assert probabilities.fp64_contents == expected.probabilities.ravel().tolist()
    answer = call(server, OIP + "ModelInfer", packed, oip.ModelInferResponse)
    assert answer.raw_output_contents == [raw(expected.labels), expected.probabilities.tobytes()]


@pytest.mark.parametrize("datatype", ["INT8", "INT64", "UINT16", "UINT64", "FP16", "FP32", "BOOL"])
def test_a_matrix_of_any_datatype(server, local, datatype):
    x = (abs(X) * 2).astype(datatype.lower().replace("fp", "float"))
    request = oip.ModelInferRequest(model_name="numeric", raw_input_contents=[x.tobytes()])
    request.inputs.add(name="x", datatype=datatype, shape=x.shape)
    answer = call(server, OIP + "ModelInfer", request, oip.ModelInferResponse)
    assert answer.raw_output_contents[1] == local["numeric"].predict(x).probabilities.tobytes()


def one(**changes):
    return {
        "inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 3], "data": [1, 2, 3]} | changes]
    }


@pytest.mark.parametrize(
    ("model", "body", "message"),
    [
        ("numeric", one(data=[1, 2]), 'input "x" is FP64 of shape [1, 3], but holds 2 values'),
        ("numeric", one(data=[1, "4O", 3]), 'but holds "4O"'),
        ("numeric", one(data=[[1, 2], [3]]), "not all of its rows fit"),
        ("numeric", one(datatype="INT8", data=[1, 2, 300]), "outside that type's range"),
        ("numeric", one(datatype="FP8"), 'unknown datatype "FP8"'),
        ("numeric", one(shape=[-1, 3]), "must be [rows] or [rows, columns]"),
        ("numeric", one(shape=[1, 2], data=[1, 2]), "2 columns, but the model takes 3"),
        ("numeric", one(shape=[2], data=[1, 2]), 'column "n0" is absent'),
        (
            "numeric",
            json_columns({"n0": [1], "n1": [1, 2]}),
            '"n1" has shape [2], but must have [1]',
        ),
        ("numeric", one() | {"outputs": [{"name": "what"}]}, 'no output "what"'),
        ("numeric", one() | {"outputs": [{"name": "indices"}]}, 'only with the parameter "top"'),
        ("numeric", one() | {"parameters": {"top": "2"}}, '"top" must be a whole number'),
        ("numeric", {"inputs": 3}, '"inputs" must be an array'),
        ("numeric", {}, "no inputs"),
        ("numeric", b"{", "not valid JSON"),
        ("numeric", b"[" * 1_000_000, "nested too deeply"),
        ("mixed", one(), '"c0" is a category, so send one tensor for each feature'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(server, model, body, message):
    status, answer = infer(server, model, body)
    assert status == 400
    assert message in answer["error"]


def test_raw_contents_must_fit_their_shape(server):
    request = oip.ModelInferRequest(model_name="numeric", raw_input_contents=[bytes(7)])
    request.inputs.add(name="x", datatype="FP32", shape=[1, 3])
    message = 'input "x" is FP32 of shape [1, 3], but holds 7 bytes'
    assert refusal(server, OIP + "ModelInfer", request) == ("INVALID_ARGUMENT", message)


@pytest.mark.parametrize(
    "path", ["other", "..%2Fnumeric", "numeric/versions/2", "numeric/versions/x/ready", "a/b/c"]
)
def test_what_is_unknown_is_not_found(server, path):
    status, answer = server.http(f"/v2/models/{path}")
    assert (status, list(answer)) == (404, ["error"])


def test_health_and_metadata_agree_over_both_transports(server):
    for path in (
        "health/live",
        "health/ready",
        "models/mixed/ready",
        "models/mixed/versions/1/ready",
    ):
        assert server.http(f"/v2/{path}")[0] == 200
    assert call(server, OIP + "ServerLive", b"", oip.ServerLiveResponse).live
    assert call(server, OIP + "ServerReady", b"", oip.ServerReadyResponse).ready
    named = oip.ModelMetadataRequest(name="mixed")
    assert call(server, OIP + "ModelReady", named, oip.ModelReadyResponse).ready
    about = call(server, OIP + "ServerMetadata", b"", oip.ServerMetadataResponse)
    assert about == oip.ServerMetadataResponse(**server.http("/v2")[1])
    about = call(server, OIP + "ModelMetadata", named, oip.ModelMetadataResponse)
    assert about == oip.ModelMetadataResponse(**server.http("/v2/models/mixed")[1])
    assert [each.datatype for each in about.inputs] == ["FP64"] * 3 + ["BYTES"] * 2 + ["FP64"]


def test_a_model_that_is_absent_is_not_ready(server):
    request = oip.ModelReadyRequest(name="other")
    assert not call(server, OIP + "ModelReady", request, oip.ModelReadyResponse).ready


@pytest.mark.parametrize("model", ["mixed", "stack"])
def test_one_row_gets_the_answer_that_it_has_in_a_table(server, local, model):
    columns = columns_for(local[model])
    for at, expected in enumerate(local[model].predict(columns).probabilities):
        body = json_columns({name: cells[at : at + 1] for name, cells in columns.items()})
        assert json_outputs(infer(server, model, body)[1])["predict_proba"].tolist() == [
            expected.tolist()
        ]


@pytest.mark.parametrize("count", [1, 3])
def test_the_ways_that_python_spells_a_null_are_missing(server, local, count):
    columns = columns_for(local["mixed"], count) | {"c1": ["v1"] * count}
    spelt = infer(server, "mixed", json_columns(columns | {"c0": ["None", "nan", "<NA>"][:count]}))
    assert spelt == infer(server, "mixed", json_columns(columns | {"c0": [None] * count}))


def test_a_stream_gives_the_answers_of_calls_and_outlives_a_bad_request(server):
    requests = []
    for x in X[:1], X[:1, :2], X[1:2]:
        request = oip.ModelInferRequest(model_name="numeric", raw_input_contents=[x.tobytes()])
        request.inputs.add(name="x", datatype="FP64", shape=x.shape)
        request.id = str(len(requests))
        requests.append(request.SerializeToString())
    with connect(server) as channel:
        answers = channel.stream_stream(OIP + "ModelStreamInfer")(iter(requests))
        first, bad, last = map(oip.ModelStreamInferResponse.FromString, answers)
    assert "2 columns, but the model takes 3" in bad.error_message
    assert bad.infer_response.id == "1"
    for answer, data in (first, requests[0]), (last, requests[2]):
        assert answer.infer_response == call(
            server, OIP + "ModelInfer", data, oip.ModelInferResponse
        )


def test_one_row_may_be_a_flat_tensor(server):
    assert infer(server, "numeric", one(shape=[3])) == infer(server, "numeric", one())


def test_typed_contents_may_be_unpacked(server):
    def request(contents):
        tensor = oip.InferTensor(name="x", datatype="FP64", shape=[1, 3]).SerializeToString()
        tensor += prefix(5, len(contents)) + contents
        head = oip.ModelInferRequest(model_name="numeric").SerializeToString()
        return call(server, OIP + "ModelInfer", head + prefix(5, len(tensor)) + tensor)

    packed = oip.InferTensorContents(fp64_contents=X[0]).SerializeToString()
    assert request(b"".join(b"\x39" + value.tobytes() for value in X[0])) == request(packed)


@pytest.mark.parametrize("where", ["request", "input"])
def test_a_content_type_is_answered_in_mlservers_way(server, local, where):
    body = json_columns(columns_for(local["mixed"], 4))
    (body if where == "request" else body["inputs"][0])["parameters"] = {"content_type": "pd"}
    (output,) = infer(server, "mixed", body)[1]["outputs"]
    assert (output["name"], output["shape"]) == ("predict", [4, 1])
    assert output["parameters"] == {"content_type": "str"}


@pytest.mark.parametrize("model", ["mixed", "regressor", "stack", "cascade"])
def test_metadata_lists_just_the_outputs_that_a_model_has(server, local, model):
    listed = {each["name"]: each for each in server.http(f"/v2/models/{model}")[1]["outputs"]}
    for name in _OUTPUTS:
        body = json_columns(columns_for(local[model]), outputs=[{"name": name}])
        status, answer = infer(server, model, body)
        assert (status == 200) == (name in listed), name
        for output in answer.get("outputs", ()):
            assert output["datatype"] == listed[name]["datatype"]
            lengths = zip(listed[name]["shape"], output["shape"], strict=True)
            assert all(told in (-1, found) for told, found in lengths)


def test_the_configuration_agrees_over_both_transports(server):
    request = oip.ModelConfigRequest(name="mixed")
    config = call(server, OIP + "ModelConfig", request, oip.ModelConfigResponse).config
    assert config == oip.ModelConfig(**server.http("/v2/models/mixed/config")[1])
    assert [each.data_type for each in config.input] == [12, 12, 12, 13, 13, 12]


@pytest.mark.parametrize("nested", [False, True])
def test_a_large_table_in_json(server, local, nested):
    x = np.random.default_rng(0).normal(size=(60_000, 3))
    body = json_matrix(x)
    body["inputs"][0]["data"] = x.tolist() if nested else x.ravel().tolist()
    outputs, expected = json_outputs(infer(server, "numeric", body)[1]), local["numeric"].predict(x)
    np.testing.assert_array_equal(outputs["predict_proba"], expected.probabilities)
    np.testing.assert_array_equal(outputs["predict"], expected.labels)


def test_a_caller_that_waits_for_leave_to_send_gets_it(server):
    body = json.dumps(json_matrix(X)).encode()
    head = "POST /v2/models/numeric/infer HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\n"
    with socket.create_connection(server.url.removeprefix("http://").split(":"), 30) as caller:
        caller.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode())
        assert caller.recv(100).startswith(b"HTTP/1.1 100")
        caller.sendall(body)
        assert caller.recv(100).startswith(b"HTTP/1.1 200")
