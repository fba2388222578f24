"""The slow and obvious meaning of a model, one row at a time. Every kernel is held to it."""

from itertools import combinations
from math import factorial

import numpy as np

from hedgerow.model import Cascade, Linear, Median, Stack, Tree, Vote, combiner_schema
from hedgerow.model import tree as node


def scores(learner, schema, row):
    bias, contributions = breakdown(learner, schema, row)
    return bias + contributions.sum(axis=0)


def breakdown(learner, schema, row):
    """The bias, and learners x scores."""
    nothing = np.zeros(schema.target.width)
    match learner:
        case Tree():
            return nothing, expected(learner, schema, row, set(range(len(row))))[None]
        case Linear():
            return learner.intercept, by_feature(learner, schema, row).sum(axis=0)[None]
    readings = np.array([reading(member, schema, row) for member in learner.members])
    match learner:
        case Vote():
            weights = learner.weights
            if learner.gate:
                gate = learner.gate.intercept + by_feature(learner.gate, schema, row).sum(axis=0)
                weights = weights * probabilities(gate, learner.gate.link)
            return learner.bias, weights[:, None] * readings
        case Median():
            order = np.argsort(readings[:, 0], kind="stable")
            reached = np.cumsum(learner.weights[order]) >= learner.weights.sum() / 2
            return nothing, only(readings, order[reached][0])
        case Cascade():
            sure = [probabilities(each, learner.link).max() for each in readings[:-1]]
            return nothing, only(readings, [*(sure >= learner.thresholds), True].index(True))
        case Stack(combiner=combiner, passthrough=passthrough):
            inputs = combiner_schema(schema, tuple(m.name for m in learner.members), passthrough)
            row = np.append(readings, row if passthrough else [])
            if not isinstance(combiner, Linear):
                return breakdown(combiner, inputs, row)
            parts = by_feature(combiner, inputs, row)
            members = parts[: readings.size].reshape(*readings.shape, -1).sum(axis=1)
            return combiner.intercept, np.vstack(
                [members] + [parts[readings.size :].sum(0)] * passthrough
            )


def only(readings, deciding):
    return readings * (np.arange(len(readings)) == deciding)[:, None]


def probabilities(scores, link):
    if link.kind == "probabilities":
        return scores if len(scores) > 1 else np.array([1 - scores[0], 1 + scores[0]]) / 2
    logits = (scores if len(scores) > 1 else np.append(0, scores)) / link.temperature
    return np.exp(logits - logits.max()) / np.exp(logits - logits.max()).sum()


def coded(shares):
    return shares if len(shares) > 2 else shares[1:] - shares[:1]


def read(scores, link, reads):
    if reads == "scores":
        return scores
    if link.kind in ("identity", "exp"):
        return scores if link.kind == "identity" else np.exp(scores)
    shares = probabilities(scores, link)
    return coded(shares if reads == "probabilities" else np.eye(len(shares))[shares.argmax()])


def reading(member, schema, row):
    return read(scores(member.learner, schema, row), member.learner.link, member.reads)


def by_feature(linear, schema, row, known=None):
    """Features x scores. A feature that is not known has its mean terms."""
    parts, start = [], 0
    for at, (feature, value) in enumerate(zip(schema.features, row, strict=True)):
        own = slice(start, start := start + 2 + len(feature.vocabulary))
        if known is not None and at not in known:
            terms = linear.means[own]
        elif feature.kind == "category":
            terms = [np.isnan(value), *(value == np.arange(-1, len(feature.vocabulary)))]
        else:
            terms = [1, 0] if np.isnan(value) else [0, value]
        parts.append(np.array(terms, float) @ linear.coefficients[own])
    return np.array(parts)


def goes_right(tree, split, row):
    kinds = tree.kinds[tree.kinds != node.LEAF]
    kind, flags, value = kinds[split], tree.flags[split], row[tree.features[split]]
    if kind != node.THRESHOLD:
        listing, index = kinds[kinds != node.THRESHOLD], (kinds[:split] != node.THRESHOLD).sum()
        listed = tree.listed[tree.sizes[:index].sum() :][: tree.sizes[index]]
    if kind == node.HALF_SPACE:
        weights = tree.coefficients[tree.sizes[:index][listing[:index] == kind].sum() :]
        value = sum(weight * row[at] for at, weight in zip(listed, weights, strict=False))
    zero = kind == node.THRESHOLD and flags & node.ZERO_IS_MISSING and abs(value) <= node.ZERO
    if np.isnan(value) or zero:
        return bool(flags & node.MISSING_RIGHT)
    if kind == node.CATEGORIES:
        return bool(flags & node.UNSEEN_RIGHT) if value < 0 else value in listed
    return value > tree.thresholds[split]


def expected(tree, schema, row, known, reads="scores", at=0):
    """The tree's reading, averaged by training weight over splits on features not known."""
    split = int((tree.kinds[:at] != node.LEAF).sum())
    if tree.kinds[at] == node.LEAF:
        leaf, value = tree.leaves[at - split], np.zeros(schema.target.width)
        if leaf < 0:
            value = coded(np.eye(len(schema.target.classes))[~leaf])
        else:
            value[tree.column or 0 :][: tree.values.shape[1]] = tree.values[leaf]
        return read(value, tree.link, reads)
    children = [2 * split + 1, 2 * split + 2]
    if tree.features[split] in known:
        return expected(
            tree, schema, row, known, reads, children[int(goes_right(tree, split, row))]
        )
    values = [expected(tree, schema, row, known, reads, child) for child in children]
    return np.average(values, axis=0, weights=tree.weights[children])


def worth(learner, schema, row, known, reads="scores"):
    """The scores of an additive model when only some features are known."""
    match learner:
        case Tree():
            return expected(learner, schema, row, known, reads)
        case Linear():
            return learner.intercept + by_feature(learner, schema, row, known).sum(axis=0)
    readings = np.array([worth(m.learner, schema, row, known, m.reads) for m in learner.members])
    if isinstance(learner, Vote):
        return learner.bias + learner.weights @ readings
    inputs = combiner_schema(schema, tuple(m.name for m in learner.members), learner.passthrough)
    known = {*range(readings.size), *(readings.size + at for at in known)}
    return worth(
        learner.combiner, inputs, np.append(readings, row if learner.passthrough else []), known
    )


def shapley(learner, schema, row):
    """Features x scores, from every coalition."""
    count = len(row)
    subsets = [frozenset(s) for size in range(count + 1) for s in combinations(range(count), size)]
    worths = {subset: worth(learner, schema, row, subset) for subset in subsets}
    values = np.zeros((count, schema.target.width))
    for subset in subsets:
        for at in set(range(count)) - subset:
            chance = factorial(len(subset)) * factorial(count - len(subset) - 1) / factorial(count)
            values[at] += chance * (worths[subset | {at}] - worths[subset])
    return values
