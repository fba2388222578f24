"""Seeded tables, and the slow, obvious measures that the grower is held to."""

from dataclasses import dataclass

import numpy as np

from hedgerow.engine.scorers import scorer_for
from hedgerow.model import Feature, Model, Schema, Target
from hedgerow.model.checks import check
from hedgerow_trainer.trees import Growth, Ranks, grow


@dataclass
class Table:
    x: np.ndarray
    y: np.ndarray
    classes: int = 2
    weights: np.ndarray | None = None
    categories: dict[int, int] | None = None  # column: size of its vocabulary

    def __post_init__(self):
        self.x = np.asarray(self.x, float).reshape(len(self.x), -1)
        self.y = np.asarray(self.y)
        self.weights = np.ones(len(self.y)) if self.weights is None else np.asarray(self.weights)
        self.categories = self.categories or {}
        features = tuple(
            Feature(f"f{at}", "category", tuple(map(str, range(self.categories[at]))))
            if at in self.categories
            else Feature(f"f{at}")
            for at in range(self.x.shape[1])
        )
        self.schema = Schema(features, Target(classes=tuple(range(self.classes))))

    def grow(self, seed=0, **options):
        """A tree that passes the file's checks, and that the engine walks as training did."""
        growth = Growth(**{"criterion": "gini" if self.classes else "variance"} | options)
        ranks = Ranks.of(self.x, self.schema.features)
        tree, leaves = grow(ranks, self.y, self.classes, self.weights, growth, seed)
        check(Model(self.schema, tree))
        assert (leaves == np.where(self.weights > 0, self.leaves(tree), -1)).all()
        return tree

    def leaves(self, tree, x=None):
        rows = self.x if x is None else np.asarray(x, float).reshape(-1, self.x.shape[1])
        return scorer_for(tree, self.schema).leaves(np.ascontiguousarray(rows))

    def predict(self, tree, x=None):
        scores = tree.leaf_scores(self.classes)[self.leaves(tree, x)]
        if self.classes > 2:
            return scores.argmax(axis=1)
        return scores[:, 0] > 0 if self.classes else scores[:, 0]

    def take(self, rows):
        return Table(self.x[rows], self.y[rows], self.classes, self.weights[rows], self.categories)

    def sums(self):
        """What each row adds to a side."""
        if self.classes:
            return np.eye(self.classes)[self.y] * self.weights[:, None]
        return (self.y - self.y.mean())[:, None] ** np.arange(3) * self.weights[:, None]


def impurity(sums, criterion):
    if criterion == "variance":
        return sums[..., 2] - sums[..., 1] ** 2 / sums[..., 0]
    total = sums.sum(axis=-1)
    shares = sums / total[..., None]
    if criterion == "entropy":
        return -(sums * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1)
    return total * (1 - ((shares**2).sum(axis=-1) if criterion == "gini" else shares.max(axis=-1)))


def random_table(seed, rows, classes, features=11):
    """Columns of every texture: smooth, coarse, mostly zero, gapped and constant."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features))
    signal = x @ random.normal(size=features) * random.choice([0, 0.1, 1])
    signal += random.normal(size=rows)
    for column in x.T:
        texture = random.integers(7)
        if texture < 3:
            column[:] = [column.round(random.integers(3)), column * (column > 1), 7][texture]
        if random.random() < 0.3:
            column[random.random(rows) < 0.2] = np.nan
    edges = np.quantile(signal, random.random(max(classes - 1, 0)))
    y = np.digitize(signal, np.sort(edges)) if classes else signal
    weights = [np.ones(rows), random.poisson(1, rows) * 1.0, random.lognormal(0, 2, rows)][seed % 3]
    weights[0] = 1
    return Table(x, y, classes, weights)
