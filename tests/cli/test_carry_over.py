"""A folder's new version keeps what the user set for the last one."""

import pandas as pd
import pytest

import hedgerow
from hedgerow_trainer import RandomForestClassifier


@pytest.fixture
def train(run, penguins, tmp_path):
    """Gives what the command said, and the folder's model."""

    def train(*flags, code=0, table=penguins):
        said = run("train", table, "--target=sex", f"--out={tmp_path}/m", *flags, code=code).err
        return said, hedgerow.load(tmp_path / "m")

    return train


def test_the_same_table_with_no_flags_gives_the_same_file(train):
    flags = "--method=adaboost --learners=9 --threshold=0.09 --positive=female --seed=3"
    flags += " --class-weight=balanced --missing=2009 --drop=island --weight=body_mass_g"
    _, first = train(*flags.split(), "--require=recall>0.5")
    said, second = train()
    assert (second.version, second.fingerprint) == (2, first.fingerprint)
    assert "--method adaboost, n_estimators=9, --seed 3" in said
    assert "--threshold 0.09" in said


def test_nothing_is_said_if_nothing_was_set(train):
    train()
    assert "Carried" not in train()[0]


def test_flags_win(train):
    train("--method=adaboost", "--learners=9", "--max-depth=2", "--threshold=0.09")
    said, model = train("--learners=5", "--threshold=0.3")
    options = model.model.record["options"]
    assert (options["n_estimators"], options["max_depth"]) == (5, 2)
    assert model.model.decision.threshold == 0.3
    assert "--method adaboost, max_depth=2." in said


def test_another_method_drops_the_old_ones_options_and_keeps_the_decision(train):
    train("--method=adaboost", "--learners=9", "--threshold=0.09")
    model = train("--method=logistic")[1].model
    assert (model.record["method"], model.decision.threshold) == ("logistic", 0.09)


def test_a_minimum_recall_is_fitted_again(train):
    first = train("--method=logistic", "--min-recall=0.9")[1].model
    second = train("--method=forest", "--learners=9")[1].model
    assert second.record["min_recall"] == 0.9
    assert second.decision.threshold != first.decision.threshold
    assert "min_recall" not in train("--threshold=0.4")[1].model.record


@pytest.mark.parametrize(
    "flag", ["--method=adaboost", "--class-weight=balanced", "--positive=female"]
)
def test_a_threshold_is_not_carried_to_another_scale(train, flag):
    train("--learners=5", "--threshold=0.09")
    said, model = train(flag, code=1)
    assert "threshold of 0.09 cannot carry over" in said
    assert model.version == 1


def test_reset_drops_all(train):
    train("--method=stump", "--threshold=0.09", "--missing=2009")
    model = train("--reset-options")[1].model
    assert (model.record["method"], model.decision.threshold) == ("forest", None)
    assert not any(feature.missing for feature in model.schema.features)


def test_a_dropped_column_stays_out_of_a_new_schema_and_need_not_be_there(
    train, penguins, tmp_path
):
    train("--method=stump", "--drop=year")
    assert "year" not in train("--new-schema")[1].model.schema.names
    pd.read_csv(penguins).drop(columns="year").to_csv(table := tmp_path / "t.csv", index=False)
    assert train(table=table)[1].version == 3


def test_what_was_set_in_python_carries_over_too(train, penguins, tmp_path):
    rows = pd.read_csv(penguins).dropna()
    fitted = RandomForestClassifier(7, max_features=None, class_weight={"male": 2}, threshold=0.2)
    fitted.fit(rows, rows.pop("sex")).save(tmp_path / "m")
    model = train()[1].model
    assert model.record["options"] == fitted.record_["options"]
    assert (model.record["class_weights"], model.decision.threshold) == ([1, 2], 0.2)


def test_a_new_marker_or_bound_joins_the_old_ones(train):
    train("--method=tree", "--missing=2009", "--require=accuracy>0.5", "--require=recall>0.1")
    model = train("--missing=2008", "--require=recall>0.2")[1].model
    assert model.schema.features[-1].missing == ("2008", "2009")
    assert model.record["flags"]["require"] == ["accuracy>0.5", "recall>0.2"]
