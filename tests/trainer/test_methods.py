"""What is particular to each method and its options."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from hedgerow import InputError
from hedgerow_trainer import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    CascadeClassifier,
    DecisionTreeClassifier,
    HalfSpaceClassifier,
    HalfSpaceRegressor,
    LogisticClassifier,
    ObliqueTreeClassifier,
    Pretrained,
    RandomForestClassifier,
    RealAdaBoostClassifier,
    StackingClassifier,
    StumpClassifier,
    VotingClassifier,
)
from hedgerow_trainer.methods.linear import Logistic
from hedgerow_trainer.methods.trees import DecisionTree
from tests.trainer.datasets import error, mixed, spheres, spy


def breakdown(estimator, x):
    return estimator.predictor_.predict(x, breakdown=True).breakdown


def test_a_leaf_holds_class_shares():
    tree = DecisionTreeClassifier().fit(np.zeros((26, 1)), ["salmon"] * 22 + ["sea bass"] * 4)
    np.testing.assert_allclose(tree.predict_proba([[0]]), [[0.8462, 0.1538]], atol=5e-5)


def test_an_oblique_stump_finds_a_diagonal():
    x, _ = spheres(500, 2)
    y = x[:, 0] > x[:, 1]
    assert error(ObliqueTreeClassifier(max_depth=1).fit(x, y), x, y) < 0.05
    assert error(StumpClassifier().fit(x, y), x, y) > 0.2


def by_hand(features, weights):
    """The terms of `mixed` as a linear learner makes them: scaled, flagged and one-hot."""
    columns = []
    for values in features["size"], features["age"]:
        known = ~np.isnan(values)
        centred = np.where(known, values - np.average(values[known], weights=weights[known]), 0)
        columns += [centred / np.sqrt(np.average(centred**2, weights=weights)), ~known]
    colours = features["colour"]
    return np.column_stack(columns + [colours == each for each in dict.fromkeys(colours)])


@pytest.mark.parametrize("task", ["two classes", "classes"])
def test_logistic_agrees_with_scikit_learn(task):
    (features, target), weights = mixed(task), np.arange(300) % 3 + 1.0
    terms = by_hand(features, weights)
    peer = LogisticRegression(C=0.3, tol=1e-9).fit(terms, target, weights)
    found = LogisticClassifier(C=0.3).fit(features, target, weights).predict_proba(features)
    np.testing.assert_allclose(found, peer.predict_proba(terms), atol=5e-3)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e200])
def test_a_half_space_is_ridge_regression_whatever_the_units(scale):
    (features, target), weights = mixed("regression"), np.arange(300) % 3 + 1.0
    terms = by_hand(features, weights)
    features = features | {"size": (features["size"] + 1000) * scale, "same": np.full(300, 0.1)}
    found = HalfSpaceRegressor(5).fit(features, target, weights).predict(features)
    np.testing.assert_allclose(
        found, Ridge(5).fit(terms, target, weights).predict(terms), atol=1e-8
    )


@pytest.mark.parametrize("kind", [HalfSpaceClassifier, LogisticClassifier])
def test_a_linear_learner_takes_thousands_of_categories(kind):
    codes = np.arange(9000) % 3000
    features, target = {"shop": codes.astype(str)}, codes % 2
    assert error(kind().fit(features, target), features, target) == 0


@pytest.mark.parametrize("kind", [AdaBoostClassifier, RealAdaBoostClassifier])
def test_a_boosters_probabilities_are_calibrated(kind):
    booster = kind(n_estimators=40, max_depth=5).fit(*mixed("classes", 1500))
    features, target = mixed("classes", 3000, seed=1)
    scores = booster.decision_function(features)
    textbook, *others = (
        log_loss(target, softmax(scores / t, 1)) for t in np.geomspace(0.5, 50, 15)
    )
    assert log_loss(target, booster.predict_proba(features)) < 1.05 * min(others) < textbook / 2


def test_the_saved_booster_learns_from_every_row_and_its_calibration_fit_does_not():
    seen = []
    AdaBoostClassifier(spy(seen), n_estimators=1, n_jobs=1).fit(*spheres(500))
    assert sorted(map(np.count_nonzero, seen)) == [400, 500]


def test_boosting_stops_at_the_first_round_that_reaches_a_target_accuracy():
    x, y = spheres(300)
    booster = AdaBoostClassifier(target_accuracy=0.9).fit(x, y)
    assert booster.record_["stopped"] == "it reached the target accuracy"
    shorter = AdaBoostClassifier(n_estimators=len(booster.record_["rounds"]) - 1).fit(x, y)
    assert shorter.score(x, y) < 0.9 <= booster.score(x, y)


@pytest.mark.parametrize("kind", [AdaBoostClassifier, AdaBoostRegressor])
def test_early_stopping_ends_a_run_that_has_nothing_more_to_learn(kind):
    x, _ = spheres(600)
    y = (x[:, 0] > 0) ^ (np.arange(600) % 10 == 0)
    booster = kind(max_depth=2, early_stopping=True, n_iter_no_change=3, learning_rate=0.1)
    record = booster.fit(x, y.astype(int)).record_
    assert record["stopped"] == "the error on held-out rows stopped falling"
    assert len(record["rounds"]) < 20


@pytest.mark.parametrize("seed", range(3))
def test_early_stopping_keeps_the_best_round_however_the_calibration_fit_ends(seed):
    x, _ = spheres(600)
    y = (x[:, 0] > 0) ^ (np.arange(600) % 10 == 0)
    booster = AdaBoostClassifier(n_estimators=10, early_stopping=True, random_state=seed)
    record = booster.fit(x, y).record_
    assert len(record["rounds"]) < 10
    assert record["stopped"] == "the error on held-out rows stopped falling"


def test_real_adaboosts_leaves_vote_half_their_log_odds():
    x, y = np.repeat([[0], [1]], 1000, axis=0), np.repeat([0, 1, 0, 1], [800, 200, 100, 900])
    scores = RealAdaBoostClassifier(n_estimators=1).fit(x, y).decision_function([[0], [1]])
    np.testing.assert_allclose(scores, np.log([2 / 8, 9]) / 2, atol=0.005)


def test_adaboost_r2_by_its_definition():
    features, target = mixed("regression")
    booster = AdaBoostRegressor(n_estimators=7, max_depth=4).fit(features, target)
    found, weights = breakdown(booster, features), np.ones(300)
    for votes, say in zip(found.votes.T, found.weights[0], strict=True):
        losses = np.abs(votes - target) / np.abs(votes - target).max()
        e = np.average(losses, weights=weights)
        assert say == pytest.approx(np.log((1 - e) / e))
        weights *= (e / (1 - e)) ** (1 - losses)
    medians = np.quantile(found.votes, 0.5, axis=1, weights=found.weights, method="inverted_cdf")
    np.testing.assert_array_equal(booster.predict(features), medians)


def test_bagging_draws_its_rows_with_replacement_and_may_count_votes():
    (x, y), seen = spheres(200), []
    bag = BaggingClassifier(spy(seen), n_estimators=5, max_samples=120, voting="hard").fit(x, y)
    assert [weights.sum() for weights in seen] == [120] * 5
    assert all(weights.max() > 1 for weights in seen)
    np.testing.assert_allclose(bag.predict_proba(x)[:, 1], breakdown(bag, x).votes.mean(axis=1))
    with pytest.raises(InputError, match="max_samples is 201, but there are only 200"):
        BaggingClassifier(max_samples=201).fit(x, y)


def test_out_of_bag_error_is_that_of_the_members_that_did_not_draw_a_row():
    (x, y), seen = spheres(200), []
    bag = BaggingClassifier(spy(seen, DecisionTree), n_estimators=5, oob_score=True).fit(x, y)
    left_out = np.transpose(seen) == 0
    scores = ((2 * breakdown(bag, x).votes - 1) * left_out).sum(axis=1)
    wrong = ((scores > 0) != y)[left_out.any(axis=1)]
    assert bag.record_["out_of_bag"] == {"rows": len(wrong), "error": pytest.approx(wrong.mean())}


def test_a_stack_leaves_each_row_out_once_and_then_refits_on_all():
    seen = []
    StackingClassifier([("member", spy(seen))], cv=4).fit(*spheres(100))
    assert sorted(map(np.count_nonzero, seen)) == [75, 75, 75, 75, 100]
    assert set(np.sum(seen, axis=0)) == {4}


@pytest.mark.parametrize(("cv", "trees"), [(None, 50), (2, 150)])
def test_a_large_bag_is_stacked_on_rows_that_its_members_did_not_draw(cv, trees):
    x, y, seen = spheres(400)[0], np.random.default_rng(1).integers(2, size=400), []
    bag = BaggingClassifier(spy(seen, DecisionTree), n_estimators=50)
    stack = StackingClassifier([("bag", bag)], cv=cv).fit(x, y)
    assert len(seen) == trees
    assert np.abs(stack.predict_proba(x) - 0.5).max() < 0.2  # The bag has these labels by heart.


def test_members_may_have_samples_of_their_own_beside_one_holdout():
    seen, combined = [], []
    members = [("most", spy(seen)), ("few", spy(seen))]
    stack = StackingClassifier(members, spy(combined, Logistic), holdout=0.3, max_samples=[1.0, 20])
    stack.fit(*spheres(100))
    assert [*map(np.count_nonzero, seen + combined)] == [70, 20, 30]
    assert not seen[1][seen[0] == 0].any()


def test_passthrough_gives_the_combiner_what_the_members_missed():
    features, target = mixed("two classes")
    stack = StackingClassifier([("stump", StumpClassifier())])
    alone = stack.fit(features, target).score(features, target)
    stack.set_params(passthrough=True).fit(features, target)
    assert stack.score(features, target) > alone + 0.08
    assert breakdown(stack, features).learners == ("stump", "features")


def test_a_weighted_vote_is_the_weighted_mean_of_its_members():
    features, target = mixed("classes")
    members = [("stump", StumpClassifier()), ("logistic", LogisticClassifier())]
    vote = VotingClassifier(members, weights=[1, 3]).fit(features, target)
    own = [each.fit(features, target).predict_proba(features) for _, each in members]
    np.testing.assert_allclose(vote.predict_proba(features), np.average(own, 0, [1, 3]))


def test_a_gate_trusts_each_member_where_it_is_right():
    x, _ = spheres(3000, 3)
    y = np.where(x[:, 0] > 0, x[:, 1] > 0, x[:, 2] > 0)
    experts = [
        (name, Pretrained(StumpClassifier().fit(x, x[:, at] > 0).model_))
        for name, at in (("right", 1), ("left", 2))
    ]
    vote = VotingClassifier(experts, weights="adaptive").fit(x, y)
    assert error(vote, x, y) < 0.04 < 0.2 < error(VotingClassifier(experts).fit(x, y), x, y)
    weights = breakdown(vote, np.array([[2.0, 0, 0], [-2.0, 0, 0]])).weights
    np.testing.assert_allclose(weights, np.eye(2), atol=0.01)


def test_a_cascades_later_stage_sees_only_the_rows_that_were_in_doubt():
    features, target = mixed("classes")
    stages = [("quick", LogisticClassifier()), ("careful", RandomForestClassifier(5))]
    cascade = CascadeClassifier(stages, thresholds=[0.8]).fit(features, target)
    quick = LogisticClassifier().fit(features, target).predict_proba(features)
    sure, found = quick.max(axis=1) >= 0.8, breakdown(cascade, features)
    assert 0 < sure.sum() < 300
    np.testing.assert_allclose(cascade.predict_proba(features)[sure], quick[sure])
    np.testing.assert_array_equal(found.votes[:, 1] == -1, sure)
    np.testing.assert_array_equal(found.members["careful"].rows, np.flatnonzero(~sure))


def test_a_cascade_spends_the_accuracy_that_it_is_allowed():
    (x, y), test = spheres(6000), spheres(6000, seed=1)
    stages = [
        ("quick", RandomForestClassifier(9, max_depth=3)),
        ("careful", RandomForestClassifier(20)),
    ]
    strict, loose = (CascadeClassifier(stages, accuracy_loss=a).fit(x, y) for a in (0.002, 0.05))
    assert strict.record_["answered"][0] < loose.record_["answered"][0]
    alone = error(RandomForestClassifier(20).fit(x, y), *test)
    assert error(strict, *test) < alone + 0.015
    assert error(strict, *test) < error(loose, *test) < alone + 0.07


def test_a_few_trees_that_agree_do_not_claim_to_be_certain():
    cascade = CascadeClassifier(n_estimators=20).fit(*mixed("two classes", 1000))
    features, _ = mixed("two classes", seed=1)
    scouted = breakdown(cascade, features).votes[:, 1] == -1
    assert cascade.predict_proba(features)[scouted].min() > 1e-4
