"""The estimators keep scikit-learn's conventions, and work inside its tools."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import hedgerow
import hedgerow_trainer
from hedgerow import InputError
from hedgerow_trainer import (
    LogisticClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
)
from tests.trainer.datasets import mixed

NAMES = [name for name in hedgerow_trainer.__all__ if name.endswith(("Classifier", "Regressor"))]

REPEATS = "check_sample_weight_equivalence_on_dense_data"
FAVOUR = "check_class_weight_classifiers"
DRAWN = {REPEATS: "rows are drawn or held out at random, and a repeated row has more chances"}
TEMPERED = {REPEATS: "the temperature is fitted on rows, and trusts more rows more"}
PURE = {FAVOUR: "weights cannot sway a pure leaf, and there is no least weight for a leaf"}
EXPECTED_FAILURES = {
    "AdaBoostClassifier": TEMPERED | PURE,
    "BaggingClassifier": DRAWN,
    "BaggingRegressor": DRAWN,
    "CascadeClassifier": DRAWN,
    "ConfidenceBoostingClassifier": DRAWN,
    "DecisionTreeClassifier": PURE,
    "HalfSpaceClassifier": TEMPERED,
    "HedgeClassifier": TEMPERED | PURE,
    "MajorityOfThreeClassifier": PURE,
    "ObliqueTreeClassifier": PURE,
    "RandomForestClassifier": DRAWN,
    "RandomForestRegressor": DRAWN,
    "RealAdaBoostClassifier": {REPEATS: "a leaf's log-odds are smoothed by one row's weight"},
    "StackingClassifier": {REPEATS: "the check sets cv to a list of splits, but cv is a count"},
    "StackingRegressor": {REPEATS: "the check sets cv to a list of splits, but cv is a count"},
    "VotingClassifier": DRAWN,
    "VotingRegressor": DRAWN,
}


def small(name):
    estimator = getattr(hedgerow_trainer, name)()
    sizes = {"n_estimators": 4, "cv": 2, "epsilon": 1.0, "delta": 0.9}
    return estimator.set_params(**{key: sizes[key] for key in sizes.keys() & vars(estimator)})


def frame_for(estimator):
    features, target = mixed("two classes" if is_classifier(estimator) else "regression")
    return pd.DataFrame(features), target


@pytest.mark.parametrize("name", NAMES)
def test_scikit_learns_checks_fail_only_where_expected(name):
    expected = EXPECTED_FAILURES.get(name, {})
    if sklearn.__version__ == "1.6.0":
        expected = expected | {REPEATS.replace("dense", "sparse"): "it ignores the sparse tag"}
    results = check_estimator(small(name), expected_failed_checks=expected, on_skip=None)
    assert {each["check_name"] for each in results if each["status"] == "xfail"} == set(expected)


@pytest.mark.parametrize("name", NAMES)
def test_it_works_in_a_pipeline_in_a_search_in_cross_validation(name):
    estimator = small(name)
    pipeline = make_pipeline(FunctionTransformer(lambda frame: frame.iloc[:, ::-1]), estimator)
    grid = {f"{name.lower()}__random_state": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
    scores = cross_val_score(search, *frame_for(estimator), cv=2, error_score="raise")
    assert scores.mean() > (0.65 if is_classifier(estimator) else 0.2)


def test_a_search_reaches_a_members_options():
    stack = StackingClassifier([("forest", RandomForestClassifier(5))], LogisticClassifier(), cv=2)
    grid = {"forest__max_depth": [1, 5], "final_estimator__C": [1e-9, 1]}
    search = GridSearchCV(stack, grid, cv=2).fit(*frame_for(stack))
    assert search.best_params_ == {"forest__max_depth": 5, "final_estimator__C": 1}


@pytest.mark.parametrize("classes", [["no", "yes"], [3, 7], [1.0, 2.0], [False, True]])
def test_labels_keep_their_type_through_the_file(classes, tmp_path):
    forest = RandomForestClassifier(9).fit([[0], [1]] * 10, classes * 10)
    for predicted in (
        forest.predict([[0], [1]]),
        hedgerow.load(forest.save(tmp_path)).predict([[0], [1]]).labels,
    ):
        assert repr(predicted.tolist()) == repr(classes)


def test_columns_are_matched_by_name_and_importances_follow_them():
    frame, target = frame_for(RandomForestRegressor())
    forest = RandomForestRegressor(10).fit(frame.assign(noise=np.arange(300) % 7), target)
    assert forest.feature_names_in_[forest.feature_importances_.argmin()] == "noise"
    rows = frame.assign(noise=0)
    np.testing.assert_array_equal(forest.predict(rows.iloc[:, ::-1]), forest.predict(rows))
    with pytest.raises(InputError, match='column "noise" is absent'):
        forest.predict(frame)


def test_refitting_replaces_every_answer():
    forest = RandomForestClassifier(9)
    for labels in "ab", "ba":
        assert forest.fit([[0], [1]] * 10, [*labels] * 10).predict([[0]]) == labels[0]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (RandomForestRegressor(), "is for regression, unlike its ensemble"),
        (LogisticClassifier(threshold=0.2), "threshold belongs on the outermost estimator"),
        (FunctionTransformer(), "an instance of Method"),
    ],
)
def test_a_member_that_does_not_fit_is_refused(member, message):
    with pytest.raises(InputError, match=message):
        StackingClassifier([("member", member)]).fit(*mixed("classes"))


def test_the_package_loads_its_libraries_only_when_asked():
    code = "import sys, hedgerow_trainer; sys.exit(bool({'sklearn', 'numba'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert callable(hedgerow_trainer.convert)
    assert not hasattr(hedgerow_trainer, "Estimator")


def test_a_member_from_scikit_learn_is_named_as_such():
    stack = StackingClassifier([("forest", ensemble.RandomForestClassifier())])
    with pytest.raises(InputError, match=r"an instance of Method.*sklearn\.RandomForestClassifier"):
        stack.fit(*mixed("classes"))


def test_the_package_lists_its_estimators():
    names = {}
    exec("from hedgerow_trainer import *", names)
    assert {*NAMES, "convert"} <= names.keys() & dir(hedgerow_trainer)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1.5", "2.25", "?", "3"], "number"),
        (["$1,200", "$35", " ", "$7"], "number"),
        (["1,5", "2,25", "NA", "3"], "number"),
        (["2024-01-31", "2024-02-01", None, "2023-12-01"], "time"),
        (["31/01/2024", "01/02/2024", "", "03/04/2024"], "time"),
        (["02134", "10001", "7", "?"], "category"),
        (["1.5", "large", "small", "3"], "category"),
        (pd.Categorical(["1.5", "2.5", "1.5", "3.5"]), "category"),
    ],
)
def test_text_that_is_plainly_a_quantity_or_a_time_is_read_as_one(cells, kind):
    fitted = LogisticClassifier().fit(pd.DataFrame({"x": cells}), [0, 1, 0, 1])
    assert fitted.model_.schema.features[0].kind == kind


def test_a_stray_word_among_quantities_held_as_text_is_named():
    with pytest.raises(InputError, match='"x" takes numbers, but holds "4O" in row 19'):
        LogisticClassifier().fit({"x": [f"{n}.5" for n in range(19)] + ["4O"]}, [0, 1] * 10)
