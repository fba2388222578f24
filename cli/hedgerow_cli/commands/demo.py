"""`hedgerow demo`: the whole path from a table to a served, explained prediction."""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from hedgerow import HedgerowError, storage
from hedgerow.rows import Column
from hedgerow_cli.explanation import explanation
from hedgerow_cli.inputs import open_model
from hedgerow_cli.progress import progress
from hedgerow_cli.summary import outline
from hedgerow_cli.terminal import grid, note, show
from hedgerow_trainer.tables.scoring import read_row
from hedgerow_trainer.tables.training import Roles, TrainingTable, read_training

_METHODS = ("forest", "adaboost", "stack")
_EXPLAINED = "stack"
_NAMED = 4  # features, and learners of each ensemble
_ROW = 300
_CALLS = 200  # to each model
_DURATION = "hedgerow_request_duration_seconds"


class _Addresses(NamedTuple):
    grpc: str
    http: str


def demo(*, keep: Path | None = None) -> None:
    """Train, serve and explain three ensembles on a bundled table.

    Args:
        keep: Leave penguins.csv and the models in this folder.
    """
    if keep is not None:
        (keep / "models").mkdir(parents=True, exist_ok=True)
    # So that the server is stopped however this process is asked to end.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with TemporaryDirectory(prefix="hedgerow-") as scratch:
            _run(Path(scratch))
            if keep is not None:
                _keep(Path(scratch), keep)
    finally:
        signal.signal(signal.SIGTERM, previous)
    _invite(keep)


def _run(folder: Path) -> None:
    data, models = folder / "penguins.csv", folder / "models"
    data.write_bytes((files("hedgerow_cli") / "data" / data.name).read_bytes())
    table = read_training(str(data), Roles("species"))
    _heading(f"1. Train three ensembles to tell the species of {len(table.examples)} penguins")
    trained = [_train(table, method, models) for method in _METHODS]
    show(grid(trained, ("model", "what it is", "error on unseen rows"), right=1))

    row = read_row(str(data), table.schema, _ROW)
    with _served(models) as addresses:
        _heading(f"2. Serve them, and ask each {_CALLS} times over gRPC about penguin {_ROW}")
        answers = [_ask(addresses.grpc, name, row) for name in _METHODS]
        show(grid(answers, ("model", "answer", "probability"), right=1))
        _heading("3. Read the server's time for a call back from /metrics")
        headers = "model", "calls", "mean", "half within", "99% within"
        show(grid(_latencies(addresses.http), headers, right=4))
        _heading(f"4. Ask the {_EXPLAINED} why")
        with open_model(_EXPLAINED, addresses.grpc, None) as opened:
            show(explanation(opened, row, _NAMED))


def _train(table: TrainingTable, method: str, models: Path) -> tuple[str, str, str]:
    with progress(f"Training {method}") as advance:
        from hedgerow_trainer.training import TrainOptions, train

        model = train(table.examples, TrainOptions(method=method, progress=advance))
    storage.save(model, models / method)
    name, structure = next(outline(method, model.root, ""))
    return name, structure, f"{1 - model.record['validation']['accuracy']:.1%}"


def _ask(address: str, name: str, row: Mapping[str, Column]) -> tuple[str, str, str]:
    with open_model(name, address, None) as opened:
        for _ in range(_CALLS):
            answer = opened.predict(row)
    assert answer.probabilities is not None
    return name, answer.labels[0], f"{answer.probabilities.max():.3f}"


@contextmanager
def _served(models: Path) -> Iterator[_Addresses]:
    """A real server, in a process of its own, on two free loopback ports."""
    command = [sys.executable, "-P", "-m", "hedgerow_cli", "serve", str(models)]
    command += ["--port", "0", "--http-port", "0"]
    # Settings meant for the user's own server, such as its host or TLS, are not for this one.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("HEDGEROW_SERVE_")}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            with progress("Starting the server"):
                addresses = _listening(server.stderr or ())
            yield addresses
        finally:
            server.kill()


def _listening(log: Iterable[str]) -> _Addresses:
    line = ""
    for line in log:
        if line.startswith("{") and (entry := json.loads(line))["message"] == "Listening":
            return _Addresses(entry["grpc"], entry["http"])
    raise HedgerowError(f"the server did not start: {line.strip()}")


def _latencies(address: str) -> Iterator[tuple[str, ...]]:
    with closing(HTTPConnection(address, timeout=10)) as connection:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    [durations] = (family for family in families if family.name == _DURATION)
    for name in _METHODS:
        samples = [sample for sample in durations.samples if sample.labels["model"] == name]
        totals = {sample.name.removeprefix(_DURATION): sample.value for sample in samples}
        calls = totals["_count"]
        buckets = {float(each.labels["le"]): each.value for each in samples if "le" in each.labels}
        bounds = [
            min(bound for bound, within in buckets.items() if within >= fraction * calls)
            for fraction in (0.5, 0.99)
        ]
        times = (f"{seconds * 1e3:.2f} ms" for seconds in (totals["_sum"] / calls, *bounds))
        yield name, f"{calls:.0f}", *times


def _keep(scratch: Path, folder: Path) -> None:
    """Hand over the table and the models, without changing anything of the user's."""
    for name in ("penguins.csv", *(f"models/{method}" for method in _METHODS)):
        if (folder / name).exists():
            note(f"{folder / name} was there already, and is left as it was.", "yellow")
        else:
            shutil.move(scratch / name, folder / name)


def _invite(kept: Path | None) -> None:
    if kept is not None:
        show()
        show(f"The table is {kept / 'penguins.csv'}, and the models are in {kept / 'models'}.")
    _heading("Now on your own file")
    show("  hedgerow train data.csv --target COLUMN --out models/mine")
    show("  hedgerow serve models")
    show("  hedgerow explain mine data.csv --row 1 --server localhost:8081")


def _heading(text: str) -> None:
    show()
    show(text, "bold cyan")
