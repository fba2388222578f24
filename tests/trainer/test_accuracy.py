"""Default options on public tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from hedgerow.engine.predictor import Predictor
from hedgerow_trainer import AdaBoostClassifier, CascadeClassifier, RandomForestRegressor
from tests.trainer.datasets import error

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def letter(data):
    x = pd.read_csv(data / "letter.csv")
    y = x.pop("lettr")
    return (x[:16_000], y[:16_000]), (x[16_000:], y[16_000:])


def test_adaboost_on_letter(letter):
    training, (x, y) = letter
    booster = AdaBoostClassifier().fit(*training)
    assert error(booster, x, y) <= 0.05
    assert log_loss(y, booster.predict_proba(x)) <= 0.15


def test_a_cascade_on_letter_spares_most_rows_for_under_half_a_point(letter):
    training, (x, y) = letter
    cascade = CascadeClassifier().fit(*training)
    last = Predictor(replace(cascade.model_, root=cascade.model_.root.members[-1].learner))
    assert error(cascade, x, y) <= np.mean(last.predict(x).labels != y) + 0.005
    assert len(cascade.predictor_.predict(x, top=1).breakdown.members["forest"]) < len(x) / 3


def test_a_forest_on_california_is_as_good_as_scikit_learns(data):
    x = pd.read_csv(data / "california_housing.csv")
    y = x.pop("median_house_value")
    train, test = train_test_split(x.index, test_size=0.2, random_state=0)

    def rmse(forest, table):
        forest.fit(table.loc[train], y[train])
        return root_mean_squared_error(y[test], forest.predict(table.loc[test]))

    ours = rmse(RandomForestRegressor(n_jobs=-1), x)
    theirs = rmse(ensemble.RandomForestRegressor(n_jobs=-1, random_state=0), pd.get_dummies(x))
    print(f"RMSE {ours:,.0f}; scikit-learn {theirs:,.0f}")
    assert ours <= 1.02 * theirs
