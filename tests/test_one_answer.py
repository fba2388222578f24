"""A row gets one answer, or one refusal, from a file, a data frame, a dict and every wire.

Each cell is drawn with its true value, and with the texts and the objects that may stand for it.
The model is linear, so any difference in how a cell is read shows in the answer.
"""

import csv
import io
import json
import random
from contextlib import redirect_stderr, redirect_stdout
from datetime import datetime, timedelta
from typing import NamedTuple

import grpc
import numpy as np
import pandas as pd
import polars as pl
import pytest

import hedgerow
from hedgerow import InputError
from hedgerow_cli import main
from tests.server import wire
from tests.serving import serving

SEEDS = range(6)
EPOCH = datetime(1970, 1, 1)


class Cell(NamedTuple):
    truth: object  # what the model should take it for, in its plainest form
    text: str
    typed: object  # as a program would hold it


class Style(NamedTuple):
    comma: bool
    days: str


def style_of(seed):
    return Style(
        bool(seed % 2), ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M"][seed % 3]
    )


def amount(draw, style):
    if draw.random() < 0.2:
        text = draw.choice(["-999", "-999.0".replace(".", ".,"[style.comma]), "", "NA", "?", "n/a"])
        return Cell(None, text, draw.choice([-999, -999.0]) if "9" in text else None)
    value = round(draw.uniform(-3000, 9000), 2)
    text = draw.choice(["{:.2f}", "{:,.2f}", "{:,.2f} EUR"]).format(value)
    return Cell(value, text.translate(str.maketrans(",.", ".,")) if style.comma else text, value)


def code(draw, _):
    text = draw.choice(["02134", "00501", "10001", "94110", "-999", ""])
    return Cell(None if text in ("-999", "") else text, text, int(text) if text else None)


def alley(draw, _):
    """pandas reads NA and None as missing, and training sees no empty cell here."""
    text = draw.choice(["Paved", "Gravel", "Caf\xe9", "Cafe\u0301", "NA", "None", "?"])
    truth = {"Cafe\u0301": "Caf\xe9", "None": "NA"}.get(text, text)
    return Cell(truth, text, None if truth == "NA" else text)


def member(draw, _):
    value = draw.choice([True, False, None])
    text = "" if value is None else draw.choice([str.lower, str.upper, str])(str(value))
    return Cell(value, text, value)


def joined(draw, style):
    if draw.random() < 0.2:
        marked = draw.random() < 0.5
        return Cell(None, "1900-01-01" * marked, datetime(1900, 1, 1) if marked else None)
    moment = datetime(2020, 1, 1) + timedelta(minutes=draw.randrange(10**6))
    text = moment.strftime(draw.choice([style.days, style.days, "%d %b %Y %H:%M"]))
    return Cell((moment - EPOCH).total_seconds(), text, moment)


def wait(draw, _):
    if draw.random() < 0.1:
        return Cell(None, "", None)
    value = timedelta(milliseconds=250 * draw.randrange(10**6))
    text = draw.choice([str(value), str(pd.Timedelta(value)), pd.Timedelta(value).isoformat()])
    return Cell(value.total_seconds(), text, value)


COLUMNS = {each.__name__: each for each in (amount, code, alley, member, joined, wait)}


def rows_of(seed, count, purpose):
    draw, style = random.Random(f"{purpose} {seed}"), style_of(seed)

    def padded(cell):
        return cell._replace(text=draw.choice(["{}", "{}", " {}", "{}  "]).format(cell.text))

    return [{k: padded(make(draw, style)) for k, make in COLUMNS.items()} for _ in range(count)]


def view(rows, part):
    return [{name: getattr(cell, part) for name, cell in row.items()} for row in rows]


def as_csv(records):
    stream = io.StringIO()
    writer = csv.DictWriter(stream, records[0], delimiter=";", quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(records)
    return stream.getvalue()


def command(*words):
    with (
        redirect_stdout(io.TextIOWrapper(io.BytesIO())) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        if main(list(map(str, words))):
            raise InputError(err.getvalue())
        out.seek(0)
        return out.read()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("one-answer")
    for seed in SEEDS:
        targets = np.random.default_rng(seed).normal(size=300)
        records = view(rows_of(seed, 300, "training"), "text")
        table = folder / "training.csv"
        table.write_text(
            as_csv([r | {"y": f"{y:.5f}"} for r, y in zip(records, targets, strict=True)])
        )
        markers = "--missing=-999", "--missing=1900-01-01"
        command(
            "train",
            table,
            "--target=y",
            "--method=half-space",
            *markers,
            f"--out={folder}/models/m{seed}",
        )
    with serving(folder / "models") as server, server.client() as client:
        yield folder, server, client


def answers(site, name, rows):
    """For each way in, a function that gives its answers."""
    folder, server, client = site
    model, texts, typed = (
        hedgerow.load(folder / "models" / name),
        view(rows, "text"),
        view(rows, "typed"),
    )
    plain = json.loads(
        json.dumps(
            typed,
            default=lambda v: v.total_seconds() if isinstance(v, timedelta) else v.isoformat(),
        )
    )

    def from_file(content):
        (table := folder / "table").write_text(content)
        return np.array(command("predict", folder / "models" / name, table).split()[1:], float)

    def columns(records):
        return {key: [record[key] for record in records] for key in records[0]}

    def own_api(records):
        request = wire.v1.PredictRequest(model=name)
        for record in records:
            request.rows.add().update(record)
        return wire.call(server, wire.PREDICT, request, wire.v1.Prediction).labels.doubles[:]

    def open_inference(records):
        request = wire.oip.ModelInferRequest(model_name=name)
        for key, cells in columns(records).items():
            tensor = request.inputs.add(name=key, datatype="BYTES", shape=[len(cells)])
            tensor.contents.bytes_contents.extend(str(cell).encode() for cell in cells)
        answer = wire.call(server, wire.OIP + "ModelInfer", request, wire.oip.ModelInferResponse)
        return answer.outputs[0].contents.fp64_contents[:]

    def rest(records):
        body = wire.json_columns(columns(records))
        for tensor in body["inputs"]:
            tensor["datatype"] = "BOOL" if bool in map(type, tensor["data"]) else tensor["datatype"]
        status, answer = server.http(f"/v2/models/{name}/infer", body)
        if status == 400:
            raise InputError(answer["error"])
        return wire.json_outputs(answer)["predict"]

    tables = {
        "dicts of text": lambda: texts,
        "dicts of objects": lambda: typed,
        "dicts of both": lambda: [
            pair[at % 2] for at, pair in enumerate(zip(texts, typed, strict=True))
        ],
        "pandas": lambda: pd.DataFrame(typed),
        "pandas.read_csv": lambda: pd.read_csv(io.StringIO(as_csv(texts)), sep=";"),
        "pandas series": lambda: [pd.Series(each)[::-1] for each in typed],
        "Polars": lambda: pl.DataFrame(typed, infer_schema_length=None),
        "polars.read_csv": lambda: pl.read_csv(
            as_csv(texts).encode(), separator=";", infer_schema_length=None
        ),
    }
    return {
        "CSV": lambda: from_file(as_csv(texts)),
        "JSON Lines": lambda: from_file("\n".join(map(json.dumps, plain))),
        **{way: lambda make=make: model.predict(make()).labels for way, make in tables.items()},
        **{
            f"Client, {way}": lambda make=make: client.predict(name, make()).labels
            for way, make in tables.items()
        },
        **{
            f"{send.__name__}, {form}": lambda send=send, records=records: send(records)
            for send in (own_api, open_inference, rest)
            for form, records in (("text", texts), ("JSON values", plain))
        },
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_gives_the_answer_of_the_true_values(site, seed):
    rows, model = rows_of(seed, 600, "scoring"), hedgerow.load(site[0] / f"models/m{seed}")
    kinds = [feature.kind for feature in model.model.schema.features]
    assert kinds == ["number", "category", "category", "category", "time", "number"]
    expected = model.predict(view(rows, "truth"))
    assert not expected.warnings
    assert len(set(expected.labels)) > 590
    for some in slice(None), slice(7), *(slice(at, at + 1) for at in range(7, 12)):
        for way, answer in answers(site, f"m{seed}", rows[some]).items():
            np.testing.assert_array_equal(answer(), expected.labels[some], err_msg=way)


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("amount", Cell(None, "4O", "4O"), '"4O"'),
        ("joined", Cell(None, "1700000000000", 1_700_000_000_000), "milliseconds"),
        ("joined", Cell(None, "31/31/2024", "31/31/2024"), '"31/31/2024"'),
        ("wait", Cell(None, "soon", "soon"), '"soon"'),
    ],
)
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_every_way_refuses_the_same_cell(site, seed, column, cell, reason):
    rows = [row | {column: cell} for row in rows_of(seed, 3, "refusing")]
    for way, answer in answers(site, f"m{seed}", rows).items():
        with pytest.raises((InputError, grpc.RpcError)) as raised:
            answer()
        message = str(raised.value).replace("\\", "")
        assert f'column "{column}"' in message, way
        assert reason in message, way


def test_text_that_training_would_read_otherwise_is_refused_with_both_readings(site):
    rows = [row | {"amount": Cell(None, "7.250", "7.250")} for row in rows_of(1, 3, "refusing")]
    for way, answer in answers(site, "m1", rows).items():
        if way != "CSV" and "read_csv" not in way:  # Semicolons show a file's own format.
            with pytest.raises((InputError, grpc.RpcError), match=r"7\.25 or 7250"):
                answer()
