"""Load from h2load, since a client in Python is slower than the servers."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import numpy as np

from benchmarks.harness import Figure
from benchmarks.serving.servers import LOAD_CORE, Running

_PREFIX_BYTES = 5  # before each gRPC message: a flag, and its length


class Target(NamedTuple):
    server: Running
    method: str
    request: bytes
    kind: Literal["unary", "stream", "REST"] = "unary"

    def answer(self) -> bytes:
        send = self.server.post if self.kind == "REST" else self.server.call
        return send(self.method, self.request)


class Measured(NamedTuple):
    rate: Figure
    p50: Figure
    p99: Figure


def race(
    targets: Mapping[str, Target], in_flight: int, rounds: int = 5, turn: float = 0.3
) -> dict[str, Measured]:
    """Each target takes a turn of about `turn` seconds in each round, after two to warm it."""
    counts, samples = {}, {name: [] for name in targets}
    for name, target in targets.items():
        counts[name] = 4 * in_flight
        for _ in range(2):
            rate = drive(target, counts[name], in_flight)[0]
            counts[name] = in_flight * max(4, int(rate * turn / in_flight))
    for _ in range(rounds):
        for name, target in targets.items():
            samples[name].append(drive(target, counts[name], in_flight))
    return {
        name: Measured(*map(Figure.of, zip(*turns, strict=True))) for name, turns in samples.items()
    }


def drive(
    target: Target, count: int, in_flight: int, connections: int = 1
) -> tuple[float, float, float]:
    """Requests a second, and the median and the 99th percentile of their calls' seconds."""
    server, method, request, kind = target
    repeats = count // in_flight if kind == "stream" else 1
    if kind == "REST":
        body, prefix = request, 0
        options = [f"http://127.0.0.1:{server.http_port}{method}", "--h1", "-c", in_flight]
        options += ["-H", "content-type: application/json"]
    else:
        body, prefix = (len(request).to_bytes(_PREFIX_BYTES) + request) * repeats, _PREFIX_BYTES
        options = [f"http://{server.address}{method}", "-c", connections]
        options += ["-m", in_flight // connections]
        options += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    expected = count * (prefix + len(target.answer()))
    with TemporaryDirectory() as folder:
        file, log = Path(folder, "body"), Path(folder, "log")
        file.write_bytes(body)
        line = ["taskset", "-c", LOAD_CORE, "h2load", *options]
        line += ["-n", count // repeats, "-d", file, "--log-file", log]
        report = subprocess.check_output(list(map(str, line)), text=True, timeout=120)
        seconds = np.loadtxt(log, usecols=2) / 1e6
    # h2load does not read gRPC's status, but a call that fails has no message, or another.
    if int(re.search(r"\((\d+)\) data", report)[1]) != expected:
        raise RuntimeError(f"some calls to {method} were not answered:\n{report}")
    rate = repeats * float(re.search(r"([\d.]+) req/s", report)[1])
    return rate, *np.quantile(seconds, (0.5, 0.99))
