"""Unary gRPC load from h2load, since a client in Python is slower than the servers."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Figure
from benchmarks.serving.servers import LOAD_CORE, Running

_PREFIX_BYTES = 5  # before each gRPC message: a flag, and its length


class Target(NamedTuple):
    server: Running
    method: str
    request: bytes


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
            rate = _load(target, counts[name], in_flight)[0]
            counts[name] = max(4 * in_flight, int(rate * turn))
    for _ in range(rounds):
        for name, target in targets.items():
            samples[name].append(_load(target, counts[name], in_flight))
    return {
        name: Measured(*map(Figure.of, zip(*turns, strict=True))) for name, turns in samples.items()
    }


def _load(target: Target, count: int, in_flight: int) -> tuple[float, float, float]:
    """Calls a second, and the median and the 99th percentile of their seconds."""
    server, method, request = target
    expected = count * (_PREFIX_BYTES + len(server.call(method, request)))
    with TemporaryDirectory() as folder:
        body, log = Path(folder, "body"), Path(folder, "log")
        body.write_bytes(len(request).to_bytes(_PREFIX_BYTES) + request)
        line = ["taskset", "-c", LOAD_CORE, "h2load", f"http://{server.address}{method}"]
        line += ["-n", count, "-m", in_flight, "-d", body, "--log-file", log]
        line += ["-H", "content-type: application/grpc", "-H", "te: trailers"]
        report = subprocess.check_output(list(map(str, line)), text=True, timeout=120)
        seconds = np.loadtxt(log, usecols=2) / 1e6
    # h2load does not read gRPC's status, but a call that fails has no message.
    if int(re.search(r"\((\d+)\) data", report)[1]) != expected:
        raise RuntimeError(f"some calls to {method} were not answered:\n{report}")
    return float(re.search(r"([\d.]+) req/s", report)[1]), *np.quantile(seconds, (0.5, 0.99))
