"""Starting each contender on loopback, pinned to one core, and timing how long that takes."""

import json
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile
from time import perf_counter, sleep
from typing import NamedTuple

import grpc

from benchmarks.serving import bare
from hedgerow_proto.messages import classes

MODEL = "forest"
SERVER_CORE, *_, LOAD_CORE = sorted(os.sched_getaffinity(0))

inference = classes("inference")

ROOT = Path(__file__).parents[2]
_MODEL_READY = "/inference.GRPCInferenceService/ModelReady"
_LONGEST_START = 120  # seconds


class Running(NamedTuple):
    port: int
    http_port: int
    seconds_to_ready: float
    pid: int = 0

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def call(self, method: str, request: bytes) -> bytes:
        with grpc.insecure_channel(
            self.address, [("grpc.use_local_subchannel_pool", 1)]
        ) as channel:
            return channel.unary_unary(method)(request, timeout=30)

    def post(self, path: str, body: bytes) -> bytes:
        with closing(HTTPConnection("127.0.0.1", self.http_port)) as connection:
            connection.request("POST", path, body)
            response = connection.getresponse()
            if response.status != HTTPStatus.OK:
                raise RuntimeError(response.read())
            return response.read()


@contextmanager
def on_load_core() -> Iterator[None]:
    """Keep this thread, and those that it starts, off the servers' core."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {LOAD_CORE})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def hedgerow(
    path: Path, workers: int = 1, cores: tuple[int, ...] = (SERVER_CORE,)
) -> AbstractContextManager[Running]:
    """Serve a folder that holds `MODEL`, with the default settings."""
    port, http_port = _free_ports(2)
    command = sys.executable, "-m", "hedgerow_cli", "serve", path, "--workers", workers
    return _started(
        [*command, "--port", port, "--http-port", http_port], port, http_port, cores=cores
    )


def triton(repository: Path) -> AbstractContextManager[Running]:
    """Triton, with a backend that answers zeros as `MODEL`."""
    source, folder = ROOT / "benchmarks" / "triton", repository / MODEL
    (folder / "1").mkdir(parents=True)
    shutil.copy(source / "config.pbtxt", folder)
    compiling = "cc", "-O2", "-shared", "-fPIC", source / "null_backend.c"
    subprocess.run([*compiling, "-o", folder / "libtriton_null.so"], check=True)
    port, http_port = _free_ports(2)
    command = [ROOT / ".tools/triton/pytriton/tritonserver/bin/tritonserver"]
    command += ["--model-repository", repository, "--allow-metrics=false"]
    command += ["--grpc-address", "127.0.0.1", "--grpc-port", port]
    command += ["--http-address", "127.0.0.1", "--http-port", http_port]
    return _started(command, port, http_port)


def grpcio(*onnx_file: Path) -> AbstractContextManager[Running]:
    (port,) = _free_ports(1)
    return _started([sys.executable, bare.__file__, port, *onnx_file], port)


def mlserver(joblib_file: Path, batch: int = 0) -> AbstractContextManager[Running]:
    """With `batch`, MLServer merges up to that many calls, and waits 5 ms at most for them."""
    port, http_port, metrics_port = _free_ports(3)
    server = {"host": "127.0.0.1", "debug": False, "parallel_workers": 0}
    server |= {"grpc_port": port, "http_port": http_port, "metrics_port": metrics_port}
    model = {"name": MODEL, "implementation": "mlserver_sklearn.SKLearnModel"}
    model |= {"max_batch_size": batch, "max_batch_time": 0.005 if batch else 0}
    model |= {"parameters": {"uri": str(joblib_file)}}
    folder = joblib_file.parent / f"mlserver-{port}"
    folder.mkdir()
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(json.dumps(model))
    command = [ROOT / ".tools/mlserver/bin/mlserver", "start", folder]
    return _started(command, port, http_port, folder)


@contextmanager
def _started(
    command: list[object],
    port: int,
    http_port: int = 0,
    folder: Path = ROOT,
    cores: tuple[int, ...] = (SERVER_CORE,),
) -> Iterator[Running]:
    line, started = (
        list(map(str, ["taskset", "-c", ",".join(map(str, cores)), *command])),
        perf_counter(),
    )
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(line, stdout=log, stderr=log, cwd=folder) as p,
    ):
        try:
            while not _is_ready(Running(port, http_port, 0)):
                if p.poll() is not None or perf_counter() - started > _LONGEST_START:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(line)} did not start:\n{log.read()}")
                sleep(0.01)
            yield Running(port, http_port, perf_counter() - started, p.pid)
        finally:
            p.kill()


def _is_ready(server: Running) -> bool:
    with suppress(grpc.RpcError, ConnectionError):
        if not server.http_port:
            socket.create_connection(("127.0.0.1", server.port)).close()
            return True
        request = inference.ModelReadyRequest(name=MODEL).SerializeToString()
        return inference.ModelReadyResponse.FromString(server.call(_MODEL_READY, request)).ready
    return False


def _free_ports(count: int) -> list[int]:
    held = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in held]
    for each in held:
        each.close()
    return ports
