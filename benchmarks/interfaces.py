"""The library's `predict` in its own process, with default options. Times are for one row.

Models have the trainer's defaults, and learn from tables that the kernels were not tuned on: Telco
(16 text columns, missing values), covertype (7 classes, 54 features) and California housing
(regression). Hedgerow's column is a call of one row, and the notes have larger calls.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

import hedgerow
from benchmarks import data, tables
from benchmarks.harness import US, Figure, Result, race
from hedgerow.engine.predictor import Predictor
from hedgerow_trainer import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    CascadeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    StackingClassifier,
)

_FORMS = {
    "dicts": lambda frame: frame.astype(object).where(frame.notna(), None).to_dict("records"),
    "dict of lists": lambda frame: frame.to_dict("list"),
    "pandas": lambda frame: frame,
    "Polars": pl.from_pandas,
    "Arrow": lambda frame: pl.from_pandas(frame).to_arrow(),
}
_EXTRAS = {  # options, and the rows of the largest call
    "breakdown": ({"breakdown": True}, 100_000),
    "top=3": ({"top": 3}, 100_000),
    "top=3 with rules": ({"top": 3, "rules": True}, 10_000),
    "attributions": ({"attributions": True}, 200),
}


def run() -> Iterator[Result]:
    churn = data.public("untidy/Telco-Customer-Churn").drop(columns="customerID")
    churn["TotalCharges"] = pd.to_numeric(churn["TotalCharges"], errors="coerce")
    leaving = churn.pop("Churn")
    forest = RandomForestClassifier().fit(churn, leaving).predictor_
    for form in _FORMS:
        yield _timed(f"Telco forest, {form}", forest, churn, form)
    for name, (options, most) in _EXTRAS.items():
        yield _timed(f"Telco forest, dicts, {name}", forest, churn, "dicts", most, **options)
    yield _text_beside_array(forest, churn, leaving)
    for estimator in AdaBoostClassifier(), StackingClassifier(), CascadeClassifier():
        yield _fitted("Telco", estimator, churn, leaving)

    cover = data.public("covertype_sample").drop(columns="Id")
    kinds = cover.pop("Cover_Type")
    for estimator in RandomForestClassifier(), AdaBoostClassifier(), StackingClassifier():
        yield _fitted("covertype", estimator, cover, kinds)
    houses = data.public("california_housing")
    prices = houses.pop("median_house_value")
    for estimator in RandomForestRegressor(), AdaBoostRegressor():
        yield _fitted("housing", estimator, houses, prices)

    with TemporaryDirectory() as folder:
        file = Path(folder, "model.msgpack")
        for name, call in ("save", forest.save), ("load", hedgerow.load):
            yield Result(f"Telco forest, {name}", race({US: partial(call, file)}, rounds=3))


def _fitted(table: str, estimator: Any, x: pd.DataFrame, y: pd.Series) -> Result:
    model = estimator.set_params(n_jobs=-1).fit(x, y).predictor_
    return _timed(f"{table}, {type(estimator).__name__}, dicts", model, x, "dicts")


def _timed(
    work: str, model: Predictor, x: pd.DataFrame, form: str, most: int = 100_000, **options: Any
) -> Result:
    def time(size: int) -> Figure:
        rows = _FORMS[form](x.iloc[np.arange(size) % len(x)].reset_index(drop=True))
        return race({US: partial(model.predict, rows, **options)}, per=size, rounds=3)[US]

    others = (f"{size:,} a call: {tables.figure(time(size), 's')}" for size in (100, most))
    return Result(work, {US: time(1)}, note="; ".join(others))


def _text_beside_array(model: Predictor, x: pd.DataFrame, y: pd.Series) -> Result:
    """The array goes to a forest that learned from the same table as codes."""
    codes = x.apply(lambda each: each if each.dtype.kind in "if" else each.factorize()[0])
    array, record = codes.to_numpy(np.float32), _FORMS["dicts"](x[:1])[0]
    coded = RandomForestClassifier().fit(array, y).predictor_
    calls = {US: partial(model.predict, record), "an array": partial(coded.predict, array[:1])}
    return Result("Telco forest, one dict of text", race(calls), at_most=2)
