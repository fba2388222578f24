"""Reasons by feature, beside `shap.TreeExplainer`, on one core. Times are for one row.

Both compute exact path-dependent TreeSHAP for the same model, and must agree to 1e-5. The explainer
is made beforehand, and its additivity check is off. For XGBoost and LightGBM it calls their own
C++ code. Each source has its library's default options, so the forest is 100 full trees.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import shap
from threadpoolctl import threadpool_limits

from benchmarks.converted import fitted, split
from benchmarks.harness import US, Result, race
from hedgerow_trainer import convert

CASES = [  # a table, a source, and the rows in its larger call
    ("adult", "random forest", 8),
    ("adult", "gradient boosting", 1_000),
    ("adult", "XGBoost", 500),
    ("adult", "LightGBM", 500),
    ("letter", "XGBoost", 100),
    ("synthetic", "XGBoost", 200),
    ("synthetic", "LightGBM", 200),
]


def run() -> Iterator[Result]:
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=UserWarning):
        for table, kind, many in CASES:
            source = fitted(table, kind)
            ours = partial(convert(source).predict, attributions=True, threads=1)
            theirs = partial(shap.TreeExplainer(source).shap_values, check_additivity=False)
            for rows in 1, many:
                x = split(table).test_x[:rows]
                values = theirs(x).reshape(*x.shape, -1)
                values = np.diff(values) if values.shape[2] == 2 else values  # p1 - p0
                np.testing.assert_allclose(ours(x).attributions.values, values, 0, 1e-5)
                calls = {US: partial(ours, x), "shap": partial(theirs, x)}
                figures = race(calls, per=rows, rounds=3, warm=False)
                yield Result(f"{table}, {kind}, {rows:,} a call", figures, at_least=2)
