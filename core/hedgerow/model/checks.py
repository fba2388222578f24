"""Everything that must hold of a model before a kernel, which checks nothing, may run it."""

from itertools import pairwise

import numpy as np

from hedgerow.arrays import Array
from hedgerow.errors import ModelFileError, quoted
from hedgerow.model.ensembles import Cascade, Learner, Median, Stack, Vote, combiner_schema
from hedgerow.model.linear import Linear, term_offsets
from hedgerow.model.links import PROBABILITIES, Link
from hedgerow.model.model import Model
from hedgerow.model.schema import Schema
from hedgerow.model.tree import (
    CATEGORIES,
    HALF_SPACE,
    LEAF,
    MAX_DEPTH,
    THRESHOLD,
    Tree,
    list_owners,
)

MAX_CLASSES = 10_000
MAX_NESTING = 30  # ensembles within ensembles
MAX_STACKED = 1_000_000  # readings that one combiner takes


def check(model: Model) -> None:
    """Raise ModelFileError, with the reason, unless the model is sound."""
    _check_schema(model.schema)
    positive, threshold = model.decision.positive, model.decision.threshold
    _require(positive in (0, 1), "its positive class is not one of the first two")
    if threshold is not None:
        _require(len(model.schema.target.classes) == 2, "a threshold needs two classes")
        _require(0 <= threshold <= 1, "its threshold is not a probability")
    _Checker(model.schema).learner(model.root)


def _check_schema(schema: Schema) -> None:
    names = schema.names
    _require(0 < len(names) == len({*names}), "its features are none or repeat a name")
    for feature in schema.features:
        words = feature.vocabulary
        sound = len({*words}) == len(words) and (feature.kind == "category" or not words)
        sound &= feature.fill is None or feature.fill in words
        _require(sound, f"the vocabulary of {quoted(feature.name)} is unsound")
    _require(len(schema.layout) in (0, 2), "its layout is not a width and an index")
    classes = schema.target.classes
    sound = not classes or 2 <= len(classes) <= MAX_CLASSES
    _require(sound, f"it needs 2 to {MAX_CLASSES:,} classes")
    _require(len({*map(type, classes)}) <= 1, "its classes are of mixed types")
    ascending = all(a < b for a, b in pairwise(classes))  # type: ignore[operator]
    _require(ascending, "its classes are not sorted and distinct")


class _Checker:
    """Checks learners against the schema that they read."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.classes = len(schema.target.classes)
        self.width = schema.target.width
        self.is_category = np.array([feature.kind == "category" for feature in schema.features])
        self.offsets = term_offsets(schema.features)
        self.vocabularies = np.diff(self.offsets) - 2

    def learner(self, learner: Learner, depth: int = 0) -> None:
        _require(depth <= MAX_NESTING, "its learners are nested too deeply")
        match learner:
            case Tree():
                self.shape(learner)
                self.splits(learner)
                self.leaves(learner)
            case Linear():
                _require(learner.link != PROBABILITIES, "a linear learner needs another link")
                self.linear(learner, self.width)
            case _:
                self.ensemble(learner, depth + 1)
        self.link(learner.link)

    def link(self, link: Link) -> None:
        fits = (link.kind in ("probabilities", "softmax")) == (self.classes > 0)
        _require(fits, f"the {link.kind} link does not fit its target")
        _require(0 < link.temperature < np.inf, "a temperature is not positive")
        _require(link.kind == "softmax" or link.temperature == 1, "only softmax has a temperature")

    def shape(self, tree: Tree) -> None:
        _require(tree.kinds.ndim == 1 and (tree.kinds <= HALF_SPACE).all(), "a node is of no kind")
        nodes = np.flatnonzero(tree.kinds != LEAF)
        whole = len(tree.kinds) == 2 * len(nodes) + 1 and (nodes <= 2 * np.arange(len(nodes))).all()
        _require(whole, "a tree's nodes are not in level order")
        _require(tree.depth <= MAX_DEPTH, f"a tree is deeper than {MAX_DEPTH:,}")
        _weights(tree.weights, len(tree.kinds), "a tree's weights")
        for array in tree.features, tree.thresholds, tree.flags:
            _require(array.shape == nodes.shape, "a tree's splits differ in number")
        _require(tree.leaves.shape == (len(nodes) + 1,), "a tree has the wrong number of leaves")

    def splits(self, tree: Tree) -> None:
        kinds = tree.split_kinds
        _within(tree.features, 0, len(self.is_category), "a split's feature")
        _within(tree.flags, 0, 8, "a split's flags")
        _require(not np.isnan(tree.thresholds).any(), "a threshold is not a number")
        fits = (self.is_category[tree.features] == (kinds == CATEGORIES)) | (kinds == HALF_SPACE)
        _require(fits.all(), "a split does not fit its feature's kind")
        lists = tree.sizes, tree.listed, tree.coefficients
        if any(each.shape != (0,) for each in lists) or (kinds != THRESHOLD).any():
            self.lists(tree, kinds)

    def lists(self, tree: Tree, kinds: Array) -> None:
        _finite(tree.sizes, (int((kinds != THRESHOLD).sum()),), "a tree's sizes")
        _within(tree.sizes, 0, 2**30, "a list's size")
        _require(tree.listed.shape == (tree.sizes.sum(),), "a tree's lists do not fit their sizes")
        owners = list_owners(kinds, tree.sizes)
        oblique = kinds[owners] == HALF_SPACE
        _finite(tree.coefficients, (int(oblique.sum()),), "a half-space's coefficients")
        if len(owners):
            categories = self.vocabularies[tree.features[owners]]
            limits = np.where(oblique, len(self.is_category), categories)
            _require(((tree.listed >= 0) & (tree.listed < limits)).all(), "a list is out of range")
            ascending = (np.diff(tree.listed) > 0) | (np.diff(owners) > 0)
            _require(ascending.all(), "a list is not ascending")
            summed = tree.listed[oblique]
            _require(not self.is_category[summed].any(), "a half-space has a category")

    def leaves(self, tree: Tree) -> None:
        width = self.width if tree.column is None else 1
        _finite(tree.values, (len(tree.values), width), "a tree's values")
        _within(tree.leaves, -self.classes, len(tree.values), "a leaf")
        if tree.column is not None:
            sound = 0 <= tree.column < self.width and tree.link.kind != "probabilities"
            _require(sound and tree.leaves.min() >= 0, "a tree's column is unsound")
        if tree.link.kind == "probabilities":
            if self.classes == 2:
                sound = bool((np.abs(tree.values) <= 1 + 1e-6).all())
            else:
                sound = _are_probabilities(tree.values, tree.values.sum(1))
            _require(sound, "a leaf does not hold class probabilities")

    def linear(self, linear: Linear, width: int) -> None:
        terms = int(self.offsets[-1])
        _finite(linear.coefficients, (terms, width), "a linear learner's coefficients")
        _finite(linear.intercept, (width,), "a linear learner's intercept")
        _finite(linear.means, (terms,), "a linear learner's means")

    def ensemble(self, ensemble: Vote | Median | Stack | Cascade, depth: int) -> None:
        members = ensemble.members
        names = tuple(member.name for member in members)
        _require(0 < len(names) == len({*names}), "an ensemble's members are none or repeat a name")
        for member in members:
            sound = self.classes > 0 or member.reads != "probabilities"
            _require(sound, "a number has no probabilities")
            self.learner(member.learner, depth)
        match ensemble:
            case Vote():
                self.vote(ensemble)
            case Median():
                _weights(ensemble.weights, len(members), "a median's weights")
            case Stack():
                _require(len(names) * self.width <= MAX_STACKED, "a stack has too many members")
                inputs = combiner_schema(self.schema, names, ensemble.passthrough)
                _Checker(inputs).learner(ensemble.combiner, depth)
            case Cascade():
                _finite(ensemble.thresholds, (len(members) - 1,), "a cascade's thresholds")
                sound = all(member.reads == "probabilities" for member in members)
                _require(sound, "a cascade must read probabilities")

    def vote(self, vote: Vote) -> None:
        _finite(vote.weights, (len(vote.members),), "a vote's weights")
        _finite(vote.bias, (self.width,), "a vote's bias")
        if vote.gate is not None:
            link = vote.gate.link
            _require(link.kind == "softmax", "a gate needs the softmax link")
            _require(0 < link.temperature < np.inf, "a gate's temperature is not positive")
            self.linear(vote.gate, len(vote.members))
        if vote.link.kind == "probabilities":
            totals = vote.weights.sum() if vote.gate is None else vote.weights
            links = {member.learner.link for member in vote.members if member.reads == "scores"}
            sound = _are_probabilities(vote.weights, totals) and not vote.bias.any()
            _require(sound and links <= {PROBABILITIES}, "a vote's scores are not probabilities")


def _are_probabilities(values: Array, totals: Array) -> bool:
    return bool((values >= 0).all() and (abs(totals - 1) < 1e-6).all())


def _finite(array: Array, shape: tuple[int, ...], what: str) -> None:
    _require(array.shape == shape, f"{what} should have shape {shape}, not {array.shape}")
    _require(np.isfinite(array).all(), f"{what} should be finite")


def _weights(array: Array, count: int, what: str) -> None:
    _finite(array, (count,), what)
    _require(array.min() >= 0, f"{what} should not be negative")


def _within(array: Array, low: int, stop: int, what: str) -> None:
    _require(not array.size or low <= array.min() <= array.max() < stop, f"{what} is out of range")


def _require(holds: bool | np.bool_, reason: str) -> None:
    if not holds:
        raise ModelFileError(reason)
