"""XGBoost, read from the JSON that it saves."""

import json
from collections import defaultdict
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from hedgerow.arrays import Array
from hedgerow.model import IDENTITY, SOFTMAX, Learner, Link
from hedgerow.rows import Rows
from hedgerow.values.text import is_missing
from hedgerow_trainer.converting.building.inputs import Input, refusal
from hedgerow_trainer.converting.building.learners import boosted
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.building.trees import Nodes, through_float32
from hedgerow_trainer.converting.sources.boosters import Booster

_NUMBERS = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_LINKS = {
    **{f"reg:{name}": IDENTITY for name in _NUMBERS},
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map"), IDENTITY),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), Link("exp")),
    "reg:logistic": Link("logistic"),
    **dict.fromkeys(("binary:logistic", "multi:softprob", "multi:softmax"), SOFTMAX),
}


class XGBoostBooster(Booster):
    """One that an estimator saved answers as that did, by the notes that it left."""

    def __init__(self, booster: Any) -> None:
        notes = json.loads(booster.attr("scikit_learn") or "{}")
        self.best_iteration = getattr(booster, "best_iteration", None) if notes else None
        self.missing = np.nan if notes.get("missing") is None else notes["missing"]
        learner = json.loads(booster.save_config())["learner"]
        if notes and (limit := booster.attr("best_ntree_limit")):
            # An early file does not say how many trees a round has, so each is now a round.
            trees = learner["gradient_booster"].get("gbtree", learner["gradient_booster"])
            parallel = int(trees.get("gbtree_model_param", {}).get("num_parallel_tree", 1))
            self.best_iteration = min(int(limit) // parallel, booster.num_boosted_rounds()) - 1
        self._objective = learner["objective"]["name"]
        count = int(learner["learner_model_param"]["num_class"])
        regressor = "regressor" in (
            notes.get("_estimator_type"),
            notes.get("type", "")[-9:].lower(),
        )
        count = 2 if self._objective == "binary:logistic" and not regressor else count
        classes = notes.get("classes_") or range(count)
        super().__init__(booster, booster.num_features(), booster.feature_names, classes)

    def outputs(self, rows: Rows) -> Array:
        rounds = 0, 0 if self.best_iteration is None else self.best_iteration + 1
        predict = partial(self.booster.inplace_predict, rows, rounds, missing=self.missing)
        margins = self._objective == "multi:softmax"
        return np.asarray(softmax(predict("margin"), axis=1) if margins else predict())


def learner_of(model: Any, scope: Scope) -> Learner:
    """An estimator stops at its best iteration, and a Booster at its last, as each predicts."""
    booster = model.booster if isinstance(model, Booster) else model.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, outer = learner["objective"]["name"], learner["gradient_booster"]
    forest = outer.get("gbtree", outer)["model"]
    missing = getattr(model, "missing", None)
    _require_supported(learner, forest)
    if not is_missing(missing) and missing != 0:
        scope.mark_missing(missing)
    count = len(forest["trees"])
    if (best := getattr(model, "best_iteration", None)) is not None:
        count = forest["iteration_indptr"][best + 1]
    zero = scope.sparse or missing == 0
    nodes = [_nodes(tree, zero) for tree in forest["trees"][:count]]
    dropout = outer.get("weight_drop") or forest.get("weight_drop")  # It moved in version 3.4.
    weights = np.array(dropout or [1] * count, np.float32).tolist()
    numeric = objective == "binary:logistic" and not scope.classes
    link = _LINKS["reg:logistic" if numeric else objective]
    bias = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32, ndmin=1)
    if objective.endswith(":logistic") or link.kind == "exp":  # It is kept as an answer.
        bias = (np.log if link.kind == "exp" else logit)(bias.astype(np.float64))
    bias = np.broadcast_to(bias, max(1, int(learner["learner_model_param"]["num_class"])))
    scope = scope.taking(_inputs(learner["feature_types"], forest, nodes, scope))
    return boosted(zip(nodes, forest["tree_info"], weights, strict=False), bias, link, scope)


def _require_supported(learner: dict[str, Any], forest: dict[str, Any]) -> None:
    if (objective := learner["objective"]["name"]) not in _LINKS:
        raise refusal(f"XGBoost's objective {objective}")
    if "trees" not in forest:
        raise refusal("XGBoost's gblinear booster")
    if int(learner["learner_model_param"]["num_target"]) > 1:
        raise refusal("a model with several targets")
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in forest["trees"]):
        raise refusal("XGBoost's multi_output_tree")


def _nodes(tree: dict[str, Any], zero_is_missing: bool) -> Nodes:
    """XGBoost casts to float32, and goes left below a threshold, which in a leaf is its value."""
    conditions, codes = np.array(tree["split_conditions"], np.float32), np.array(tree["categories"])
    lists = (tree[f"categories_{part}"] for part in ("nodes", "segments", "sizes"))
    return Nodes(
        left=np.array(tree["left_children"]),
        right=np.array(tree["right_children"]),
        inputs=np.array(tree["split_indices"]),
        thresholds=through_float32(np.nextafter(conditions, -np.inf)),
        missing_right=np.array(tree["default_left"]) == 0,
        zero_is_missing=np.full(len(conditions), zero_is_missing),
        weights=np.array(tree["sum_hessian"], np.float32),
        values=conditions[:, None].astype(np.float64),
        listed={at: codes[start : start + size] for at, start, size in zip(*lists, strict=True)},
        listed_right=True,
    )


def _inputs(
    types: list[str], forest: dict[str, Any], trees: list[Nodes], scope: Scope
) -> list[Input]:
    """A model that was not given the categories themselves takes their codes."""
    inputs, stored = list(scope.inputs), forest.get("cats", {}).get("enc")
    highest: dict[int, int] = defaultdict(int)
    for nodes in trees:
        for at, codes in nodes.listed.items():
            highest[nodes.inputs[at]] = max(highest[nodes.inputs[at]], codes.max(initial=0))
    for at in sorted({at for at, kind in enumerate(types) if kind == "c"} | highest.keys()):
        given = scope.columns.dtypes.get(inputs[at].column)
        if stored and stored[at]["values"]:
            # It rejects some unseen categories, and mistakes the rest for the next in order.
            scope.columns.closed.add(inputs[at].column)
            categories = _categories(stored[at], given, scope.name(inputs[at]))
            inputs[at] = scope.numbering(inputs[at], categories)
        elif given is not None and inputs[at].codes is None:
            scope.columns.closed.add(inputs[at].column)
            inputs[at] = scope.numbering(inputs[at], given)
        else:
            inputs[at] = scope.whole(inputs[at], range(highest[at] + 1))
    return inputs


def _categories(stored: dict[str, Any], given: Any, name: str) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    text, spans = bytes(each % 256 for each in stored["values"]), list(pairwise(stored["offsets"]))
    if text.isascii():
        return [text[start:stop].decode() for start, stop in spans]
    # XGBoost counts characters but keeps bytes, so that such names are cut short in its file.
    if given and len(given) == len(spans) and "".join(map(str, given)).encode().startswith(text):
        return list(given)
    raise refusal(
        f"{name}, whose categories are not ASCII and so are garbled by XGBoost,",
        "pass rows in a pandas table with the categories that it was fitted on",
    )
