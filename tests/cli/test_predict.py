import csv
import io
import sys

import numpy as np
import pandas as pd
import pytest

import hedgerow
from hedgerow_cli.commands import predict
from tests.serving import serving

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


def local(forest, penguins, **options):
    with penguins.open() as stream:
        return hedgerow.load(forest).predict(list(csv.DictReader(stream)), **options)


def floats(rows, wanted):
    return np.array([[float(cell) for name, cell in row.items() if wanted(name)] for row in rows])


def test_the_answers_are_the_models_to_the_last_digit(run, forest, penguins):
    rows, answer = run("predict", forest, penguins).rows, local(forest, penguins)
    assert list(rows[0]) == ["prediction", *(f"probability_{name}" for name in SPECIES)]
    assert [row["prediction"] for row in rows] == answer.labels.tolist()
    assert (floats(rows, lambda name: name != "prediction") == answer.probabilities).all()


def test_batches_keep_the_order(run, forest, penguins, monkeypatch):
    whole = run("predict", forest, penguins, "--keep=body_mass_g", "--keep=1")
    monkeypatch.setattr(predict, "_PLAIN_ROWS", 50)
    assert run("predict", forest, penguins, "--keep=body_mass_g", "--keep=1") == whole
    assert whole.out.startswith("body_mass_g,species,prediction,")
    assert [row["body_mass_g"] for row in whole.rows[:4]] == ["3750", "3800", "3250", ""]


@pytest.mark.parametrize(("option", "terms"), [("--breakdown", 8), ("--top=2", 4)])
def test_the_breakdown_adds_up_to_the_score_of_the_answer(run, forest, penguins, option, terms):
    rows = run("predict", forest, penguins, option).rows
    parts = floats(rows, lambda name: "contribution" in name or name in ("bias", "remainder"))
    scores = floats(rows, "score".__eq__)[:, 0]
    assert parts.shape == (344, terms)
    assert parts.sum(axis=1) == pytest.approx(scores, abs=1e-6)
    assert (scores == local(forest, penguins).scores.max(axis=1)).all()


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g"])
def test_reasons_are_what_pushed_most_towards_the_answer(run, penguins, tmp_path, target):
    model = tmp_path / "m.msgpack"
    run("train", penguins, f"--target={target}", f"--out={model}", "--learners=7")
    rows = run("predict", model, penguins, "--reasons=6").rows
    answer = local(model, penguins, attributions=True)
    for at, (row, values) in enumerate(zip(rows, answer.attributions.values, strict=True)):
        amounts = values[:, answer.label_indices[at] if target == "species" else 0]
        signs = (
            np.sign(amounts) if answer.classes is None else 1 - 2 * (row["prediction"] == "female")
        )
        pushes = zip(
            -signs * amounts, answer.attributions.features, map(float, amounts), strict=True
        )
        expected = [each[1:] for each in sorted(pushes, key=lambda each: each[0]) if each[0] < 0]
        given = [(row[f"reason_{n}"], row[f"reason_{n}_contribution"]) for n in range(1, 7)]
        assert [(name, amount and float(amount)) for name, amount in given] == (
            expected + [("", "")] * 6
        )[:6]


@pytest.mark.parametrize("empty", ["", ",,,,,,,", " , "])
@pytest.mark.parametrize("line", [2, 4])
def test_an_empty_row_is_skipped_and_its_line_is_told(run, forest, penguins, tmp_path, empty, line):
    lines = penguins.read_text().splitlines()[:6]
    lines.insert(line - 1, empty)
    (table := tmp_path / "t.csv").write_text("\n".join([*lines, empty, empty]))
    outcome = run("predict", forest, table)
    assert (len(outcome.rows), outcome.err) == (5, f"Skipped 1 empty row, first on line {line}.\n")


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_in_a_typed_file_an_empty_row_gets_an_answer(run, forest, penguins, tmp_path, suffix):
    frame, table = pd.read_csv(penguins).reindex([0, -1, 1]), tmp_path / f"t.{suffix}"
    if suffix == "parquet":
        frame.to_parquet(table, index=False)
    else:
        frame.to_json(table, orient="records", lines=True)
    assert len(run("predict", forest, table).rows) == 3


def test_a_server_gives_the_same_bytes(run, forest, penguins, monkeypatch):
    options = penguins, "--top=3", "--reasons=2", "--keep=year"
    with serving(forest, env={"HEDGEROW_SERVE_TOKEN": "a token for this test"}) as server:
        remote = "--server", server.address
        assert "token" in run("predict", "penguins", *options, *remote, code=1).err
        monkeypatch.setenv("HEDGEROW_CLIENT_TOKEN", "a token for this test")
        assert run("predict", "penguins", *options, *remote) == run("predict", forest, *options)
        assert "puffins" in run("predict", "puffins", *options, *remote, code=1).err
        assert "9" in run("predict", "penguins", *options, *remote, "--model-version=9", code=1).err


def test_a_file_may_have_more_rows_than_a_server_takes_in_one_call(run, forest, penguins):
    with serving(forest, max_rows=100) as server:
        served = run("predict", "penguins", penguins, "--server", server.address)
    assert served == run("predict", forest, penguins)


def test_rows_are_written_before_the_whole_file_is_read(
    run, forest, penguins, tmp_path, monkeypatch
):
    monkeypatch.setattr("hedgerow_trainer.tables.files.source._BLOCK", 2000)
    data = tmp_path / "t.csv"
    data.write_text(penguins.read_text() + "Adelie,Dream,4O,18,190,3500,male,2007\n")
    outcome = run("predict", forest, data, code=1)
    assert 'line 346: column "bill_length_mm" holds "4O"' in outcome.err
    assert len(outcome.rows) > 250
    assert run("predict", forest, penguins).out.startswith(outcome.out)


def test_no_rows_give_only_a_header(run, forest, penguins, monkeypatch):
    with penguins.open("rb") as stream:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stream.readline())))
    assert len(run("predict", forest, "-", "--top=2", "--reasons=1").out.splitlines()) == 1


def test_an_unseen_category_is_named(run, forest, penguins, tmp_path):
    data = tmp_path / "t.csv"
    data.write_text(penguins.read_text().replace("Dream", "Skye", 2))
    message = '"island" has a category never seen in training in 2 rows, first "Skye" on line 32.\n'
    assert run("predict", forest, data).err == message
    assert '2 rows have a category of "island"' in run("evaluate", forest, data).err


def test_text_cannot_become_a_formula(run, tmp_path):
    harmful = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", '=HYPERLINK("a,b")']
    harmless = ["-", "+", "-1.5", "+1e3", "a=b", "x;y", "two\nlines"]
    data, model = tmp_path / "t.csv", tmp_path / "m.msgpack"
    with data.open("w") as stream:
        rows = [(word, at % 2, ["=A1", "-"][at % 2]) for at, word in enumerate(harmful + harmless)]
        csv.writer(stream).writerows([("=id", "@x", "y"), *rows])
    run("train", data, "--target=y", "--out", model, "--method=stump")
    rows = run("predict", model, data, "--keep", "=id", "--reasons=1").rows
    assert [row["'=id"] for row in rows] == [f"'{word}" for word in harmful] + harmless
    assert {row["prediction"] for row in rows} == {"'=A1", "-"}
    assert {row["reason_1"] for row in rows} == {"'@x"}
