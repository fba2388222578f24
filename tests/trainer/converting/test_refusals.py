"""What cannot be converted exactly is refused by name, and a faulty conversion is caught."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as e
from sklearn import preprocessing as p
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

from hedgerow import InputError
from hedgerow_trainer import convert
from hedgerow_trainer.converting.sources import trees
from tests.trainer.converting.tables import table

FEW = {"n_estimators": 3, "n_jobs": 1}
TWICE = make_column_transformer((p.OneHotEncoder(), ["signed"]), ("passthrough", ["signed"]))


def before_a_tree(*steps):
    return make_pipeline(*steps, DecisionTreeClassifier())


@pytest.mark.parametrize(
    ("source", "named"),
    [
        (e.VotingClassifier([("near", KNeighborsClassifier())]), "KNeighborsClassifier"),
        (before_a_tree(PCA()), "PCA"),
        (before_a_tree(p.FunctionTransformer(np.abs)), "FunctionTransformer"),
        (before_a_tree(p.MinMaxScaler(clip=True)), "clip=True"),
        (before_a_tree(SimpleImputer(missing_values=0)), "missing_values=0"),
        (before_a_tree(TWICE), '"signed", read both as a number and as a category'),
        (before_a_tree(p.StandardScaler(), p.OrdinalEncoder()), "then read as a category"),
        (make_pipeline(p.StandardScaler(), LinearSVC()), "LinearSVC"),
        (SGDClassifier("log_loss"), "SGDClassifier"),
        (e.GradientBoostingRegressor(n_estimators=2, init=LinearRegression()), "LinearRegression"),
        (
            e.StackingClassifier([("tree", DecisionTreeClassifier())], stack_method="predict"),
            "three or more classes",
        ),
        (XGBRegressor(**FEW, booster="gblinear"), "gblinear"),
        (XGBRegressor(**FEW, objective="survival:cox"), "survival:cox"),
        (make_pipeline(p.MinMaxScaler(), XGBRegressor(**FEW, missing=-999)), "missing=-999"),
        (XGBClassifier(**FEW, multi_strategy="multi_output_tree"), "multi_output_tree"),
        (make_pipeline(p.MinMaxScaler(), XGBClassifier(**FEW, missing=0)), "zero as missing"),
        (LGBMRegressor(**FEW, verbose=-1, linear_tree=True), "linear_tree"),
        (LGBMRegressor(**FEW, verbose=-1, reg_sqrt=True), "reg_sqrt"),
        (LGBMClassifier(**FEW, verbose=-1, objective="multiclassova"), "multiclassova"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_inexact_is_named(source, named):
    source.fit(*table(0, 3 if is_classifier(source) else 0))
    with pytest.raises(InputError, match=f"{named}.* cannot be converted exactly"):
        convert(source)


@pytest.mark.parametrize(
    "source",
    [DecisionTreeClassifier(), DecisionTreeRegressor(), LinearRegression(), XGBClassifier(**FEW)],
)
def test_several_targets_are_refused(source):
    x, y = table(0, 2)
    with pytest.raises(InputError, match="several targets"):
        convert(source.fit(x, np.column_stack([y, 1 - y])))


def test_categories_that_would_merge_are_refused():
    source = before_a_tree(p.OneHotEncoder()).fit(
        np.array([[""], [np.nan], ["a"]], object), [0, 1, 0]
    )
    with pytest.raises(InputError, match="values that Hedgerow takes as one"):
        convert(source)


def test_mistaken_arguments_are_explained():
    x, y = table(0, 2)
    source = DecisionTreeClassifier().fit(x, y)
    for arguments, options, message in [
        ([LogisticRegression()], {}, "not fitted"),
        ([{"model": source}], {}, "a dict is not a scikit-learn"),
        ([p.StandardScaler().fit(x)], {}, "StandardScaler cannot"),
        ([DecisionTreeClassifier().fit(x, 0 * y)], {}, "only one class"),
        ([source, x.drop(columns="tiny")], {}, '"tiny" is absent'),
        ([source, x.to_numpy()[:, :2]], {}, "2 columns, but the model takes 4"),
        ([source, x[:0]], {}, "no rows"),
        ([source], {"features": ["a"]}, "4 distinct names"),
        ([source], {"classes": ["yes", "no"]}, "ascending order.* as in 0_yes 1_no"),
        ([source], {"classes": ["a", "a"]}, "2 distinct names"),
        ([LinearRegression().fit(x, y)], {"classes": ["a", "b"]}, "predicts a number"),
        ([LinearRegression().fit(x, y), x * np.nan], {}, "source model cannot score the rows"),
    ]:
        with pytest.raises(InputError, match=message):
            convert(*arguments, **options)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_made_rows_catch_a_threshold_that_is_off_by_one_float(kind, monkeypatch):
    exact = trees.through_float32
    monkeypatch.setattr(trees, "through_float32", lambda each: np.nextafter(exact(each), np.inf))
    with pytest.raises(InputError, match=r"differs from its source on \d+ of 2,000 made rows"):
        convert(kind().fit(*table(0, 2)))


def test_given_rows_catch_a_subclass_that_answers_otherwise():
    class Cautious(DecisionTreeClassifier):
        def predict(self, x):
            return (self.predict_proba(x)[:, 1] > 0.99).astype(int)

    x, y = table(0, 2)
    with pytest.raises(InputError, match="of 240 given rows"):
        convert(Cautious(max_depth=2).fit(x, y), x)
