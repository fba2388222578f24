"""Attributions: what each feature adds to the scores.

Shapley values are linear, so they pass exactly through whatever adds up its members' scores. Where
a parent reads anything else of an ensemble or a linear learner, no exact answer exists.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial, reduce
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.kernels.shapley import shapley
from hedgerow.engine.links import read
from hedgerow.engine.scorers import LinearScorer, TreeScorer
from hedgerow.engine.scorers.tree_ensemble import TreeMember, tabulate
from hedgerow.errors import InputError, quoted
from hedgerow.model import (
    IDENTITY,
    Feature,
    Learner,
    Linear,
    Member,
    Schema,
    Stack,
    Target,
    Tree,
    Vote,
)
from hedgerow.model.tree import HALF_SPACE, LEAF

_ADDITIVE = {("probabilities", "probabilities"), ("label", "identity")}  # as are any link's scores


class Attributor(NamedTuple):
    values: Callable[[Floats], Floats]  # rows x features x scores
    baseline: Floats
    cost: int  # about how many nanoseconds a row takes


def require_exact(learner: Learner) -> None:
    """Raise InputError, with the reason, if the learner has no exact attributions."""
    match learner:
        case Tree() if (learner.kinds == HALF_SPACE).any():
            raise _inexact("an oblique tree")
        case Tree() | Linear():
            pass
        case Vote(gate=None) | Stack(combiner=Linear()):
            for member in learner.members:
                _require_additive(member)
                require_exact(member.learner)
        case Vote():
            raise _inexact("a vote with adaptive weights")
        case Stack():
            raise _inexact("a stack whose combiner is not linear")
        case _:
            raise _inexact(f"a {type(learner).__name__.lower()}")


def attributor_for(learner: Learner, schema: Schema) -> Attributor:
    """The learner must have passed `require_exact`."""
    match learner:
        case Tree():
            return _trees([TreeMember(0, TreeScorer(learner, schema), "scores", 1.0)], schema)
        case Linear():
            return _linear(learner, schema)
        case Vote():
            return _vote(learner, schema)
    assert isinstance(learner, Stack)
    assert isinstance(learner.combiner, Linear)
    return _stack(learner, learner.combiner, schema)


@cache
def warm_attribution() -> None:
    """Load the kernel by way of one leaf. Laying out a large model would slow every start."""
    none, leaf = np.empty(0, np.int32), np.zeros(1, np.int32)
    splits = none, none.astype(np.float64), none.astype(np.uint8)
    tree = Tree(leaf.astype(np.uint8), np.ones(1), *splits, leaf, np.ones((1, 1)), IDENTITY)
    attributor_for(tree, Schema((Feature("x", "number"),), Target("y"))).values(np.zeros((1, 1)))


def _require_additive(member: Member) -> None:
    if isinstance(member.learner, Tree) or member.reads == "scores":
        return
    if (member.reads, member.learner.link.kind) not in _ADDITIVE:
        raise _inexact(f"an ensemble that reads the {member.reads} of {quoted(member.name)}")


def _inexact(what: str) -> InputError:
    return InputError(f"{what} has no exact attributions by feature; ask for a breakdown instead")


def _trees(members: Sequence[TreeMember], schema: Schema) -> Attributor:
    trees, features = [member.scorer.tree for member in members], len(schema.features)
    outcomes, _, _, splits = tabulate(members)
    fractions, depth = [_child_fractions(tree) for tree in trees], max(tree.depth for tree in trees)
    roots, masses = np.polynomial.legendre.leggauss(4 * max(1, -(-min(depth, features) // 8)))
    rule, by_split = ((roots + 1) / 2, masses / 2), np.concatenate(fractions)
    values = partial(shapley, splits, by_split, outcomes, depth, *rule)
    baseline = np.sum([_mean(*pair) for pair in zip(members, fractions, strict=True)], axis=0)
    return Attributor(values, baseline, len(by_split) * (10 + 2 * min(depth, features)))


def _child_fractions(tree: Tree) -> Floats:
    """Splits x 2: the parts of each split's weight that went left and right, or halves of none."""
    pairs = tree.weights[1:].reshape(-1, 2)
    totals = pairs.sum(axis=1, keepdims=True)
    fractions = np.full(pairs.shape, 0.5)
    np.divide(pairs, totals, out=fractions, where=totals > 0)
    return fractions


def _mean(member: TreeMember, fractions: Floats) -> Floats:
    """The tree's contribution, averaged over its leaves by the fraction that reaches each."""
    kinds = member.scorer.tree.kinds
    reach, parents = (
        np.append(1.0, fractions),
        np.append(0, np.flatnonzero(kinds != LEAF).repeat(2)),
    )
    while parents.any():  # Each pass doubles the stretch of the path that `reach` covers.
        reach, parents = reach * reach[parents], parents[parents]
    scores, which = member.scorer.outcomes()
    masses = np.bincount(which, reach[kinds == LEAF])
    mean: Floats = (masses[:, None] * read(scores, member.scorer.link, member.reads)).sum(axis=0)
    return member.weight * mean


def _linear(linear: Linear, schema: Schema) -> Attributor:
    scorer, count = LinearScorer(linear, schema), len(schema.features)
    means = np.add.reduceat(linear.means[:, None] * linear.coefficients, scorer.offsets[:-1])
    apart = np.arange(count, dtype=np.int32)
    baseline = linear.intercept + means.sum(axis=0)
    return Attributor(lambda x: scorer.parts(x, apart, count) - means, baseline, means.size)


def _member(member: Member, schema: Schema) -> Attributor:
    learner = member.learner
    if isinstance(learner, Tree):
        return _trees([TreeMember(0, TreeScorer(learner, schema), member.reads, 1.0)], schema)
    return attributor_for(learner, schema)


def _vote(vote: Vote, schema: Schema) -> Attributor:
    trees, parts = [], []
    for member, weight in zip(vote.members, vote.weights, strict=True):
        if isinstance(member.learner, Tree):
            trees.append(TreeMember(0, TreeScorer(member.learner, schema), member.reads, weight))
        else:
            parts.append(_scaled(_member(member, schema), weight))
    return _sum(parts + ([_trees(trees, schema)] if trees else []), vote.bias)


def _stack(stack: Stack, combiner: Linear, schema: Schema) -> Attributor:
    width = schema.target.width
    own = 2 * width * len(stack.members)  # A reading is never missing: only its value counts.
    mixes = combiner.coefficients[1:own:2].reshape(-1, width, width)
    parts = [
        _mixed(_member(each, schema), mix) for each, mix in zip(stack.members, mixes, strict=True)
    ]
    if stack.passthrough:
        direct = Linear(
            combiner.coefficients[own:], np.zeros(width), combiner.means[own:], combiner.link
        )
        parts.append(_linear(direct, schema))
    return _sum(parts, combiner.intercept)


def _scaled(part: Attributor, weight: float) -> Attributor:
    return Attributor(lambda x: weight * part.values(x), weight * part.baseline, part.cost)


def _mixed(part: Attributor, mix: Floats) -> Attributor:
    def times_mix(values: Floats) -> Floats:  # in a fixed order, which BLAS would not promise
        terms: Iterator[Floats] = (values[..., k, None] * row for k, row in enumerate(mix))
        return reduce(np.add, terms)

    return Attributor(lambda x: times_mix(part.values(x)), times_mix(part.baseline), part.cost)


def _sum(parts: Sequence[Attributor], bias: Floats) -> Attributor:
    return Attributor(
        lambda x: reduce(np.add, (part.values(x) for part in parts)),
        reduce(np.add, (part.baseline for part in parts), bias),
        sum(part.cost for part in parts),
    )
