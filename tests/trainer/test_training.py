"""Held-out figures, class weights, thresholds and requirements."""

import json

import numpy as np
import pytest
from sklearn import metrics

from hedgerow import InputError
from hedgerow.engine.predictor import Predictor
from hedgerow_trainer import BaggingClassifier, LogisticClassifier, RandomForestClassifier
from hedgerow_trainer.datasets.examples import Examples
from hedgerow_trainer.evaluation.metrics import evaluate
from hedgerow_trainer.evaluation.requirements import Requirement
from hedgerow_trainer.methods.linear import Logistic
from hedgerow_trainer.names import METHODS
from hedgerow_trainer.training import TrainOptions, train
from tests.trainer.datasets import examples, mixed

SIZED = {"forest", "adaboost", "stack", "bagging", "real-adaboost", "hedge", "vote", "cascade"}


def rare(rows, seed=0):
    """About one row in ten is "fraud", which sorts first."""
    x = np.random.default_rng(seed).normal(size=(rows, 3))
    return x[:, :2], np.where(x[:, 0] + x[:, 2] > 1.8, "fraud", "honest")


@pytest.mark.parametrize("method", METHODS)
def test_the_reported_accuracy_is_that_on_new_rows(method):
    steps = []
    options = TrainOptions(
        method=method,
        learners=10 if method in SIZED else None,
        threads=1,
        progress=lambda *step: steps.append(step),
    )
    model = train(examples(*mixed("two classes", 3000)), options)
    reported = model.record["validation"]
    found = evaluate(Predictor(model), examples(*mixed("two classes", 3000, seed=1)))
    assert reported["source"] != "training"
    assert reported["accuracy"] == pytest.approx(found["accuracy"], abs=0.04)
    assert all(done == total for done, total in steps[-1:])
    json.dumps(model.record, allow_nan=False)


@pytest.mark.parametrize(
    ("target", "task", "classes"),
    [
        (np.arange(300) % 3, None, (0, 1, 2)),
        (np.arange(300) % 3, "regression", ()),
        (np.arange(300) % 3 / 2, None, ()),
        (np.arange(300) % 21, None, ()),
        (np.arange(300) % 21, "classification", tuple(range(21))),
    ],
)
def test_few_whole_values_are_classes_unless_told_otherwise(target, task, classes):
    model = train(examples(mixed("classes")[0], target), TrainOptions(method="stump", task=task))
    assert model.schema.target.classes == classes


def test_the_measures_of_two_classes_agree_with_scikit_learn():
    (x, y), forest = rare(1000, seed=1), RandomForestClassifier(10, max_depth=4, positive="fraud")
    found = evaluate(forest.fit(*rare(1000)).predictor_, examples(x, y))
    shares, labels, truth = forest.predict_proba(x), forest.predict(x), y == "fraud"
    assert found["confusion"] == metrics.confusion_matrix(y, labels).tolist()
    expected = {
        "accuracy": metrics.accuracy_score(y, labels),
        "log_loss": metrics.log_loss(y, shares),
        "precision": metrics.precision_score(truth, labels == "fraud"),
        "recall": metrics.recall_score(truth, labels == "fraud"),
        "roc_auc": metrics.roc_auc_score(truth, shares[:, 0]),
        "pr_auc": metrics.average_precision_score(truth, shares[:, 0]),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_validation_table_gives_the_figures_of_a_regression():
    features, target = mixed("regression", 200, seed=1)
    options = TrainOptions(learners=5, validation=examples(features, target))
    model = train(examples(*mixed("regression")), options)
    found, answers = model.record["validation"], Predictor(model).predict(features).labels
    assert (found["source"], found["rows"]) == ("validation", 200)
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(target, answers))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(target, answers))
    assert found["r2"] == pytest.approx(metrics.r2_score(target, answers))


@pytest.mark.parametrize(
    "estimator",
    [RandomForestClassifier(20), BaggingClassifier(n_estimators=20), LogisticClassifier()],
)
@pytest.mark.parametrize("class_weight", ["balanced", {"fraud": 9}])
def test_class_weights_find_more_of_a_rare_class(estimator, class_weight):
    x, y = rare(3000, seed=1)
    plain, weighted = (
        np.mean(
            estimator.set_params(class_weight=each).fit(*rare(2000)).predict(x[y == "fraud"])
            == "fraud"
        )
        for each in (None, class_weight)
    )
    assert weighted > plain + 0.2


def test_a_threshold_on_the_positive_class_reorders_nothing():
    x, y = rare(500)
    logistic = LogisticClassifier(positive="fraud", threshold=0.2).fit(x, y)
    assert logistic.classes_.tolist() == ["fraud", "honest"]
    np.testing.assert_array_equal(
        logistic.predict(x) == "fraud", logistic.predict_proba(x)[:, 0] >= 0.2
    )


@pytest.mark.parametrize("method", ["forest", "adaboost", "stack", "logistic"])
def test_a_minimum_recall_holds_on_new_rows(method):
    learners = {"forest": 30, "stack": 20}.get(method)
    options = TrainOptions(
        method=method, learners=learners, positive="fraud", min_recall=0.8, threads=1
    )
    model = train(examples(*rare(6000)), options)
    assert model.record["validation"]["recall"] >= 0.8
    assert 0.74 < evaluate(Predictor(model), examples(*rare(8000, seed=1)))["recall"] < 0.92


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("two classes", {"positive": "top"}, '"top" is not a class; the classes are "high", "low"'),
        ("two classes", {"threshold": 0.2, "min_recall": 0.9}, "but not both"),
        ("classes", {"threshold": 0.2}, "needs two classes, but the target has 3"),
        ("regression", {"class_weight": "balanced"}, "class weights need classes"),
        ("regression", {"method": "logistic"}, "logistic needs classes"),
        ("classes", {"method": "logistic", "learners": 5}, "--learners does not apply"),
    ],
)
def test_an_option_that_does_not_suit_is_refused(task, options, message):
    with pytest.raises(InputError, match=message):
        train(examples(*mixed(task)), TrainOptions(**options))


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_names_its_row(weight):
    with pytest.raises(InputError, match="the weight of row 2 is"):
        LogisticClassifier().fit([[0], [1]], ["a", "b"], [1, weight])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pr_auc>0.6", "misses pr_auc>0.6: its pr_auc is 0.6 on 10 rows"),
        ("precision >= 0", "its precision is undefined"),
        ("rmse<1", "has no rmse; its metrics are precision, pr_auc"),
        ("auc>=0.5", '"auc" is no metric; choose from accuracy'),
        ("pr_auc", "looks like 'pr_auc>=0.6', in quotes"),
    ],
)
def test_a_requirement_that_is_not_met_says_why(text, message):
    found = {"rows": 10, "pr_auc": 0.6, "precision": None}
    Requirement.parse("pr_auc>=0.6").check(found)
    with pytest.raises(InputError, match=message):
        Requirement.parse(text).check(found)


@pytest.mark.parametrize("method", ["forest", "bagging"])
def test_a_high_minimum_recall_does_not_flag_every_row(method):
    options = TrainOptions(method=method, learners=30, positive="fraud", min_recall=0.9, threads=1)
    found = evaluate(Predictor(train(examples(*rare(3000)), options)), examples(*rare(3000, 1)))
    assert found["recall"] > 0.87
    assert found["accuracy"] > 0.5


@pytest.mark.parametrize("positive", ["fraud", "honest"])
def test_a_recall_that_needs_every_row_flagged_is_refused(positive):
    options = TrainOptions(method="tree", positive=positive, min_recall=0.99)
    with pytest.raises(InputError, match=r"only by flagging every row; .* its best is 0\.\d"):
        train(examples(*rare(1000)), options)


def test_the_training_table_cannot_validate():
    with pytest.raises(InputError, match="rows of the validation table are in the training table"):
        train(examples(*rare(100)), TrainOptions(validation=examples(*rare(100))))


def _validated(x, y, rows):
    def some(chosen):
        return Examples(x[chosen], y[chosen])

    return train(some(slice(600)), TrainOptions(method="stump", validation=some(rows))).record


def test_validation_rows_that_training_has_too_are_left_out():
    x, y = np.random.default_rng(0).normal(size=(900, 3)), np.arange(900) % 2
    record = _validated(x, y, slice(590, 900))
    assert (record["dropped"]["repeated"], record["validation"]["rows"]) == (10, 300)
    with pytest.raises(InputError, match="200 of the 200 rows of the validation table are in"):
        _validated(x, y, slice(200))


@pytest.mark.parametrize("levels", [2, 7])
def test_rows_that_repeat_by_nature_stay(levels):
    x, y = np.random.default_rng(0).integers(levels, size=(900, 3)), np.arange(900) % 2
    assert _validated(x, y, slice(600, 900))["validation"]["rows"] == 300


def test_an_error_in_cross_validation_keeps_its_own_message(monkeypatch):
    learn = Logistic.learn

    def failing(self, job):
        if not job.root:
            raise InputError("its own message")
        return learn(self, job)

    monkeypatch.setattr(Logistic, "learn", failing)
    with pytest.raises(InputError, match="its own message"):
        train(Examples(np.eye(40), np.arange(40) % 2), TrainOptions(method="logistic"))
