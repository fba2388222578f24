"""Scoring on one core through `predict`, with float32 arrays. Times are for one row.

The forests are scikit-learn's and the stumps LightGBM's. Hedgerow and ONNX Runtime get them tree
for tree, and must give the same probabilities. oneDAL scores only its own fits, so its forest has
the same options, and is checked for size and accuracy. Calls take their rows in turn from 10,000
test rows, so that no cache holds one row's path. The synthetic table has 30,000 training rows and
28 features.
"""

import io
from collections.abc import Callable, Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import lightgbm
import numpy as np
from numpy.testing import assert_allclose

import hedgerow
from benchmarks import data, peers
from benchmarks.harness import US, Figure, Result, race
from hedgerow.arrays import Array
from hedgerow.engine.predictor import Predictor
from hedgerow_trainer import convert

ROWS = 10_000
TABLES = ("letter", "adult", "synthetic")

Scorers = dict[str, Callable[[Array], Array]]


def run() -> Iterator[Result]:
    for name in TABLES:
        table = data.synthetic(30_000) if name == "synthetic" else data.numeric(name)
        x = data.repeated(table.test_x, ROWS)
        yield from _full_trees(name, table, x)
        yield from _shallow_trees(name, table, x)
        yield from _stumps(name, table, x)


def _full_trees(name: str, table: data.Split, x: Array) -> Iterator[Result]:
    forest, scorers = peers.forests(table.x, table.y, max_depth=None)
    model, size = _stored(forest)
    scorers = _with_ours(model, scorers, table)
    work = f"{name}, 100 full trees"
    for rows, target in (1, 3), (100, 3), (ROWS, 2.5):
        yield Result(f"{work}, {rows:,} a call", race_rows(scorers, x, rows), at_least=target)
    yield _float64(work, model, x)
    many = data.repeated(x, 4 * ROWS)
    cores = {US: lambda: model.predict(many), "one core": lambda: model.predict(many, threads=1)}
    yield Result(f"{work}, two cores", race(cores, per=len(many), rounds=5), at_least=1.8)
    joblib.dump(forest, dumped := io.BytesIO())
    sizes = {US: Figure.of([size]), "joblib": Figure.of([dumped.tell()])}
    yield Result(f"{work}, file size", sizes, "B", at_least=6)


def _shallow_trees(name: str, table: data.Split, x: Array) -> Iterator[Result]:
    forest, scorers = peers.forests(table.x, table.y, max_depth=6)
    model, work = _stored(forest)[0], f"{name}, 100 trees of depth 6"
    yield Result(work, race_rows(_with_ours(model, scorers, table), x, ROWS), at_least=5)
    yield _float64(work, model, x)


def _stumps(name: str, table: data.Split, x: Array) -> Iterator[Result]:
    y = table.y > table.y.max() // 2
    source = lightgbm.LGBMClassifier(n_estimators=200, num_leaves=2, n_jobs=1, verbose=-1)
    booster = source.fit(table.x, y).booster_
    model, work = _stored(source)[0], f"{name}, 200 stumps, two classes"
    scorers: Scorers = {"LightGBM": lambda x: booster.predict(x, num_threads=1)}
    yield Result(work, race_rows(_with_ours(model, scorers, table), x, ROWS), at_least=15)
    yield _float64(work, model, x)
    scorers = {
        US: lambda x: model.predict(x, breakdown=True, threads=1).scores,
        "plain": lambda x: model.predict(x, threads=1).scores,
    }
    figures = race_rows(scorers, x, ROWS)
    allowed = Figure(*(2 * time + 200 * 2e-9 for time in figures.pop("plain")))
    figures["twice plain, and 2 ns a contribution:"] = allowed
    yield Result(f"{work}, breakdown", figures, at_most=1)


def _stored(source: object) -> tuple[Predictor, int]:
    with TemporaryDirectory() as folder:
        file = convert(source).save(Path(folder, "model.msgpack"))
        return hedgerow.load(file), file.stat().st_size


def _with_ours(model: Predictor, scorers: Scorers, table: data.Split) -> Scorers:
    ours = model.predict(table.test_x).probabilities
    for name, score in scorers.items():
        theirs = np.reshape(score(table.test_x), (len(ours), -1))
        if name == "oneDAL":
            accuracies = (np.mean(each.argmax(axis=1) == table.test_y) for each in (ours, theirs))
            assert_allclose(*accuracies, atol=0.03, err_msg=name)
        else:
            assert_allclose(ours[:, -1], theirs[:, -1], atol=1e-5, err_msg=name)
    return {US: lambda x: model.predict(x, threads=1).probabilities, **scorers}


def _float64(work: str, model: Predictor, x: Array) -> Result:
    wide = x.astype(np.float64)
    calls = {
        US: lambda: model.predict(wide, threads=1),
        "float32": lambda: model.predict(x, threads=1),
    }
    return Result(f"{work}, float64", race(calls, per=ROWS, rounds=5), at_most=1.3)


def race_rows(scorers: Scorers, x: Array, rows: int) -> dict[str, Figure]:
    def call(score: Callable[[Array], Array]) -> Callable[[], Array]:
        batches = cycle(np.split(x, len(x) // rows))
        return lambda: score(next(batches))

    return race(
        {name: call(score) for name, score in scorers.items()}, per=rows, rounds=5, turn=0.1
    )
