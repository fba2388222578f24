"""Tables as people save them, through the commands."""

import json

import pandas as pd
import pytest

import hedgerow
from hedgerow_cli import main
from tests.trainer.tables.saved import SAVED, text, write

SMALL = "--target=churn", "--learners=3"
QUICK = {"euros", "utf-16", "title", "day first", "gzip", "parquet", "json lines", "xlsx"}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    data, model = write(folder / "clean.csv", text()), str(folder / "churn.msgpack")
    assert main(["train", data, "--out", model, *SMALL]) == 0
    return data, model


@pytest.fixture(scope="module")
def answers():
    """What each command says of the clean table, kept by the first test that asks."""
    return {}


@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=() if way in QUICK else pytest.mark.slow) for way in SAVED]
)
def test_every_command_answers_as_it_does_for_the_clean_table(way, clean, answers, run, tmp_path):
    (data, model), saved = clean, write(tmp_path / "saved", SAVED[way]())
    for command, *options in ["predict"], ["evaluate", "--json"], ["explain", "--row=7"]:
        if command not in answers:
            answers[command] = run(command, model, data, *options).out
        assert run(command, model, saved, *options).out == answers[command]
    run("train", saved, "--out", tmp_path / "m", *SMALL)
    assert run("predict", tmp_path / "m", data).out == answers["predict"]


# Each file's target, the rows learned from, the kinds of some columns, and what must be said.
PUBLISHED = {
    "bank.csv": ("y", 4521, {"job": "category", "balance": "number"}, ""),
    "azodyn.csv": ("Variété", 188, {"Rdt": "number", "NG/m²": "number"}, ""),
    "diagnosis.data": ("8", 120, {"column_1": "number"}, "decimal comma"),
    "horse-colic.csv": ("23", 299, {"column_4": "number"}, "Left out 1 row with no target"),
    "Telco-Customer-Churn.csv": (
        "Churn", 7043, {"TotalCharges": "number", "customerID": None}, 'Left out "customerID"',
    ),
    "car_insurance_claim.csv": (
        "CLAIM_FLAG", 10302, {"INCOME": "number", "BIRTH": "time"},
        '"CLM_AMT" gives the target away',
    ),
    "marketing_campaign.csv": ("Response", 2240, {"Dt_Customer": "time"}, "day first"),
    "penguins-raw.csv": (
        "Species", 344, {"Body Mass (g)": "number", "Delta 15 N (o/oo)": "number"}, "",
    ),
    "hcvdat0.csv": ("Category", 615, {"column_1": None}, 'Left out "column_1": a number'),
    "occupancy_datatest.txt": ("Occupancy", 2665, {"date": "time", "CO2": "number"}, ""),
    "audit_risk.csv": (
        "Risk", 776, dict.fromkeys(["Score_B", "Score_B_2", "PROB", "Prob"], "number"), "",
    ),
    "cars.json": ("Origin", 406, {"Year": "time", "Horsepower": "number"}, '"Name" has 311 values'),
    "diabetes.arff": ("class", 768, {"preg": "number", "pedi": "number"}, ""),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_file_as_it_was_published(name, data, run, tmp_path):
    (target, rows, kinds, said), file = PUBLISHED[name], data / "untidy" / name
    assert said in run("train", file, "--target", target, "--out", tmp_path, "--learners=10").err
    model = hedgerow.load(tmp_path).model
    found = {feature.name: feature.kind for feature in model.schema.features}
    assert {column: found.get(column) for column in kinds} == kinds
    figures = json.loads(run("evaluate", tmp_path, file, "--json").out)
    assert model.record["rows"] == figures["rows"] == rows
    assert figures["accuracy"] > 0.9


@pytest.mark.slow
def test_a_published_file_that_needs_an_option(data, run, tmp_path):
    command = "train", data / "untidy" / "german.data", "--target=21", "--out", tmp_path
    assert "--separator space" in run(*command, code=1).err
    assert "20 features; learned from 1,000 rows" in run(*command, "--separator=space").out


@pytest.mark.slow
def test_a_published_file_that_is_broken(data, run, tmp_path):
    file = data / "untidy" / "Algerian_forest_fires.csv"
    message = run("train", file, "--target=Classes", "--out", tmp_path / "m", code=1).err
    assert 'line 126: column "day" holds "Sidi-Bel Abbes Region Dataset"' in message
    assert not (tmp_path / "m").exists()


@pytest.mark.slow
def test_house_prices_are_the_same_from_the_file_and_from_pandas(data, run, tmp_path):
    train, test = (data / f"untidy/house_{part}.csv" for part in ("train", "test"))
    run("train", train, "--target=SalePrice", "--out", tmp_path, "--learners=20")
    prices = [float(row["prediction"]) for row in run("predict", tmp_path, test).rows]
    assert hedgerow.load(tmp_path).predict(pd.read_csv(test)).labels.tolist() == prices


@pytest.mark.slow
def test_a_published_file_with_comments_an_unnamed_class_and_two_cut_rows(data, run, tmp_path):
    outcome = run("train", data / "untidy/segmentation.test", "--target=1", "--out", tmp_path)
    assert "Left out 2 rows with too few cells, first on line 17." in outcome.err
    assert hedgerow.load(tmp_path).model.schema.names[::18] == ("REGION-CENTROID-COL", "HUE-MEAN")
