"""Files that today's libraries would themselves misread, or that another version wrote."""

import json
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import sklearn
import xgboost
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hedgerow import InputError
from hedgerow_trainer import convert
from hedgerow_trainer.converting import load_source
from tests.trainer.converting.tables import assert_agrees, converted, hard_rows, table

FEW = {"n_estimators": 4, "max_depth": 2, "n_jobs": 1}


def as_version_1_saved(booster, path, notes, **attributes):
    """XGBoost 1 kept an estimator's settings in the file, but not how many trees a round has."""
    document = json.loads(booster.save_raw("json"))
    document["learner"]["attributes"] = attributes | {"scikit_learn": json.dumps(notes)}
    trees = document["learner"]["gradient_booster"]["model"]
    trees["gbtree_model_param"].pop("num_parallel_tree")
    del trees["iteration_indptr"]
    path.write_text(json.dumps(document))
    return path


def test_an_early_forest_keeps_all_of_its_trees(tmp_path):
    x, y = table(0, 0)
    booster = xgboost.train({"num_parallel_tree": 5, "subsample": 0.5}, xgboost.DMatrix(x, y), 1)
    notes, best = {"_estimator_type": "regressor"}, {"best_iteration": "0", "best_ntree_limit": "5"}
    model = convert(as_version_1_saved(booster, tmp_path / "m.json", notes, **best))
    assert model.predict(x).labels == pytest.approx(booster.inplace_predict(x), rel=1e-5)


def test_a_missing_marker_becomes_a_rule_of_the_features(tmp_path):
    x, y = table(0, 0, gaps=True)
    source = xgboost.XGBRegressor(**FEW, missing=-999).fit(marked := x.fillna(-999), y)
    file = as_version_1_saved(source.get_booster(), tmp_path / "m.json", {"missing": -999})
    for model in convert(source), convert(file):
        for rows in marked, x, marked.to_numpy():
            assert_agrees(model, source, rows)
    with pytest.raises(InputError, match=r"missing=-999, .* inside an ensemble"):
        convert(VotingRegressor([("a", source), ("b", xgboost.XGBRegressor(**FEW))]).fit(marked, y))


def test_recorded_classes_are_the_answers(tmp_path):
    x, y = table(0, 3)
    source = xgboost.XGBClassifier(**FEW).fit(x, y)
    file = as_version_1_saved(source.get_booster(), tmp_path / "m.json", {"classes_": [1, 2, 3]})
    assert convert(file).predict(x).labels.tolist() == (source.predict(x) + 1).tolist()


@pytest.mark.parametrize("objective", ["binary:logistic", "reg:logistic"])
def test_a_regressor_with_a_logistic_objective_gives_its_number(tmp_path, objective):
    x, y = table(0, 0)
    source = xgboost.XGBRegressor(**FEW, objective=objective).fit(x, y / y.max())
    source.save_model(tmp_path / "m.json")
    for model in convert(source), convert(tmp_path / "m.json"):
        assert model.model.schema.target.classes == ()
        assert_agrees(model, source, hard_rows(x, 0))


def test_a_pickle_from_another_scikit_learn_names_both_versions(tmp_path, monkeypatch):
    source, ours = LogisticRegression().fit(*table(0, 2)), sklearn.__version__

    def saved_by(version):
        with monkeypatch.context() as patch:
            patch.setattr("sklearn.base.__version__", version)
            (tmp_path / "m.pkl").write_bytes(pickle.dumps(source))
        return load_source(tmp_path / "m.pkl", trust_pickle=True)

    with pytest.raises(InputError, match=f"scikit-learn 1.5.2, but this is {ours}.*was trained"):
        saved_by("1.5.2")
    assert saved_by(ours.rpartition(".")[0] + ".99").coef_.tolist() == source.coef_.tolist()


def test_one_class_against_the_rest_is_refused_by_name():
    source = LogisticRegression().fit(*table(0, 3)).set_params(solver="liblinear")
    with pytest.raises(InputError, match="does not give the softmax"):
        convert(source)


def test_an_early_lightgbm_file_converts_unless_it_is_cut_short(tmp_path):
    x, y = table(0, 0)
    source = lightgbm.LGBMRegressor(**FEW, verbose=-1).fit(x, y)
    trees = source.booster_.model_to_string().partition("end of trees")[0]
    (file := tmp_path / "m.txt").write_text(trees + "\nfeature importances:\ntenths=3\n")
    assert_agrees(convert(file), source, x)
    file.write_text(trees[:-200])
    with pytest.raises(InputError, match="cut short"):
        convert(file)


def test_xgboosts_binary_form_says_how_to_save_it_again(tmp_path):
    (file := tmp_path / "m.model").write_bytes(
        bytes(140) + b"binary:logistic\6" + bytes(7) + b"gbtree"
    )
    with pytest.raises(InputError, match=r"old binary form.*save_model"):
        convert(file)


def test_lightgbm_takes_its_own_frame_though_it_renames_the_columns():
    x, y = table(0, 2)
    x = x.rename(columns={"tenths": "one tenth"})
    source = lightgbm.LGBMClassifier(**FEW, verbose=-1).fit(x, y)
    converted(source, x)
    assert_agrees(convert(source, x), source, x)


def test_text_that_the_source_takes_as_unseen_stays_so_if_the_rows_show_it():
    x, y = table(0, 2, text=True)
    encoder = OneHotEncoder(handle_unknown="ignore")
    source = make_pipeline(encoder, LogisticRegression()).fit(x[["size"]], y)
    rows = pd.DataFrame({"size": ["S", " S", "?"]})
    assert_agrees(convert(source, rows), source, rows)
    assert len(np.unique(convert(source).predict(rows[:2]).scores)) == 1


@pytest.mark.parametrize("name", ["rf", "missing", "labels"])
def test_files_of_xgboost_1_5_give_its_answers(data, name):
    rows = pd.read_csv(data / f"old_models/xgboost15_{name}.csv")
    model = convert(data / f"old_models/xgboost15_{name}.json")
    assert model.predict(rows).labels == pytest.approx(rows["want"].to_numpy(), rel=1e-5, abs=1e-5)


def test_other_public_files(data):
    assert len(convert(data / "old_models/toy_categorical_model.txt").model.root.members) == 30
    with pytest.raises(InputError, match="old binary form"):
        convert(data / "old_models/mushroom.model")
