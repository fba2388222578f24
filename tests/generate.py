"""Seeded random schemas, models of every kind of learner, and rows that probe their splits."""

from collections import deque

import numpy as np

from hedgerow.model import (
    IDENTITY,
    PROBABILITIES,
    Cascade,
    Feature,
    Linear,
    Link,
    Median,
    Member,
    Model,
    Schema,
    Stack,
    Target,
    Tree,
    Vote,
    combiner_schema,
    term_offsets,
)
from hedgerow.model.tree import CATEGORIES, HALF_SPACE, LEAF, THRESHOLD, ZERO_IS_MISSING

KINDS = ("tree", "linear", "forest", "boosted", "vote", "gated", "median", "stack", "cascade")


def kinds_for(classes):
    return [kind for kind in KINDS if kind != ("median" if classes else "cascade")]


def schema(classes=2, numbers=3, vocabularies=(3, 20), times=0):
    """Features n0..., c0... with the words v0..., and t0...; classes k00..., or none."""
    features = [Feature(f"n{at}") for at in range(numbers)]
    for at, size in enumerate(vocabularies):
        features.append(Feature(f"c{at}", "category", tuple(f"v{code}" for code in range(size))))
    features += [Feature(f"t{at}", "time") for at in range(times)]
    return Schema(tuple(features), Target("y", tuple(f"k{at:02}" for at in range(classes))))


def model(kind="forest", classes=2, seed=0, members=5, depth=4, exotic=False, **shape):
    """A model with a root of one of KINDS. `exotic` trees have half-spaces and zero as missing."""
    made = schema(classes, **shape)
    return Model(made, Maker(made, seed, members, depth, exotic).learner(kind))


def matrix(features, count, seed=0, missing=0.1, unseen=0.05):
    """An encoded matrix. Half of its numbers are at a possible threshold, or right beside one."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, len(features)))
    beside = np.nextafter(x.round(1), x.round(1) + rng.integers(-1, 2, x.shape))
    x = np.where(rng.random(x.shape) < 0.5, x, beside)
    for at, feature in enumerate(features):
        if feature.kind == "category":
            codes = rng.integers(len(feature.vocabulary), size=count)
            x[:, at] = np.where(rng.random(count) < unseen, -1, codes)
    x[rng.random(x.shape) < missing] = np.nan
    return x


def columns(features, x):
    """An encoded matrix as a caller would hold it: a dict of lists, with None for missing."""

    def cell(feature, value):
        if value != value:
            return None
        return (*feature.vocabulary, "new")[int(value)] if feature.kind == "category" else value

    return {
        f.name: [cell(f, value) for value in x[:, at].tolist()] for at, f in enumerate(features)
    }


def records(features, count, seed=0, **shares):
    """Rows as a list of dicts."""
    table = columns(features, matrix(features, count, seed, **shares))
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


class Maker:
    def __init__(self, schema, seed, members=5, depth=4, exotic=False):
        self.schema, self.rng = schema, np.random.default_rng(seed)
        self.members, self.depth, self.exotic = members, depth, exotic
        self.classes, self.width = len(schema.target.classes), schema.target.width

    def learner(self, kind):
        return getattr(self, kind)()

    def link(self):
        return Link("softmax", self.rng.uniform(0.3, 2)) if self.classes else IDENTITY

    def tree(self, scores=False):
        rng, kinds, weights, splits = self.rng, [], [], []
        queue = deque([(0, 1000.0)])
        while queue:
            depth, weight = queue.popleft()
            weights.append(weight)
            if depth >= self.depth or rng.random() < (0.15 if depth else 0.03):
                kinds.append(LEAF)
                continue
            splits.append(self.split())
            kinds.append(splits[-1][0])
            share = rng.uniform(0.05, 0.95)
            queue += [(depth + 1, weight * share), (depth + 1, weight * (1 - share))]
        lists = [split[4] for split in splits if split[0] != THRESHOLD]
        terms = sum(len(split[4]) for split in splits if split[0] == HALF_SPACE)
        return Tree(
            np.array(kinds, np.uint8),
            np.array(weights),
            np.array([split[1] for split in splits], np.int32),
            np.array([split[2] for split in splits], np.float64),
            np.array([split[3] for split in splits], np.uint8),
            sizes=np.array([len(each) for each in lists], np.int32),
            listed=np.concatenate([[], *lists]).astype(np.int32),
            coefficients=rng.normal(size=terms),
            **self.leaves(len(splits) + 1, scores or not self.classes),
        )

    def split(self):
        rng, features = self.rng, self.schema.features
        at, flags, threshold = rng.integers(len(features)), rng.integers(4), round(rng.normal(), 1)
        if size := len(features[at].vocabulary):
            return CATEGORIES, at, 0, flags, np.flatnonzero(rng.random(size) < rng.random())
        if self.exotic and rng.random() < 0.3:
            numbers = [index for index, feature in enumerate(features) if not feature.vocabulary]
            return HALF_SPACE, 0, threshold, flags, np.unique(rng.choice(numbers, 2))
        zero = ZERO_IS_MISSING * (self.exotic and rng.random() < 0.3)
        return THRESHOLD, at, np.inf if rng.random() < 0.02 else threshold, flags | zero, None

    def leaves(self, count, scores):
        rng, leaves = self.rng, np.arange(count, dtype=np.int32)
        if scores:
            column = int(rng.integers(self.width)) if rng.random() < 0.5 else None
            values = rng.normal(size=(count, self.width if column is None else 1))
            return {"leaves": leaves, "values": values, "link": self.link(), "column": column}
        shares = rng.dirichlet(np.ones(self.classes), count)
        pure = rng.random(count) < 0.6
        leaves[pure] = ~rng.integers(self.classes, size=pure.sum())
        values = shares if self.width > 1 else shares[:, 1:] - shares[:, :1]
        return {"leaves": leaves, "values": values, "link": PROBABILITIES}

    def linear(self, width=None):
        terms, width = term_offsets(self.schema.features)[-1], width or self.width
        normal = self.rng.normal
        return Linear(
            normal(size=(terms, width)), normal(size=width), normal(size=terms), self.link()
        )

    def forest(self):
        reads = "probabilities" if self.classes else "scores"
        members = tuple(Member(f"tree {at}", self.tree(), reads) for at in range(self.members))
        weights, link = (
            np.full(self.members, 1 / self.members),
            PROBABILITIES if self.classes else IDENTITY,
        )
        return Vote(members, weights, np.zeros(self.width), link)

    def boosted(self):
        reads = ["label", "scores"] * self.members
        trees = [
            Member(f"tree {at}", self.tree(reads[at] == "scores"), reads[at])
            for at in range(self.members)
        ]
        weights = self.rng.uniform(0.1, 2, self.members)
        return Vote(tuple(trees), weights, self.rng.normal(size=self.width), self.link())

    def mixture(self, reads=None):
        """A member of each of four kinds, read in random ways unless one is given."""
        ways = ["label", "scores", "probabilities"][: 3 if self.classes else 2]
        return tuple(
            Member(kind, self.learner(kind), reads or str(self.rng.choice(ways)))
            for kind in ("linear", "tree", "boosted", "forest")
        )

    def vote(self, reads=None):
        weights, bias = self.rng.uniform(0.1, 2, 4), self.rng.normal(size=self.width)
        return Vote(self.mixture(reads), weights, bias, self.link())

    def gated(self):
        gate = self.linear(4)
        gate = Linear(gate.coefficients, gate.intercept, gate.means, Link("softmax"))
        return Vote(self.mixture(), np.ones(4), np.zeros(self.width), self.link(), gate)

    def median(self):
        return Median(self.mixture("label"), self.rng.uniform(0.1, 2, 4))

    def stack(self, reads=None, combiner=None):
        members, passthrough = self.mixture(reads), bool(self.rng.integers(2))
        inputs = combiner_schema(self.schema, tuple(each.name for each in members), passthrough)
        kind = combiner or self.rng.choice(["linear", "linear", "forest", "vote"])
        maker = Maker(inputs, self.rng, self.members, self.depth)
        return Stack(members, maker.learner(kind), passthrough)

    def cascade(self):
        return Cascade(self.mixture("probabilities"), self.rng.uniform(0.5, 0.95, 3))
