"""scikit-learn's ensembles of any estimators: AdaBoost, bagging, voting and stacking."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble

from hedgerow.model import Learner, Link, Median, Member, Reading, Stack, Vote
from hedgerow_trainer.converting.building.inputs import Input, Scaling, refusal
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.sources.dispatch import learner_of
from hedgerow_trainer.members import average, numbered

_READINGS: dict[str, Reading] = {
    "predict": "label",
    "predict_proba": "probabilities",
    "decision_function": "scores",
}


@learner_of.register(ensemble.AdaBoostClassifier)
def _adaboost(model: Any, scope: Scope) -> Learner:
    """Its scores are `decision_function`: a vote for one class counts against the others."""
    _require_every_class(model, scope)
    if getattr(model, "algorithm", None) == "SAMME.R":
        raise refusal("AdaBoost's SAMME.R, from a scikit-learn before 1.6,", "fit it with SAMME")
    members, count = _voters(model, scope), scope.classes
    alphas = model.estimator_weights_[: len(members)] / model.estimator_weights_.sum()
    bias = np.full(count, -1 / (count - 1)) if count > 2 else np.zeros(1)
    return Vote(members, alphas * count / (count - 1), bias, Link("softmax", count - 1.0))


@learner_of.register(ensemble.AdaBoostRegressor)
def _adaboost_median(model: Any, scope: Scope) -> Learner:
    members = _voters(model, scope)
    return Median(members, model.estimator_weights_[: len(members)].copy())


@learner_of.register(ensemble.BaggingClassifier | ensemble.BaggingRegressor)
def _bagging(model: Any, scope: Scope) -> Learner:
    reads: Reading = "probabilities" if hasattr(model.estimator_, "predict_proba") else "label"
    learners = []
    for estimator, subset in zip(model.estimators_, model.estimators_features_, strict=True):
        known = [scope.known[int(at)] for at in getattr(estimator, "classes_", ())]
        own = replace(scope.of_member(reads), known=known).taking(scope.inputs[at] for at in subset)
        learners.append(learner_of(estimator, own))
    return average(numbered(learners, reads), scope.classes)


@learner_of.register(ensemble.VotingClassifier | ensemble.VotingRegressor)
def _voting(model: Any, scope: Scope) -> Learner:
    reads: Reading = "probabilities" if getattr(model, "voting", "") == "soft" else "label"
    members = [_member(name, each, reads, scope) for name, each in _named(model)]
    return average(members, scope.classes, model._weights_not_none)


@learner_of.register(ensemble.StackingClassifier | ensemble.StackingRegressor)
def _stacking(model: Any, scope: Scope) -> Learner:
    _require_every_class(model, scope)
    width = scope.classes if scope.classes > 2 else 1
    members = tuple(
        _member(name, estimator, _READINGS[method], scope)
        for (name, estimator), method in zip(_named(model), model.stack_method_, strict=True)
    )
    readings = scope.readings + len(members) * width
    inputs = []
    for at in range(len(members) * width):
        reads = members[at // width].reads
        if reads == "label" and width > 1:
            raise refusal("a stack that takes one of three or more classes as a number")
        # Of two classes it takes p1 alone, and Hedgerow's reading is p1 - p0.
        halved = scope.classes == 2 and reads != "scores"
        inputs.append(Input(at - readings, scalings=(Scaling(minus=-1.0, over=2.0),) * halved))
    if model.passthrough:
        final = replace(scope, inputs=[*inputs, *scope.inputs], readings=readings)
    else:
        inputs = [replace(each, column=each.column + scope.readings) for each in inputs]
        final = replace(scope, inputs=inputs, readings=len(inputs), raw=False, sparse=False)
    combiner = learner_of(model.final_estimator_, final.of_member(scope.reads))
    return Stack(members, combiner, bool(model.passthrough))


def _named(model: Any) -> list[tuple[str, Any]]:
    names = [name for name, estimator in model.estimators if estimator != "drop"]
    return list(zip(names, model.estimators_, strict=True))


def _member(name: str, estimator: Any, reads: Reading, scope: Scope) -> Member:
    return Member(name, learner_of(estimator, scope.of_member(reads)), reads)


def _voters(model: Any, scope: Scope) -> tuple[Member, ...]:
    own = scope.of_member("label")
    return numbered((learner_of(each, own) for each in model.estimators_), "label")


def _require_every_class(model: Any, scope: Scope) -> None:
    if len(scope.known) < scope.classes:
        raise refusal(f"a member that saw only some of the classes ({type(model).__name__})")
