"""Every way of calling a server, from Python, with the caller's own encoding and decoding.

The model is a forest of 20 trees of depth 6 on adult, so that the path around it is what shows.
Arrays are float32 codes; the other forms hold text and missing values. "Hedgerow" is
`Client.predict`, and REST is JSON over one connection. The stream and REST take a large table in
parts of 10,000 rows. Server and caller have a core each. Times are for the whole table.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import orjson
import pandas as pd

import hedgerow
from benchmarks import data, tables
from benchmarks.harness import US, Figure, Result, race
from benchmarks.serving import servers
from hedgerow.rows import Rows
from hedgerow_client import Client
from hedgerow_trainer import RandomForestClassifier

STREAM, REST, LOCAL = "stream", "REST", "in process"
ARRAY, DICTS = "array", "dicts"

_PART = 10_000
_EXTRAS = {  # the options of `predict`, and the output that they add over REST
    "breakdown": ({"breakdown": True}, "contributions"),
    "top=3": ({"top": 3}, "contributions"),
    "top=3 with rules": ({"top": 3, "rules": True}, "rules"),
    "attributions": ({"attributions": True}, "attributions"),
}


class Work(NamedTuple):
    model: str
    rows: Rows
    options: dict[str, object]
    output: str = "predict"

    def parts(self) -> list[Rows]:
        if len(self.rows) <= _PART:
            return [self.rows]
        return [self.rows[at : at + _PART] for at in range(0, len(self.rows), _PART)]


def run() -> Iterator[Result]:
    coded, text = data.numeric("adult"), data.public("adult_train")
    test = data.public("adult_test").drop(columns="income")
    with TemporaryDirectory() as scratch, ExitStack() as stack:
        folder = Path(scratch)
        forest = RandomForestClassifier(n_estimators=20, max_depth=6, random_state=0)
        forest.fit(coded.x, coded.y).save(folder / servers.MODEL)
        forest.fit(text.drop(columns="income"), text["income"]).save(folder / "text")
        stack.enter_context(servers.on_load_core())
        server = stack.enter_context(servers.hedgerow(folder))
        for size in 1, 100, 100_000:
            frame = test.iloc[np.arange(size) % len(test)].reset_index(drop=True)
            records = frame.astype(object).where(frame.notna(), None).to_dict("records")
            works = {
                ARRAY: Work(servers.MODEL, data.repeated(coded.test_x, size), {}),
                "data frame": Work("text", frame, {}),
                DICTS: Work("text", records, {}),
            }
            handiest = records if size == 1 else frame
            works |= {name: Work("text", handiest, *extra) for name, extra in _EXTRAS.items()}
            timed = {}
            for name, work in works.items():
                with ExitStack() as connections:
                    calls = _calls(server, folder, work, connections)
                    slow = size > _PART and work.output in ("rules", "attributions")
                    timed[name] = race(calls, rounds=1 if slow else 3, warm=not slow)
                yield _row(f"{size:,} row{'s' * (size > 1)}, {name}", timed[name])
            for way in (US, STREAM, REST) if size == 1 else ():
                figures = {US: timed[DICTS][way], ARRAY: timed[ARRAY][way]}
                yield Result(f"1 row, a dict over {way.replace(US, 'gRPC')}", figures, at_most=2)


def _row(work: str, figures: dict[str, Figure]) -> Result:
    others = (f"{way} {tables.figure(figures[way], 's')}" for way in (STREAM, REST, LOCAL))
    return Result(work, {US: figures[US]}, note="; ".join(others))


def _calls(
    server: servers.Running, folder: Path, work: Work, connections: ExitStack
) -> dict[str, Callable[[], object]]:
    local, batches = hedgerow.load(folder / work.model), SimpleQueue()
    client = connections.enter_context(Client(server.address))
    http = connections.enter_context(closing(HTTPConnection("127.0.0.1", server.http_port)))

    def queued() -> Iterator[Rows]:
        while (rows := batches.get()) is not None:
            yield rows

    answers = client.stream(work.model, queued(), **work.options)
    connections.callback(batches.put, None)

    def stream() -> list[object]:
        for part in (parts := work.parts()):
            batches.put(part)
        return [next(answers) for _ in parts]

    def rest() -> list[object]:
        return [_post(http, work._replace(rows=part)) for part in work.parts()]

    sample = work._replace(rows=work.rows[:100])
    expected = local.predict(sample.rows).probabilities
    batches.put(sample.rows)
    for answer in next(answers), client.predict(work.model, sample.rows):
        np.testing.assert_array_equal(answer.probabilities, expected)
    np.testing.assert_array_equal(_post(http, sample)["outputs"][0]["data"], expected.ravel())
    return {
        US: lambda: client.predict(work.model, work.rows, **work.options),
        STREAM: stream,
        REST: rest,
        LOCAL: lambda: local.predict(work.rows, **work.options),
    }


def _post(http: HTTPConnection, work: Work) -> dict:
    body = {
        "inputs": _tensors(work.rows),
        "outputs": [{"name": "predict_proba"}, {"name": work.output}],
        "parameters": {"top": work.options.get("top")},
    }
    text = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    http.request("POST", f"/v2/models/{work.model}/infer", text)
    response = http.getresponse()
    answer = orjson.loads(response.read())
    if response.status != 200:
        raise RuntimeError(answer["error"])
    return answer


def _tensors(rows: Rows) -> list[dict]:
    if isinstance(rows, np.ndarray):
        return [{"name": "x", "datatype": "FP32", "shape": rows.shape, "data": rows.ravel()}]
    if isinstance(rows, pd.DataFrame):
        columns = {name: column.tolist() for name, column in rows.items()}
    else:
        columns = {name: [row[name] for row in rows] for name in rows[0]}
    return [
        {"name": name, "datatype": _datatype(cells), "shape": [len(cells)], "data": cells}
        for name, cells in columns.items()
    ]


def _datatype(cells: list[object]) -> str:
    return "BYTES" if str in map(type, cells) else "FP64"
