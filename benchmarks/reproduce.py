"""Published test errors beside Hedgerow's. It exits non-zero if a row misses its limit."""

import sys
from collections.abc import Iterator
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import log_loss
from sklearn.model_selection import ShuffleSplit, cross_val_score

from benchmarks import data
from benchmarks.data import Split
from hedgerow_trainer import (
    AdaBoostClassifier,
    BaggingClassifier,
    DecisionTreeClassifier,
    RandomForestClassifier,
    RealAdaBoostClassifier,
)

HEAD = "| Work | Published | Hedgerow | At most | |\n|---|--:|--:|--:|---|"

SMALL_TABLES = {  # file, target, Breiman's error
    "breast cancer": ("breast_cancer_wisconsin", "Class", 2.9),
    "glass": ("glass", "Type", 20.6),
    "ionosphere": ("ionosphere", "Class", 7.1),
    "sonar": ("sonar", "Class", 15.9),
    "vehicle": ("vehicle", "Class", 25.8),
    "votes": ("house_votes_84", "Class", 4.1),
}


class Row(NamedTuple):
    work: str
    published: str
    found: float
    limit: float

    @property
    def met(self) -> bool:
        return self.found <= self.limit

    def __str__(self) -> str:
        cells = self.work, self.published, f"{self.found:.2f}", f"{self.limit:g}"
        return f"| {' | '.join(cells)} | {'met' if self.met else '**missed**'} |"


def rows() -> Iterator[Row]:
    letter, satimage = data.numeric("letter"), data.numeric("satimage")
    booster = AdaBoostClassifier(DecisionTreeClassifier(max_depth=20), n_jobs=-1)
    yield Row("letter: SAMME, 200 trees of depth 20", "2.6 (a)", _error(booster, letter), 3.0)
    loss = log_loss(letter.test_y, booster.predict_proba(letter.test_x))
    yield Row("letter: the same model's log loss", "", loss, 0.15)
    booster.set_params(estimator__max_depth=10)
    yield Row("satimage: SAMME, 200 trees of depth 10", "8.6 (a)", _error(booster, satimage), 9.5)

    forest = RandomForestClassifier(100, n_jobs=-1)
    yield Row("letter: forest of 100", "3.5 (b)", _error(forest, letter), 4.1)
    yield Row("satimage: forest of 100", "8.6 (b)", _error(forest, satimage), 9.3)
    for name, (file, target, published) in SMALL_TABLES.items():
        work = f"{name}: forest of 100, mean of 100 random 90/10 splits"
        yield Row(work, f"{published} (b)", _resampled(file, target), round(published + 2.5, 1))

    spam = _spam()
    yield Row("spam: forest of 100", "4.88 (c)", _error(forest, spam), 5.6)
    yield Row("spam: 100 bagged trees", "5.4 (c)", _error(BaggingClassifier(n_jobs=-1), spam), 6.5)

    for name, kind, published, limit in (
        ("Real", RealAdaBoostClassifier, "5.8 (c)", 7),
        ("discrete", AdaBoostClassifier, "", 14),
    ):
        stumps = kind(n_estimators=400, max_depth=1)
        found = fmean(_error(stumps, _spheres(seed)) for seed in range(5))
        work = f"nested spheres: {name} AdaBoost, 400 stumps, mean of 5 draws"
        yield Row(work, published, found, limit)


def _error(estimator: Any, table: Split) -> float:
    return 100 * (1 - estimator.fit(table.x, table.y).score(table.test_x, table.test_y))


def _resampled(file: str, target: str) -> float:
    x = data.public(file).drop(columns="Id", errors="ignore")
    y = x.pop(target)
    splits = ShuffleSplit(100, test_size=0.1, random_state=0)
    forest = RandomForestClassifier(100, n_jobs=1)
    return 100 * (1 - cross_val_score(forest, x, y, cv=splits, error_score="raise").mean())


def _spam() -> Split:
    x = data.public("spambase_esl")
    y, test = x.pop("spam"), x.pop("test") == 1
    return Split(x[~test], y[~test], x[test], y[test])


def _spheres(seed: int) -> Split:
    x = np.random.default_rng(seed).normal(size=(12_000, 10))
    y = (x**2).sum(axis=1) > 9.34
    return Split(x[:2000], y[:2000], x[2000:], y[2000:])


def main() -> int:
    print(HEAD)
    missed = False
    for row in rows():
        print(row, flush=True)
        missed |= not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
