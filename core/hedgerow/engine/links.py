"""From scores to probabilities, to a class, and to what a parent reads."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.kernels import decide as kernels
from hedgerow.model import IDENTITY, Decision, Link, Reading

_PLAIN, _NONE = Decision(), np.empty((0, 2))


class DecisionRule(NamedTuple):
    """A link and a decision, as the kernels take them."""

    softmax: bool
    scale: float
    positive: int
    threshold: float  # or -1, for the largest probability


def decision_rule(link: Link, decision: Decision) -> DecisionRule:
    threshold = -1.0 if decision.threshold is None else float(decision.threshold)
    softmax = link.kind == "softmax"
    return DecisionRule(softmax, float(link.temperature), decision.positive, threshold)


def classify(scores: Floats, link: Link, decision: Decision = _PLAIN) -> tuple[Floats, Ints]:
    """Each row's probabilities, and the index of its class."""
    rows, width = scores.shape
    probabilities, indices = np.empty((rows, width if width > 1 else 2)), np.empty(rows, np.int32)
    kernels.classify(scores, *decision_rule(link, decision), probabilities, indices)
    return probabilities, indices


def probabilities_of(scores: Floats, link: Link) -> Floats:
    return classify(np.ascontiguousarray(scores), link)[0]


def choose(scores: Floats, probabilities: Floats = _NONE, decision: Decision = _PLAIN) -> Ints:
    """Each row's class. Only a decision with a threshold needs the probabilities."""
    indices, rule = np.empty(len(scores), np.int32), decision_rule(IDENTITY, decision)
    kernels.decide(np.ascontiguousarray(scores), probabilities, *rule[2:], indices)
    return indices


def number(scores: Floats, link: Link) -> Floats:
    """A regressor's answers."""
    if link.kind == "identity":
        return scores[:, 0].copy()
    with np.errstate(over="ignore"):
        return np.exp(scores[:, 0]) if link.kind == "exp" else 1 / (1 + np.exp(-scores[:, 0]))


def coded(probabilities: Floats) -> Floats:
    """Probabilities as scores: with two classes, p1 - p0."""
    return probabilities if probabilities.shape[1] > 2 else np.diff(probabilities)


def read(scores: Floats, link: Link, reading: Reading) -> Floats:
    """What a parent reads of a learner with these scores."""
    if reading == "scores" or (reading == "probabilities" and link.kind == "probabilities"):
        return scores
    if link.kind in ("identity", "exp", "logistic"):
        return number(scores, link)[:, None]
    if reading == "probabilities":
        return coded(probabilities_of(scores, link))
    if scores.shape[1] == 1:
        return np.where(scores > 0, 1.0, -1.0)
    certain = np.zeros_like(scores)
    certain[np.arange(len(scores)), choose(scores)] = 1
    return certain
