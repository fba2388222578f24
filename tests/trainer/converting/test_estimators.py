"""Each kind of estimator, on generated tables of numbers."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as e
from sklearn import linear_model as lm
from sklearn.base import clone, is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

import hedgerow
from hedgerow_trainer import convert
from tests.trainer.converting.tables import assert_agrees, converted, hard_rows, table

FEW = {"n_estimators": 5}
LGBM = {**FEW, "verbose": -1, "n_jobs": 1, "min_child_samples": 3, "min_data_in_bin": 1}
XGB = {**FEW, "n_jobs": 1}


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def classifiers():
    forest = e.RandomForestClassifier(3, max_depth=4)
    return [("forest", forest), ("no", "drop"), ("linear", scaled(lm.LogisticRegression()))]


def regressors():
    return [("tree", DecisionTreeRegressor()), ("linear", scaled(lm.Ridge()))]


WITH_GAPS = {
    "tree": DecisionTreeClassifier(),
    "extra tree": ExtraTreeClassifier(),
    "regression tree": DecisionTreeRegressor(),
    "forest": e.RandomForestClassifier(5, class_weight="balanced", min_samples_leaf=2),
    "regression forest": e.RandomForestRegressor(5),
    "extra trees": e.ExtraTreesClassifier(5),
    "regression extra trees": e.ExtraTreesRegressor(5),
    "bagging": e.BaggingClassifier(**FEW, max_features=3, bootstrap_features=True),
    "regression bagging": e.BaggingRegressor(**FEW, max_features=2),
    "histogram": e.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3),
    "histogram poisson": e.HistGradientBoostingRegressor("poisson", max_iter=5),
    "xgboost": XGBClassifier(**XGB),
    "xgboost pruned": XGBClassifier(**XGB, tree_method="exact", gamma=1, base_score=0.3),
    "xgboost dart": XGBClassifier(**XGB, booster="dart", rate_drop=0.5),
    "xgboost forest": XGBRFClassifier(**XGB),
    "xgboost zero": XGBClassifier(**XGB, missing=0),
    "xgboost median": XGBRegressor(**XGB, objective="reg:absoluteerror"),
    "xgboost gamma": XGBRegressor(**XGB, objective="reg:gamma"),
    "xgboost tweedie": XGBRegressor(**XGB, objective="reg:tweedie"),
    "lightgbm": LGBMClassifier(**LGBM, sigmoid=0.7),
    "lightgbm zero": LGBMClassifier(**LGBM, zero_as_missing=True),
    "lightgbm none missing": LGBMClassifier(**LGBM, use_missing=False),
    "lightgbm forest": LGBMClassifier(**LGBM, boosting_type="rf", subsample=0.7, subsample_freq=1),
    "lightgbm dart": LGBMRegressor(**LGBM, boosting_type="dart"),
    "lightgbm poisson": LGBMRegressor(**LGBM, objective="poisson"),
    "lightgbm leaf": LGBMRegressor(**LGBM, min_split_gain=1e9),
}
WHOLE = {
    "adaboost": e.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=8),
    "adaboost stopped": e.AdaBoostClassifier(DecisionTreeClassifier()),
    "regression adaboost": e.AdaBoostRegressor(n_estimators=8),
    "boosting": e.GradientBoostingClassifier(**FEW),
    "boosting from zero": e.GradientBoostingClassifier(**FEW, init="zero"),
    "boosting huber": e.GradientBoostingRegressor(**FEW, loss="huber"),
    "logistic": scaled(lm.LogisticRegression()),
    "discriminant": scaled(LinearDiscriminantAnalysis()),
    "lasso": lm.Lasso(0.01),
    "svr": scaled(LinearSVR()),
    "poisson": scaled(lm.PoissonRegressor()),
    "bagged labels": scaled(e.BaggingClassifier(lm.RidgeClassifier(), **FEW)),
    "soft vote": e.VotingClassifier(classifiers(), voting="soft", weights=[1, 5, 2]),
    "hard vote": e.VotingClassifier(
        [*classifiers(), ("svm", scaled(LinearSVC()))], weights=[3, 9, 2, 2]
    ),
    "regression vote": e.VotingRegressor(regressors(), weights=[1, 3]),
    "stack": e.StackingClassifier([*classifiers(), ("svm", scaled(LinearSVC()))], cv=2),
    "stack of scores": e.StackingClassifier(
        [("ada", e.AdaBoostClassifier(**FEW)), ("boosted", e.GradientBoostingClassifier(**FEW))],
        stack_method="decision_function",
        cv=2,
    ),
    "stack under a tree": e.StackingClassifier(
        classifiers(), DecisionTreeClassifier(max_depth=5), passthrough=True, cv=2
    ),
    "stack under a stack": e.StackingRegressor(
        regressors(), e.StackingRegressor(regressors(), cv=2), passthrough=True, cv=2
    ),
    "regression stack": e.StackingRegressor(
        regressors(), scaled(lm.Ridge()), passthrough=True, cv=2
    ),
    "search": GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 4]}, cv=2),
}
SOURCES = WITH_GAPS | WHOLE
CASES = [
    (name, classes)
    for name, source in SOURCES.items()
    for classes in ((2, 3) if is_classifier(source) else (0,))
]


def check(name, classes, seed):
    source, gaps = clone(SOURCES[name]), name in WITH_GAPS
    source.set_params(**{key: seed for key in source.get_params() if key.endswith("random_state")})
    x, y = table(seed, classes, gaps)
    hard = hard_rows(x, seed, gaps).to_numpy()
    model = converted(source.fit(x.to_numpy(), y), hard)
    if "Scaler" not in repr(source.get_params()):  # A scaler would round in float32 too.
        assert_agrees(model, source, hard.astype(np.float32))


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_the_answers_are_the_sources(name, classes):
    check(name, classes, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "classes"), CASES)
def test_the_answers_are_the_sources_on_more_tables(name, classes):
    for seed in range(1, 4):
        check(name, classes, seed)


def test_a_value_is_cast_to_float32_before_it_meets_a_threshold():
    source = DecisionTreeClassifier().fit([[0.6], [0.8]], ["low", "high"])
    values = np.float64(np.float32(0.7)) + np.arange(-200, 200)[:, None] * 1e-9
    assert set(source.predict(values)) == {"low", "high"}
    converted(source, values)


def test_lightgbm_reads_the_values_nearest_to_zero_as_zero():
    x, y = table(0, 2)
    edge = float(np.float32(1e-35))
    values = [edge, np.nextafter(edge, 1), 1e-40, 0]
    rows = hard_rows(x, 0).assign(signed=np.resize([*values, *np.negative(values)], 600))
    for zero in False, True:
        converted(LGBMClassifier(**LGBM, zero_as_missing=zero).fit(x, y), rows)


@pytest.mark.parametrize("member", [DecisionTreeClassifier(), lm.LogisticRegression()])
def test_a_bagged_member_gives_nothing_to_a_class_that_it_never_saw(member):
    x, y = table(0, 2)
    y[:2] = -1  # A pipeline takes no weights, so each member gets only the rows that it drew.
    source = e.BaggingClassifier(scaled(member), n_estimators=8, max_samples=60, random_state=0)
    assert {len(each.classes_) for each in source.fit(x, y).estimators_} == {2, 3}
    converted(source, hard_rows(x, 0))


@pytest.mark.parametrize(
    "source",
    [
        e.GradientBoostingClassifier(**FEW, loss="exponential"),
        XGBClassifier(**XGB, objective="multi:softprob", num_class=2),
        LGBMClassifier(**LGBM, objective="multiclass", num_class=2),
        scaled(lm.SGDClassifier("log_loss", random_state=0)),
        e.StackingClassifier(classifiers(), stack_method="predict", cv=2),
    ],
)
def test_other_ways_to_tell_two_classes_apart(source):
    x, y = table(0, 2)
    hard = hard_rows(x, 0)
    ours = convert(source.fit(x, y)).predict(hard).probabilities
    np.testing.assert_allclose(ours, source.predict_proba(hard), atol=1e-5)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-1, 7], [1.0, 2.0]])
def test_a_saved_model_keeps_the_names_and_the_classes(labels, tmp_path):
    x, y = table(0, 2)
    source = e.RandomForestClassifier(5, random_state=0).fit(x, np.array(labels)[y])
    loaded = hedgerow.load(convert(source, target="churn").save(tmp_path / "churn"))
    assert_agrees(loaded, source, x)
    assert loaded.model.schema.names == tuple(x)
    assert [(type(each), each) for each in loaded.model.schema.target.classes] == [
        (type(each), each) for each in labels
    ]


def test_adaboost_scores_are_its_decision_function():
    for classes in 2, 3:
        x, y = table(0, classes)
        source = e.AdaBoostClassifier(n_estimators=9).fit(x, y)
        answer = convert(source).predict(x, breakdown=True)
        np.testing.assert_allclose(answer.scores.squeeze(), source.decision_function(x), atol=1e-9)
        assert len(answer.breakdown.learners) == 9
