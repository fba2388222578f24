"""Linear learners and votes, from the numbers that other libraries keep."""

from collections.abc import Iterable, Sequence

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import (
    IDENTITY,
    SHARES,
    Feature,
    Learner,
    Linear,
    Link,
    Member,
    Reading,
    Tree,
    Vote,
    term_offsets,
)
from hedgerow.rows import Encoder
from hedgerow_trainer.converting.building.inputs import refusal
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.building.trees import Nodes, TreeBuilder

_IMPOSSIBLE = -1e30  # the score of a class that a member never saw


def numbered(learners: Iterable[Learner], reads: Reading) -> tuple[Member, ...]:
    return tuple(
        Member(f"{'tree' if isinstance(learner, Tree) else 'learner'} {at}", learner, reads)
        for at, learner in enumerate(learners, 1)
    )


def average(
    members: Sequence[Member], scope: Scope, weights: Sequence[float] | None = None
) -> Vote:
    shares = np.ones(len(members)) if weights is None else np.array(weights, np.float64)
    bias = np.zeros(scope.classes if scope.classes > 2 else 1)
    return Vote(tuple(members), shares / shares.sum(), bias, SHARES if scope.classes else IDENTITY)


def boosted(
    trees: Iterable[tuple[Nodes, int, float]], bias: Array, link: Link, scope: Scope
) -> Vote:
    """A sum of trees, each with the entry of `bias` to which it adds, and its weight."""
    if (link.kind == "softmax") != (scope.classes > 0):
        raise refusal("a boosted model whose objective is for the other kind of target")
    if len(scope.known) < scope.classes:
        raise refusal("a boosted member that saw only some of the classes")
    build, learners, weights = TreeBuilder(scope), [], []
    own = Link("softmax" if scope.classes else "identity")
    for nodes, score, weight in trees:
        learners.append(build(nodes, own, score if scope.classes > 2 else None))
        weights.append(-weight if len(bias) == 2 and score == 0 else weight)
    if not learners:
        raise refusal("a boosted model with no trees")
    start = scope.placed(np.array([bias], np.float64))[0]
    return Vote(numbered(learners, "scores"), np.array(weights, np.float64), start, link)


def linear(slopes: Array, intercept: Array, link: Link, scope: Scope) -> Linear:
    """`slopes` is inputs x scores. A value that the source would reject counts as an input of 0."""
    layout = scope.layout()
    offsets = term_offsets(tuple(layout.values()))
    starts = dict(zip(layout, offsets, strict=False))
    slopes = scope.placed(slopes.astype(np.float64))
    intercept = scope.placed(np.array([intercept], np.float64), _IMPOSSIBLE)[0]
    coefficients, means = np.zeros((offsets[-1], len(intercept))), np.zeros(offsets[-1])
    for each, by_score in zip(scope.inputs, slopes, strict=True):
        feature, start = layout[each.column], starts[each.column]
        if feature.kind == "category":
            terms = np.nan_to_num(each.table(feature.vocabulary))
        else:
            slope, offset = each.line()
            terms = np.array([np.nan_to_num(float(each.missing)) - offset, slope])
            intercept = intercept + offset * by_score
            if slope:
                means[start + 1] = -offset / slope  # the training mean, if it was standardised
        coefficients[start : start + len(terms)] += terms[:, None] * by_score
    if (rows := scope.columns.rows) is not None:
        for column in {each.column for each in scope.inputs if each.column >= 0}:
            found = _term_means(layout[column], Encoder([layout[column]])(rows).matrix[:, 0])
            means[starts[column] :][: len(found)] = found
    return Linear(coefficients, intercept, means, link)


def _term_means(feature: Feature, values: Floats) -> Floats:
    if feature.kind != "category":
        return np.array([np.isnan(values).sum(), np.nansum(values)]) / len(values)
    terms = np.nan_to_num(values, nan=-2).astype(np.intp) + 2
    return np.bincount(terms, minlength=2 + len(feature.vocabulary)) / len(values)
