import hashlib
import json
import re

import pytest

import hedgerow
from hedgerow import storage


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def train(run, penguins, out):
    def train(*options, data=penguins, target="species", code=0):
        return run("train", data, "--target", target, "--out", out, *options, code=code)

    return train


def test_it_shows_the_columns_and_the_held_out_error(train, out, penguins):
    outcome = train()
    model = hedgerow.load(out).model
    assert re.search(r"bill_length_mm +number +32.1 to 59.6 +2\n", outcome.err)
    assert re.search(r"island +category +Torgersen, Biscoe, Dream", outcome.err)
    assert "out-of-bag" in outcome.out
    assert re.search(rf"error +{1 - model.record['validation']['accuracy']:.2%}", outcome.out)
    assert f"Saved {out / '1.msgpack'}" in outcome.out
    assert model.record["sha256"] == hashlib.sha256(penguins.read_bytes()).hexdigest()


def test_the_seed_decides_the_file_and_threads_do_not(train, out):
    for options in ["--threads=1"], ["--threads=2"], ["--seed=1"]:
        train("--learners=6", *options)
    first, second, third = ((out / f"{n}.msgpack").read_bytes() for n in (1, 2, 3))
    assert first == second != third


def test_size_and_columns(train, out):
    train("--learners=3", "--max-depth=2", "--drop=island", "--drop=7", "--category=year")
    model = hedgerow.load(out).model
    assert [member.learner.depth for member in model.root.members] == [2, 2, 2]
    assert {"island", "sex"}.isdisjoint(model.schema.names)
    assert set(model.schema.features[-1].vocabulary) == {"2007", "2008", "2009"}


def test_it_says_which_task_it_chose(train, out):
    assert (
        '"year" as 3 classes. If that is wrong, pass --task regression' in train(target="year").err
    )
    outcome = train("--task=regression", "--new-schema", target="year")
    assert "RMSE" in outcome.out
    assert hedgerow.load(out).model.schema.target.classes == ()


def test_rows_with_no_target_are_counted(train):
    outcome = train("--learners=5", target="sex")
    assert "Left out 11 rows with no target" in outcome.err
    assert "learned from 333 rows" in outcome.out


def test_a_weight_is_no_feature_and_zero_leaves_a_row_out(train, out, tmp_path):
    data = tmp_path / "t.csv"
    data.write_text("x,w,y\n" + "1,2,a\n2,1,b\n1,0,b\n" * 9)
    assert "9 rows of weight zero" in train("--weight=w", data=data, target="y").err
    assert hedgerow.load(out).model.schema.names == ("x",)


def test_the_decision_is_stored(train, out):
    train("--positive=female", "--threshold=0.3", "--class-weight=balanced", target="sex")
    decision = hedgerow.load(out).model.decision
    assert (decision.positive, decision.threshold) == (0, 0.3)
    train("--min-recall=0.99", target="sex")
    assert hedgerow.load(out).model.record["validation"]["recall"] >= 0.99


def test_a_missed_requirement_saves_nothing(train, out):
    assert "accuracy" in train("--require=accuracy>=0.999", target="sex", code=1).err
    assert not out.exists()
    train("--require=accuracy>=0.8", "--require=roc_auc>0.8", target="sex")
    assert storage.versions(out) == [1]


def test_a_validation_table_gives_the_figures_that_evaluate_does(
    train, run, out, penguins, tmp_path
):
    lines = penguins.read_text().splitlines(keepends=True)
    (tmp_path / "held.csv").write_text(
        "".join(lines[::5]).replace(",200", ",201").replace(",", ";")
    )
    assert (
        "of the validation table"
        in train("--validation", tmp_path / "held.csv", "--method=stump").out
    )
    figures = json.loads(run("evaluate", out, tmp_path / "held.csv", "--json").out)
    assert hedgerow.load(out).model.record["validation"]["confusion"] == figures["confusion"]


def test_a_validation_table_with_new_categories_is_pointed_out(train, penguins, tmp_path):
    (held := tmp_path / "held.csv").write_text(penguins.read_text().replace("Dream", "DREAM"))
    said = train("--validation", held, "--method=stump").err
    assert 'validation table, 124 rows have a category of "island"' in said


def test_a_new_version_keeps_the_schema_unless_told(train, out):
    train("--learners=3")
    assert "--new-schema" in train("--learners=3", "--drop=year", code=1).err
    train("--learners=3", "--drop=year", "--new-schema")
    assert storage.versions(out) == [1, 2]
    assert "--drop year" in train("--learners=3").err
    assert 'Left out "year", to keep the folder' in train("--learners=3", "--reset-options").err
    assert "year" not in hedgerow.load(out).model.schema.names


def test_a_recipe(train, out, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('method = "adaboost"\n')
    train("--recipe", recipe)
    assert hedgerow.load(out).model.record["method"] == "adaboost"
    assert "not both" in train("--recipe", recipe, "--method=tree", code=1).err


def test_names_from_the_file_cannot_drive_the_terminal(train, run, out, tmp_path):
    data = tmp_path / "t.csv"
    data.write_text("[bold]x\x1b[2J,y\n" + "\x1b]0;a\x07,[/red]\nb,\x1b[1m\n" * 9)
    for outcome in train(data=data, target="y"), run("inspect", out), run("evaluate", out, data):
        assert "\x1b" not in outcome.out + outcome.err
        assert "[/red]" in outcome.out


def test_the_summary_fits_a_narrow_terminal(train, run, out, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = train("--method=vote", "--learners=3", target="body_mass_g").out
    assert "of 1 vote, 1 median and 1 linear model" in shown
    assert hedgerow.load(out).fingerprint in run("inspect", out).out


def test_too_many_categories_are_refused(train, tmp_path):
    (data := tmp_path / "t.csv").write_text(
        "x,y\n" + "".join(f"w{n // 2},{n % 2}\n" for n in range(200_002))
    )
    assert '"x" has 100,001 categories, past the limit' in train(data=data, target="y", code=1).err
