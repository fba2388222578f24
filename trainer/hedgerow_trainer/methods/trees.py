"""Trees, as weak learners or on their own."""

from dataclasses import KW_ONLY
from math import isqrt, log2
from typing import Literal

from pydantic import InstanceOf

from hedgerow.errors import InputError, quoted
from hedgerow_trainer.datasets.dataset import Dataset
from hedgerow_trainer.jobs.job import Fit, Job
from hedgerow_trainer.jobs.sampling import count_of
from hedgerow_trainer.methods.method import Method
from hedgerow_trainer.methods.options import Count, Depth, Fraction, Several
from hedgerow_trainer.trees import Growth, grow

Criterion = Literal["gini", "entropy", "error", "squared_error"]
Features = Literal["sqrt", "log2"] | Count | Fraction | None


class TreeOptions(Method):
    """How trees grow, alone or in a forest."""

    _: KW_ONLY
    criterion: Criterion | None = None
    max_depth: Depth | None = None
    max_leaf_nodes: Several | None = None
    min_samples_leaf: Count = 1
    min_samples_split: Several = 2
    max_features: Features = None
    oblique: bool = False

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        if self.criterion and (self.criterion == "squared_error") == bool(data.classes):
            task = "classes" if data.classes else "a number"
            raise InputError(f"criterion {quoted(self.criterion)} does not suit {task}")

    def growth(self, data: Dataset) -> Growth:
        return Growth(
            criterion=self._criterion(data),
            max_depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            min_samples_leaf=self.min_samples_leaf,
            min_samples_split=self.min_samples_split,
            max_features=_drawn(self.max_features, len(data.schema.features)),
            oblique=self.oblique,
        )

    def _criterion(self, data: Dataset) -> Literal["gini", "entropy", "error", "variance"]:
        if not data.classes or self.criterion == "squared_error":
            return "variance"
        return self.criterion or "gini"


class DecisionTree(TreeOptions):
    """Tests on a threshold or a set of categories. A leaf holds probabilities, or a mean."""

    name = "tree"

    def learn(self, job: Job) -> Fit:
        data = job.data
        grown = grow(data.ranks, data.y, data.classes, job.weights, self.growth(data), job.seed)
        return Fit(grown.tree, leaves=grown.leaves)


class Stump(DecisionTree):
    """One test on one feature: by default, the one with the least weighted error."""

    name = "stump"
    _: KW_ONLY
    max_depth: Depth | None = 1

    def _criterion(self, data: Dataset) -> Literal["gini", "entropy", "error", "variance"]:
        return "error" if data.classes and not self.criterion else super()._criterion(data)


class ObliqueTree(DecisionTree):
    """A tree whose nodes may test a half-space over a few features."""

    name = "oblique-tree"
    _: KW_ONLY
    oblique: bool = True


class Wrapping(Method):
    """A method that trains one kind of learner many times. `max_depth` is short for such a tree."""

    estimator: InstanceOf[Method] | None = None
    _: KW_ONLY
    max_depth: Depth | None = None

    def check(self, data: Dataset, depth: int = 0) -> None:
        super().check(data, depth)
        if self.estimator is not None and self.max_depth is not None:
            raise InputError(f"{self.name} takes an estimator or a max_depth, but not both")

    def weak(self, data: Dataset) -> Method:
        return self.default(data) if self.estimator is None else self.estimator

    def default(self, data: Dataset) -> Method:
        """A tree just deep enough to tell the classes apart better than chance does."""
        depth = self.max_depth or (round(1 + 3 * log2(data.classes / 2)) if data.classes else 8)
        return Stump() if depth == 1 else DecisionTree(max_depth=depth)


def _drawn(size: Features, features: int) -> int | None:
    """How many features a node weighs, or None for all."""
    if isinstance(size, str):
        return max(1, isqrt(features) if size == "sqrt" else int(log2(features)))
    count = count_of(size, features, "max_features")
    return count if count < features else None
