"""Converted models on one core, with float32 arrays. Times are for one row.

Each source has its library's default options. XGBoost and LightGBM are called through their
boosters, which is their quickest way. ONNX Runtime scores the same model, exported by skl2onnx or
onnxmltools. The target is against the source's own library, whose probabilities Hedgerow must
match. Calls take their rows in turn from 10,000 test rows.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType
from skl2onnx import to_onnx
from sklearn import ensemble
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.harness import US, Result
from benchmarks.peers import kept
from benchmarks.scoring import ROWS, race_rows
from hedgerow.arrays import Array
from hedgerow_trainer import convert

ONNX = "ONNX Runtime"
SOURCES = {
    "random forest": partial(ensemble.RandomForestClassifier, random_state=0),
    "gradient boosting": partial(ensemble.GradientBoostingClassifier, random_state=0),
    "XGBoost": partial(xgboost.XGBClassifier, n_jobs=1),
    "LightGBM": partial(lightgbm.LGBMClassifier, n_jobs=1, verbose=-1),
}
CASES = [
    *(("adult", kind) for kind in SOURCES),
    *((table, kind) for table in ("letter", "synthetic") for kind in ("XGBoost", "LightGBM")),
]


def run() -> Iterator[Result]:
    with threadpool_limits(1):
        for table, kind in CASES:
            yield from _races(table, kind)


def split(table: str) -> data.Split:
    return data.synthetic(30_000) if table == "synthetic" else data.numeric(table)


@kept
def fitted(table: str, kind: str) -> Any:
    return SOURCES[kind]().fit(*split(table)[:2])


def _races(table: str, kind: str) -> Iterator[Result]:
    source, x = fitted(table, kind), data.repeated(split(table).test_x, ROWS)
    model, (library, theirs) = convert(source), _own_predictor(source)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(_exported(table, kind), options)
    scorers = {
        US: lambda x: model.predict(x, threads=1).probabilities,
        library: theirs,
        ONNX: lambda x: session.run(None, {"X": x})[1],
    }
    np.testing.assert_allclose(scorers[US](x[::5]), source.predict_proba(x[::5]), atol=1e-5)
    for rows in 1, 100, ROWS:
        figures = race_rows(scorers, x, rows)
        onnx = figures.pop(ONNX).median
        note = f"{ONNX} {onnx * 1e6:.3g} µs, {onnx / figures[US].median:.2f}x"
        yield Result(f"{table}, {kind}, {rows:,} a call", figures, at_least=2, note=note)


def _own_predictor(source: Any) -> tuple[str, Callable[[Array], Array]]:
    if isinstance(source, xgboost.XGBModel):
        return "XGBoost", source.get_booster().inplace_predict
    if isinstance(source, lightgbm.LGBMModel):
        return "LightGBM", partial(source.booster_.predict, num_threads=1)
    return "scikit-learn", source.predict_proba


@kept
def _exported(table: str, kind: str) -> bytes:
    source = fitted(table, kind)
    types = [("X", FloatTensorType([None, source.n_features_in_]))]
    if kind == "XGBoost":
        graph = onnxmltools.convert_xgboost(source, initial_types=types)
    elif kind == "LightGBM":
        graph = onnxmltools.convert_lightgbm(source, initial_types=types, zipmap=False)
    else:
        graph = to_onnx(source, split(table).x[:1], options={"zipmap": False})
    return bytes(graph.SerializeToString())
