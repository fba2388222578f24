"""Seeded damage to good requests gets an answer or a clean refusal, and never an internal error."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import msgpack
import numpy as np
import pytest
from google.protobuf.json_format import ParseDict

from hedgerow_client import InputError, ServerError
from hedgerow_proto.requests import Extras, Outgoing
from hedgerow_server.apis.native import NativeApi
from hedgerow_server.apis.oip_grpc import OipApi
from hedgerow_server.apis.oip_rest import RestApi
from hedgerow_server.batch import Batch
from tests import generate
from tests.server.inside import LocalCall, opened
from tests.server.models import X, columns_for
from tests.server.test_oip import raw
from tests.server.wire import json_columns, json_matrix, oip, v1

ODD_VALUES = [
    *(None, True, -1, 0, 1, 2**31, 2**63, 1e308, float("nan"), float("inf"), 0.5),
    *("", "x", "\0", "1e999", "0001-01-01T00:00+23:59", "BYTES", "BOOL", "UINT8", "FP16", "INT64"),
    *([], [[]], [None], [0, 3], [0, 2**30], [3, 1], [1, [2]], {}, {"a": {}}, [{}]),
]


@pytest.fixture(scope="module")
def service(folder, local):
    return opened(folder).service


@pytest.fixture(params=[300, pytest.param(5000, marks=pytest.mark.slow)])
def fuzz(request, service):
    def run(api, damage, *seeds):
        random, outcomes, batch = Random(request.param), Counter(), Batch(service)
        for _ in range(request.param // 10):
            calls = [(LocalCall(), damage(random.choice(seeds), random)) for _ in range(10)]
            for call, data in calls:
                with suppress(InputError):
                    assert api.parsing_bytes(data) >= len(data)
                batch.add(api, call, data)
            batch.answer()
            for call, data in calls:
                outcome = call.outcome()
                assert not isinstance(outcome, ServerError), data
                outcomes[
                    type(outcome).__name__ if isinstance(outcome, Exception) else "answer"
                ] += 1
        service.snapshot()
        assert outcomes["answer"]
        assert outcomes["InputError"]

    return run


def damaged_bytes(data, random):
    data = bytearray(data)
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(data))
        data[at : at + random.choice((0, 1, 1, 1, 1, 4))] = random.randbytes(1)
    return bytes(data)


def damaged_tree(tree, random):
    if not (tree and isinstance(tree, dict | list | tuple)) or random.random() < 0.15:
        return random.choice(ODD_VALUES)
    changed = dict(tree) if isinstance(tree, dict) else list(tree)
    key = random.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    changed[key] = damaged_tree(tree[key], random)
    return changed


def test_native_requests(service, local, fuzz):
    records = generate.records(local["mixed"].model.schema.features, 2)
    forms = ("mixed", records), ("mixed", columns_for(local["mixed"], 2)), ("numeric", X[:2])
    seeds = [Outgoing(rows).request(name, 1, Extras(top=2), 0, 2) for name, rows in forms]
    plain = ParseDict({"model": "mixed", "rows": records}, v1.PredictRequest())
    fuzz(
        NativeApi("grpc", 1000),
        damaged_bytes,
        *seeds,
        plain.SerializeToString(deterministic=True),
    )


def test_packed_rows(service, local, fuzz):
    def damage(records, random):
        packed = msgpack.packb(damaged_tree(records, random))
        return v1.PredictRequest(model="mixed", packed_rows=packed).SerializeToString()

    features = local["mixed"].model.schema.features
    fuzz(NativeApi("grpc", 1000), damage, *(generate.records(features, n) for n in (1, 3, 60)))


def test_oip_requests(service, local, fuzz):
    packed = oip.ModelInferRequest(model_name="mixed", outputs=[{"name": "votes"}])
    for tensor in json_columns(columns_for(local["mixed"], 3))["inputs"]:
        packed.raw_input_contents.append(raw(tensor.pop("data")))
        packed.inputs.add(**tensor)
    typed = oip.ModelInferRequest(model_name="numeric", parameters={"top": {"int64_param": 1}})
    typed.inputs.add(datatype="INT8", shape=[1, 3], contents={"int_contents": [1, 2, 3]})
    seeds = packed.SerializeToString(), typed.SerializeToString()
    fuzz(OipApi("oip_grpc"), damaged_bytes, *seeds)


@pytest.mark.parametrize("model", ["mixed", "numeric"])
def test_json_requests(service, local, fuzz, model):
    def damage(body, random):
        return json.dumps(damaged_tree(body, random)).encode()

    outputs = [{"name": "rules", "parameters": {"binary_data": True}}, {"name": "predict"}]
    extras = {"id": "a", "outputs": outputs, "parameters": {"top": 1}}
    seeds = json_columns(columns_for(local[model], 3), **extras), json_matrix(np.ones((1, 3), int))
    fuzz(RestApi(model, ""), damage, *seeds)
