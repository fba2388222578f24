"""Models of a usual size, fitted on public tables."""

import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble as e
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from hedgerow_trainer import convert
from tests.trainer.converting.tables import assert_agrees

pytestmark = pytest.mark.slow

TARGETS = {"adult_train": "income", "letter": "lettr", "california_housing": "median_house_value"}


def prepared(model):
    texts = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (texts, make_column_selector(dtype_exclude="number")),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    return make_pipeline(columns, model)


def source_of(kind, number):
    def pick(classifier, regressor, **options):
        return (regressor if number else classifier)(**options, random_state=0)

    forest = pick(e.RandomForestClassifier, e.RandomForestRegressor, n_estimators=10)
    boosted = pick(XGBClassifier, XGBRegressor, n_estimators=30, n_jobs=1, enable_categorical=True)
    members = [("forest", forest), ("linear", pick(LogisticRegression, Ridge, tol=1e-2))]
    return {
        "forest": prepared(forest),
        "adaboost": prepared(pick(e.AdaBoostClassifier, e.AdaBoostRegressor, n_estimators=20)),
        "stack": prepared((e.StackingRegressor if number else e.StackingClassifier)(members, cv=2)),
        "histogram": pick(
            e.HistGradientBoostingClassifier, e.HistGradientBoostingRegressor, max_iter=15
        ),
        "xgboost": boosted,
        "xgboost pipeline": prepared(boosted),
        "lightgbm": pick(LGBMClassifier, LGBMRegressor, n_estimators=30, n_jobs=1, verbose=-1),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["forest", "adaboost", "stack", "histogram", "xgboost", "xgboost pipeline", "lightgbm"]
)
@pytest.mark.parametrize("name", TARGETS)
def test_every_row_gets_the_sources_answer(data, name, kind):
    x = pd.read_csv(data / f"{name}.csv")
    y, number = x.pop(TARGETS[name]), name == "california_housing"
    y = y if number else pd.Series(pd.factorize(y, sort=True)[0])
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    source = source_of(kind, number).fit(x[::3], y[::3])
    assert_agrees(convert(source), source, x)
