"""The theorems behind the boosters, and the worked example of AdaBoost."""

from itertools import permutations
from math import ceil, log

import numpy as np
import pytest

from hedgerow import InputError
from hedgerow_trainer import (
    AdaBoostClassifier,
    ConfidenceBoostingClassifier,
    HalfSpaceClassifier,
    HedgeClassifier,
    MajorityOfThreeClassifier,
    RealAdaBoostClassifier,
    Rule,
    StumpClassifier,
)
from tests.trainer.datasets import error, spheres, spy

POINTS = np.array(
    [(1, 3), (2, 2), (5, 10), (8, 8), (7, 7), (4, 6), (3, 5), (6, 4), (9, 9), (10, 1)]
)
SIGNS = np.repeat([1, -1], 5)
STUMPS = (
    Rule("x0", above=2.5, then=-1, otherwise=1),
    Rule("x0", above=8.5, then=-1, otherwise=1),
    Rule("x1", above=6.5, then=1, otherwise=-1),
)
ROUNDS = [(3 / 10, 0.423649, 0.916515), (3 / 14, 0.649641, 0.820652), (3 / 22, 0.922913, 0.686349)]
REGIONS = {
    (1, 9): 1.996204,
    (5, 9): 1.148906,
    (1, 1): 0.150377,
    (10, 9): -0.150377,
    (5, 1): -0.696921,
    (10, 1): -1.996204,
}


def rounds_of(booster):
    """Each round's e, alpha and Z, as three arrays."""
    return np.transpose([(r["error"], r["alpha"], r["z"]) for r in booster.record_["rounds"]])


def votes_of(estimator, x):
    return estimator.predictor_.predict(x, breakdown=True).breakdown.votes


def test_the_worked_example():
    seen = []
    booster = AdaBoostClassifier(spy(seen), n_estimators=3).fit(POINTS, SIGNS)
    np.testing.assert_allclose(rounds_of(booster).T, ROUNDS, atol=1e-6)
    scores = booster.decision_function(np.array(list(REGIONS)))
    np.testing.assert_allclose(scores, list(REGIONS.values()), atol=1e-6)
    second, third = (weights / weights.sum() for weights in seen[1:])
    np.testing.assert_allclose(second, np.repeat([1 / 14, 1 / 6, 1 / 14], [2, 3, 5]))
    np.testing.assert_allclose(third, np.repeat([1 / 22, 7 / 66, 1 / 6, 1 / 22], [2, 3, 3, 2]))
    textbook = 1 / (1 + np.exp(-2 * booster.decision_function(POINTS)))
    np.testing.assert_allclose(booster.predict_proba(POINTS)[:, 1], textbook)


@pytest.mark.parametrize("pool", list(permutations(STUMPS)))
def test_the_worked_example_from_a_pool_in_any_order(pool):
    booster = AdaBoostClassifier(pool=pool, n_estimators=3).fit(POINTS, SIGNS)
    np.testing.assert_allclose(rounds_of(booster).T, ROUNDS, atol=1e-6)
    assert error(booster, POINTS, SIGNS) == 0


def noisy(seed):
    random = np.random.default_rng(seed)
    x, y = spheres(random.integers(30, 200), random.integers(2, 6), seed)
    return x, y ^ (random.random(len(y)) < random.uniform(0, 0.2)), random.integers(1, 40)


@pytest.mark.parametrize("seed", range(20))
def test_the_adaboost_bound(seed):
    x, y, rounds = noisy(seed)
    weak = (StumpClassifier(), StumpClassifier(max_depth=2), HalfSpaceClassifier())[seed % 3]
    booster = AdaBoostClassifier(weak, n_estimators=rounds).fit(x, y)
    e, alpha, z = rounds_of(booster)
    np.testing.assert_allclose(alpha, np.log((1 - e) / e) / 2)
    np.testing.assert_allclose(z, 2 * np.sqrt(e * (1 - e)))
    assert error(booster, x, y) <= z.prod() <= np.exp(-2 * ((0.5 - e) ** 2).sum()) + 1e-12


@pytest.mark.parametrize("kind", [AdaBoostClassifier, RealAdaBoostClassifier])
@pytest.mark.parametrize("seed", range(8))
def test_the_product_of_z_is_the_exponential_loss_at_any_learning_rate(kind, seed):
    x, y, rounds = noisy(seed)
    booster = kind(n_estimators=rounds, learning_rate=0.2 * (1 + seed)).fit(x, y)
    loss = np.exp(-(2 * y - 1) * booster.decision_function(x)).mean()
    assert rounds_of(booster)[2].prod() == pytest.approx(loss)
    assert error(booster, x, y) <= loss


def test_samme_by_its_definition():
    x, _ = spheres(200)
    y = np.digitize(x[:, 0] + x[:, 1] ** 2, [0, 1, 2])
    booster = AdaBoostClassifier(n_estimators=10, max_depth=2).fit(x, y)
    weights, scores = np.full(200, 1 / 200), np.zeros((200, 4))
    for votes, found in zip(votes_of(booster, x).T, rounds_of(booster).T, strict=True):
        e = weights[votes != y].sum()
        alpha = (log((1 - e) / e) + log(3)) / 2
        weights *= np.exp(np.where(votes != y, alpha, -alpha))
        np.testing.assert_allclose(found, (e, alpha, weights.sum()))
        weights /= weights.sum()
        scores[np.arange(200), votes] += alpha
    np.testing.assert_allclose(booster.decision_function(x), scores)


def majority_of_features(rows, seed):
    """Under any weights, one of the three features is right on two thirds of the mass."""
    x = np.random.default_rng(seed).integers(2, size=(rows, 3))
    return x, (x.sum(axis=1) >= 2).astype(int)


@pytest.mark.parametrize("seed", range(3))
def test_hedge_leaves_no_training_error_after_its_round_count(seed):
    (x, y), edge = majority_of_features(60, seed), 1 / 6
    booster = HedgeClassifier(edge=edge).fit(x, y)
    e, says, _ = rounds_of(booster)
    assert len(e) == ceil(4 * log(60) / edge**2)
    assert e.max() <= 0.5 - edge + 1e-9
    assert set(says) == {1}
    assert error(booster, x, y) == 0 < error(StumpClassifier().fit(x, y), x, y)


def test_hedge_lightens_the_rows_that_were_right():
    (x, y), seen = majority_of_features(60, 0), []
    booster = HedgeClassifier(spy(seen), edge=0.3, n_estimators=2).fit(x, y)
    expected = np.where(votes_of(booster, x)[:, 0] == y, 1 - 0.3 / 2, 1)
    np.testing.assert_allclose(seen[1] / seen[1].sum(), expected / expected.sum())


def noisy_copies(seed):
    """Each feature is the label, flipped now and then: a stump's error is just that rate."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=4000)
    return y[:, None] ^ (random.random((4000, 20)) < random.uniform(0.15, 0.35)), y


@pytest.mark.parametrize("levels", [1, 2])
@pytest.mark.parametrize("seed", range(5))
def test_a_majority_of_three_errs_at_most_3p2_minus_2p3(levels, seed):
    (x, y), seen = noisy_copies(seed), []
    majority = MajorityOfThreeClassifier(spy(seen), levels=levels).fit(x, y)
    assert len(seen) == 3**levels
    bound = max(1 - StumpClassifier().fit(x, y, each).score(x, y, each) for each in seen)
    for _ in range(levels):
        bound = 3 * bound**2 - 2 * bound**3
    assert error(majority, x, y) <= bound < error(StumpClassifier().fit(x, y), x, y)


@pytest.mark.parametrize("max_samples", [None, 1000])
def test_what_each_of_the_three_learns_from(max_samples):
    (x, y), seen = noisy_copies(0), []
    majority = MajorityOfThreeClassifier(spy(seen), max_samples=max_samples)
    first, second, third = votes_of(majority.fit(x, y), x).T
    assert sorted(seen[0][seen[0] > 0]) == [1] * (max_samples or 4000)
    assert np.average(first != y, weights=seen[1]) == pytest.approx(0.5)
    np.testing.assert_array_equal(seen[2] > 0, first != second)
    np.testing.assert_array_equal(majority.predict(x), np.where(first == second, first, third))


def test_with_many_classes_the_third_settles_a_three_way_split():
    x, _ = spheres(500)
    y = np.random.default_rng(0).integers(5, size=500)
    majority = MajorityOfThreeClassifier(max_depth=3).fit(x, y)
    first, second, third = votes_of(majority, x).T
    assert ((first != second) & (first != third) & (second != third)).any()
    np.testing.assert_array_equal(majority.predict(x), np.where(first == second, first, third))


def test_confidence_boosting_keeps_the_best_of_six_runs_on_1235_fresh_rows():
    (x, y), seen = spheres(1835), []
    booster = ConfidenceBoostingClassifier(spy(seen), epsilon=0.1, delta=0.05)
    record = booster.fit(x, y).record_
    uses = np.sum(seen, axis=0)
    assert (len(seen), (uses == 0).sum(), uses.max()) == (6, 1235, 1)
    assert (record["runs"], record["scored_on"]) == (6, 1235)
    assert error(booster, x[uses == 0], y[uses == 0]) == pytest.approx(min(record["errors"]))
    assert min(record["errors"]) < max(record["errors"])
    assert "probability 0.975" in record["guarantee"]
    assert "within 0.1 of" in record["guarantee"]


def test_confidence_boosting_says_how_many_rows_it_needs():
    with pytest.raises(InputError, match="at least 1,241 rows: 1,235 to score its 6 runs"):
        ConfidenceBoostingClassifier().fit(*spheres(1240))
