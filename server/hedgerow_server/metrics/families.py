"""Every metric, and how workers' snapshots of them are summed and shown."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
)
from prometheus_client.utils import floatToGoString


class Family(NamedTuple):
    kind: Literal["counter", "gauge", "histogram"]
    name: str
    labels: tuple[str, ...]
    help: str
    bounds: tuple[float, ...] = ()

    def __hash__(self) -> int:
        return hash(self.name)


Snapshot = dict[tuple[Family, tuple[str, ...]], list[float]]
"""Each series' value; for a histogram, the count in each bucket and above them, then the sum."""

_KINDS = {
    "counter": CounterMetricFamily,
    "gauge": GaugeMetricFamily,
    "histogram": HistogramMetricFamily,
}

SECONDS = (
    *(50e-6, 100e-6, 150e-6, 250e-6, 500e-6, 750e-6, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05),
    *(0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30),
)
SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256, 1024, 4096, 16384, 65536)

_CALL = ("api", "model", "version", "status")
_API = ("api", "model")
_FEATURE = ("model", "feature")

REQUESTS = Family("counter", "hedgerow_requests_total", _CALL, "Prediction calls.")
ROWS = Family("counter", "hedgerow_rows_total", _CALL, "Rows in prediction calls.")
DURATION = Family(
    "histogram", "hedgerow_request_duration_seconds", _API, "Time for a whole call.", SECONDS
)
SCORING = Family(
    "histogram", "hedgerow_scoring_duration_seconds", _API, "Time for scoring alone.", SECONDS
)
BATCH = Family("histogram", "hedgerow_batch_rows", _API, "Rows in an answered call.", SIZES)
IN_FLIGHT = Family("gauge", "hedgerow_in_flight", ("kind",), "Calls, streams and transfers.")
REFUSALS = Family("counter", "hedgerow_refusals_total", ("limit",), "Calls refused at a limit.")
LOADED = Family(
    "gauge",
    "hedgerow_model_loaded",
    ("model", "version", "role"),
    "Workers that hold this version, as the current one or as another.",
)
LOAD_FAILURES = Family(
    "counter", "hedgerow_model_load_failures_total", ("model",), "Attempts to load that failed."
)
FAILING = Family(
    "gauge",
    "hedgerow_model_failing",
    ("model", "version", "reason"),
    "Workers that cannot load this version's file as it now stands.",
)
CLASSES = Family(
    "counter", "hedgerow_predictions_total", ("model", "class"), "Rows by predicted class."
)
MISSING = Family("counter", "hedgerow_missing_values_total", _FEATURE, "Missing values.")
UNSEEN = Family(
    "counter", "hedgerow_unseen_categories_total", _FEATURE, "Categories never seen in training."
)
WORKERS = Family("gauge", "hedgerow_workers", (), "Workers that are serving.")
READY = Family("gauge", "hedgerow_workers_ready", (), "Workers that are ready.")
RESTARTS = Family("counter", "hedgerow_worker_restarts_total", (), "Workers that were replaced.")
MEMORY = Family("gauge", "process_resident_memory_bytes", (), "Resident memory of all workers.")
MEMORY_LIMIT = Family("gauge", "hedgerow_memory_limit_bytes", (), "The budgets of all workers.")
CPU = Family("counter", "process_cpu_seconds_total", (), "CPU time of all workers.")


def add(snapshot: Snapshot, family: Family, labels: tuple[str, ...], *values: float) -> None:
    before = snapshot.get((family, labels), [0] * len(values))
    snapshot[family, labels] = [old + new for old, new in zip(before, values, strict=True)]


def total(snapshots: Iterable[Snapshot]) -> Snapshot:
    summed: Snapshot = {}
    for snapshot in snapshots:
        for (family, labels), values in snapshot.items():
            add(summed, family, labels, *values)
    return summed


def legacy(snapshot: Snapshot) -> Snapshot:
    """What stays of a worker that has ended: its counts, so that no total goes down."""
    return {key: values for key, values in snapshot.items() if key[0].kind != "gauge"}


def exposition(snapshot: Snapshot) -> bytes:
    """prometheus_client writes each series once. Every scrape then only fills in the numbers."""
    texts: dict[Family, list[bytes]] = defaultdict(list)
    for (family, labels), values in snapshot.items():
        if family.bounds:
            *counts, amount = values
            running = list(accumulate(counts))
            values = [*running, running[-1], amount]
        texts[family].append(_template(family, labels) % tuple(values))
    ordered = sorted(texts, key=lambda family: family.name)
    return b"".join(_written(family, None) + b"".join(texts[family]) for family in ordered)


@lru_cache(2**16)
def _template(family: Family, labels: tuple[str, ...]) -> bytes:
    lines = _written(family, labels).replace(b"%", b"%%").split(b"\n")[2:-1]
    return b"".join(line.rpartition(b" ")[0] + b" %r\n" for line in lines)


def _written(family: Family, labels: tuple[str, ...] | None) -> bytes:
    """A family's two lines of comment, and then any series, with zeros for its values."""
    metric: Any = _KINDS[family.kind](family.name, family.help, labels=family.labels)
    if labels is not None and family.bounds:
        bounds = *map(floatToGoString, family.bounds), "+Inf"
        metric.add_metric(labels, [(bound, 0) for bound in bounds], 0)
    elif labels is not None:
        metric.add_metric(labels, 0)
    registry: Any = SimpleNamespace(collect=lambda: [metric])
    return generate_latest(registry)
