"""Asking all the members of an ensemble: its trees at once, and the others one by one."""

from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Array, Floats
from hedgerow.engine import links
from hedgerow.engine.scorers.base import Ask, Factory, Scorer
from hedgerow.engine.scorers.grove import Grove, Seat
from hedgerow.engine.scorers.weak import LinearScorer, TreeScorer
from hedgerow.model import Member, Schema
from hedgerow.prediction import Prediction


class Poll(NamedTuple):
    contributions: Floats  # rows x members x scores
    votes: Array  # rows x members
    nested: dict[str, Prediction]


class Panel:
    """Members and their weights. With a `bias`, the trees' sum is exact: see `Grove`."""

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
        seats, self._others = [], []
        for at, (member, scorer) in enumerate(zip(members, self.scorers, strict=True)):
            if isinstance(scorer, TreeScorer):
                seats.append(Seat(at, scorer, member.reads, weights[at]))
            else:
                self._others.append((at, scorer, member.reads, weights[at]))
        self._grove = Grove(seats, bias) if seats else None
        self.whole_grove = None if self._others else self._grove
        self.cost = sum(other[1].cost for other in self._others)
        self.cost += self._grove.cost if self._grove else 0

    def rounded(self, values: Floats) -> Floats:
        return self._grove.rounded(values) if self._grove else values

    def add(self, x: Floats, scores: Floats) -> None:
        """Add every member's contribution to `scores`."""
        if self._grove:
            self._grove.tally(x, scores, None)
        for _, scorer, reads, weight in self._others:
            scores += weight * scorer.read(x, reads)

    def poll(self, x: Floats, ask: Ask | None = None, scores: Floats | None = None) -> Poll:
        """Each member's contribution, also added to any `scores`. Ensembles explain if asked."""
        first, shape = self.scorers[0], (len(x), len(self.names))
        contributions = (np.empty if first.width == 1 else np.zeros)((*shape, first.width))
        poll = Poll(contributions, np.empty(shape, first.vote_type), {})
        if self._grove:
            self._grove.tally(x, scores, poll[:2])
        for at, scorer, reads, weight in self._others:
            own = consult(scorer, self.names[at], x, ask, poll.nested)
            contributions[:, at] = weight * links.read(own, scorer.link, reads)
            if ask is not None:
                poll.votes[:, at] = scorer.votes(own)
            if scores is not None:
                scores += contributions[:, at]
        return poll


def consult(
    scorer: Scorer,
    name: str,
    x: Floats,
    ask: Ask | None,
    nested: dict[str, Prediction],
    rows: Array | None = None,
) -> Floats:
    """A member's scores. If it is an ensemble and is asked, its own prediction joins `nested`."""
    if ask is None or isinstance(scorer, TreeScorer | LinearScorer):
        return scorer.scores(x)
    nested[name] = scorer.explain(x, ask, rows)
    return nested[name].scores
