"""scikit-learn's linear models."""

from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import (
    GammaRegressor,
    LogisticRegression,
    PoissonRegressor,
    SGDRegressor,
    TweedieRegressor,
)
from sklearn.linear_model._base import LinearClassifierMixin, LinearModel

from hedgerow.model import IDENTITY, SOFTMAX, Learner, Link
from hedgerow_trainer.converting.building.inputs import refusal
from hedgerow_trainer.converting.building.learners import linear
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.sources.dispatch import learner_of


@learner_of.register(LinearClassifierMixin | LinearModel | SGDRegressor)
def _linear(model: Any, scope: Scope) -> Learner:
    if scope.classes and scope.reads == "probabilities" and not _is_softmax(model):
        raise refusal(
            f"{type(model).__name__}, which does not give the softmax of its scores,",
            "it can be a member of a hard vote, or of a stack that reads its decision_function",
        )
    return _learner(model, SOFTMAX if scope.classes else IDENTITY, scope)


@learner_of.register(PoissonRegressor | GammaRegressor | TweedieRegressor)
def _generalised(model: Any, scope: Scope) -> Learner:
    logarithmic = type(model._base_loss.link).__name__ == "LogLink"
    return _learner(model, Link("exp") if logarithmic else IDENTITY, scope)


def _is_softmax(model: Any) -> bool:
    logistic = getattr(model, "loss", None) == "log_loss" and len(model.classes_) == 2
    apart = {getattr(model, key, "") for key in ("solver", "multi_class")} & {"liblinear", "ovr"}
    if apart and len(model.classes_) > 2:  # Each class was fitted against the rest.
        return False
    return logistic or isinstance(model, LogisticRegression | LinearDiscriminantAnalysis)


def _learner(model: Any, link: Link, scope: Scope) -> Learner:
    slopes = np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "nnz") else model.coef_).T
    if not scope.classes and slopes.shape[1] > 1:
        raise refusal("a model with several targets")
    return linear(slopes, np.broadcast_to(model.intercept_, slopes.shape[1:]), link, scope)
