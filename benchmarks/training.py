"""Each time is a whole `fit` of a public estimator, on one thread unless the row says otherwise.

Options are the defaults, apart from the number of learners. Each contender's test error is in the
notes, and the suite stops if Hedgerow's is worse than a peer's by more than chance explains.
scikit-learn's rounds and trees each cost the same, so where it would be slow it fits fewer, and
its time is scaled up; errors are then compared at that smaller number. Hedgerow always fits them
all, and its AdaBoost also makes a calibration fit for its probabilities, which is in its time.
On adult, Hedgerow takes the text columns as they are. scikit-learn's trees get them ready coded as
whole numbers, which is its quickest way, and its logistic member gets them one-hot.
Memory is a fresh process's peak beyond its imports and loaded kernels, with the table counted in.
"""

import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from math import sqrt
from multiprocessing import get_context
from typing import Any

from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.data import Split, numeric, public, synthetic
from benchmarks.harness import US, Figure, Result, peak_memory, race
from hedgerow_trainer.estimators import (
    AdaBoostClassifier,
    RandomForestClassifier,
    StackingClassifier,
)

SKLEARN = "scikit-learn"

_TREES, _ROUNDS = 30, 200


def run() -> Iterator[Result]:
    with threadpool_limits(1):
        yield _forest("100,000 x 28", numeric("synthetic"), slow_trees=3, rounds=3, target=3)
        yield _forest("letter", numeric("letter"), slow_trees=_TREES, rounds=7, target=2)
        yield _adaboost("stumps, 100,000 x 28", numeric("synthetic"), 1, slow_rounds=5, target=50)
        yield _adaboost("trees of depth 12, letter", numeric("letter"), 12, 40, target=5)
        yield _stack()
        yield _two_cores()
        yield _more_rows("10 full trees", RandomForestClassifier(10))
        yield _more_rows("20 boosted stumps", AdaBoostClassifier(n_estimators=20))
    yield _memory("10 full trees", RandomForestClassifier(10))
    yield _memory("20 boosted stumps", AdaBoostClassifier(n_estimators=20))


def _forest(name: str, data: Split, slow_trees: int, rounds: int, target: float) -> Result:
    from sklearnex.ensemble import RandomForestClassifier as OneDal

    ours = RandomForestClassifier(_TREES)
    onedal = OneDal(_TREES, n_jobs=1, random_state=0)
    slow = ensemble.RandomForestClassifier(slow_trees, random_state=0)
    figures = _fits({US: (ours, data), "oneDAL": (onedal, data), SKLEARN: (slow, data)}, rounds)
    figures[SKLEARN] = _times(figures[SKLEARN], _TREES / slow_trees)
    notes = [_errors(ours, data, "oneDAL", onedal, data)]
    fewer = RandomForestClassifier(slow_trees).fit(data.x, data.y)
    notes.append(f"with {slow_trees} trees, {_errors(fewer, data, SKLEARN, slow, data)}")
    return Result(f"{_TREES} full trees, {name}", figures, at_least=target, note="; ".join(notes))


def _adaboost(name: str, data: Split, depth: int, slow_rounds: int, target: float) -> Result:
    ours = AdaBoostClassifier(n_estimators=_ROUNDS, max_depth=depth)
    tree = DecisionTreeClassifier(max_depth=depth)
    slow = ensemble.AdaBoostClassifier(tree, n_estimators=slow_rounds, random_state=0)
    figures = _fits({US: (ours, data), SKLEARN: (slow, data)}, rounds=3)
    assert len(ours.record_["rounds"]) == _ROUNDS, "boosting stopped early"
    figures[SKLEARN] = _times(figures[SKLEARN], _ROUNDS / len(slow.estimators_))
    fewer = replace(ours, n_estimators=slow_rounds).fit(data.x, data.y)
    note = f"with {slow_rounds} rounds, {_errors(fewer, data, SKLEARN, slow, data)}"
    return Result(f"AdaBoost, {_ROUNDS} {name}", figures, at_least=target, note=note)


def _stack() -> Result:
    """A forest of 100, 200 boosted stumps and a logistic model, under a logistic combiner."""
    train, test = public("adult_train"), public("adult_test")
    y, test_y = train.pop("income"), test.pop("income")
    table, coded = Split(train, y, test, test_y), numeric("adult")
    texts = [at for at, name in enumerate(train) if name not in train.select_dtypes("number")]
    encoding = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), texts), remainder=StandardScaler()
    )
    members = [
        ("forest", ensemble.RandomForestClassifier(random_state=0)),
        ("adaboost", ensemble.AdaBoostClassifier(n_estimators=_ROUNDS, random_state=0)),
        ("logistic", make_pipeline(encoding, LogisticRegression(max_iter=1000))),
    ]
    ours, slow = StackingClassifier(), ensemble.StackingClassifier(members)
    figures = _fits({US: (ours, table)}, rounds=3) | _fits({SKLEARN: (slow, coded)}, rounds=1)
    note = _errors(ours, table, SKLEARN, slow, coded)
    return Result("The default stack, adult", figures, at_least=8, note=note)


def _two_cores() -> Result:
    data = numeric("synthetic")
    two, one = RandomForestClassifier(n_jobs=2), RandomForestClassifier(n_jobs=1)
    figures = _fits({US: (two, data), "one thread": (one, data)}, rounds=3)
    assert (two.predict_proba(data.test_x) == one.predict_proba(data.test_x)).all()
    work = "100 full trees on two threads, 100,000 x 28"
    return Result(work, figures, at_least=1.8, note="equal answers")


def _more_rows(name: str, estimator: Any) -> Result:
    sizes = {
        US: (estimator, synthetic(1_000_000)),
        "100,000 rows": (estimator, numeric("synthetic")),
    }
    return Result(f"{name}, 1,000,000 x 28", _fits(sizes, rounds=3), at_most=13)


def _memory(name: str, estimator: Any) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        peak, table, model = process.submit(_peak, estimator, 1_000_000).result()
    figures = {US: Figure.of([peak - model]), "the table": Figure.of([table])}
    work = f"Peak memory less the model, {name}, 1,000,000 x 28"
    return Result(work, figures, "B", at_most=3, note=f"the model is {model / 1e6:.1f} MB")


def _peak(estimator: Any, rows: int) -> tuple[int, int, int]:
    """The bytes of the peak, of the table and of the model."""
    data = synthetic(rows, test_rows=0)
    table = data.x.nbytes + data.y.nbytes
    estimator.fit(data.x[:1000], data.y[:1000])
    peak = peak_memory(partial(estimator.fit, data.x, data.y)) + table
    return peak, table, len(pickle.dumps(estimator.model_))


def _fits(contenders: Mapping[str, tuple[Any, Split]], rounds: int) -> dict[str, Figure]:
    """A fit on a few rows comes first, so that loading code is not timed."""
    calls: dict[str, Callable[[], object]] = {}
    for name, (estimator, data) in contenders.items():
        estimator.fit(data.x[:500], data.y[:500])
        calls[name] = partial(estimator.fit, data.x, data.y)
    return race(calls, rounds=rounds, warm=False)


def _times(figure: Figure, factor: float) -> Figure:
    return Figure(*(each * factor for each in figure))


def _errors(ours: Any, data: Split, name: str, peer: Any, peer_data: Split) -> str:
    """Ours may exceed the peer's by at most two standard errors of their difference."""
    mine = 1 - ours.score(data.test_x, data.test_y)
    theirs = 1 - peer.score(peer_data.test_x, peer_data.test_y)
    note = f"error {mine:.1%}, {name} {theirs:.1%}"
    assert mine <= theirs + 2 * sqrt(2 * theirs * (1 - theirs) / len(data.test_y)), note
    return note
