"""Inputs on which trainers of ensembles are known to go wrong."""

import numpy as np
import pytest

from hedgerow import InputError
from hedgerow.storage.files import pack
from hedgerow_trainer import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    DecisionTreeClassifier,
    HalfSpaceClassifier,
    LogisticClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    RealAdaBoostClassifier,
    StackingClassifier,
)
from hedgerow_trainer.training import TrainOptions, train
from tests.serving import serving
from tests.trainer.datasets import error, examples, mixed, spheres, take

MAIN = (RandomForestClassifier, AdaBoostClassifier, StackingClassifier)


def test_a_perfect_learner_has_a_finite_say_and_ends_boosting():
    booster = AdaBoostClassifier().fit([[0], [1], [2], [3]], list("aabb"))
    (only,) = booster.record_["rounds"]
    assert 0 < only["alpha"] < np.inf
    assert booster.record_["stopped"] == "a learner made no mistake"
    assert booster.predict([[1], [2]]).tolist() == ["a", "b"]


@pytest.mark.parametrize("kind", [AdaBoostClassifier, RealAdaBoostClassifier])
@pytest.mark.parametrize("copies", [1, 50])
def test_stumps_on_xor_suggest_deeper_trees(kind, copies):
    x, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * copies, [0, 1, 1, 0] * copies
    booster = kind(max_depth=1)
    with pytest.raises(InputError, match="Try deeper trees"):
        booster.fit(x, y)
    assert not hasattr(booster, "model_")
    assert error(kind(max_depth=2).fit(x, y), x, y) == 0


@pytest.mark.parametrize("kind", [AdaBoostClassifier, RealAdaBoostClassifier, AdaBoostRegressor])
@pytest.mark.parametrize(
    "options", [{"learning_rate": 3}, {"learning_rate": 10}, {"n_estimators": 500, "max_depth": 5}]
)
@pytest.mark.filterwarnings("error")
def test_hard_driven_boosting_stays_finite(kind, options):
    x, y = spheres(150)
    y[::7] ^= 1
    booster = kind(**options).fit(x, y)
    assert np.isfinite([list(each.values()) for each in booster.record_["rounds"]]).all()
    assert np.isfinite(booster.predictor_.predict(x).scores).all()
    assert booster.feature_importances_.sum() == pytest.approx(1)
    assert pack(booster.model_)


def test_adaboost_suits_its_depth_to_26_classes():
    random = np.random.default_rng(0)
    y = random.integers(26, size=1500)
    x = 2 * random.normal(size=(26, 8))[y] + random.normal(size=(1500, 8))
    booster = AdaBoostClassifier(n_estimators=20).fit(x[:1000], y[:1000])
    assert error(booster, x[1000:], y[1000:]) < 0.2


@pytest.mark.parametrize("weak", [None, LogisticClassifier(), HalfSpaceClassifier()])
def test_members_that_never_saw_a_class_give_it_nothing(weak):
    x, y = spheres(60)
    x[0], y[0] = 9, 2
    bag = BaggingClassifier(weak, n_estimators=20).fit(x, y)
    assert bag.classes_.tolist() == [0, 1, 2]
    shares = bag.predictor_.predict(x, breakdown=True).breakdown.contributions[:, :, 2] * 20
    blind = shares.max(axis=0) < 0.5
    assert 0 < blind.sum() < 20
    assert not shares[:, blind].any()


@pytest.mark.parametrize("kind", MAIN)
def test_a_row_of_weight_zero_is_as_if_absent(kind):
    features, target = mixed("classes")
    weights = np.random.default_rng(0).integers(3, size=len(target))
    features["colour"][weights == 0], target[weights == 0] = "mauve", "odd"
    kept = weights > 0
    weighted = kind(n_estimators=5).fit(features, target, weights)
    without = kind(n_estimators=5).fit(take(features, kept), target[kept], weights[kept])
    assert weighted.model_.schema == without.model_.schema
    np.testing.assert_array_equal(weighted.predict_proba(features), without.predict_proba(features))
    assert weighted.record_["dropped"]["weightless"] == (~kept).sum()


def test_one_tree_has_its_out_of_bag_error_over_the_rows_left_out():
    x, y = np.arange(400.0)[:, None], np.random.default_rng(0).integers(2, size=400)
    forest = RandomForestClassifier(1, oob_score=True).fit(x, y)
    bag = forest.record_["out_of_bag"]
    assert 120 < bag["rows"] < 175  # about 400 / e
    # A full tree is right on every row that it drew.
    assert bag["error"] * bag["rows"] == pytest.approx(error(forest, x, y) * 400)


def test_a_stack_on_random_labels_reports_chance_and_distrusts_a_full_tree(tmp_path):
    x, _ = spheres(2000)
    y = np.random.default_rng(1).integers(2, size=2000)
    recipe = tmp_path / "stack.toml"
    recipe.write_text('method = "stack"\nestimators = [{method = "tree"}, {method = "logistic"}]')
    model = train(examples(x, y), TrainOptions(recipe=recipe))
    assert model.record["validation"]["accuracy"] == pytest.approx(0.5, abs=0.04)
    members = [("tree", DecisionTreeClassifier()), ("logistic", LogisticClassifier())]
    stack = StackingClassifier(members).fit(x, y)
    assert np.abs(stack.predict_proba(x) - 0.5).max() < 0.1


def test_neighbouring_dates_stay_apart_when_saved_and_served(tmp_path):
    x, y = [[20240130], [20240131]] * 30, ["a", "b"] * 30
    kinds = (*MAIN, LogisticClassifier, HalfSpaceClassifier)
    for kind in kinds:
        kind().fit(x, y).save(tmp_path / kind.__name__)
    with serving(tmp_path) as server, server.client() as client:
        for kind in kinds:
            assert client.predict(kind.__name__, np.array(x)).labels.tolist() == y


@pytest.mark.parametrize("kind", MAIN)
def test_rare_positives_in_a_far_tail_are_found(kind):
    x = np.random.default_rng(0).normal(size=(20_000, 3))
    y = x[:, 1] > np.quantile(x[:, 1], 0.999)
    model = kind(n_estimators=15).fit(x, y)
    assert (model.predict(x) != y).sum() <= 1


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        ([[1], [2]], ["a", "a"], 'one class, "a"'),
        (np.empty((0, 2)), [], "no rows"),
        ([[1], [2], [3]], ["a", None, "b"], "empty or NaN in 1 row"),
        ({"age": [1, np.inf]}, ["a", "b"], '"age" holds inf in row 1'),
        ([[1], [2], [3]], ["a", "b"], "3 rows, but 2 target values"),
    ],
)
def test_a_table_that_cannot_be_learnt_names_the_cause(x, y, cause):
    with pytest.raises(InputError, match=cause):
        RandomForestClassifier().fit(x, y)


def test_an_infinite_target_is_refused():
    with pytest.raises(InputError, match="holds an infinite value"):
        RandomForestRegressor().fit([[1], [2]], [1, np.inf])


def test_training_from_a_table_counts_the_rows_without_a_target():
    features, target = mixed("regression")
    target[:7] = np.nan
    record = train(examples(features, target), TrainOptions(learners=3)).record
    assert (record["rows"], record["dropped"]["unlabelled"]) == (293, 7)
