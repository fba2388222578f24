import json
import pickle
import re
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import hedgerow

SPECIES = ["Adelie", "Chinstrap", "Gentoo"]


@pytest.fixture(scope="module")
def table(penguins):
    x = pd.read_csv(penguins).astype({"island": "category", "sex": "category"})
    return x, pd.factorize(x.pop("species"), sort=True)[0]


def stopped_early(library, x, y):
    """An estimator whose best round is not its last."""
    noisy = np.where(np.arange(len(y)) % 3, y, (y + 1) % 3)
    if library is lightgbm:
        source = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, early_stopping_rounds=3)
        return source.fit(x, y, eval_set=[(x, noisy)])
    source = xgboost.XGBClassifier(n_jobs=1, enable_categorical=True, early_stopping_rounds=3)
    source.fit(x, y, eval_set=[(x, noisy)], verbose=False)
    assert source.best_iteration + 1 < source.get_booster().num_boosted_rounds()
    return source


def saved(library, file, table):
    source = stopped_early(library, *table)
    (source.booster_ if library is lightgbm else source).save_model(file)
    return source


@pytest.mark.parametrize(
    ("library", "name"), [(xgboost, "m.json"), (xgboost, "m.ubj"), (lightgbm, "m.txt")]
)
def test_a_native_file_gives_the_estimators_answers(run, tmp_path, penguins, table, library, name):
    source, out = saved(library, tmp_path / name, table), tmp_path / "penguins"
    options = "--out", out, "--target", "species", "--classes", *SPECIES
    assert "2,000 made rows" in run("convert", tmp_path / name, *options).out
    assert "344 given rows" in run("convert", tmp_path / name, *options, "--rows", penguins).out
    rows = run("predict", out, penguins).rows
    ours = [[float(row[f"probability_{each}"]) for each in SPECIES] for row in rows]
    np.testing.assert_allclose(ours, source.predict_proba(table[0]), atol=1e-5)
    assert "accuracy" in run("evaluate", out, penguins).out.lower()
    assert "converted" in run("inspect", out).out


@pytest.mark.parametrize("objective", ["binary:logistic", "multi:softmax", "count:poisson"])
def test_a_booster_uses_every_round_and_takes_names(run, tmp_path, table, objective):
    matrix = xgboost.DMatrix(x := table[0].select_dtypes("number").to_numpy(), table[1] > 0)
    options = {"objective": objective, "nthread": 1, "num_class": 3 * ("multi" in objective)}
    booster = xgboost.train(options, matrix, 6)
    booster.set_attr(best_iteration="1")
    booster.save_model(file := tmp_path / "m.json")
    names = [f"m{at}" for at in range(x.shape[1])]
    run("convert", file, "--out", tmp_path / "m.msgpack", "--features", *names)
    ours = hedgerow.load(tmp_path / "m.msgpack").predict(dict(zip(names, x.T, strict=True)))
    margins = booster.predict(matrix, output_margin=True)
    np.testing.assert_allclose(ours.scores.squeeze(), margins, atol=1e-5)


@pytest.mark.parametrize("form", [pd.DataFrame.to_numpy, pd.DataFrame.copy])
def test_rows_give_the_names_that_a_file_lacks_or_has_respelt(run, tmp_path, table, form):
    x = table[0].select_dtypes("number").rename(columns=lambda name: name.replace("_", " "))
    source = saved(lightgbm, file := tmp_path / "m.txt", (form(x), table[1]))
    x.assign(kind=table[1])[["kind", *x]].to_csv(rows := tmp_path / "rows.csv", index=False)
    run("convert", file, "--out", tmp_path / "m", "--rows", rows, "--target", "kind")
    model = hedgerow.load(tmp_path / "m")
    assert model.model.schema.names == tuple(x)
    np.testing.assert_allclose(model.predict(x).probabilities, source.predict_proba(form(x)))


def test_rows_that_are_too_wide_to_give_names_get_a_message(run, tmp_path, table, penguins):
    x = table[0].select_dtypes("number").to_numpy()
    saved(lightgbm, file := tmp_path / "m.txt", (x, table[1]))
    message = run("convert", file, "--out", tmp_path / "m", "--rows", penguins, code=1).err
    assert "takes 5 columns and has no names for them, but the rows have 8" in message


def test_a_lightgbm_dump_is_not_taken_for_xgboost(run, tmp_path, table):
    dump = stopped_early(lightgbm, *table).booster_.dump_model()
    (file := tmp_path / "m.json").write_text(json.dumps(dump))
    assert "LightGBM's dump_model" in run("convert", file, "--out", tmp_path / "m", code=1).err


def test_a_lightgbm_file_from_windows_is_the_same_model(run, tmp_path, table):
    saved(lightgbm, file := tmp_path / "m.txt", table)
    run("convert", file, "--out", tmp_path / "a.msgpack")
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    run("convert", file, "--out", tmp_path / "b.msgpack")
    assert (tmp_path / "a.msgpack").read_bytes() == (tmp_path / "b.msgpack").read_bytes()


@pytest.mark.parametrize("compress", [0, 3, "gzip"])
def test_a_trusted_pipeline_takes_raw_rows(run, tmp_path, penguins, table, compress):
    x, y = table
    encoder = make_column_transformer((OneHotEncoder(), ["island", "sex"]), remainder="passthrough")
    source = make_pipeline(encoder, RandomForestClassifier(5, random_state=0)).fit(x, y)
    joblib.dump(source, file := tmp_path / "m.joblib", compress)
    run("convert", file, "--out", tmp_path / "m", "--trust-pickle", "--rows", penguins)
    labels = [int(row["prediction"]) for row in run("predict", tmp_path / "m", penguins).rows]
    assert labels == source.predict(x).tolist()


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_is_not_loaded_without_the_flag_whatever_its_name(run, tmp_path, protocol):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (file := tmp_path / "model.json").write_bytes(pickle.dumps(Touches(), protocol))
    assert "--trust-pickle" in run("convert", file, "--out", tmp_path / "m", code=1).err
    assert not (tmp_path / "ran").exists()
    run("convert", file, "--out", tmp_path / "m", "--trust-pickle", code=1)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("library", "name"), [(xgboost, "m.json"), (xgboost, "m.ubj"), (lightgbm, "m.txt")]
)
def test_a_file_that_is_cut_short_gets_a_message(run, tmp_path, table, library, name):
    saved(library, file := tmp_path / name, table)
    whole = file.read_bytes()
    for size in 0, 9, len(whole) // 2, len(whole) - 9, max(0, whole.rfind(b"pandas_")):
        file.write_bytes(whole[:size])
        assert name in run("convert", file, "--out", tmp_path / "m", code=1).err
    assert not (tmp_path / "m").exists()


def test_a_tree_that_loops_gets_a_message(run, tmp_path, table):
    saved(lightgbm, file := tmp_path / "m.txt", table)
    file.write_text(re.sub(r"(?<=_child=)\S+", "0", file.read_text()))
    assert "form a loop" in run("convert", file, "--out", tmp_path / "m", code=1).err


def test_a_marker_that_the_file_does_not_record_is_given_and_remembered(run, tmp_path):
    x = pd.DataFrame({"a": [-999.0, 1, 2, 3] * 50})
    source = xgboost.XGBClassifier(n_estimators=5, missing=-999).fit(x, [1, 0, 0, 1] * 50)
    source.save_model(tmp_path / "m.json")
    run("convert", tmp_path / "m.json", "--missing=-999", "--out", tmp_path / "m")
    assert hedgerow.load(tmp_path / "m").predict(x[:4]).labels.tolist() == [1, 0, 0, 1]
