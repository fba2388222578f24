"""Linear learners and votes, from the numbers that other libraries keep."""

from collections.abc import Iterable

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import (
    Feature,
    Linear,
    Link,
    Vote,
    term_offsets,
)
from hedgerow.rows import Encoder, Table
from hedgerow_trainer.converting.building.inputs import Input, refusal
from hedgerow_trainer.converting.building.scope import Scope
from hedgerow_trainer.converting.building.trees import Nodes, TreeBuilder
from hedgerow_trainer.members import numbered

_IMPOSSIBLE = -1e30  # the score of a class that a member never saw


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
    """`slopes` is inputs x scores. A missing number that the source rejects counts as the mean."""
    layout = scope.layout()
    offsets = term_offsets(tuple(layout.values()))
    runs = dict(zip(layout, map(slice, offsets, offsets[1:]), strict=True))
    slopes = scope.placed(slopes.astype(np.float64))
    intercept = scope.placed(np.array([intercept], np.float64), _IMPOSSIBLE)[0]
    coefficients, means = np.zeros((offsets[-1], len(intercept))), np.zeros(offsets[-1])
    for column, each in {each.column: each for each in reversed(scope.inputs)}.items():
        means[runs[column]] = _term_means(each, layout[column], scope.columns.rows)
    for each, by_score in zip(scope.inputs, slopes, strict=True):
        feature, run = layout[each.column], runs[each.column]
        if feature.kind == "category":
            terms = np.nan_to_num(each.table(feature.vocabulary))
        else:
            slope, offset = each.line()
            missing = slope * means[run][1] if np.isnan(each.missing) else each.missing - offset
            terms, intercept = np.array([missing, slope]), intercept + offset * by_score
        coefficients[run] += terms[:, None] * by_score
    return Linear(coefficients, intercept, means, link)


def _term_means(of: Input, feature: Feature, rows: Table | None) -> Floats:
    """With no rows, the point where the input is 0: the training mean, if it was standardised."""
    if rows is None or of.column < 0:
        if feature.kind == "category":
            return np.zeros(2 + len(feature.vocabulary))
        slope, offset = of.line()
        return np.array([0, slope and -offset / slope])
    values = Encoder([feature])(rows).matrix[:, 0].astype(np.float64)
    if feature.kind != "category":
        return np.array([np.isnan(values).mean(), np.nan_to_num(values).mean()])
    terms = np.nan_to_num(values, nan=-2).astype(np.intp) + 2
    return np.bincount(terms, minlength=2 + len(feature.vocabulary)) / len(values)
