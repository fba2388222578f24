"""From scores to probabilities, to a class, and to what a parent reads."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.kernels.decide import decide
from hedgerow.model import Decision, Link, Reading

_PLAIN = Decision()


class Rule(NamedTuple):
    """A link and a decision, as `decide` takes them."""

    softmax: bool
    scale: float
    positive: int
    threshold: float  # or -1, for the largest probability


def rule(link: Link, decision: Decision) -> Rule:
    threshold = -1.0 if decision.threshold is None else float(decision.threshold)
    return Rule(link.kind == "softmax", float(link.temperature), decision.positive, threshold)


def classify(scores: Floats, link: Link, decision: Decision = _PLAIN) -> tuple[Floats, Ints]:
    """Each row's probabilities, and the index of its class."""
    rows, width = scores.shape
    shares, indices = np.empty((rows, width if width > 1 else 2)), np.empty(rows, np.int32)
    decide(scores, *rule(link, decision), shares, indices)
    return shares, indices


def probabilities(scores: Floats, link: Link) -> Floats:
    return classify(np.ascontiguousarray(scores), link)[0]


def choose(scores: Floats) -> Ints:
    """The index of the class with the largest score, and of the first in a tie."""
    return (scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)).astype(np.int32)


def number(scores: Floats, link: Link) -> Floats:
    """A regressor's answers."""
    if link.kind == "identity":
        return scores[:, 0].copy()
    with np.errstate(over="ignore"):
        return np.exp(scores[:, 0])


def coded(shares: Floats) -> Floats:
    """Probabilities as scores: with two classes, p1 - p0."""
    return shares if shares.shape[1] > 2 else shares[:, 1:] - shares[:, :1]


def read(scores: Floats, link: Link, reading: Reading) -> Floats:
    """What a parent reads of a learner with these scores."""
    if reading == "scores" or (reading == "probabilities" and link.kind == "shares"):
        return scores
    if link.kind in ("identity", "exp"):
        return number(scores, link)[:, None]
    if reading == "probabilities":
        return coded(probabilities(scores, link))
    if scores.shape[1] == 1:
        return np.where(scores > 0, 1.0, -1.0)
    certain = np.zeros_like(scores)
    certain[np.arange(len(scores)), choose(scores)] = 1
    return certain
