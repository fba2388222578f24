"""Every client of the Open Inference Protocol gets the local model's answers, to the bit."""

import numpy as np
import pytest

import hedgerow
from tests.interop.callers import RefusedError
from tests.server.models import LABELS, X, columns_for
from tests.serving import assert_same

pytestmark = pytest.mark.interop

MATRIX = {"input-0": X}


def tensors(predictor, columns):
    """NumPy has no null, so a missing category is the empty string, and a missing number NaN."""
    return {
        each.name: np.array([cell or "" for cell in columns[each.name]], object)
        if each.kind == "category"
        else np.array(columns[each.name], float)
        for each in predictor.model.schema.features
    }


def default_outputs(prediction):
    outputs = {"predict": prediction.labels, "predict_proba": prediction.probabilities}
    return {name: values for name, values in outputs.items() if values is not None}


@pytest.mark.parametrize("name", ["mixed", "accented", "regressor", "stack", "cascade", *LABELS])
@pytest.mark.parametrize("count", [1, 300])
def test_the_same_rows_give_the_same_answers(infer, server, local, name, count):
    columns = columns_for(local[name], count)
    expected = default_outputs(local[name].predict(columns))
    assert_same(infer(server, name, tensors(local[name], columns)), expected)


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "int32", "uint8", "bool"])
def test_one_matrix_of_any_type_stands_for_all_features(infer, server, local, dtype):
    x = np.abs(X * 2).round(1).astype(dtype)
    outputs = infer(server, "numeric", {"input-0": x})
    assert_same(outputs, default_outputs(local["numeric"].predict(x)))


@pytest.mark.parametrize("top", [{}, {"top": 2}], ids=["all", "top"])
def test_explanations_are_extra_outputs(infer, server, local, top):
    columns = columns_for(local["mixed"])
    answer = local["mixed"].predict(columns, rules=True, attributions=True, **top)
    names = ["votes", "weights", "contributions", "bias", "rules"]
    expected = {
        "scores": answer.scores,
        "classes": answer.classes,
        "learners": np.array(answer.breakdown.learners, object),
        **{n: getattr(answer.breakdown, n) for n in names + ["indices", "remainder"] * len(top)},
        "attributions": answer.attributions.values,
        "baseline": answer.attributions.baseline,
    }
    outputs = infer(server, "mixed", tensors(local["mixed"], columns), list(expected), **top)
    assert_same(outputs, expected)


@pytest.mark.parametrize(("asked", "version"), [("", 2), ("1", 1)])
def test_a_call_may_name_a_version(infer, server, folder, asked, version):
    expected = default_outputs(hedgerow.load(folder / "twice", version).predict(X))
    assert_same(infer(server, "twice", MATRIX, version=asked), expected)


def test_a_refusal_reaches_the_caller_with_its_cause(infer, server):
    with pytest.raises(RefusedError, match="there is no model"):
        infer(server, "absent", MATRIX)
    with pytest.raises(RefusedError, match="the rows have 2 columns, but the model takes 3"):
        infer(server, "numeric", {"input-0": X[:, :2]})


def test_tls_and_a_token(infer, secured, local):
    known, stranger = secured
    assert_same(infer(known, "numeric", MATRIX), default_outputs(local["numeric"].predict(X)))
    with pytest.raises(RefusedError, match="bearer token"):
        infer(stranger, "numeric", MATRIX)


@pytest.mark.parametrize("peer", ["tritonclient", "kserve"])
@pytest.mark.parametrize("way", ["grpc", "json"])
def test_health(peers, server, peer, way):
    assert peers[peer].call("health", server=server, way=way, model="mixed") == (True, True, True)


@pytest.mark.parametrize("peer", ["tritonclient", "kserve"])
@pytest.mark.parametrize("way", ["grpc", "json"])
def test_an_absent_model_is_not_ready(peers, server, peer, way):
    assert peers[peer].call("health", server=server, way=way, model="absent") == (True, True, False)


@pytest.mark.parametrize("way", ["grpc", "json"])
def test_metadata_is_enough_to_make_a_call(peers, server, way):
    call = peers["tritonclient"].call
    about, model = call("metadata", server=server, way=way, model="mixed")
    assert (about["name"], about["version"]) == ("hedgerow", hedgerow.__version__)
    cells = {"BYTES": np.array(["v0"], object), "FP64": np.zeros(1)}
    asked = {
        "inputs": {each["name"]: cells[each["datatype"]] for each in model["inputs"]},
        "outputs": [each["name"] for each in model["outputs"]],
        "version": model["versions"][-1],
    }
    _, outputs = call("infer", server=server, way=way, model="mixed", parameters={}, **asked)
    for declared in model["outputs"]:
        sizes = zip(declared["shape"], outputs[declared["name"]].shape, strict=True)
        assert all(int(promised) in (-1, found) for promised, found in sizes)


@pytest.mark.parametrize("way", ["grpc", "json"])
def test_tritons_configuration(peers, server, way):
    config = peers["tritonclient"].call("config", server=server, way=way, model="mixed")
    inputs = {
        each["name"]: (each["data_type"], *map(int, each["dims"])) for each in config["input"]
    }
    assert (inputs["n0"], inputs["c0"]) == (("TYPE_FP64", -1), ("TYPE_STRING", -1))


def test_tritons_stream(peers, server, local):
    batches = X, X[:, :2], X[:1]
    first, bad, last = peers["tritonclient"].call(
        "stream", server=server, model="numeric", batches=batches
    )
    assert "2 columns, but the model takes 3" in bad
    assert_same(
        (first, last), tuple(local["numeric"].predict(x).probabilities for x in batches[::2])
    )


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_category_as_a_data_frame_holds_it(infer, server, local, missing):
    """Python's clients send `str(cell)`, so it arrives as "None" or "nan"."""
    columns = columns_for(local["mixed"], 300)
    inputs = tensors(local["mixed"], columns)
    for name in "c0", "c1":
        inputs[name][inputs[name] == ""] = missing
    assert_same(infer(server, "mixed", inputs), default_outputs(local["mixed"].predict(columns)))
