"""Asking all the members of an ensemble: its trees at once, and the others one by one."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.engine.scorers.base import Detail, Factory, Scorer
from hedgerow.engine.scorers.tree_ensemble import TreeEnsemble, TreeMember
from hedgerow.engine.scorers.weak import LinearScorer, TreeScorer
from hedgerow.model import Member, Schema
from hedgerow.prediction import Prediction


class Outputs(NamedTuple):
    contributions: Floats  # rows x members x scores
    votes: Array  # rows x members
    nested: dict[str, Prediction]


class Members:
    """Members and their weights. With a `bias`, the trees' sum is exact: see `TreeEnsemble`."""

    def __init__(
        self,
        members: tuple[Member, ...],
        schema: Schema,
        make: Factory,
        weights: Floats | None = None,
        bias: Floats | None = None,
    ) -> None:
        self.names = tuple(member.name for member in members)
        self.scorers = [make(member.learner, schema) for member in members]
        weights = np.ones(len(members)) if weights is None else weights
        trees, self._others = [], []
        for at, (member, scorer) in enumerate(zip(members, self.scorers, strict=True)):
            if isinstance(scorer, TreeScorer):
                trees.append(TreeMember(at, scorer, member.reads, weights[at]))
            else:
                self._others.append((at, scorer, member.reads, weights[at]))
        self._trees = TreeEnsemble(trees, bias) if trees else None
        self.only_trees = None if self._others else self._trees
        self.cost = sum(other[1].cost for other in self._others)
        self.cost += self._trees.cost if self._trees else 0

    def rounded(self, values: Floats) -> Floats:
        return self._trees.rounded(values) if self._trees else values

    def add(self, x: Floats, scores: Floats) -> None:
        """Add every member's contribution to `scores`."""
        if self._trees:
            self._trees.accumulate(x, scores, None)
        for _, scorer, reads, weight in self._others:
            scores += weight * scorer.read(x, reads)

    def outputs(
        self, x: Floats, detail: Detail | None = None, scores: Floats | None = None
    ) -> Outputs:
        """Each member's contribution, also added to any `scores`. Ensembles explain if asked."""
        first, shape = self.scorers[0], (len(x), len(self.names))
        contributions = (np.empty if first.width == 1 else np.zeros)((*shape, first.width))
        outputs = Outputs(contributions, np.empty(shape, first.vote_type), {})
        if self._trees:
            self._trees.accumulate(x, scores, outputs[:2])
        for at, scorer, reads, weight in self._others:
            own = member_scores(scorer, self.names[at], x, detail, outputs.nested)
            contributions[:, at] = weight * links.read(own, scorer.link, reads)
            if detail is not None:
                outputs.votes[:, at] = scorer.votes(own)
            if scores is not None:
                scores += contributions[:, at]
        return outputs


def member_scores(
    scorer: Scorer,
    name: str,
    x: Floats,
    detail: Detail | None,
    nested: dict[str, Prediction],
    rows: Array | None = None,
) -> Floats:
    """A member's scores. If it is an ensemble and is asked, its own prediction joins `nested`."""
    if detail is None or isinstance(scorer, TreeScorer | LinearScorer):
        return scorer.scores(x)
    nested[name] = scorer.explain(x, detail, rows)
    return nested[name].scores
