"""Health checks, and one-row calls to another model, beside each of the loads in tests/loads.py.

The server has `--max-memory 1GiB`. Another process starts one call of each kind every 5 ms, without
waiting for the last, so a stall counts for every call that it delays. The server, the load and that
process share both cores. The time is the worse of the two kinds' p99, and its limit is 25 ms.
"""

import gc
import multiprocessing
from collections.abc import Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import grpc
import numpy as np

from benchmarks.harness import US, Figure, Result
from hedgerow_proto.messages import SERVICE
from hedgerow_proto.requests import PLAIN, Outgoing

_EVERY_SECONDS = 0.005
_LIMIT = Figure.of([0.025])


def run() -> Iterator[Result]:
    from tests import loads  # The probing process has no use for all that this imports.

    context = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as scratch, loads.site_in(Path(scratch), max_memory="1GiB") as site:
        for load in loads.LOADS:
            ours, theirs = context.Pipe()
            prober = context.Process(
                target=_probe, args=(site.server.address, loads.BYSTANDER, theirs)
            )
            prober.start()
            theirs.close()
            ours.recv()
            site.server.peak_memory()
            try:
                load(site)
            finally:
                ours.send(None)
            health, one_row = ours.recv()
            prober.join()
            note = "; ".join(
                "{} {:.3g} / {:.3g} / {:.3g}".format(
                    kind, *np.quantile(seconds, (0.5, 0.99, 1)) * 1e3
                )
                for kind, seconds in (("health", health), ("one row", one_row))
            )
            worse = Figure.of([max(np.quantile(each, 0.99) for each in (health, one_row))])
            peak = site.server.peak_memory() // loads.MIB
            yield Result(
                load.__doc__.rstrip("."),
                {US: worse, "limit": _LIMIT},
                at_most=1,
                note=f"p50 / p99 / longest in ms: {note}. Peak {peak:,} MiB.",
            )
            sleep(2)  # The server gives its memory back.


def _probe(address: str, model: str, pipe: Connection) -> None:
    request = Outgoing(np.zeros((1, 3))).request(model, None, PLAIN, 0, 1)
    seconds: tuple[list[float], ...] = [], []
    with grpc.insecure_channel(address) as channel:
        probes = [
            (channel.unary_unary("/grpc.health.v1.Health/Check"), b"", seconds[0]),
            (channel.unary_unary(f"/{SERVICE}/Predict"), request, seconds[1]),
        ]
        probes[0][0](b"")
        gc.disable()
        pipe.send(None)
        calls = []
        while not pipe.poll(_EVERY_SECONDS):
            for method, data, own in probes:
                started = perf_counter()
                calls.append(call := method.future(data))
                call.add_done_callback(lambda _, s=started, own=own: own.append(perf_counter() - s))
        for call in calls:
            call.result()  # None may fail.
    pipe.send(seconds)
