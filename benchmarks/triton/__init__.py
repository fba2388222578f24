"""One-row calls beside Triton 2.51 with a backend that scores nothing, which no model can beat.

Hedgerow serves 100 boosted trees of 31 leaves on 28 numbers, with its default limits and metrics.
The rows with text go to such a model of adult. Each server is pinned to one core, and h2load or the
Python client to another. Servers take turns, and no call may fail. For the row about workers, each
server has both cores and 16 connections.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import lightgbm
import numpy as np
import orjson
import psutil

import hedgerow
from benchmarks import data
from benchmarks.harness import US, Figure, Result, race
from benchmarks.serving import load, servers
from benchmarks.serving.load import Target
from benchmarks.serving.servers import MODEL, Running, inference
from hedgerow.arrays import Array
from hedgerow_client import Client
from hedgerow_proto.messages import SERVICE, v1
from hedgerow_proto.requests import PLAIN, Outgoing
from hedgerow_trainer import convert

APIS = NATIVE, OIP = "hedgerow.v1", "OIP"
TRITON, PLAIN_ROW, TEXT = "Triton", "a plain numeric row", "text"

_PREDICT, _OIP = f"/{SERVICE}/Predict", "/inference.GRPCInferenceService/"
_INFER, _REST = _OIP + "ModelInfer", f"/v2/models/{MODEL}/infer"
_ROUNDS, _TURN = 31, 0.1  # Short turns, so that a slow spell of the host meets every server.


def run() -> Iterator[Result]:
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        models = Path(scratch, "models")
        x, record = _train(models)
        stack.enter_context(servers.on_load_core())
        ours = stack.enter_context(servers.hedgerow(models))
        triton = stack.enter_context(servers.triton(Path(scratch, "triton")))
        native, oip = _native(x), _oip(x)
        unary = {
            NATIVE: Target(ours, _PREDICT, native),
            OIP: Target(ours, _INFER, oip),
            TRITON: Target(triton, _INFER, oip),
        }
        streams = {
            NATIVE: Target(ours, _PREDICT + "Stream", native, "stream"),
            OIP: Target(ours, _OIP + "ModelStreamInfer", oip, "stream"),
            TRITON: Target(triton, _OIP + "ModelStreamInfer", oip, "stream"),
        }
        tensor = {"name": "rows", "datatype": "FP32", "shape": x.shape, "data": x[0].tolist()}
        body = orjson.dumps({"inputs": [tensor]})
        rest = {
            "REST": Target(ours, _REST, body, "REST"),
            TRITON: Target(triton, _REST, body, "REST"),
        }
        _require_right(
            unary | {"REST": rest["REST"]}, hedgerow.load(models / MODEL).predict(x).probabilities
        )

        yield from _beside_triton(unary, 64, "64 calls in flight", 1)
        yield from _beside_triton(unary, 1, "one caller", 0.7)
        yield from _beside_triton(streams, 4, "four streams", 1.2)
        yield from _beside_triton(rest, 64, "64 connections", 0.7)
        yield from _extras(ours, x, record)
        yield _two_workers(models, native)
        yield from _client(ours, {"an array": (MODEL, x), "a dict with text": (TEXT, record)})


def _train(models: Path) -> tuple[Array, dict[str, object]]:
    """Save both models, and give a row for each."""
    rng, boosting = np.random.default_rng(0), lightgbm.LGBMClassifier(verbose=-1)
    x = rng.normal(size=(20_000, 28)).astype(np.float32)
    y = x[:, 0] * x[:, 1] + x[:, 2:].sum(axis=1) / 3 + rng.normal(size=len(x)) > 0
    convert(boosting.fit(x, y)).save(models / MODEL)
    adult = data.public("adult_train")
    rows = adult.drop(columns="income")
    categories = dict.fromkeys(rows.select_dtypes(exclude="number"), "category")
    convert(boosting.fit(rows.astype(categories), adult["income"])).save(models / TEXT)
    return x[:1], rows.iloc[:1].to_dict("records")[0]


def _native(x: Array, **options: object) -> bytes:
    matrix = {"rows": 1, "columns": x.shape[1], "floats": x.tobytes()}
    return v1.PredictRequest(model=MODEL, matrix=matrix, **options).SerializeToString()


def _oip(x: Array, *outputs: str, **fields: object) -> bytes:
    request = inference.ModelInferRequest(
        model_name=MODEL, raw_input_contents=[x.tobytes()], **fields
    )
    request.inputs.add(name="rows", datatype="FP32", shape=x.shape)
    for name in outputs:
        request.outputs.add(name=name)
    return request.SerializeToString()


def _oip_by_name(record: dict[str, object]) -> bytes:
    request = inference.ModelInferRequest(model_name=TEXT)
    for name, cell in record.items():
        is_text = isinstance(cell, str)
        request.inputs.add(name=name, datatype="BYTES" if is_text else "FP64", shape=[1])
        raw = (
            len(cell).to_bytes(4, "little") + cell.encode()
            if is_text
            else np.float64(cell).tobytes()
        )
        request.raw_input_contents.append(raw)
    return request.SerializeToString()


def _require_right(targets: dict[str, Target], expected: Array) -> None:
    answers = {name: target.answer() for name, target in targets.items()}
    for found in (
        np.frombuffer(v1.Prediction.FromString(answers[NATIVE]).probabilities),
        np.frombuffer(inference.ModelInferResponse.FromString(answers[OIP]).raw_output_contents[1]),
        orjson.loads(answers["REST"])["outputs"][1]["data"],
    ):
        np.testing.assert_array_equal(found, expected.ravel())


def _beside_triton(
    targets: dict[str, Target], in_flight: int, how: str, least: float
) -> Iterator[Result]:
    measured = load.race(targets, in_flight, _ROUNDS, _TURN)
    peer = measured.pop(TRITON).rate
    for api, ours in measured.items():
        yield Result(f"{api}, {how}", {US: ours.rate, TRITON: peer}, "/s", at_least=least)


def _extras(server: Running, x: Array, record: dict[str, object]) -> Iterator[Result]:
    """What text, and explanations, add to a call's cost with 64 in flight."""
    mapped = v1.PredictRequest(model=TEXT)
    mapped.rows.add().update(record)
    top = {"parameters": {"top": {"int64_param": 3}}}
    calls = {
        NATIVE: {
            PLAIN_ROW: (_native(x), None),
            "a packed row with text": (Outgoing(record).request(TEXT, None, PLAIN, 0, 1), 1.5),
            "a map with text": (mapped.SerializeToString(), 1.5),
            "top=3": (_native(x, top=3), 2),
            "attributions": (_native(x, attributions=True), 2),
        },
        OIP: {
            PLAIN_ROW: (_oip(x), None),
            "an id": (_oip(x, id="request-17"), None),
            "a row with text": (_oip_by_name(record), 1.5),
            "top=3": (_oip(x, "predict", "predict_proba", "contributions", "indices", **top), 2),
        },
    }
    for api, method in (NATIVE, _PREDICT), (OIP, _INFER):
        targets = {name: Target(server, method, each[0]) for name, each in calls[api].items()}
        measured = load.race(targets, 64, _ROUNDS, _TURN)
        plain = measured.pop(PLAIN_ROW).rate
        for name, each in measured.items():
            figures = {US: each.rate, PLAIN_ROW: plain}
            yield Result(f"{api}, {name}", figures, "/s", at_most=calls[api][name][1])


def _two_workers(models: Path, request: bytes) -> Result:
    def cpu_a_call(server: Running) -> float:
        process, count = psutil.Process(server.pid), 16_000
        processes = process, *process.children()
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        load.drive(Target(server, _PREDICT, request), count, 256, 16)
        return (sum(sum(each.cpu_times()[:2]) for each in processes) - before) / count

    both = servers.SERVER_CORE, servers.LOAD_CORE
    with servers.hedgerow(models, 2, both) as two, servers.hedgerow(models, 1, both) as one:
        turns = [(cpu_a_call(two), cpu_a_call(one)) for _ in range(10)][1:]
    figures = dict(zip((US, "one worker"), map(Figure.of, zip(*turns, strict=True)), strict=True))
    return Result("CPU for a call, with two workers", figures, at_most=1.15)


def _client(server: Running, rows: dict[str, tuple[str, object]]) -> Iterator[Result]:
    with Client(server.address) as client, grpc.insecure_channel(server.address) as channel:
        bare = channel.unary_unary(_PREDICT)
        for form, (model, row) in rows.items():
            ready = Outgoing(row).request(model, None, PLAIN, 0, 1)
            calls = {
                US: partial(client.predict, model, row),
                "grpcio, ready bytes": partial(bare, ready),
            }
            yield Result(
                f"Client.predict, {form}", race(calls, rounds=_ROUNDS, turn=_TURN), at_most=1.3
            )
