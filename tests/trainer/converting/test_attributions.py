"""Converted models give the reasons that the shap package gives for their sources."""

import numpy as np
import pytest
import shap
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as e
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from hedgerow_trainer import convert
from tests.trainer.converting.tables import TEXTS, table

FEW = {"n_estimators": 8, "random_state": 0}
XGB, LGBM = {**FEW, "n_jobs": 1}, {**FEW, "n_jobs": 1, "verbose": -1, "min_child_samples": 3}


@pytest.mark.filterwarnings("ignore:LightGBM binary classifier")
@pytest.mark.parametrize(
    ("source", "classes"),
    [
        (e.RandomForestClassifier(**FEW), 2),
        (e.RandomForestClassifier(**FEW), 3),
        (e.ExtraTreesRegressor(**FEW), 0),
        (e.GradientBoostingClassifier(**FEW), 2),
        (e.HistGradientBoostingRegressor(max_iter=8), 0),
        *((XGBClassifier(**XGB, enable_categorical=True), classes) for classes in (2, 3)),
        (XGBRegressor(**XGB, enable_categorical=True), 0),
        *((LGBMClassifier(**LGBM), classes) for classes in (2, 3)),
        (LGBMRegressor(**LGBM), 0),
    ],
    ids=lambda value: value if isinstance(value, int) else type(value).__name__,
)
def test_attributions_match_shap(source, classes):
    native = not type(source).__module__.startswith("sklearn")
    x, y = table(3, classes, gaps=native, text=native)
    x = x.astype(dict.fromkeys(TEXTS if native else (), "category"))
    explainer = shap.TreeExplainer(clone(source).fit(x, y))
    values = np.reshape(explainer.shap_values(x), (*x.shape, -1))
    baseline = np.ravel(explainer.expected_value)
    if values.shape[2] == 2:  # shap explains both probabilities, and the score is p1 - p0.
        values, baseline = np.diff(values), np.diff(baseline)
    ours = convert(clone(source).fit(x, y)).predict(x, attributions=True).attributions
    np.testing.assert_allclose(ours.values, values, 0, 1e-5)
    np.testing.assert_allclose(ours.baseline, baseline, 0, 1e-5)


def test_a_linear_model_is_explained_against_the_average_row():
    x, y = table(0, 0)
    for source, rows in (Ridge(), x), (make_pipeline(StandardScaler(), Ridge()), None):
        ours = convert(source.fit(x, y), rows).predict(x, attributions=True).attributions
        np.testing.assert_allclose(ours.values.mean(axis=0), 0, atol=1e-6)
        np.testing.assert_allclose(ours.baseline, y.mean(), atol=1e-6)
