"""How much each feature matters to a model, from the model alone.

A tree credits a feature with the variance of the scores that its splits explain, which for class
probabilities is the fall in Gini impurity. A linear learner credits it with the standard deviation
of its part of the scores. An ensemble takes the weighted mean over its members.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.model import (
    Learner,
    Linear,
    Median,
    Member,
    Model,
    Schema,
    Stack,
    Tree,
    Vote,
    combiner_schema,
    term_offsets,
)
from hedgerow.model.tree import HALF_SPACE, LEAF, list_owners

_SPREAD_ROWS = 2_000


def importances(model: Model) -> Floats:
    """A fraction for each feature. They sum to 1, unless the model reads no feature at all."""
    spreads = _recorded(model.record, len(model.schema.features))
    return _of(model.root, model.schema, spreads, model.record)


def spreads_of(x: Array) -> list[float]:
    """Roughly each column's standard deviation, which a Linear does not keep. It is recorded."""
    values = x[:: max(1, len(x) // _SPREAD_ROWS)].astype(np.float64)
    counts = np.maximum((values == values).sum(axis=0), 1)
    sizes = np.fmax.reduce(np.abs(values), axis=0, initial=1e-300)
    values /= sizes
    values -= np.nansum(values, axis=0) / counts
    return list((sizes * np.sqrt(np.nansum(values**2, axis=0) / counts)).tolist())


def _recorded(notes: Mapping[str, Any], count: int) -> Floats:
    match notes:
        case {"spreads": [*spreads]} if len(spreads) == count and {*map(type, spreads)} == {float}:
            return np.array(spreads)
    return np.ones(count)


def _of(learner: Learner, schema: Schema, spreads: Floats, notes: Mapping[str, Any]) -> Floats:
    if isinstance(learner, Tree):
        return _fractions(_of_tree(learner, schema))
    if isinstance(learner, Linear):
        return _fractions(_of_linear(learner, schema, spreads))
    own = notes.get("members", {})
    members = np.array(
        [_of(each.learner, schema, spreads, own.get(each.name, {})) for each in learner.members]
    )
    alphas, direct = np.ones(len(members)), np.zeros(len(spreads))
    if isinstance(learner, Vote | Median):
        alphas = np.abs(learner.weights) * [_magnitude(each, schema) for each in learner.members]
    elif isinstance(learner, Stack):
        names = tuple(member.name for member in learner.members)
        inputs = combiner_schema(schema, names, learner.passthrough)
        scales = _recorded(notes.get("combiner", {}), len(inputs.features))
        credits = _of(learner.combiner, inputs, scales, {})
        readings, passed = np.split(credits, [len(names) * schema.target.width])
        alphas = readings.reshape(len(names), -1).sum(axis=1)
        direct = passed if learner.passthrough else direct
    return _fractions(direct + (alphas[:, None] * members).sum(axis=0))


def _magnitude(member: Member, schema: Schema) -> float:
    """A tree that is read by its scores has its weight in its leaves."""
    if member.reads == "scores" and isinstance(member.learner, Tree):
        return float(_of_tree(member.learner, schema).sum())
    return 1.0


def _of_tree(tree: Tree, schema: Schema) -> Floats:
    is_split = tree.kinds != LEAF
    means = np.empty((len(is_split), schema.target.width))
    means[~is_split] = tree.leaf_scores(len(schema.target.classes))
    weights = tree.weights / (tree.weights[0] or 1)
    left, right = weights[1::2], weights[2::2]
    right_fractions = (right / np.maximum(left + right, 1e-300))[:, None]
    # The i-th split's children are nodes 2i + 1 and 2i + 2, so each level is a run of splits.
    nodes, ends = np.flatnonzero(is_split), [0]
    while ends[-1] < len(nodes):
        ends.append(int(np.searchsorted(nodes, 2 * ends[-1] + 1)))
    for level in map(slice, ends[-2::-1], ends[:0:-1]):
        lefts, rights = means[1::2][level], means[2::2][level]
        means[nodes[level]] = lefts + right_fractions[level] * (rights - lefts)
    gains = left * right_fractions[:, 0] * ((means[1::2] - means[2::2]) ** 2).sum(axis=1)
    return _credited(gains, tree, len(schema.features))


def _credited(gains: Floats, tree: Tree, features: int) -> Floats:
    """Each split's gain goes to its feature, or in equal parts to those of its half-space."""
    kinds = tree.split_kinds
    plain = np.bincount(tree.features, gains * (kinds != HALF_SPACE), features)
    owners = list_owners(kinds, tree.sizes)
    oblique = kinds[owners] == HALF_SPACE
    parts = gains[owners] / np.repeat(tree.sizes, tree.sizes)
    return np.asarray(plain + np.bincount(tree.listed[oblique], parts[oblique], features), float)


def _of_linear(linear: Linear, schema: Schema, spreads: Floats) -> Floats:
    offsets, found = term_offsets(schema.features), np.empty(len(spreads))
    for at, feature in enumerate(schema.features):
        terms = slice(offsets[at], offsets[at + 1])
        coefficients, fractions = linear.coefficients[terms], linear.means[terms, None]
        if feature.kind == "category":
            centred = coefficients - (fractions * coefficients).sum(axis=0)
            found[at] = np.sqrt((np.abs(fractions) * centred**2).sum())
        else:
            found[at] = np.sqrt(((coefficients[1] * spreads[at]) ** 2).sum())
    return found


def _fractions(values: Floats) -> Floats:
    return values / (values.sum() or 1)
