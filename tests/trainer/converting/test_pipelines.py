"""Preprocessing folded into the model, and each library's own categories."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble as e
from sklearn import preprocessing as p
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from hedgerow_trainer import convert
from tests.trainer.converting.tables import (
    NUMBERS,
    TEXTS,
    assert_agrees,
    converted,
    hard_rows,
    table,
)

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:X does not have")

FOREST = e.RandomForestClassifier(5, random_state=0)
XGBOOST = XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True)
LIGHTGBM = LGBMClassifier(
    n_estimators=5, n_jobs=1, verbose=-1, min_child_samples=3, min_data_per_group=3, cat_smooth=1
)
HISTOGRAM = e.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3)
MODELS = [FOREST, LogisticRegression(max_iter=500), XGBOOST, LIGHTGBM, HISTOGRAM]


def one_hot(handle_unknown="ignore", **options):
    return p.OneHotEncoder(handle_unknown=handle_unknown, **options)


def ordinal(**options):
    return p.OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, **options)


def by_column(numbers, texts, **options):
    steps = (make_pipeline(*numbers), NUMBERS), (make_pipeline(*texts), TEXTS)
    return make_column_transformer(*steps, **{"sparse_threshold": 0} | options)


STANDARD = [SimpleImputer(), p.StandardScaler()]
PREPARATIONS = {
    "usual": by_column(STANDARD, [SimpleImputer(strategy="most_frequent"), one_hot()]),
    "flagged": by_column(
        [SimpleImputer(strategy="median", add_indicator=True), p.MinMaxScaler()],
        [SimpleImputer(strategy="constant", fill_value="none"), one_hot(drop="first")],
    ),
    "infrequent": by_column(
        [p.StandardScaler(), SimpleImputer(strategy="constant", fill_value=-2), p.RobustScaler()],
        [one_hot("infrequent_if_exist", max_categories=3, drop="first")],
    ),
    "ordinal": by_column(STANDARD, [ordinal(max_categories=4), SimpleImputer(add_indicator=True)]),
    "scaled last": make_pipeline(
        by_column([SimpleImputer()], [ordinal(encoded_missing_value=-2)]),
        p.StandardScaler(),
        SelectKBest(k=5),
    ),
    "encoded twice": by_column(STANDARD, [ordinal(), one_hot()]),
    "selectors": make_column_transformer(
        (one_hot(sparse_output=False), make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(*STANDARD),
    ).set_output(transform="pandas"),
}


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("name", PREPARATIONS)
def test_raw_rows_get_the_pipelines_answers(name, model):
    seed = len(name) + len(type(model).__name__)
    x, y = table(seed, 2 + seed % 2, gaps=True, text=True)
    source = clone(make_pipeline(PREPARATIONS[name], model)).fit(x, y)
    assert_agrees(converted(source, hard_rows(x, seed, gaps=True, unseen=True)), source, x)


@pytest.mark.parametrize("model", [FOREST, XGBOOST, LIGHTGBM], ids=lambda m: type(m).__name__)
def test_sparse_input_whose_zeros_xgboost_takes_as_missing(model):
    x, y = table(1, 2, text=True)
    encoder = make_column_transformer(
        (one_hot(), TEXTS), remainder="passthrough", sparse_threshold=1
    )
    source = clone(make_pipeline(encoder, model)).fit(x, y)
    assert source[0].sparse_output_
    converted(source, hard_rows(x, 1, unseen=True))


def test_scalers_work_in_float32_if_the_rows_are_float32():
    x, y = table(2, 2)
    source = clone(make_pipeline(p.StandardScaler(), XGBOOST)).fit(x.astype(np.float32), y)
    model = convert(source, x.astype(np.float32))
    assert_agrees(model, source, hard_rows(x, 2).astype(np.float32))


def test_a_dropped_column_is_no_feature():
    x, y = table(0, 2, text=True)
    encoder = make_column_transformer((one_hot(), ["size"]), ("passthrough", ["tenths"]))
    source = make_pipeline(encoder, clone(FOREST)).fit(x, y)
    for rows in None, x.assign(label=y), pl.from_pandas(x), x[["size", "tenths"]].to_dict("list"):
        model = convert(source, rows)
        assert model.model.schema.names == ("tenths", "size")
        assert_agrees(model, source, x)


def test_members_with_pipelines_of_their_own_share_the_columns():
    x, y = table(0, 3, text=True)
    narrow = make_column_transformer((one_hot(categories=[["red", "pink"]]), ["colour"]))
    members = [
        ("narrow", make_pipeline(narrow, LogisticRegression())),
        ("wide", make_pipeline(PREPARATIONS["usual"], FOREST)),
    ]
    source = e.StackingClassifier(members, cv=2).fit(x, y)
    converted(source, hard_rows(x, 0, gaps=True, unseen=True).replace("black", "pink"))


@pytest.mark.parametrize("values", [[3, 10, 200], [0.5, 2.0, np.nan], [True, False], ["a", None]])
def test_categories_of_any_type(values):
    x, y = table(0, len(values))
    x["kind"] = pd.Series(np.array(values, object)[y], dtype=object if None in values else None)
    x["kind"] = x["kind"] if None in values else x["kind"].infer_objects()
    encoder = make_column_transformer((p.OneHotEncoder(), ["kind"]), remainder="passthrough")
    converted(make_pipeline(encoder, clone(FOREST)).fit(x, y), x)


def test_columns_by_position_in_an_array_of_objects():
    x, y = table(0, 2, gaps=True, text=True)
    encoder = make_column_transformer((one_hot(), [4, 5]), (SimpleImputer(), slice(0, 3)))
    source = make_pipeline(encoder, clone(FOREST)).fit(x.to_numpy(), y)
    converted(source, hard_rows(x, 0, gaps=True, unseen=True).to_numpy())


@pytest.mark.parametrize("model", [XGBOOST, LIGHTGBM, HISTOGRAM], ids=lambda m: type(m).__name__)
@pytest.mark.parametrize("seed", range(3))
class TestOwnCategories:
    def test_as_pandas_categories(self, model, seed):
        x, y = table(seed, 2 + seed, gaps=True, text=True)
        typed = dict.fromkeys(TEXTS, "category")
        source = clone(model).fit(x.astype(typed), y)
        hard = hard_rows(x, seed, gaps=True, unseen=model is not XGBOOST)
        ours = converted(source, hard.astype(typed))
        assert np.array_equal(ours.predict(hard).scores, ours.predict(hard.astype(typed)).scores)

    def test_as_codes(self, model, seed):
        x, y = table(seed, 2, gaps=True, text=True)
        codes = {"red": 0, "green": 1, "blue": 2, "sea green": 40, "black": 5, "new": 77}
        fitting, hard = (
            each.assign(colour=each.colour.map(codes)).drop(columns="size").to_numpy(float)
            for each in (x, hard_rows(x, seed, gaps=True, unseen=True))
        )
        source = clone(model)
        if model is XGBOOST:
            source.set_params(feature_types=[*"qqqqc"]).fit(fitting, y)
        elif model is LIGHTGBM:
            source.fit(fitting, y, categorical_feature=[4])
        else:
            source.set_params(categorical_features=[4]).fit(fitting, y)
        assert converted(source, hard).model.schema.features[4].kind == "category"


def test_lightgbm_names_regain_their_spaces_and_ordered_categories_their_columns():
    x, y = table(0, 2, text=True)
    x = x.astype({"colour": "category", "size": pd.CategoricalDtype([*"SML"], ordered=True)})
    x = x.rename(columns={"size": "shirt size"})
    source = clone(LIGHTGBM).fit(x, y)
    with pytest.raises(ValueError, match="which columns its pandas categories belong to"):
        convert(source)
    model = convert(source, x)
    assert model.model.schema.names == tuple(x)
    assert_agrees(model, source, x)


def test_names_that_xgboost_garbles_are_taken_from_the_rows():
    x, y = table(0, 2, text=True)
    x = x.replace("blue", "bleu foncé").astype(dict.fromkeys(TEXTS, "category"))
    source = clone(XGBOOST).fit(x, y)
    with pytest.raises(ValueError, match=r'"colour".*not ASCII'):
        convert(source)
    assert_agrees(convert(source, x), source, x)


def test_a_missing_number_that_the_source_would_reject_counts_as_the_mean():
    x, y = table(0, 2)
    x = x[["tenths", "signed"]]
    for steps, rows in ([], x), ([p.StandardScaler()], None):
        source = make_pipeline(*steps, LogisticRegression()).fit(x, y)
        ours = convert(source, rows).predict(x.assign(tenths=np.nan)).probabilities
        np.testing.assert_allclose(ours, source.predict_proba(x.assign(tenths=x.tenths.mean())))


def test_a_sparse_matrix_is_scaled_as_scikit_learn_scales_one():
    x, y = table(0, 2, text=True)
    encoder = by_column([SimpleImputer()], [one_hot()], sparse_threshold=1)
    scalers = p.StandardScaler(with_mean=False), p.RobustScaler(with_centering=False)
    converted(clone(make_pipeline(encoder, *scalers, LIGHTGBM)).fit(x, y), hard_rows(x, 0))
