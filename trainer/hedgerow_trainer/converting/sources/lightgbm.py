"""LightGBM, read from the text that it saves, which stops at its best iteration."""

import json
import re
from typing import Any

import numpy as np

from hedgerow.arrays import Array
from hedgerow.model import IDENTITY, SOFTMAX, Learner, Link
from hedgerow.model.tree import ZERO
from hedgerow.rows import Rows
from hedgerow_trainer.converting.building.inputs import Input, refusal
from hedgerow_trainer.converting.building.learners import boosted
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.building.trees import Nodes, set_bits
from hedgerow_trainer.converting.sources.boosters import Booster

_NUMBERS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LINKS = {
    **dict.fromkeys((*_NUMBERS, "lambdarank", "rank_xendcg"), IDENTITY),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), Link("exp")),
    **dict.fromkeys(("binary", "cross_entropy", "multiclass"), SOFTMAX),
}

# A split's `decision_type`: two flags, and then what counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING, _ZERO = 0, 1  # With nothing missing, NaN is read as zero.


class LightGBMBooster(Booster):
    def __init__(self, booster: Any) -> None:
        header = _fields(booster.model_to_string(num_iteration=1).partition("\nTree=")[0])
        classes = max(2, int(header["num_class"])) if _link(header).kind == "softmax" else 0
        names = booster.feature_name()
        unnamed = names == [f"Column_{at}" for at in range(len(names))]
        super().__init__(booster, len(names), None if unnamed else names, range(classes))

    def outputs(self, rows: Rows) -> Array:
        return np.asarray(self.booster.predict(rows))


def learner_of(model: Any, scope: Scope) -> Learner:
    booster = model.booster if isinstance(model, Booster) else model.booster_
    body, _, tail = booster.model_to_string().partition("\nend of trees")
    top, *blocks = body.split("\nTree=")
    header = _fields(top)
    link, scores = _link(header), int(header["num_tree_per_iteration"])
    weight = scores / len(blocks) if "\naverage_output" in top else 1.0
    nodes = (_nodes(_fields(block), scope.sparse) for block in blocks)
    trees = ((each, at % scores, weight) for at, each in enumerate(nodes))
    return boosted(trees, np.zeros(scores), link, scope.taking(_inputs(header, tail, scope)))


def _fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _link(header: dict[str, str]) -> Link:
    objective, *options = header.get("objective", "custom").split()
    if objective not in _LINKS or "sqrt" in options:
        raise refusal(f"LightGBM's objective {objective}" + " with reg_sqrt" * ("sqrt" in options))
    if objective == "binary":
        return Link("softmax", 1 / float(options[0].removeprefix("sigmoid:")))
    return _LINKS[objective]


def _nodes(tree: dict[str, str], sparse: bool) -> Nodes:
    """Its splits come first here, and then its leaves, which it numbers ~0, ~1, ..."""
    if tree.get("is_linear") == "1":
        raise refusal("LightGBM's linear_tree")
    leaves = int(tree["num_leaves"])

    def numbers(key: str, dtype: type = np.int64) -> Array:
        return np.array(tree.get(key, "").split(), dtype)

    def padded(array: Array, fill: int = 0) -> Array:
        return np.append(array, np.full(leaves, fill, array.dtype))

    def children(key: str) -> Array:
        child = numbers(key)
        return padded(np.where(child < 0, leaves - 1 + ~child, child), -1)

    decisions, thresholds = numbers("decision_type"), numbers("threshold", np.float64)
    categorical, missing = decisions & _CATEGORICAL > 0, decisions >> 2
    bounds, words = numbers("cat_boundaries"), numbers("cat_threshold")
    listed = {
        int(at): set_bits(words[bounds[int(thresholds[at])] : bounds[int(thresholds[at]) + 1]])
        for at in np.flatnonzero(categorical)
    }
    if not sparse:  # It reads every value within ZERO of zero as zero.
        beside_zero = np.where(thresholds < 0, np.nextafter(-ZERO, -np.inf), ZERO)
        thresholds = np.where(abs(thresholds) <= ZERO, beside_zero, thresholds)
    default_right = np.where(missing == _NOTHING, thresholds < 0, decisions & _DEFAULT_LEFT == 0)
    counts = np.append(numbers("internal_count"), numbers("leaf_count"))
    return Nodes(
        left=children("left_child"),
        right=children("right_child"),
        inputs=padded(numbers("split_feature")),
        thresholds=padded(thresholds),
        missing_right=padded(default_right | categorical),
        zero_is_missing=padded((missing == _ZERO) & ~categorical),
        weights=counts if leaves > 1 else np.ones(1),
        values=np.append(np.zeros(leaves - 1), numbers("leaf_value", np.float64))[:, None],
        listed=listed,
    )


def _inputs(header: dict[str, str], tail: str, scope: Scope) -> list[Input]:
    """It keeps the categories of pandas columns, but not which columns they are."""
    inputs, ranges = list(scope.inputs), header["feature_infos"].split()
    stored = json.loads(tail.rpartition("pandas_categorical:")[2]) or []
    declared = re.search(r"\[categorical_feature: ([\d,]+)\]", tail)
    coded = {at for at, each in enumerate(ranges) if each != "none" and each[0] != "["}
    typed = [at for at, each in enumerate(inputs) if each.column in scope.columns.dtypes]
    if len(typed) != len(stored):
        typed = sorted(coded | set(map(int, declared[1].split(",") if declared else ())))
    if stored and len(typed) != len(stored):
        raise refusal(
            "a LightGBM model that does not say which columns its pandas categories belong to",
            "pass rows in a pandas table like the one that it was fitted on",
        )
    for at, categories in zip(typed, stored, strict=False):
        inputs[at] = scope.numbering(inputs[at], categories)
    for at in coded:
        codes = [code for code in map(int, ranges[at].split(":")) if code >= 0]
        inputs[at] = scope.whole(inputs[at], codes)
    return inputs
