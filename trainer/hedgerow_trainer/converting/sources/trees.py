"""scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from hedgerow.arrays import Array, Floats
from hedgerow.model import IDENTITY, PROBABILITIES, SOFTMAX, Learner, Link, Tree
from hedgerow_trainer.converting.building.inputs import refusal
from hedgerow_trainer.converting.building.learners import boosted
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.building.trees import Nodes, TreeBuilder, set_bits, through_float32
from hedgerow_trainer.converting.sources.dispatch import learner_of
from hedgerow_trainer.converting.sources.pipelines import transformed
from hedgerow_trainer.members import average, numbered

_LINKS = {
    "IdentityLink": IDENTITY,
    "LogLink": Link("exp"),
    "LogitLink": SOFTMAX,
    "HalfLogitLink": Link("softmax", 0.5),
    "MultinomialLogit": SOFTMAX,
}


@learner_of.register(DecisionTreeClassifier | DecisionTreeRegressor)
def _lone_tree(estimator: Any, scope: Scope) -> Learner:
    return _tree(estimator, scope, TreeBuilder(scope))


@learner_of.register(ensemble.RandomForestClassifier | ensemble.RandomForestRegressor)
@learner_of.register(ensemble.ExtraTreesClassifier | ensemble.ExtraTreesRegressor)
def _forest(forest: Any, scope: Scope) -> Learner:
    build = TreeBuilder(scope)
    trees = (_tree(each, scope, build) for each in forest.estimators_)
    return average(numbered(trees, "probabilities" if scope.classes else "label"), scope.classes)


@learner_of.register(ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor)
def _gradient_boosting(model: Any, scope: Scope) -> Learner:
    start = model.init_
    constant = isinstance(start, DummyClassifier | DummyRegressor | str)
    if not constant or getattr(start, "strategy", "") == "stratified":
        raise refusal(f"gradient boosting that starts from a {type(start).__name__}")
    trees = (
        (_nodes(each.tree_, each.tree_.value[:, 0]), score, model.learning_rate)
        for (_, score), each in np.ndenumerate(model.estimators_)
    )
    bias = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return boosted(trees, bias, _LINKS[type(model._loss.link).__name__], scope)


@learner_of.register(ensemble.HistGradientBoostingClassifier)
@learner_of.register(ensemble.HistGradientBoostingRegressor)
def _histogram_boosting(model: Any, scope: Scope) -> Learner:
    if model._preprocessor is not None:  # It encodes the categories, and puts them first.
        encoder = model._preprocessor.named_transformers_["encoder"]
        inputs = np.array(scope.inputs, object)
        categories = transformed(encoder, scope.taking(inputs[model.is_categorical_]))
        scope = scope.taking([*categories.inputs, *inputs[~model.is_categorical_]])
    trees = (
        (_histogram_nodes(each), score, 1.0)
        for predictors in model._predictors
        for score, each in enumerate(predictors)
    )
    link = _LINKS[type(model._loss.link).__name__]
    return boosted(trees, model._baseline_prediction[0], link, scope)


def _tree(estimator: Any, scope: Scope, build: TreeBuilder) -> Tree:
    if estimator.n_outputs_ > 1:
        raise refusal("a model with several targets")
    nodes = _nodes(estimator.tree_, scope.placed(estimator.tree_.value[:, 0]))
    return build(nodes, PROBABILITIES if scope.classes else IDENTITY)


def _nodes(tree: Any, values: Floats) -> Nodes:
    return Nodes(
        left=tree.children_left,
        right=tree.children_right,
        inputs=tree.feature,
        # Version 1.6 can leave a threshold NaN, which no value is at or below.
        thresholds=np.fmax(through_float32(tree.threshold), -np.inf),
        missing_right=tree.missing_go_to_left == 0,
        zero_is_missing=np.zeros(tree.node_count, bool),
        weights=tree.weighted_n_node_samples,
        values=values,
    )


def _histogram_nodes(predictor: Any) -> Nodes:
    nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
    categorical: Array = np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
    return Nodes(
        left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        right=nodes["right"].astype(np.intp),
        inputs=nodes["feature_idx"],
        thresholds=nodes["num_threshold"],
        missing_right=nodes["missing_go_to_left"] == 0,
        zero_is_missing=np.zeros(len(nodes), bool),
        weights=nodes["count"],
        values=nodes["value"][:, None],
        listed={at: set_bits(bitsets[nodes["bitset_idx"][at]]) for at in categorical},
    )
