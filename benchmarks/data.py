"""The benchmarks' tables: public ones from the folder HEDGEROW_DATA, and a synthetic one."""

import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hedgerow.arrays import Array

_PUBLIC = {  # files, target, training rows
    "adult": (("adult_train", "adult_test"), "income", 32_561),
    "letter": (("letter",), "lettr", 16_000),
    "shuttle": (("shuttle",), "Class", 43_500),
    "satimage": (("satimage",), "classes", 4_435),
}


class Split(NamedTuple):
    x: Array
    y: Array
    test_x: Array
    test_y: Array


def public(file: str) -> pd.DataFrame:
    """A public table by its file's stem, text columns and all."""
    if not (folder := os.environ.get("HEDGEROW_DATA")):
        raise SystemExit("Set HEDGEROW_DATA to a folder of public tables; see docs/benchmarks.md.")
    return pd.read_csv(Path(folder, f"{file}.csv"), keep_default_na=False, na_values=[""])


@cache
def numeric(name: str) -> Split:
    """A table as every peer can take it: float32, with text and classes as their codes."""
    if name == "synthetic":
        return synthetic(100_000)
    files, target, rows = _PUBLIC[name]
    frame = pd.concat(map(public, files), ignore_index=True)
    y = pd.factorize(frame.pop(target), sort=True)[0]
    for column in frame.select_dtypes(exclude="number"):
        frame[column] = pd.factorize(frame[column], sort=True)[0]
    x = np.ascontiguousarray(frame, np.float32)
    return Split(x[:rows], y[:rows], x[rows:], y[rows:])


def synthetic(rows: int, features: int = 28, classes: int = 2, test_rows: int = 10_000) -> Split:
    """Normal features, and noisy classes that depend on half of them and on their products."""
    random = np.random.default_rng(0)
    weights = random.normal(size=(features // 2, classes))
    x = random.standard_normal((rows + test_rows, features), np.float32)
    terms = x[:, : len(weights)] * (1 + x[:, 1 : len(weights) + 1])
    y = (terms @ weights + random.normal(size=(len(x), classes))).argmax(axis=1)
    return Split(x[:rows], y[:rows], x[rows:], y[rows:])


def repeated(x: Array, rows: int) -> Array:
    """Exactly this many rows, starting again from the first when they run out."""
    return np.resize(x, (rows, *x.shape[1:]))
