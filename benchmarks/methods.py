"""Every method on one core, beside scikit-learn where it has the method.

Ensembles have 20 learners, and stacks three folds. Training is `fit` and the first answer; scoring
is `predict` on the test rows, and its time is for one row. Notes give each side's test accuracy, or
R2. The tables are ionosphere (280 training rows), adult (32,561) and, for regression, 500 and
10,000 rows of California housing. The last rows time default cascades beside their last stage.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import hedgerow_trainer as ours
from benchmarks import data
from benchmarks.data import Split
from benchmarks.harness import US, Result, race
from hedgerow.engine.predictor import Predictor

PEER = "scikit-learn"
SIZE = {"n_estimators": 20}

Pairs = dict[str, tuple[Any, Any]]


def run() -> Iterator[Result]:
    housing = partial(_shuffled, "california_housing", "median_house_value")
    for name, table, pairs in (
        ("ionosphere", _shuffled("ionosphere", "Class", 280), _classifiers()),
        ("adult", data.numeric("adult"), _classifiers()),
        ("small housing", housing(500), _regressors()),
        ("large housing", housing(10_000), _regressors()),
    ):
        for method, (estimator, peer) in pairs.items():
            sides = {US: estimator} | ({} if peer is None else {PEER: peer})
            yield from _timed(f"{method}, {name}", sides, table)
    yield from map(_cascade, ("letter", "adult"))


def _classifiers() -> Pairs:
    logistic = _scaled(linear_model.LogisticRegression())
    forest = ensemble.RandomForestClassifier(**SIZE, random_state=0)
    adaboost = ensemble.AdaBoostClassifier(**SIZE, random_state=0)
    members = [("forest", forest), ("adaboost", adaboost), ("logistic", logistic)]
    return {
        "stump": (ours.StumpClassifier(), tree.DecisionTreeClassifier(max_depth=1)),
        "tree": (ours.DecisionTreeClassifier(), tree.DecisionTreeClassifier(random_state=0)),
        "oblique-tree": (ours.ObliqueTreeClassifier(), None),
        "half-space": (ours.HalfSpaceClassifier(), _scaled(linear_model.RidgeClassifier())),
        "logistic": (ours.LogisticClassifier(), logistic),
        "forest": (ours.RandomForestClassifier(**SIZE), forest),
        "bagging": (
            ours.BaggingClassifier(**SIZE),
            ensemble.BaggingClassifier(**SIZE, random_state=0),
        ),
        "adaboost": (ours.AdaBoostClassifier(**SIZE), adaboost),
        "real-adaboost": (ours.RealAdaBoostClassifier(**SIZE), None),
        "hedge": (ours.HedgeClassifier(**SIZE), None),
        "majority-of-three": (ours.MajorityOfThreeClassifier(), None),
        "confidence": (ours.ConfidenceBoostingClassifier(epsilon=0.4), None),
        "stack": (
            ours.StackingClassifier(**SIZE, cv=3),
            ensemble.StackingClassifier(members, cv=3),
        ),
        "vote": (ours.VotingClassifier(**SIZE), ensemble.VotingClassifier(members, voting="soft")),
        "cascade": (ours.CascadeClassifier(**SIZE), None),
    }


def _regressors() -> Pairs:
    ridge = _scaled(linear_model.Ridge())
    forest = ensemble.RandomForestRegressor(**SIZE, random_state=0)
    weak = tree.DecisionTreeRegressor(max_depth=8)
    adaboost = ensemble.AdaBoostRegressor(weak, **SIZE, random_state=0)
    members = [("forest", forest), ("adaboost", adaboost), ("ridge", ridge)]
    return {
        "tree": (ours.DecisionTreeRegressor(), tree.DecisionTreeRegressor(random_state=0)),
        "half-space": (ours.HalfSpaceRegressor(), ridge),
        "forest": (ours.RandomForestRegressor(**SIZE), forest),
        "bagging": (
            ours.BaggingRegressor(**SIZE),
            ensemble.BaggingRegressor(**SIZE, random_state=0),
        ),
        "adaboost": (ours.AdaBoostRegressor(**SIZE), adaboost),
        "stack": (ours.StackingRegressor(**SIZE, cv=3), ensemble.StackingRegressor(members, cv=3)),
        "vote": (ours.VotingRegressor(**SIZE), ensemble.VotingRegressor(members)),
    }


def _scaled(estimator: Any) -> Any:
    """Hedgerow's linear learners scale their features, so their peers must too."""
    return make_pipeline(StandardScaler(), estimator)


def _timed(work: str, sides: dict[str, Any], table: Split) -> Iterator[Result]:
    def train(estimator: Any) -> None:
        estimator.fit(table.x, table.y).predict(table.test_x[:1])

    target = 1 if PEER in sides else None
    sides[US].fit(table.x, table.y).predict(table.test_x)  # This loads its kernels.
    with threadpool_limits(1):
        fits = {name: partial(train, each) for name, each in sides.items()}
        training = race(fits, rounds=3, warm=False)
        calls = {name: partial(each.predict, table.test_x) for name, each in sides.items()}
        scoring = race(calls, per=len(table.test_x), rounds=3, turn=0.01)
    scores = (f"{each.score(table.test_x, table.test_y):.3f}" for each in sides.values())
    yield Result(f"{work}: train", training, at_least=target, note=" and ".join(scores))
    yield Result(f"{work}: score", scoring, at_least=target)


def _cascade(name: str) -> Result:
    table = data.numeric(name)
    whole = ours.CascadeClassifier().fit(table.x, table.y).model_
    last = replace(whole, root=whole.root.members[-1].learner)
    calls = {
        side: partial(Predictor(model).predict, table.test_x, threads=1)
        for side, model in {US: whole, "its last stage": last}.items()
    }
    scores = (f"{np.mean(call().labels == table.test_y):.4f}" for call in calls.values())
    figures = race(calls, per=len(table.test_x))
    return Result(f"default cascade, {name}: score", figures, at_least=2, note=" and ".join(scores))


def _shuffled(file: str, target: str, rows: int) -> Split:
    """The complete rows' number columns, which every peer can take."""
    frame = data.public(file).dropna().sample(frac=1, random_state=0)
    y = frame.pop(target)
    y = y.to_numpy() if y.dtype == float else pd.factorize(y, sort=True)[0]
    x = np.ascontiguousarray(frame.select_dtypes("number"), np.float32)
    return Split(x[:rows], y[:rows], x[rows : 2 * rows], y[rows : 2 * rows])
