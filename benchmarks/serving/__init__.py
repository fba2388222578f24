"""One forest of 100 full trees on adult, behind each server, with its default limits and metrics.

Every server is pinned to one core, and h2load to another. Servers take turns, all must give the
same answers, and no call may fail. Times are medians (p50) unless marked p99. "Empty" is a grpcio
handler that does nothing, and "ONNX Runtime" is the same with raw bytes in and out of a session.
MLServer runs with no access log and no worker pool, and batches up to 64 calls under load.
Hedgerow puts its own threads under Linux's SCHED_BATCH policy; the others keep the default.
"""

import asyncio
import compileall
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import joblib
import numpy as np

from benchmarks import data, peers
from benchmarks.harness import US, Figure, Result
from benchmarks.serving import bare, load, servers
from benchmarks.serving.load import Measured, Target
from benchmarks.serving.servers import MODEL, Running, inference
from hedgerow.arrays import Array
from hedgerow_client import AsyncClient
from hedgerow_proto.messages import SERVICE, v1
from hedgerow_trainer import convert

APIS = NATIVE, OIP = "hedgerow.v1", "OIP"
EMPTY, ONNX, MLSERVER = "empty", "ONNX Runtime", "MLServer"

_INFER = "/inference.GRPCInferenceService/ModelInfer"
_CALLERS = 256


def run() -> Iterator[Result]:
    table = data.numeric("adult")
    _, forest, exported = peers.fit(table.x, table.y, None)
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        ours, pickle, onnx = (Path(scratch, name) for name in (MODEL, "model.joblib", "model.onnx"))
        convert(forest).save(ours)
        joblib.dump(forest, pickle)
        onnx.write_bytes(exported)
        stack.enter_context(servers.on_load_core())
        running = {
            US: stack.enter_context(servers.hedgerow(ours)),
            EMPTY: stack.enter_context(servers.grpcio()),
            ONNX: stack.enter_context(servers.grpcio(onnx)),
            MLSERVER: stack.enter_context(servers.mlserver(pickle)),
        }
        batching = {MLSERVER: stack.enter_context(servers.mlserver(pickle, batch=64))}
        one, many = table.test_x[:1], table.test_x[:1000]
        _require_same(_targets(running, many), forest.predict_proba(many))

        yield from _lone_caller(_targets(running, one))
        crowd = load.race(_targets(running | batching, one), in_flight=64)
        yield from _crowd(crowd)
        yield from _large_calls(_targets(running, many))
        yield _merged_callers(running[US], table.test_x, crowd[EMPTY].rate)
        yield _start(ours, pickle)


def _targets(running: Mapping[str, Running], x: Array) -> dict[str, Target]:
    matrix = {"rows": len(x), "columns": x.shape[1], "floats": x.tobytes()}
    native = v1.PredictRequest(model=MODEL, matrix=matrix, compact=True)
    tensor = {"name": "x", "datatype": "FP32", "shape": x.shape}
    oip = inference.ModelInferRequest(
        model_name=MODEL, inputs=[tensor], raw_input_contents=[x.tobytes()]
    ).SerializeToString()
    return {
        NATIVE: Target(running[US], f"/{SERVICE}/Predict", native.SerializeToString()),
        OIP: Target(running[US], _INFER, oip),
        EMPTY: Target(running[EMPTY], bare.METHOD, x.tobytes()),
        ONNX: Target(running[ONNX], bare.METHOD, x.tobytes()),
        MLSERVER: Target(running[MLSERVER], _INFER, oip),
    }


def _require_same(targets: Mapping[str, Target], expected: Array) -> None:
    """MLServer's default answer is the labels alone. The others give probabilities."""
    answers = {name: each.server.call(each.method, each.request) for name, each in targets.items()}
    read = inference.ModelInferResponse.FromString
    for probabilities in (
        np.frombuffer(v1.Prediction.FromString(answers[NATIVE]).probabilities),
        np.frombuffer(read(answers[OIP]).raw_output_contents[1]),
        np.frombuffer(answers[ONNX], np.float32),
    ):
        np.testing.assert_allclose(probabilities, expected.ravel(), atol=1e-5)
    labels = np.frombuffer(read(answers[MLSERVER]).raw_output_contents[0], np.int64)
    np.testing.assert_array_equal(labels, expected.argmax(axis=1))


def _lone_caller(targets: Mapping[str, Target]) -> Iterator[Result]:
    measured = load.race(targets, in_flight=1)
    for api in APIS:
        work = f"{api}, 1 row, one caller"
        yield _beside(measured, api, work, "p50", MLSERVER, at_least=25)
        yield _beside(measured, api, work, "p50", EMPTY, ONNX, at_most=2)


def _crowd(measured: Mapping[str, Measured]) -> Iterator[Result]:
    for api in APIS:
        work = f"{api}, 1 row, 64 calls in flight"
        yield _beside(measured, api, work, "rate", EMPTY, ONNX, at_most=1 / 0.8)
        yield _beside(measured, api, work, "rate", MLSERVER, at_least=5)


def _large_calls(targets: Mapping[str, Target]) -> Iterator[Result]:
    measured = load.race({name: targets[name] for name in (*APIS, ONNX, MLSERVER)}, in_flight=1)
    for api in APIS:
        yield _beside(measured, api, f"{api}, 1,000 rows", "p50", ONNX, MLSERVER, at_least=3)


def _beside(
    measured: Mapping[str, Measured], api: str, work: str, what: str, *others: str, **target: float
) -> Result:
    shown = {US: measured[api]} | {name: measured[name] for name in others}
    note = "; ".join(
        f"{name} {each.p50.median * 1e3:.3g} / {each.p99.median * 1e3:.3g}"
        for name, each in shown.items()
    )
    figures = {name: getattr(each, what) for name, each in shown.items()}
    unit = "/s" if what == "rate" else "s"
    return Result(work, figures, unit, note=f"p50 / p99 in ms: {note}", **target)


def _merged_callers(server: Running, x: Array, empty: Figure) -> Result:
    rows, seconds = np.split(x[: _CALLERS * 30], _CALLERS * 30), []

    async def caller(client: AsyncClient, own: list[Array]) -> None:
        for row in own:
            started = perf_counter()
            await client.predict(MODEL, row)
            seconds.append(perf_counter() - started)

    async def rates() -> list[float]:
        async with AsyncClient(server.address) as client:
            return [await rate(client) for _ in range(6)][1:]

    async def rate(client: AsyncClient) -> float:
        seconds.clear()
        started = perf_counter()
        await asyncio.gather(*(caller(client, rows[at::_CALLERS]) for at in range(_CALLERS)))
        return len(rows) / (perf_counter() - started)

    figures = {US: Figure.of(asyncio.run(rates())), EMPTY: empty}
    note = "p50 / p99 in ms: {:.3g} / {:.3g}".format(*np.quantile(seconds, (0.5, 0.99)) * 1e3)
    work = f"{_CALLERS} one-row callers of one AsyncClient"
    return Result(work, figures, "/s", at_least=3, note=note)


def _start(ours: Path, pickle: Path) -> Result:
    for package in "cli", "core", "proto", "server":  # An installer does this, as for MLServer.
        compileall.compile_dir(servers.ROOT / package, quiet=1)
    starts = {US: lambda: servers.hedgerow(ours), MLSERVER: lambda: servers.mlserver(pickle)}
    seconds: dict[str, list[float]] = {name: [] for name in starts}
    for _ in range(3):
        for name, start in starts.items():
            with start() as server:
                seconds[name].append(server.seconds_to_ready)
    return Result("Start to ready", {n: Figure.of(s) for n, s in seconds.items()}, at_least=3)
